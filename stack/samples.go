package stack

import "cmp"

// Samples returns the work itself or, of a workflow, its steps with the settings that they take from it.
func (w Work) Samples() []Work {
	if len(w.Steps) == 0 {
		return []Work{w}
	}
	steps := make([]Work, len(w.Steps))
	for i, step := range w.Steps {
		step.To, step.ID, step.Group = cmp.Or(step.To, w.To), cmp.Or(step.ID, w.ID), cmp.Or(step.Group, w.Group)
		step.Version, step.Amount = cmp.Or(step.Version, w.Version), cmp.Or(step.Amount, w.Amount)
		if step.Unique == nil {
			step.Unique = w.Unique
		}
		if step.Attributes == nil {
			step.Attributes = w.Attributes
		}
		steps[i] = step
	}
	return steps
}

// Samples lists every kind of message that enters the app: its work, with each workflow's steps in its place.
func (a App) Samples() []Work {
	var all []Work
	for _, w := range a.Work {
		all = append(all, w.Samples()...)
	}
	return all
}
