package engine

import (
	"context"
	"time"

	"github.com/aftermath/aftermath/internal/backend"
)

// scheduler runs handlers in lockstep with the clock. At most one is ever computing: every other
// waits in a call or a sleep until its turn, so a run repeats itself.
type scheduler struct {
	*scene
	retries *retries
	invoker *invoker
	turns   []Turn
}

// Turn is a choice between two invocations that both waited with a call.
type Turn struct {
	// Chosen is 0 for the older invocation.
	Chosen int
	// Call is the index, in the journal, of the call that went ahead.
	Call int
}

// Turns returns the choices that the run made between overlapping invocations.
func (r *Run) Turns() []Turn { return r.scheduler.turns }

func (s *scheduler) runUntil(ctx context.Context, until time.Time) error {
	for {
		if err := ctx.Err(); err != nil {
			return err
		}
		if until.IsZero() && len(s.timers)+len(s.invoker.running)+len(s.invoker.deferred) == 0 {
			if stuck, err := s.retries.onlyCyclingLeft(ctx); stuck || err != nil {
				return err
			}
		}
		due := s.nextDue()
		began, err := s.beginNext(ctx, backend.Sooner(due, until))
		switch {
		case err != nil:
			return err
		case began:
			continue
		case due.IsZero() || !until.IsZero() && due.After(until):
			return s.advanceTo(ctx, until)
		}
		if err := s.step(ctx, due); err != nil {
			return err
		}
	}
}

// finishRunning lets the running invocations end, and starts no other.
func (s *scheduler) finishRunning(ctx context.Context) error {
	for len(s.invoker.running) > 0 {
		if err := s.step(ctx, s.nextDue()); err != nil {
			return err
		}
	}
	return nil
}

// nextDue is when the first timer fires or invocation goes on, and zero if there is neither.
func (s *scheduler) nextDue() time.Time {
	due := s.timers.next()
	for _, inv := range s.invoker.running {
		due = backend.Sooner(due, inv.due)
	}
	return due
}

// beginNext starts an invocation that is due by the limit, if there is room for one.
func (s *scheduler) beginNext(ctx context.Context, limit time.Time) (bool, error) {
	if len(s.invoker.running) >= max(1, s.settings.Parallel) {
		return false, nil
	}
	// A fault that starts or ends now comes before any delivery.
	if s.timers.dueBy(s.Now()) {
		return false, nil
	}
	if len(s.invoker.deferred) > 0 {
		next := s.invoker.deferred[0]
		s.invoker.deferred = s.invoker.deferred[1:]
		return true, s.invoker.begin(ctx, next)
	}
	next, err := s.deployment.Next(ctx, limit)
	s.flush()
	if err != nil || next == nil {
		return false, err
	}
	if err := s.advanceTo(ctx, s.Now()); err != nil {
		return false, err
	}
	return true, s.invoker.begin(ctx, next)
}

// step does the one thing that is due first.
func (s *scheduler) step(ctx context.Context, due time.Time) error {
	if s.timers.dueBy(due) {
		fire := s.timers.pop().fire
		if err := s.advanceTo(ctx, due); err != nil {
			return err
		}
		return fire(ctx)
	}
	inv := s.chooseInvocation()
	if err := s.advanceTo(ctx, inv.due); err != nil {
		return err
	}
	return inv.resume(ctx)
}

func (s *scheduler) chooseInvocation() *invocation {
	running, chosen := s.invoker.running, 0
	for i, inv := range running {
		best := running[chosen]
		if inv.due.Before(best.due) || inv.due.Equal(best.due) && inv.waitingSince < best.waitingSince {
			chosen = i
		}
	}
	if s.settings.Parallel == 0 && len(running) == 2 && running[0].inCall && running[1].inCall {
		if len(s.turns) < len(s.settings.Turns) {
			chosen = s.settings.Turns[len(s.turns)] & 1
		}
		s.turns = append(s.turns, Turn{chosen, len(s.journal.Calls)})
	}
	return running[chosen]
}
