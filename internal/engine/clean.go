package engine

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/aftermath/aftermath/internal/host"
	"github.com/aftermath/aftermath/internal/reconcile"
	"github.com/aftermath/aftermath/internal/tap"
	"github.com/aftermath/aftermath/internal/work"
	"github.com/aftermath/aftermath/ledger"
	"github.com/aftermath/aftermath/stack"
)

// Background work gets this much real time to show itself after a thaw. It gets more when the
// handler has had no effect at all, since then it is the likeliest explanation.
const (
	thawQuiet         = 200 * time.Millisecond
	thawQuietNoEffect = 1500 * time.Millisecond
	maxThawQuiet      = 5 * time.Second
	maxThawSteps      = 50
)

// otherDates differ from a run's usual start in every unit that they can.
var otherDates = map[reconcile.Variant]time.Duration{
	reconcile.FarDate:  403*24*time.Hour + 13*time.Hour + 17*time.Minute + 23337123*time.Microsecond,
	reconcile.NearDate: 25*time.Hour + 17*time.Minute + 23337123*time.Microsecond,
}

// otherLag is how long work waits on those dates, so that a stored delay shows as noise.
const otherLag = 2345 * time.Millisecond

// variantSettings are those of the clean runs that differ from the plain one in a setting.
var variantSettings = map[reconcile.Variant]Settings{
	reconcile.Reseeded: {Seed: 7919},
	reconcile.Cold:     {ColdStarts: true},
	reconcile.Evening:  {BeforeMidnight: 6 * time.Minute},
}

// cleanRun is a reconcile.CleanRuns.
func (s *Subject) cleanRun(items []stack.Item, v reconcile.Variant) (*ledger.Journal, error) {
	return s.journals.get(reconcile.RunName(items, v), func() (j *ledger.Journal, err error) {
		if v == reconcile.Reseeded && s.engine.RealTime() {
			return nil, reconcile.ErrNoSuchRun // A real clock never shows the same times again.
		}
		ctx := s.engine.ctx
		r, err := s.start(ctx, s.cleanOn, variantSettings[v], v)
		if err != nil {
			return nil, err
		}
		defer func() { err = errors.Join(err, r.Close()) }()

		size := 1
		if v == reconcile.Batched {
			size = len(items)
		}
		for batch := range slices.Chunk(items, size) {
			if v == reconcile.Reordered {
				if batch, err = r.reordered(batch[0]); err != nil {
					return nil, err
				}
			}
			if err := r.Send(ctx, batch...); err != nil {
				return nil, err
			}
			if otherDates[v] > 0 && !s.engine.RealTime() {
				r.clock.AdvanceTo(r.Now().Add(otherLag))
			}
			if err := r.RunUntil(ctx, time.Time{}); err != nil {
				return nil, err
			}
		}
		if v == reconcile.Thawed {
			r.thaw(ctx)
		}
		if err := r.takeInventory(ctx); err != nil {
			return nil, err
		}
		return r.Journal(), nil
	})
}

// reordered enters an item in the journal as it is, and returns it with its JSON keys in another order.
func (r *Run) reordered(item stack.Item) ([]stack.Item, error) {
	item, err := r.admit(item)
	item.Body = work.WithKeysReversed(item.Body)
	return []stack.Item{item}, err
}

// thaw lets frozen processes run on, and records their calls as late.
func (r *Run) thaw(ctx context.Context) {
	quiet := thawQuietNoEffect
	for _, c := range r.journal.Calls {
		if slices.ContainsFunc(c.Entries, func(e ledger.Entry) bool { return e.Class != ledger.Read && e.Class != ledger.Telemetry }) {
			quiet = thawQuiet
		}
	}
	// On a busy machine, background work is as slow as the handler was.
	quiet = max(quiet, min(2*r.longestWait, maxThawQuiet))
	for _, w := range r.idle {
		w.process.Thaw()
		for range maxThawSteps {
			signal, err := r.listen(ctx, w, quiet)
			if err != nil || signal.request == nil && signal.event.Kind != host.Sleeping {
				break
			}
			if signal.request == nil {
				r.clock.AdvanceTo(signal.event.Until)
				w.process.SetTime(r.clock.Now())
				signal.event.Wake()
				continue
			}
			call := r.decode(w, signal.request)
			call.Late = true
			w.last.attribution.Assign(&call.Call, false)
			response := call.Apply(tap.Options{})
			r.recordCall(w.last, call)
			signal.request.Answer(response)
		}
	}
}
