package suites_test

import (
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	. "github.com/aftermath/aftermath"
	"github.com/aftermath/aftermath/faults"
	"github.com/aftermath/aftermath/fixtures"
	"github.com/aftermath/aftermath/ledger"
)

var _ = Describe("An incident", Label("R5"), func() {
	const window = 15 * time.Minute
	// The receipts of B and D fail until the fix, after their entries are written.
	recovering := func(ctx SpecContext, changes ...fixtures.Change) (*Run, *Outcome) {
		run := Start(ctx, fixtures.With(fixtures.QueueLedger, changes...))
		run.Inject(faults.Refuse().Of("B", "D").On("POST", fixtures.Receipts).Times(0))
		run.Send(ctx, fixtures.Payments("A", "B", "C", "D"))

		retrying := run.Watch(ctx, time.Minute)
		Expect(retrying).To(HavePending("B", "D"))
		Expect(retrying).NotTo(CloseTheLedger())

		quarantined := run.Settle(ctx)
		Expect(run.Watch(ctx, window)).NotTo(CloseTheLedger())
		run.Heal(ctx)
		Expect(run.Redrive(ctx)).To(Equal(2))
		return run, quarantined
	}

	It("closes when ids, amounts and rows agree, and stay so", func(ctx SpecContext) {
		run, before := recovering(ctx)
		Expect(before).To(And(HaveCompleted("A", "C"), HaveQuarantined("B", "D")))
		Expect(before).To(HaveLedger(ledger.Ledger{Expected: 4, Completed: 2, Quarantined: 2, Repeated: 2,
			Amounts: &ledger.Amounts{Expected: "1000", Completed: "400", Quarantined: "600", Repeated: "600"}}))

		run.Settle(ctx)
		after := run.Watch(ctx, window)
		Expect(after).To(CloseTheLedger())
		Expect(after).To(HaveLedger(ledger.Ledger{Expected: 4, Completed: 4, Repeated: 2,
			Amounts: &ledger.Amounts{Expected: "1000", Completed: "1000", Repeated: "600"}}))
		Expect(after.Rows("Entries")).To(HaveLen(4))
		Expect(balance(after)).To(Equal(1000))
	})

	It("stays open for another window when work moves within one", func(ctx SpecContext) {
		run, _ := recovering(ctx)
		run.Inject(faults.Resend("B", 10*time.Minute))
		run.Advance(ctx, time.Minute)

		outcome := run.Watch(ctx, window)
		Expect(outcome).To(And(HaveNoFindings(), HaveCompleted("A", "B", "C", "D")))
		Expect(outcome).NotTo(CloseTheLedger())
		Expect(run.Watch(ctx, window)).To(CloseTheLedger())
	})

	It("does not close when every id is done but the amounts are wrong", twin, func(ctx SpecContext) {
		run, _ := recovering(ctx, fixtures.Unconditional)
		run.Settle(ctx)

		outcome := run.Watch(ctx, window)
		Expect(outcome).To(HaveCompleted("A", "B", "C", "D"))
		Expect(outcome).NotTo(CloseTheLedger())
		Expect(findings(outcome)).To(ConsistOf("error duplicate B D"))
		Expect(balance(outcome)).To(Equal(1000 + 5*600))
	})
})
