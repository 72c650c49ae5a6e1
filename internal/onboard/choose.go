package onboard

import (
	"context"
	"slices"
)

// bestSample returns the furthest that any sample for an entrance gets, with all that the handlers were seen to need.
func (a *app) bestSample(ctx context.Context, base plan, e entrance, serial int) trial {
	g := a.guesserFor(e, serial)
	all := a.candidates(e, g)
	var first []trial
	for _, c := range all[:len(all)-1] {
		t := a.try(ctx, base.withEntry(entry{entrance: e, candidate: c}), false)
		if t.hopeless() {
			return a.staticChoice(base, e, all, t)
		}
		if first = append(first, t); t.settled() && !c.doubtful {
			break
		}
	}
	// What is likely on other grounds comes before what merely did not fail.
	slices.SortStableFunc(first, func(a, b trial) int {
		if a.last().doubtful != b.last().doubtful && a.sound() == b.sound() {
			return map[bool]int{true: 1, false: -1}[a.last().doubtful]
		}
		return b.compare(a)
	})
	const pursued = 2
	var plans []plan
	for _, t := range first[:min(len(first), pursued)] {
		plans = append(plans, t.plan)
	}
	placeholder := base.withEntry(entry{entrance: e, candidate: all[len(all)-1]})
	// A handler that fails alike on every sample may fail before it reads one. The placeholder has the fewest values to revise.
	if len(first) > 1 && !slices.ContainsFunc(first, func(t trial) bool { return !t.failed || len(t.calls) > 0 || t.path() != first[0].path() }) {
		if t := a.searching(ctx, g).pursue(placeholder); t.path() == first[0].path() && len(t.reads) == 0 {
			return first[0]
		}
	}
	var furthest trial
	for i, p := range append(plans, placeholder) {
		s := a.searching(ctx, g)
		if t := s.pursue(p); i == 0 || t.compare(furthest) > 0 {
			furthest = t
		}
		if furthest.settled() || furthest.hopeless() || furthest.sound() && !furthest.last().guessed {
			break
		}
	}
	return furthest
}

// staticChoice keeps a trial's failure, with the candidate that would be taken with no run.
func (a *app) staticChoice(base plan, e entrance, all []candidate, failure trial) trial {
	failure.plan = base.withEntry(entry{entrance: e, candidate: likeliest(all)})
	return failure
}

func likeliest(all []candidate) candidate {
	return all[slices.IndexFunc(all, func(c candidate) bool { return !c.doubtful })]
}
