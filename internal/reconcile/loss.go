package reconcile

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/aftermath/aftermath/internal/signals"
	"github.com/aftermath/aftermath/ledger"
)

// alarmWait is how long after a run an alarm may still fire for it.
const alarmWait = time.Hour

// findAbandoned finds the losses that the journal shows outright. The state can hide them, when a
// later item overwrites the place where the missing effect belongs.
func (g *judgement) findAbandoned() {
	for _, item := range g.journal.Items {
		t := g.trails[item.ID]
		if _, parked := g.parked(t); parked || g.isFiltered(t) {
			continue
		}
		if item.Malformed {
			g.checkMalformed(t)
			continue
		}
		waiting := g.waitingFunctions(t)
		for _, n := range g.needs[item.ID] {
			if !waiting(n.function) && g.abandoned(t, n) {
				lacking := &fact{class: n.Class, writes: []write{n.write}, key: g.key(n.Entry), text: n.Content}
				g.reportLost(t, lacking, ledger.Difference{Resource: n.Resource, Key: n.Key, Clean: n.Content})
			}
		}
	}
}

// findStragglers finds background work that was too slow to show in a clean run: a write of a kind
// that those never make, for an untroubled item, while the process serves others.
func (g *judgement) findStragglers() {
	for _, item := range g.wellFormed {
		t := g.trails[item.ID]
		for _, w := range t.writes {
			inv := &g.journal.Invocations[w.call.Invocation]
			if !w.landed() || w.Guessed || slices.ContainsFunc(t.deliveries, func(d delivery) bool { return d.in == inv }) {
				continue
			}
			if d, ok := t.acknowledgement(w.function); ok && d.in.EndSeq < inv.Seq && t.lastEvent(ledger.Hit) == nil && !g.made[g.kind(w.call.Operation, w.Entry)] {
				g.found.add(lateFinding(w.write))
			}
		}
	}
}

// waitingFunctions says which functions may still get the item: those that its copies are for, and
// all that come after them.
func (g *judgement) waitingFunctions(t *trail) func(string) bool {
	if len(t.copies) == 0 {
		return func(string) bool { return false }
	}
	waiting := map[string]bool{}
	for _, held := range t.copies {
		if !slices.ContainsFunc(g.needs[t.ID], func(n need) bool { return n.function == held.Function }) {
			return func(string) bool { return true }
		}
		waiting[held.Function] = true
	}
	for _, n := range g.needs[t.ID] {
		if waiting[n.function] && n.Class == ledger.Message && g.followed[n.Resource] {
			return func(string) bool { return true }
		}
	}
	return func(function string) bool { return waiting[function] }
}

// abandoned is true when the service never got to decide on a write that the item needs, because a
// fault stopped it or because the item was dropped first.
func (g *judgement) abandoned(t *trail, n need) bool {
	refused, declined := false, false
	for _, w := range t.writes {
		switch {
		case w.target != n.target && (!n.keyVaries(g.Reference) || w.Resource != n.Resource):
		case w.landed() || w.Outcome == ledger.Deduplicated:
			return false
		case w.Outcome == ledger.Declined:
			declined = true
		case w.Outcome == ledger.Faulted && !w.Guessed:
			refused, declined = true, false
		}
	}
	if _, acknowledged := t.acknowledgement(n.function); !acknowledged {
		return !declined && t.lastEvent(ledger.Dropped, ledger.CaptureFailed) != nil
	}
	// Deleting a row that is not there changes nothing, so neither does failing to.
	if !refused || declined || g.deletesNothing(n.write) {
		return false
	}
	// A later attempt may rightly have found the write needless, as for a superseded version.
	last := t.deliveries[len(t.deliveries)-1]
	return t.hitDuring(last.in) && !last.Returned && last.in.Function == n.function
}

// keyVaries is true when the row's key may depend on the items before it, as a sequence number does.
func (n need) keyVaries(r *Reference) bool {
	return n.Class == ledger.State && len(r.names.In(n.Key)) == 0 && n.Before == ""
}

func (g *judgement) isFiltered(t *trail) bool {
	return len(t.deliveries) == 0 && len(t.copies) == 0 && len(g.needs[t.ID]) == 0 &&
		t.lastEvent(ledger.Unmatched) != nil && t.lastEvent(ledger.Dropped, ledger.CaptureFailed) == nil
}

