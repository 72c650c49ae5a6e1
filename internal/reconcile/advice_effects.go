package reconcile

import (
	"fmt"
	"slices"
	"strings"

	"github.com/aftermath/aftermath/internal/plain"
	"github.com/aftermath/aftermath/ledger"
)

// Advice on effects that are missing or repeated. It blames a guard only where the journal shows one.

// entriesOf returns an item's entries in a function, reads and a library's records too.
func (h *history) entriesOf(t *trail, function string) (all []entry) {
	for e := range entries(h.journal) {
		if e.function == function && e.isOf(t.ID) && e.Class != ledger.Telemetry {
			all = append(all, e)
		}
	}
	return all
}

// guardOf returns the entry by which an invocation met a row that the item itself had written before.
func (h *history) guardOf(t *trail, inv *ledger.Invocation) *entry {
	written := map[resourceKey]bool{}
	for _, e := range h.entriesOf(t, inv.Function) {
		met := e.Class == ledger.Read || e.Outcome == ledger.Declined
		if met && written[e.resourceKey()] && h.invocationOf(e.call) == inv {
			return &e
		}
		if e.Outcome == ledger.Landed && e.Class != ledger.Read {
			written[e.resourceKey()] = e.After != ""
		}
	}
	return nil
}

// hasLease is true for a Powertools record that lapses with its invocation.
func hasLease(e *ledger.Entry) bool { return strings.Contains(e.Content, `"in_progress_expiration":`) }

func (h *history) adviseLoss(b breach) advice {
	t := h.trails[b.items[0]]
	if b.on.in == nil {
		return h.adviseUpstream(b, t)
	}
	inv := b.on.in
	refused := b.at.Outcome == ledger.Faulted && h.invocationOf(b.at.call) == inv
	switch guard := h.guardOf(t, inv); {
	case refused && b.at.call.Status/100 == 2:
		return advice{change: "read entries", fix: b.at.call.Operation + " can fail single entries inside a 200. " +
			"Read which ones its answer lists as failed or unprocessed, and retry those or fail the item."}
	case refused:
	case b.how == effectUndone && b.at.noisyKey:
		return advice{change: fmt.Sprint(timeKeyShared), fix: plainFixes[timeKeyShared]}
	case t.overlapped() && guard != nil:
		return advice{change: "mark last", fix: fmt.Sprintf("A second delivery takes %s %s for done, while the first may still fail. "+
			"Fail an item that is in progress, and mark it done only after its last effect.", guard.Resource, guard.Key)}
	case t.overlapped():
		return advice{change: "race", fix: "Two invocations at once undid or skipped each other's work. " +
			"Update with an atomic ADD, or with a condition on the value that was read."}
	case guard != nil:
		return advice{change: "mark last", fix: fmt.Sprintf("The handler takes %s %s for done, though it is written before this effect. "+
			"Mark an item done only after its last effect, or let a retry finish the steps that are missing.", guard.Resource, guard.Key)}
	case b.how == effectUndone:
		return advice{change: "overwrite", fix: "A later write replaces or deletes what this one stored. Update only the attributes that change."}
	case h.faulted[inv] == nil:
		return advice{change: "skip", fix: "The handler acknowledged the item without this write, though no call failed. " +
			"Look at the branch that skips it."}
	}
	return h.adviseSwallow(inv)
}

// adviseUpstream is for work that never reached the function. The fix is where it should have been sent on.
func (h *history) adviseUpstream(b breach, t *trail) advice {
	for _, need := range h.needs[t.ID] {
		sent := slices.ContainsFunc(t.writes, func(w *write) bool { return w.landed() && w.target == need.target })
		if _, acknowledged := t.acknowledgement(need.function); acknowledged && !sent && need.function != b.function {
			return h.advise(h.loss(t, need, false))
		}
	}
	return advice{change: "forward", fix: "The work never reached " + b.function + ". " +
		"Check the step that forwards it, and fail the item when that step fails."}
}

// adviseSwallow is for an invocation that acknowledged an item whose call had failed.
func (h *history) adviseSwallow(inv *ledger.Invocation) advice {
	source := inv.Source()
	m, stream := h.app.Stack.Consumer(source.Resource), h.app.Stack.StreamMapping(source.Resource, inv.Function)
	named := plain.List(plain.Value([]byte(inv.Response)), "batchItemFailures") != nil && strings.Contains(inv.Response, "itemIdentifier")
	a := advice{change: "swallow"}
	switch {
	case m != nil && !m.PartialResponses && named:
		return setting(m.Resource, "FunctionResponseTypes", "no-partial-responses",
			"The handler names its failures, but Lambda ignores the response and deletes them (ESM-9). "+
				"Set the mapping's %s to ReportBatchItemFailures.")
	case stream != nil && !stream.PartialResponses && named:
		return setting(stream.Resource, "FunctionResponseTypes", "stream-whole-batch",
			"The handler names its failure, but Lambda ignores the response and moves on (STREAM-12). "+
				"Set the mapping's %s to ReportBatchItemFailures.")
	case source.Acknowledges == ledger.ByResult:
		a.fix = "The handler swallows the error. Let it escape, so that Lambda retries the event."
	case source.Acknowledges == ledger.ByCheckpoint:
		a.fix = "Stop at the first failure. Let its error escape or report that very record, " +
			"since the checkpoint moves past all before the one reported (STREAM-12)."
	case m != nil && m.BatchSize == 1:
		a.fix = "The handler swallows the error. Let it escape, so that the message returns to " + source.Resource + "."
	case source.Ordered && named:
		return h.adviseOrder(breach{})
	case m != nil && !m.PartialResponses:
		a.fix = "The handler swallows the error. Let it escape, which brings the whole batch back, " +
			"or name the record in batchItemFailures and turn on ReportBatchItemFailures (ESM-10)."
	default:
		a.fix = "The handler swallows the error. Name the record by its messageId in batchItemFailures (ESM-10)."
	}
	return a
}

