package embedded

import (
	"slices"
	"time"

	"github.com/aftermath/aftermath/internal/backend"
	"github.com/aftermath/aftermath/ledger"
)

// longestStreamWait is where the back-off between a batch's retries levels off. AWS does not say (STREAM-24).
const longestStreamWait = time.Minute

// streamBatch is records that succeed, fail and are discarded together, until a checkpoint or a cut parts them.
type streamBatch struct {
	lane    *lane
	records []*cursor
	dueAt   time.Time
	// failures counts those that used up a try, and invokes all that reached the handler.
	failures, invokes, throttles int

	// function and requestID are those of the latest invoke, and raised says whether that was a function error.
	function  *function
	requestID string
	raised    bool
}

func (b *streamBatch) due() moment { return moment{b.dueAt, b.records[0].turn} }

func (b *streamBatch) start() *backend.Invocation {
	m, d := b.lane.mapping, b.lane.mapping.d
	young := slices.IndexFunc(b.records, func(c *cursor) bool { return m.MaxAge == 0 || d.now.Sub(c.since) <= m.MaxAge })
	if young < 0 {
		young = len(b.records)
	}
	if young > 0 { // STREAM-17
		b.discard(b.records[:young], recordAgeExceeded)
		b.records = b.records[young:]
	}
	switch {
	case len(b.records) == 0:
		b.end()
		return nil
	case m.function.saturated():
		b.throttle()
		return nil
	}
	b.function, b.requestID, b.lane.running = m.function, d.newID(), true
	b.function.running++
	age := d.now.Sub(b.records[len(b.records)-1].since)
	if b.lane.strand != readBack {
		d.measure(lambdaMetrics, "IteratorAge", m.function.id, float64(age.Milliseconds())) // STREAM-23
	}
	inv := &backend.Invocation{
		Function: m.function.id, RequestID: b.requestID, Payload: b.payload(b.records), Handle: &handle{b},
		Source: ledger.Source{Resource: m.stream.id, Acknowledges: ledger.ByCheckpoint, Ordered: true},
	}
	for _, c := range b.records {
		c.deliveries++
		inv.Messages = append(inv.Messages, c.describe())
	}
	return inv
}

func (*streamBatch) payload(cursors []*cursor) []byte {
	records := make([]record, len(cursors))
	for i, c := range cursors {
		records[i].json = c.json
	}
	return payloadOf(records)
}

// end lets the lane go on.
func (b *streamBatch) end() { b.lane.batches = b.lane.batches[1:] }

// throttle uses no retry (STREAM-18).
func (b *streamBatch) throttle() {
	m := b.lane.mapping
	m.d.measure(lambdaMetrics, "Throttles", m.function.id, 1)
	b.dueAt = m.d.now.Add(backoff(b.throttles, longestStreamWait))
	b.throttles++
}

func (b *streamBatch) finish(result backend.Result) []bool {
	b.function.running--
	b.lane.running = false
	returned := slices.Repeat([]bool{true}, len(b.records))
	if result.Ending == ledger.Throttled {
		b.throttle()
		return returned
	}
	b.invokes++
	b.raised = result.Ending != ledger.Succeeded
	done, named := b.checkpoint(result)
	clear(returned[:done])
	if b.records = b.records[done:]; len(b.records) == 0 {
		b.end()
	} else {
		b.fail(done > 0, named)
	}
	return returned
}

// checkpoint returns how many records are done with, and whether the response named the first that is
// not (STREAM-11 to STREAM-13).
func (b *streamBatch) checkpoint(result backend.Result) (done int, named bool) {
	m := b.lane.mapping
	switch {
	case result.Ending != ledger.Succeeded:
		return 0, false
	case !m.PartialResponses:
		return len(b.records), false
	}
	failed, ok := namedFailures(result.Payload, false)
	done = len(b.records)
	for i, c := range slices.Backward(b.records) {
		if failed[c.sequence] {
			done = i
			delete(failed, c.sequence)
		}
	}
	if !ok || len(failed) > 0 {
		return 0, false
	}
	return done, true
}

// fail decides what comes of the records that are left (STREAM-14 to STREAM-16).
func (b *streamBatch) fail(progressed, named bool) {
	m, d := b.lane.mapping, b.lane.mapping.d
	b.dueAt = d.now
	switch {
	case m.Bisect && progressed:
		return
	case m.Bisect && len(b.records) > 1 && (!named || d.reads(restStartsAfresh)):
		second, half := *b, len(b.records)/2
		b.records, second.records = b.records[:half:half], b.records[half:]
		b.lane.batches = slices.Insert(b.lane.batches, 1, &second)
		return
	case progressed && d.reads(restStartsAfresh):
		b.failures = 0
	}
	if b.failures++; m.Retries != nil && b.failures > *m.Retries {
		b.discard(b.records, retryAttemptsExhausted)
		b.end()
		return
	}
	b.dueAt = d.now.Add(backoff(b.failures-1, longestStreamWait))
}

// repeat brings one record again, by itself (STREAM-21). Its age counts from then.
func (b *streamBatch) repeat(i int, at time.Time) {
	l, twin := b.lane, *b.records[i]
	twin.turn, twin.since = l.mapping.d.nextSeq(), at
	l.repeats = append(l.repeats, &streamBatch{lane: l, records: []*cursor{&twin}, dueAt: at})
	slices.SortStableFunc(l.repeats, func(x, y *streamBatch) int { return x.dueAt.Compare(y.dueAt) })
}

// block says how a batch that is being retried will end if it never succeeds, and is nil for any other.
func (b *streamBatch) block() *backend.Block {
	if b.failures == 0 || b != b.lane.batches[0] || b.lane.running {
		return nil
	}
	m, oldest := b.lane.mapping, b.records[0]
	expiry := m.expiry(oldest)
	at, failures := b.dueAt, b.failures
	for at.Before(expiry) {
		exhausted := m.Retries != nil && failures >= *m.Retries
		tooOld := m.MaxAge != 0 && at.Sub(oldest.since) > m.MaxAge
		if exhausted || tooOld {
			break
		}
		at = at.Add(backoff(failures, longestStreamWait))
		failures++
	}
	if !at.Before(expiry) {
		return &backend.Block{Until: expiry}
	}
	return &backend.Block{Until: at, Skip: func() { b.dueAt, b.failures, b.invokes = at, failures, b.invokes+failures-b.failures }}
}
