package gate

import (
	"fmt"
	"slices"
	"time"

	"github.com/aftermath/aftermath/faults"
	"github.com/aftermath/aftermath/stack"
)

// This file has the schedules for what goes wrong between the steps of one entity.

const reorderScenario = "reorder"

// playReorders moves each step past its neighbour, to the front and to the back, as far as the sources may.
// It sends each order in one go, and then with each step dealt with before the next.
func playReorders(st *stage) string {
	if st.flow == nil {
		return "the work has no steps"
	}
	var all []schedule
	for _, order := range st.flow.reorderings(st.subject.App().Stack) {
		together, apart := st.schedule(), st.schedule()
		together.Items, apart.Items = nil, nil
		for _, step := range order {
			together.Items = append(together.Items, indexOf(middleEntity, step))
			apart.Items = append(apart.Items, indexOf(middleEntity, step), wait)
		}
		apart.Items = tidy(apart.Items)
		all = append(all, together, apart)
	}
	st.require(all...)
	return "the source keeps an entity's steps in order"
}

func (w *workflow) reorderings(s stack.Stack) [][]int {
	var steps []int
	for i := range w.steps {
		steps = append(steps, i+1)
	}
	var all [][]int
	for from, step := range steps {
		others := slices.Delete(slices.Clone(steps), from, from+1)
		for _, to := range []int{min(from+1, len(others)), 0, len(others)} {
			passed := others[min(from, to):max(from, to)]
			order := slices.Insert(slices.Clone(others), to, step)
			kept := slices.ContainsFunc(passed, func(other int) bool { return w.keptInOrder(s, step, other) })
			if len(passed) > 0 && !kept && !slices.ContainsFunc(all, func(known []int) bool { return slices.Equal(known, order) }) {
				all = append(all, order)
			}
		}
	}
	return all
}

// keptInOrder is true of two steps that enter at one place, which takes them in the order in which they happen.
// Further down a stack, it is a failure and its retry that reorder them.
func (w *workflow) keptInOrder(s stack.Stack, a, b int) bool {
	to := w.steps[a-1].items[0].To
	if to != w.steps[b-1].items[0].To {
		return false
	}
	if queue := s.Queue(to); queue != nil {
		return queue.FIFO
	}
	if topic := s.Topic(to); topic != nil {
		return topic.FIFO
	}
	return s.Bus(to) == nil && s.Function(to) == nil
}

// probeEarlyCalls sends the step before the one ahead of it, and aims at the calls that the two make only then, such as
// the one that stores an early cancel.
func (st *stage) probeEarlyCalls() (probes []probe) {
	if st.step < 2 || st.step < st.lastStep || st.flow.keptInOrder(st.subject.App().Stack, st.step-1, st.step) {
		return nil
	}
	s, previous := st.schedule(), st.flow.steps[st.step-2]
	s.Items = tidy(append(st.flow.history(st.step-2, true, middleEntity), wait, st.middleIndex(), wait, previous.middleIndex()))
	sites := st.attempt(s)[0].sites
	for _, aim := range []*target{st.target, previous} {
		known := map[callName]bool{}
		for _, site := range aim.sites {
			known[callAt(site)] = true
		}
		for _, site := range sites {
			if at := callAt(site); !known[at] && at.occurrence <= maxOccurrences && slices.Contains(site.Entry.Items, aim.middle()) {
				known[at] = true
				for _, f := range faultsAt(site, aim.middle()) {
					p := probeAt(site, f)
					p.way.items = s.Items
					probes = append(probes, p)
				}
			}
		}
	}
	return probes
}

// staleRepeats bring the step back just after the next one: as the last thing that happens to its entity,
// and with the rest still to come.
func (st *stage) staleRepeats(again func(item string, after time.Duration) faults.Fault) []schedule {
	if st.step == st.lastStep || 2*st.flow.pause >= st.subject.App().Horizon() {
		return nil
	}
	var all []schedule
	for _, last := range appendNew([]int{st.step + 1}, st.lastStep) {
		s := st.schedule()
		// The next step gets one pause to itself, and the repeat another.
		s.Faults = []faults.Fault{again(st.middle(), 2*st.flow.pause)}
		s.Items = st.flow.history(last, true, middleEntity)
		next := slices.Index(s.Items, indexOf(middleEntity, st.step+1))
		s.Items = tidy(slices.Insert(s.Items, next+1, wait))
		all = append(all, s)
	}
	return all
}

// overlapNeighbours runs the step and the next at the same time, in one function or in two.
func (st *stage) overlapNeighbours() {
	if st.step == st.lastStep {
		return
	}
	next := st.flow.steps[st.step]
	s := st.schedule(faults.Overlap(st.middle(), next.middle()))
	s.Items = append(st.only(middleEntity), next.middleIndex())
	if !st.flow.sameWay(st.step, next.step) {
		if trials := st.attempt(s); len(trials[0].unfired()) == 0 {
			st.interleave(trials)
		} else if !st.flow.keptInOrder(st.subject.App().Stack, st.step, next.step) {
			st.notes = appendNew(st.notes, fmt.Sprintf("Steps %d and %d were not overlapped: no two of their deliveries came at once.", st.step, next.step))
		}
		return
	}
	for _, c := range st.consumers {
		if c.canOverlap() && c.hasEffects {
			s.Faults = []faults.Fault{faults.Overlap(st.middle(), next.middle()).In(c.ID)}
			st.interleave(st.attempt(s))
		}
	}
}

// otherStepFault is aimed at another step of the entity that a combination has in focus.
func (d dice) otherStepFault() faults.Fault {
	entity := slices.IndexFunc(d.items, func(item stack.Item) bool { return item.ID == d.focus })
	other := draw(d, slices.Delete(slices.Clone(d.flow.steps), d.step-1, d.step))
	d.stage, d.focus = &stage{gate: d.gate, target: other}, other.items[entity].ID
	if len(other.sites) == 0 || d.chance(50) {
		return d.deliveryFault()
	}
	return d.callFault()
}
