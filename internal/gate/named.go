package gate

import (
	"fmt"
	"slices"
	"time"

	"github.com/aftermath/aftermath/faults"
	"github.com/aftermath/aftermath/internal/backend"
	"github.com/aftermath/aftermath/ledger"
	"github.com/aftermath/aftermath/stack"
)

// stoppage is how long a function is held at zero concurrency.
const stoppage = 10 * time.Minute

// forEach gathers the schedules that each consumer gives.
func (st *stage) forEach(give func(consumer) []schedule) []schedule {
	var all []schedule
	for _, c := range st.consumers {
		all = append(all, give(c)...)
	}
	return all
}

func playPoison(st *stage) string {
	all := st.forEach(func(c consumer) []schedule {
		if !c.hasEffects {
			return nil
		}
		return []schedule{
			st.schedule(faults.Poison(st.writer(c)).In(c.ID)),
			st.schedule(faults.Poison(appendNew([]string{st.writer(c)}, st.items[2].ID, st.middle())[:2]...).In(c.ID)),
		}
	})
	if st.entersAfresh() {
		garbage := st.schedule()
		garbage.Items = st.beforeMiddle(garbage.Items, malformed)
		all = append(all, garbage)
	}
	if s := st.subject.App().Stack; slices.ContainsFunc(s.Buckets, func(b stack.Bucket) bool { return st.meetsTestEvent(s, b) }) {
		all = append(all, st.schedule(faults.TestEvent()))
	}
	st.require(all...)
	return ""
}

func playMidBatch(st *stage) string {
	st.require(st.forEach(func(c consumer) []schedule {
		if !c.hasEffects {
			return nil
		}
		return []schedule{st.schedule(faults.FailItem(st.writer(c)).In(c.ID))}
	})...)
	return ""
}

// repeats brings each victim back at once, and just inside the horizon, when a guard's row may be gone.
func (st *stage) repeats(again func(item string, after time.Duration) faults.Fault) []schedule {
	var all []schedule
	for _, victim := range st.victims() {
		late := st.schedule(again(victim, max(st.subject.App().Horizon()-time.Second, 0)))
		late.Settings.ExpireRows = true
		all = append(all, st.schedule(again(victim, 0)), late)
	}
	return append(all, st.staleRepeats(again)...)
}

func playDuplicates(st *stage) string {
	st.require(st.forEach(func(c consumer) []schedule {
		return st.repeats(func(item string, after time.Duration) faults.Fault {
			return faults.DuplicateDelivery(item, after).In(c.ID)
		})
	})...)
	return ""
}

func playResends(st *stage) string {
	st.require(st.repeats(faults.Resend)...)
	return ""
}

func playZeroConcurrency(st *stage) (skipped string) {
	st.require(st.forEach(func(c consumer) []schedule {
		var gap string
		switch {
		case c.source.Acknowledges != ledger.ByResult:
			gap = st.engine.Lacks(backend.ZeroConcurrencyQueue)
		case c.Async.DeadLetter.To != "" && c.Async.OnFailure.To == "":
			gap = st.engine.Lacks(backend.ZeroConcurrencyDeadLetter)
		}
		if gap != "" {
			skipped = gap
			st.notes = appendNew(st.notes, fmt.Sprintf("Not run in %s: %s, as %s.", st.name, c.ID, gap))
			return nil
		}
		return []schedule{st.schedule(faults.ZeroConcurrency().In(c.ID).For(stoppage))}
	})...)
	return skipped
}

func playDenials(st *stage) string {
	st.require(st.forEach(func(c consumer) []schedule {
		if !c.hasEffects || !c.captures(st.subject.App().Stack) {
			return nil
		}
		return []schedule{st.schedule(faults.Poison(st.middle()).In(c.ID), faults.DenyDestination().In(c.ID))}
	})...)
	return "no asynchronous function or stream has a destination or DLQ to deny"
}

func playReplays(st *stage) string {
	var archives []string
	for _, e := range st.reference.Journal().Events {
		if e.Kind == ledger.Archived {
			archives = appendNew(archives, e.Resource)
		}
	}
	for _, archive := range archives {
		forwards := st.schedule()
		forwards.Replay = archive
		backwards := forwards
		backwards.ReplayBackwards = true
		st.require(forwards, backwards)
	}
	return "no archive takes this work"
}
