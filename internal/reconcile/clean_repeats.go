package reconcile

import (
	"fmt"
	"slices"

	"github.com/aftermath/aftermath/internal/reconcile/document"
	"github.com/aftermath/aftermath/ledger"
	"github.com/aftermath/aftermath/stack"
)

// The ways in which work is done twice with no fault at all. Unlike a repeat after a fault, a sender can avoid these.

// sends returns the landed writes that are judged by count, or that make a new row or object each time.
func (m *Model) sends(j *ledger.Journal) []*write {
	return filter(m.writes(j), func(w *write) bool {
		return w.landed() && m.isEffect(w) && w.Expect != stack.AtLeastOnce && (w.Class != ledger.State || w.noisyKey && w.Before == "")
	})
}

// checkSentTwice finds a message or action that is sent twice alike for one item.
func checkSentTwice(h *history) (all []breach, _ error) {
	type sending struct {
		kind, content, token, items string
		invocation                  int
	}
	seen := map[sending]bool{}
	for _, w := range h.sends(h.together) {
		one := sending{kind: w.kind, content: document.Canonical(h.content(w.Entry)), token: w.Token, items: fmt.Sprint(w.Items)}
		// A handler may wait for something by sending itself the same message until it is there.
		if h.rules[w.kind].followed {
			one.invocation = w.call.Invocation
		}
		// Two that say nothing of their item, and differ in a time or an id, may each be meant.
		if h.names.In(w.Content) == nil {
			one.content = w.Content
		}
		if seen[one] && w.Class != ledger.State {
			text := document.Canonical(h.content(w.Entry))
			all = append(all, breach{
				kind: ledger.KindDuplicate, how: sentTwice, effect: w.effect(), items: w.Items, at: w,
				summary:  fmt.Sprintf("with no fault injected, %s is sent twice alike", w.effect()),
				evidence: []ledger.Difference{{Operation: w.call.Operation, Resource: w.Resource, Clean: "1 × " + text, Faulty: "2 × " + text}},
			})
			if _, own := h.trails[w.Items[0]].deliveryIn(h.invocationOf(w.call)); !own {
				all[len(all)-1].how = carriedOver
			}
		}
		seen[one] = len(w.Items) > 0
	}
	return all, nil
}

// checkCarriedOver finds a write that holds an earlier invocation's items again, though a new process leaves
// them out. They can only have come from the process's memory.
func checkCarriedOver(h *history) ([]breach, error) {
	carried := h.carriedIn(h.together)
	if carried == nil {
		return nil, nil
	}
	cold, err := h.clean.ifPossible(h.items, Cold)
	if cold == nil {
		return nil, err
	}
	anyway := h.carriedIn(cold)
	return filter(carried, func(b breach) bool {
		return !slices.ContainsFunc(anyway, func(other breach) bool { return other.effect == b.effect })
	}), nil
}

func (m *Model) carriedIn(j *ledger.Journal) (all []breach) {
	type sent struct{ kind, item string }
	earlier := map[sent]bool{}
	for _, w := range m.sends(j) {
		var again []string
		for _, id := range m.names.In(w.Content) {
			delivered := slices.ContainsFunc(j.Invocations[w.call.Invocation].Attempts, func(a ledger.Attempt) bool { return slices.Contains(a.Items, id) })
			if earlier[sent{w.kind, id}] && !delivered {
				again = append(again, id)
			}
			earlier[sent{w.kind, id}] = true
		}
		if again != nil {
			all = append(all, breach{
				kind: ledger.KindDuplicate, how: carriedOver, effect: w.effect(), items: again, also: w.Items, at: w,
				summary: fmt.Sprintf("with no fault injected, a later invocation sends the same work again by %s", w.effect()),
			})
		}
	}
	return all
}
