package engine

import (
	"context"
	"slices"
	"time"

	"github.com/aftermath/aftermath/internal/backend"
)

// scheduler runs handlers in lockstep with the clock. At most one is ever computing: every other
// waits in a call or a sleep until its turn, so a run repeats itself.
type scheduler struct {
	running []*invocation
	// deferred were taken from the backend in search of an overlap, and have not begun.
	deferred []*backend.Invocation
	idle     []*worker
	timers   []timer // soonest first
	turns    []Turn
	watchdog *time.Timer
	// longestWait is the most real time that a handler has taken over one step.
	longestWait time.Duration
}

type timer struct {
	at   time.Time
	fire func(context.Context) error
	// survivesHealing is false for the start or end of a fault.
	survivesHealing bool
}

// Turn is a choice between two invocations that both waited with a call.
type Turn struct {
	// Chosen is 0 for the older invocation.
	Chosen int
	// Call is the index, in the journal, of the call that went ahead.
	Call int
}

// Turns returns the choices that the run made between overlapping invocations.
func (r *Run) Turns() []Turn { return r.turns }

func (r *Run) after(d time.Duration, t timer) {
	t.at = r.Now().Add(d)
	i := slices.IndexFunc(r.timers, func(other timer) bool { return other.at.After(t.at) })
	if i < 0 {
		i = len(r.timers)
	}
	r.timers = slices.Insert(r.timers, i, t)
}

// RunUntil runs up to a simulated time, or with the zero time until the stack is at rest. It takes no inventory.
func (r *Run) RunUntil(ctx context.Context, until time.Time) error {
	for {
		if err := ctx.Err(); err != nil {
			return err
		}
		if until.IsZero() {
			if stuck, err := r.onlyCyclingLeft(ctx); stuck || err != nil {
				return err
			}
		}
		var due time.Time
		if len(r.timers) > 0 {
			due = r.timers[0].at
		}
		for _, inv := range r.running {
			due = backend.Sooner(due, inv.due)
		}

		began, err := r.beginNext(ctx, backend.Sooner(due, until))
		switch {
		case err != nil:
			return err
		case began:
			continue
		case due.IsZero() || !until.IsZero() && due.After(until):
			return r.advanceTo(ctx, until)
		}
		if err := r.step(ctx, due); err != nil {
			return err
		}
	}
}

// beginNext starts an invocation that is due by the limit, if there is room for one.
func (r *Run) beginNext(ctx context.Context, limit time.Time) (bool, error) {
	if len(r.running) >= max(1, r.settings.Parallel) {
		return false, nil
	}
	// A fault that starts or ends now comes before any delivery.
	if len(r.timers) > 0 && !r.timers[0].at.After(r.Now()) {
		return false, nil
	}
	if len(r.deferred) > 0 {
		next := r.deferred[0]
		r.deferred = r.deferred[1:]
		return true, r.begin(ctx, next)
	}
	next, err := r.deployment.Next(ctx, limit)
	r.flush()
	if err != nil || next == nil {
		return false, err
	}
	if err := r.advanceTo(ctx, r.Now()); err != nil {
		return false, err
	}
	return true, r.begin(ctx, next)
}

// step does the one thing that is due first.
func (r *Run) step(ctx context.Context, due time.Time) error {
	if len(r.timers) > 0 && !r.timers[0].at.After(due) {
		fire := r.timers[0].fire
		r.timers = r.timers[1:]
		if err := r.advanceTo(ctx, due); err != nil {
			return err
		}
		return fire(ctx)
	}
	inv := r.chooseInvocation()
	if err := r.advanceTo(ctx, inv.due); err != nil {
		return err
	}
	return inv.resume(ctx)
}

func (r *Run) chooseInvocation() *invocation {
	chosen := 0
	for i, inv := range r.running {
		best := r.running[chosen]
		if inv.due.Before(best.due) || inv.due.Equal(best.due) && inv.waitingSince < best.waitingSince {
			chosen = i
		}
	}
	if r.settings.Parallel == 0 && len(r.running) == 2 && r.running[0].inCall && r.running[1].inCall {
		if len(r.turns) < len(r.settings.Turns) {
			chosen = r.settings.Turns[len(r.turns)] & 1
		}
		r.turns = append(r.turns, Turn{chosen, len(r.journal.Calls)})
	}
	return r.running[chosen]
}

// advanceTo moves the clock. In real time it also waits for the machine's, and catches up with it.
func (r *Run) advanceTo(ctx context.Context, t time.Time) error {
	r.clock.AdvanceTo(t)
	if !r.subject.engine.RealTime() {
		return nil
	}
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(time.Until(r.Now())):
		r.clock.AdvanceTo(time.Now())
		return nil
	}
}
