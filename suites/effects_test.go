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

// payAB runs payments of 100 and 200 through the queue ledger, or a twin of it.
func payAB(ctx SpecContext, fault faults.Fault, changes ...fixtures.Change) *Outcome {
	GinkgoHelper()
	run := Start(ctx, fixtures.With(fixtures.QueueLedger, changes...))
	run.Inject(fault)
	run.Send(ctx, fixtures.Payments("A", "B"))
	return run.Settle(ctx)
}

func expectBookedOnce(outcome *Outcome) {
	GinkgoHelper()
	Expect(outcome).To(HaveNoFindings())
	Expect(outcome).To(HaveCompleted("A", "B"))
	Expect(outcome.Rows("Entries")).To(HaveLen(2))
	Expect(balance(outcome)).To(Equal(300))
}

func expectBBookedTwice(outcome *Outcome) {
	GinkgoHelper()
	Expect(outcome).To(HaveFinding(ledger.KindDuplicate, "B"))
	Expect(findings(outcome)).To(ConsistOf("error duplicate B"))
	Expect(balance(outcome)).To(Equal(300 + 200))
}

var _ = Describe("A receipt that fails after its entry is written", Label("E1"), func() {
	failReceipt := faults.Refuse().Of("B").On("POST", fixtures.Receipts)

	It("is sent by the retry, which writes no second entry", func(ctx SpecContext) {
		outcome := payAB(ctx, failReceipt)

		expectBookedOnce(outcome)
		Expect(outcome).To(HaveRetrySet("B"))
		Expect(outcomes(outcome, "B", transaction)).To(HaveExactElements(ledger.Landed, ledger.Declined))
		Expect(outcomes(outcome, "B", "POST")).To(HaveExactElements(ledger.Faulted, ledger.Landed))
	})

	It("brings a second entry when the retry cannot find the first", twin, func(ctx SpecContext) {
		outcome := payAB(ctx, failReceipt, fixtures.KeyedAtRandom)

		expectBBookedTwice(outcome)
		Expect(outcome.Rows("Entries")).To(HaveLen(3))
	})

	It("is lost behind a guard that returns early", twin, func(ctx SpecContext) {
		outcome := payAB(ctx, failReceipt, fixtures.ReturningEarly)

		Expect(outcome).To(HaveLost("B"))
		Expect(findings(outcome)).To(ConsistOf("error lost B"))
		Expect(finding(outcome, ledger.KindLost).Resource).To(Equal(fixtures.Receipts))
		Expect(outcomes(outcome, "B", "POST")).To(HaveExactElements(ledger.Faulted))
	})
})

var _ = Describe("A write whose reply is lost (DDB-3)", Label("E2"), func() {
	It("lands once when the SDK sends it again (DDB-6)", func(ctx SpecContext) {
		outcome := payAB(ctx, faults.LoseReply().Of("B").On(transaction, "Entries"))

		expectBookedOnce(outcome)
		Expect(outcome).To(HaveRetrySet())
		Expect(outcomes(outcome, "B", transaction)).To(HaveExactElements(ledger.Landed, ledger.Deduplicated))
	})

	noConfirmation := faults.LoseConnection().Of("B").On(transaction, "Entries")

	It("lands once when the handler never hears of it, and the message comes again", func(ctx SpecContext) {
		outcome := payAB(ctx, noConfirmation)

		expectBookedOnce(outcome)
		Expect(outcome).To(HaveRetrySet("B"))
		writes := outcomes(outcome, "B", transaction)
		Expect(writes[0]).To(Equal(ledger.Landed))
		Expect(writes[len(writes)-1]).To(Equal(ledger.Declined))
	})

	It("lands twice when a missing confirmation is taken for a missing payment", twin, func(ctx SpecContext) {
		expectBBookedTwice(payAB(ctx, noConfirmation, fixtures.Unconditional))
	})

	It("lands twice within one attempt when it is a bare increment", twin, func(ctx SpecContext) {
		outcome := payAB(ctx, faults.LoseReply().Of("B").On("dynamodb:UpdateItem", "Accounts"), fixtures.WithoutTransaction)

		expectBBookedTwice(outcome)
		Expect(outcome).To(HaveDelivered("B", 1))
	})
})

