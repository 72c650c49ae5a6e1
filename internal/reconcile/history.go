package reconcile

import (
	"slices"
	"sync"

	"github.com/aftermath/aftermath/ledger"
	"github.com/aftermath/aftermath/stack"
)

// history is a journal, read item by item. It does not change once made, so checks may run in any order.
type history struct {
	*Reference
	journal *ledger.Journal
	// all are the handlers' writes, and edits those that people made.
	all, edits []*write
	trails     map[string]*trail
	lanes      []*lane
	// faulted holds the calls that a fault hit, by their invocation.
	faulted map[*ledger.Invocation][]*ledger.Call
	// afterExpiry holds the writes that expired rows led to. They are no item's.
	afterExpiry map[*write]bool
	// alarms describes the alarms that fired. Few runs ask.
	alarms func() string
}

// trail is everything that a journal says about one item.
type trail struct {
	stack.Item
	deliveries []delivery
	// earlier and later are the other steps of its entity.
	earlier, later []*trail
	// writes are those that may be effects, whatever became of them, and not its parks.
	writes []*write
	events []*ledger.Event
	// copies are those that the transport holds at the end.
	copies []ledger.Copy
	// parks are the writes by which the handler put it aside.
	parks []*write
	// erased are those of them that a later write overwrote or deleted.
	erased []*write
	// abandoned are the clean run's effects on which no service ever got to decide. discarded is set for a
	// malformed item of which nothing is left.
	abandoned []*write
	discarded bool
}

// delivery is one attempt, in its invocation.
type delivery struct {
	*ledger.Attempt
	in       *ledger.Invocation
	position int
}

// lane is the items of one group on an ordered source, in the order in which it first gave them out.
type lane struct {
	function, source, group string
	items                   []*trail
}

func (r *Reference) historyOf(j *ledger.Journal) *history {
	h := &history{
		Reference: r, journal: j, all: r.writes(j),
		trails: make(map[string]*trail, len(j.Items)), faulted: map[*ledger.Invocation][]*ledger.Call{},
	}
	h.alarms = sync.OnceValue(h.describeAlarms)
	for _, item := range j.Items {
		h.trails[item.ID] = &trail{Item: item}
	}
	h.readDeliveries()
	h.linkSteps()
	h.readEdits()
	for i := range j.Events {
		h.each(j.Events[i].Items, func(t *trail) { t.events = append(t.events, &j.Events[i]) })
	}
	for i := range j.Calls {
		if c := &j.Calls[i]; c.Fault != "" {
			h.faulted[h.invocationOf(c)] = append(h.faulted[h.invocationOf(c)], c)
		}
	}
	h.afterExpiry = h.writesAfterExpiry()
	h.readWrites()
	if len(j.Inventories) > 0 {
		for _, held := range j.Inventories[len(j.Inventories)-1].Copies {
			h.each(held.Items, func(t *trail) { t.copies = append(t.copies, held) })
		}
	}
	for _, t := range h.trails {
		h.orphanNotifications(t)
		h.readAbandoned(t)
	}
	return h
}

func (h *history) each(ids []string, visit func(*trail)) {
	for _, id := range ids {
		if t := h.trails[id]; t != nil {
			visit(t)
		}
	}
}

func (h *history) invocationOf(c *ledger.Call) *ledger.Invocation {
	return &h.journal.Invocations[c.Invocation]
}

func (h *history) readDeliveries() {
	type group struct{ function, source, name string }
	type member struct {
		*lane
		item string
	}
	lanes, seen := map[group]*lane{}, map[member]bool{}
	for i := range h.journal.Invocations {
		inv := &h.journal.Invocations[i]
		for position := range inv.Attempts {
			a := &inv.Attempts[position]
			h.each(a.Items, func(t *trail) { t.deliveries = append(t.deliveries, delivery{a, inv, position}) })
			if a.Group == "" || len(a.Items) != 1 || h.trails[a.Items[0]] == nil {
				continue
			}
			of := group{inv.Function, inv.Source().Resource, a.Group}
			if lanes[of] == nil {
				lanes[of] = &lane{function: of.function, source: of.source, group: of.name}
				h.lanes = append(h.lanes, lanes[of])
			}
			if one := (member{lanes[of], a.Items[0]}); !seen[one] {
				seen[one], one.items = true, append(one.items, h.trails[one.item])
			}
		}
	}
}

func (h *history) readWrites() {
	origins := deliveredOrigins(h.journal)
	// A row's or object's tenants are the items that are parked in it.
	tenants := map[resourceKey][]*trail{}
	for _, w := range h.all {
		if h.afterExpiry[w] {
			continue
		}
		at := w.resourceKey()
		if len(tenants[at]) > 0 && w.Class == ledger.State && w.Outcome == ledger.Landed {
			tenants[at] = slices.DeleteFunc(tenants[at], func(t *trail) bool { return h.evict(t, w) })
		}
		followed := w.Class == ledger.Message && origins[w.MessageID]
		h.each(w.Items, func(t *trail) {
			if !followed && h.parks(w, t.Item) {
				if t.parks = append(t.parks, w); w.Class == ledger.State {
					tenants[at] = append(tenants[at], t)
				}
			} else if mayBeEffect(w.Entry) {
				t.writes = append(t.writes, w)
			}
		})
	}
}

