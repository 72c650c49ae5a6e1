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

var _ = Describe("Steady traffic with some poison", Label("Q5"), func() {
	const minutes = 40
	// Each minute brings two healthy payments and a poison. Two attempts run at once and each takes
	// ten seconds, so there is room for twelve a minute.
	traffic := fixtures.Traffic(3 * minutes)
	var poison []string
	for three := range slices.Chunk(traffic, 3) {
		poison = append(poison, three[2].ID)
	}
	busyLedger := fixtures.With(fixtures.QueueLedger, fixtures.BatchSize(1), fixtures.MaximumConcurrency(2),
		fixtures.Retention(time.Hour), fixtures.AlarmOn("AWS/Lambda", "Errors"))

	flow := func(ctx SpecContext, app stack.App) *Run {
		Needs(ctx, Scaling, LongWaits)
		run := Start(ctx, app, Concurrently(2))
		run.Inject(faults.Poison(poison...), faults.Slow(10*time.Second).On(transaction, "Entries"))
		for three := range slices.Chunk(traffic, 3) {
			run.Send(ctx, three)
			run.Advance(ctx, time.Minute)
		}
		return run
	}

	// load describes ten minutes of a run. A wait is that of a message for its first attempt.
	type load struct {
		Fresh, Retries int
		LongestWait    time.Duration
	}
	loadFrom := func(outcome *Outcome, minute time.Duration) (l load) {
		from := outcome.Journal.Start.Add(minute * time.Minute)
		for _, item := range traffic {
			for i, attempt := range outcome.Attempts(item.ID) {
				switch since := attempt.Invocation.Start.Sub(from); {
				case since < 0 || since >= 10*time.Minute:
				case i > 0:
					l.Retries++
				default:
					l.Fresh, l.LongestWait = l.Fresh+1, max(l.LongestWait, attempt.Age)
				}
			}
		}
		return l
	}

	It("levels off with a DLQ", func(ctx SpecContext) {
		outcome := flow(ctx, busyLedger).Settle(ctx)

		Expect(outcome).To(HaveNoFindings())
		Expect(outcome).To(HaveLedger(ledger.Ledger{Expected: 120, Completed: 80, Quarantined: 40, Repeated: 40}))
		for _, minute := range []time.Duration{10, 20, 30} {
			l := loadFrom(outcome, minute)
			Expect(l.Fresh).To(Equal(30))
			Expect(l.Retries).To(Equal(4 * 10))
			Expect(l.LongestWait).To(BeNumerically("<", 25*time.Second))
		}
	})

	It("snowballs without one, until retention ends it in silence", twin, func(ctx SpecContext) {
		run := flow(ctx, fixtures.With(busyLedger, fixtures.NoDeadLetterQueue))
		run.Advance(ctx, 2*time.Hour)
		outcome := run.Settle(ctx)

		early, middle, late := loadFrom(outcome, 0), loadFrom(outcome, 10), loadFrom(outcome, 30)
		Expect(early.Retries).To(BeNumerically("<", early.Fresh))
		Expect(late.Retries).To(BeNumerically(">", 3*late.Fresh))
		Expect(middle.Fresh + middle.Retries).To(BeNumerically(">", early.Fresh+early.Retries))
		Expect(late.Fresh + late.Retries).To(BeNumerically(">", middle.Fresh+middle.Retries))
		Expect(early.LongestWait).To(BeNumerically("<", 25*time.Second))
		Expect(late.LongestWait).To(BeNumerically(">", time.Minute))

		Expect(outcome).To(HaveLost(poison...))
		Expect(outcome).To(HaveMetric("Consumer", "Errors", 0))
		Expect(outcome).NotTo(HaveFiredAlarm("ErrorsAlarm"))
		Expect(finding(outcome, ledger.KindLost).Summary).To(ContainSubstring("No alarm fired"))
	})

	It("is called a snowball long before, with what it will cost", twin, func(ctx SpecContext) {
		run := Start(ctx, fixtures.With(fixtures.QueueLedger, fixtures.NoDeadLetterQueue))
		run.Inject(faults.Poison("B"))
		run.Send(ctx, fixtures.Payments("A", "B"))

		outcome := run.Settle(ctx)
		Expect(outcome).To(HaveLedger(ledger.Ledger{Expected: 2, Completed: 1, Pending: 1, Repeated: 1}))
		Expect(findings(outcome)).To(ConsistOf("error snowball B"))
		// Four days of retention, at one receive every 125 s.
		Expect(finding(outcome, ledger.KindSnowball).Summary).To(ContainSubstring("about 2764 invocations"))
	})
})

var _ = Describe("A dependency that serves two calls at once", Label("Q12"), func() {
	const payments = 60
	burst := func(ctx SpecContext, changes ...fixtures.Change) *Outcome {
		Needs(ctx, Scaling)
		app := fixtures.With(fixtures.QueueLedger, append(changes, fixtures.BatchSize(1))...)
		run := Start(ctx, app, Concurrently(8))
		run.Inject(faults.Capacity(fixtures.Receipts, 2, 200*time.Millisecond))
		run.Send(ctx, fixtures.Traffic(payments))
		return run.Settle(ctx)
	}
	refusals := func(outcome *Outcome) int { return len(outcome.Journal.RetrySets()) }
	perSecond := func(outcome *Outcome) float64 {
		return float64(outcome.Ledger.Completed) / outcome.Journal.End.Sub(outcome.Journal.Start).Seconds()
	}

	It("is protected by MaximumConcurrency", func(ctx SpecContext) {
		outcome := burst(ctx, fixtures.MaximumConcurrency(2))

		Expect(outcome).To(HaveNoFindings())
		Expect(outcome).To(HaveRetrySet())
		Expect(outcome).To(HaveLedger(ledger.Ledger{Expected: payments, Completed: payments}))
		// Two at a time, each with three calls of 5 ms and the dependency's 200 ms.
		Expect(perSecond(outcome)).To(BeNumerically("~", 2/0.215, 0.5))
		Expect(outcome).To(HaveMetricPeak("Payments", "ApproximateAgeOfOldestMessage", BeNumerically("<", 10)))
	})

	It("is swamped without it, as partial responses do not slow the polling (ESM-20)", twin, func(ctx SpecContext) {
		outcome := burst(ctx)

		Expect(outcome).To(HaveMetric("Consumer", "Errors", 0))
		Expect(outcome.Attempts("pay-060")[0].Age).To(BeNumerically("<", time.Second))
		Expect(outcome).To(HaveMetricPeak("Payments", "ApproximateAgeOfOldestMessage", BeNumerically(">", 125)))
		Expect(perSecond(outcome)).To(BeNumerically("<", 0.1))
		Expect(outcome.Ledger.Quarantined).To(BeNumerically(">", payments/2))
		Expect(outcome).To(HaveNoLostWork())
	})

	It("does worse with each step up in concurrency", twin, func(ctx SpecContext) {
		three, five := burst(ctx, fixtures.MaximumConcurrency(3)), burst(ctx, fixtures.MaximumConcurrency(5))

		Expect(refusals(three)).To(BeNumerically(">", 0))
		Expect(refusals(five)).To(BeNumerically(">", refusals(three)))
		Expect(perSecond(five)).To(BeNumerically("<", perSecond(three)))
	})
})
