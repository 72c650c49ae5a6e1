package reconcile

import (
	"fmt"
	"slices"
	"strings"

	"github.com/aftermath/aftermath/internal/names"
	"github.com/aftermath/aftermath/internal/reconcile/document"
	"github.com/aftermath/aftermath/ledger"
	"github.com/aftermath/aftermath/stack"
)

// A guard whose key says too little takes new work for a repeat. Every clean run then skips that work alike, so no
// comparison shows it. The skip may be meant, so these are questions.

// checkSharedGuards asks about a step, a consumer or a line of an item that stops at a marker which another has set.
func checkSharedGuards(h *history) (all []breach) {
	run := slices.Collect(entries(h.first))
	run = filter(run, func(e entry) bool { return e.Class != ledger.Telemetry })
	for i, guard := range run {
		if guard.Key == "" || guard.Expect != "" || guard.Class != ledger.Read && guard.Outcome != ledger.Declined {
			continue
		}
		set := slices.IndexFunc(run[:i], func(e entry) bool { return e.resourceKey() == guard.resourceKey() && e.creates() })
		if set < 0 {
			continue
		}
		var skipped string
		if row := takenDownWith(guard, run[set], run); row != nil {
			skipped = fmt.Sprintf("its write to %s %s is never made", row.Resource, row.Key)
		} else if h.stopsAt(guard, run[set], run) && !h.isCommon(guard) {
			skipped = "it does nothing"
		} else {
			continue
		}
		all = append(all, breach{
			how: guardShared, effect: guard.effect(), items: guard.Items, at: &write{entry: guard}, in: h.first,
			summary: fmt.Sprintf("With no fault injected, %s finds %s %s already set by another part of the same work, and %s. "+
				"Should the marker's key name the step, the consumer or the line too?", guard.function, guard.Resource, guard.Key, skipped),
		})
	}
	return all
}

func (e entry) changes() bool { return e.Outcome == ledger.Landed && e.Class != ledger.Read }

func (e entry) creates() bool { return e.changes() && e.Before == "" && e.After != "" }

// takenDownWith returns a write in the guard's transaction, to a row that nothing in the run gets to write.
func takenDownWith(guard, setter entry, run []entry) *entry {
	for _, e := range run {
		if e.call != guard.call || e.Outcome != ledger.Declined || !mayBeEffect(e.Entry) || setter.call.Operation != e.call.Operation {
			continue
		}
		if !slices.ContainsFunc(run, func(other entry) bool { return other.changes() && other.resourceKey() == e.resourceKey() }) {
			return &e
		}
	}
	return nil
}

// stopsAt is true when the guard is the last call of a step or consumer that changes nothing, and the one that set the
// marker had begun with the same guard. A row with an amount is no marker: it may rightly show that nothing is left to do.
func (m *Model) stopsAt(guard, setter entry, run []entry) bool {
	own := filter(run, func(e entry) bool { return e.function == guard.function && slices.Equal(e.Items, guard.Items) })
	if own == nil || own[len(own)-1].call != guard.call || slices.ContainsFunc(own, entry.changes) {
		return false
	}
	asked := func(e entry) string { return m.generalise(document.Canonical(m.content(e.Entry))) }
	guardedAlike := slices.ContainsFunc(run, func(e entry) bool {
		return e.call.Invocation == setter.call.Invocation && e.resourceKey() == guard.resourceKey() && asked(e) == asked(guard)
	})
	return guardedAlike && (guard.Class != ledger.Read || !m.holdsAmount(document.Parse(setter.After)))
}

// isCommon is true for a row that other work makes too, as with default settings. It marks no work as done.
func (m *Model) isCommon(row entry) bool {
	last := m.items[len(m.items)-1]
	return entityOf(last) != entityOf(m.items[0]) && slices.ContainsFunc(slices.Collect(entries(m.alone[last.ID])), func(e entry) bool {
		return e.resourceKey() == row.resourceKey()
	})
}

