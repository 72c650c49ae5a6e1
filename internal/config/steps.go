package config

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/aftermath/aftermath/internal/yamlfile"
	"github.com/aftermath/aftermath/stack"
)

// readWorkflow reads an entry with steps. Each step comes out with all its settings.
func (l *loader) readWorkflow(p keyPath, w work) (stack.Work, error) {
	switch {
	case w.Sample != nil:
		return stack.Work{}, l.errorAt(p.and("sample"), "an entry has either a sample or steps: make this sample one of the steps")
	case len(w.Steps) < 2 || len(w.Steps) > maxSteps:
		return stack.Work{}, l.errorAt(p.and("steps"), "steps needs from 2 to %d entries, not %d", maxSteps, len(w.Steps))
	}
	var flow stack.Work
	var read []stepValues
	for i, step := range w.Steps {
		here := p.and(at("steps", i)...)
		entry, values, err := l.readStep(here, step, w)
		if err != nil {
			return stack.Work{}, err
		}
		if err := l.checkStep(here, entry, values, read); err != nil {
			return stack.Work{}, err
		}
		if step.ID == "" && w.ID == "" && entry.ID != "" {
			l.app.Assumptions = append(l.app.Assumptions, fmt.Sprintf("the work id of step %d, to %s, is taken to be %s", i+1, entry.To, entry.ID))
		}
		flow.Steps, read = append(flow.Steps, entry), append(read, values)
	}
	for _, path := range w.Unique {
		if !slices.ContainsFunc(flow.Steps, func(step stack.Work) bool { return slices.Contains(step.Unique, path) }) {
			return stack.Work{}, l.errorAt(p.and("unique"), "no step's sample has %q", path)
		}
	}
	return flow, nil
}

// stepValues are what a step's paths lead to.
type stepValues struct{ id, entity string }

func (l *loader) readStep(p keyPath, step, entry work) (stack.Work, stepValues, error) {
	if step.Steps != nil {
		return stack.Work{}, stepValues{}, l.errorAt(p.and("steps"), "a step cannot have steps of its own")
	}
	step.To, step.ID, step.Group = cmp.Or(step.To, entry.To), cmp.Or(step.ID, entry.ID), cmp.Or(step.Group, entry.Group)
	step.Version, step.Amount = cmp.Or(step.Version, entry.Version), cmp.Or(step.Amount, entry.Amount)
	if l.outline.Bucket(step.To) != nil {
		step.Key = cmp.Or(step.Key, entry.Key)
	}
	if step.Attributes == nil {
		step.Attributes = entry.Attributes
	}
	sample, err := l.readMessage(p, &step)
	if err != nil {
		return stack.Work{}, stepValues{}, err
	}
	if step.Group == "" {
		return stack.Work{}, stepValues{}, l.errorAt(p, "steps need `group:`, the path of the field that names their entity%s",
			yamlfile.Hint("", Paths(sample)))
	}
	text := func(path string) string { return ValueAt(sample, strings.Split(path, ".")...).Scalar() }
	for _, path := range entry.Unique {
		if text(path) != "" && !slices.Contains(step.Unique, path) {
			step.Unique = append(step.Unique, path)
		}
	}
	switch step.ID {
	case step.Group:
		step.ID = "" // The entity's id cannot tell its events apart, so they get ids that are not in their bodies.
	case "":
		step.ID = proposeEventID(sample, step.Group)
	}
	read, err := l.checkedWork(p, step, sample)
	return read, stepValues{id: text(step.ID), entity: text(step.Group)}, err
}

// proposeEventID takes only a field that is named as an event's id: other ids are often shared among steps.
func proposeEventID(sample *yamlfile.Node, group string) string {
	return only(fields(sample, group), func(f field) bool { return f.isID() && f.has([]string{"event", "message"}) })
}

func (l *loader) checkStep(p keyPath, step stack.Work, values stepValues, earlier []stepValues) error {
	for i, other := range earlier {
		if other.entity != values.entity {
			return l.errorAt(p.and("sample"), "the steps must be of one entity, but %s is %q here and %q in step %d",
				step.Group, values.entity, other.entity, i+1)
		}
		if values.id != "" && other.id == values.id {
			return l.errorAt(p.and("sample"), "step %d has the work id %q too: give each step its own or, "+
				"if the steps do share %s, list it under `unique` and leave `id` out", i+1, values.id, step.ID)
		}
	}
	return nil
}
