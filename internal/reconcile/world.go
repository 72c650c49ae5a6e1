package reconcile

import (
	"slices"
	"strings"

	"github.com/aftermath/aftermath/ledger"
	"github.com/aftermath/aftermath/stack"
)

// fact is one thing that a run left in the world: a row's final value, a message, an accepted action.
type fact struct {
	class ledger.Class
	kind  string
	// target is shared by the facts that may stand for each other.
	target string
	// key and text are masked. A row that is absent has no text.
	key, text string
	// writes are those that landed on it.
	writes []write
	// summed are the numbers that are added up over several rows or calls.
	summed []string
}

func (f *fact) isRow() bool      { return f.class == ledger.State }
func (f *fact) resource() string { return f.writes[0].Resource }
func (f *fact) last() write      { return f.writes[len(f.writes)-1] }
func (f *fact) before() string   { return f.writes[0].Before }
func (f *fact) after() string    { return f.last().After }

func (f *fact) everStored() bool {
	return slices.ContainsFunc(f.writes, func(w write) bool { return w.After != "" })
}

// items lists the items that wrote it, in the order of their first writes.
func (f *fact) items() []string {
	var all []string
	seen := map[string]bool{}
	for _, w := range f.writes {
		for _, id := range w.Items {
			if !seen[id] {
				seen[id] = true
				all = append(all, id)
			}
		}
	}
	return all
}

// writesByItem counts how often each item wrote it. A nil fact was never written.
func (f *fact) writesByItem() map[string]int {
	counts := map[string]int{}
	if f != nil {
		for _, w := range f.writes {
			for _, id := range w.Items {
				counts[id]++
			}
		}
	}
	return counts
}

// world is all that a run is judged on.
type world struct {
	facts []*fact
	// merged are the kinds whose facts hold several items at once, as a file for a whole batch does.
	merged map[string]bool
}

// rows folds a journal's writes into the rows that they touched.
func (m masker) rows(j *ledger.Journal) []*fact {
	var rows []*fact
	byKey := map[[2]string]*fact{}
	for w := range entries(j) {
		if !w.landed() || w.Class != ledger.State {
			continue
		}
		row := byKey[[2]string{w.Resource, w.Key}]
		if row == nil {
			key := m.key(w.Entry)
			row = &fact{class: ledger.State, key: key, target: w.Resource + " " + key, kind: w.Resource + " " + m.generalise(key)}
			byKey[[2]string{w.Resource, w.Key}] = row
			rows = append(rows, row)
		}
		row.writes = append(row.writes, w)
	}
	return rows
}

func (f *Footprints) world(j *ledger.Journal, m masker) *world {
	all := &world{merged: map[string]bool{}}
	add := func(one *fact) {
		if f.transient[one.kind] || f.perBatch[one.kind] || slices.Contains(f.app.Quarantine, one.resource()) {
			return
		}
		all.facts = append(all.facts, one)
		first := one.writes[0]
		ownRow := strings.Contains(one.key, noiseMark) || len(m.names.In(one.key)) > 0
		if len(first.Items) > 1 && !first.Guessed && (!one.isRow() || ownRow) {
			all.merged[one.kind] = true
		}
	}
	for _, row := range m.rows(j) {
		switch {
		case row.before() != row.after():
			row.text = canonical(m.value(row.resource(), row.after()))
			add(row)
		case !row.everStored() && f.app.Stack.Table(row.resource()) == nil:
			// On AWS the object that a handler deletes is there, whether or not the config seeds it.
			row.text = `{"deleted":true}`
			add(row)
		}
	}
	origins := deliveredOrigins(j)
	for w := range entries(j) {
		if !w.landed() || w.Class == ledger.State && w.Expect != stack.Once {
			continue
		}
		kind := m.kind(w.call.Operation, w.Entry)
		if w.Expect != stack.Once && (origins[w.MessageID] || f.followed[kind] && f.alwaysFollowed(w.Resource)) {
			continue
		}
		class := ledger.Action
		if w.Class == ledger.Message && w.Expect != stack.Once {
			class = ledger.Message
		}
		add(&fact{class: class, kind: kind, target: "calls " + kind, text: canonical(m.content(w.Entry)), writes: []write{w}})
	}
	all.facts = f.addUpFacts(all.facts)
	return all
}

// alwaysFollowed is false for a topic or bus, which may route only some of its messages.
func (f *Footprints) alwaysFollowed(resource string) bool {
	return f.app.Stack.Topic(resource) == nil && f.app.Stack.Bus(resource) == nil
}

// split returns the facts with each merged one replaced by a fact for each item that it holds.
func (w *world) split(merged map[string]bool) []*fact {
	if len(merged) == 0 {
		return w.facts
	}
	var facts []*fact
	for _, one := range w.facts {
		if !merged[one.kind] {
			facts = append(facts, one)
			continue
		}
		for _, id := range one.last().Items {
			entry := *one.last().Entry
			entry.Items, entry.Before = []string{id}, ""
			share := one.last()
			share.Entry = &entry
			facts = append(facts, &fact{
				class: one.class, kind: one.kind, target: "shares " + one.kind + " " + id,
				text: canonical(map[string]any{"holds": id}), writes: []write{share},
			})
		}
	}
	return facts
}
