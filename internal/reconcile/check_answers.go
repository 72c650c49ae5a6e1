package reconcile

import (
	"fmt"
	"regexp"
	"slices"

	"github.com/aftermath/aftermath/ledger"
)

// The id that a provider answers with is noise, but it must still end up with the item that it was given for.

// answer is a field in the answers to one effect.
type answer struct {
	effect
	field string
}

// namesSomething leaves out a field such as a status, which has the same value in every answer.
var namesSomething = regexp.MustCompile(`(?i)(id|ref|reference|number)$`)

// handover is a call that holds the id from an earlier answer.
type handover struct {
	answer
	to entry
}

// handovers lists them in order, each with the items that its id was given for. A call that names no item is left out,
// and so is a stub's answer, which gives all items one id.
func handovers(j *ledger.Journal) (all []handover, owners map[handover][]string) {
	calls, owners := map[int]entry{}, map[handover][]string{}
	for e := range entries(j) {
		if len(e.call.Entries) == 1 && !e.Guessed && !e.call.Stubbed {
			calls[e.call.Seq] = e
		}
		for _, use := range e.call.Uses {
			from, known := calls[use.From]
			if !known || e.Guessed || use.InHeader || !namesSomething.MatchString(use.Field) {
				continue
			}
			one := handover{answer{from.effect(), use.Field}, e}
			if owners[one] == nil {
				all = append(all, one)
			}
			owners[one] = append(owners[one], from.Items...)
		}
	}
	return all, owners
}

// isCrossed is true when the call is for none of the owners, nor for another step of theirs.
func (r *Reference) isCrossed(call *ledger.Call, owners []string) bool {
	entities := map[entity]bool{}
	for _, id := range owners {
		entities[entityOf(r.sent[id])] = true
	}
	return !slices.ContainsFunc(call.Entries, func(e ledger.Entry) bool {
		return slices.ContainsFunc(e.Items, func(id string) bool { return entities[entityOf(r.sent[id])] })
	})
}

// learnOwnAnswers finds the ids that every entity is given, and keeps to itself.
func (r *Reference) learnOwnAnswers() {
	users, shared := map[answer]map[entity]bool{}, map[answer]bool{}
	all, owners := handovers(r.whole)
	for _, one := range all {
		shared[one.answer] = shared[one.answer] || r.isCrossed(one.to.call, owners[one])
		if users[one.answer] == nil {
			users[one.answer] = map[entity]bool{}
		}
		for _, id := range one.to.Items {
			users[one.answer][entityOf(r.sent[id])] = true
		}
	}
	r.ownAnswers = map[answer]bool{}
	for a, entities := range users {
		r.ownAnswers[a] = !shared[a] && len(entities) == len(byEntity(r.wellFormed))
	}
}

// checkAnswers finds such an id in another item's write.
func checkAnswers(h *history, _ *comparison) (breaches []breach) {
	all, owners := handovers(h.journal)
	for _, one := range all {
		to := one.to
		if h.ownAnswers[one.answer] && to.landed() && h.IsEffect(to.call.Operation, to.Entry) && h.isCrossed(to.call, owners[one]) {
			breaches = append(breaches, breach{
				kind: ledger.KindDiverged, how: answerCrossed, effect: to.effect(), items: to.Items, also: owners[one], at: &write{entry: to},
				summary: fmt.Sprintf("%s holds the %s that %s gave for another item", to.effect(), one.field, one.effect),
			})
		}
	}
	return breaches
}
