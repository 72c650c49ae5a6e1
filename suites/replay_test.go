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

// missABC starts a bus whose consumer was switched off while three payments passed. Only the archive has them.
func missABC(ctx SpecContext, changes ...fixtures.Change) *Run {
	GinkgoHelper()
	run := Start(ctx, fixtures.With(fixtures.BusLedger, append(changes, fixtures.NoDestination)...))
	run.Inject(faults.ZeroConcurrency())
	run.Send(ctx, fixtures.Payments("A", "B", "C"))
	Expect(run.Settle(ctx)).To(HaveLost("A", "B", "C"))
	run.Heal(ctx)
	return run
}

var _ = Describe("A replay of a time window", Label("R1"), func() {
	// Only B and C are sent within the window.
	replayWindow := func(ctx SpecContext, rules ...string) *Outcome {
		run := Start(ctx, fixtures.With(fixtures.BusLedger, fixtures.SecondConsumer))
		payments := fixtures.Payments("A", "B", "C", "D")
		from := run.Now().Add(time.Minute)
		for _, sent := range [][]stack.Item{payments[:1], payments[1:3], payments[3:]} {
			run.Send(ctx, sent)
			run.Advance(ctx, 2*time.Minute)
		}
		run.StartReplay(ctx, Replay{Name: "window", Archive: "PaymentArchive", From: from, To: from.Add(2 * time.Minute), Rules: rules})

		outcome := run.Settle(ctx)
		Expect(outcome.Events(ledger.Replayed)).To(HaveExactElements(HaveField("Items", ConsistOf("B")), HaveField("Items", ConsistOf("C"))))
		Expect(balance(outcome)).To(Equal(1000))
		return outcome
	}
	deliveredTo := func(functions ...string) OmegaMatcher {
		var attempts []any
		for _, function := range functions {
			attempts = append(attempts, HaveField("Invocation.Function", function))
		}
		return ConsistOf(attempts...)
	}

	It("reaches only the rules that it names (EB-14)", func(ctx SpecContext) {
		outcome := replayWindow(ctx, "LedgerRule")

		Expect(outcome).To(HaveNoFindings())
		Expect(outcome.Attempts("B")).To(deliveredTo("Consumer", "Rewarder", "Consumer"))
		Expect(outcome).To(HaveLedger(ledger.Ledger{Expected: 4, Completed: 4, Repeated: 2}))
	})

	It("sets off every rule on the bus when it names none", twin, func(ctx SpecContext) {
		outcome := replayWindow(ctx)

		Expect(outcome.Attempts("B")).To(deliveredTo("Consumer", "Rewarder", "Consumer", "Rewarder"))
		Expect(findings(outcome)).To(ConsistOf("error duplicate B C"))
		Expect(finding(outcome, ledger.KindDuplicate)).To(And(HaveField("Function", "Rewarder"), HaveField("Resource", fixtures.Rewards)))
	})
})

var _ = Describe("A replay out of order (EB-17)", Label("R2"), func() {
	replayBackwards := func(ctx SpecContext, changes ...fixtures.Change) *Outcome {
		run := missABC(ctx, changes...)
		run.StartReplay(ctx, Replay{Name: "backwards", Archive: "PaymentArchive", Reverse: true})
		outcome := run.Settle(ctx)
		Expect(outcome.Events(ledger.Replayed)[0].Items).To(ConsistOf("C"))
		Expect(balance(outcome)).To(Equal(600))
		return outcome
	}

	It("leaves the newest version when the consumer checks", func(ctx SpecContext) {
		outcome := replayBackwards(ctx)

		Expect(outcome).To(And(HaveNoFindings(), HaveCompleted("A", "B", "C")))
		Expect(outcome.Rows("LastPayments")).To(ConsistOf(MatchJSON(`{"account": "acct-1", "paymentId": "C", "seq": 3}`)))
	})

	It("leaves the oldest after a blind overwrite", twin, func(ctx SpecContext) {
		outcome := replayBackwards(ctx, fixtures.Overwriting)

		Expect(findings(outcome)).To(ConsistOf("error order A C"))
		Expect(outcome.Rows("LastPayments")).To(ConsistOf(MatchJSON(`{"account": "acct-1", "paymentId": "A", "seq": 1}`)))
	})
})

