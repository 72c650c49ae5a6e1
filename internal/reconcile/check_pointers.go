package reconcile

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/aftermath/aftermath/ledger"
)

// checkPointers warns of a stream's destination that holds no records, so that its quarantine ends when they expire.
func checkPointers(h *history, _ *comparison) []breach {
	var all []breach
	for _, item := range h.journal.Items {
		t := h.trails[item.ID]
		for _, e := range t.events {
			if e.Kind != ledger.Captured || e.Expires.IsZero() || h.isReadBack(t, e) {
				continue
			}
			all = append(all, breach{
				kind: ledger.KindCapture, warning: true, how: pointerOnly, effect: effect{e.Function, "pointer", e.Resource},
				items: []string{t.ID}, event: e,
				summary: fmt.Sprintf("%s holds only a pointer to the discarded records. It dies %s later, and nothing can then bring them back (STREAM-19)",
					e.Resource, roughly(e.Expires.Sub(e.At))),
			})
		}
	}
	return all
}

// checkUnheardParks warns of work that a handler parks on a topic, which keeps nothing for a subscriber that is not there.
func checkUnheardParks(h *history, _ *comparison) (all []breach) {
	for _, item := range h.journal.Items {
		for _, w := range h.trails[item.ID].parks {
			if topic := h.app.Stack.Topic(w.Resource); topic != nil && topic.Subscriptions == nil && !slices.Contains(h.app.Quarantine, w.Resource) {
				all = append(all, breach{
					kind: ledger.KindCapture, warning: true, how: unheard, effect: w.effect(), items: []string{item.ID}, at: w,
					summary: fmt.Sprintf("failed work is handed to %s, and nothing in the stack subscribes to that", w.Resource),
				})
			}
		}
	}
	return all
}

// isReadBack is true when the destination's own consumer followed the pointer to the stream.
func (h *history) isReadBack(t *trail, captured *ledger.Event) bool {
	return slices.ContainsFunc(h.journal.Calls, func(c ledger.Call) bool {
		if c.Seq < captured.Seq || c.Error != "" || !strings.HasSuffix(c.Operation, ":GetRecords") {
			return false
		}
		_, own := t.deliveryIn(h.invocationOf(&c))
		return own
	})
}

// roughly leaves out the moments that a run itself took, so that a day's retention reads as 24 hours.
func roughly(d time.Duration) string {
	if d > 10*time.Hour {
		return inWords(d.Round(time.Hour))
	}
	return inWords(d.Round(time.Minute))
}
