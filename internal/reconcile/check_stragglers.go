package reconcile

import (
	"fmt"

	"github.com/aftermath/aftermath/ledger"
)

// checkStragglers finds background work that was too slow to show in a clean run: a write of a kind
// that those never make, for an untroubled item, while the process serves others.
func checkStragglers(h *history, _ *comparison) []breach {
	var all []breach
	for _, item := range h.wellFormed {
		t := h.trails[item.ID]
		for _, w := range t.writes {
			if !w.landed() || w.Guessed || h.rules[w.kind] != nil || t.lastEvent(ledger.Hit) != nil {
				continue
			}
			inv := h.invocationOf(w.call)
			_, own := t.deliveryIn(inv)
			if d, acknowledged := t.acknowledgement(w.function); !own && acknowledged && d.in.EndSeq < inv.Seq {
				all = append(all, unfinished(w))
			}
		}
	}
	return all
}

func unfinished(w *write) breach {
	return breach{
		kind: ledger.KindLost, how: unawaited, effect: w.effect(), items: w.Items, at: w,
		summary: fmt.Sprintf("%s was still unfinished when the handler answered, and Lambda freezes the process then (RT-11)", w.effect()),
	}
}