// checkEqualAmounts asks about a key that tells two items apart by their amounts alone. The copies of a sample never
// have the same amount, so it takes a run in which two do.
func checkEqualAmounts(h *history) ([]breach, error) {
	if len(h.items) < 2 || h.hasSteps() {
		return nil, nil
	}
	first, second := h.items[0], h.items[1]
	suspects := filter(h.namelessKeys(second), func(e entry) bool {
		return !slices.ContainsFunc(h.namelessKeys(first), func(other entry) bool { return other.Key+other.Token == e.Key+e.Token })
	})
	twin := withAmount(second, first.Amount)
	if suspects == nil || twin.Body == second.Body || !slices.Contains(h.names.In(twin.Body), twin.ID) {
		return nil, nil
	}
	j, err := h.clean.ifPossible([]stack.Item{first, twin}, Plain)
	if j == nil {
		return nil, err
	}
	for _, key := range suspects {
		if run := slices.Collect(entries(j)); slices.ContainsFunc(run, key.isMadeAgainBy) || h.isCache(key, second, run) {
			continue
		}
		return []breach{{
			how: amountKeyed, effect: key.effect(), items: []string{second.ID}, at: &write{entry: key},
			summary: fmt.Sprintf("With no fault injected, an item that has the same amount as the one before it is taken for a repeat at %s. "+
				"Should the key hold the work id?", key.effect()),
		}}, nil
	}
	return nil, nil
}

// isCache is true for a row that holds nothing of the item but the amount in its key. The item's twin reads such a row,
// and goes on to make all the item's other writes.
func (h *history) isCache(row entry, item stack.Item, withTwin []entry) bool {
	others := filter(slices.Collect(entries(h.together)), func(e entry) bool {
		return e.isOf(item.ID) && e.changes() && mayBeEffect(e.Entry) && e.resourceKey() != row.resourceKey()
	})
	isRead := slices.ContainsFunc(withTwin, func(e entry) bool {
		return e.isOf(item.ID) && e.Class == ledger.Read && e.Resource == row.Resource
	})
	isSkipped := func(e entry) bool {
		made := func(other entry) bool { return other.isOf(item.ID) && other.changes() && other.effect() == e.effect() }
		return len(filter(withTwin, made)) < len(filter(others, made))
	}
	onlyAmount := strings.Contains(row.Key, item.Amount) && len(fieldsIn(item, row.Key+" "+row.Content)) == 1
	return onlyAmount && isRead && others != nil && !slices.ContainsFunc(others, isSkipped)
}

// namelessKeys returns the item's writes that use up a token or make a row, under a key that neither holds its id nor is noise.
func (h *history) namelessKeys(item stack.Item) (all []entry) {
	for e := range entries(h.together) {
		if !e.isOf(item.ID) || !e.changes() || e.Expect == stack.Ignore {
			continue
		}
		if key := e.guardKey(); key != "" && h.names.In(key) == nil && !h.identify("", e.Entry).noisyKey {
			all = append(all, e)
		}
	}
	return all
}

// guardKey is what would stop or hide a second write like this one. It is empty when nothing would.
func (e entry) guardKey() string {
	switch {
	case e.Key == "":
		return e.Token
	case e.creates():
		return e.Key
	}
	return ""
}

func (e entry) isMadeAgainBy(other entry) bool {
	return other.effect() == e.effect() && slices.Equal(other.Items, e.Items) && other.changes() && other.guardKey() != ""
}

func withAmount(item stack.Item, amount string) stack.Item {
	var own names.Index
	own.Add(item.Amount, []string{item.ID})
	var body strings.Builder
	from := 0
	own.Scan(item.Body, func(start, end int, _ []string) {
		body.WriteString(item.Body[from:start] + amount)
		from = end
	})
	item.Body, item.Amount = body.String()+item.Body[from:], amount
	return item
}