var _ = Describe("The replay's name (EB-18)", Label("R3"), func() {
	replay := func(ctx SpecContext, run *Run, name string) *Outcome {
		run.StartReplay(ctx, Replay{Name: name, Archive: "PaymentArchive"})
		return run.Settle(ctx)
	}

	DescribeTable("makes no difference when the key is the work id",
		func(ctx SpecContext, options ...Option) {
			run := Start(ctx, fixtures.BusLedger, options...)
			run.Send(ctx, fixtures.Payments("A", "B"))
			replay(ctx, run, "first")
			outcome := replay(ctx, run, "second")

			expectBookedOnce(outcome)
			Expect(outcome).To(And(HaveDelivered("A", 3), HaveDelivered("B", 3)))
		},
		Entry("if an event keeps its id"),
		Entry("if it gets a new one (EB-19)", Assuming("EB-19")),
	)

	It("loses all but one event of a replay when it is the key", twin, func(ctx SpecContext) {
		outcome := replay(ctx, missABC(ctx, fixtures.KeyedByReplayName), "first")

		Expect(outcome).To(And(HaveCompleted("A"), HaveLost("B", "C")))
		Expect(findings(outcome)).To(ConsistOf("error lost B C", "error lost C"))
		Expect(finding(outcome, ledger.KindLost).Summary).To(ContainSubstring("came again and was acknowledged"))
		Expect(balance(outcome)).To(Equal(100))
	})

	It("books every event again in each replay when it is part of the key", twin, func(ctx SpecContext) {
		run := startAB(ctx, fixtures.With(fixtures.BusLedger, fixtures.KeyedByReplayAndPayment))
		expectBookedOnce(run.Settle(ctx))
		Expect(balance(replay(ctx, run, "first"))).To(Equal(2 * 300))
		outcome := replay(ctx, run, "second")

		Expect(findings(outcome)).To(ConsistOf("error duplicate A B"))
		Expect(outcome.Rows("Entries")).To(HaveLen(3 * 2))
		Expect(balance(outcome)).To(Equal(3 * 300))
	})
})

var _ = Describe("A replay that is COMPLETED, with an empty queue (EB-15)", Label("R4"), func() {
	const window = 15 * time.Minute
	// B fails when it is first sent, and again in the replay.
	replayInVain := func(ctx SpecContext, changes ...fixtures.Change) (*Run, *Outcome) {
		run := startAB(ctx, fixtures.With(fixtures.BusQueueLedger, changes...), faults.Poison("B"))
		run.Settle(ctx)
		run.StartReplay(ctx, Replay{Name: "too-soon", Archive: "PaymentArchive"})
		run.Settle(ctx)

		outcome := run.Watch(ctx, window)
		Expect(run.ReplayState(ctx, "too-soon")).To(Equal("COMPLETED"))
		Expect(outcome.Held("Payments")).To(BeEmpty())
		Expect(outcome).NotTo(CloseTheLedger())
		run.Heal(ctx)
		return run, outcome
	}

	It("leaves the ledger open until the DLQ is redriven", func(ctx SpecContext) {
		run, outcome := replayInVain(ctx)
		Expect(outcome).To(And(HaveNoFindings(), HaveQuarantined("B")))

		Expect(run.Redrive(ctx)).To(Equal(2))
		expectBookedOnce(run.Settle(ctx))
		Expect(run.Watch(ctx, window)).To(CloseTheLedger())
	})

	It("hides a loss when the consumer swallows failures, which the archive can still make good", twin, func(ctx SpecContext) {
		run, outcome := replayInVain(ctx, fixtures.Swallowing)
		Expect(outcome).To(HaveLost("B"))
		Expect(findings(outcome)).To(ConsistOf("error lost B", "error retry-set B"))

		run.StartReplay(ctx, Replay{Name: "after-the-fix", Archive: "PaymentArchive"})
		expectBookedOnce(run.Settle(ctx))
		Expect(run.Watch(ctx, window)).To(CloseTheLedger())
	})
})
