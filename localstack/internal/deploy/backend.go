// Package deploy runs stacks on a LocalStack that has the plugin. Each gets an account of its own.
package deploy

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strconv"

	"github.com/aftermath/aftermath/internal/backend"
	"github.com/aftermath/aftermath/localstack/internal/bridge"
	"github.com/aftermath/aftermath/stack"
)

type localStack struct {
	conn    *bridge.Conn
	release func() error
}

// NewBackend returns a backend that calls release when it is closed.
func NewBackend(conn *bridge.Conn, release func() error) backend.Backend {
	return &localStack{conn: conn, release: release}
}

func (l *localStack) Lacks(capability backend.Capability) string { return Lacks(capability) }

func (l *localStack) Close() error { return l.release() }

func (l *localStack) Deploy(ctx context.Context, s stack.Stack, setup backend.Setup) (backend.Deployment, error) {
	if err := checkSupport(s); err != nil {
		return nil, err
	}
	// Not from the run's seed: runs with one seed share a LocalStack.
	account := strconv.FormatInt(1e11+rand.Int64N(9e11), 10)
	d := &deployment{
		conn: l.conn, stack: s, clock: setup.Clock, observer: setup.Observer, names: newNames(s, account),
		parents: map[string]string{}, captures: map[copyID]capture{}, denied: map[string]bool{},
		subscriptions: map[string]stack.Subscription{},
	}
	d.clients = newClients(d)
	if err := d.create(ctx); err != nil {
		return nil, errors.Join(fmt.Errorf("creating the stack on LocalStack: %w", err), d.Close())
	}
	return d, nil
}
