package onboard

import (
	"context"
	"slices"
	"time"
)

// What a search may spend is counted in invocations, since one run of a long chain costs as much as many of a short one.
const (
	// invocations are for one candidate.
	invocations = 120
	// patience is for getting further, once there is a run that the gate could judge.
	patience = 25
)

// leastTime is what a search gets however small the budget, since the first consumer needs one to be ready.
const leastTime = 30 * time.Second

// search works on one candidate: it runs, reads what was missing, proposes again, and keeps what got further.
type search struct {
	*app
	guesser
	ctx  context.Context
	cost int
	// start is when it began. A handler that is slow to load would take many minutes to use up the invocations.
	start time.Time
	// open is set while the sample may be changed.
	open bool
	// shapes are values of the source's types, and of their parts.
	shapes []*node
}

func (a *app) searching(ctx context.Context, g guesser) *search {
	return &search{app: a, guesser: g, ctx: ctx}
}

// idea is a change that might take the handlers further.
type idea func(plan) plan

// pursue changes a real message only if no seed makes it do.
func (s *search) pursue(p plan) trial {
	e := p.last()
	read, _ := s.fit(e.sample)
	s.open = e.guessed || read == 0
	p = p.inventingAll(slot{document: inAttributes})
	for _, path := range leaves(e.sample) {
		if e.guessed && (e.rule == nil || path[0] == "detail") {
			p = p.inventing(guess{slot: slot{inSample, path}})
		}
	}
	t := s.explore(p)
	if !t.sound() && !s.open && !t.hopeless() {
		s.open = true
		if changed := s.explore(t.plan); changed.compare(t) > 0 {
			return changed
		}
	}
	return t
}

func (s *search) run(p plan) trial {
	t := s.try(s.ctx, p, s.open)
	if s.cost == 0 {
		s.start = time.Now() // after any install
	}
	s.cost += max(1, len(t.invoked))
	return t
}

func (s *search) spent(t trial) bool {
	const share = 3
	isLate := s.budget > 0 && time.Since(s.start) > max(s.budget/share, leastTime)
	return s.cost >= invocations || isLate || t.hopeless() || s.ctx.Err() != nil
}

// lead is a trial that took a path of its own, with the ideas that have yet to be tried on it.
type lead struct {
	trial
	ideas []idea
}

// explore returns the furthest trial that ideas lead to. One idea alone often only trades an error for another, so it
// follows every new path, the furthest first.
func (s *search) explore(p plan) trial {
	furthest := s.fill(s.run(p))
	leads, seen := []*lead{{furthest, s.ideas(furthest)}}, map[string]bool{furthest.path(): true}
	for gained := s.cost; !s.spent(furthest) && (!furthest.sound() || s.cost < gained+patience); {
		leads = slices.DeleteFunc(leads, func(l *lead) bool {
			outrun := furthest.sound() && l.compare(furthest) < 0 && shared(l.calls, furthest.calls) == len(l.calls)
			return len(l.ideas) == 0 || outrun
		})
		if len(leads) == 0 {
			break
		}
		from := slices.MaxFunc(leads, func(a, b *lead) int { return a.compare(b.trial) })
		next := s.fill(s.run(from.ideas[0](from.plan)))
		from.ideas = from.ideas[1:]
		if next.compare(furthest) > 0 {
			furthest, gained = next, s.cost
		} else if next.err != nil || seen[next.path()] || len(next.calls) < len(from.calls) {
			continue
		}
		seen[next.path()], leads = true, slices.Insert(leads, 0, &lead{next, s.ideas(next)})
	}
	return furthest
}

// ideas starts with the values that the handlers blame, and goes on to what they did not find.
func (s *search) ideas(t trial) []idea {
	blamed, others := s.revisions(t)
	return slices.Concat(blamed, s.needs(t), others)
}
