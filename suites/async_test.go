package suites_test

import (
	"encoding/json"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	. "github.com/aftermath/aftermath"
	"github.com/aftermath/aftermath/faults"
	"github.com/aftermath/aftermath/fixtures"
	"github.com/aftermath/aftermath/ledger"
	"github.com/aftermath/aftermath/stack"
)

// record is what an on-failure destination gets (ASYNC-7).
type record struct {
	RequestContext struct {
		RequestID, Condition   string
		ApproximateInvokeCount int
	}
	RequestPayload  json.RawMessage
	ResponseContext *struct{ FunctionError string }
	ResponsePayload *struct{ ErrorMessage string }
}

func recordsIn(ctx SpecContext, run *Run, queue string) []record {
	GinkgoHelper()
	var records []record
	for _, message := range run.Peek(ctx, queue) {
		var r record
		Expect(json.Unmarshal([]byte(message.Body), &r)).To(Succeed())
		records = append(records, r)
	}
	return records
}

func startAB(ctx SpecContext, app stack.App, injected ...faults.Fault) *Run {
	GinkgoHelper()
	run := Start(ctx, app)
	run.Inject(injected...)
	run.Send(ctx, fixtures.Payments("A", "B"))
	return run
}

var _ = Describe("An event that repeats after success (ASYNC-6)", Label("A1"), func() {
	repeat := faults.DuplicateDelivery("B", time.Minute)

	It("has one effect", func(ctx SpecContext) {
		outcome := startAB(ctx, fixtures.AsyncLedger, repeat).Settle(ctx)

		expectBookedOnce(outcome)
		Expect(outcome.Attempts("B")).To(comeAfter(0, 60))
		Expect(outcome.Attempts("B")).To(HaveEach(HaveField("Invocation.Ending", ledger.Succeeded)))
		Expect(outcome).To(HaveLedger(ledger.Ledger{Expected: 2, Completed: 2, Repeated: 1}))
	})

	It("has two without a condition", twin, func(ctx SpecContext) {
		expectBBookedTwice(startAB(ctx, fixtures.With(fixtures.AsyncLedger, fixtures.Unconditional), repeat).Settle(ctx))
	})
})

var _ = Describe("An event whose retries run out", Label("A2"), func() {
	const eventB = `{"paymentId": "B", "account": "acct-1", "seq": 2, "amount": 200}`

	exhaust := func(ctx SpecContext, changes ...fixtures.Change) (*Run, *Outcome) {
		run := startAB(ctx, fixtures.With(fixtures.AsyncLedger, changes...), faults.Poison("B"))
		outcome := run.Settle(ctx)
		attempts := outcome.Attempts("B")
		Expect(attempts).To(comeAfter(0, 60, 180))
		Expect(attempts).To(HaveEach(HaveField("Invocation.RequestID", attempts[0].Invocation.RequestID)))
		return run, outcome
	}

	It("reaches a destination as a record of the invocation (ASYNC-7)", func(ctx SpecContext) {
		run, outcome := exhaust(ctx)

		Expect(outcome).To(And(HaveNoFindings(), HaveQuarantined("B")))
		Expect(capturedAfter(outcome)).To(HaveExactElements(about(3 * time.Minute)))
		Expect(recordsIn(ctx, run, "FailedPayments")).To(HaveExactElements(And(
			HaveField("RequestContext.RequestID", outcome.Attempts("B")[0].Invocation.RequestID),
			HaveField("RequestContext.Condition", "RetriesExhausted"),
			HaveField("RequestContext.ApproximateInvokeCount", 3),
			HaveField("RequestPayload", MatchJSON(eventB)),
			HaveField("ResponseContext.FunctionError", "Unhandled"),
			HaveField("ResponsePayload.ErrorMessage", ContainSubstring("TransactWriteItems")),
		)))
	})

	It("reaches a DLQ as itself, with the error in attributes (ASYNC-11)", func(ctx SpecContext) {
		run, outcome := exhaust(ctx, fixtures.NoDestination, fixtures.FunctionDLQ)

		Expect(outcome).To(And(HaveNoFindings(), HaveQuarantined("B")))
		Expect(run.Peek(ctx, "DeadEvents")).To(HaveExactElements(And(
			HaveField("Body", MatchJSON(eventB)),
			HaveField("Attributes", And(
				HaveKeyWithValue("ErrorCode", "200"),
				HaveKeyWithValue("ErrorMessage", ContainSubstring("TransactWriteItems")),
			)),
		)))
	})

	It("names its request in the DLQ (ASYNC-11)", func(ctx SpecContext) {
		Needs(ctx, deadLetterRequestID)
		run, outcome := exhaust(ctx, fixtures.NoDestination, fixtures.FunctionDLQ)

		Expect(run.Peek(ctx, "DeadEvents")).To(HaveExactElements(
			HaveField("Attributes", HaveKeyWithValue("RequestID", outcome.Attempts("B")[0].Invocation.RequestID)),
		))
	})

	It("reaches both, and a recovery that reads both books it once (ASYNC-12)", func(ctx SpecContext) {
		run, _ := exhaust(ctx, fixtures.FunctionDLQ)
		run.Heal(ctx)

		Expect(run.Redrive(ctx, "FailedPayments")).To(Equal(1))
		Expect(balance(run.Settle(ctx))).To(Equal(300))
		Expect(run.Redrive(ctx, "DeadEvents")).To(Equal(1))
		outcome := run.Settle(ctx)
		expectBookedOnce(outcome)
		Expect(outcome).To(HaveDelivered("B", 3+2))
	})

	It("is lost with neither", twin, func(ctx SpecContext) {
		run, outcome := exhaust(ctx, fixtures.NoDestination)

		Expect(outcome).To(HaveLedger(ledger.Ledger{Expected: 2, Completed: 1, Lost: 1, Repeated: 1}))
		Expect(findings(outcome)).To(ConsistOf("error lost B"))
		Expect(run.Redrive(ctx)).To(BeZero())
	})
})