var _ = Describe("An idempotency key", Label("E3"), func() {
	sameMessage, newMessage := faults.DuplicateDelivery("B", time.Minute), faults.Resend("B", time.Minute)

	DescribeTable("holds when it is the work id",
		func(ctx SpecContext, fault faults.Fault) {
			outcome := payAB(ctx, fault)

			expectBookedOnce(outcome)
			Expect(outcome.Attempts("B")).To(comeAfter(0, 60))
		},
		Entry("against the same message", sameMessage),
		Entry("against a new message", newMessage),
	)

	It("fails when it is new on each attempt", twin, func(ctx SpecContext) {
		expectBBookedTwice(payAB(ctx, sameMessage, fixtures.KeyedAtRandom))
	})

	It("fails against a resend when it is the message id, and the story shows both ids", twin, func(ctx SpecContext) {
		expectBookedOnce(payAB(ctx, sameMessage, fixtures.KeyedByMessageID))
		outcome := payAB(ctx, newMessage, fixtures.KeyedByMessageID)

		expectBBookedTwice(outcome)
		attempts := outcome.Attempts("B")
		Expect(attempts).To(HaveLen(2))
		Expect(attempts[1].MessageID).NotTo(Equal(attempts[0].MessageID))
		for _, attempt := range attempts {
			Expect(finding(outcome, ledger.KindDuplicate).Story).To(ContainElement(And(
				HaveField("Item", "B"),
				HaveField("Text", ContainSubstring("message %.8s", attempt.MessageID)),
				HaveField("Text", ContainSubstring("request %.8s", attempt.Invocation.RequestID)),
			)))
		}
	})
})

var _ = Describe("Two deliveries of one item at once", Label("E4"), func() {
	It("are told apart by a conditional write", func(ctx SpecContext) {
		outcome := payAB(ctx, faults.Overlap("B"))

		expectBookedOnce(outcome)
		Expect(outcome.Attempts("B")).To(And(HaveLen(2), HaveEach(HaveField("Invocation.Overlapped", true))))
		Expect(outcomes(outcome, "B", transaction)).To(HaveExactElements(ledger.Landed, ledger.Declined))
	})

	It("both pass a check that is enough when they come in turn", twin, func(ctx SpecContext) {
		expectBookedOnce(payAB(ctx, faults.DuplicateDelivery("B", time.Minute), fixtures.CheckingFirst))
		outcome := payAB(ctx, faults.Overlap("B"), fixtures.CheckingFirst)

		expectBBookedTwice(outcome)
		Expect(outcomes(outcome, "B", transaction)).To(HaveExactElements(ledger.Landed, ledger.Landed))
	})
})

var _ = DescribeTableSubtree("An attempt that dies while it holds a lock", Label("E5"),
	func(death faults.Fault, ending ledger.Ending) {
		death = death.Of("B").On("dynamodb:PutItem", "Locks")

		It("is made good by the retry, once the lock has lapsed", func(ctx SpecContext) {
			outcome := payAB(ctx, death, fixtures.LockingBriefly)

			expectBookedOnce(outcome)
			Expect(outcome).To(HaveRetrySet("A", "B"))
			Expect(outcome.Attempts("B")).To(comeAfter(0, 125))
			Expect(outcome.Attempts("B")[0].Invocation.Ending).To(Equal(ending))
		})

		It("sends healthy work to the DLQ when the lock outlives the retries", twin, func(ctx SpecContext) {
			outcome := payAB(ctx, death, fixtures.LockingForADay)

			Expect(outcome).To(HaveQuarantined("B"))
			Expect(outcome).To(HaveDelivered("B", 5))
			Expect(findings(outcome)).To(ConsistOf("error collateral B"))
			Expect(balance(outcome)).To(Equal(100))
		})

		It("loses work that was marked as done first", twin, func(ctx SpecContext) {
			outcome := payAB(ctx, death, fixtures.MarkingDoneFirst)

			Expect(outcome).To(HaveLost("B"))
			Expect(findings(outcome)).To(ConsistOf("error lost B"))
			Expect(balance(outcome)).To(Equal(100))
		})
	},
	Entry("in a crash", faults.CrashAfter(), ledger.Crashed),
	Entry("in a timeout", faults.Timeout(), ledger.TimedOut),
)

var _ = Describe("An entry that fails inside a 200 (DDB-9)", Label("E6"), func() {
	failPosting := faults.FailEntry().Of("B").On("dynamodb:BatchWriteItem", "Postings")

	It("is written by the retry when the handler looks", func(ctx SpecContext) {
		outcome := payAB(ctx, failPosting, fixtures.Posting)

		expectBookedOnce(outcome)
		Expect(outcome).To(HaveRetrySet("B"))
		Expect(outcome.Calls("B", "dynamodb:BatchWriteItem")).To(And(HaveLen(2), HaveEach(HaveField("Status", 200))))
		Expect(outcome.Rows("Postings")).To(HaveLen(4))
	})

	It("is lost when it does not", twin, func(ctx SpecContext) {
		outcome := payAB(ctx, failPosting, fixtures.PostingUnchecked)

		Expect(outcome).To(HaveRetrySet())
		Expect(findings(outcome)).To(ConsistOf("error lost B", "error retry-set B"))
		Expect(finding(outcome, ledger.KindLost).Resource).To(Equal("Postings"))
		Expect(outcome.Rows("Postings")).To(HaveLen(3))
	})
})
