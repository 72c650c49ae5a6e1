package aftermath

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/aftermath/aftermath/internal/engine"
	"github.com/aftermath/aftermath/stack"
)

// session is a process's engine, with the builds and clean runs that its specs share.
type session struct {
	engine *engine.Engine

	mu       sync.Mutex
	subjects map[string]*engine.Subject
}

// shared opens the session on first use, and closes it when its last holder lets go. Each test holds
// it, so nothing is left running even when no RunSuite or Main does.
var shared struct {
	sync.Mutex
	holders int
	session *session
	// failure keeps every spec from waiting again for a backend that will not start.
	failure error
}

func hold() (release func() error) {
	shared.Lock()
	defer shared.Unlock()
	shared.holders++
	return sync.OnceValue(func() error {
		shared.Lock()
		defer shared.Unlock()
		if shared.holders--; shared.holders > 0 {
			return nil
		}
		last := shared.session
		shared.session, shared.failure = nil, nil
		if last == nil {
			return nil
		}
		return last.engine.Close()
	})
}

func holdUntilEnd(t TestingT) {
	release := hold()
	t.Cleanup(func() {
		if err := release(); err != nil {
			t.Error("aftermath could not clean up: " + err.Error())
		}
	})
}

func (t test) session(ctx context.Context) *session {
	t.Helper()
	holdUntilEnd(t)
	s, err := openSession(ctx)
	t.must(err)
	return s
}

func openSession(ctx context.Context) (*session, error) {
	shared.Lock()
	defer shared.Unlock()
	if shared.session != nil || shared.failure != nil {
		return shared.session, shared.failure
	}
	forbidCaching()
	e, err := engine.New(ctx, engine.Options{})
	if err != nil {
		if ctx.Err() == nil {
			shared.failure = err
		}
		return nil, err
	}
	shared.session = &session{engine: e, subjects: map[string]*engine.Subject{}}
	return shared.session, nil
}

// forbidCaching keeps go test from repeating an old pass after a handler has changed, which it cannot
// see, since other processes read the handlers. It caches no test that opened a file in the module
// whose time is not yet in the past.
func forbidCaching() {
	marker := filepath.Join(defaultOut, "not-cached")
	// A folder that cannot be written, as in the module cache, holds no handler that changes.
	_ = os.MkdirAll(defaultOut, 0o755)
	_ = os.WriteFile(marker, nil, 0o644)
	_ = os.Chtimes(marker, time.Time{}, time.Now().AddDate(0, 0, 1))
}

// subject knows an app by its content, since specs make their twins afresh.
func (s *session) subject(app stack.App) (*engine.Subject, error) {
	if len(app.Servers) > 0 {
		return s.engine.Subject(app), nil // functions cannot be compared, so its clean runs are its own
	}
	content, err := json.Marshal(app)
	if err != nil {
		return nil, misuse("the app holds a sample, row or stub that is not JSON: %w", err)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	key := string(content)
	if s.subjects[key] == nil {
		s.subjects[key] = s.engine.Subject(app)
	}
	return s.subjects[key], nil
}
