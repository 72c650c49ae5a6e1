package reconcile

import (
	"cmp"
	"slices"
	"strings"

	"github.com/aftermath/aftermath/ledger"
)

// maxPermuted is the most items for which every order is tried.
const maxPermuted = 4

// comparison is a run's world beside that of the nearest clean run.
type comparison struct {
	// inOrder is the clean world of the same items in the reference's order.
	got, inOrder *world
	differences  []*difference
	// order is the nearest run's. illegal is set when the source does not allow it, and reordered unless it is the reference's.
	order              []string
	illegal, reordered bool
	// uncertain is set when an unfinished item, or an order that was not tried, might explain a changed value.
	uncertain bool
	// allSettled is set when every well-formed item has ended, and no other wrote anything.
	allSettled bool
}

// nearest holds the run's world against clean runs of the items that should be in it.
func (h *history) nearest() (*comparison, error) {
	got := h.projectWrites(h.journal, h.withEdits())
	settled, partial := h.partition(got)
	c, err := h.bestOrder(h.inReferenceOrder(slices.Concat(settled, partial)), got)
	if err != nil {
		return nil, err
	}
	c.uncertain = c.uncertain || len(partial) > 0
	c.allSettled = len(partial) == 0 && len(settled) == len(h.wellFormed)
	if len(partial) > 0 {
		err = h.excuseUnfinished(c, settled, partial)
	}
	return c, err
}

// partition returns the items whose effects must all be there, and those of which any part may be.
func (h *history) partition(got *world) (settled, partial []string) {
	wrote := map[string]bool{}
	for _, one := range got.facts {
		if h.isEffect(one.last()) && !slices.Contains(h.app.Quarantine, one.resource()) {
			for _, id := range one.items() {
				wrote[id] = true
			}
		}
	}
	for _, item := range h.journal.Items {
		switch {
		case !item.Malformed && !h.isOpen(h.trails[item.ID]):
			settled = append(settled, item.ID)
		case wrote[item.ID]:
			partial = append(partial, item.ID)
		}
	}
	return settled, partial
}

func (h *history) inReferenceOrder(ids []string) []string {
	wanted := setOf(ids)
	order := make([]string, 0, len(ids))
	for _, item := range h.wellFormed {
		if wanted[item.ID] {
			order = append(order, item.ID)
		}
	}
	return append(order, filter(ids, func(id string) bool { return h.sent[id].Malformed })...)
}

// orderSearch looks for an order in which a clean run ends as the run did.
type orderSearch struct {
	*history
	got, first *world
	best       *comparison
	tried      map[string]bool
	// orderMatters is set once two clean runs have ended differently.
	orderMatters bool
	// suited holds the functions that some order has matched, since each consumer gets the items in one of its own.
	suited map[string]bool
}

// bestOrder tries the reference order and those that were observed, and then, if order matters at all, the others.
func (h *history) bestOrder(reference []string, got *world) (*comparison, error) {
	s := &orderSearch{history: h, got: got, tried: map[string]bool{}, suited: map[string]bool{}}
	done, err := s.try(reference)
	if !done {
		reversed := slices.Clone(reference)
		slices.Reverse(reversed)
		done, err = s.try(append(h.observedOrders(reference), reversed)...)
	}
	if !done && s.orderMatters && len(reference) <= maxPermuted {
		done, err = s.try(permutations(reference)...)
	}
	// A workflow has too many orders for that. One step is moved at a time, for as long as that comes closer.
	for from := (*comparison)(nil); !done && s.best != from; {
		from = s.best
		done, err = s.try(h.stepMoves(from.order)...)
	}
	if done {
		return s.best, err
	}
	for _, d := range unexcused(s.best.differences) {
		if !slices.ContainsFunc(d.writes(), func(w *write) bool { return !s.suited[w.function] }) {
			d.excuse = ownOrder
		}
	}
	if len(s.suited) > 1 && !slices.ContainsFunc(sortedKeys(s.suited), func(function string) bool { return !s.suited[function] }) {
		s.best.illegal = false
	}
	s.best.uncertain = s.orderMatters && len(reference) > maxPermuted
	return s.best, nil
}

