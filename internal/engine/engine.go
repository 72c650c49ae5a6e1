// Package engine runs an app under faults and writes the journal. The root package and the command
// both wrap it.
package engine

import (
	"cmp"
	"context"
	"errors"
	"os"
	"sync"
	"time"

	"github.com/aftermath/aftermath/internal/backend"
	"github.com/aftermath/aftermath/internal/embedded"
	"github.com/aftermath/aftermath/internal/host"
	"github.com/aftermath/aftermath/internal/tap"
)

// defaultWatchdog is generous, since it ends only a handler that hangs or spins in real time.
const defaultWatchdog = 30 * time.Second

// debugWatchdog is longer than anyone stays at a breakpoint.
const debugWatchdog = 1000 * time.Hour

// Options configure an engine.
type Options struct {
	// Backend is empty for the one that AFTERMATH_BACKEND names, or else the embedded one.
	Backend string
	// Cold turns off the preloading of runtimes.
	Cold bool
	// Watch has handlers report their Reads.
	Watch bool
	// Cover has handlers report their Lines.
	Cover bool
	// Debug, if set, has the handlers of all but the clean runs wait for a debugger, with no watchdog. It hears where.
	Debug func(string)
	// RealTime makes every wait real, for handlers that cannot follow a virtual clock.
	RealTime bool
	// Day is the simulated date on which runs start. The zero value is today.
	Day time.Time
	// Watchdog is how long, in real time, a handler may go without a call or an answer.
	Watchdog time.Duration
	// Progress hears of slow steps, such as a build. It may be nil.
	Progress func(string)
}

// Engine holds what all runs share. It is safe for concurrent use.
type Engine struct {
	options   Options
	backend   backend.Backend
	simulator backend.Backend
	host      *host.Host
	authority *tap.Authority
	// ctx lasts until Close. Clean runs use it, since many callers share them.
	ctx   context.Context
	close func() error
}

// New starts an engine. The context bounds only the start.
func New(ctx context.Context, o Options) (*Engine, error) {
	o.Backend = cmp.Or(o.Backend, os.Getenv("AFTERMATH_BACKEND"), backend.Embedded)
	o.Watchdog = cmp.Or(o.Watchdog, defaultWatchdog)
	if o.Debug != nil {
		o.Watchdog = debugWatchdog
	}
	if o.Day.IsZero() {
		o.Day = time.Now()
	}
	o.Day = o.Day.UTC().Truncate(24 * time.Hour)

	e := &Engine{options: o, simulator: embedded.New()}
	var err error
	if e.authority, err = tap.NewAuthority(); err != nil {
		return nil, err
	}
	if e.backend, err = backend.Open(ctx, o.Backend); err != nil {
		return nil, err
	}
	hosting := host.Options{Cold: o.Cold, Watch: o.Watch, Cover: o.Cover, Debug: o.Debug, CAPEM: e.authority.PEM(), Progress: o.Progress}
	if e.host, err = host.New(hosting); err != nil {
		return nil, errors.Join(err, e.backend.Close())
	}
	var cancel context.CancelFunc
	e.ctx, cancel = context.WithCancel(context.WithoutCancel(ctx))
	e.close = sync.OnceValue(func() error {
		cancel()
		return errors.Join(e.host.Close(), e.backend.Close())
	})
	return e, nil
}

// Close ends every run and handler process, and stops the backend. It may be called twice.
func (e *Engine) Close() error { return e.close() }

// TempDir makes a folder that is removed with the engine, even when its process is killed.
func (e *Engine) TempDir() (string, error) { return e.host.TempDir() }

// Reads returns what handlers have asked of marked objects since it was last called.
func (e *Engine) Reads() []host.Read { return e.host.Reads() }

// BackendName returns the name of the backend in use.
func (e *Engine) BackendName() string { return e.options.Backend }

// Day returns the simulated date on which runs start.
func (e *Engine) Day() time.Time { return e.options.Day }

// Lacks returns why the backend cannot do something, or "" when it can.
func (e *Engine) Lacks(c backend.Capability) string { return e.backend.Lacks(c) }

// RealTime reports whether every wait is real.
func (e *Engine) RealTime() bool { return e.options.RealTime }
