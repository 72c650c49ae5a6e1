package launch

import (
	"context"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/aftermath/aftermath/fixtures"
	"github.com/aftermath/aftermath/internal/backend"
	"github.com/aftermath/aftermath/internal/engine"
	"github.com/aftermath/aftermath/internal/gate"
	"github.com/aftermath/aftermath/ledger"
	"github.com/aftermath/aftermath/localstack/internal/bridge"
	"github.com/aftermath/aftermath/localstack/internal/deploy"
	"github.com/aftermath/aftermath/stack"
)

// mortal is a LocalStack that, once doomed, exits while a handler runs.
type mortal struct {
	backend.Backend
	conn   *bridge.Conn
	doomed atomic.Bool
}

type mortalDeployment struct {
	backend.Deployment
	on *mortal
}

func (m *mortal) Deploy(ctx context.Context, s stack.Stack, setup backend.Setup) (backend.Deployment, error) {
	d, err := m.Backend.Deploy(ctx, s, setup)
	return mortalDeployment{d, m}, err
}

func (d mortalDeployment) Finish(ctx context.Context, invocation *backend.Invocation, result backend.Result) ([]bool, error) {
	if d.on.doomed.Load() {
		_ = d.on.conn.Call(ctx, "exit", nil, nil) // It exits in place of answering.
	}
	return d.Deployment.Finish(ctx, invocation, result)
}

func TestTheGateDoesNotPassWhenLocalStackDies(t *testing.T) {
	instance, err := Open(t.Context(), containerSettings(t))
	if err != nil {
		t.Fatal(err)
	}
	m := &mortal{Backend: deploy.NewBackend(instance.Conn, instance.Close), conn: instance.Conn}
	backend.Register("mortal", func(context.Context) (backend.Backend, error) { return m, nil })
	e, err := engine.New(t.Context(), engine.Options{Backend: "mortal"})
	if err != nil {
		t.Fatal(err)
	}
	defer e.Close()

	for _, want := range []ledger.Verdict{ledger.Pass, ledger.Inconclusive} {
		m.doomed.Store(want == ledger.Inconclusive)
		report, err := gate.Run(t.Context(), e, fixtures.QueueLedger, gate.Options{Scenarios: []string{"duplicate-delivery"}})
		if err != nil {
			t.Fatal(err)
		}
		var reasons string
		for _, scenario := range report.Scenarios {
			reasons += scenario.Reason + "\n"
		}
		if report.Verdict != want || strings.Contains(reasons, bridge.ErrStopped.Error()) != m.doomed.Load() {
			t.Errorf("the verdict is %s, want %s:\n%s", report.Verdict, want, reasons)
		}
	}
}
