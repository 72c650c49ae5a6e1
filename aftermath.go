// Package aftermath tests AWS event consumers under failure, from Ginkgo or from plain go test. It
// runs real Lambda handlers, injects faults, and reconciles what went in with what happened.
//
//	run := aftermath.Start(ctx, fixtures.FIFOLedger)
//	run.Inject(faults.FailItem("B").Times(1))
//	run.Send(ctx, fixtures.Payments("A", "B", "C", "D"))
//
//	outcome := run.Settle(ctx)
//	Expect(outcome).To(HaveRetrySet("B", "C", "D"))
//	Expect(outcome).To(HaveNoLostWork())
//
// The steps of a run return no errors. One that the backend cannot take skips the spec, with the
// reason. One that goes wrong fails it, with a message that starts with "inconclusive", or with
// "misuse" when the spec is at fault.
//
// No name here clashes with Ginkgo's or Gomega's, so the package can be dot-imported for its matchers.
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