// try stops at the first legal order that matches.
func (s *orderSearch) try(orders ...[]string) (done bool, err error) {
	for _, order := range orders {
		key := strings.Join(order, separator)
		if s.tried[key] || s.first != nil && !s.couldHappen(order) {
			continue
		}
		s.tried[key] = true
		want, err := s.cleanWorld(order)
		if err != nil {
			return true, err
		}
		// A step that fails when it is early is retried, and so takes effect in another order.
		if want.failed && s.first != nil && s.hasSteps() {
			continue
		}
		c := &comparison{got: s.got, inOrder: cmp.Or(s.first, want), order: order, differences: s.compare(want, s.got), reordered: s.first != nil}
		s.excuseExpiry(c.differences)
		c.illegal = !s.allows(order)
		s.noteSuited(c)
		if s.best == nil || c.distance() < s.best.distance() {
			s.best = c
		}
		if s.first == nil {
			s.first = want
		} else if !s.orderMatters {
			s.orderMatters = unexcused(s.compare(s.first, want)) != nil
		}
		if s.best.distance() == 0 {
			return true, nil
		}
	}
	return false, nil
}

func (s *orderSearch) noteSuited(c *comparison) {
	differs := map[string]bool{}
	for _, d := range unexcused(c.differences) {
		for _, w := range d.writes() {
			differs[w.function] = true
		}
	}
	for function := range s.reached {
		// A function with lanes is owed every group's order, even if a step before it regroups.
		owed := slices.ContainsFunc(s.lanes, func(l *lane) bool { return l.function == function })
		s.suited[function] = s.suited[function] || !differs[function] && (!c.illegal || !owed)
	}
}

func (d *difference) writes() (all []*write) {
	for _, side := range []*fact{d.want, d.got} {
		if side != nil {
			all = append(all, side.writes...)
		}
	}
	return all
}

// distance counts the facts that differ, and the ways in which each does. An illegal order counts for less than either.
func (c *comparison) distance() int {
	type way struct {
		*fact
		ledger.Kind
	}
	facts, ways := map[*fact]bool{}, map[way]bool{}
	for _, d := range unexcused(c.differences) {
		facts[d.either()], ways[way{d.either(), d.kind}] = true, true
	}
	distance := 2 * (len(facts) + len(ways))
	if c.illegal {
		distance++
	}
	return distance
}

// observedOrders sorts the items by their first write, by their last, and by their last delivery.
func (h *history) observedOrders(ids []string) [][]string {
	firstWrite, lastWrite, lastSeen := map[string]int{}, map[string]int{}, map[string]int{}
	for _, id := range ids {
		t := h.trails[id]
		if len(t.deliveries) > 0 {
			lastSeen[id] = t.deliveries[len(t.deliveries)-1].in.Seq
			lastWrite[id] = lastSeen[id]
		}
		for _, w := range t.writes {
			if w.landed() {
				firstWrite[id], lastWrite[id] = cmp.Or(firstWrite[id], w.call.Seq), w.call.Seq
			}
			lastSeen[id] = max(lastSeen[id], w.call.Seq)
		}
		firstWrite[id] = cmp.Or(firstWrite[id], lastSeen[id])
	}
	var orders [][]string
	for _, moment := range []map[string]int{firstWrite, lastWrite, lastSeen} {
		orders = append(orders, slices.SortedStableFunc(slices.Values(ids), func(a, b string) int { return moment[a] - moment[b] }))
	}
	return orders
}

func permutations(ids []string) [][]string {
	if len(ids) <= 1 {
		return [][]string{ids}
	}
	var all [][]string
	for i, head := range ids {
		for _, rest := range permutations(slices.Delete(slices.Clone(ids), i, i+1)) {
			all = append(all, append([]string{head}, rest...))
		}
	}
	return all
}

// allows is false for an order that swaps two items of a lane. Repeats and redriven items are exempt (FIFO-12).
func (h *history) allows(order []string) bool {
	position := make(map[string]int, len(order))
	for i, id := range order {
		position[id] = i
	}
	for _, l := range h.lanes {
		last := -1
		for _, t := range l.items {
			at, present := position[t.ID]
			if !present || t.Malformed || t.lastEvent(ledger.Redriven, ledger.Replayed) != nil || t.cameAgain(l.function) {
				continue
			}
			if at < last {
				return false
			}
			last = at
		}
	}
	return true
}

// cameAgain is true when the item was delivered after it had been acknowledged.
func (t *trail) cameAgain(function string) bool {
	first, ok := t.acknowledgement(function)
	return ok && slices.ContainsFunc(t.deliveries, func(d delivery) bool {
		return d.in.Function == function && d.Attempt != first.Attempt && d.in.Seq >= first.in.Seq
	})
}
