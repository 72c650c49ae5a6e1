package aftermath

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/aftermath/aftermath/faults"
	"github.com/aftermath/aftermath/internal/engine"
	"github.com/aftermath/aftermath/internal/gate"
	"github.com/aftermath/aftermath/internal/invariant"
	"github.com/aftermath/aftermath/internal/work"
	"github.com/aftermath/aftermath/stack"
)

// Run is a private copy of an app, on its own simulated clock. It ends with the spec that started it.
// One goroutine at a time may use it.
type Run struct {
	t       test
	app     stack.App
	backend *engine.Engine
	subject *engine.Subject
	run     *engine.Run
	// ctx is for Inject. It outlives the Ginkgo node that started the run.
	ctx context.Context

	// invariants are those in Go.
	invariants []invariant.Rule

	aimedAt []string
	// latest is the last outcome that the spec took, which is the one that the report shows.
	latest *Outcome
}

// Start deploys an app on the backend that AFTERMATH_BACKEND names, or on the embedded one. The
// context is a spec's, or the one from ForTest. A stack that AWS would refuse fails the spec.
func Start(ctx context.Context, app stack.App, options ...Option) *Run {
	t := testOf(ctx)
	t.Helper()
	settings, err := settingsFor("Start", options)
	t.must(err)
	linted := gate.Lint(app)
	t.secrets = linted.Secrets
	if refused := where(linted.Findings, isError); len(refused) > 0 {
		t.must(misuse("AWS would refuse this stack: there is %s\n\n%s", headlines(refused), describe(refused, false)))
	}
	app = settings.withServers(app)
	session := t.session(ctx)
	invariants := t.rulesOf(app, session.engine, settings.invariants)
	subject, err := session.subject(app)
	t.must(err)
	run, err := subject.Start(ctx, settings.Settings)
	t.must(err)

	r := &Run{t: t, app: app, backend: session.engine, subject: subject, run: run, ctx: context.WithoutCancel(ctx), invariants: invariants}
	t.Cleanup(r.end)
	return r
}

func (r *Run) end() {
	var err error
	if !r.t.Failed() && !r.t.Skipped() {
		err = r.checkFaults()
	}
	r.t.must(errors.Join(err, r.t.file(r.report()), r.run.Close()))
}

// Inject starts faults. Each must have fired by the time the run settles, or the spec fails.
func (r *Run) Inject(injected ...faults.Fault) {
	r.t.Helper()
	for _, fault := range injected {
		if err := fault.Validate(); err != nil {
			r.t.must(misuse("%w", err))
		}
		if fault.Function != "" {
			r.function(fault.Function)
		}
		r.aimedAt = append(r.aimedAt, fault.Items...)
	}
	r.t.must(r.run.Inject(r.ctx, injected...))
}

// Items returns n copies of the app's sample, each with its own id, version and amount. Of a workflow it
// returns every step of n entities, entity by entity.
func (r *Run) Items(n int) []stack.Item {
	r.t.Helper()
	if n < 0 {
		r.t.must(misuse("Items cannot take %d", n))
	}
	items, err := r.subject.Items(n)
	r.t.must(err)
	return items
}

// Send submits items together, in order, and runs nothing yet. To send an id again, as a producer
// that missed its confirmation would, use another call. A step of a workflow needs only its Step and,
// as its entity, a Group.
func (r *Run) Send(ctx context.Context, lists ...[]stack.Item) {
	r.t.Helper()
	items := slices.Concat(lists...)
	seen := map[string]bool{}
	for i, item := range items {
		if item.Step != 0 {
			step, err := work.Complete(r.app, item)
			if err != nil {
				r.t.must(misuse("%w", err))
			}
			item.ID, items[i].ID = step.ID, step.ID
		}
		if item.ID == "" {
			r.t.must(misuse("an item has no id"))
		}
		if seen[item.ID] {
			r.t.must(misuse("ids must be unique, and %q is there twice", item.ID))
		}
		seen[item.ID] = true
	}
	r.t.must(r.run.Send(ctx, items...))
}

// Now returns the simulated time.
func (r *Run) Now() time.Time { return r.run.Now() }

// Advance runs the app for that much simulated time.
func (r *Run) Advance(ctx context.Context, d time.Duration) {
	r.t.Helper()
	if d < 0 {
		r.t.must(misuse("time cannot go back by %s", -d))
	}
	r.t.must(r.run.Advance(ctx, d))
}

// Settle runs the app until nothing moves, or only endless retries are left, and reconciles. It heals
// and redrives nothing, and the run can go on afterwards.
func (r *Run) Settle(ctx context.Context) *Outcome {
	r.t.Helper()
	r.t.must(r.run.Drain(ctx))
	r.t.must(r.checkFaults())
	return r.judge(ctx)
}

// checkFaults keeps a spec from passing on a failure that did not happen.
func (r *Run) checkFaults() error {
	journal := r.run.Journal()
	if err := checkItems(journal, slices.Compact(slices.Sorted(slices.Values(r.aimedAt)))); err != nil {
		return err
	}
	var idle []string
	for _, use := range journal.Faults {
		if use.Fired == 0 {
			idle = append(idle, use.Description)
		}
	}
	if len(idle) == 0 {
		return nil
	}
	return fmt.Errorf("a fault never fired: %s\n\n%s", strings.Join(idle, "; "), story(journal, nil))
}

// judge reconciles the run as it stands, and ends the spec if that leaves a doubt.
func (r *Run) judge(ctx context.Context) *Outcome {
	r.t.Helper()
	result, err := r.run.Judge(ctx, r.invariants...)
	r.t.must(err)
	result.Doubts = slices.Concat(result.Doubts, r.subject.Doubts())
	r.latest = newOutcome(r, result)
	r.latest.undecided = awaitingRecovery(r.latest)
	r.t.must(r.latest.doubt())
	return r.latest
}
