package gate

import (
	"slices"

	"github.com/aftermath/aftermath/ledger"
	"github.com/aftermath/aftermath/stack"
)

// This file says which scenarios a consumer's source can form.

// canOverlap is true when two deliveries of one item can run at once.
func (c consumer) canOverlap() bool { return c.hasRoomForTwo() && !c.source.Ordered }

func (c consumer) hasRoomForTwo() bool {
	return c.ReservedConcurrency == nil || *c.ReservedConcurrency >= 2
}

// rival returns the index of an item that a stream may deliver while the first runs, or 0. It has
// another key, and the stream has more than one shard or batch to put it in (STREAM-21).
func (t *target) rival(s stack.Stack, c consumer) int {
	if c.mapping == nil || !c.hasRoomForTwo() {
		return 0
	}
	if stream := s.Stream(c.mapping.Stream); stream != nil && stream.Shards < 2 && c.mapping.Parallelization < 2 {
		return 0
	}
	keys := map[string]string{}
	for _, inv := range slices.Backward(t.reference.Journal().Invocations) {
		for _, a := range inv.Attempts {
			if inv.Function == c.ID && len(a.Items) == 1 {
				keys[a.Items[0]] = a.Group
			}
		}
	}
	differs := func(item stack.Item) bool { return keys[item.ID] != "" && keys[item.ID] != keys[t.items[0].ID] }
	return max(0, slices.IndexFunc(t.items, differs))
}

// captures is true when work that keeps failing ends in a DLQ or destination, which could refuse it.
func (c consumer) captures(s stack.Stack) bool {
	works := func(to stack.Destination) bool { return to.To != "" && !to.Denied }
	if c.mapping != nil {
		return works(c.mapping.OnFailure) && s.GivesUp(*c.mapping)
	}
	return c.source.Acknowledges == ledger.ByResult && (works(c.Async.DeadLetter) || works(c.Async.OnFailure))
}

// meetsTestEvent is true when the work goes through a bucket that sends one (S3N-7).
func (t *target) meetsTestEvent(s stack.Stack, b stack.Bucket) bool {
	j := t.reference.Journal()
	notified := func(c ledger.Call) bool {
		return slices.ContainsFunc(c.Entries, func(e ledger.Entry) bool { return e.Resource == b.ID && e.MessageID != "" })
	}
	entered := slices.ContainsFunc(t.items, func(item stack.Item) bool { return item.To == b.ID })
	return s.SendsTestEvent(b) && (entered || slices.ContainsFunc(j.Calls, notified))
}
