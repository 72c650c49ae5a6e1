package reconcile

import (
	"fmt"
	"iter"
	"math"
	"slices"

	"github.com/aftermath/aftermath/ledger"
	"github.com/aftermath/aftermath/stack"
)

const fixGroupOrder = "Handle a FIFO batch one record at a time. Stop at the first failure, and return that record with every one not yet processed (ESM-14)."

// lane is one FIFO group's items, in the order in which the queue first gave them out.
type lane struct {
	function string
	items    []*trail
}

func (g *judgement) lanes() []*lane {
	if g.fifo != nil {
		return g.fifo
	}
	g.fifo = []*lane{}
	byGroup := map[[2]string]*lane{}
	seen := map[[3]string]bool{}
	for _, inv := range g.journal.Invocations {
		for _, a := range inv.Attempts {
			if a.Group == "" || len(a.Items) != 1 || g.trails[a.Items[0]] == nil || seen[[3]string{inv.Queue, a.Group, a.Items[0]}] {
				continue
			}
			seen[[3]string{inv.Queue, a.Group, a.Items[0]}] = true
			l := byGroup[[2]string{inv.Queue, a.Group}]
			if l == nil {
				l = &lane{function: inv.Function}
				byGroup[[2]string{inv.Queue, a.Group}] = l
				g.fifo = append(g.fifo, l)
			}
			l.items = append(l.items, g.trails[a.Items[0]])
		}
	}
	return g.fifo
}

// checkGroupOrder finds an item whose first effect landed while an earlier one of its group was
// neither complete nor quarantined.
func (g *judgement) checkGroupOrder() {
	for _, l := range g.lanes() {
		var blocker *trail
		clearAt := 0
		for _, t := range l.items {
			first := slices.IndexFunc(t.writes, func(w need) bool {
				return w.function == l.function && w.landed() && !w.Guessed && g.isEffect(g.masker, w.call.Operation, w.Entry)
			})
			redrive := t.lastEvent(ledger.Redriven)
			if first >= 0 && t.writes[first].call.Seq < clearAt && (redrive == nil || t.writes[first].call.Seq < redrive.Seq) {
				w := t.writes[first]
				g.found.add(ledger.Finding{
					Kind: ledger.KindOrder, Function: l.function, Operation: w.call.Operation, Resource: w.Resource, Items: []string{t.ID},
					Summary: fmt.Sprintf("%s took effect before %s, which is earlier in the same FIFO group, was done", t.ID, blocker.ID),
					Fix:     fixGroupOrder,
				})
				inv := &g.journal.Invocations[w.call.Invocation]
				if i := slices.IndexFunc(t.deliveries, func(d delivery) bool { return d.in == inv }); i >= 0 {
					g.overtakers = append(g.overtakers, t.deliveries[i])
				}
			}
			if at := g.clearedAt(t, l.function); at > clearAt {
				blocker, clearAt = t, at
			}
		}
	}
}

// clearedAt returns when an item stopped holding up its group, or 0 if it never did hold it up.
func (g *judgement) clearedAt(t *trail, function string) int {
	if t.Malformed || t.lost && t.lastEvent(ledger.Dropped) == nil {
		return 0
	}
	cleared := math.MaxInt
	if at := t.completedAt(g.needs[t.ID], function); at > 0 {
		cleared = at
	}
	// The attempt that was acknowledged may have had nothing left to write, unless it failed and
	// sent the item to the back of the queue.
	if d, ok := t.acknowledgement(function); ok && (cleared == math.MaxInt || cleared < d.in.EndSeq || !t.sentOnAfterFailing(d.in)) {
		last := d.in.Seq
		for _, w := range t.writes {
			if w.landed() && w.call.Seq < d.in.EndSeq {
				last = max(last, w.call.Seq)
			}
		}
		cleared = min(cleared, last)
	}
	if len(t.parks) > 0 {
		cleared = min(cleared, t.parks[0].call.Seq)
	}
	// A backend may tell of a move late, so it counts from the end of the attempt before it.
	for _, e := range t.events {
		if e.Kind == ledger.Captured || e.Kind == ledger.Dropped {
			d, _ := t.deliveryBefore(e.Seq, function)
			if d.in == nil {
				return 0
			}
			return min(cleared, d.in.EndSeq)
		}
	}
	return cleared
}

// sentOnAfterFailing is true when an invocation answered a fault with a message for the item.
func (t *trail) sentOnAfterFailing(inv *ledger.Invocation) bool {
	return slices.ContainsFunc(t.writes, func(w need) bool {
		return w.afterFault && w.landed() && w.Class == ledger.Message && inv.Seq < w.call.Seq && w.call.Seq < inv.EndSeq
	})
}

