package engine

import (
	"context"
	"slices"

	"github.com/aftermath/aftermath/internal/backend"
	"github.com/aftermath/aftermath/ledger"
	"github.com/aftermath/aftermath/stack"
)

const (
	// cycleReturns is how often a message must come back to a queue with no DLQ to count as endless.
	cycleReturns = 8
	// cycleSlack is how many deliveries an item may have beyond those that AWS's retries explain,
	// before a handler that sends it back itself counts as doing so without end.
	cycleSlack = 25
	// cleanCycleSlack is far larger, since a clean run cannot yet know how widely an item fans out.
	cleanCycleSlack = 2000
)

// retries counts deliveries, to number attempts and to see retries that will never end.
type retries struct {
	tries map[[2]string]*tries // by item and function
	// returns counts, for each message, how often it has come back since the last healing.
	returns map[string]int
	// suspect is set when a count has passed its threshold.
	suspect bool
	// quietUntil is the number of invocations before which no further inventory is worth taking.
	quietUntil int
}

type tries struct {
	total, sinceHealing int
	// queue and message are those of the latest delivery, from which a parked item is redriven.
	queue   string
	message backend.Message
}

func (r *Run) countAttempt(item string, delivery *backend.Invocation, m backend.Message) int {
	if r.tries == nil {
		r.tries, r.returns = map[[2]string]*tries{}, map[string]int{}
	}
	t := r.tries[[2]string{item, delivery.Function}]
	if t == nil {
		t = &tries{}
		r.tries[[2]string{item, delivery.Function}] = t
	}
	t.total++
	t.sinceHealing++
	t.queue, t.message = delivery.Queue, m
	r.suspect = r.suspect || t.sinceHealing >= cycleSlack
	return t.total
}

func (r *Run) countReturns(inv *invocation, attempts []ledger.Attempt) {
	// A fault that will run out is no reason to stop.
	for s := range inv.struck {
		if s.fault.Limit > 0 {
			r.quietUntil = len(r.journal.Invocations) + cycleReturns
			return
		}
	}
	for _, a := range attempts {
		if a.Returned && r.returns != nil {
			r.returns[a.MessageID]++
			r.suspect = r.suspect || r.returns[a.MessageID] >= cycleReturns
		}
	}
}

func (r *Run) forgetReturns() {
	clear(r.returns)
	for _, t := range r.tries {
		t.sinceHealing = 0
	}
}

// onlyCyclingLeft is true when every pending copy is retried without end, or waits behind one that is.
func (r *Run) onlyCyclingLeft(ctx context.Context) (bool, error) {
	if !r.suspect || len(r.timers)+len(r.running)+len(r.deferred) > 0 || len(r.journal.Invocations) < r.quietUntil {
		return false, nil
	}
	r.suspect = false
	held, err := r.Held(ctx)
	if err != nil {
		return false, err
	}
	r.quietUntil = len(r.journal.Invocations) + len(held)/10
	held = slices.DeleteFunc(held, func(h backend.Held) bool { return h.Quarantined })

	var cycling []backend.Held
	blocked := map[[2]string]bool{}
	for _, h := range held {
		if r.isCycling(h) {
			cycling = append(cycling, h)
			blocked[[2]string{h.Place, h.Group}] = h.Group != ""
		}
	}
	moving := slices.ContainsFunc(held, func(h backend.Held) bool { return !blocked[[2]string{h.Place, h.Group}] && !r.isCycling(h) })
	if moving || len(cycling) == 0 {
		return false, nil
	}
	for _, h := range cycling {
		r.record(ledger.Event{Kind: ledger.Cycling, Items: r.itemsOf(h.Message), Resource: h.Place, Function: h.Function, MessageID: h.ID})
	}
	return true, nil
}

func (r *Run) isCycling(h backend.Held) bool {
	receives := stack.DefaultAsyncRetries + 1
	if q := r.app.Stack.Queue(h.Place); q != nil {
		if q.DeadLetter == "" && r.returns[h.ID] >= cycleReturns {
			return true
		}
		receives = max(q.MaxReceiveCount, cycleReturns)
	}
	return slices.ContainsFunc(r.itemsOf(h.Message), func(item string) bool {
		t := r.tries[[2]string{item, h.Function}]
		if r.variant != "" {
			return t != nil && t.sinceHealing > cleanCycleSlack
		}
		// Twice, for a duplicate.
		return t != nil && t.sinceHealing > 2*receives*r.footprints.Deliveries(item, h.Function)+cycleSlack
	})
}
