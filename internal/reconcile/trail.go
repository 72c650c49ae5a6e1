package reconcile

import (
	"slices"

	"github.com/aftermath/aftermath/ledger"
	"github.com/aftermath/aftermath/stack"
)

// trail is everything that a journal says about one item.
type trail struct {
	stack.Item
	deliveries []delivery
	// writes are its entries that may be effects, whatever became of them, and not its parks.
	writes []need
	events []*ledger.Event
	// copies are those that the transport holds at the end.
	copies []ledger.Copy
	// parks are the writes by which the handler put it aside.
	parks []write
	// erased are those of them that a later write overwrote or deleted.
	erased []*ledger.Entry
	lost   bool
}

// delivery is one attempt, in its invocation.
type delivery struct {
	*ledger.Attempt
	in       *ledger.Invocation
	position int
}

func (r *Reference) trails(j *ledger.Journal) map[string]*trail {
	trails := make(map[string]*trail, len(j.Items))
	for _, item := range j.Items {
		trails[item.ID] = &trail{Item: item}
	}
	each := func(ids []string, add func(*trail)) {
		for _, id := range ids {
			if t := trails[id]; t != nil {
				add(t)
			}
		}
	}
	for i := range j.Invocations {
		inv := &j.Invocations[i]
		for a := range inv.Attempts {
			each(inv.Attempts[a].Items, func(t *trail) { t.deliveries = append(t.deliveries, delivery{&inv.Attempts[a], inv, a}) })
		}
	}
	for i := range j.Events {
		each(j.Events[i].Items, func(t *trail) { t.events = append(t.events, &j.Events[i]) })
	}
	origins := deliveredOrigins(j)
	// A row's or object's tenants are the items that are parked in it.
	tenants := map[[2]string][]*trail{}
	for w := range entries(j) {
		place := [2]string{w.Resource, w.Key}
		if len(tenants[place]) > 0 && w.Class == ledger.State && w.Outcome == ledger.Landed {
			tenants[place] = slices.DeleteFunc(tenants[place], func(t *trail) bool { return r.evict(t, w) })
		}
		var target string
		if mayBeEffect(w.Entry) {
			target = r.target(w.Entry)
		}
		each(w.Items, func(t *trail) {
			if !origins[w.MessageID] && r.parks(w, t.Item) {
				t.parks = append(t.parks, w)
				if w.Class == ledger.State {
					tenants[place] = append(tenants[place], t)
				}
			} else if target != "" {
				t.writes = append(t.writes, need{w, target})
			}
		})
	}
	if len(j.Inventories) > 0 {
		for _, held := range j.Inventories[len(j.Inventories)-1].Copies {
			each(held.Items, func(t *trail) { t.copies = append(t.copies, held) })
		}
	}
	return trails
}

// lastEvent returns the item's latest event of one of these kinds, or nil.
func (t *trail) lastEvent(kinds ...ledger.EventKind) *ledger.Event {
	for _, e := range slices.Backward(t.events) {
		if slices.Contains(kinds, e.Kind) {
			return e
		}
	}
	return nil
}

// completedAt returns when the item had landed all that it needs, in one function or in all, or 0.
func (t *trail) completedAt(needs []need, function string) int {
	missing := map[string]int{}
	for _, n := range needs {
		if function == "" || n.function == function {
			missing[n.target]++
		}
	}
	for _, w := range t.writes {
		if !w.landed() && w.Outcome != ledger.Deduplicated || missing[w.target] == 0 {
			continue
		}
		if missing[w.target]--; missing[w.target] == 0 {
			delete(missing, w.target)
		}
		if len(missing) == 0 {
			return w.call.Seq
		}
	}
	return 0
}

// acknowledgement returns the first delivery that a function, or any, acknowledged.
func (t *trail) acknowledgement(function string) (delivery, bool) {
	for _, d := range t.deliveries {
		if d.in.Ending != "" && !d.Returned && (function == "" || d.in.Function == function) {
			return d, true
		}
	}
	return delivery{}, false
}

// hitDuring is true when a fault hit the item in that invocation.
func (t *trail) hitDuring(inv *ledger.Invocation) bool {
	return slices.ContainsFunc(t.events, func(e *ledger.Event) bool {
		return e.Kind == ledger.Hit && inv.Seq <= e.Seq && e.Seq <= inv.EndSeq
	})
}
