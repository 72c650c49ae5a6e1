package suites_test

import (
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	. "github.com/aftermath/aftermath"
	"github.com/aftermath/aftermath/faults"
	"github.com/aftermath/aftermath/fixtures"
	"github.com/aftermath/aftermath/ledger"
	"github.com/aftermath/aftermath/stack"
)

var _ = Describe("The capture of a failed event", Label("A4"), func() {
	// large is over a topic's limit, and within a queue's (SNS-1, SQS-2).
	large, small := fixtures.LargePayment("A", 300_000), fixtures.Payments("A")
	fail := func(ctx SpecContext, app stack.App, payment []stack.Item, injected ...faults.Fault) *Outcome {
		run := Start(ctx, app)
		run.Inject(append(injected, faults.Poison("A"))...)
		run.Send(ctx, payment)
		return run.Settle(ctx)
	}
	ledgerWith := func(changes ...fixtures.Change) stack.App { return fixtures.With(fixtures.AsyncLedger, changes...) }

	DescribeTable("works",
		func(ctx SpecContext, app stack.App, payment []stack.Item) {
			outcome := fail(ctx, app, payment)

			Expect(outcome).To(And(HaveNoFindings(), HaveQuarantined("A")))
			Expect(outcome.Held("FailedPayments")).To(HaveLen(1))
			Expect(outcome.Events(ledger.CaptureFailed)).To(BeEmpty())
		},
		Entry("for a large event and a queue", fixtures.AsyncLedger, large),
		Entry("for a small event and a topic", ledgerWith(fixtures.TopicDestination), small),
	)

	DescribeTableSubtree("fails", twin,
		func(app stack.App, payment []stack.Item, place, found, metric string, injected ...faults.Fault) {
			It("as an incident of its own, and the item is not in quarantine", func(ctx SpecContext) {
				outcome := fail(ctx, app, payment, injected...)

				Expect(outcome).To(HaveLedger(ledger.Ledger{Expected: 1, Lost: 1, Repeated: 1}))
				Expect(outcome).NotTo(HaveNoLostWork())
				Expect(findings(outcome)).To(ConsistOf(found))
				Expect(finding(outcome, ledger.KindCapture).Resource).To(Equal(place))
				Expect(outcome.Held("FailedPayments")).To(BeEmpty())
			})

			It("and "+metric+" raises an alarm", func(ctx SpecContext) {
				outcome := fail(ctx, fixtures.With(app, fixtures.AlarmOn("AWS/Lambda", metric)), payment, injected...)

				Expect(outcome).To(HaveMetric("Consumer", metric, 1))
				Expect(outcome).To(HaveFiredAlarm(metric + "Alarm"))
				Expect(finding(outcome, ledger.KindCapture).Summary).To(ContainSubstring("Alarms fired: " + metric + "Alarm"))
			})
		},
		Entry("when the destination is denied", fixtures.AsyncLedger, small,
			"FailedPayments", "warning capture A", "DestinationDeliveryFailures", faults.DenyDestination()),
		Entry("when the DLQ is denied", ledgerWith(fixtures.NoDestination, fixtures.FunctionDLQ), small,
			"DeadEvents", "warning capture A", "DeadLetterErrors", faults.DenyDestination()),
		Entry("when the destination is FIFO", ledgerWith(fixtures.FIFODestination), small,
			"FailedPayments", "error capture A", "DestinationDeliveryFailures"),
		Entry("when the record is too large", ledgerWith(fixtures.TopicDestination), large,
			"FailureTopic", "error capture A", "DestinationDeliveryFailures"),
	)
})

var _ = Describe("Reserved concurrency 0 (CONC-3)", Label("A5"), func() {
	switchOff := func(ctx SpecContext, app stack.App, landsIn ...string) (*Run, *Outcome) {
		run := Start(ctx, app)
		Expect(run.Captures("Consumer")).To(HaveExactElements(landsIn))
		run.SetConcurrency(ctx, "Consumer", 0)
		run.Send(ctx, fixtures.Payments("A", "B"))
		outcome := run.Settle(ctx)
		Expect(outcome.Journal.Invocations).To(BeEmpty())
		return run, outcome
	}

	DescribeTable("sends new events straight to capture, where they stay until they are redriven",
		func(ctx SpecContext, app stack.App, place string, needs ...Capability) {
			Needs(ctx, needs...)
			run, outcome := switchOff(ctx, app, place)
			Expect(capturedAfter(outcome)).To(HaveExactElements(about(0), about(0)))
			Expect(outcome.Held(place)).To(HaveLen(2))
			Expect(findings(outcome)).To(ConsistOf("warning collateral A B"))

			run.RestoreConcurrency(ctx, "Consumer")
			run.Advance(ctx, 10*time.Minute)
			Expect(run.Settle(ctx)).To(And(HaveQuarantined("A", "B"), HaveDelivered("A", 0), HaveDelivered("B", 0)))

			Expect(run.Redrive(ctx)).To(Equal(2))
			outcome = run.Settle(ctx)
			Expect(outcome).To(Hold())
			Expect(outcome).To(HaveLedger(ledger.Ledger{Expected: 2, Completed: 2}))
			Expect(balance(outcome)).To(Equal(300))
		},
		Entry("in a destination", fixtures.AsyncLedger, "FailedPayments"),
		Entry("in a DLQ", fixtures.With(fixtures.AsyncLedger, fixtures.NoDestination, fixtures.FunctionDLQ), "DeadEvents", zeroConcurrencyDeadLetter),
		Entry("behind a bus", fixtures.BusLedger, "FailedPayments"),
	)

	It("writes records that show no attempt (CONC-4)", func(ctx SpecContext) {
		run := startAB(ctx, fixtures.AsyncLedger, faults.ZeroConcurrency())

		Expect(run.Settle(ctx)).To(HaveQuarantined("A", "B"))
		Expect(recordsIn(ctx, run, "FailedPayments")).To(And(HaveLen(2), HaveEach(And(
			HaveField("RequestContext.Condition", "ZeroReservedConcurrency"),
			HaveField("RequestContext.ApproximateInvokeCount", 0),
			HaveField("ResponseContext", BeNil()),
		))))
	})

	It("loses them when the only DLQ is the rule's, which stays empty (EB-10)", twin, func(ctx SpecContext) {
		run, outcome := switchOff(ctx, fixtures.With(fixtures.BusLedger, fixtures.NoDestination))

		Expect(outcome).To(HaveLost("A", "B"))
		Expect(findings(outcome)).To(ConsistOf("error lost A B"))
		Expect(run.Peek(ctx, "UndeliveredEvents")).To(BeEmpty())
	})
})
