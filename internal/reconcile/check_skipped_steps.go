package reconcile

import (
	"fmt"
	"slices"

	"github.com/aftermath/aftermath/internal/reconcile/document"
	"github.com/aftermath/aftermath/ledger"
)

// shortfall is a write that a step makes in order, and of which the run's world lacks the result.
type shortfall struct {
	step *trail
	need *write
	*difference
}

// checkSkippedSteps is for a run that ends as a clean run in another order does. It finds the steps that such an order
// leaves undone.
func checkSkippedSteps(h *history, c *comparison) []breach {
	if !h.hasSteps() || !c.reordered {
		return nil
	}
	var all []breach
	shortfalls := h.shortfalls(c)
	for _, s := range shortfalls {
		t, b := s.step, h.loss(s.step, s.need, false)
		if b.evidence = []ledger.Difference{h.evidence(s.difference)}; b.on.in == nil {
			b.on, _ = t.acknowledgement("")
		}
		if b.on.in == nil {
			continue
		}
		awaited := h.awaited(t, b.on.in)
		early := awaited != nil && !t.wasSuperseded()
		// Two steps may rightly cancel out, as when an order that is never charged needs no refund.
		alone := !slices.ContainsFunc(shortfalls, func(other shortfall) bool {
			return other.step != t && entityOf(other.step.Item) == entityOf(t.Item) && (!other.want.isRow() || h.lacksAmount(other))
		})
		switch {
		case early && !t.tried(s.need) && !h.leftWord(t, s.need.function):
			b.how = earlyStepDropped
			b.summary = fmt.Sprintf("step %d came before step %d was done, and was acknowledged without its %s", t.Step, awaited.Step, b.effect)
		case alone && h.lacksAmount(s):
			b.how = amountOutOfOrder
			b.summary = fmt.Sprintf("when the steps come out of order, the amount that step %d adds to %s %s is missing",
				t.Step, b.resource, s.want.key)
		case alone && s.shape == changed && s.want.class == ledger.Action && h.holdsAmount(s.wanted):
			b.how = amountOutOfOrder
			b.summary = fmt.Sprintf("when the steps come out of order, step %d's %s has %s for %s, not %s",
				t.Step, b.effect, show(s.found), s.field, show(s.wanted))
		case alone && !early && s.shape == missing && h.paysElsewhere(s):
			b.kind, b.how = "", callsUnbalanced
			b.summary = fmt.Sprintf("When step %d comes late, its %s is never made, though a later step still makes its own call with an amount. "+
				"Does that pay back money that never came?", t.Step, b.effect)
		case alone && early && s.shape == missing && s.want.class == ledger.Action:
			b.kind, b.warning, b.how = ledger.KindOrder, true, callOutOfOrder
			b.summary = fmt.Sprintf("when step %d comes before step %d, its %s is never made, though the other steps make all their calls",
				t.Step, awaited.Step, b.effect)
		default:
			continue
		}
		all = append(all, b)
	}
	return all
}

func (h *history) shortfalls(c *comparison) (all []shortfall) {
	for _, d := range unexcused(h.compare(c.inOrder, c.got)) {
		// Steps that cancel out leave a row as it was, and so no fact.
		if row := h.rowAt[d.either().target]; d.want == nil && row != nil && row.before() == row.after() {
			restored := *row
			restored.text = document.Canonical(h.value(row.resource(), row.after()))
			d.want = &restored
		}
		if d.want == nil {
			continue
		}
		for _, need := range d.want.writes {
			h.each(need.Items, func(t *trail) {
				if !h.isOpen(t) {
					all = append(all, shortfall{t, need, d})
				}
			})
		}
	}
	return all
}

// paysElsewhere is true when the step's call has an amount, and so has another sort of call that a later step made.
func (h *history) paysElsewhere(s shortfall) bool {
	pays := func(w *write) bool {
		return w.landed() && w.Class == ledger.Action && h.isEffect(w) && h.holdsAmount(document.Parse(w.Content))
	}
	return pays(s.need) && slices.ContainsFunc(s.step.later, func(later *trail) bool {
		return slices.ContainsFunc(later.writes, func(w *write) bool { return pays(w) && w.kind != s.need.kind })
	})
}

// lacksAmount is true when a counter is off by just what the step adds to it in order. That must be an item's amount,
// or be taken off again by another step, as stock is. Any other count may rightly pass over a superseded step.
func (h *history) lacksAmount(s shortfall) bool {
	if !s.want.isRow() {
		return false
	}
	found := document.FieldsOf(h.value(s.want.resource(), s.want.before()))
	if s.got != nil {
		found = s.got.fields()
	}
	return slices.ContainsFunc(incremented(s.need.Entry, document.Parse(s.need.After)), func(at document.Path) bool {
		step, gap := document.Movement(h.changeBy(s.need, at)), document.Movement(found[at], s.want.fields()[at])
		isOff := step != nil && gap != nil && step.Cmp(gap) == 0
		return isOff && (h.holdsAmount(document.Decimal(step)) || h.column(s.want.resource(), at).swings)
	})
}

// tried is true when the step did make that write, if with another value.
func (t *trail) tried(need *write) bool {
	return slices.ContainsFunc(t.writes, func(w *write) bool {
		unchanged := w.Class == ledger.State && w.Before != "" && w.Before == w.After
		return w.landed() && w.target == need.target && w.effect() == need.effect() && !unchanged
	})
}

// leftWord is true when a step stored something that another step of its entity then came upon, as a tombstone.
func (h *history) leftWord(t *trail, function string) bool {
	return slices.ContainsFunc(slices.Concat(t.writes, t.parks), func(w *write) bool {
		if w.function != function || !w.landed() || w.Class != ledger.State || w.Before == w.After || h.rules[w.kind].isOverhead() {
			return false
		}
		for e := range entries(h.journal) {
			meets := e.Resource == w.Resource && (e.Key == w.Key || e.Key == "" && e.Class == ledger.Read)
			if meets && e.call.Seq > w.call.Seq && slices.ContainsFunc(t.earlier, func(other *trail) bool { return e.isOf(other.ID) }) {
				return true
			}
		}
		return false
	})
}

// wasSuperseded is true when a later step had written before this one's last delivery ended. It may then rightly do nothing.
func (t *trail) wasSuperseded() bool {
	end := t.deliveries[len(t.deliveries)-1].in.EndSeq
	return slices.ContainsFunc(t.later, func(later *trail) bool {
		return slices.ContainsFunc(later.writes, func(w *write) bool { return w.landed() && w.call.Seq < end })
	})
}
