package work

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/aftermath/aftermath/internal/plain"
	"github.com/aftermath/aftermath/stack"
)

// workflow makes each entity's copy of every step. A value that several steps hold stays the same among
// one entity's copies, so that a refund still names its payment.
type workflow struct {
	steps []*sample
	// firstEntity and firstIDs start the series. A step whose events have no id has an empty one.
	firstEntity string
	firstIDs    []string
	// stride is how far apart the copies of an id or a unique value are.
	stride, entityStride int
}

func isWorkflow(w stack.Work) bool { return len(w.Steps) > 0 }

// workflowOf returns the workflow of which an item is a step.
func workflowOf(app stack.App, item stack.Item) (stack.Work, error) {
	skip := item.Sample
	for _, w := range app.Work {
		if !isWorkflow(w) {
			continue
		}
		if skip--; skip >= 0 {
			continue
		}
		if item.Step < 1 || item.Step > len(w.Steps) {
			return w, fmt.Errorf("item %s is step %d of a workflow whose steps go from 1 to %d", item.ID, item.Step, len(w.Steps))
		}
		return w, nil
	}
	return stack.Work{}, fmt.Errorf("item %s is step %d, but the app has no such work with Steps", item.ID, item.Step)
}

func newWorkflow(w stack.Work) (*workflow, error) {
	f := &workflow{}
	var values []string
	for i, step := range w.Samples() {
		if step.ID == step.Group {
			step.ID = ""
		}
		s, err := readSample(step)
		switch {
		case err != nil:
			return nil, fmt.Errorf("step %d: %w", i+1, err)
		case s.group == "":
			return nil, fmt.Errorf("step %d: the sample has no entity at the Group %q", i+1, step.Group)
		case s.id == "" && step.ID != "":
			return nil, fmt.Errorf("step %d: the sample has no work id at %q", i+1, step.ID)
		}
		f.steps, f.firstIDs = append(f.steps, s), append(f.firstIDs, firstOfStep(s.id, i))
		values = append(append(values, f.firstIDs[i]), s.unique...)
	}
	f.firstEntity = findable(f.steps[0].group)
	values = slices.DeleteFunc(append(values, f.firstEntity), func(value string) bool { return value == "" })
	f.stride = strideOf(values)
	// Entities are numbered one by one, unless they would then run into the ids.
	f.entityStride = 1
	for _, value := range values {
		_, after := distance(f.firstEntity, value)
		if _, before := distance(value, f.firstEntity); before != after {
			f.entityStride = f.stride
		}
	}
	return f, nil
}

// firstOfStep keeps apart the ids that findable would make the same.
func firstOfStep(id string, index int) string {
	if id == "" || findable(id) == id {
		return id
	}
	return next(findable(id), 100+index)
}

func (f *workflow) items(entities int) ([]stack.Item, error) {
	items := make([]stack.Item, 0, entities*len(f.steps))
	steps := map[string]int{}
	for entity := range entities {
		for i := range f.steps {
			item, err := f.complete(stack.Item{Group: next(f.firstEntity, entity*f.entityStride), Step: i + 1})
			if err != nil {
				return nil, err
			}
			if other, taken := steps[item.ID]; taken {
				return nil, fmt.Errorf("steps %d and %d would share the work id %s: give their samples unlike ids", other, item.Step, item.ID)
			}
			items, steps[item.ID] = append(items, item), item.Step
		}
	}
	return items, nil
}

func completeStep(app stack.App, item stack.Item) (stack.Item, error) {
	w, err := workflowOf(app, item)
	if err != nil {
		return item, err
	}
	flow, err := newWorkflow(w)
	if err != nil {
		return item, err
	}
	return flow.complete(item)
}

// complete needs only an item's step and entity.
func (f *workflow) complete(item stack.Item) (stack.Item, error) {
	s := f.steps[item.Step-1]
	item.To = cmp.Or(item.To, s.To)
	if item.Body != "" {
		body := plain.Value([]byte(item.Body))
		item.ID, item.Group = cmp.Or(item.ID, textAt(body, s.ID)), cmp.Or(item.Group, textAt(body, s.Group))
		item.Version, item.Amount = cmp.Or(item.Version, textAt(body, s.Version)), cmp.Or(item.Amount, textAt(body, s.Amount))
	}
	item.Group = cmp.Or(item.Group, f.firstEntity)
	item.ID = cmp.Or(item.ID, f.idOf(item.Step-1, item.Group))
	if item.Body != "" {
		return item, nil
	}
	item.Version = cmp.Or(item.Version, s.version)
	if item.Amount == "" && s.Amount != "" {
		var err error
		if item.Amount, err = nextAmount(s.amount, f.numberOf(item.Group)); err != nil {
			return item, fmt.Errorf("step %d: %w", item.Step, err)
		}
	}
	item.Body = s.copyBody(item, f.changesFor(item))
	return item, nil
}

func (f *workflow) numberOf(entity string) int {
	return ordinal(f.firstEntity, entity) / f.entityStride
}

func (f *workflow) idOf(index int, entity string) string {
	if f.firstIDs[index] == "" {
		return entity + "/step-" + strconv.Itoa(index+1)
	}
	return next(f.firstIDs[index], f.stride*f.numberOf(entity))
}

// changesFor covers all the steps of the item's entity, whose rows and objects are there before the first.
func (f *workflow) changesFor(item stack.Item) changes {
	var c changes
	number := f.numberOf(item.Group)
	for i, s := range f.steps {
		id := f.idOf(i, item.Group)
		amount, _ := nextAmount(s.amount, number) // A step need not have one.
		if i == item.Step-1 {
			id, amount = item.ID, item.Amount
		}
		c.names = append(c.names, swap{s.Group, s.group, item.Group, true}, swap{s.ID, s.id, id, true})
		for k, path := range s.Unique {
			c.names = append(c.names, swap{path, s.unique[k], next(s.unique[k], f.stride*number), true})
		}
		c.amounts = append(c.amounts, swap{s.Amount, s.amount, amount, true})
	}
	return c
}
