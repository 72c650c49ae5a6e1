package embedded

import (
	"slices"
	"time"

	"github.com/aftermath/aftermath/internal/backend"
	"github.com/aftermath/aftermath/ledger"
)

// batch is what one of a mapping's pollers holds.
type batch struct {
	mapping *mapping
	records []record
	// function is the one that was invoked, since the mapping may be pointed at another meanwhile.
	function *function

	throttles int
	retry     moment
	slot      int
}

func (b *batch) invoke() *backend.Invocation {
	m := b.mapping
	b.function = m.function
	b.function.running++
	m.d.latest = b
	inv := &backend.Invocation{
		Function: m.function.id, RequestID: m.d.newID(), Payload: payloadOf(b.records),
		Source:   ledger.Source{Resource: m.queue.id, Acknowledges: ledger.ByDeletion, Ordered: m.queue.FIFO},
		Messages: make([]backend.Message, len(b.records)), Handle: &handle{b},
	}
	for i, r := range b.records {
		r.throttled = false
		inv.Messages[i] = m.queue.describe(r.message)
	}
	return inv
}

// throttle keeps the batch for another try. Once its visibility is over, its messages are received
// anew, which brings them nearer to the DLQ though they never ran (ESM-22).
func (b *batch) throttle() {
	m, d := b.mapping, b.mapping.d
	d.measure(lambdaMetrics, "Throttles", m.function.id, 1)
	m.scaleDown()
	// A queue with no visibility timeout would otherwise be polled for ever at one instant.
	at := later(b.records[0].visibleAt, d.now.Add(time.Second))
	if !d.reads(throttledBatchWaits) {
		at = backend.Sooner(at, d.now.Add(backoff(b.throttles, time.Minute)))
	}
	for _, r := range b.records {
		r.throttled = true
		if r.holds() && r.visibleAt.Before(at) {
			m.queue.hide(r.message, at)
		}
	}
	b.throttles++
	b.retry = moment{at, 0}
	b.keepTogether()
	m.throttled.put(b)
}

func (b *batch) keepHeld() {
	b.records = slices.DeleteFunc(b.records, func(r record) bool { return !r.holds() })
}

func (b *batch) finish(result backend.Result) []bool {
	m := b.mapping
	b.function.running--
	if m.d.latest == b {
		m.d.latest = nil
	}
	switch {
	case result.Ending == ledger.Throttled:
		b.throttle()
	case result.Ending == ledger.Succeeded:
		for i, failed := range b.failures(result.Payload) {
			if !failed {
				_ = m.queue.acknowledge(b.records[i].claim) // a late delete leaves a FIFO message where it is (FIFO-10)
			}
		}
	case !m.PartialResponses: // ESM-8, ESM-20
		m.scaleDown()
	}
	if result.Ending != ledger.Throttled {
		b.keepTogether()
		m.release()
	}
	returned := make([]bool, len(b.records))
	for i, r := range b.records {
		returned[i] = !r.deleted
	}
	return returned
}

// keepTogether makes the messages that are left come back as one run, in their order.
func (b *batch) keepTogether() {
	q := b.mapping.queue
	left := slices.DeleteFunc(slices.Clone(b.records), func(r record) bool { return r.state == gone })
	if q.FIFO || len(left) == 0 {
		return
	}
	rank := left[0].seq
	for _, r := range left {
		r.rank, r.company = rank, len(left)
		if q.ready.has(r.message) {
			q.ready.put(r.message)
		}
	}
}

func (b *batch) repeat(i int, at time.Time) {
	r := b.records[i]
	twin := r.clone(b.mapping.d)
	twin.receives, twin.repeated, twin.visibleAt = r.count, true, at
	b.mapping.queue.add(twin)
}
