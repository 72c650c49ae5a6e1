// Package launch gets hold of a LocalStack that has the plugin: in a container, as a process, or one
// that is already running.
package launch

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"github.com/aftermath/aftermath/localstack/internal/bridge"
	"github.com/aftermath/aftermath/localstack/internal/plugin"
)

const (
	startLimit  = 3 * time.Minute
	attachLimit = 20 * time.Second
	stopLimit   = time.Minute
	retryEvery  = 50 * time.Millisecond
	shownLines  = 25
)

// Instance is this process's hold on a LocalStack.
type Instance struct {
	*bridge.Conn
	// remove clears away what a stopped LocalStack leaves. It is nil for an attached one.
	remove func(context.Context) error
	once   sync.Once
}

// starting is a LocalStack that may not answer yet.
type starting struct {
	what     string
	endpoint string
	// joined says that another process started it.
	joined bool
	exited func() bool
	output func() string
	remove func(context.Context) error
}

// Open joins the session's LocalStack, and starts it if this process is the first.
func Open(ctx context.Context, s Settings) (*Instance, error) {
	if s.Endpoint != "" {
		return attach(ctx, s.Endpoint)
	}
	unlock, err := lock(ctx)
	if err != nil {
		return nil, err
	}
	defer unlock()
	start := startContainer
	if s.Python != "" {
		start = startProcess
	}
	for {
		started, err := start(ctx, s)
		if err != nil {
			return nil, err
		}
		conn, err := started.await(ctx)
		if err == nil {
			return &Instance{Conn: conn, remove: started.remove}, nil
		}
		// One that we only joined may have been on its way out. The next is our own.
		if removal := started.discard(); removal != nil || !started.joined || ctx.Err() != nil {
			return nil, errors.Join(err, removal)
		}
	}
}

func (s starting) discard() error {
	ctx, cancel := context.WithTimeout(context.Background(), stopLimit)
	defer cancel()
	return s.remove(ctx)
}

// Close lets go of LocalStack, which stops unless another process still holds it.
func (i *Instance) Close() (err error) {
	i.once.Do(func() { err = i.close() })
	return err
}

func (i *Instance) close() error {
	ctx, cancel := context.WithTimeout(context.Background(), startLimit+stopLimit)
	defer cancel()
	if i.remove == nil {
		_, err := i.Release(ctx)
		return err
	}
	// Nobody may join between the last release and the removal.
	unlock, err := lock(ctx)
	if err != nil {
		i.Drop()
		return err
	}
	defer unlock()
	if i.Err() != nil {
		// Its name may by now be that of a successor, and whoever starts one clears up first.
		i.Drop()
		return nil
	}
	gone, err := i.Release(ctx)
	if !gone {
		return err
	}
	return i.remove(ctx)
}

func attach(ctx context.Context, endpoint string) (*Instance, error) {
	endpoint, err := checkEndpoint(endpoint)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, attachLimit)
	defer cancel()
	conn, err := bridge.Connect(ctx, endpoint)
	if err != nil {
		return nil, fmt.Errorf("cannot use the LocalStack at %s: %w. Start one with `go run ./localstack/warm` in Aftermath's folder, or unset %s",
			endpoint, err, EndpointVariable)
	}
	return &Instance{Conn: conn}, nil
}

func (s starting) await(ctx context.Context) (*bridge.Conn, error) {
	deadline := time.Now().Add(startLimit)
	for {
		// An attempt outlasts ctx, since a failure removes LocalStack, and one that answers may have other users.
		attempt, cancel := context.WithTimeout(context.WithoutCancel(ctx), attachLimit)
		conn, err := bridge.Connect(attempt, s.endpoint)
		cancel()
		switch {
		case err == nil:
			return conn, nil
		case ctx.Err() != nil:
			return nil, ctx.Err()
		case errors.Is(err, bridge.ErrNoPlugin):
			return nil, s.failure("started, but did not load Aftermath's plugin, which is written for LocalStack 4.14.0")
		case s.exited():
			return nil, s.failure("exited while starting")
		case time.Now().After(deadline):
			return nil, s.failure(fmt.Sprintf("did not answer at %s within %s", s.endpoint, startLimit))
		}
		time.Sleep(retryEvery)
	}
}

func (s starting) failure(how string) error {
	output := strings.TrimSpace(s.output())
	var remedy string
	switch {
	case strings.Contains(output, "License activation failed"), strings.Contains(output, TokenVariable):
		remedy = fmt.Sprintf(". It wants an account: set %s to a valid token, or use %s, which needs none", TokenVariable, DefaultImage)
	case strings.Contains(output, "ModuleNotFoundError"), strings.Contains(output, "ImportError"):
		remedy = ". Install LocalStack there: pip install -c .ci/localstack/constraints.txt 'localstack-core[runtime]==4.14.0'"
	}
	lines := strings.Split(output, "\n")
	return fmt.Errorf("%s %s%s. Its last output:\n%s", s.what, how, remedy, strings.Join(lines[max(0, len(lines)-shownLines):], "\n"))
}

// name is equal in the processes that may share a LocalStack.
func (s Settings) name() string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", []string{s.Session, s.Python, s.Image, s.Token, plugin.Digest()}))
	return fmt.Sprintf("aftermath-localstack-%x", sum[:6])
}

func stateDir() (string, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	dir := filepath.Join(cache, "aftermath", "localstack")
	return dir, os.MkdirAll(dir, 0o700)
}

// lock lets one of this user's processes at a time start, join or leave a LocalStack.
func lock(ctx context.Context) (unlock func(), err error) {
	dir, err := stateDir()
	if err != nil {
		return nil, err
	}
	held := flock.New(filepath.Join(dir, "lock"))
	if _, err := held.TryLockContext(ctx, retryEvery); err != nil {
		return nil, fmt.Errorf("waiting for another process to start LocalStack: %w", err)
	}
	return func() { _ = held.Close() }, nil
}
