package reconcile

import (
	"slices"

	"github.com/aftermath/aftermath/internal/names"
	"github.com/aftermath/aftermath/internal/reconcile/document"
	"github.com/aftermath/aftermath/ledger"
	"github.com/aftermath/aftermath/stack"
)

// A step's calls often name only its entity, or the id of an earlier step, as a refund names its payment.

// stepsNamedBy returns one step in the batch for each entity that the entry names. guessed is set when another step
// makes just such a call.
func (a *Attribution) stepsNamedBy(operation string, e *ledger.Entry) (ids []string, guessed bool) {
	if a.entities == nil {
		return nil, false
	}
	text := naming(e)
	named := a.names.In(text)
	for _, steps := range a.entities {
		var name names.Index
		name.AddItem(steps[0].Group)
		if name.In(text) == nil && !slices.ContainsFunc(named, func(id string) bool { return entityOf(a.sent(id)) == entityOf(steps[0]) }) {
			continue
		}
		chosen, tied := a.chooseSteps(steps, named, effect{a.function, operation, e.Resource}, e)
		for _, step := range chosen {
			ids = append(ids, step.ID)
		}
		guessed = guessed || tied
	}
	return ids, guessed
}

// chooseSteps takes the step whose footprint has the most alike entry that it has not yet made.
func (a *Attribution) chooseSteps(steps []stack.Item, named []string, of effect, e *ledger.Entry) (chosen []stack.Item, tied bool) {
	slotsOf := func(step stack.Item) []slot {
		if a.model == nil {
			return nil
		}
		return a.model.slots[itemEffect{a.model.like(step), of}]
	}
	quotes := func(step stack.Item) bool {
		return slices.ContainsFunc(slotsOf(step), func(s slot) bool { return s.quotesOthers })
	}
	if own := filter(steps, func(step stack.Item) bool { return slices.Contains(named, step.ID) }); own != nil {
		if !slices.ContainsFunc(steps, quotes) {
			return own, false
		}
		steps = filter(steps, func(step stack.Item) bool { return slices.Contains(own, step) || quotes(step) })
	}
	current := max(slices.IndexFunc(steps, func(step stack.Item) bool { return step.ID == a.current }), 0)
	type candidate struct {
		step stack.Item
		slot
		due bool
	}
	var all []candidate
	for i, step := range steps {
		used := a.used[itemEffect{step.ID, of}]
		for k, s := range slotsOf(step) {
			all = append(all, candidate{step, s, i >= current && !a.failed[step.ID] && (k >= len(used) || !used[k])})
		}
	}
	if all == nil {
		return steps[current : current+1], len(steps) > 1
	}
	// Of equally alike entries the first wins, so those that are due go first.
	all = append(filter(all, func(c candidate) bool { return c.due }), all...)
	best := all[document.MostAlike(e.Content, all, func(c candidate) document.Leaves { return c.leaves })]
	return []stack.Item{best.step}, slices.ContainsFunc(all, func(c candidate) bool { return c.step != best.step && c.content == best.content })
}
