package reconcile

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"time"

	"github.com/aftermath/aftermath/ledger"
	"github.com/aftermath/aftermath/stack"
)

// advice is the likely fix. It says only what the journal and the stack support, and decides nothing.
type advice struct {
	// change names what a person would do once. For a setting that lint checks too, it is that lint rule.
	change, fix string
	// function is where to do it, if not where the breach shows. file and line are set for a setting.
	function string
	file     string
	line     int
}

// Cause names one change to one function. Findings that it removes share it, as does a lint rule that asks for it.
func Cause(function, change string) string {
	return fmt.Sprintf("cause-%.4x", sha256.Sum256([]byte(function+separator+change)))
}

// setting is advice to change a property. The format takes the user's own word for it.
func setting(r stack.Resource, property, change, format string, args ...any) advice {
	word, file, line := r.Position.Setting(property)
	return advice{change: change, fix: fmt.Sprintf(format, append([]any{word}, args...)...), file: file, line: line}
}

// plainFixes are for the mechanisms that have one fix, whatever else the run shows.
var plainFixes = map[mechanism]string{
	valueChanged: "A retry must leave what a first attempt would. Derive stored values from the item alone, " +
		"or write those that depend on each other in one transaction.",
	unlinked:         "Derive the value from the work id, or store it with a condition and let a retry use the stored one.",
	answerCrossed:    "Keep each answer with its item. Two lists that are matched by position shift when one item fails.",
	unawaited:        "Wait for every call before the handler returns: await the promise, or join the goroutine or thread.",
	parkErased:       "Park each item under a key of its own, such as its work id, and keep it until it has been processed.",
	unheard:          "A topic keeps nothing. Subscribe a queue to it. If another stack does, list the topic under `quarantine`.",
	malformedDropped: "If someone should see such messages, fail them so that they reach a dead-letter queue.",
	olderOverwrote:   "Store the version in the row, and make the write conditional on it: attribute_not_exists(version) OR version < :version.",
	olderDeleted:     "Delete only the versions that are lower than the item's own.",
	amountSkipped: "A version check suits a value that is replaced. Guard an amount that is added with its own work id, " +
		"so that a late item still counts.",
	earlyStepDropped: "Fail a step whose entity is not ready for it, so that it is retried. " +
		"Or store what it says, for the earlier step to find.",
	amountOutOfOrder: "Add a step's amount whenever it comes, guarded by its own work id. Fail the step while the amount is not yet known.",
	callOutOfOrder: "If that is wrong, fail the early step so that it is retried, or have the late one make up for it. " +
		"An invariant can hold you to that.",
	lateStepOverwrote: "Let the earlier step leave alone what a later one has stored: set it only if_not_exists, " +
		"or on a condition on the state or a version. For a number that both change, ADD to it in both.",
	lateStepRevived: "Mark the row as deleted instead of deleting it, and make the earlier step's write conditional (attribute_not_exists).",
	followedStep:    "It cannot succeed without the step before it. Redrive both, in order.",
	waitedInVain:    "Allow enough retries for the earlier step to arrive, or store an early step for the earlier one to find.",
	backlogged:      "Raise the function's reserved concurrency or its maximum event age, or cap the mapping's concurrency (ESM-22, ASYNC-20).",
	heldBehind:      "This comes with ordered batches. A smaller batch size limits it; redrive such items in order.",
	keyShared:       "Different items share a key or token. Derive it from the work id.",
	stepDeclined: "If the guard is keyed on the entity, key it on each event's own id. " +
		"If the step is rightly turned down, leave its `amount` out.",
	tokenShared:   "Give each of an item's calls its own token, such as the work id with a line number.",
	timeKeyShared: "Put something of the invocation's own in the key, such as its first work id or its request id.",
	sentTwice:     "Remove one of the two calls.",
	carriedOver:   "The process keeps what earlier invocations sent. Build the list inside the handler, not in a variable of the module.",
	totalOff:      "Add each item's amount to the total exactly once, in exact decimals; or correct `totals` and `amount` in the config.",
}

func (h *history) advise(b breach) advice {
	if b.follows != nil {
		return h.advise(*b.follows)
	}
	a := h.adviseOn(b)
	if h.failedUnasked(b) {
		a.fix = unaskedFix + " " + a.fix
	}
	if a.function == "" {
		a.function = b.function
	}
	return a
}