var _ = Describe("A backlog of events that ages out (ASYNC-20)", Label("A3"), func() {
	// One event runs at a time and takes 19 s, and none may wait for more than a minute.
	backlog := func(ctx SpecContext, changes ...fixtures.Change) (run *Run, outcome *Outcome, expired []string) {
		Needs(ctx, LongWaits)
		run = Start(ctx, fixtures.With(fixtures.AsyncLedger, append(changes,
			fixtures.ReservedConcurrency(1), fixtures.MaximumEventAge(time.Minute),
			fixtures.AlarmOn("AWS/Lambda", "Errors"))...), Concurrently(2))
		run.Inject(faults.Slow(19*time.Second).On("POST", fixtures.Receipts))
		run.Send(ctx, fixtures.Payments("A", "B", "C", "D", "E", "F"))
		outcome = run.Settle(ctx)

		for _, line := range outcome.Ledger.Items {
			if line.Attempts == 0 {
				expired = append(expired, line.ID)
			}
		}
		// The back-off of ASYNC-5 decides which of them get the slot, and no more than four can.
		Expect(len(expired)).To(BeNumerically(">=", 2))
		Expect(outcome.Journal.Invocations).To(HaveLen(6 - len(expired)))
		Expect(outcome.Journal.Invocations).To(HaveEach(HaveField("Logs", HaveExactElements(HaveSuffix("recorded")))))
		Expect(outcome).To(HaveMetric("Consumer", "Errors", 0))
		Expect(outcome).NotTo(HaveFiredAlarm("ErrorsAlarm"))
		Expect(outcome).To(HaveMetric("Consumer", "AsyncEventsReceived", 6))
		Expect(outcome).To(HaveMetric("Consumer", "AsyncEventsDropped", len(expired)))
		Expect(outcome).To(HaveMetricPeak("Consumer", "AsyncEventAge", And(BeNumerically(">", 19_000), BeNumerically("<=", 60_000))))
		return run, outcome, expired
	}

	It("goes to the destination unrun, raises an alarm on dropped events, and can be redriven", func(ctx SpecContext) {
		run, outcome, expired := backlog(ctx, fixtures.AlarmOn("AWS/Lambda", "AsyncEventsDropped"))

		Expect(outcome).To(HaveQuarantined(expired...))
		Expect(outcome).To(And(Hold(), HaveWarning(ledger.KindCollateral, expired...)))
		Expect(outcome).To(HaveFiredAlarm("AsyncEventsDroppedAlarm"))
		Expect(recordsIn(ctx, run, "FailedPayments")).To(And(
			HaveLen(len(expired)), HaveEach(HaveField("RequestContext.Condition", "EventAgeExceeded")),
		))

		run.Heal(ctx)
		run.Redrive(ctx)
		Expect(run.Settle(ctx)).To(And(Hold(), HaveCompleted("A", "B", "C", "D", "E", "F")))
	})

	It("is lost in silence with no destination", twin, func(ctx SpecContext) {
		_, outcome, expired := backlog(ctx, fixtures.NoDestination)

		Expect(outcome).To(HaveLost(expired...))
		Expect(outcome.Findings).To(HaveLen(1))
		Expect(finding(outcome, ledger.KindLost).Summary).To(ContainSubstring("No alarm fired"))
	})
})
