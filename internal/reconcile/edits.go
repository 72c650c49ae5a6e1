package reconcile

import (
	"slices"

	"github.com/aftermath/aftermath/ledger"
)

// editByHand stands for the operation of a person's write.
const editByHand = "an edit by hand"

// readEdits takes the rows that people changed by hand as writes of no item, so that a repair is judged by its result.
func (h *history) readEdits() {
	if len(h.journal.Invocations) == 0 {
		return
	}
	for _, edit := range h.journal.Edits {
		e := &ledger.Entry{Class: ledger.State, Outcome: ledger.Landed, Resource: edit.Resource, Key: edit.Key, Before: edit.Before, After: edit.After}
		w := &write{entry: entry{e, &ledger.Call{Seq: edit.Seq, Operation: editByHand}, edit.Who}, identity: h.identify("", e)}
		// What the config says of the handlers' writes to a row holds for the edit too.
		if i := slices.IndexFunc(h.all, func(other *write) bool { return other.kind == w.kind }); i >= 0 {
			e.Expect = h.all[i].Expect
		}
		h.edits = append(h.edits, w)
	}
}

// withEdits returns all the run's writes, in order.
func (h *history) withEdits() []*write {
	if h.edits == nil {
		return h.all
	}
	return slices.SortedStableFunc(slices.Values(slices.Concat(h.all, h.edits)), func(a, b *write) int { return a.call.Seq - b.call.Seq })
}
