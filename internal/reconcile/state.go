package reconcile

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/aftermath/aftermath/ledger"
)

// maxPermuted is the most items for which every order is tried.
const maxPermuted = 4

// checkState holds the world against clean runs of the items that should be in it.
func (g *judgement) checkState() error {
	got := g.world(g.journal, g.masker)
	settled, partial := g.partition(got)

	all := g.inReferenceOrder(append(slices.Clone(settled), partial...))
	best, err := g.bestOrder(all, got)
	if err != nil {
		return err
	}
	if len(partial) > 0 && len(best.mismatches) > 0 {
		if best.mismatches, err = g.allowPartial(best.mismatches, settled, partial, got); err != nil {
			return err
		}
	}
	if err := g.checkVersions(all, got); err != nil {
		return err
	}
	if err := g.checkDeletedVersions(all); err != nil {
		return err
	}
	for _, one := range best.unjudged {
		g.note("%s %s writes something on a failure path only, which is not judged.", one.last().call.Operation, one.resource())
	}
	for _, d := range best.mismatches {
		g.reportMismatch(d)
	}
	if len(best.mismatches) == 0 && best.illegal != nil && !g.found.has(ledger.KindOrder) {
		w := got.facts[0].last()
		g.found.add(ledger.Finding{
			Kind: ledger.KindOrder, Function: w.function, Operation: w.call.Operation, Resource: w.Resource, Items: best.illegal,
			Summary: "the final state is that of the order " + strings.Join(best.illegal, ", ") + ", which a FIFO group does not allow",
			Fix:     fixGroupOrder,
		})
	}
	g.reportDivergence(best, len(partial) > 0)
	if best.reordered && len(best.mismatches) == 0 && len(partial) == 0 && len(settled) == len(g.wellFormed) {
		g.checkTotalsInAnyOrder()
	}
	return nil
}

// partition returns the items whose effects must all be there, and those of which any part may be.
func (g *judgement) partition(got *world) (settled, partial []string) {
	wrote := map[string]bool{}
	for _, one := range got.facts {
		for _, id := range one.items() {
			wrote[id] = wrote[id] || g.made[one.kind]
		}
	}
	for _, item := range g.journal.Items {
		switch open := g.isOpen(g.trails[item.ID]); {
		case (open || item.Malformed) && wrote[item.ID]:
			partial = append(partial, item.ID)
		case !open && !item.Malformed:
			settled = append(settled, item.ID)
		}
	}
	return settled, partial
}

// isOpen is true for an item that is still held somewhere, or was lost.
func (g *judgement) isOpen(t *trail) bool {
	_, parked := g.parked(t)
	return len(t.copies) > 0 || parked || t.lost
}

func (g *judgement) inReferenceOrder(ids []string) []string {
	wanted := setOf(ids)
	order := make([]string, 0, len(ids))
	for _, item := range g.wellFormed {
		if wanted[item.ID] {
			order = append(order, item.ID)
		}
	}
	for _, id := range ids {
		if g.sent[id].Malformed {
			order = append(order, id)
		}
	}
	return order
}

// match is the comparison with the closest clean run.
type match struct {
	comparison
	// illegal is that run's order, if the source does not allow it.
	illegal []string
	// exhaustive is false when an order that was not tried might match.
	exhaustive bool
	// reordered is set when that run is not in the reference's order.
	reordered bool
}

// bestOrder tries the reference order and those that were observed, and then, if order matters at
// all, the others.
func (g *judgement) bestOrder(reference []string, got *world) (match, error) {
	var best match
	var first *world
	orderMatters := false
	tried := map[string]bool{}
	// Each consumer gets the items in an order of its own. suited holds those that one tried has matched.
	suited := map[string]bool{}
	try := func(order []string) (done bool, err error) {
		key := strings.Join(order, "\x00")
		if tried[key] {
			return false, nil
		}
		tried[key] = true
		want, err := g.cleanWorld(order)
		if err != nil {
			return true, err
		}
		candidate := match{comparison: g.compare(want, got), reordered: first != nil}
		if !g.allows(order) {
			candidate.illegal = order
		}
		for function := range g.reached {
			suited[function] = suited[function] || (candidate.illegal == nil || !g.takesFIFO(function)) &&
				!slices.ContainsFunc(candidate.mismatches, func(d mismatch) bool { return d.involves(function) })
		}
		if first == nil || candidate.betterThan(best) {
			best = candidate
		}
		if first == nil {
			first = want
		} else if !orderMatters {
			orderMatters = len(g.compare(first, want).mismatches) > 0
		}
		return len(best.mismatches) == 0 && best.illegal == nil, nil
	}

	if done, err := try(reference); done {
		return best, err
	}
	reversed := slices.Clone(reference)
	slices.Reverse(reversed)
	for _, order := range append(g.observedOrders(reference), reversed) {
		if done, err := try(order); done {
			return best, err
		}
	}
	if orderMatters && len(reference) <= maxPermuted {
		for _, order := range permutations(reference) {
			if done, err := try(order); done {
				return best, err
			}
		}
	}
	best.mismatches = slices.DeleteFunc(best.mismatches, func(d mismatch) bool { return d.writtenOnlyBy(suited) })
	if len(suited) > 1 && !slices.ContainsFunc(sortedKeys(suited), func(function string) bool { return !suited[function] }) {
		best.illegal = nil
	}
	best.exhaustive = !orderMatters || len(reference) <= maxPermuted
	return best, nil
}

