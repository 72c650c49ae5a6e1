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

// A1 creates an order, and A2 is its second step.
var created, followUp = fixtures.Order("A")

// oneByOne sends each lot a little after the one before it, and settles.
func oneByOne(ctx SpecContext, app stack.App, injected []faults.Fault, lots ...[]stack.Item) *Outcome {
	GinkgoHelper()
	run := Start(ctx, app)
	run.Inject(injected...)
	for _, lot := range lots {
		run.Send(ctx, lot)
		run.Advance(ctx, 5*time.Second)
	}
	return run.Settle(ctx)
}

func haveStage(stage string) OmegaMatcher {
	return WithTransform(func(outcome *Outcome) any { return outcome.Rows("Orders") },
		ConsistOf(MatchJSON(`{"orderId": "order-A", "pence": 1250, "stage": "`+stage+`"}`)))
}

var _ = Describe("A cancel that comes before its order", Label("W1"), func() {
	It("fails, comes again, and is refunded", func(ctx SpecContext) {
		outcome := oneByOne(ctx, fixtures.RefundShop, nil, followUp, created)

		Expect(outcome).To(And(HaveNoFindings(), HaveDelivered("A2", 2), haveStage("cancelled")))
		Expect(outcome.Writes(fixtures.Refunds)).To(ConsistOf(HaveField("Items", ConsistOf("A2"))))
	})

	It("is lost when the handler acknowledges it", twin, func(ctx SpecContext) {
		outcome := oneByOne(ctx, fixtures.With(fixtures.RefundShop, fixtures.DroppingEarlyCancels), nil, followUp, created)

		Expect(outcome).To(And(HaveLost("A2"), haveStage("placed")))
	})
})

var _ = Describe("A create that comes after its cancel", Label("W2"), func() {
	It("fills in the tombstone, and leaves the order cancelled", func(ctx SpecContext) {
		Expect(oneByOne(ctx, fixtures.TombstoneShop, nil, followUp, created)).To(And(HaveNoFindings(), haveStage("cancelled")))
	})

	It("undoes the cancel when it has no condition", twin, func(ctx SpecContext) {
		outcome := oneByOne(ctx, fixtures.With(fixtures.TombstoneShop, fixtures.OverwritingOrders), nil, followUp, created)

		Expect(outcome).To(And(HaveFinding(ledger.KindOrder, "A1"), haveStage("placed")))
	})
})

var _ = Describe("A create that comes again after the order has moved on", Label("W3"), func() {
	It("changes nothing", func(ctx SpecContext) {
		outcome := oneByOne(ctx, fixtures.RefundShop, nil, created, followUp, created)

		Expect(outcome).To(And(HaveNoFindings(), HaveDelivered("A1", 2), haveStage("cancelled")))
	})

	It("opens a refunded order again when it has no condition", twin, func(ctx SpecContext) {
		outcome := oneByOne(ctx, fixtures.With(fixtures.RefundShop, fixtures.OverwritingOrders), nil, created, followUp, created)

		Expect(outcome).To(And(HaveFinding(ledger.KindOrder, "A1"), haveStage("placed")))
	})
})

var _ = Describe("A saga that gives its stock back when the card is declined", Label("W4"), func() {
	failEnding := func(operation string) []faults.Fault {
		return []faults.Fault{faults.Refuse().Of("A2").On(operation, "Orders")}
	}

	It("gives it back once, though the first try fails", func(ctx SpecContext) {
		outcome := oneByOne(ctx, fixtures.SagaShop, failEnding(transaction), created, followUp)

		Expect(outcome).To(And(HaveNoFindings(), HaveDelivered("A2", 2), haveStage("declined")))
		Expect(outcome.Rows("Stock")).To(ConsistOf(MatchJSON(`{"sku": "mug", "available": 10}`)))
	})

	It("gives it back twice when that is not one transaction", twin, func(ctx SpecContext) {
		outcome := oneByOne(ctx, fixtures.With(fixtures.SagaShop, fixtures.ReleasingUnguarded), failEnding("dynamodb:UpdateItem"), created, followUp)

		Expect(outcome).To(And(HaveFinding(ledger.KindDuplicate, "A2"), HaveFinding(ledger.KindInvariant)))
	})

	It("breaks only the shop's own rule when it keeps the stock", twin, func(ctx SpecContext) {
		outcome := oneByOne(ctx, fixtures.With(fixtures.SagaShop, fixtures.NeverReleasing), nil, created, followUp)

		Expect(outcome.Findings).To(ConsistOf(HaveField("Kind", ledger.KindInvariant)))
	})
})

var _ = Describe("A message that must follow a change of state", Label("W5"), func() {
	warehouseDown := []faults.Fault{faults.Refuse().Of("A2").On("POST", fixtures.Shipments)}

	It("waits in the outbox, and is sent by the retry", func(ctx SpecContext) {
		outcome := oneByOne(ctx, fixtures.OutboxShop, warehouseDown, created, followUp)

		Expect(outcome).To(And(HaveNoFindings(), haveStage("paid")))
		Expect(outcome.Writes(fixtures.Shipments)).To(HaveLen(1))
		Expect(outcome.Rows("Outbox")).To(BeEmpty())
	})

	It("is lost without one, since the retry finds the order done", twin, func(ctx SpecContext) {
		outcome := oneByOne(ctx, fixtures.With(fixtures.OutboxShop, fixtures.WithoutOutbox), warehouseDown, created, followUp)

		Expect(outcome).To(And(HaveLost("A2"), haveStage("paid")))
	})
})
