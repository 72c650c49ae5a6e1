package reconcile

import (
	"slices"

	"github.com/aftermath/aftermath/ledger"
)

// A row that its time to live deletes makes a stream record too (STREAM-4). No clean run has such a record, so
// nothing says what a handler should do with it. The world is judged as it was before.

// writesAfterExpiry returns the writes that such records led to, in their first consumer and in those after it.
func (h *history) writesAfterExpiry() map[*write]bool {
	found, origins := map[*write]bool{}, map[string]bool{}
	for _, w := range h.all {
		inv := h.invocationOf(w.call)
		expired, forWork := false, false
		for _, a := range inv.Attempts {
			if a.Unasked && inv.Source().Acknowledges == ledger.ByCheckpoint || origins[a.Origin] {
				expired = true
			} else if slices.ContainsFunc(a.Items, w.isOf) {
				forWork = true
			}
		}
		if expired && (!forWork || w.Guessed || h.rules[w.kind] == nil) {
			found[w] = true
			origins[w.MessageID] = w.MessageID != ""
		}
	}
	return found
}

// excuseExpiry excuses the calls of their own that expired rows led to, and any difference in the rows that they changed.
func (h *history) excuseExpiry(differences []*difference) {
	changedRows := map[string]bool{}
	for w := range h.afterExpiry {
		changedRows[w.target] = changedRows[w.target] || w.landed() && w.Class == ledger.State
	}
	for _, d := range unexcused(differences) {
		if changedRows[d.either().target] || d.shape == extra && d.cleanCopies == 0 && h.afterExpiry[d.got.last()] {
			d.excuse = afterExpiry
		}
	}
}