// isLost is true for a loss that the journal shows outright.
func (t *trail) isLost() bool { return t.abandoned != nil || t.discarded }

// isHeld is true for an item of which the transport or the handler's own quarantine has a copy.
func (h *history) isHeld(t *trail) bool { return len(t.copies) > 0 || h.parked(t) != nil }

func (h *history) isOpen(t *trail) bool { return h.isHeld(t) || t.isLost() }

// lastEvent returns the item's latest event of one of these kinds, or nil.
func (t *trail) lastEvent(kinds ...ledger.EventKind) *ledger.Event {
	for _, e := range slices.Backward(t.events) {
		if slices.Contains(kinds, e.Kind) {
			return e
		}
	}
	return nil
}

// ending returns the event by which AWS gave up on the item, or nil.
func (t *trail) ending() *ledger.Event { return t.lastEvent(ledger.Dropped, ledger.CaptureFailed) }

// completedAt returns when the item had landed all that it needs, in one function or in all, or 0.
func (t *trail) completedAt(needs []*write, function string) int {
	lacking := map[string]int{}
	for _, n := range needs {
		if function == "" || n.function == function {
			lacking[n.target]++
		}
	}
	for _, w := range t.writes {
		if !w.landed() && w.Outcome != ledger.Deduplicated || lacking[w.target] == 0 {
			continue
		}
		if lacking[w.target]--; lacking[w.target] == 0 {
			delete(lacking, w.target)
		}
		if len(lacking) == 0 {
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

// deliveryBefore returns the item's last failed delivery to a function, or to any, that began before seq.
func (t *trail) deliveryBefore(seq int, function string) (delivery, bool) {
	for _, d := range slices.Backward(t.deliveries) {
		if d.in.Seq < seq && (function == "" || d.in.Function == function) && (d.Returned || d.in.EndSeq > seq) {
			return d, true
		}
	}
	return delivery{}, false
}

func (t *trail) deliveryIn(inv *ledger.Invocation) (delivery, bool) {
	if i := slices.IndexFunc(t.deliveries, func(d delivery) bool { return d.in == inv }); i >= 0 {
		return t.deliveries[i], true
	}
	return delivery{}, false
}

func (t *trail) overlapped() bool {
	return slices.ContainsFunc(t.deliveries, func(d delivery) bool { return d.in.Overlapped })
}

// hitDuring is true when a fault hit the item in that invocation.
func (t *trail) hitDuring(inv *ledger.Invocation) bool {
	return slices.ContainsFunc(t.events, func(e *ledger.Event) bool {
		return e.Kind == ledger.Hit && inv.Seq <= e.Seq && e.Seq <= inv.EndSeq
	})
}

// failsByItself is true for an attempt whose own item was hit in the invocation, or is malformed.
func (h *history) failsByItself(a ledger.Attempt, inv *ledger.Invocation) (fails bool) {
	h.each(a.Items, func(t *trail) { fails = fails || t.Malformed || t.hitDuring(inv) })
	return fails
}

// troubled is true when a call in the invocation was faulted, or it held a malformed body or none of ours.
func (h *history) troubled(inv *ledger.Invocation) bool {
	return h.faulted[inv] != nil || slices.ContainsFunc(inv.Attempts, func(a ledger.Attempt) bool {
		return a.Unasked || len(a.Items) == 1 && h.sent[a.Items[0]].Malformed
	})
}

// mayBeMisattributed is true when faults hit calls that name no item, and no more records came back than those
// can account for. Whose such a call was is a guess, and the handler knows better.
func (h *history) mayBeMisattributed(inv *ledger.Invocation) bool {
	guessed, unretried := false, 0
	for _, c := range h.faulted[inv] {
		if slices.ContainsFunc(c.Entries, func(e ledger.Entry) bool { return e.Guessed }) {
			// An SDK sends a failed call again, while a plain one may each time be another item's.
			if guessed = true; !isAWS(c.Operation) {
				unretried++
			}
		}
	}
	returned := filter(inv.Attempts, func(a ledger.Attempt) bool { return a.Returned })
	if inv.Source().Acknowledges == ledger.ByCheckpoint {
		returned = returned[:min(len(returned), 1)] // The rest only came back with the one that was named.
	}
	failing := filter(inv.Attempts, func(a ledger.Attempt) bool { return h.failsByItself(a, inv) })
	return guessed && inv.Ending == ledger.Succeeded && len(returned) <= max(len(failing), unretried)
}

// behindFailure is true for a record that follows the first failure of a batch from an ordered source, in any group.
// On a stream the handler must have named that failure: a mapping that bisects would have spared the record otherwise.
func (h *history) behindFailure(d delivery) bool {
	return d.Group != "" && slices.ContainsFunc(d.in.Attempts[:d.position], func(a ledger.Attempt) bool {
		if d.in.Ending == ledger.Succeeded {
			return a.Returned
		}
		return d.in.Source().Acknowledges != ledger.ByCheckpoint && h.failsByItself(a, d.in)
	})
}
