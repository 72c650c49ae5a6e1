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

func startABCD(ctx SpecContext, app stack.App, injected ...faults.Fault) *Run {
	GinkgoHelper()
	run := Start(ctx, app)
	run.Inject(injected...)
	run.Send(ctx, fixtures.Payments("A", "B", "C", "D"))
	return run
}

var (
	raising         = []fixtures.Change{fixtures.ThrowingOnStream, fixtures.Mapping(func(m *stack.StreamMapping) { m.PartialResponses = false })}
	withoutBisect   = fixtures.Mapping(func(m *stack.StreamMapping) { m.Bisect = false })
	withoutPointers = fixtures.Mapping(func(m *stack.StreamMapping) { m.OnFailure = stack.Destination{} })
)

var _ = DescribeTableSubtree("A failure in the middle of a stream's batch (STREAM-12)", Label("S1"),
	func(app stack.App) {
		It("brings back all from there on, and books each once", func(ctx SpecContext) {
			outcome := startABCD(ctx, app, faults.FailItem("B")).Settle(ctx)

			Expect(outcome).To(And(HaveNoFindings(), HaveCompleted("A", "B", "C", "D")))
			Expect(outcome).To(And(HaveDelivered("A", 1), HaveDelivered("B", 2), HaveDelivered("D", 2)))
			Expect(balance(outcome)).To(Equal(1000))
		})

		It("loses the first of two when the handler names the last", twin, func(ctx SpecContext) {
			outcome := startABCD(ctx, fixtures.With(app, fixtures.NamingTheLastFailure), faults.FailItem("B"), faults.FailItem("C")).Settle(ctx)

			Expect(outcome).To(And(HaveLost("B"), HaveFinding(ledger.KindLost, "B"), HaveDelivered("B", 1)))
			Expect(outcome).NotTo(HaveFinding(ledger.KindRetrySet))
		})
	},
	Entry("on Kinesis", fixtures.KinesisLedger),
	Entry("on a table", fixtures.TableLedger),
)

var _ = Describe("A poison record in a handler that raises (STREAM-14)", Label("S2"), func() {
	app := fixtures.With(fixtures.TableLedger, raising...)

	It("is cut out of its batch", func(ctx SpecContext) {
		outcome := startABCD(ctx, app, faults.Poison("B")).Settle(ctx)

		Expect(outcome).To(And(HaveQuarantined("B"), HaveCompleted("A", "C", "D")))
		Expect(findings(outcome)).To(ConsistOf("warning capture B"))
	})

	It("takes the batch with it when nothing bisects", twin, func(ctx SpecContext) {
		outcome := startABCD(ctx, fixtures.With(app, withoutBisect), faults.Poison("B")).Settle(ctx)

		Expect(outcome).To(And(HaveQuarantined("A", "B", "C", "D"), HaveFinding(ledger.KindCollateral, "A", "C", "D")))
	})

	It("only warns of those behind it when the handler names it (STREAM-16)", func(ctx SpecContext) {
		outcome := startABCD(ctx, fixtures.TableLedger, faults.Poison("B")).Settle(ctx)

		Expect(outcome).To(And(Hold(), HaveCompleted("A"), HaveWarning(ledger.KindCollateral, "C", "D")))
	})
})

var _ = Describe("A record that blocks its shard (STREAM-11)", Label("S3"), func() {
	app := fixtures.With(fixtures.KinesisLedger, raising...)
	unlimited := fixtures.Mapping(func(m *stack.StreamMapping) { m.Retries = nil })

	It("lets it go on at the maximum age, and IteratorAge shows the wait", func(ctx SpecContext) {
		run := Start(ctx, fixtures.With(app, unlimited, fixtures.Mapping(func(m *stack.StreamMapping) { m.MaxAge = 6 * time.Hour })))
		run.Inject(faults.Poison("A"))
		payments := fixtures.Payments("A", "B")
		run.Send(ctx, payments[:1])
		run.Advance(ctx, 10*time.Minute)
		run.Send(ctx, payments[1:])
		outcome := run.Settle(ctx)

		Expect(outcome).To(And(Hold(), HaveQuarantined("A"), HaveCompleted("B")))
		Expect(outcome).To(HaveMetricPeak("Consumer", "IteratorAge", BeNumerically("~", (350*time.Minute).Milliseconds(), 60_000)))
		Expect(len(outcome.Attempts("A"))).To(BeNumerically("<", 30), "like retries are not all run")
	})

	It("holds it for a day with no limit", twin, func(ctx SpecContext) {
		outcome := startABCD(ctx, fixtures.With(app, unlimited), faults.Poison("B")).Settle(ctx)

		Expect(findings(outcome)).To(ConsistOf("error snowball B"))
		Expect(finding(outcome, ledger.KindSnowball).Summary).To(ContainSubstring("24"))
		Expect(outcome).To(HaveLedger(ledger.Ledger{Expected: 4, Completed: 1, Pending: 3, Repeated: 2}))
	})

	It("is lost when the mapping gives up with no destination", twin, func(ctx SpecContext) {
		Expect(findings(startABCD(ctx, fixtures.With(app, withoutPointers), faults.Poison("B")).Settle(ctx))).To(ConsistOf("error lost B"))
	})
})

