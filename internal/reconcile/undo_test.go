package reconcile

import (
	"testing"

	"github.com/aftermath/aftermath/stack"
)

func TestAChargeThatWasRefundedAndNotMadeAgainIsNoPass(t *testing.T) {
	const refunds = "https://pay.test/refunds"
	compensating := func(url string) consumer {
		return handling(func(r *run, p payment) bool {
			r.postTo("https://pay.test/charges", p, p.ID)
			stored := credit(r, p)
			if !stored {
				r.postTo(url, row{"id": p.ID}, "")
			}
			return stored
		})
	}
	compensating(refunds).expectOf(t, failingOnce("Table"), "doubt")
	compensating("https://pay.test/notes").expectOf(t, failingOnce("Table"), "")
	compensating("https://stock.test/cancel").expectOf(t, failingOnce("Table"), "")

	// While the item waits in the DLQ, the refund is right.
	compensating(refunds).expectOf(t, func(r *run) { r.refuse(b, "Table"); inOrder(r); r.quarantine(b) }, "")

	excused := compensating(refunds)
	excused.expect = map[string]stack.Expectation{refunds: stack.Ignore}
	excused.expectOf(t, failingOnce("Table"), "")
}
