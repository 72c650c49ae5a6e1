package engine

import (
	"errors"
	"slices"
	"time"

	"github.com/aftermath/aftermath/internal/reconcile"
	"github.com/aftermath/aftermath/ledger"
	"github.com/aftermath/aftermath/stack"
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
				if batch, err = r.producer.reordered(batch[0]); err != nil {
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
			r.crew.thaw(ctx)
		}
		if err := r.takeInventory(ctx); err != nil {
			return nil, err
		}
		return r.Journal(), nil
	})
}
