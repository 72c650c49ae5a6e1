package aftermath_test

import (
	"context"
	"encoding/json"
	"testing"

	. "github.com/onsi/gomega"

	. "github.com/aftermath/aftermath"
	"github.com/aftermath/aftermath/faults"
	"github.com/aftermath/aftermath/fixtures"
	"github.com/aftermath/aftermath/ledger"
	"github.com/aftermath/aftermath/stack"
)

var bookedOnce = Invariant("a payment is booked once", func(g Gomega, outcome *Outcome) {
	g.Expect(len(outcome.Rows("Entries"))).To(BeNumerically("<=", outcome.Ledger.Expected), "entries")
})

func withRule(app stack.App, holds string) stack.App {
	app.Invariants = []stack.Invariant{{Name: "the rule", Holds: holds}}
	return app
}

func TestInvariants(t *testing.T) {
	// The subtests share the engine that this keeps open.
	Needs(ForTest(t))
	resends := Scenarios("resend")

	t.Run("a search shows its function every outcome", func(t *testing.T) {
		g, seen := NewWithT(t), 0
		counting := Invariant("counts", func(Gomega, *Outcome) { seen++ })
		report := Search(ForTest(t), fixtures.QueueLedger, resends, bookedOnce, counting)
		g.Expect(report).To(Hold())
		for _, scenario := range report.Scenarios {
			seen -= scenario.Runs
		}
		g.Expect(seen).To(BeZero())
	})

	t.Run("a broken one is shrunk, and its token plays it again", func(t *testing.T) {
		g, ctx := NewWithT(t), ForTest(t)
		twin := fixtures.With(fixtures.QueueLedger, fixtures.KeyedByMessageID)
		var found ledger.Finding
		g.Expect(Search(ctx, twin, resends, bookedOnce).Findings).To(ContainElement(HaveField("Kind", ledger.KindInvariant), &found))
		g.Expect(found).To(And(
			HaveField("Summary", `The invariant "a payment is booked once" is broken: entries Expected <int>: 2 to be <= <int>: 1`),
			HaveField("Items", HaveLen(1)), HaveField("Story", Not(BeEmpty())), HaveField("File", "invariant_test.go"),
		))
		g.Expect(Search(ctx, twin, Reproducing(found.Repro), bookedOnce).Findings).To(ContainElement(HaveField("ID", found.ID)))
	})

	t.Run("one that fails with no fault says so", func(t *testing.T) {
		report := Search(ForTest(t), withRule(fixtures.QueueLedger, "tables.Accounts.all(a, a.balance < 0)"), Scenarios("clean"))
		NewWithT(t).Expect(report.Findings).To(ContainElement(And(
			HaveField("Summary", ContainSubstring("even in a clean run")), HaveField("Scenario", "clean"), HaveField("Faults", BeEmpty()),
		)))
	})

	t.Run("one that cannot be checked is inconclusive", func(t *testing.T) {
		for want, holds := range map[string]func(Gomega, *Outcome){
			`no table "Entry"`:   func(_ Gomega, o *Outcome) { o.Rows("Entry") },
			`no item with the`:   func(g Gomega, o *Outcome) { g.Expect(o).To(HaveLost("Z"), "described") },
			"index out of range": func(_ Gomega, o *Outcome) { _ = json.Valid(o.Rows("Locks")[0]) },
		} {
			ended := try(func(ctx context.Context) { sendA(ctx, Invariant("odd", holds)).Settle(ctx) })
			NewWithT(t).Expect(ended.Failure).To(And(HavePrefix(`inconclusive: the invariant "odd" could not`), ContainSubstring(want)))
		}
	})

	t.Run("a run is not held to one until its work is redriven", func(t *testing.T) {
		g, ctx := NewWithT(t), ForTest(t)
		run := Start(ctx, withRule(fixtures.QueueLedger, "size(writes) == size(tables.Entries)"))
		run.Inject(faults.Outage(fixtures.Receipts))
		run.Send(ctx, fixtures.Payments("A"))
		held := run.Settle(ctx)
		g.Expect(held).To(And(HaveQuarantined("A"), HaveWarning(ledger.KindInvariant)))
		g.Expect(Hold().Match(held)).Error().To(MatchError(HavePrefix(`inconclusive: the invariant "the rule" does not hold yet`)))

		run.Heal(ctx)
		run.Redrive(ctx)
		ended := run.Settle(ctx)
		g.Expect(ended).To(Hold())
		g.Expect(ended.Writes("*/receipts")).To(HaveExactElements(And(HaveField("Operation", "POST"), HaveField("Items", []string{"A"}))))
	})

	t.Run("a bad one is a misuse", func(t *testing.T) {
		for want, start := range map[string]func(context.Context){
			"does not compile":  func(ctx context.Context) { Start(ctx, withRule(fixtures.QueueLedger, "tables.")) },
			"needs a name":      func(ctx context.Context) { Search(ctx, fixtures.QueueLedger, Invariant("", nil)) },
			"have the name":     func(ctx context.Context) { Search(ctx, fixtures.QueueLedger, bookedOnce, bookedOnce) },
			"not a repro token": func(ctx context.Context) { Search(ctx, fixtures.QueueLedger, Reproducing("x")) },
		} {
			NewWithT(t).Expect(try(start).Failure).To(And(HavePrefix("misuse: "), ContainSubstring(want)))
		}
	})
}
