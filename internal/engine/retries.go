package engine

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/aftermath/aftermath/internal/backend"
	"github.com/aftermath/aftermath/ledger"
	"github.com/aftermath/aftermath/stack"
)

const (
	// cycleReturns is how often a message must come back to a queue with no DLQ to count as endless.
	cycleReturns = 8
	// blockReturns is the same for a stream's record. Its retries come sooner, and these outlast any function's timeout.
	blockReturns = 24
	// cycleSlack is how many deliveries an item may have beyond those that AWS's retries explain,
	// before a handler that sends it back itself counts as doing so without end.
	cycleSlack = 25
	// cleanCycleSlack is far larger, since a clean run cannot yet know how widely an item fans out.
	cleanCycleSlack = 2000
)

// retries counts deliveries, to number attempts and to see retries that will never end.
type retries struct {
	*scene
	aims  *aims
	tries map[itemAt]*tries
	// returns counts how often each message has come back since the last healing.
	returns map[consumed]int
	// suspect is set when a count has passed its threshold.
	suspect bool
	// quietUntil is the number of invocations before which no further inventory is worth taking.
	quietUntil int
}

// consumed is a message at one function. Every reader of a stream gets its records under the same ids.
type consumed struct{ function, message string }

// itemAt is an item at one function.
type itemAt struct{ item, function string }

type tries struct {
	total, sinceHealing int
	// source and message are those of the latest delivery, from which a parked item is redriven.
	source  ledger.Source
	message backend.Message
}

func (c *retries) countAttempt(item string, delivery *backend.Invocation, m backend.Message) int {
	t := c.tries[itemAt{item, delivery.Function}]
	if t == nil {
		t = &tries{}
		c.tries[itemAt{item, delivery.Function}] = t
	}
	t.total++
	t.sinceHealing++
	t.source, t.message = delivery.Source, m
	c.suspect = c.suspect || t.sinceHealing >= cycleSlack
	return t.total
}

func (c *retries) countReturns(inv *invocation, attempts []ledger.Attempt) {
	// A fault that will run out is no reason to stop. An overlap that finds no partner never does.
	for s := range inv.struck {
		if s.fault.Limit > 0 && !s.fault.overlaps() {
			c.quietUntil = len(c.journal.Invocations) + cycleReturns
			return
		}
	}
	for _, a := range attempts {
		if a.Returned {
			at := consumed{inv.Function, a.MessageID}
			c.returns[at]++
			c.suspect = c.suspect || c.returns[at] >= cycleReturns
		}
	}
}

func (c *retries) forgetReturns() {
	clear(c.returns)
	for _, t := range c.tries {
		t.sinceHealing = 0
	}
}

// onlyCyclingLeft is true when every pending copy is retried without end, or waits behind one that is.
// Nothing else may be under way.
func (c *retries) onlyCyclingLeft(ctx context.Context) (bool, error) {
	if !c.suspect || len(c.journal.Invocations) < c.quietUntil {
		return false, nil
	}
	c.suspect = false
	held, err := c.Held(ctx)
	if err != nil {
		return false, err
	}
	c.quietUntil = len(c.journal.Invocations) + len(held)/10
	held = slices.DeleteFunc(held, func(h backend.Held) bool { return h.Quarantined })

	var cycling []backend.Held
	blocked := map[string]bool{}
	for _, h := range held {
		if c.isCycling(h) {
			cycling = append(cycling, h)
			blocked[h.Line] = h.Line != ""
		}
	}
	moving := slices.ContainsFunc(held, func(h backend.Held) bool { return !blocked[h.Line] && !c.isCycling(h) })
	if moving || len(cycling) == 0 || c.skipRetries(cycling) {
		return false, nil
	}
	for _, h := range cycling {
		e := ledger.Event{Kind: ledger.Cycling, Items: c.itemsOf(h.Message), Resource: h.Place, Function: h.Function, MessageID: h.ID}
		if h.Block != nil {
			e.Expires, e.Rule = h.Block.Until, "STREAM-11"
			e.Detail = fmt.Sprintf("its shard waits for another %s, until the record expires", e.Expires.Sub(c.Now()).Round(time.Minute))
		}
		c.record(e)
	}
	return true, nil
}

// skipRetries goes to the last try of the batches that a mapping will give up on, and reports whether
// there are any. Hundreds of like failures would show nothing that the first did not.
func (c *retries) skipRetries(cycling []backend.Held) (skipped bool) {
	for _, h := range cycling {
		if h.Block == nil || h.Block.Skip == nil {
			continue
		}
		skipped = true
		h.Block.Skip()
		delete(c.returns, consumed{h.Function, h.ID})
		wait := h.Block.Until.Sub(c.Now()).Round(time.Second)
		c.record(ledger.Event{
			Kind: ledger.Step, Items: c.itemsOf(h.Message), Resource: h.Place, Function: h.Function, Rule: "STREAM-11",
			Detail: fmt.Sprintf("its shard waits for another %s, whose retries are taken to fail alike", wait),
		})
	}
	return skipped
}

func (c *retries) isCycling(h backend.Held) bool {
	receives := stack.DefaultAsyncRetries + 1
	switch q, returns := c.app.Stack.Queue(h.Place), c.returns[consumed{h.Function, h.ID}]; {
	case q != nil && q.DeadLetter == "" && returns >= cycleReturns, h.Block != nil && returns >= blockReturns:
		return true
	case q != nil:
		receives = max(q.MaxReceiveCount, cycleReturns)
	case h.Line != "":
		receives = blockReturns
	}
	return slices.ContainsFunc(c.itemsOf(h.Message), func(item string) bool {
		t := c.tries[itemAt{item, h.Function}]
		if c.variant != "" {
			return t != nil && t.sinceHealing > cleanCycleSlack
		}
		// Twice, for a duplicate.
		return t != nil && t.sinceHealing > 2*receives*c.aims.footprints.Deliveries(c.item(item), h.Function)+cycleSlack
	})
}
