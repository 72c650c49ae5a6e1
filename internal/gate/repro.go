package gate

import (
	"context"

	"github.com/aftermath/aftermath/internal/engine"
	"github.com/aftermath/aftermath/internal/invariant"
	"github.com/aftermath/aftermath/reports"
	"github.com/aftermath/aftermath/stack"
)

// Reproduce runs a token's schedule as it stands. The engine's day should be the token's.
func Reproduce(ctx context.Context, e *engine.Engine, app stack.App, token Token, invariants ...invariant.Rule) *reports.Report {
	g := newGate(ctx, e, app, Options{Seed: token.Schedule.Settings.Seed, Invariants: invariants})
	g.keepSchedules = true
	st := &stage{gate: g, name: token.Scenario}
	var err error
	switch st.target, err = g.targetOf(token.Schedule); {
	case err != nil:
		st.keep(&trial{err: err})
	case !st.reference.Sound():
		st.keep(st.unsound(token.Schedule))
	default:
		st.require(token.Schedule)
	}
	return g.conclude(&reports.Report{App: app.Name, Secrets: secretsOf(app)}, []*stage{st})
}

func (g *gate) targetOf(s schedule) (*target, error) {
	t, err := g.study(s.Work)
	if err != nil {
		return nil, err
	}
	if err := t.fits(s); err != nil {
		return nil, err
	}
	return t.aims()[max(s.Step, 1)-1], nil
}
