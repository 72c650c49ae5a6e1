package aftermath_test

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"

	. "github.com/aftermath/aftermath"
	"github.com/aftermath/aftermath/faults"
	"github.com/aftermath/aftermath/fixtures"
)

func TestFaultsAreAimedAndBounded(t *testing.T) {
	g, ctx := NewWithT(t), ForTest(t)
	run := Start(ctx, fixtures.QueueLedger)
	run.Inject(
		faults.FailItem("A").Times(1),
		faults.LoseReply().Of("B").On("dynamodb:PutItem", "LastPayments"),
		faults.Outage("Entries").After(time.Minute).For(2*time.Minute),
	)
	run.Send(ctx, fixtures.Payments("A", "B"))

	outcome := run.Settle(ctx)
	g.Expect(outcome).To(Hold())
	g.Expect(outcome).To(HaveDelivered("A", 3))
	g.Expect(outcome).To(HaveDelivered("B", 1))
	g.Expect(outcome.Calls("B", "dynamodb:PutItem")).To(HaveLen(2))
}

var lockedLedger = faults.Define("locked-ledger", faults.Behaviour{
	Story:  "the ledger was closed for the night",
	Rarity: 3,
	OnCall: func(_ faults.Fault, c faults.Call) faults.Reaction {
		if c.Effect && c.Entry.Resource == "Entries" {
			return faults.Reaction{Answer: faults.Refused}
		}
		return faults.Reaction{}
	},
})

func TestAFaultOfYourOwn(t *testing.T) {
	g, ctx := NewWithT(t), ForTest(t)
	run := Start(ctx, fixtures.QueueLedger)
	run.Inject(lockedLedger.Of("B"))
	run.Send(ctx, fixtures.Payments("A", "B"))

	outcome := run.Settle(ctx)
	g.Expect(outcome).To(HaveQuarantined("B"))
	g.Expect(outcome.Journal.Story("B")).To(ContainElement(HaveField("Text", "the ledger was closed for the night")))
}
