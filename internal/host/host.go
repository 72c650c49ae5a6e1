// Package host runs Lambda handlers as real processes behind the Runtime API (RT-1), on the clock of
// the run that starts them, with every connection of theirs led to a loopback port.
package host

import (
	"context"
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/aftermath/aftermath/stack"
)

//go:embed bootstrap/go/*.txt bootstrap/python/aftermath_runtime/*.py bootstrap/python/*.py bootstrap/node/*.cjs
var bootstraps embed.FS

var errClosed = errors.New("the host is closed")

// Options configure a Host.
type Options struct {
	// Cold starts every process from nothing: no preloaded parent, no bundle, no code cache.
	Cold bool
	// Watch has Python and Node handlers report their Reads.
	Watch bool
	// Cover has handlers report their Lines.
	Cover bool
	// Debug, if set, makes programs fit for a debugger, and hears where each process waits for one. It implies Cold.
	Debug func(string)
	// CAPEM is the certificate authority that handlers trust.
	CAPEM []byte
	// Progress hears of slow steps, such as "installing boto3". It may be nil.
	Progress func(string)
}

// Host builds and runs handlers. It is safe for concurrent use.
type Host struct {
	options Options
	// root is the temporary folder that holds everything of this host that is not cached.
	root   string
	reaper *reaper
	// life ends with Close, and with it any build that is under way.
	life context.Context
	end  context.CancelFunc
	busy sync.WaitGroup
	// goBuilds has one build for each Go package, however many functions it serves.
	goBuilds sync.Map
	// failedInstalls holds the error of each, since one can take minutes and the next function would ask again.
	failedInstalls sync.Map

	mu        sync.Mutex
	closed    bool
	prepared  map[string]*preparation
	processes map[*Process]struct{}
	runtimes  []Runtime
	// debugged are the processes that have waited for a debugger.
	debugged []*Process
}

type preparation struct {
	done    chan struct{}
	program *Program
	err     error
}

// New returns a Host, which the caller must Close.
func New(options Options) (*Host, error) {
	root, err := os.MkdirTemp("", "aftermath-")
	if err != nil {
		return nil, err
	}
	options.Cold = options.Cold || options.Debug != nil
	h := &Host{options: options, root: root, prepared: map[string]*preparation{}, processes: map[*Process]struct{}{}}
	files, _ := fs.Sub(bootstraps, "bootstrap")
	err = errors.Join(os.CopyFS(h.bootstrap(), files), os.WriteFile(h.caFile(), options.CAPEM, 0o600))
	if err == nil {
		h.reaper, err = startReaper(root)
	}
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(root))
	}
	h.life, h.end = context.WithCancel(context.Background())
	return h, nil
}

// Prepare builds a function and installs what it needs. Equal functions share one Program.
func (h *Host) Prepare(ctx context.Context, function stack.Function) (*Program, error) {
	key, err := json.Marshal([]any{function.ID, function.Name, function.Code, function.Env, function.MemoryMB, function.InVPC, function.AllowUnseen})
	if err != nil {
		return nil, err
	}
	h.mu.Lock()
	if h.closed {
		h.mu.Unlock()
		return nil, errClosed
	}
	p := h.prepared[string(key)]
	if p == nil {
		p = &preparation{done: make(chan struct{})}
		h.prepared[string(key)] = p
		// The work belongs to the host, so that one caller's giving up does not fail the others.
		h.busy.Go(func() {
			defer close(p.done)
			if p.program, p.err = h.prepare(h.life, function); p.err != nil {
				p.err = fmt.Errorf("function %s: %w", function.ID, p.err)
			}
		})
	}
	h.mu.Unlock()
	select {
	case <-p.done:
		return p.program, p.err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// Close kills every process and removes the host's temporary folders.
func (h *Host) Close() error {
	h.mu.Lock()
	if h.closed {
		h.mu.Unlock()
		return nil
	}
	h.closed = true
	processes := slices.Collect(maps.Keys(h.processes))
	h.mu.Unlock()

	h.end()
	for _, p := range processes {
		p.Kill()
	}
	h.busy.Wait()
	for _, r := range h.runtimes {
		r.close()
	}
	h.reaper.close()
	return os.RemoveAll(h.root)
}

// TempDir makes a folder that goes with the host, however that ends.
func (h *Host) TempDir() (string, error) { return os.MkdirTemp(h.root, "files-") }

// enter registers work that Close must wait for. The caller ends it with busy.Done.
func (h *Host) enter() error {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.closed {
		return errClosed
	}
	h.busy.Add(1)
	return nil
}

func (h *Host) bootstrap(path ...string) string {
	return filepath.Join(h.root, "bootstrap", filepath.Join(path...))
}

func (h *Host) caFile() string { return filepath.Join(h.root, "ca.pem") }

func (h *Host) progress(format string, args ...any) {
	if h.options.Progress != nil {
		h.options.Progress(fmt.Sprintf(format, args...))
	}
}
