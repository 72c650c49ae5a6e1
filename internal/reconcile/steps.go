package reconcile

import (
	"cmp"
	"slices"

	"github.com/aftermath/aftermath/ledger"
	"github.com/aftermath/aftermath/stack"
)

// A step of a workflow makes sense only after the steps before it. So the unit that is studied is an entity: all its
// steps in order, or one plain item.

// entity is the same for the steps of one entity, and for no two other items.
type entity struct {
	workflow    int
	name, alone string
}

func entityOf(item stack.Item) entity {
	if item.Step == 0 {
		return entity{alone: item.ID}
	}
	return entity{workflow: item.Sample, name: item.Group}
}

// byEntity keeps the order of the items, and of each entity's first.
func byEntity(items []stack.Item) (all [][]stack.Item) {
	index := map[entity]int{}
	for _, item := range items {
		i, known := index[entityOf(item)]
		if !known {
			i, all = len(all), append(all, nil)
			index[entityOf(item)] = i
		}
		all[i] = append(all[i], item)
	}
	return all
}

// Studied picks the items whose footprints are learnt: those of the named items' entities, and then of the first.
func Studied(items []stack.Item, named ...string) []stack.Item {
	items = wellFormed(items)
	chosen := map[entity]bool{}
	for _, item := range append(filter(items, func(item stack.Item) bool { return slices.Contains(named, item.ID) }), items...) {
		if len(chosen) < MaxFootprints {
			chosen[entityOf(item)] = true
		}
	}
	return filter(items, func(item stack.Item) bool { return chosen[entityOf(item)] })
}

func (m *Model) hasSteps() bool {
	return slices.ContainsFunc(m.items, func(item stack.Item) bool { return item.Step > 0 })
}

// like returns the studied item that stands for another.
func (m *Model) like(item stack.Item) string {
	if m.alone[item.ID] != nil || len(m.items) == 0 {
		return item.ID
	}
	return m.items[max(slices.IndexFunc(m.items, func(studied stack.Item) bool { return studied.Step == item.Step }), 0)].ID
}

// partOf cuts an item's share out of a clean run, in which each item is dealt with before the next is sent.
func partOf(j *ledger.Journal, item string) *ledger.Journal {
	if len(j.Items) == 1 {
		return j
	}
	sends := filter(j.Events, func(e ledger.Event) bool { return e.Kind == ledger.Sent })
	isOwn := func(seq int) bool {
		next, _ := slices.BinarySearchFunc(sends, seq+1, func(e ledger.Event, seq int) int { return cmp.Compare(e.Seq, seq) })
		return next > 0 && slices.Contains(sends[next-1].Items, item)
	}
	part := *j
	part.Events = filter(j.Events, func(e ledger.Event) bool { return isOwn(e.Seq) })
	part.Invocations = filter(j.Invocations, func(inv ledger.Invocation) bool { return isOwn(inv.Seq) })
	part.Calls = filter(j.Calls, func(c ledger.Call) bool { return isOwn(j.Invocations[c.Invocation].Seq) })
	first := slices.IndexFunc(j.Invocations, func(inv ledger.Invocation) bool { return isOwn(inv.Seq) })
	for i := range part.Calls {
		part.Calls[i].Invocation -= first
	}
	return &part
}

// linkSteps gives each step its entity's others.
func (h *history) linkSteps() {
	for _, steps := range byEntity(filter(h.wellFormed, func(item stack.Item) bool { return item.Step > 0 && h.trails[item.ID] != nil })) {
		trails := make([]*trail, len(steps))
		for i, step := range steps {
			trails[i] = h.trails[step.ID]
		}
		for i, t := range trails {
			t.earlier, t.later = trails[:i], trails[i+1:]
		}
	}
}

// endedBefore is true when every delivery of one item was over before the other's first began.
func (t *trail) endedBefore(other *trail) bool {
	return len(t.deliveries) > 0 && len(other.deliveries) > 0 &&
		!slices.ContainsFunc(t.deliveries, func(d delivery) bool { return d.in.EndSeq > other.deliveries[0].in.Seq })
}

// awaited returns an earlier step that was not yet done when the invocation began, or nil. The step may rightly fail then.
func (h *history) awaited(t *trail, inv *ledger.Invocation) *trail {
	for _, earlier := range t.earlier {
		if done := earlier.completedAt(h.needs[earlier.ID], ""); len(h.needs[earlier.ID]) > 0 && (done == 0 || done > inv.Seq) {
			return earlier
		}
	}
	return nil
}

// couldHappen is false for an order that puts a step before one that had ended when it first came. Such an order
// explains nothing, though the source may allow it.
func (h *history) couldHappen(order []string) bool {
	seen := map[*trail]bool{}
	for _, id := range order {
		t := h.trails[id]
		if slices.ContainsFunc(slices.Concat(t.earlier, t.later), func(other *trail) bool { return seen[other] && t.endedBefore(other) }) {
			return false
		}
		seen[t] = true
	}
	return true
}

// stepMoves lists the orders that differ from one in the place of a single step among its entity's.
func (h *history) stepMoves(order []string) (all [][]string) {
	for from, id := range order {
		for to, other := range order {
			if t := h.trails[id]; to != from && entityOf(t.Item) == entityOf(h.trails[other].Item) {
				all = append(all, slices.Insert(slices.Delete(slices.Clone(order), from, from+1), to, id))
			}
		}
	}
	return all
}
