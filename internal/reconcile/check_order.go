package reconcile

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/aftermath/aftermath/ledger"
)

// checkGroupOrder finds an item whose first effect landed while an earlier one of its lane was neither complete nor
// quarantined, and a world that only a forbidden order explains.
func checkGroupOrder(h *history, c *comparison) []breach {
	var all []breach
	for _, l := range h.lanes {
		var blocker *trail
		clearAt := 0
		for _, t := range l.items {
			if w := h.firstEffect(t, l); w != nil && w.call.Seq < clearAt {
				on, _ := t.deliveryIn(h.invocationOf(w.call))
				all = append(all, breach{
					kind: ledger.KindOrder, how: overtook, effect: w.effect(), items: []string{t.ID}, at: w, on: on,
					summary: fmt.Sprintf("%s took effect before %s, which is earlier in the same group, was done", t.ID, blocker.ID),
				})
			}
			if at := h.clearedAt(t, l); at > clearAt {
				blocker, clearAt = t, at
			}
		}
	}
	if all == nil && c != nil && c.illegal && unexcused(c.differences) == nil {
		w := c.got.facts[max(slices.IndexFunc(c.got.facts, func(one *fact) bool { return h.isEffect(one.last()) }), 0)].last()
		all = append(all, breach{
			kind: ledger.KindOrder, how: overtook, effect: w.effect(), items: c.order, at: w,
			summary: "the final state is that of the order " + strings.Join(c.order, ", ") + ", which its source does not allow",
		})
	}
	return all
}

// firstEffect is nil when it came only after a redrive, which is exempt (FIFO-12).
func (h *history) firstEffect(t *trail, l *lane) *write {
	redrive := t.lastEvent(ledger.Redriven)
	for _, w := range t.writes {
		if w.function != l.function || !w.landed() || w.Guessed || !h.isEffect(w) || l.mayBeForAnother(t, h.invocationOf(w.call)) {
			continue
		}
		if redrive == nil || w.call.Seq < redrive.Seq {
			return w
		}
	}
	return nil
}

// mayBeForAnother is true when an invocation holds the item under another key, as after a transaction on two rows.
// What it writes may then be for that record, whose order against this lane nothing promises.
func (l *lane) mayBeForAnother(t *trail, inv *ledger.Invocation) bool {
	return slices.ContainsFunc(t.deliveries, func(d delivery) bool {
		return d.in == inv && (d.Group != l.group || inv.Source().Resource != l.source)
	})
}

// clearedAt returns when an item stopped holding up its lane, or 0 if it never did hold it up.
func (h *history) clearedAt(t *trail, l *lane) int {
	function := l.function
	if t.Malformed || t.isLost() && t.lastEvent(ledger.Dropped) == nil {
		return 0
	}
	cleared := math.MaxInt
	if at := t.completedAt(h.needs[t.ID], function); at > 0 {
		cleared = at
	}
	// The attempt that was acknowledged may have had nothing left to write, unless it failed and
	// sent the item to the back of the queue.
	if d, ok := t.acknowledgement(function); ok && (cleared == math.MaxInt || cleared < d.in.EndSeq || !t.sentOnAfterFailing(d.in)) {
		last := d.in.Seq
		for _, w := range t.writes {
			if w.landed() && w.call.Seq < d.in.EndSeq {
				last = max(last, w.call.Seq)
			}
		}
		// Of several records that the item has in the batch, the first may be done before those writes are.
		if len(filter(t.deliveries, func(other delivery) bool { return other.in == d.in })) > 1 {
			last = d.in.Seq
		}
		cleared = min(cleared, last)
	}
	if len(t.parks) > 0 {
		cleared = min(cleared, t.parks[0].call.Seq)
	}
	// A backend may tell of a move late, so it counts from the end of the attempt before it.
	for _, e := range t.events {
		if e.Kind == ledger.Captured || e.Kind == ledger.Dropped {
			d, delivered := t.deliveryBefore(e.Seq, function)
			if !delivered {
				return 0
			}
			return min(cleared, d.in.EndSeq)
		}
	}
	return cleared
}

// sentOnAfterFailing is true when an invocation answered a fault with a message for the item.
func (t *trail) sentOnAfterFailing(inv *ledger.Invocation) bool {
	return t.hitDuring(inv) && slices.ContainsFunc(t.writes, func(w *write) bool {
		return w.landed() && w.Class == ledger.Message && inv.Seq < w.call.Seq && w.call.Seq < inv.EndSeq
	})
}
