package reconcile

import (
	"fmt"
	"slices"
	"strings"

	"github.com/aftermath/aftermath/ledger"
	"github.com/aftermath/aftermath/stack"
)

// checkLinks finds an entity whose facts agree on a random value in a clean run, and on none in this one.
func checkLinks(h *history, c *comparison) []breach {
	if len(h.links) == 0 {
		return nil
	}
	type owned struct {
		kind string
		entity
	}
	facts := map[owned][]*fact{}
	for _, one := range c.got.facts {
		for _, id := range one.items() {
			by := owned{one.kind, entityOf(h.sent[id])}
			facts[by] = append(facts[by], one)
		}
	}
	var all []breach
	for _, steps := range byEntity(h.wellFormed) {
		if slices.ContainsFunc(steps, func(step stack.Item) bool { return h.trails[step.ID] == nil || h.isOpen(h.trails[step.ID]) }) {
			continue
		}
		reported := map[string]bool{}
		for _, l := range h.links {
			from, to := facts[owned{l.from, entityOf(steps[0])}], facts[owned{l.to, entityOf(steps[0])}]
			if from == nil || to == nil || reported[l.to] || h.agree(l, from, to) {
				continue
			}
			a, b := from[len(from)-1], to[len(to)-1]
			field := l.at.Inner()
			// The same link leads back from the other fact.
			if reported[l.from] = true; h.ignoresField(a, field) {
				continue
			}
			drawn := h.drawn(a)[l.at]
			var items []string
			for _, step := range steps {
				if slices.Contains(a.items(), step.ID) || slices.Contains(b.items(), step.ID) {
					items = append(items, step.ID)
				}
			}
			all = append(all, breach{
				kind: ledger.KindDiverged, how: unlinked, effect: a.last().effect(), items: items, at: a.last(), field: field,
				summary: fmt.Sprintf("%s of %s is a random value that a clean run also gives to %s. Here it is %s, which that never got",
					field, a.resource(), b.last().effect(), strings.Join(drawn, " ")),
			})
		}
	}
	return all
}

func (m *Model) agree(l link, from, to []*fact) bool {
	drewAny := false
	for _, one := range from {
		for _, value := range m.drawn(one)[l.at] {
			if drewAny = true; slices.ContainsFunc(to, func(other *fact) bool { return other.holds(value) }) {
				return true
			}
		}
	}
	return !drewAny
}