var _ = Describe("A pointer to discarded records (STREAM-19)", Label("S4"), func() {
	redriveAfter := func(ctx SpecContext, wait time.Duration, changes ...fixtures.Change) (int, *Outcome) {
		run := startAB(ctx, fixtures.With(fixtures.TableLedger, changes...), faults.Poison("B"))
		Expect(run.Settle(ctx)).To(HaveQuarantined("B"))
		run.Heal(ctx)
		run.Advance(ctx, wait)
		return run.Redrive(ctx), run.Settle(ctx)
	}

	It("is followed back into the stream", func(ctx SpecContext) {
		moved, outcome := redriveAfter(ctx, 23*time.Hour)

		Expect(moved).To(Equal(1))
		Expect(outcome).To(And(Hold(), HaveCompleted("A", "B")))
	})

	It("leads to nothing after a day", twin, func(ctx SpecContext) {
		moved, outcome := redriveAfter(ctx, 24*time.Hour)

		Expect(moved).To(BeZero())
		Expect(outcome).To(HaveLost("B"))
		Expect(finding(outcome, ledger.KindLost).Summary).To(ContainSubstring("the pointer now leads to nothing"))
	})

	It("is not needed with a bucket, which holds the records", func(ctx SpecContext) {
		_, outcome := redriveAfter(ctx, 48*time.Hour, func(app *stack.App) {
			app.Stack.Buckets = []stack.Bucket{{Resource: stack.Resource{ID: "FailedBatches", Name: "failed-batches"}}}
			app.Stack.StreamMappings[0].OnFailure.To = "FailedBatches"
		})

		Expect(outcome).To(And(HaveNoFindings(), HaveCompleted("A", "B")))
	})
})

var _ = Describe("An outbox whose message comes twice (STREAM-3)", Label("S5"), func() {
	repeat := faults.DuplicateDelivery("B", time.Minute).In("Recorder")
	guardedByEventID := fixtures.With(fixtures.OutboxLedger, fixtures.KeyedByMessageID)

	It("makes one record if the row stays the same", func(ctx SpecContext) {
		outcome := startAB(ctx, guardedByEventID, repeat).Settle(ctx)

		Expect(outcome).To(And(HaveNoFindings(), HaveDelivered("B", 2+1)))
		Expect(balance(outcome)).To(Equal(300))
	})

	It("books it twice if the row has a timestamp", twin, func(ctx SpecContext) {
		outcome := startAB(ctx, fixtures.With(guardedByEventID, fixtures.StampingRows), repeat).Settle(ctx)

		Expect(outcome).To(HaveFinding(ledger.KindDuplicate, "B"))
		Expect(balance(outcome)).To(Equal(500))
	})

	It("books it once all the same when the guard is the payment's id", func(ctx SpecContext) {
		outcome := startAB(ctx, fixtures.With(fixtures.OutboxLedger, fixtures.StampingRows), repeat).Settle(ctx)

		Expect(outcome).To(And(HaveNoFindings(), HaveDelivered("B", 2+2)))
	})
})

var _ = Describe("A stream's function at zero concurrency (STREAM-18)", Label("S6"), func() {
	stoppage := faults.ZeroConcurrency().For(time.Hour)

	It("only pauses the shard", func(ctx SpecContext) {
		outcome := startAB(ctx, fixtures.KinesisLedger, stoppage).Settle(ctx)

		Expect(outcome).To(And(HaveNoFindings(), HaveCompleted("A", "B"), HaveDelivered("A", 1)))
	})

	It("loses the records unrun past a maximum age", twin, func(ctx SpecContext) {
		brief := fixtures.Mapping(func(m *stack.StreamMapping) { m.MaxAge = 10 * time.Minute })
		outcome := startAB(ctx, fixtures.With(fixtures.KinesisLedger, brief, withoutPointers), stoppage).Settle(ctx)

		Expect(outcome).To(And(HaveLost("A", "B"), HaveDelivered("A", 0)))
	})
})
