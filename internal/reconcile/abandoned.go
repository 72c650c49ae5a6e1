package reconcile

import (
	"slices"
	"strings"

	"github.com/aftermath/aftermath/ledger"
)

// readAbandoned finds the losses that the journal shows outright. The state can hide them, when a
// later item overwrites the place where the missing effect belongs.
func (h *history) readAbandoned(t *trail) {
	switch {
	case h.parked(t) != nil || h.isFiltered(t):
	case t.Malformed:
		d, acknowledged := t.acknowledgement("")
		// A handler that takes any body may have put this one in a write that names only the other items.
		wrote := slices.ContainsFunc(h.all, func(w *write) bool {
			carried := h.invocationOf(w.call) == d.in && len(t.Body) >= leastLinked && strings.Contains(w.Content, t.Body)
			return w.landed() && h.isEffect(w) && (w.isOf(t.ID) || carried)
		})
		t.discarded = len(t.copies) == 0 && (t.ending() != nil || acknowledged && !wrote)
	default:
		t.abandoned = filter(h.needs[t.ID], func(n *write) bool { return h.neverDecided(t, n) && !h.mayStillGet(t, n.function) })
	}
}

// mayStillGet is true for the functions that the item's copies are for, and all that come after them.
func (h *history) mayStillGet(t *trail, function string) bool {
	return slices.ContainsFunc(t.copies, func(held ledger.Copy) bool {
		own := filter(h.needs[t.ID], func(n *write) bool { return n.function == held.Function })
		forwards := slices.ContainsFunc(own, func(n *write) bool { return h.rules[n.kind].followed || n.Class == ledger.State && n.MessageID != "" })
		return held.Function == function || own == nil || forwards
	})
}

// neverDecided is true when the service never got to decide on a write that the item needs, because a
// fault stopped it or because the item was dropped first.
func (h *history) neverDecided(t *trail, n *write) bool {
	if slices.ContainsFunc(h.edits, func(w *write) bool { return w.target == n.target }) {
		return false
	}
	refused, declined := false, false
	for _, w := range t.writes {
		switch {
		case w.target != n.target && (w.Resource != n.Resource || !h.keyVaries(n)):
		case w.landed() || w.Outcome == ledger.Deduplicated:
			return false
		case w.Outcome == ledger.Declined:
			declined = true
		case w.Outcome == ledger.Faulted && !w.Guessed:
			refused, declined = true, false
		}
	}
	if _, acknowledged := t.acknowledgement(n.function); !acknowledged {
		return !declined && t.ending() != nil
	}
	// Deleting a row that is not there changes nothing, so neither does failing to.
	if !refused || declined || h.deletesNothing(n.entry) {
		return false
	}
	// A later attempt may rightly have found the write needless, as for a superseded version.
	last := t.deliveries[len(t.deliveries)-1]
	return t.hitDuring(last.in) && !last.Returned && last.in.Function == n.function
}

// keyVaries is true when the row's key may depend on the items before it, as a sequence number does.
func (m *Model) keyVaries(w *write) bool {
	return w.Class == ledger.State && w.Before == "" && m.names.In(w.Key) == nil
}

func (h *history) isFiltered(t *trail) bool {
	return len(t.deliveries) == 0 && len(t.copies) == 0 && len(h.needs[t.ID]) == 0 &&
		t.lastEvent(ledger.Unmatched) != nil && t.ending() == nil
}
