package suites_test

import (
	"context"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	. "github.com/aftermath/aftermath"
	"github.com/aftermath/aftermath/faults"
	"github.com/aftermath/aftermath/fixtures"
	"github.com/aftermath/aftermath/ledger"
	"github.com/aftermath/aftermath/stack"
)

var _ = Describe("A FIFO batch", func() {
	abcd := func(ctx context.Context, app stack.App, injected ...faults.Fault) *Outcome {
		run := Start(ctx, app)
		run.Inject(injected...)
		run.Send(ctx, fixtures.Payments("A", "B", "C", "D"))
		return run.Settle(ctx)
	}

	Context("with a failure in it", Label("Q6"), func() {
		It("retries B, C and D when B fails", func(ctx SpecContext) {
			run := Start(ctx, fixtures.FIFOLedger)
			run.Inject(faults.FailItem("B").Times(1))
			run.Send(ctx, fixtures.Payments("A", "B", "C", "D"))

			outcome := run.Settle(ctx)
			Expect(outcome).To(HaveRetrySet("B", "C", "D"))
			Expect(outcome).To(HaveNoLostWork())
			Expect(outcome).To(HaveNoDuplicateEffects())
			Expect(outcome).To(HaveCompletedInOrder("A", "B", "C", "D"))
		})

		It("deletes A, and holds the rest back for one visibility timeout", func(ctx SpecContext) {
			outcome := abcd(ctx, fixtures.FIFOLedger, faults.FailItem("B"))
			Expect(outcome).To(HaveDelivered("A", 1))
			Expect(outcome.Attempts("D")).To(comeAfter(0, 125))
			Expect(outcome).To(HaveNoFindings())
		})

		failReceipt := faults.Refuse().Of("B").On("POST", fixtures.Receipts)

		It("finishes what B's first attempt left half done", func(ctx SpecContext) {
			outcome := abcd(ctx, fixtures.FIFOLedger, failReceipt)

			Expect(outcome).To(HaveNoFindings())
			Expect(outcome).To(HaveRetrySet("B", "C", "D"))
			Expect(outcomes(outcome, "B", transaction)).To(HaveExactElements(ledger.Landed, ledger.Declined))
			Expect(outcome).To(HaveCompletedInOrder("A", "B", "C", "D"))
			Expect(balance(outcome)).To(Equal(1000))
		})

		It("books B twice when nothing guards its half-done attempt", twin, func(ctx SpecContext) {
			outcome := abcd(ctx, fixtures.With(fixtures.FIFOLedger, fixtures.Unconditional), failReceipt)

			Expect(outcome).To(HaveRetrySet("B", "C", "D"))
			Expect(findings(outcome)).To(ConsistOf("error duplicate B"))
			Expect(balance(outcome)).To(Equal(1000 + 200))
		})

		It("returns whole when its first item fails", func(ctx SpecContext) {
			outcome := abcd(ctx, fixtures.FIFOLedger, faults.FailItem("A"))

			Expect(outcome).To(HaveNoFindings())
			Expect(outcome).To(HaveRetrySet("A", "B", "C", "D"))
			Expect(outcome).To(HaveCompletedInOrder("A", "B", "C", "D"))
		})

		It("returns nothing when none fails", func(ctx SpecContext) {
			outcome := abcd(ctx, fixtures.FIFOLedger)

			Expect(outcome).To(HaveRetrySet())
			Expect(outcome).To(HaveLedger(ledger.Ledger{Expected: 4, Completed: 4}))
		})

		It("returns nothing when it is empty", func(ctx SpecContext) {
			run := Start(ctx, fixtures.FIFOLedger)
			run.Send(ctx, fixtures.Payments())

			outcome := run.Settle(ctx)
			Expect(outcome).To(HaveRetrySet())
			Expect(outcome.Journal.Invocations).To(BeEmpty())
		})

		It("refuses a failure outside the batch", func() {
			Expect(failureOf(func(ctx context.Context) {
				abcd(ctx, fixtures.FIFOLedger, faults.FailItem("E"))
			})).To(Equal("misuse: no item with the id \"E\" was sent\n"))
		})

		It("refuses ids that are not unique", func() {
			Expect(failureOf(func(ctx context.Context) {
				Start(ctx, fixtures.FIFOLedger).Send(ctx, fixtures.Payments("A", "B", "B"))
			})).To(Equal("misuse: ids must be unique, and \"B\" is there twice\n"))
		})
	})

	Context("in a handler that gets the failure wrong", Label("Q7"), twin, func() {
		It("breaks the order by carrying on", func(ctx SpecContext) {
			outcome := abcd(ctx, fixtures.With(fixtures.FIFOLedger, fixtures.CarryingOn), faults.FailItem("B"))

			Expect(outcome).To(HaveRetrySet("B"))
			Expect(outcome).To(HaveCompletedInOrder("A", "C", "D", "B"))
			Expect(findings(outcome)).To(ConsistOf("error order C D", "error retry-set C D"))
		})

		It("loses the rest by stopping and naming only the failure (ESM-15)", func(ctx SpecContext) {
			outcome := abcd(ctx, fixtures.With(fixtures.FIFOLedger, fixtures.NamingOnlyTheFailure), faults.FailItem("B"))

			Expect(outcome).To(HaveRetrySet("B"))
			Expect(outcome).To(HaveLost("C", "D"))
			Expect(findings(outcome)).To(ConsistOf("error lost C D", "error lost D", "error retry-set C D"))
			Expect(balance(outcome)).To(Equal(100 + 200))
		})
	})

	Context("with two groups in it (ESM-17)", Label("Q7"), func() {
		mixed := func(ctx SpecContext, changes ...fixtures.Change) *Outcome {
			Needs(ctx, MixedGroups)
			run := Start(ctx, fixtures.With(fixtures.FIFOLedger, changes...))
			run.Inject(faults.FailItem("B"))
			run.Send(ctx, fixtures.Payments("A", "B", "C"), fixtures.PaymentsTo("acct-2", "X", "Y"))
			outcome := run.Settle(ctx)
			Expect(outcome.Journal.Invocations[0].Attempts).To(HaveLen(5))
			return outcome
		}

		It("may stop for both", func(ctx SpecContext) {
			outcome := mixed(ctx)

			Expect(outcome).To(HaveNoFindings())
			Expect(outcome).To(HaveRetrySet("B", "C", "X", "Y"))
			Expect(outcome).To(And(HaveCompletedInOrder("A", "B", "C"), HaveCompletedInOrder("X", "Y")))
		})

		It("may stop only the group that failed", func(ctx SpecContext) {
			outcome := mixed(ctx, fixtures.StoppingOnlyTheGroup)

			Expect(outcome).To(HaveNoFindings())
			Expect(outcome).To(HaveRetrySet("B", "C"))
			Expect(outcome).To(HaveCompletedInOrder("A", "X", "Y", "B", "C"))
		})

		It("loses the other group by stopping for both and naming one", twin, func(ctx SpecContext) {
			outcome := mixed(ctx, fixtures.NamingOnlyTheGroup)

			Expect(outcome).To(HaveRetrySet("B", "C"))
			Expect(findings(outcome)).To(ConsistOf("error lost X Y", "error retry-set X Y"))
		})
	})
})
