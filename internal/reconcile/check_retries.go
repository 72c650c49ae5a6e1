package reconcile

import "github.com/aftermath/aftermath/ledger"

// checkRetrySets holds each batch's response against what became of its items. Only a source that deletes
// message by message lets a response choose.
func checkRetrySets(h *history, c *comparison) []breach {
	var all []breach
	tooFew := func(harm breach, d delivery, how string) {
		if d.in != nil && d.in.Source().Acknowledges == ledger.ByDeletion && !d.Returned && h.troubled(d.in) {
			all = append(all, breach{
				kind: ledger.KindRetrySet, how: tooFewReturned, effect: effect{function: d.in.Function, resource: d.in.Source().Resource},
				items: d.Items, on: d, follows: &harm, summary: "the response to a batch let work be deleted that " + how,
			})
		}
	}
	for _, harm := range checkGroupOrder(h, c) {
		tooFew(harm, harm.on, "had run ahead of a failure in its FIFO group")
	}
	for _, harm := range checkLosses(h, c) {
		t := h.trails[harm.items[0]]
		for _, d := range t.deliveries {
			// A fault that only brings another delivery leaves the response with nothing to report.
			if !t.Malformed && t.ending() == nil && t.completedAt(h.needs[t.ID], d.in.Function) == 0 && d.in.Function == harm.function {
				tooFew(harm, d, "was not done")
			}
		}
	}
	for _, item := range h.wellFormed {
		if d, found := h.returnedInVain(h.trails[item.ID]); found {
			all = append(all, breach{
				kind: ledger.KindRetrySet, warning: true, how: tooManyReturned, effect: effect{d.in.Function, "too many", d.in.Source().Resource},
				items: []string{item.ID}, on: d, summary: "a batch returned healthy work together with a failure",
			})
		}
	}
	return all
}

func (h *history) returnedInVain(t *trail) (delivery, bool) {
	if t.lastEvent(ledger.Hit) != nil {
		return delivery{}, false
	}
	for _, d := range t.deliveries {
		chosen := d.Returned && d.in.Source().Acknowledges == ledger.ByDeletion
		if chosen && !d.in.Overlapped && !h.behindFailure(d) && !h.mayBeMisattributed(d.in) && h.awaited(t, d.in) == nil {
			return d, true
		}
	}
	return delivery{}, false
}
