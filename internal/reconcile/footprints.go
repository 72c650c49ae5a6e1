package reconcile

import (
	"cmp"
	"slices"

	"github.com/aftermath/aftermath/internal/reconcile/document"
	"github.com/aftermath/aftermath/ledger"
)

// footprints hold the calls that each studied item makes by itself. They aim the faults, and tell whose a call is.
type footprints struct {
	// slots are by item and effect. A slot's index gives its occurrence.
	slots map[itemEffect][]slot
	// owners gives the item of a value that is found in one footprint only.
	owners map[document.Leaf]string
	// habits says how a batch makes the calls that name no item.
	habits map[effect]habit
}

type itemEffect struct {
	item string
	effect
}

// slot is one entry in an item's footprint.
type slot struct {
	key, content string
	leaves       document.Leaves
	// quotesOthers is set when it holds the work id of an earlier step.
	quotesOthers bool
	// leading is set when the entry comes before any that names the item.
	leading bool
}

type habit int

const (
	// forTheBatch: fewer than one for each item, as when a setting is read once.
	forTheBatch habit = iota
	// inTurn: one for each item, among that item's other calls.
	inTurn
	// inARow: one for each item, with no call that names an item in between.
	inARow
)

func (m *Model) learnFootprints(batched *ledger.Journal) {
	m.footprints = footprints{slots: map[itemEffect][]slot{}, owners: map[document.Leaf]string{}, habits: habitsIn(batched)}
	for id, j := range m.alone {
		named := map[int]bool{}
		for e := range entries(j) {
			if e.Class == ledger.Telemetry {
				continue
			}
			named[e.call.Invocation] = named[e.call.Invocation] || m.names.In(naming(e.Entry)) != nil
			leaves := document.LeavesOf(document.Parse(e.Content))
			for value := range leaves {
				if owner, seen := m.owners[value]; !seen {
					m.owners[value] = id
				} else if owner != id {
					m.owners[value] = ""
				}
			}
			at := itemEffect{id, e.effect()}
			quotes := slices.ContainsFunc(m.names.In(e.Content), func(other string) bool { return other != id })
			m.slots[at] = append(m.slots[at], slot{m.slotKey(e.Entry), e.Content, leaves, quotes, !named[e.call.Invocation]})
		}
	}
	// Concurrent calls arrive in any order, so arrival only orders those with one key.
	for _, slots := range m.slots {
		slices.SortStableFunc(slots, func(a, b slot) int { return cmp.Compare(a.key, b.key) })
	}
	if len(m.alone) < 2 {
		clear(m.owners)
	}
}

func (m *Model) slotKey(e *ledger.Entry) string {
	if e.Key != "" {
		return m.identify("", e).key
	}
	return document.Canonical(m.content(e))
}

func habitsIn(batched *ledger.Journal) map[effect]habit {
	type inInvocation struct {
		index int
		effect
	}
	// namedBefore holds, for each entry that names no item, how many that do had come before it.
	namedBefore, named := map[inInvocation][]int{}, map[int]int{}
	for e := range entries(batched) {
		if at := (inInvocation{e.call.Invocation, e.effect()}); e.Guessed {
			namedBefore[at] = append(namedBefore[at], named[at.index])
		} else if e.Class != ledger.Telemetry {
			named[at.index]++
		}
	}
	habits := map[effect]habit{}
	for at, counts := range namedBefore {
		switch size := len(batched.Invocations[at.index].Attempts); {
		case size < 2 || len(counts) < size:
		case counts[0] == counts[len(counts)-1] && named[at.index] > 0:
			habits[at.effect] = max(habits[at.effect], inARow)
		default:
			habits[at.effect] = max(habits[at.effect], inTurn)
		}
	}
	return habits
}
