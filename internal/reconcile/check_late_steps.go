package reconcile

import (
	"fmt"
	"slices"

	"github.com/aftermath/aftermath/internal/reconcile/document"
	"github.com/aftermath/aftermath/ledger"
)

// checkLateSteps finds a value that a later step set, or a row that it deleted, and that an earlier step then changed for good.
// A clean run in that order does the same, so no difference shows it.
func checkLateSteps(h *history, c *comparison) []breach {
	if !h.hasSteps() {
		return nil
	}
	var all []breach
	for _, row := range rowsOf(h.all) {
		clean := h.rowAt[row.target]
		if clean == nil || row.noisyKey || !h.isEffect(row.last()) || slices.Contains(h.app.Quarantine, row.resource()) {
			continue
		}
		for _, at := range h.fieldsAfter(clean.last()).Differing(h.fieldsAfter(row.last())) {
			late, undone := h.overwrite(row, clean, at)
			if late == nil || h.ignoresField(row, at) {
				continue
			}
			shown := *row
			shown.text = document.Canonical(h.value(row.resource(), row.after()))
			d := &difference{shape: changed, want: c.inOrder.row(row.target), got: &shown}
			b := breach{
				kind: ledger.KindOrder, how: lateStepOverwrote, effect: late.effect(), items: late.Items, also: []string{undone.ID},
				at: late, field: at, evidence: []ledger.Difference{h.evidence(d)},
				summary: fmt.Sprintf("step %d came after step %d, and overwrote what that had stored in %s %s (%s)",
					h.sent[late.Items[0]].Step, undone.Step, row.resource(), row.key, at),
			}
			if clean.after() == "" {
				b.how, b.field = lateStepRevived, ""
				b.summary = fmt.Sprintf("step %d came after step %d, and brought back %s %s, which that had deleted",
					h.sent[late.Items[0]].Step, undone.Step, row.resource(), row.key)
			}
			all = append(all, b)
		}
	}
	return all
}

func (m *Model) fieldsAfter(w *write) document.Fields {
	return document.FieldsOf(m.value(w.Resource, w.After))
}

func (m *Model) changeBy(w *write, at document.Path) (from, to any) {
	return document.FieldsOf(m.value(w.Resource, w.Before))[at], m.fieldsAfter(w)[at]
}

// changers returns the writes that changed one field of a row.
func (m *Model) changers(row *fact, at document.Path) []*write {
	return filter(row.writes, func(w *write) bool { return len(w.Items) > 0 && !document.Equal(m.changeBy(w, at)) })
}

// overwrite returns the write that last changed a field, if it replaced what a later step of its entity had left there.
func (h *history) overwrite(row, clean *fact, at document.Path) (late *write, undone *trail) {
	changers, inOrder := h.changers(row, at), h.changers(clean, at)
	if changers == nil || inOrder == nil || h.buildsOn(changers[len(changers)-1], inOrder, at) {
		return nil, nil
	}
	late = changers[len(changers)-1]
	replaced, _ := h.changeBy(late, at)
	for _, later := range h.trails[late.Items[len(late.Items)-1]].later {
		wroteFirst := func(w *write) bool { return w.isOf(later.ID) && w.call.Seq < late.call.Seq }
		// A step that came early may have found nothing to remove.
		owns := inOrder[len(inOrder)-1].isOf(later.ID) && document.Equal(replaced, h.fieldsAfter(clean.last())[at])
		if slices.ContainsFunc(changers, wroteFirst) || owns && slices.ContainsFunc(row.writes, wroteFirst) {
			return late, later
		}
	}
	return nil, nil
}

// buildsOn is true for a write that adds to a number or a list, and so replaces nothing. One that is read and
// stored again is told by its result: it is not the one that the same step stores in order.
func (h *history) buildsOn(w *write, inOrder []*write, at document.Path) bool {
	from, to := h.changeBy(w, at)
	_, isNumber := document.Number(to)
	old, _ := from.([]any)
	list, _ := to.([]any)
	keepsAll := old != nil && !slices.ContainsFunc(old, func(member any) bool {
		return !slices.ContainsFunc(list, func(kept any) bool { return document.Equal(member, kept) })
	})
	asInOrder := slices.ContainsFunc(inOrder, func(clean *write) bool {
		return clean.isOf(w.Items[0]) && document.Equal(h.fieldsAfter(clean)[at], to)
	})
	return slices.Contains(w.Increments, at.String()) || (isNumber || keepsAll) && !asInOrder
}
