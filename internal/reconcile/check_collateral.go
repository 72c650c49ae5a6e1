package reconcile

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/aftermath/aftermath/ledger"
)

// checkCollateral finds well-formed items that were quarantined though nothing was wrong with them then.
func checkCollateral(h *history, _ *comparison) []breach {
	var all []breach
	for _, item := range h.wellFormed {
		t := h.trails[item.ID]
		for _, e := range t.events {
			if e.Kind == ledger.Captured {
				all = append(all, h.quarantining(t, e)...)
			}
		}
		for _, w := range t.parks {
			// A handler that logs a failure and lets the item be retried has not quarantined it, and nor
			// has one that only files what a DLQ holds.
			inv := h.invocationOf(w.call)
			// An early step may wait there for the one before it to pick it up, and a repeat may be filed as such.
			pickedUp := h.awaited(t, inv) != nil && t.lastEvent(ledger.Redriven) == nil
			done := t.completedAt(h.needs[t.ID], w.function)
			if d, own := t.deliveryIn(inv); own && !d.Returned && !pickedUp && (done == 0 || done > inv.Seq) && h.capturedFor(t, inv) == nil {
				all = append(all, h.quarantining(t, &ledger.Event{Seq: w.call.Seq, Function: w.function, Resource: w.Resource})...)
			}
		}
	}
	return all
}

// quarantining gives a breach, unless the item's own fault put it there. The operation tells the warnings' ids apart.
func (h *history) quarantining(t *trail, capture *ledger.Event) []breach {
	seq, function, place := capture.Seq, capture.Function, capture.Resource
	d, delivered := t.deliveryBefore(seq, function)
	b := breach{kind: ledger.KindCollateral, warning: true, effect: effect{function: function, resource: place}, items: []string{t.ID}, on: d}
	var hits []string
	for _, e := range t.events {
		switch {
		case e.Kind != ledger.Hit || e.Seq > seq && (!delivered || e.Seq > d.in.EndSeq):
		case !delivered || !e.At.Before(d.in.Start.Add(-h.timeoutOf(d.in.Function))):
			hits = append(hits, e.Fault)
		}
	}
	// Behind a failure that the handler named, it is all one which limit is reached first.
	tooOld := capture.Rule == "STREAM-17" && (!delivered || !h.behindFailure(d))
	switch {
	case slices.Contains(hits, ledger.ZeroConcurrencyFault):
		b.how, b.operation = stopped, "zero concurrency"
		b.summary = fmt.Sprintf("at zero concurrency healthy work goes to %s, and does not come back by itself", place)
	case slices.Contains(hits, ledger.OutageFault):
		b.how, b.operation = outlasted, "outage"
		b.summary = fmt.Sprintf("the retries ran out before the outage ended, and healthy work went to %s", place)
	case len(hits) > 0:
		return nil
	case delivered && t.lastEvent(ledger.Hit) != nil && strings.Contains(d.in.Response, "RecursiveInvocationException"):
		return nil // The handler kept sending its failure back, until Lambda ended the chain (RT-16).
	case tooOld && h.waitedForBadRecord(capture):
		b.how, b.warning = agedOut, false
		b.summary = fmt.Sprintf("healthy records passed their maximum age while a bad one blocked their shard, and went to %s with it", place)
	case !delivered || tooOld:
		b.how, b.operation = backlogged, "backlog"
		b.summary = fmt.Sprintf("healthy work went to %s without ever reaching the handler", place)
	case h.behindFailure(d) && d.in.Source().Acknowledges == ledger.ByCheckpoint:
		b.how, b.operation = heldBehind, "checkpoint"
		b.summary = fmt.Sprintf("records behind one that the handler named were discarded with it, and went to %s (STREAM-16)", place)
	case h.behindFailure(d):
		b.how, b.operation = heldBehind, "fifo"
		b.summary = fmt.Sprintf("work behind a failing record in a FIFO batch used up its receives with it, and went to %s (ESM-16)", place)
	case h.awaited(t, d.in) != nil:
		earlier := h.awaited(t, d.in)
		b.how, b.operation = followedStep, "step"
		b.summary = fmt.Sprintf("a step could not be done without an earlier one that failed, and went to %s", place)
		if earlier.lastEvent(ledger.Hit, ledger.Captured, ledger.Dropped) == nil && earlier.parks == nil {
			b.how, b.warning, b.operation = waitedInVain, false, ""
			b.summary = fmt.Sprintf("step %d came before step %d was done, and went to %s for it", t.Step, earlier.Step, place)
		}
	case h.mayBeMisattributed(d.in):
		return nil
	default:
		b.how, b.warning, b.function, b.at = healthyQuarantined, false, d.in.Function, h.turnedDown(t, d.in)
		b.summary = fmt.Sprintf("healthy work ended in %s, though no fault touched it on its last attempt", place)
	}
	return []breach{b}
}

// waitedForBadRecord is true when the function had failed on a record again and again, and no outage explains it.
func (h *history) waitedForBadRecord(capture *ledger.Event) bool {
	general := func(use ledger.FaultUse) bool {
		return use.Fired > 0 && (use.Kind == ledger.OutageFault || use.Kind == ledger.ZeroConcurrencyFault)
	}
	failedAgain := func(a ledger.Attempt) bool { return a.Returned && a.ReceiveCount > 1 }
	return !slices.ContainsFunc(h.journal.Faults, general) && slices.ContainsFunc(h.journal.Invocations, func(inv ledger.Invocation) bool {
		return inv.Seq < capture.Seq && inv.Function == capture.Function && slices.ContainsFunc(inv.Attempts, failedAgain)
	})
}

// turnedDown returns the item's last write in the invocation if its service said no to it, as to a repeat.
func (h *history) turnedDown(t *trail, inv *ledger.Invocation) *write {
	own := filter(t.writes, func(w *write) bool { return h.invocationOf(w.call) == inv })
	if n := len(own); n > 0 && h.faulted[inv] == nil && own[n-1].call.Error != "" {
		return own[n-1]
	}
	return nil
}

func (h *history) timeoutOf(function string) time.Duration {
	if f := h.app.Stack.Function(function); f != nil {
		return f.Timeout
	}
	return 0
}
