package aftermath

import (
	"cmp"
	"context"
	"slices"

	"github.com/aftermath/aftermath/internal/backend"
	"github.com/aftermath/aftermath/internal/engine"
	"github.com/aftermath/aftermath/internal/gate"
	"github.com/aftermath/aftermath/internal/invariant"
	"github.com/aftermath/aftermath/ledger"
	"github.com/aftermath/aftermath/reports"
	"github.com/aftermath/aftermath/stack"
)

// Search does what aftermath run does: lint, the named scenarios, a fault at every call, and seeded
// combinations. Each finding comes shrunk to its fewest items and faults. Add your own rules with Invariant.
//
//	Expect(Search(ctx, app)).To(Hold())
//
// The spec is skipped when the backend cannot search, or when a scenario that Scenarios names cannot
// be formed and the rest pass.
func Search(ctx context.Context, app stack.App, options ...Option) *reports.Report {
	t := testOf(ctx)
	t.Helper()
	settings, err := settingsFor("Search", options)
	t.must(err)
	app = settings.withServers(app)
	plan := gate.Options{Seed: settings.Seed, Scenarios: settings.scenarios}
	if n := settings.combinations; n != nil {
		plan.Runs = cmp.Or(*n, gate.NoRuns)
	}
	if err := plan.Validate(); err != nil {
		t.must(misuse("%w", err))
	}
	session := t.session(ctx)
	plan.Invariants = t.rulesOf(app, session.engine, settings.invariants)
	if settings.token != nil {
		return t.reproduce(ctx, app, *settings.token, plan.Invariants)
	}
	if len(plan.Scenarios) == 0 {
		t.need(session.engine, backend.Search)
	}

	report, err := gate.Run(ctx, session.engine, app, plan)
	t.must(err)
	t.must(t.file(report))
	for _, scenario := range report.Scenarios {
		if report.Verdict == ledger.Pass && scenario.Verdict == ledger.Skipped && slices.Contains(plan.Scenarios, scenario.Name) {
			t.Skip(scenario.Name + ": " + scenario.Reason)
		}
	}
	return report
}

// reproduce needs an engine of its own, which starts its runs on the token's day.
func (t test) reproduce(ctx context.Context, app stack.App, text string, invariants []invariant.Rule) *reports.Report {
	t.Helper()
	token, err := gate.ParseToken(text)
	if err != nil {
		t.must(misuse("%w", err))
	}
	e, err := engine.New(ctx, engine.Options{Day: token.Day, RealTime: token.RealTime})
	t.must(err)
	report := gate.Reproduce(ctx, e, app, token, invariants...)
	t.must(e.Close())
	t.must(t.file(report))
	return report
}
