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
	compensating(refunds).expectOf(t, failingOnce("Table"), "question")
	compensating("https://pay.test/notes").expectOf(t, failingOnce("Table"), "question")
	compensating("https://stock.test/cancel").expectOf(t, failingOnce("Table"), "question")

	excused := compensating(refunds)
	excused.expect = map[string]stack.Expectation{refunds: stack.Ignore}
	excused.expectOf(t, failingOnce("Table"), "")
}
