package suites_test

import (
	"context"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	. "github.com/aftermath/aftermath"
	"github.com/aftermath/aftermath/faults"
	"github.com/aftermath/aftermath/fixtures"
	"github.com/aftermath/aftermath/ledger"
	"github.com/aftermath/aftermath/stack"
)

var _ = Describe("The visibility timeout, against a timeout of 20 s and a window of 5 s", Label("Q8"), func() {
	withVisibility := func(seconds time.Duration) stack.App {
		return fixtures.With(fixtures.QueueLedger, fixtures.BatchWindow(5*time.Second), fixtures.Visibility(seconds*time.Second))
	}

	It("is as AWS advises at 125 s", func() {
		Expect(Lint(withVisibility(125))).To(HaveNoFindings())
	})

	DescribeTable("is only advised against, and runs", twin,
		func(ctx SpecContext, seconds int) {
			app := withVisibility(time.Duration(seconds))
			Expect(Lint(app)).To(HaveExactElements(And(
				HaveField("Rule", "visibility-margin"), HaveField("Severity", ledger.Warning),
				HaveField("Summary", ContainSubstring("advises 125 s")),
			)))

			run := Start(ctx, app)
			run.Send(ctx, fixtures.Payments("A"))
			Expect(run.Settle(ctx)).To(HaveCompleted("A"))
		},
		EntryDescription("at %d s"), Entry(nil, 124), Entry(nil, 20),
	)

	It("is refused at 19 s", twin, func() {
		app := withVisibility(19)
		Expect(Lint(app)).To(HaveExactElements(And(
			HaveField("Rule", "visibility-below-timeout"), HaveField("Severity", ledger.Error),
		)))
		Expect(failureOf(func(ctx context.Context) { Start(ctx, app) })).To(And(
			ContainSubstring("AWS would refuse this stack"), ContainSubstring("19 s, below the 20 s timeout"),
		))
	})
})

var _ = Describe("An outage of ten minutes", Label("Q9"), func() {
	outage := func(ctx SpecContext, maxReceiveCount int) *Outcome {
		run := Start(ctx, fixtures.With(fixtures.QueueLedger, fixtures.MaxReceiveCount(maxReceiveCount)))
		run.Inject(faults.Outage(fixtures.Receipts).For(10 * time.Minute))
		run.Send(ctx, fixtures.Payments("A", "B"))
		return run.Settle(ctx)
	}

	It("is outlasted by six receives", func(ctx SpecContext) {
		outcome := outage(ctx, 6)

		Expect(outcome).To(HaveNoFindings())
		Expect(outcome.Attempts("A")).To(comeAfter(0, 125, 250, 375, 500, 625))
		Expect(outcome).To(HaveCompleted("A", "B"))
	})

	It("outlasts five, and the finding gives the count that would do", twin, func(ctx SpecContext) {
		outcome := outage(ctx, 5)

		Expect(outcome).To(HaveQuarantined("A", "B"))
		Expect(findings(outcome)).To(ConsistOf("warning collateral A B"))
		Expect(finding(outcome, ledger.KindCollateral).Fix).To(ContainSubstring("a maxReceiveCount of 6 would"))
	})
})

var _ = DescribeTableSubtree("A redrive from the DLQ after the fix,", Label("Q10"), func(sendBack func(context.Context, *Run)) {
	// B is booked on its first attempt, and its receipt fails on every one.
	redrive := func(ctx SpecContext, app stack.App) *Outcome {
		run := Start(ctx, app)
		run.Inject(faults.Refuse().Of("B").On("POST", fixtures.Receipts).Times(0))
		run.Send(ctx, fixtures.Payments("A", "B"))
		Expect(run.Settle(ctx)).To(And(HaveQuarantined("B"), HaveNoFindings()))

		run.Heal(ctx)
		sendBack(ctx, run)
		return run.Settle(ctx)
	}

	It("brings the same work under a new message id, and every effect lands once", func(ctx SpecContext) {
		outcome := redrive(ctx, fixtures.QueueLedger)

		Expect(outcome).To(HaveNoFindings())
		Expect(outcome).To(HaveCompleted("A", "B"))
		Expect(outcome).To(HaveDelivered("B", 6))
		attempts := outcome.Attempts("B")
		Expect(attempts[:5]).To(HaveEach(HaveField("MessageID", attempts[0].MessageID)))
		Expect(attempts[5].MessageID).NotTo(Equal(attempts[0].MessageID))
		Expect(attempts[5].ReceiveCount).To(Equal(1))
		Expect(outcome.Held("FailedPayments")).To(BeEmpty())
		Expect(balance(outcome)).To(Equal(300))
	})

	It("books again when the key is the message id", twin, func(ctx SpecContext) {
		outcome := redrive(ctx, fixtures.With(fixtures.QueueLedger, fixtures.KeyedByMessageID))

		Expect(findings(outcome)).To(ConsistOf("error duplicate B"))
		Expect(outcome.Rows("Entries")).To(HaveLen(3))
		Expect(balance(outcome)).To(Equal(300 + 200))
	})
},
	Entry("by a move task,", func(ctx context.Context, run *Run) { run.StartMoveTask(ctx, "FailedPayments") }),
	Entry("by a script,", func(ctx context.Context, run *Run) { Expect(run.Redrive(ctx)).To(Equal(1)) }),
)