func (d mismatch) writes() (all []write) {
	for _, side := range []*fact{d.want, d.got} {
		if side != nil {
			all = append(all, side.writes...)
		}
	}
	return all
}

func (d mismatch) involves(function string) bool {
	return slices.ContainsFunc(d.writes(), func(w write) bool { return w.function == function })
}

func (d mismatch) writtenOnlyBy(functions map[string]bool) bool {
	return !slices.ContainsFunc(d.writes(), func(w write) bool { return !functions[w.function] })
}

func (m match) betterThan(other match) bool {
	weight := func(m match) int {
		total := 0
		for _, d := range m.mismatches {
			total += 2 * (1 + len(d.kinds))
		}
		if m.illegal != nil {
			total++
		}
		return total
	}
	return weight(m) < weight(other)
}

// observedOrders sorts the items by their first write, by their last, and by their last delivery.
func (g *judgement) observedOrders(ids []string) [][]string {
	moments := make(map[string][3]int, len(ids))
	for _, id := range ids {
		t := g.trails[id]
		var m [3]int
		if len(t.deliveries) > 0 {
			last := t.deliveries[len(t.deliveries)-1]
			m = [3]int{0, last.in.Seq, last.in.Seq}
		}
		for _, w := range t.writes {
			if w.landed() {
				m[0], m[1] = cmp.Or(m[0], w.call.Seq), w.call.Seq
			}
			m[2] = max(m[2], w.call.Seq)
		}
		m[0] = cmp.Or(m[0], m[2])
		moments[id] = m
	}
	orders := make([][]string, 3)
	for by := range orders {
		orders[by] = slices.Clone(ids)
		slices.SortStableFunc(orders[by], func(a, b string) int { return moments[a][by] - moments[b][by] })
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

// allowPartial drops the mismatches that unfinished items explain. Any part of such an item may
// have landed, but only once, and a row that it shares must be right for those that did write it.
func (g *judgement) allowPartial(mismatches []mismatch, settled, partial []string, got *world) ([]mismatch, error) {
	unfinished := setOf(partial)
	var kept []mismatch
	for _, d := range mismatches {
		wanted, made := d.want.writesByItem(), d.got.writesByItem()
		var wrote []string
		var absent, halfway, shared bool
		for id, n := range wanted {
			switch {
			case !unfinished[id]:
				shared = true
			case made[id] == 0:
				absent = true
			default:
				wrote = append(wrote, id)
				halfway = halfway || made[id] < n
			}
		}
		switch {
		case len(wrote) == 0 && !absent:
			kept = append(kept, d)
		case shared && absent && !halfway:
			closer, err := g.bestOrder(g.inReferenceOrder(append(wrote, settled...)), got)
			if err != nil {
				return nil, err
			}
			for _, other := range closer.mismatches {
				if other.either().target == d.either().target {
					kept = append(kept, other)
				}
			}
		case shared && !absent && !halfway:
			kept = append(kept, d)
		case slices.Contains(d.kinds, ledger.KindDuplicate):
			d.kinds = []ledger.Kind{ledger.KindDuplicate}
			kept = append(kept, d)
		}
	}
	return kept, nil
}

func (g *judgement) reportMismatch(d mismatch) {
	for _, kind := range d.kinds {
		switch kind {
		case ledger.KindLost:
			for _, id := range g.blameShortfall(d) {
				g.reportLost(g.trails[id], d.want, d.difference())
			}
		case ledger.KindDuplicate, ledger.KindRepeat:
			g.reportExtra(kind, d)
		}
	}
}

// blameShortfall returns the items that wrote less than they should. When all did write, one write
// undid another: the lost item is one whose amount is missing, or that ran beside another.
func (g *judgement) blameShortfall(d mismatch) []string {
	if d.replacedOnly {
		return d.want.last().Items
	}
	wanted, made := d.want.writesByItem(), d.got.writesByItem()
	writers := slices.DeleteFunc(d.either().items(), func(id string) bool { return g.trails[id] == nil })
	short := slices.DeleteFunc(slices.Clone(writers), func(id string) bool { return made[id] >= wanted[id] })
	if len(short) > 0 || len(writers) == 0 {
		return slices.DeleteFunc(short, func(id string) bool { return g.wasRenumbered(id, d) })
	}
	for _, suspect := range []func(*trail) bool{
		func(t *trail) bool {
			amount, ok := number(parse(t.Amount))
			return ok && d.shortfall != nil && amount.Cmp(d.shortfall) == 0
		},
		func(t *trail) bool {
			return slices.ContainsFunc(t.deliveries, func(d delivery) bool { return d.in.Overlapped })
		},
		func(t *trail) bool { return t.lastEvent(ledger.Hit) != nil },
	} {
		if i := slices.IndexFunc(writers, func(id string) bool { return suspect(g.trails[id]) }); i >= 0 {
			return writers[i : i+1]
		}
	}
	return writers[:1]
}

// wasRenumbered is true when an item's row is there under another sequence number, as after an extra one.
func (g *judgement) wasRenumbered(id string, d mismatch) bool {
	if d.got == nil || len(d.want.writes) > 1 || !(need{write: d.want.last()}).keyVaries(g.Reference) {
		return false
	}
	return slices.ContainsFunc(g.trails[id].writes, func(w need) bool {
		return w.landed() && w.Before == "" && g.kind(w.call.Operation, w.Entry) == d.want.kind
	})
}

func (g *judgement) reportExtra(kind ledger.Kind, d mismatch) {
	wanted, made := d.want.writesByItem(), d.got.writesByItem()
	items := slices.DeleteFunc(d.got.items(), func(id string) bool { return made[id] <= wanted[id] })
	if len(items) == 0 {
		items = d.got.items()
	}
	w := d.either().last()
	f := ledger.Finding{
		Kind: kind, Function: w.function, Operation: w.call.Operation, Resource: w.Resource, Items: items,
		Differences: []ledger.Difference{d.difference()},
	}
	switch {
	case kind == ledger.KindRepeat:
		f.Severity = ledger.Warning
		f.Summary = fmt.Sprintf("%s %s sent the same message more than once", f.Operation, f.Resource)
	case d.got.isRow() && d.want == nil && d.got.before() == "":
		f.Summary = fmt.Sprintf("%s has an extra row or object for the same work", f.Resource)
	case d.got.isRow():
		f.Summary = fmt.Sprintf("%s %s counts the same work more than once", f.Resource, d.got.key)
	default:
		f.Summary = fmt.Sprintf("%s %s was accepted more than once for the same work", f.Operation, f.Resource)
	}
	f.Fix = g.fixExtra(f, d.got)
	g.found.add(f)
}

// reportDivergence reports the differences that no other finding explains.
func (g *judgement) reportDivergence(best match, somePartial bool) {
	if g.found.has(ledger.KindLost, ledger.KindDuplicate, ledger.KindOrder) {
		return
	}
	for _, d := range best.mismatches {
		unexplained := slices.Contains(d.kinds, ledger.KindDiverged) || slices.Contains(d.kinds, ledger.KindLost) && len(g.blameShortfall(d)) == 0
		if !unexplained {
			continue
		}
		w := d.either().last()
		summary := fmt.Sprintf("%s %s ends as no clean run of these items leaves it, in any order", w.Resource, d.either().key)
		if somePartial || !best.exhaustive {
			g.doubts = append(g.doubts, fmt.Sprintf("%s %s differs from every clean run that was tried, but unfinished items or another order may explain it", w.Resource, d.either().key))
			return
		}
		g.found.add(ledger.Finding{
			Kind: ledger.KindDiverged, Function: w.function, Operation: w.call.Operation, Resource: w.Resource,
			Items: cmp.Or(d.got, d.want).items(), Summary: summary, Differences: []ledger.Difference{d.difference()},
			Fix: "A retry must leave what a first attempt would. Derive stored values from the item alone, or write those that depend on each other in one transaction.",
		})
	}
}
