package gate

import (
	"math/rand/v2"
	"slices"
	"time"

	"github.com/aftermath/aftermath/faults"
	"github.com/aftermath/aftermath/internal/embedded"
)

const (
	// searchWave is how many combinations are run side by side, at the most.
	searchWave = 32
	// searchOutage outlasts an SDK's retries, and one retry by Lambda.
	searchOutage = 90 * time.Second
	// overnightDelay has midnight in its middle, and room for the longest batching window before that.
	overnightDelay = 12 * time.Minute
)

func playSearch(st *stage) string {
	if len(st.sites) == 0 {
		return "the clean run makes no call at which to aim"
	}
	total, size := st.Runs, searchWave
	// The budget is looked at between waves, and is shared by all the work.
	budget := st.Budget / time.Duration(len(st.subject.App().Samples()))
	if st.Budget > 0 {
		size = min(size, 2*cap(st.slots))
	}
	if total == 0 && st.Budget == 0 {
		total = DefaultRuns
	}
	started := time.Now()
	staples := st.staples()
	var wave []schedule
	for i, s := range staples {
		if st.mine(i) {
			wave = append(wave, s)
		}
	}
	st.attempt(wave...)
	for index := 0; (total == 0 || index < total) && !st.stopped() && (st.Budget == 0 || time.Since(started) < budget); {
		for wave = nil; len(wave) < size && (total == 0 || index < total); index++ {
			if st.mine(len(staples) + index) {
				wave = append(wave, st.combination(index))
			}
		}
		st.attempt(wave...)
	}
	return "no combination that falls to this shard could be formed"
}

// staples are combinations too likely to find something to be left to the seed.
func (st *stage) staples() []schedule {
	last := st.last()
	elsewhere := st.schedule(faults.DuplicateDelivery(st.middle(), time.Second))
	elsewhere.Settings.ColdStarts = true
	rewritten := st.schedule(faults.Resend(st.middle(), time.Second))
	rewritten.Settings.ReorderKeys = true
	regrouped := st.schedule(faults.FailItem(st.middle()))
	regrouped.Settings.Choices.MaxBatch = 2
	twiceInBatch := st.schedule()
	twiceInBatch.Items = st.beforeMiddle(twiceInBatch.Items, st.middleIndex())
	amongFresh := twiceInBatch
	amongFresh.Settings.Choices.MaxBatch = 2
	delay := min(overnightDelay, st.subject.App().Horizon()*9/10)
	overnight := st.schedule(faults.DuplicateDelivery(st.middle(), delay))
	overnight.Settings.BeforeMidnight = delay / 2
	return []schedule{
		elsewhere, rewritten, regrouped, amongFresh, twiceInBatch, overnight,
		st.schedule(faults.Reorder()),
		st.schedule(faults.DuplicateDelivery(last, 0), faults.StaleRead().Of(last)),
		st.schedule(faults.FailItem(st.items[0].ID)),
		st.schedule(faults.FailItem(last)),
	}
}

// dice draws the parts of one combination.
type dice struct {
	*rand.Rand
	*stage
	// focus is the item that most faults hit, since faults on different items rarely interact.
	focus string
}

func draw[T any](d dice, from []T) T { return from[d.IntN(len(from))] }

func (d dice) chance(percent int) bool { return d.IntN(100) < percent }

// combination depends on the seed and its index alone, so shards agree on it.
func (st *stage) combination(index int) schedule {
	d := dice{Rand: rand.New(rand.NewPCG(uint64(st.Seed), uint64(st.step)<<32|uint64(index))), stage: st}
	d.focus = draw(d, st.items).ID
	s := st.schedule()
	s.Settings.Seed = d.Int64N(1 << 20)
	for range 2 + d.IntN(2) {
		f := d.callFault()
		if d.chance(40) {
			f = d.deliveryFault()
		}
		if !slices.ContainsFunc(s.Faults, func(known faults.Fault) bool { return known.Kind == f.Kind && known.Operation == f.Operation }) {
			s.Faults = append(s.Faults, f)
		}
	}
	if st.flow != nil && d.chance(60) {
		s.Faults = append(s.Faults, d.otherStepFault())
	}
	d.vary(&s)
	return s
}

func (d dice) item() string {
	if d.chance(70) {
		return d.focus
	}
	return draw(d, d.items).ID
}

func (d dice) callFault() faults.Fault {
	site, item := draw(d, d.sites), d.item()
	f := draw(d, faultsAt(site, item))
	switch {
	case d.chance(10):
		slow := faults.Slow(d.subject.App().Stack.Function(site.Function).Timeout / 2).Times(1)
		slow.Aim = f.Aim
		return slow
	case d.chance(5):
		return faults.Outage(site.Entry.Resource).For(searchOutage)
	case d.chance(35):
		return f.OnAttempt(2)
	}
	return f
}

func (d dice) deliveryFault() faults.Fault {
	c, item := draw(d, d.consumers), d.item()
	// A repeat that came late, and then met other faults, would land beyond the horizon.
	soon := min(draw(d, []time.Duration{0, time.Second, 30 * time.Second}), d.subject.App().Horizon()/4)
	choices := []faults.Fault{
		faults.DuplicateDelivery(item, soon).In(c.ID), faults.Resend(item, soon), faults.FailItem(item).In(c.ID),
		faults.Poison(item).In(c.ID), faults.ThrottleInvoke().Of(item).In(c.ID), faults.Reorder(),
	}
	if c.canOverlap() {
		choices = append(choices, faults.Overlap(item).In(c.ID), faults.Overlap(appendNew([]string{item}, draw(d, d.items).ID)...).In(c.ID))
	}
	return draw(d, choices)
}

// vary draws what AWS leaves open.
func (d dice) vary(s *schedule) {
	has := func(like faults.Fault) bool {
		return slices.ContainsFunc(s.Faults, func(f faults.Fault) bool { return f.Kind == like.Kind })
	}
	s.Settings.ColdStarts = d.chance(20)
	s.Settings.ReorderKeys = has(faults.Resend("", 0)) && d.chance(50)
	if has(faults.Overlap()) {
		for range 8 {
			s.Settings.Turns = append(s.Settings.Turns, d.IntN(2))
		}
	}
	choices := &s.Settings.Choices
	choices.ShortBatches, choices.Shuffle = d.chance(35), d.chance(25)
	if d.chance(15) {
		choices.MaxBatch = 1
	}
	if d.chance(20) {
		choices.Alternatives = []string{draw(d, embedded.AlternativesFor(d.subject.App().Stack))}
	}
}
