package gate

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/aftermath/aftermath/internal/engine"
	"github.com/aftermath/aftermath/ledger"
	"github.com/aftermath/aftermath/stack"
)

// A workflow is taken one step at a time: the scenarios are aimed at each in turn, as they are at the copies
// of a plain sample. So the number of runs grows with the steps, and not with their orders.

// entityCount leaves room for a healthy entity on each side of the one that faults hit.
const entityCount = 3

// middleEntity is the one that faults hit.
const middleEntity = 1

// workflow is a work with steps.
type workflow struct {
	// steps has a target for each, whose items are its copies for each entity.
	steps []*target
	// pause is long enough for any step to be dealt with.
	pause time.Duration
}

// newWorkflow splits a target of all the items.
func newWorkflow(whole *target, s stack.Stack) *workflow {
	w, count := &workflow{pause: pauseFor(whole.reference.Journal())}, len(whole.items)/entityCount
	for step := 1; step <= count; step++ {
		t := &target{work: whole.work, reference: whole.reference, flow: w, step: step, lastStep: count}
		t.items = slices.DeleteFunc(slices.Clone(whole.items), func(item stack.Item) bool { return item.Step != step })
		t.findConsumers(s)
		w.steps = append(w.steps, t)
	}
	return w
}

// pauseFor is a little more than the longest that an item took in a clean run.
func pauseFor(clean *ledger.Journal) time.Duration {
	var longest time.Duration
	for _, e := range clean.Events {
		for _, inv := range clean.Invocations {
			if e.Kind == ledger.Sent && delivers(inv, e.Items[0]) {
				longest = max(longest, inv.End.Sub(e.At))
			}
		}
	}
	return longest.Truncate(time.Second) + 2*time.Second
}

func delivers(inv ledger.Invocation, item string) bool {
	return slices.ContainsFunc(inv.Attempts, func(a ledger.Attempt) bool { return slices.Contains(a.Items, item) })
}

// indexOf is how a schedule names an entity's copy of a step. Steps count from 1.
func indexOf(entity, step int) int { return (step-1)*itemCount + entity }

func entityAt(index int) int { return index % itemCount }

func stepAt(index int) int { return index/itemCount + 1 }

// history lists the steps from 1 to last of some entities, step by step. It waits between two steps where
// the later could otherwise arrive first, or always if it is to be paced.
func (w *workflow) history(last int, paced bool, entities ...int) []int {
	var indexes []int
	for step := 1; step <= last; step++ {
		if step > 1 && (paced || !w.sameWay(step-1, step)) {
			indexes = append(indexes, wait)
		}
		for _, entity := range entities {
			indexes = append(indexes, indexOf(entity, step))
		}
	}
	return indexes
}

// sameWay is true of steps that enter at one place and reach the same functions.
func (w *workflow) sameWay(a, b int) bool {
	x, y := w.steps[a-1], w.steps[b-1]
	alike := func(c, d consumer) bool { return c.ID == d.ID && c.source == d.source }
	return x.items[0].To == y.items[0].To && slices.EqualFunc(x.consumers, y.consumers, alike)
}

// aims returns a target for each kind of item: plain work itself, or each step of a workflow.
func (t *target) aims() []*target {
	if t.flow == nil {
		return []*target{t}
	}
	return t.flow.steps
}

// takeSites keeps those of a clean run's calls that are the target's own.
func (t *target) takeSites(all []engine.Site) {
	t.sites = slices.DeleteFunc(slices.Clone(all), func(site engine.Site) bool {
		own := func(item stack.Item) bool { return slices.Contains(site.Entry.Items, item.ID) }
		return t.flow != nil && !slices.ContainsFunc(t.items, own)
	})
}

// parts returns the targets on which the scenarios are played. A step is also tried as its entity's last,
// since a later one could hide what it lost or did twice.
func (t *target) parts() []*target {
	var parts []*target
	for _, aim := range t.aims() {
		parts = append(parts, aim)
		if aim.step < aim.lastStep {
			short := *aim
			short.lastStep = aim.step
			parts = append(parts, &short)
		}
	}
	return parts
}