func (h *history) adviseOn(b breach) advice {
	if m := h.streamMappingOf(b); m != nil {
		if a, covered := h.adviseStream(b, *m); covered {
			return a
		}
	}
	switch b.how {
	case effectMissing, effectUndone:
		return h.adviseLoss(b)
	case effectRepeated:
		return h.adviseRepeat(b)
	case valueChanged:
		if c := h.swallowedBefore(b.at); c != nil {
			return advice{change: "fallback", fix: fmt.Sprintf("%s %s failed, and the handler went on with another value. "+
				"Fail the item instead, so that a retry gets the real one.", c.Operation, c.Entries[0].Resource)}
		}
	case overtook:
		return h.adviseOrder(b)
	case tooManyReturned:
		return h.adviseBatch(b.on.in)
	case feedsItself:
		return advice{change: "feeds-own-trigger", fix: "Write elsewhere, or filter the trigger so that it passes over the function's own changes."}
	case healthyQuarantined:
		return h.adviseCollateral(b)
	case outlasted:
		return h.adviseOutage(b.on)
	case stopped:
		fix := "Plan a redrive for after concurrency is restored."
		if slices.ContainsFunc(h.app.Stack.Mappings, func(m stack.Mapping) bool { return m.Function == b.function }) {
			fix += " To pause a queue's consumer, disable its mapping instead (ESM-29)."
		}
		return advice{change: "redrive", fix: fix}
	case dropped, endless:
		return h.adviseCapture(b)
	case captureFailed:
		if b.warning {
			return advice{change: "second copy", fix: "Alarm on DestinationDeliveryFailures and DeadLetterErrors, " +
				"and keep a second copy: an archive, or both a DLQ and a destination (ASYNC-12, ASYNC-15)."}
		}
		return advice{change: "capture " + b.resource, fix: "Make the destination a standard queue or topic that the sender may write to " +
			"and that takes records of this size (ASYNC-13, ASYNC-17): " + b.event.Detail}
	}
	return advice{change: fmt.Sprint(b.how), fix: plainFixes[b.how]}
}

// swallowedBefore returns the item's call that failed for good before a write, in the same invocation.
func (h *history) swallowedBefore(w *write) *ledger.Call {
	if !slices.Contains(h.all, w) {
		return nil
	}
	for _, c := range slices.Backward(h.faulted[h.invocationOf(w.call)]) {
		succeededLater := slices.ContainsFunc(h.journal.Calls, func(other ledger.Call) bool {
			return other.Seq > c.Seq && other.Seq <= w.call.Seq && other.Fault == "" && other.Entries[0].Content == c.Entries[0].Content
		})
		if c.Seq < w.call.Seq && sharesItem(c, w.Entry) && c.Entries[0].Outcome == ledger.Faulted && !succeededLater {
			return c
		}
	}
	return nil
}

func (h *history) adviseOrder(b breach) advice {
	if b.on.in != nil && b.on.in.Source().Acknowledges == ledger.ByCheckpoint {
		return advice{change: "stop at failure", fix: "Stop at the first failure and report that record. " +
			"The stream brings back all that follow it anyway (STREAM-12)."}
	}
	return advice{change: "stop at failure", fix: "Handle a FIFO batch one record at a time. " +
		"Stop at the first failure, and return that record with every one not yet processed (ESM-14)."}
}

// adviseBatch is for a batch that failed as a whole.
func (h *history) adviseBatch(inv *ledger.Invocation) advice {
	m := h.app.Stack.Consumer(inv.Source().Resource)
	switch {
	case m != nil && !m.PartialResponses:
		return setting(m.Resource, "FunctionResponseTypes", "no-partial-responses",
			"Catch each record's error and name it in batchItemFailures, and set the mapping's %s to ReportBatchItemFailures (ESM-10).")
	case inv.Ending != ledger.Succeeded:
		return advice{change: "name failures", fix: "One record's error ends the whole invocation. " +
			"Catch it, and name that record in batchItemFailures (ESM-10)."}
	}
	return advice{change: "name failures", fix: "Name in batchItemFailures only the records that failed (ESM-10)."}
}

