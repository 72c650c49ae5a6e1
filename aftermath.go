// Package aftermath tests AWS event consumers under failure, from Ginkgo or from plain go test. It runs
// your real Lambda handlers, in any runtime, on a simulated clock. It injects faults, and reconciles what
// went in with what happened: no lost work, no duplicate effects, correct retry sets. It never calls AWS.
//
// # Setting up
//
// [Load] reads your template and its aftermath.yaml into an app. In Ginkgo, call [RunSuite] in place of
// RunSpecs and pass each spec's context. In a plain test, take the context from [ForTest].
//
// The examples use the ready-made apps of package fixtures in place of yours. No name here clashes with
// Ginkgo's or Gomega's, so the package can be dot-imported.
//
// # One fault at a time
//
// [Start] deploys a private copy of the app. Give it faults from package faults with [Run.Inject], and
// work with [Run.Send]. [Run.Settle] then runs until nothing moves, and returns an [Outcome]:
//
//	run := Start(ctx, fixtures.FIFOLedger)
//	run.Inject(faults.FailItem("B").Times(1))
//	run.Send(ctx, fixtures.Payments("A", "B", "C", "D"))
//
//	outcome := run.Settle(ctx)
//	Expect(outcome).To(HaveRetrySet("B", "C", "D"))
//	Expect(outcome).To(Hold())
//
// [Hold] asks for every guarantee at once, and matchers such as [HaveNoLostWork] for one. To look closer,
// use [Outcome.Rows], [Outcome.Writes], [Outcome.Attempts] and [Attempt.Logs]. To rehearse a recovery, go on
// with [Run.Heal], [Run.Redrive] and [Run.Watch].
//
// # Every fault
//
// [Search] does what the command aftermath run does. It tries each fault at each call, and shrinks what it
// finds to the fewest items and faults:
//
//	Expect(Search(ctx, app)).To(Hold())
//
// # Workflows and your own rules
//
// When one entity sees several kinds of event, list them as the steps of the app's work. [Run.Items] then
// gives every step of each entity, and a search also repeats, overlaps and reorders them. [Invariant] holds
// each outcome against a rule of your own, such as that no order is refunded twice.
//
// # How a spec ends
//
// The methods of a run return no errors. One that the backend cannot take skips the spec, with the reason.
// One that goes wrong fails it, with a message that starts with "inconclusive", or with "misuse" when the
// spec is at fault. Neither satisfies a negated matcher.
//
// The tutorial, docs/tutorial.md in the repository, grows one suite through all of this.
package aftermath

import (
	"context"

	"github.com/aftermath/aftermath/internal/backend"
	"github.com/aftermath/aftermath/internal/config"
	"github.com/aftermath/aftermath/internal/lint"
	"github.com/aftermath/aftermath/ledger"
	"github.com/aftermath/aftermath/stack"
)

// Load reads the template and the aftermath.yaml in a folder, as the aftermath command does.
func Load(dir string) (stack.App, error) { return config.Load(dir) }

// Lint returns the app's configuration findings. It runs no handler.
func Lint(app stack.App) []ledger.Finding { return lint.Check(app) }

// Capability is something that a spec may need from the backend. The embedded backend has them all.
type Capability string

// The capabilities that Needs takes. A step or a matcher that plainly needs one asks for it by itself.
const (
	// Overlaps is two invocations from one source at the same time.
	Overlaps = Capability(backend.Overlap)
	// LongWaits is enough time passing for retention or event age to run out.
	LongWaits = Capability(backend.LongWaits)
	// Scaling is a mapping's concurrency, and its MaximumConcurrency.
	Scaling = Capability(backend.Scaling)
	// MixedGroups is a FIFO batch that holds several message groups.
	MixedGroups = Capability(backend.MixedGroups)
)

// Needs skips the spec, with the reason, unless the backend has these capabilities.
func Needs(ctx context.Context, capabilities ...Capability) {
	t := testOf(ctx)
	t.Helper()
	session := t.session(ctx)
	for _, capability := range capabilities {
		t.need(session.engine, backend.Capability(capability))
	}
}
