package reconcile

import (
	"slices"

	"github.com/aftermath/aftermath/internal/reconcile/document"
	"github.com/aftermath/aftermath/ledger"
	"github.com/aftermath/aftermath/stack"
)

// fact is one thing that a run left in the world: a row's final value, a message, an accepted action.
type fact struct {
	class ledger.Class
	// Facts with one target may stand for each other.
	identity
	// text is masked. A row that is absent has none.
	text string
	// writes are those that landed on it.
	writes []*write
	// summed are the numbers that are added up over several rows or calls.
	summed []document.Path
	// isShare is set when it is one item's share of a write that holds a batch.
	isShare bool
}

func (f *fact) isRow() bool             { return f.class == ledger.State }
func (f *fact) resource() string        { return f.writes[0].Resource }
func (f *fact) last() *write            { return f.writes[len(f.writes)-1] }
func (f *fact) before() string          { return f.writes[0].Before }
func (f *fact) after() string           { return f.last().After }
func (f *fact) fields() document.Fields { return document.FieldsOf(document.Parse(f.text)) }
func (f *fact) leaves() document.Leaves { return document.LeavesOf(document.Parse(f.text)) }

func (f *fact) everStored() bool {
	return slices.ContainsFunc(f.writes, func(w *write) bool { return w.After != "" })
}

// items lists the items that wrote it, in the order of their first writes.
func (f *fact) items() []string {
	if len(f.writes) == 1 {
		return slices.Clone(f.writes[0].Items)
	}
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

// world is all that a run left. What is not judged is in it too, so that a rule must excuse it by name.
type world struct {
	facts []*fact
	// merged are the kinds whose facts hold several items at once, as a file for a whole batch does.
	merged map[string]bool
	// failed is set on a clean run's world when some work failed even there.
	failed bool
}

// rowsOf folds landed writes into the rows that they touched. Those that the config ignores make rows of their
// own, so that they hide nothing of the others.
func rowsOf(writes []*write) []*fact {
	type layer struct {
		resourceKey
		ignored bool
	}
	var rows []*fact
	known := map[layer]*fact{}
	for _, w := range writes {
		if !w.landed() || w.Class != ledger.State {
			continue
		}
		at := layer{w.resourceKey(), w.Expect == stack.Ignore}
		if known[at] == nil {
			known[at] = &fact{class: ledger.State, identity: w.identity}
			if at.ignored {
				known[at].target = "ignored " + w.target
			}
			rows = append(rows, known[at])
		}
		known[at].writes = append(known[at].writes, w)
	}
	return rows
}

// rows returns the rows that a journal's judged writes touched, without their text.
func (m *Model) rows(j *ledger.Journal) []*fact {
	return rowsOf(filter(m.writes(j), func(w *write) bool { return mayBeEffect(w.Entry) }))
}

func (m *Model) project(j *ledger.Journal) *world { return m.projectWrites(j, m.writes(j)) }

func (m *Model) projectWrites(j *ledger.Journal, writes []*write) *world {
	all := &world{merged: map[string]bool{}}
	add := func(one *fact) {
		all.facts = append(all.facts, one)
		first := one.writes[0]
		namesSeveral := len(first.Items) > 1 && !first.Guessed && (!one.isRow() || one.noisyKey || m.names.In(one.key) != nil)
		// A batch may be of one item and its repeat, or all its other items may have failed.
		if namesSeveral || m.layoutOf(one.kind) != nil && len(j.Invocations[first.call.Invocation].Attempts) > 1 {
			all.merged[one.kind] = true
		}
	}
	for _, row := range rowsOf(writes) {
		switch {
		case row.before() != row.after():
			row.text = document.Canonical(m.value(row.resource(), row.after()))
			add(row)
		case !row.everStored() && m.app.Stack.Table(row.resource()) == nil:
			// On AWS the object that a handler deletes is there, whether or not the config seeds it.
			row.text = deleted
			add(row)
		}
	}
	origins := deliveredOrigins(j)
	for _, w := range writes {
		counted := w.Expect == stack.Once
		if !w.landed() || !counted && (w.Class == ledger.State || origins[w.MessageID] || m.alwaysFollowed(w)) {
			continue
		}
		one := &fact{class: ledger.Action, identity: identity{kind: w.kind, target: "calls " + w.kind}, writes: []*write{w}}
		if one.text = document.Canonical(m.content(w.Entry)); w.Class == ledger.Message && !counted {
			one.class = ledger.Message
		}
		add(one)
	}
	all.facts = m.addUpFacts(all.facts)
	return all
}

// deleted is the value of something deleted whose earlier value is not known.
const deleted = `{"deleted":true}`

func (f *fact) isDeletion() bool { return f.isRow() && (f.text == "" || f.text == deleted) }

// alwaysFollowed is false for a topic or bus, which may route only some of its messages.
func (m *Model) alwaysFollowed(w *write) bool {
	r, s := m.rules[w.kind], m.app.Stack
	return r != nil && r.followed && s.Topic(w.Resource) == nil && s.Bus(w.Resource) == nil
}

func (w *world) ofKind(kind string) []*fact {
	return filter(w.facts, func(one *fact) bool { return one.kind == kind })
}
