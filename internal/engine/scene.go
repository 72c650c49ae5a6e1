package engine

import (
	"context"
	"time"

	"github.com/aftermath/aftermath/internal/backend"
	"github.com/aftermath/aftermath/internal/reconcile"
	"github.com/aftermath/aftermath/internal/tap"
	"github.com/aftermath/aftermath/ledger"
	"github.com/aftermath/aftermath/stack"
)

const (
	// startOfDay keeps a run's first hour, and so its first day, whole: handlers put both in keys.
	startOfDay = time.Hour + 7*time.Second
	// usualCallCost is how much simulated time each call takes.
	usualCallCost = 5 * time.Millisecond
)

// scene is what all the parts of a run share: the deployed stack, its time and its journal.
type scene struct {
	*recorder
	subject    *Subject
	app        stack.App
	settings   Settings
	variant    reconcile.Variant // empty unless this is a clean run
	callCost   time.Duration
	deployment backend.Deployment
	world      *tap.World
	timers     timers
}

// newScene has yet to be deployed.
func (s *Subject) newScene(settings Settings, v reconcile.Variant) *scene {
	callCost, start := usualCallCost, s.engine.Day().Add(startOfDay)
	if settings.BeforeMidnight > 0 {
		start = s.engine.Day().Add(24*time.Hour - settings.BeforeMidnight)
	}
	if shift := otherDates[v]; shift > 0 {
		start, callCost, settings.Seed = start.Add(shift), 3*callCost+137*time.Microsecond, int64(shift)
	}
	if s.engine.RealTime() {
		// A later second is all that a real clock can offer for another date.
		start = time.Now().Add(min(otherDates[v], 1337*time.Millisecond))
	}
	recorder := &recorder{
		clock: backend.NewClock(start), keepsMetrics: v == "", sendOrder: map[string]int{}, bodies: map[string][]string{},
	}
	recorder.journal = ledger.Journal{
		Start: recorder.Now(), ReorderedKeys: settings.ReorderKeys, Overnight: settings.BeforeMidnight > 0 && !s.engine.RealTime(),
	}
	return &scene{recorder: recorder, subject: s, app: s.app, settings: settings, variant: v, callCost: callCost}
}

// Held lists the copies that the transport holds, with their bodies.
func (s *scene) Held(ctx context.Context) ([]backend.Held, error) {
	defer s.flush()
	return s.deployment.Inventory(ctx)
}

// advanceTo moves the clock. In real time it also waits for the machine's, and catches up with it.
func (s *scene) advanceTo(ctx context.Context, t time.Time) error {
	s.clock.AdvanceTo(t)
	if !s.subject.engine.RealTime() {
		return nil
	}
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(time.Until(s.Now())):
		s.clock.AdvanceTo(time.Now())
		return nil
	}
}

func (s *scene) decode(w *worker, request *tap.Request) *tap.Call {
	call := s.world.Decode(request)
	call.Sites = w.sites.OfCall(request.Frames)
	return call
}
