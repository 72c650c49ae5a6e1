// Package deploy runs stacks on a LocalStack that has the plugin. Each gets an account of its own.
package deploy

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strconv"

	"github.com/aws/smithy-go"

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
		parents: map[string]string{}, receipts: map[string]bool{}, captures: map[copyID]capture{}, denied: map[string]bool{},
		subscriptions: map[string]stack.Subscription{},
	}
	d.clients = newClients(d)
	if err := d.create(ctx); err != nil {
		// Lint judges what AWS would refuse. LocalStack's word is not evidence of that.
		if _, refused := errors.AsType[smithy.APIError](err); refused {
			err = unsupported("LocalStack refuses the stack: %s", d.names.outward(err.Error()))
		}
		_ = d.Close() // The first error is the one to tell, and the lease takes the account with it.
		return nil, fmt.Errorf("creating the stack: %w", err)
	}
	return d, nil
}