func (g *judgement) checkMalformed(t *trail) {
	wrote := slices.ContainsFunc(t.writes, func(w need) bool { return w.landed() && g.isEffect(g.masker, w.call.Operation, w.Entry) })
	d, acknowledged := t.acknowledgement("")
	switch {
	case len(t.copies) > 0:
	case t.lastEvent(ledger.Dropped, ledger.CaptureFailed) != nil:
		g.reportLost(t, nil)
	case acknowledged && !wrote:
		t.lost = true
		g.found.add(ledger.Finding{
			Kind: ledger.KindLost, Severity: ledger.Warning, Function: d.in.Function, Items: []string{t.ID},
			Summary: "a malformed body was acknowledged, and no copy of it is kept",
			Fix:     "If someone should see such messages, fail them so that they reach a dead-letter queue.",
		})
	}
}

// reportLost records that an item lacks an effect, under the finding that names the cause.
func (g *judgement) reportLost(t *trail, lacking *fact, differences ...ledger.Difference) {
	t.lost = true
	f := ledger.Finding{Kind: ledger.KindLost, Items: []string{t.ID}, Differences: differences}
	if lacking != nil {
		w := lacking.last()
		f.Function, f.Operation, f.Resource = w.function, w.call.Operation, w.Resource
	}
	switch end := t.lastEvent(ledger.Dropped, ledger.CaptureFailed); {
	case end != nil && slices.ContainsFunc(t.deliveries, func(d delivery) bool {
		return d.in.Seq > end.Seq && d.in.Function == end.Function && !d.Returned
	}):
		// A replay or a resend made good the drop, so it is the handler that lost the work.
		f.Summary = fmt.Sprintf("the work came again and was acknowledged, but its %s %s is missing", f.Operation, f.Resource)
		f.Fix = g.fixLost(t, f.Function)
	case t.lastEvent(ledger.CaptureFailed) != nil:
		failure := t.lastEvent(ledger.CaptureFailed)
		f.Kind, f.Function, f.Operation, f.Resource, f.Differences = ledger.KindCapture, failure.Function, "", failure.Resource, nil
		f.Summary = fmt.Sprintf("%s did not take the failed event, and no other copy survives. %s", failure.Resource, g.safetyNets(t))
		f.Fix = "Alarm on DestinationDeliveryFailures and DeadLetterErrors, and keep a second copy: an archive, or both a DLQ and a destination (ASYNC-12, ASYNC-15)."
		if failure.Fault != "" {
			f.Severity = ledger.Warning
		} else {
			f.Fix = "Make the destination a standard queue or topic that the sender may write to and that takes records of this size (ASYNC-13, ASYNC-17): " + failure.Detail
		}
	case end != nil:
		// What was dropped is the item, not one effect, so the finding keeps its id when effects change.
		f.Function, f.Operation, f.Resource = cmp.Or(end.Function, f.Function), "", end.Resource
		f.Summary = fmt.Sprintf("AWS dropped the work with no copy kept (%s). %s", cmp.Or(end.Detail, end.Rule), g.safetyNets(t))
		f.Fix = "Give the consumer somewhere to put what it cannot process: an on-failure destination or DLQ for a function, a redrive policy for a queue."
	case len(t.erased) > 0 && t.lastEvent(ledger.Redriven) == nil:
		f.Summary = fmt.Sprintf("the handler parked the work in %s, but that copy was then overwritten or deleted", t.erased[0].Resource)
		f.Fix = "Park each item under a key of its own, such as its work id, and keep it until it has been processed."
	default:
		f.Summary = fmt.Sprintf("the work was acknowledged, but its %s %s is missing and no copy survives", f.Operation, f.Resource)
		f.Fix = g.fixLost(t, f.Function)
	}
	g.found.add(f)
}

// safetyNets says whether anyone would hear of a loss, and whether an archive could make it good.
func (g *judgement) safetyNets(t *trail) string {
	if g.alarms == "" {
		g.alarms = g.describeAlarms()
	}
	if archived := t.lastEvent(ledger.Archived); archived != nil {
		return g.alarms + "; " + archived.Resource + " holds a copy to replay"
	}
	return g.alarms + ", and no archive holds a copy"
}

func (g *judgement) describeAlarms() string {
	if len(g.app.Stack.Alarms) == 0 {
		return "No alarm fired, as the stack has none"
	}
	if g.journal.PartialMetrics {
		return "This backend cannot tell whether an alarm fired"
	}
	var fired []string
	for _, change := range signals.Alarms(g.app.Stack, g.journal, g.journal.End.Add(alarmWait)) {
		if change.State == "ALARM" && !slices.Contains(fired, change.Alarm) {
			fired = append(fired, change.Alarm)
		}
	}
	if len(fired) == 0 {
		return "No alarm fired"
	}
	return "Alarms fired: " + strings.Join(fired, ", ")
}

func (g *judgement) noteCaptureFailures() {
	for _, e := range g.journal.Events {
		if e.Kind == ledger.CaptureFailed {
			g.note("The capture path failed: %s did not take a record from %s.", e.Resource, e.Function)
		}
	}
}
