package reconcile

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/aftermath/aftermath/ledger"
	"github.com/aftermath/aftermath/stack"
)

// checkRetrySets holds each batch's response against what became of its items.
func (g *judgement) checkRetrySets() {
	tooFew := func(d delivery, how string) {
		if d.in.Queue != "" && !d.Returned && g.troubled(d.in) {
			g.found.add(ledger.Finding{
				Kind: ledger.KindRetrySet, Function: d.in.Function, Resource: d.in.Queue, Items: d.Items,
				Summary: "the response to a batch let work be deleted that " + how,
				Fix:     g.fixResponse(d.in),
			})
		}
	}
	for _, d := range g.overtakers {
		tooFew(d, "had run ahead of a failure in its FIFO group")
	}
	for _, item := range g.journal.Items {
		t := g.trails[item.ID]
		if t.lost && !t.Malformed && t.lastEvent(ledger.Dropped, ledger.CaptureFailed) == nil {
			for _, d := range t.deliveries {
				// A fault that only brings another delivery leaves the response with nothing to report.
				if t.completedAt(g.needs[t.ID], d.in.Function) == 0 {
					tooFew(d, "was not done")
				}
			}
		}
		if t.Malformed || t.lastEvent(ledger.Hit) != nil {
			continue
		}
		for _, d := range t.deliveries {
			if d.Returned && d.in.Queue != "" && !d.in.Overlapped && !g.behindFailure(d) {
				g.found.add(ledger.Finding{
					Kind: ledger.KindRetrySet, Severity: ledger.Warning, Function: d.in.Function, Operation: "too many", Resource: d.in.Queue, Items: []string{t.ID},
					Summary: "a batch returned healthy work together with a failure",
					Fix:     g.fixResponse(d.in),
				})
				break
			}
		}
	}
}

// troubled is true when a call in the invocation was faulted, or it held a malformed body.
func (g *judgement) troubled(inv *ledger.Invocation) bool {
	if g.faulted == nil {
		g.faulted = map[int]bool{}
		for _, c := range g.journal.Calls {
			if c.Fault != "" {
				g.faulted[g.journal.Invocations[c.Invocation].Seq] = true
			}
		}
	}
	return g.faulted[inv.Seq] || slices.ContainsFunc(inv.Attempts, func(a ledger.Attempt) bool {
		return len(a.Items) == 1 && g.sent[a.Items[0]].Malformed
	})
}

// behindFailure is true for a record that follows the first failure of a FIFO batch, in any group.
func (g *judgement) behindFailure(d delivery) bool {
	return d.Group != "" && slices.ContainsFunc(d.in.Attempts[:d.position], func(a ledger.Attempt) bool {
		if d.in.Ending == ledger.Succeeded {
			return a.Returned
		}
		return slices.ContainsFunc(a.Items, func(id string) bool {
			t := g.trails[id]
			return t != nil && (t.Malformed || t.hitDuring(d.in))
		})
	})
}

// deliveryBefore returns the item's last failed delivery to a function, or to any, that began before seq.
func (t *trail) deliveryBefore(seq int, function string) (delivery, bool) {
	for _, d := range slices.Backward(t.deliveries) {
		if d.in.Seq < seq && (function == "" || d.in.Function == function) && (d.Returned || d.in.EndSeq > seq) {
			return d, true
		}
	}
	return delivery{}, false
}

// checkCollateral finds well-formed items that were quarantined though nothing was wrong with them then.
func (g *judgement) checkCollateral() {
	for _, item := range g.wellFormed {
		t := g.trails[item.ID]
		for _, e := range t.events {
			if e.Kind == ledger.Captured {
				g.checkQuarantining(t, e.Seq, e.Function, e.Resource)
			}
		}
		for _, w := range t.parks {
			inv := &g.journal.Invocations[w.call.Invocation]
			// A handler that logs a failure and lets the item be retried has not quarantined it, and nor
			// has one that only files what a DLQ holds.
			if g.capturedFor(t, inv) == nil && slices.ContainsFunc(t.deliveries, func(d delivery) bool { return d.in == inv && !d.Returned }) {
				g.checkQuarantining(t, w.call.Seq, w.function, w.Resource)
			}
		}
	}
}

func (g *judgement) checkQuarantining(t *trail, seq int, function, place string) {
	f := ledger.Finding{Kind: ledger.KindCollateral, Severity: ledger.Warning, Function: function, Resource: place, Items: []string{t.ID}}
	d, delivered := t.deliveryBefore(seq, function)
	var hits []string
	for _, e := range t.events {
		switch {
		case e.Kind != ledger.Hit || e.Seq > seq && (!delivered || e.Seq > d.in.EndSeq):
		case !delivered || !e.At.Before(d.in.Start.Add(-g.timeoutOf(d.in.Function))):
			hits = append(hits, e.Fault)
		}
	}
	switch {
	case slices.Contains(hits, ledger.ZeroConcurrencyFault):
		f.Operation, f.Summary = "zero concurrency", fmt.Sprintf("at zero concurrency healthy work goes to %s, and does not come back by itself", place)
		f.Fix = "Plan a redrive for after concurrency is restored."
		if slices.ContainsFunc(g.app.Stack.Mappings, func(m stack.Mapping) bool { return m.Function == function }) {
			f.Fix += " To pause a queue's consumer, disable its mapping instead (ESM-29)."
		}
	case slices.Contains(hits, ledger.OutageFault):
		f.Operation, f.Summary = "outage", fmt.Sprintf("the retries ran out before the outage ended, and healthy work went to %s", place)
		f.Fix = g.fixOutage(d)
	case len(hits) > 0:
		return
	case !delivered:
		f.Operation, f.Summary = "backlog", fmt.Sprintf("healthy work went to %s without ever reaching the handler", place)
		f.Fix = "Raise the function's reserved concurrency or its maximum event age, or cap the mapping with MaximumConcurrency (ESM-22, ASYNC-20)."
	case g.behindFailure(d):
		f.Operation, f.Summary = "fifo", fmt.Sprintf("work behind a failing record in a FIFO batch used up its receives with it, and went to %s (ESM-16)", place)
		f.Fix = "This comes with FIFO batches. A smaller batch size limits it; redrive such items in order."
	default:
		f.Severity, f.Function = ledger.Error, d.in.Function
		f.Summary = fmt.Sprintf("healthy work ended in %s, though no fault touched it on its last attempt", place)
		f.Fix = g.fixCollateral(t, d)
	}
	g.found.add(f)
}

func (g *judgement) timeoutOf(function string) time.Duration {
	if f := g.app.Stack.Function(function); f != nil {
		return f.Timeout
	}
	return 0
}

// checkPending reports endless retries. Other pending work has no finding: the ledger shows it.
func (g *judgement) checkPending() {
	for _, e := range g.journal.Events {
		if e.Kind != ledger.Cycling {
			continue
		}
		summary := "failing work is retried without end"
		if q := g.app.Stack.Queue(e.Resource); q != nil && q.DeadLetter == "" {
			period := max(q.Visibility, time.Second)
			summary = fmt.Sprintf("failing work comes back from %s every %s with no end: about %d invocations for each message, until retention deletes it in silence after %s (SQS-16)",
				q.ID, period, q.Retention/period, strings.TrimSuffix(q.Retention.String(), "0m0s"))
		}
		g.found.add(ledger.Finding{
			Kind: ledger.KindSnowball, Function: e.Function, Resource: e.Resource, Items: e.Items, Summary: summary,
			Fix: "Give the queue a redrive policy with a dead-letter queue and a maxReceiveCount of 5 or more. If the handler sends failed work back itself, bound that.",
		})
	}
}