func (h *history) adviseRepeat(b breach) advice {
	var own []entry
	var t trail
	if len(b.items) > 0 && h.trails[b.items[0]] != nil {
		t = *h.trails[b.items[0]]
		own = h.entriesOf(&t, b.function)
	}
	if lapsed := lapsedGuard(own); lapsed != nil && !t.overlapped() {
		return advice{change: "keep guard", fix: fmt.Sprintf("The guard's record in %s had expired when the work came again. "+
			"Keep it for longer than `retryHorizon`, or lower that if no repeat can come so late.", lapsed.Resource)}
	}
	if !b.from.got.isRow() {
		return adviseToken(b, own)
	}
	switch byMessage, checked := t.keyedOnMessage(own), h.checkedFirst(own); {
	case byMessage != nil:
		return advice{change: "key on work", fix: fmt.Sprintf("The key in %s holds the message's id, which changes when work is sent again. "+
			"Use the work id.", byMessage.Resource)}
	case b.from.shape == extra && b.at.noisyKey:
		return advice{change: "key " + b.resource, fix: "The key holds a time or a random value, so each attempt makes a new one. " +
			"Derive it from the work id."}
	case checked != nil && t.overlapped():
		return advice{change: "guard", fix: fmt.Sprintf("Two deliveries can both read %s before either writes it. "+
			"Make that write conditional (attribute_not_exists), in one transaction with this one.", checked.Resource)}
	case h.app.Stack.Table(b.resource) == nil:
		return advice{change: "guard", fix: "Make a repeat write the same thing to the same place: derive both from the item alone."}
	}
	return advice{change: "guard", fix: "Record the work id with a conditional put (attribute_not_exists), " +
		"in the same transaction as this write, and take a failed condition to mean done."}
}

// adviseToken names only a remedy that the service has.
func adviseToken(b breach, own []entry) advice {
	var tokens []string
	for _, e := range filter(own, func(e entry) bool { return e.landed() && e.effect() == b.effect }) {
		tokens = appendNew(tokens, e.Token)
	}
	a := advice{change: "token " + b.resource}
	switch remedy := b.at.Remedy; {
	case b.kind == ledger.KindRepeat && (remedy == "" || remedy == ledger.NoRemedy):
		a.fix = "No sender can rule this out. Put the work id in the message, so that its receiver can ignore a repeat."
	case remedy == ledger.NoRemedy:
		a.fix = "This service has no way to ignore a repeat. Ask it first whether the work is there, " +
			"or record the attempt before the call and have someone settle the doubtful ones."
	case len(tokens) > 1:
		a.fix = "The token differs from attempt to attempt. Derive it from the work id."
	case b.at.Token != "":
		a.fix = "The service had forgotten the token when the work came again. Keep a record of your own for longer than `retryHorizon`, " +
			"or lower that if no repeat can come so late."
	case remedy != "":
		a.fix = "Derive " + remedy + " from the work id, so that the service ignores a repeat."
	case isAWS(b.operation):
		a.fix = "If the operation takes a token or a name, derive it from the work id. If not, record the work id first, with a condition."
	default:
		a.fix = "If the service takes an idempotency key, send one derived from the work id. " +
			"Where that is not an Idempotency-Key header, say so under `services`."
	}
	return a
}

// lapsedGuard returns a write by which an item made its own record anew, without having deleted it.
func lapsedGuard(own []entry) *entry {
	last := map[resourceKey]string{}
	for _, e := range filter(own, func(e entry) bool { return e.Outcome == ledger.Landed && e.Class != ledger.Read && e.Key != "" }) {
		completed := e.Class == ledger.Bookkeeping && e.call.Operation == "dynamodb:PutItem" && strings.Contains(e.Before, `"COMPLETED"`)
		if completed || last[e.resourceKey()] != "" && e.Before == "" {
			return &e
		}
		last[e.resourceKey()] = e.After
	}
	return nil
}

// keyedOnMessage returns a write whose key holds the id of one of several messages that brought the item.
func (t *trail) keyedOnMessage(own []entry) *entry {
	var ids []string
	for _, d := range t.deliveries {
		ids = appendNew(ids, d.MessageID)
	}
	for _, e := range own {
		if len(ids) > 1 && e.landed() && slices.ContainsFunc(ids, func(id string) bool { return strings.Contains(e.Key, id) }) {
			return &e
		}
	}
	return nil
}

// checkedFirst returns a write to a row of the item's own that it had read before.
func (h *history) checkedFirst(own []entry) *entry {
	read := map[resourceKey]bool{}
	for _, e := range own {
		if read[e.resourceKey()] && e.landed() && h.names.In(e.Key) != nil {
			return &e
		}
		read[e.resourceKey()] = read[e.resourceKey()] || e.Class == ledger.Read
	}
	return nil
}
