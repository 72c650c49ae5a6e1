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

// target is one kind of work, or one step of a workflow, with what its clean runs showed.
type target struct {
	work int
	// items are the copies at which faults are aimed.
	items     []stack.Item
	reference *reconcile.Reference
	consumers []consumer
	// sites are the calls of the items in full batches.
	sites []engine.Site

	// flow is set for a workflow. The items are then those of one step, and runs send the steps up to lastStep.
	flow           *workflow
	step, lastStep int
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
	count := itemCount
	if hasSteps(app.Work[index]) {
		count = entityCount
	}
	items, err := work.ItemsOf(app, index, count)
	if err != nil {
		return nil, err
	}
	t := &target{work: index, items: items}
	t.reference, err = unlessInterrupted(g.ctx, func() (*reconcile.Reference, error) { return g.subject.Study(items) })
	if err != nil {
		return nil, err
	}
	if hasSteps(app.Work[index]) {
		return newWorkflow(t, app.Stack).steps[0], nil
	}
	t.findConsumers(app.Stack)
	return t, nil
}

func (t *target) findConsumers(s stack.Stack) {
	j := t.reference.Alone(t.middle())
	index := func(function string) int {
		return slices.IndexFunc(t.consumers, func(c consumer) bool { return c.ID == function })
	}
	// A step's run has the steps before it too.
	own := func(inv ledger.Invocation) bool { return t.flow == nil || delivers(inv, t.middle()) }
	for _, inv := range j.Invocations {
		if own(inv) && index(inv.Function) < 0 {
			from := inv.Source()
			t.consumers = append(t.consumers, consumer{
				Function: s.Function(inv.Function), source: from, mapping: s.StreamMapping(from.Resource, inv.Function),
			})
		}
	}
	for _, call := range j.Calls {
		if !own(j.Invocations[call.Invocation]) {
			continue
		}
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
		gets := t.flow == nil || slices.ContainsFunc(t.items, func(item stack.Item) bool { return delivers(inv, item.ID) })
		if gets && !slices.ContainsFunc(t.consumers, func(c consumer) bool { return c.ID == inv.Function }) {
			functions = appendNew(functions, inv.Function)
		}
	}
	return functions
}

// middle is the item with healthy ones on both sides, in its batch and in its group.
func (t *target) middle() string { return t.items[1].ID }

func (t *target) last() string { return t.items[len(t.items)-1].ID }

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
	if t.flow != nil {
		if t.entitiesShareRows() {
			return append(victims, t.last())
		}
		return victims
	}
	for _, item := range slices.Backward(t.items) {
		if item.Group == t.items[0].Group && t.reference.SharesRows() {
			return append(victims, item.ID)
		}
	}
	return victims
}

// everything lists the items of an ordinary run, as a schedule names them.
func (t *target) everything() []int {
	if t.flow != nil {
		return t.flow.history(t.lastStep, false, 0, 1, 2)
	}
	return []int{0, 1, 2, 3}
}

// only lists some of the target's items, by their places. The earlier steps of their entities come first.
func (t *target) only(places ...int) []int {
	if t.flow != nil {
		return t.flow.history(t.step, true, places...)
	}
	return places
}

// beforeMiddle puts one more item in front of the middle one.
func (t *target) beforeMiddle(indexes []int, index int) []int {
	return slices.Insert(indexes, slices.Index(indexes, t.middleIndex()), index)
}

func (t *target) middleIndex() int { return indexOf(middleEntity, max(t.step, 1)) }

// item returns the one that a schedule names.
func (t *target) item(index int) stack.Item {
	switch {
	case index == malformed:
		return stack.Item{ID: malformedID, To: t.items[0].To, Sample: t.items[0].Sample, Malformed: true}
	case t.flow != nil:
		return t.flow.steps[stepAt(index)-1].items[entityAt(index)]
	}
	return t.items[index]
}

// waves returns the items that a schedule names, in the lots that its waits set apart.
func (t *target) waves(indexes []int) [][]stack.Item {
	all := [][]stack.Item{nil}
	for _, index := range indexes {
		if index == wait {
			all = append(all, nil)
		} else {
			all[len(all)-1] = append(all[len(all)-1], t.item(index))
		}
	}
	return all
}
