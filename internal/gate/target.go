package gate

import (
	"fmt"
	"slices"

	"github.com/aftermath/aftermath/internal/engine"
	"github.com/aftermath/aftermath/internal/reconcile"
	"github.com/aftermath/aftermath/internal/work"
	"github.com/aftermath/aftermath/ledger"
	"github.com/aftermath/aftermath/stack"
)

// itemCount leaves room for a healthy item before a failing one, one after it, and one in another group.
const itemCount = 4

const malformedID = "malformed-body"

// target is one kind of work, with what its clean runs showed.
type target struct {
	work      int
	items     []stack.Item
	reference *reconcile.Reference
	consumers []consumer
	// sites are the calls of the items in full batches.
	sites []engine.Site
}

// consumer is a function that the work reaches.
type consumer struct {
	*stack.Function
	source ledger.Source
	// mapping is set when the source is a stream.
	mapping    *stack.StreamMapping
	hasEffects bool
}

func (g *gate) study(index int) (*target, error) {
	app := g.subject.App()
	if index < 0 || index >= len(app.Work) {
		return nil, fmt.Errorf("the config has no entry %d under work", index+1)
	}
	items, err := work.ItemsOf(app, index, itemCount)
	if err != nil {
		return nil, err
	}
	t := &target{work: index, items: items}
	t.reference, err = unlessInterrupted(g.ctx, func() (*reconcile.Reference, error) { return g.subject.Study(items) })
	if err != nil {
		return nil, err
	}
	t.findConsumers(app.Stack)
	return t, nil
}

func (t *target) findConsumers(s stack.Stack) {
	j := t.reference.Alone(t.middle())
	index := func(function string) int {
		return slices.IndexFunc(t.consumers, func(c consumer) bool { return c.ID == function })
	}
	for _, inv := range j.Invocations {
		if index(inv.Function) < 0 {
			from := inv.Source()
			t.consumers = append(t.consumers, consumer{
				Function: s.Function(inv.Function), source: from, mapping: s.StreamMapping(from.Resource, inv.Function),
			})
		}
	}
	for _, call := range j.Calls {
		c := &t.consumers[index(j.Invocations[call.Invocation].Function)]
		for i := range call.Entries {
			c.hasEffects = c.hasEffects || t.reference.IsEffect(call.Operation, &call.Entries[i])
		}
	}
}

// unaimed lists the functions that some items reach, and the middle one does not.
func (t *target) unaimed() []string {
	var functions []string
	for _, inv := range t.reference.Journal().Invocations {
		if !slices.ContainsFunc(t.consumers, func(c consumer) bool { return c.ID == inv.Function }) {
			functions = appendNew(functions, inv.Function)
		}
	}
	return functions
}

// middle is the item with healthy ones on both sides, in its batch and in its group.
func (t *target) middle() string { return t.items[1].ID }

// writer is the middle item, unless a full batch makes no write for it, as when a handler keeps only
// the newest version of each group.
func (t *target) writer(c consumer) string {
	var writers []string
	for _, site := range t.sites {
		if site.Function == c.ID && site.Effect {
			writers = append(writers, site.Entry.Items...)
		}
	}
	if len(writers) == 0 || slices.Contains(writers, t.middle()) {
		return t.middle()
	}
	return writers[0]
}

// victims are the items to aim at. Where items share a row, the last to write it is one too: a later
// write would hide what the middle one lost, and a version check would hide its repeat.
func (t *target) victims() []string {
	victims := []string{t.middle()}
	for _, item := range slices.Backward(t.items) {
		if item.Group == t.items[0].Group && t.reference.SharesRows() {
			return append(victims, item.ID)
		}
	}
	return victims
}

// pick returns the items that a schedule names.
func (t *target) pick(indexes []int) []stack.Item {
	items := make([]stack.Item, len(indexes))
	for i, index := range indexes {
		if index == malformed {
			items[i] = stack.Item{ID: malformedID, To: t.items[0].To, Sample: t.items[0].Sample, Malformed: true}
		} else {
			items[i] = t.items[index]
		}
	}
	return items
}
