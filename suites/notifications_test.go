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
)

var _ = Describe("An object that is uploaded twice, under a key with spaces (S3N-2, S3N-3)", Label("N1"), func() {
	again := faults.Resend("B", time.Minute)

	It("is found, and booked once", func(ctx SpecContext) {
		outcome := startAB(ctx, fixtures.BucketLedger, again).Settle(ctx)

		expectBookedOnce(outcome)
		Expect(outcome).To(HaveDelivered("B", 2))
	})

	It("is booked twice when the sequencer is the guard", twin, func(ctx SpecContext) {
		outcome := startAB(ctx, fixtures.With(fixtures.BucketLedger, fixtures.KeyedByMessageID), again).Settle(ctx)

		Expect(outcome).To(HaveFinding(ledger.KindDuplicate, "B"))
	})

	It("is not found when the key is not decoded", twin, func(ctx SpecContext) {
		Needs(ctx, notifications)

		Expect(failureOf(func(ctx context.Context) {
			run := Start(ctx, fixtures.With(fixtures.BucketLedger, fixtures.NotDecodingKeys))
			run.Send(ctx, fixtures.Payments("A"))
			run.Settle(ctx)
		})).To(ContainSubstring("Smith+%2B+Sons"))
	})
})

var _ = Describe("Notifications out of order (S3N-4)", Label("N2"), func() {
	It("leave the highest version standing", func(ctx SpecContext) {
		outcome := startAB(ctx, fixtures.BucketLedger, faults.Reorder()).Settle(ctx)

		Expect(outcome).To(HaveNoFindings())
		Expect(outcome.Journal.Invocations[0].Attempts[0].Items).To(ConsistOf("B"))
	})

	It("put an older one over it in a blind overwrite", twin, func(ctx SpecContext) {
		outcome := startAB(ctx, fixtures.With(fixtures.BucketLedger, fixtures.Overwriting), faults.Reorder()).Settle(ctx)

		Expect(outcome).To(HaveFinding(ledger.KindOrder))
	})
})

var _ = Describe("The test event, which has no records (S3N-7)", Label("N3"), func() {
	It("is passed over", func(ctx SpecContext) {
		outcome := startAB(ctx, fixtures.BucketQueueLedger, faults.TestEvent()).Settle(ctx)

		Expect(outcome).To(And(HaveNoFindings(), HaveCompleted("A", "B")))
		Expect(outcome.Journal.Invocations[0].Attempts).To(HaveLen(3))
	})

	It("takes its batch into quarantine when the handler expects records", twin, func(ctx SpecContext) {
		outcome := startAB(ctx, fixtures.With(fixtures.BucketQueueLedger, fixtures.ExpectingRecords), faults.TestEvent()).Settle(ctx)

		Expect(outcome).To(And(HaveQuarantined("A", "B"), HaveFinding(ledger.KindCollateral, "A", "B")))
	})
})