func (h *history) adviseCollateral(b breach) advice {
	t, inv := h.trails[b.items[0]], b.on.in
	_, done := t.acknowledgement(inv.Function)
	switch guard := h.guardOf(t, inv); {
	case len(inv.Attempts) > 1 && h.troubled(inv) && b.at == nil:
		return h.adviseBatch(inv)
	case b.at != nil && b.at.Outcome == ledger.Rejected:
		return advice{change: "accept repeats", fix: fmt.Sprintf("%s answers a repeat with %s, and the handler takes that for a failure. "+
			"Make a repeat send just what the first call did, or take that answer to mean done.", b.at.effect(), b.at.call.Error)}
	case done:
		return advice{change: "accept repeats", fix: "The handler fails on work that it has already done. Take a repeat as a success."}
	case guard != nil && guard.Class == ledger.Bookkeeping && !hasLease(guard.Entry):
		return advice{change: "lease", fix: "An idempotency record stays in progress until it expires. " +
			"Register the Lambda context with Powertools, so that it lapses with the invocation."}
	case guard != nil:
		return advice{change: "lease", fix: fmt.Sprintf("An earlier attempt left %s %s, which stops every retry. "+
			"Let it lapse with the function's timeout, or let the retry take it over.", guard.Resource, guard.Key)}
	}
	return advice{change: "retry fails", fix: "Every retry fails, though no call of it does. Its log lines, in the story, should say why."}
}

// adviseOutage gives the receive count that would have outlasted the outage.
func (h *history) adviseOutage(last delivery) advice {
	if last.in == nil || last.in.Source().Acknowledges == ledger.ByResult {
		return advice{change: "outage", fix: "Lambda retries an event for three minutes at most (ASYNC-3). " +
			"Redrive afterwards, or put a queue in front of the function."}
	}
	var outage time.Duration
	for _, use := range h.journal.Faults {
		if use.Kind == ledger.OutageFault {
			outage = max(outage, use.Period)
		}
	}
	q := h.app.Stack.Queue(last.in.Source().Resource)
	if q == nil || outage == 0 || q.Visibility == 0 {
		return advice{change: "outage", fix: "Allow more retries, until they outlast the outages that you expect."}
	}
	needed := int((outage+q.Visibility-1)/q.Visibility + 1)
	if needed <= q.MaxReceiveCount {
		return setting(q.Resource, "maxReceiveCount", "low-max-receive-count",
			"%[2]d receives only just outlast an outage of %[3]s, and another fault used one up: raise %[1]s.", q.MaxReceiveCount, inWords(outage))
	}
	return setting(q.Resource, "maxReceiveCount", "low-max-receive-count",
		"%[2]d receives, %[3]s apart, do not outlast an outage of %[4]s: a %[1]s of %[5]d would.",
		q.MaxReceiveCount, inWords(q.Visibility), inWords(outage), needed)
}

// adviseCapture is for failing work that AWS drops, or never lets go of.
func (h *history) adviseCapture(b breach) advice {
	s := h.app.Stack
	q, f := s.Queue(b.resource), s.Function(b.function)
	switch {
	case q != nil && q.DeadLetter == "":
		return setting(q.Resource, "RedrivePolicy", "no-dead-letter-queue",
			"Give %[2]s a %[1]s with a dead-letter queue, after 5 receives or more.", q.ID)
	case q != nil && b.how == endless:
		return advice{change: "requeue", fix: "The handler sends failed work back as a new message, whose receive count starts again. " +
			"Fail the item instead, or count the rounds and park it after a few."}
	case q != nil:
		return setting(q.Resource, "MessageRetentionPeriod", "retention", "The work outlived the retention of %[2]s. Raise its %[1]s.", q.ID)
	case s.Rule(b.resource) != nil || s.Topic(b.resource) != nil || s.Bus(b.resource) != nil:
		return advice{change: "target capture", fix: "Give the target or subscription a dead-letter queue, " +
			"and a policy that lets " + b.resource + " deliver."}
	case f != nil && f.Async.DeadLetter.To+f.Async.OnFailure.To == "" && b.how == dropped:
		return setting(f.Resource, "EventInvokeConfig", "no-async-capture", "Give %[2]s an on-failure destination, in its %[1]s.", f.ID)
	}
	return advice{change: "capture", fix: "Bound the retries, and give the work somewhere to go when they run out."}
}
