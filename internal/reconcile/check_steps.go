package reconcile

import (
	"fmt"
	"slices"

	"github.com/aftermath/aftermath/internal/reconcile/document"
	"github.com/aftermath/aftermath/ledger"
)

// Steps that arrive out of order do the same harm in a clean run of that order, so no difference shows these two.

// checkEarlySteps finds a step that was acknowledged with no effect, where the steps in order end otherwise.
func checkEarlySteps(h *history, c *comparison) []breach {
	if !h.hasSteps() || !c.reordered {
		return nil
	}
	var all []breach
	for _, d := range unexcused(h.compare(c.inOrder, c.got)) {
		if d.want == nil {
			continue
		}
		for _, need := range d.want.writes {
			h.each(need.Items, func(t *trail) {
				if t.earlier == nil || h.isOpen(t) || h.tookEffect(t, need.function) || t.wasSuperseded() || len(t.deliveries) == 0 {
					return
				}
				b := h.loss(t, need, false)
				if b.on.in == nil {
					b.on, _ = t.acknowledgement("")
				}
				if b.on.in == nil || h.awaited(t, b.on.in) == nil {
					return
				}
				b.how, b.evidence = earlyStepDropped, []ledger.Difference{h.evidence(d)}
				b.summary = fmt.Sprintf("step %d came before step %d was done, and was acknowledged without its %s",
					t.Step, h.awaited(t, b.on.in).Step, b.effect)
				all = append(all, b)
			})
		}
	}
	return all
}

func (r *Reference) hasSteps() bool { return len(r.items) > 0 && r.items[len(r.items)-1].Step > 0 }

// tookEffect is true when a step left something in a function. Beside other work, the row that it always writes under
// its own work id does not count: that only says that it was seen.
func (h *history) tookEffect(t *trail, function string) bool {
	needs := filter(h.needs[t.ID], func(n *write) bool { return n.function == function })
	work := filter(needs, func(n *write) bool { return n.Class != ledger.State || !n.noisyKey && h.names.In(n.Key) == nil })
	return slices.ContainsFunc(t.writes, func(w *write) bool {
		same := func(n *write) bool { return n.kind == w.kind }
		seenOnly := work != nil && slices.ContainsFunc(needs, same) && !slices.ContainsFunc(work, same)
		unchanged := w.Class == ledger.State && w.Before != "" && w.Before == w.After
		return w.function == function && w.landed() && !h.rules[w.kind].isOverhead() && !seenOnly && !unchanged
	})
}

// wasSuperseded is true when a later step had written before this one's last delivery ended. It may then rightly do nothing.
func (t *trail) wasSuperseded() bool {
	return len(t.deliveries) > 0 && slices.ContainsFunc(t.later, func(later *trail) bool {
		end := t.deliveries[len(t.deliveries)-1].in.EndSeq
		return slices.ContainsFunc(later.writes, func(w *write) bool { return w.landed() && w.call.Seq < end })
	})
}

// checkLateSteps finds a value that a later step set, or a row that it deleted, and that an earlier step then changed for good.
func checkLateSteps(h *history, c *comparison) []breach {
	if !h.hasSteps() {
		return nil
	}
	inOrder := map[string]*fact{}
	for _, row := range h.rows(h.whole) {
		inOrder[row.target] = row
	}
	var all []breach
	for _, row := range rowsOf(h.all) {
		clean := inOrder[row.target]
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
			b := breach{
				kind: ledger.KindOrder, how: lateStepOverwrote, effect: late.effect(), items: late.Items, also: []string{undone.ID},
				at: late, field: at, evidence: []ledger.Difference{h.evidence(&difference{shape: changed, want: c.inOrder.row(row.target), got: &shown})},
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

// buildsOn is true for a write that adds to a number or a list, and so replaces nothing. A number that is read and
// stored again is told by its result: it is not the one that the same step stores in order.
func (h *history) buildsOn(w *write, inOrder []*write, at document.Path) bool {
	from, to := h.changeBy(w, at)
	if list, ok := to.([]any); ok {
		old, _ := from.([]any)
		return old != nil && !slices.ContainsFunc(old, func(member any) bool {
			return !slices.ContainsFunc(list, func(kept any) bool { return document.Equal(member, kept) })
		})
	}
	_, isNumber := document.Number(to)
	return isNumber && (slices.Contains(w.Increments, at.String()) || !slices.ContainsFunc(inOrder, func(clean *write) bool {
		return clean.isOf(w.Items[0]) && document.Equal(h.fieldsAfter(clean)[at], to)
	}))
}
