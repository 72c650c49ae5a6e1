package drill

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/aftermath/aftermath/fixtures"
	"github.com/aftermath/aftermath/internal/drill/incident"
	"github.com/aftermath/aftermath/ledger"
	"github.com/aftermath/aftermath/stack"
)

func TestTrafficGivesEachEntityItsStepsInOrder(t *testing.T) {
	g, d := NewWithT(t), &Drill{app: fixtures.RefundShop}
	for i := range 5 {
		d.arrivals = append(d.arrivals, arrival{item: stack.Item{To: "OrderEvents", Malformed: i == 1}})
	}
	g.Expect(d.makeItems(keyPath{})).To(Succeed())
	var ids []string
	for _, a := range d.arrivals {
		ids = append(ids, a.item.ID)
	}
	g.Expect(ids).To(HaveExactElements("ev-1", "malformed-2", "ev-2", "ev-11", "ev-12"))
}

func TestABrokenInvariantKeepsAnIncidentOpen(t *testing.T) {
	// Three of the ten items may stay in quarantine, as far as the drill's own criteria go.
	for holds, want := range map[string]incident.Ending{
		"items.all(i, i.fate != 'lost')": incident.Closed, "items.all(i, i.fate == 'completed')": incident.Overdue,
	} {
		g, d := NewWithT(t), parse(t, script(async, outage+"close: {quarantined: 3}"))
		d.app.Invariants = []stack.Invariant{{Name: "all is booked", Holds: holds}}
		r, err := Run(t.Context(), shared, d)
		g.Expect(r, err).To(HaveField("Ending", want))
		if want == incident.Overdue {
			g.Expect(r).To(And(HaveField("Verdict", ledger.Fail), HaveField("Reasons", ContainElement(ContainSubstring("all is booked")))))
		}
	}
}