func (t *target) entitiesShareRows() bool {
	return slices.ContainsFunc(t.sites, func(a engine.Site) bool {
		return a.Effect && a.Entry.Key != "" && slices.ContainsFunc(t.sites, func(b engine.Site) bool {
			return a.Entry.Resource == b.Entry.Resource && a.Entry.Key == b.Entry.Key && !slices.Equal(a.Entry.Items, b.Entry.Items)
		})
	})
}

// plays leaves out of a step the scenarios that would only do again what another part of its workflow does.
func (t *target) plays(scenario string) bool {
	if t.flow == nil {
		return true
	}
	if t.lastStep < len(t.flow.steps) {
		return slices.Contains([]string{"mid-batch", "duplicate-delivery", "resend", "sweep"}, scenario)
	}
	switch scenario {
	case reorderScenario, "replay":
		return t.step == 1
	case "zero-concurrency", "destination-denied":
		return t.entersAfresh()
	}
	return true
}

// entersAfresh is false for a step that goes the same way as an earlier one.
func (t *target) entersAfresh() bool {
	for earlier := 1; earlier < t.step; earlier++ {
		if t.flow.sameWay(earlier, t.step) {
			return false
		}
	}
	return true
}

// fits says why a token's schedule cannot be of this work.
func (t *target) fits(s schedule) error {
	outside := func(index int) bool {
		return index >= 0 && (stepAt(index) > len(t.aims()) || entityAt(index) >= len(t.items))
	}
	if (s.Step > 0) != (t.flow != nil) || s.Step > len(t.aims()) || slices.ContainsFunc(s.Items, outside) {
		return errors.New("the token was made when this work had other steps")
	}
	return nil
}

// skipsAStep is true when an entity gets a step without one that comes before it.
func (s schedule) skipsAStep() bool {
	return slices.ContainsFunc(s.Items, func(index int) bool {
		return stepAt(index) > 1 && !slices.Contains(s.Items, indexOf(entityAt(index), stepAt(index)-1))
	})
}

// overtaking describes the first step that is sent before an earlier one of its entity, if any is.
func (s schedule) overtaking() string {
	for i, index := range s.Items {
		for _, later := range s.Items[i+1:] {
			if later >= 0 && entityAt(later) == entityAt(index) && stepAt(later) < stepAt(index) {
				return fmt.Sprintf("step %d arrives before step %d", stepAt(index), stepAt(later))
			}
		}
	}
	return ""
}

// inOrder sorts a schedule's steps, and leaves its waits where they are.
func inOrder(indexes []int) []int {
	steps := slices.DeleteFunc(slices.Clone(indexes), func(index int) bool { return index < 0 })
	slices.Sort(steps)
	sorted := slices.Clone(indexes)
	for i, index := range indexes {
		if index >= 0 {
			sorted[i], steps = steps[0], steps[1:]
		}
	}
	return sorted
}

// tidy drops the waits at either end, which set nothing apart.
func tidy(indexes []int) []int {
	for len(indexes) > 0 && indexes[0] == wait {
		indexes = indexes[1:]
	}
	for len(indexes) > 0 && indexes[len(indexes)-1] == wait {
		indexes = indexes[:len(indexes)-1]
	}
	return indexes
}

// standsAlone is false when the steps that are left do not pass by themselves, in order and with no fault.
// A run of them could then show a finding only because of the step that it lacks.
func (st *stage) standsAlone(s schedule) bool {
	if !s.skipsAStep() {
		return true
	}
	clean := st.schedule()
	clean.Items = nil
	for _, index := range slices.Compact(slices.Sorted(slices.Values(s.Items))) {
		if index >= 0 {
			clean.Items = append(clean.Items, index, wait)
		}
	}
	t := st.tryAll([]schedule{clean})[0]
	return t.verdict() == ledger.Pass && len(t.Findings) == 0 && t.Ledger.Completed == t.Ledger.Expected
}
