package suites_test

import (
	"slices"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	. "github.com/aftermath/aftermath"
	"github.com/aftermath/aftermath/faults"
	"github.com/aftermath/aftermath/fixtures"
	"github.com/aftermath/aftermath/ledger"
	"github.com/aftermath/aftermath/stack"
)

var _ = Describe("A poison message", func() {
	poisonB := func(ctx SpecContext, app stack.App) *Outcome {
		run := Start(ctx, app)
		run.Inject(faults.Poison("B"))
		run.Send(ctx, fixtures.Payments("A", "B", "C", "D"))
		return run.Settle(ctx)
	}

	Context("with partial responses and a DLQ", Label("Q1"), func() {
		It("is retried alone, maxReceiveCount times, and then moves to the DLQ", func(ctx SpecContext) {
			outcome := poisonB(ctx, fixtures.QueueLedger)

			Expect(outcome).To(HaveNoFindings())
			Expect(outcome).To(HaveRetrySet("B"))
			Expect(outcome.Attempts("B")).To(comeAfter(0, 125, 250, 375, 500))
			Expect(capturedAfter(outcome)).To(HaveExactElements(about(625 * time.Second)))
			Expect(outcome.Held("FailedPayments")).To(HaveExactElements(HaveField("Items", ConsistOf("B"))))
			Expect(outcome).To(And(HaveDelivered("A", 1), HaveDelivered("C", 1), HaveDelivered("D", 1)))
			Expect(outcome).To(HaveLedger(ledger.Ledger{Expected: 4, Completed: 3, Quarantined: 1, Repeated: 1}))
			Expect(balance(outcome)).To(Equal(100 + 300 + 400))
		})

		It("goes the same way when its body is malformed", func(ctx SpecContext) {
			run := Start(ctx, fixtures.QueueLedger)
			payments := fixtures.Payments("A", "B")
			run.Send(ctx, payments[:1], fixtures.Malformed("junk"), payments[1:])

			outcome := run.Settle(ctx)
			Expect(outcome).To(HaveNoFindings())
			Expect(outcome).To(HaveRetrySet("junk"))
			Expect(outcome).To(HaveDelivered("junk", 5))
			Expect(outcome).To(HaveQuarantined("junk"))
			Expect(outcome).To(HaveCompleted("A", "B"))
		})

		It("is lost by a handler that swallows the failure", twin, func(ctx SpecContext) {
			outcome := poisonB(ctx, fixtures.With(fixtures.QueueLedger, fixtures.Swallowing))

			Expect(outcome).To(HaveLost("B"))
			Expect(findings(outcome)).To(ConsistOf("error lost B", "error retry-set B"))
			Expect(outcome).To(HaveRetrySet())
			Expect(outcome.Held("FailedPayments")).To(BeEmpty())
		})
	})

	Context("in a handler that throws", Label("Q2"), func() {
		It("harms nothing else in batches of one", func(ctx SpecContext) {
			outcome := poisonB(ctx, fixtures.With(fixtures.QueueLedger, fixtures.Throwing, fixtures.BatchSize(1)))

			Expect(outcome).To(HaveNoFindings())
			Expect(outcome).To(HaveRetrySet("B"))
			Expect(outcome).To(HaveQuarantined("B"))
			Expect(outcome).To(HaveCompleted("A", "C", "D"))
		})

		It("takes its whole batch to the DLQ", twin, func(ctx SpecContext) {
			outcome := poisonB(ctx, fixtures.With(fixtures.QueueLedger, fixtures.Throwing))

			Expect(outcome.Journal.RetrySets()).To(Equal(slices.Repeat([][]string{{"A", "B", "C", "D"}}, 5)))
			Expect(outcome).To(HaveQuarantined("A", "B", "C", "D"))
			Expect(findings(outcome)).To(ConsistOf("error collateral A C D", "warning retry-set A C D"))
			Expect(outcome).To(HaveNoDuplicateEffects())
			Expect(balance(outcome)).To(Equal(100))
		})

		It("also books the payment before it five times, unless that is idempotent", twin, func(ctx SpecContext) {
			outcome := poisonB(ctx, fixtures.With(fixtures.QueueLedger, fixtures.Throwing, fixtures.Unconditional))

			Expect(outcome).To(HaveFinding(ledger.KindDuplicate, "A"))
			Expect(findings(outcome)).To(ConsistOf("error duplicate A", "error collateral A C D", "warning retry-set A C D"))
			Expect(balance(outcome)).To(Equal(5 * 100))
		})
	})

	Context("behind partial responses", Label("Q11"), func() {
		alarms := fixtures.With(fixtures.QueueLedger,
			fixtures.AlarmOn("AWS/Lambda", "Errors"), fixtures.AlarmOn("Payments", "FailedPayments"))

		It("adds nothing to Lambda's Errors, and shows in the handler's own metric", func(ctx SpecContext) {
			outcome := poisonB(ctx, alarms)

			Expect(outcome).To(HaveMetric("Consumer", "Invocations", 5))
			Expect(outcome).To(HaveMetric("Consumer", "Errors", 0))
			Expect(outcome).NotTo(HaveFiredAlarm("ErrorsAlarm"))
			Expect(outcome).To(HaveMetric("Consumer", "Payments/FailedPayments", 5))
			Expect(outcome).To(HaveFiredAlarm("FailedPaymentsAlarm"))
		})

		It("reaches the DLQ with no alarm when the handler counts nothing", twin, func(ctx SpecContext) {
			outcome := poisonB(ctx, fixtures.With(alarms, fixtures.NotCountingFailures))

			Expect(outcome).To(HaveQuarantined("B"))
			Expect(outcome).To(HaveMetric("Consumer", "Errors", 0))
			Expect(outcome).To(HaveMetric("Consumer", "Payments/FailedPayments", 0))
			Expect(outcome).NotTo(Or(HaveFiredAlarm("ErrorsAlarm"), HaveFiredAlarm("FailedPaymentsAlarm")))
		})
	})

	Context("with a DLQ on the function", Label("A6"), func() {
		It("is caught by the queue's DLQ alone", func(ctx SpecContext) {
			Expect(Lint(fixtures.QueueLedger)).To(HaveNoFindings())
			outcome := poisonB(ctx, fixtures.With(fixtures.QueueLedger, fixtures.FunctionDLQ))

			Expect(outcome).To(HaveNoFindings())
			Expect(outcome.Held("FailedPayments")).To(HaveLen(1))
			Expect(outcome.Held("DeadEvents")).To(BeEmpty())
		})

		It("is not caught at all when that is the only DLQ", twin, func(ctx SpecContext) {
			app := fixtures.With(fixtures.QueueLedger, fixtures.FunctionDLQ, fixtures.NoDeadLetterQueue,
				fixtures.Throwing, fixtures.BatchSize(1))
			Expect(Lint(app)).To(And(BreakRule("function-dlq-on-queue-source"), BreakRule("no-dead-letter-queue")))

			outcome := poisonB(ctx, app)
			Expect(outcome).To(HavePending("B"))
			Expect(findings(outcome)).To(ConsistOf("error snowball B"))
			Expect(outcome.Held("DeadEvents")).To(BeEmpty())
		})
	})
})
