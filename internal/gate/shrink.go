package gate

import (
	"slices"

	"github.com/aftermath/aftermath/faults"
	"github.com/aftermath/aftermath/internal/backend"
	"github.com/aftermath/aftermath/ledger"
)

// reruns is how often a schedule is run again before its findings are called flaky.
const reruns = 4

// showing is the findings that one schedule shows.
type showing struct {
	on       *stage
	trial    *trial
	findings []ledger.Finding
	flaky    bool
	// failed are the runs, of those made in shrinking, that showed an error.
	failed []*trial
}

func (c *showing) shownBy(t *trial) bool {
	if t.verdict() == ledger.Fail {
		c.failed = append(c.failed, t)
	}
	return t.err == nil && !slices.ContainsFunc(c.findings, func(f ledger.Finding) bool { return !t.shows(f) })
}

// shrink takes away one thing at a time, for as long as every finding still shows, and then sees
// whether the result repeats itself.
func (c *showing) shrink() {
	if c.on.engine.Lacks(backend.Search) != "" || c.on.engine.RealTime() || !c.on.reference.Sound() {
		return
	}
	for skip := 0; !c.on.stopped(); {
		smaller := c.on.simplifications(c.trial.schedule)
		if skip >= len(smaller) {
			break
		}
		if !c.on.standsAlone(smaller[skip]) {
			skip++
		} else if t := c.on.tryAll(smaller[skip : skip+1])[0]; c.shownBy(t) {
			c.trial = t
		} else {
			skip++
		}
	}
	for _, t := range c.on.tryAll(slices.Repeat([]schedule{c.trial.schedule}, reruns)) {
		if !c.shownBy(t) && !c.on.stopped() {
			c.flaky = true
		}
	}
}

// simplifications lists the schedules that have one fault, condition, item or step fewer.
func (t *target) simplifications(s schedule) []schedule {
	var all []schedule
	for i := range s.Faults {
		smaller := s
		smaller.Faults = slices.Delete(slices.Clone(s.Faults), i, i+1)
		all = append(all, smaller)
	}
	for _, c := range s.conditions() {
		if smaller := s; c.without != nil {
			c.without(&smaller)
			all = append(all, smaller)
		}
	}
	for i, index := range slices.Backward(s.Items) {
		if index == wait || slices.ContainsFunc(s.Faults, func(f faults.Fault) bool { return slices.Contains(f.Items, t.item(index).ID) }) {
			continue
		}
		smaller := s
		if smaller.Items = tidy(slices.Delete(slices.Clone(s.Items), i, i+1)); len(smaller.Items) > 0 {
			all = append(all, smaller)
		}
	}
	return all
}