// allows is false for an order that swaps two items of a FIFO group. Repeats and redriven items are
// exempt (FIFO-12).
func (g *judgement) allows(order []string) bool {
	position := make(map[string]int, len(order))
	for i, id := range order {
		position[id] = i
	}
	for _, l := range g.lanes() {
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

// takesFIFO is true for a function that is owed every group's order, even if a step before it regroups.
func (g *judgement) takesFIFO(function string) bool {
	return slices.ContainsFunc(g.lanes(), func(l *lane) bool { return l.function == function })
}

// cameAgain is true when the item was delivered after it had been acknowledged.
func (t *trail) cameAgain(function string) bool {
	first, ok := t.acknowledgement(function)
	return ok && slices.ContainsFunc(t.deliveries, func(d delivery) bool {
		return d.in.Function == function && d.Attempt != first.Attempt && d.in.Seq >= first.in.Seq
	})
}

// checkVersions finds a field that holds an older item's value although a newer item had written it.
func (g *judgement) checkVersions(order []string, got *world) error {
	if len(g.latest) == 0 {
		return nil
	}
	for _, row := range got.facts {
		if !row.isRow() || len(row.writes) < 2 {
			continue
		}
		for path, setters := range g.setters(row) {
			final := g.sent[setters[len(setters)-1]]
			newer := slices.IndexFunc(setters, func(id string) bool { return supersedes(g.sent[id], final) })
			if newer < 0 {
				continue
			}
			want, err := g.cleanWorld(order)
			if err != nil {
				return err
			}
			d := mismatch{got: row}
			if i := slices.IndexFunc(want.facts, func(one *fact) bool { return one.target == row.target }); i >= 0 {
				d.want = want.facts[i]
			}
			w := row.last()
			g.found.add(ledger.Finding{
				Kind: ledger.KindOrder, Function: w.function, Operation: w.call.Operation, Resource: w.Resource,
				Items:       []string{final.ID, setters[newer]},
				Summary:     fmt.Sprintf("version %s overwrote the newer version %s in %s %s (%s)", final.Version, g.sent[setters[newer]].Version, w.Resource, row.key, path),
				Fix:         "Store the version in the row, and make the write conditional on it: attribute_not_exists(version) OR version < :version.",
				Differences: []ledger.Difference{d.difference()},
			})
			break
		}
	}
	return nil
}

// checkDeletedVersions finds a newer item's row that an older item deleted, though version order keeps
// it. That is how a version is overwritten when it is part of the key.
func (g *judgement) checkDeletedVersions(order []string) error {
	deletes := func(c ledger.Call) bool {
		return slices.ContainsFunc(c.Entries, func(e ledger.Entry) bool { return e.Before != "" && e.After == "" })
	}
	if !slices.ContainsFunc(g.journal.Calls, deletes) {
		return nil
	}
	for _, row := range g.rows(g.journal) {
		w := row.last()
		if w.After != "" || len(w.Items) != 1 {
			continue
		}
		older := g.sent[w.Items[0]]
		writers := row.items()
		newer := slices.IndexFunc(writers, func(id string) bool { return supersedes(g.sent[id], older) })
		if newer < 0 {
			continue
		}
		want, err := g.cleanWorld(order)
		if err != nil {
			return err
		}
		if i := slices.IndexFunc(want.facts, func(one *fact) bool { return one.target == row.target && one.text != "" }); i >= 0 {
			g.found.add(ledger.Finding{
				Kind: ledger.KindOrder, Function: w.function, Operation: w.call.Operation, Resource: w.Resource,
				Items:       []string{older.ID, writers[newer]},
				Summary:     fmt.Sprintf("version %s deleted the newer version %s from %s %s", older.Version, g.sent[writers[newer]].Version, w.Resource, row.key),
				Fix:         "Delete only the versions that are lower than the item's own.",
				Differences: []ledger.Difference{mismatch{want: want.facts[i]}.difference()},
			})
			return nil
		}
	}
	return nil
}

func supersedes(item, other stack.Item) bool {
	return item.Group == other.Group && other.Version != "" && compareVersions(item.Version, other.Version) > 0
}

// setters yields, for each field that items overwrite, the items that changed it, in order.
func (g *judgement) setters(row *fact) iter.Seq2[string, []string] {
	setters := map[string][]string{}
	previous := fields(g.value(row.resource(), row.before()))
	for _, w := range row.writes {
		current := fields(g.value(row.resource(), w.After))
		for path, v := range current {
			if len(w.Items) > 0 && g.latest[child(valuePath(w.Resource), path)] && canonical(v) != canonical(previous[path]) {
				setters[path] = append(setters[path], g.author(w, v))
			}
		}
		previous = current
	}
	return func(yield func(string, []string) bool) {
		for _, path := range sortedKeys(setters) {
			if !yield(path, setters[path]) {
				return
			}
		}
	}
}

// author returns the item whose value a write stored. That is the writer, unless the value is another
// item's id or version, as when a merged write keeps the newest.
func (g *judgement) author(w write, value any) string {
	text := scalarText(value)
	if named := g.names.In(text); len(named) == 1 {
		return named[0]
	}
	if i := slices.IndexFunc(w.Items, func(id string) bool { return g.sent[id].Version == text || g.sent[id].Amount == text }); i >= 0 {
		return w.Items[i]
	}
	return slices.MaxFunc(w.Items, func(a, b string) int { return compareVersions(g.sent[a].Version, g.sent[b].Version) })
}
