package reconcile

import (
	"slices"

	"github.com/aftermath/aftermath/ledger"
	"github.com/aftermath/aftermath/stack"
)

// streamMappingOf returns the mapping that brought a breach's work, or nil when it did not come from a stream.
func (h *history) streamMappingOf(b breach) *stack.StreamMapping {
	if b.on.in != nil && b.event == nil {
		return h.app.Stack.StreamMapping(b.on.in.Source().Resource, b.on.in.Function)
	}
	mappings := h.app.Stack.StreamMappings
	i := slices.IndexFunc(mappings, func(m stack.StreamMapping) bool {
		return m.Function == b.function && (m.Stream == b.resource || m.OnFailure.To == b.resource)
	})
	if i < 0 {
		return nil
	}
	return &mappings[i]
}

// adviseStream covers the mechanisms whose fix is another on a stream than on a queue.
func (h *history) adviseStream(b breach, m stack.StreamMapping) (a advice, covered bool) {
	switch {
	case b.how == pointerOnly:
		a = setting(m.Resource, "DestinationConfig", "pointer",
			"Name a bucket in the mapping's %s, which gets the records too. Or alarm on %s, and read them back in time.", b.resource)
	case b.how == captureFailed && b.warning:
		a = advice{change: "second copy", fix: "Alarm on DestinationDeliveryFailures, and read the records back from the stream before they expire."}
	case b.how == captureFailed:
		a = setting(m.Resource, "DestinationConfig", "capture "+b.resource,
			"Make the mapping's %s name a standard queue, topic or bucket that the function's role may write to (STREAM-19): %s", b.event.Detail)
	case b.how == endless && !b.event.Expires.IsZero():
		a = setting(m.Resource, "MaximumRetryAttempts", "stream-unlimited-retries",
			"Set the mapping's %s to about 5, so that a bad record goes to its on-failure destination and the shard moves on (STREAM-15).")
	case b.how == dropped && m.OnFailure.To == "":
		a = setting(m.Resource, "DestinationConfig", "stream-no-destination",
			"Give the mapping an on-failure destination, in its %s. A bucket keeps the records themselves (STREAM-19).")
	case b.how == dropped && b.resource == m.OnFailure.To:
		a = setting(m.Resource, "DestinationConfig", "pointer",
			"Read the records back before they expire, or name a bucket in the mapping's %s (STREAM-19).")
	case b.how == agedOut:
		a = setting(m.Resource, "MaximumRetryAttempts", "stream-unlimited-retries",
			"Set the mapping's %s so that it gives up on a bad record long before those behind it reach their maximum age (STREAM-17).")
	case b.how == backlogged, b.how == stopped:
		a = setting(m.Resource, "MaximumRecordAgeInSeconds", "record age",
			"Raise the mapping's %s above the longest wait that you expect, or plan to read such records back (STREAM-17).")
	case b.how == outlasted:
		a = setting(m.Resource, "MaximumRetryAttempts", "outage",
			"Raise the mapping's %s until its retries outlast the outages that you expect, or plan to read such records back.")
	case b.how == heldBehind:
		a = advice{change: "held behind", fix: "A checkpoint cannot pass a failure, so this comes with partial responses. " +
			"Bisecting for a handler that raises, or a smaller batch size, limits it (STREAM-14)."}
	case b.how == healthyQuarantined && b.at == nil && len(b.on.in.Attempts) > 1 && h.troubled(b.on.in):
		a = adviseStreamBatch(b.on.in, m)
	}
	return a, a.fix != ""
}

// adviseStreamBatch is for healthy records that were discarded in one batch with a bad one.
func adviseStreamBatch(inv *ledger.Invocation, m stack.StreamMapping) advice {
	if inv.Ending == ledger.Succeeded {
		return advice{change: "name failures", fix: "Name the first record that fails, by its sequence number. " +
			"Any other identifier fails the whole batch (STREAM-13), and an earlier record takes all after it."}
	}
	return setting(m.Resource, "BisectBatchOnFunctionError", "stream-whole-batch",
		"Set the mapping's %s to true, so that a failing batch is cut until the bad record is alone (STREAM-14).")
}

const unaskedFix = "The handler fails on a record that carries no work, and should pass over it: " +
	"S3's test event has no Records (S3N-7), and a row that expired has no new image (STREAM-4)."

// failedUnasked is true when a breach comes of a test event or a TTL deletion that its function did not take.
func (h *history) failedUnasked(b breach) bool {
	if b.how != endless && b.how != healthyQuarantined && b.how != dropped {
		return false
	}
	for _, inv := range h.journal.Invocations {
		if inv.Function == b.function && slices.ContainsFunc(inv.Attempts, func(a ledger.Attempt) bool { return a.Unasked && a.Returned }) {
			return len(h.faulted) == 0
		}
	}
	return false
}
