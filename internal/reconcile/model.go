package reconcile

import (
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/aftermath/aftermath/internal/names"
	"github.com/aftermath/aftermath/internal/reconcile/document"
	"github.com/aftermath/aftermath/internal/reconcile/noise"
	"github.com/aftermath/aftermath/ledger"
	"github.com/aftermath/aftermath/stack"
)

// MaxFootprints is how many items, or entities with all their steps, are studied one by one.
// The rest are taken to be like them.
const MaxFootprints = 8

// Model is what clean runs teach about an app. It does not change once inferred.
type Model struct {
	app   stack.App
	items []stack.Item
	clean CleanRuns
	// alone holds each item's own run. A step's is its part of its entity's.
	alone map[string]*ledger.Journal
	// first is the run of the first entity, together the run of all, and twin that run on another date.
	first, together, twin *ledger.Journal

	noise.Masker
	names *names.Index
	// rules says how each kind of write that clean runs make is judged.
	rules map[string]*rule
	// columns says what is known of each path in stored rows.
	columns map[document.Path]*column
	// filled holds the attributes to which clean runs give a value, rather than find in a seed row or leave null.
	filled map[document.Path]bool
	links  []link
	// reached holds the functions that clean runs invoke.
	reached map[string]bool
	footprints
}

// Infer studies the first few items.
func Infer(app stack.App, items []stack.Item, clean CleanRuns) (*Model, error) {
	items = inVersionOrder(Studied(items))
	m := &Model{
		app: app, items: items, clean: clean, Masker: noise.New(items),
		alone: map[string]*ledger.Journal{}, first: &ledger.Journal{}, together: &ledger.Journal{}, twin: &ledger.Journal{},
		rules: map[string]*rule{}, columns: map[document.Path]*column{}, filled: map[document.Path]bool{}, reached: map[string]bool{},
	}
	if m.names = m.Names(); len(items) == 0 {
		return m, nil
	}
	recounted, batched, err := m.runClean()
	if err != nil {
		return nil, err
	}
	m.learnNoise(m.together, m.twin, nil)
	m.learnNoise(m.first, recounted, noise.CountsReceives)
	for _, item := range items {
		m.learnWrites(m.alone[item.ID])
	}
	m.learnWrites(m.together)
	m.learnBatchWrites(batched)
	m.learnLayouts(batched)
	m.learnSharedRows()
	m.learnContext()
	m.learnFootprints(batched)
	return m, m.learnLinks()
}

// runClean makes the runs that every model needs. Those that it returns are empty when no source has batches.
func (m *Model) runClean() (recounted, batched *ledger.Journal, err error) {
	var runs errgroup.Group
	request := func(into **ledger.Journal, items []stack.Item, v Variant) {
		runs.Go(func() (err error) { *into, err = m.clean(items, v); return err })
	}
	entities := byEntity(m.items)
	alone := make([]*ledger.Journal, len(entities))
	request(&alone[0], entities[0], Thawed)
	for i := 1; i < len(entities); i++ {
		request(&alone[i], entities[i], Plain)
	}
	request(&m.together, m.items, Plain)
	request(&m.twin, m.items, FarDate)
	recounted, batched = &ledger.Journal{}, &ledger.Journal{}
	if len(m.app.Stack.Mappings) > 0 {
		request(&recounted, entities[0], Recounted)
	}
	if len(m.app.Stack.Mappings)+len(m.app.Stack.StreamMappings) > 0 {
		request(&batched, m.items, Batched)
	}
	if err = runs.Wait(); err != nil {
		return nil, nil, err
	}
	m.first = alone[0]
	for i, steps := range entities {
		for _, item := range steps {
			m.alone[item.ID] = partOf(alone[i], item.ID)
		}
	}
	// A handler may rightly turn away an event that is a year old.
	if countLanded(m.twin) != countLanded(m.together) {
		m.twin, err = m.clean(m.items, NearDate)
	}
	return recounted, batched, err
}

func countLanded(j *ledger.Journal) (n int) {
	for e := range entries(j) {
		if e.landed() && mayBeEffect(e.Entry) {
			n++
		}
	}
	return n
}

func (m *Model) learnNoise(a, b *ledger.Journal, admit func(a, b string) bool) {
	c := m.Contrast(admit)
	pairEntries(a, b, func(e, other entry) {
		after := document.Parse(e.After)
		for _, at := range incremented(e.Entry, after) {
			m.Count(valueRoot(e.Resource) + at)
		}
		c.Learn(keyRoot(e.Resource), document.Parse(e.Key), document.Parse(other.Key))
		c.Learn(contentRoot(e.Resource), document.Parse(e.Content), document.Parse(other.Content))
		c.Learn(valueRoot(e.Resource), after, document.Parse(other.After))
	})
}

// incremented finds a write's increments in the row, since the journal gives them dotted.
func incremented(e *ledger.Entry, row any) []document.Path {
	if len(e.Increments) == 0 {
		return nil
	}
	return filter(sortedKeys(document.FieldsOf(row)), func(at document.Path) bool { return slices.Contains(e.Increments, at.String()) })
}

// pairEntries pairs each entry with the most alike of the same items and effect in the other run, since
// concurrent calls arrive in any order.
func pairEntries(a, b *ledger.Journal, visit func(e, other entry)) {
	type role struct {
		effect
		items string
	}
	type candidate struct {
		entry
		leaves document.Leaves
	}
	roleOf := func(e entry) role { return role{e.effect(), strings.Join(e.Items, separator)} }
	others := map[role][]*candidate{}
	for e := range entries(b) {
		others[roleOf(e)] = append(others[roleOf(e)], &candidate{entry: e})
	}
	for e := range entries(a) {
		candidates := others[roleOf(e)]
		if len(candidates) == 0 || e.Class == ledger.Telemetry && e.Expect == "" {
			continue
		}
		best := document.MostAlike(e.Content, candidates, func(c *candidate) document.Leaves {
			if c.leaves == nil {
				c.leaves = document.LeavesOf(document.Parse(c.Content))
			}
			return c.leaves
		})
		visit(e, candidates[best].entry)
		others[roleOf(e)] = slices.Delete(candidates, best, best+1)
	}
}

// IsEffect is true for a write of a kind that the clean run makes and keeps. A message that is
// followed counts, since refusing it stops the item too.
func (m *Model) IsEffect(operation string, e *ledger.Entry) bool {
	return mayBeEffect(e) && m.rules[m.identify(operation, e).kind].isEffect()
}

func (m *Model) isEffect(w *write) bool { return mayBeEffect(w.Entry) && m.rules[w.kind].isEffect() }

// Alone returns the clean run of one item that was studied, or nil.
func (m *Model) Alone(item string) *ledger.Journal { return m.alone[item] }

// Deliveries returns how often a clean run gives an item to a function, and at least 1.
func (m *Model) Deliveries(item stack.Item, function string) int {
	n := 0
	if len(m.items) > 0 {
		for _, inv := range m.alone[m.like(item)].Invocations {
			if inv.Function == function {
				n += len(inv.Attempts)
			}
		}
	}
	return max(n, 1)
}
