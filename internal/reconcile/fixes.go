package reconcile

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/aftermath/aftermath/ledger"
)

// The likely fixes, chosen from what the journal shows.

func (g *judgement) fixExtra(f ledger.Finding, extra *fact) string {
	var t trail
	if len(f.Items) > 0 && g.trails[f.Items[0]] != nil {
		t = *g.trails[f.Items[0]]
	}
	overlapped := slices.ContainsFunc(t.deliveries, func(d delivery) bool { return d.in.Overlapped })
	acknowledged := map[string]bool{}
	for _, d := range t.deliveries {
		if !d.Returned && d.in.Function == f.Function {
			acknowledged[d.MessageID] = true
		}
	}
	switch {
	case f.Kind == ledger.KindRepeat:
		return "No sender can rule this out. Put the work id in the message, so that its receiver can ignore a repeat."
	case !overlapped && len(t.deliveries) > 1 && !t.deliveries[0].Returned && g.guardLapsed(t.ID):
		return "The guard's record had expired when the work came again. Keep it for longer than `retryHorizon`, or lower that if no repeat can come so late."
	case !extra.isRow() && extra.last().Token != "":
		return "The token differs from attempt to attempt. Derive it from the work id."
	case !extra.isRow():
		return "Send a token derived from the work id (an Idempotency-Key, an execution name, a client token), so that the service ignores a repeat."
	case overlapped:
		return "Reading first and writing afterwards lets two deliveries both pass the check. Make the write itself conditional on the work id being new."
	case len(acknowledged) > 1 && g.keyedOnNoise(extra):
		return "The guard is keyed on an id that changes when work is sent again. Key it on the work id."
	case strings.Contains(extra.key, noiseMark):
		return "The key holds a time, a random value or a message id, so each attempt makes a new row. Derive the key from the work id."
	}
	return "Record the work id with a conditional put (attribute_not_exists), in the same transaction as this write, and take a failed condition to mean done."
}

// keyedOnNoise is true when a row other than the extra one, and so perhaps a guard, has noise in its key.
func (g *judgement) keyedOnNoise(extra *fact) bool {
	return slices.ContainsFunc(sortedKeys(g.made), func(kind string) bool { return kind != extra.kind && strings.Contains(kind, noiseMark) })
}

// guardLapsed is true when an idempotency library let an item take over its own finished record.
func (g *judgement) guardLapsed(item string) bool {
	for w := range entries(g.journal) {
		if w.isOf(item) && w.Class == ledger.Bookkeeping && w.Outcome == ledger.Landed && w.call.Operation == "dynamodb:PutItem" && w.Before != "" {
			return true
		}
	}
	return false
}

func (g *judgement) fixLost(t *trail, function string) string {
	d, acknowledged := t.acknowledgement(function)
	retried := slices.ContainsFunc(t.deliveries, func(other delivery) bool { return other.Returned && other.in.Function == function })
	has := func(test func(need) bool) bool { return slices.ContainsFunc(t.writes, test) }
	switch {
	case !acknowledged:
		return "The work never reached " + function + ". Check the step that forwards it, and fail the item when that step fails."
	case has(func(w need) bool { return w.Outcome == ledger.Faulted && w.call.Status < 300 }):
		return "A batch call can fail single entries inside a 200. Read UnprocessedItems, Failed or FailedEntryCount, and retry those entries or fail the item."
	case d.in.Overlapped:
		return "Two invocations at once undid or skipped each other's work. Update with an atomic ADD or a condition on the value read, and fail an item that is still in progress."
	case retried || has(func(w need) bool { return w.Outcome == ledger.Declined }):
		return "A guard says done before all the work is. Mark an item done only after its last effect, or in one transaction with it, and let a retry finish the steps that are missing."
	case d.in.Queue != "":
		return g.fixResponse(d.in)
	}
	return "The handler swallows the error. Return it, so that Lambda retries the event and then captures it."
}

func (g *judgement) fixResponse(inv *ledger.Invocation) string {
	m := g.app.Stack.Consumer(inv.Queue)
	switch {
	case m != nil && !m.PartialResponses && strings.Contains(inv.Response, "itemIdentifier"):
		return "The handler names its failures, but Lambda ignores the response and deletes them (ESM-9). Add FunctionResponseTypes: [ReportBatchItemFailures] to the mapping."
	case inv.Attempts[0].Group != "":
		return fixGroupOrder
	case m != nil && !m.PartialResponses:
		return "Catch each record's error and name it in batchItemFailures, and add FunctionResponseTypes: [ReportBatchItemFailures] to the mapping (ESM-10)."
	}
	return "Name each failed record, and no other, by its messageId in batchItemFailures (ESM-10). Do not swallow an error, and take only a failed condition to mean done."
}

func (g *judgement) fixCollateral(t *trail, last delivery) string {
	if last.in.Queue != "" && g.troubled(last.in) {
		return g.fixResponse(last.in)
	}
	if _, acknowledged := t.acknowledgement(last.in.Function); acknowledged {
		return "The handler fails on work that it has already done. Take a repeat as a success."
	}
	for w := range entries(g.journal) {
		if w.isOf(t.ID) && w.Class == ledger.Bookkeeping && w.Outcome == ledger.Declined && !strings.Contains(w.Content, `"in_progress_expiration":`) {
			return "An idempotency record stays in progress until it expires. Register the Lambda context with Powertools, so that it lapses with the invocation."
		}
	}
	return "An earlier attempt left something that blocks every retry, such as a lock. Let it lapse with the function's timeout, or let the retry take it over."
}

// fixOutage gives the receive count that would have outlasted the outage.
func (g *judgement) fixOutage(last delivery) string {
	if last.in == nil || last.in.Queue == "" {
		return "Lambda retries an event for three minutes at most (ASYNC-3). Redrive afterwards, or put a queue in front of the function."
	}
	q := g.app.Stack.Queue(last.in.Queue)
	var outage time.Duration
	for _, use := range g.journal.Faults {
		if use.Kind == ledger.OutageFault {
			outage = max(outage, use.Period)
		}
	}
	if outage == 0 || q.Visibility == 0 {
		return "Raise maxReceiveCount or the visibility timeout until the retries outlast the outages that you expect."
	}
	needed := (outage+q.Visibility-1)/q.Visibility + 1
	if int(needed) <= q.MaxReceiveCount {
		return fmt.Sprintf("%d receives only just outlast an outage of %s, and another fault used one up: raise maxReceiveCount.", q.MaxReceiveCount, outage)
	}
	return fmt.Sprintf("%d receives, %s apart, do not outlast an outage of %s: a maxReceiveCount of %d would.", q.MaxReceiveCount, q.Visibility, outage, needed)
}
