package embedded

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/aftermath/aftermath/internal/backend"
	"github.com/aftermath/aftermath/internal/plain"
	"github.com/aftermath/aftermath/ledger"
)

// STREAM-20, STREAM-24
var (
	retryAttemptsExhausted = condition{"RetryAttemptsExhausted", "STREAM-15", "its batch's retries ran out"}
	recordAgeExceeded      = condition{"RecordAgeExceeded", "STREAM-17", "it passed its maximum age"}
)

// discard is records that a mapping gave up on, and that its destination was told of. They are in
// quarantine for as long as they can be read back.
type discard struct {
	mapping  *streamMapping
	records  []*cursor
	receiver receiver
	since    time.Time
	// pointerID is the id of the message that the destination got, and queued is set while a queue
	// that is the destination holds it.
	pointerID string
	queued    bool
	// read holds the records that have since been fetched through the stream's API.
	read map[*streamRecord]bool
}

// discard tries the destination once (STREAM-19, STREAM-24).
func (b *streamBatch) discard(records []*cursor, why condition) {
	m, d := b.lane.mapping, b.lane.mapping.d
	event := ledger.Event{Kind: ledger.Dropped, Rule: why.rule, Detail: why.phrase}
	if m.onFailure.none() {
		event.Detail += ", and the mapping has no on-failure destination"
		m.report(event, records...)
		return
	}
	x := &discard{
		mapping: m, records: slices.Clone(records), receiver: d.byARN[m.onFailure.arn], since: d.now, pointerID: d.newID(),
		read: map[*streamRecord]bool{},
	}
	_, x.queued = x.receiver.(*queue)
	event.Resource = d.idAt(m.onFailure)
	err := m.checkDestination(m.onFailure)
	switch {
	case err != nil:
	case m.function.captureDenied && !m.onFailure.denied:
		err, event.Fault = errDenied, backend.InjectedDenial
	default:
		err = d.deliver(m.onFailure, x.pointer(b, why))
	}
	if err != nil {
		d.measure(lambdaMetrics, "DestinationDeliveryFailures", m.function.id, 1)
		event.Kind, event.Rule = ledger.CaptureFailed, "STREAM-19"
		event.Detail += ", and " + event.Resource + " did not take it: " + err.Error()
		m.report(event, records...)
		return
	}
	m.discards = append(m.discards, x)
	for _, c := range records {
		event.Kind, event.Expires = ledger.Captured, x.expiry(c)
		if q, isQueue := x.receiver.(*queue); isQueue {
			event.Expires = backend.Sooner(event.Expires, d.now.Add(q.Retention))
		}
		m.report(event, c)
	}
}

// checkDestination follows STREAM-19.
func (m *streamMapping) checkDestination(to route) error {
	switch m.d.byARN[to.arn].(type) {
	case *function, *bus, *stream:
		return errWrongType
	}
	if m.d.isFIFO(to) {
		return errors.New("it is FIFO, which Lambda cannot deliver to")
	}
	return nil
}

// pointer follows STREAM-20. A bucket gets the records too.
func (x *discard) pointer(b *streamBatch, why condition) parcel {
	m, s := x.mapping, x.mapping.stream
	oldest, newest := x.records[0], x.records[len(x.records)-1]
	info, layout := "KinesisBatchInfo", millisecondTime
	if s.table != nil {
		info, layout = "DDBStreamBatchInfo", time.RFC3339
	}
	request := object{
		"requestId": b.requestID, "functionArn": m.function.arn, "condition": why.name, "approximateInvokeCount": b.invokes,
	}
	body := object{
		"version": "1.0", "timestamp": m.d.now.Format(millisecondTime), "requestContext": withoutEmpty(request),
		info: object{
			"shardId": s.shardID(oldest.shard), "startSequenceNumber": oldest.sequence, "endSequenceNumber": newest.sequence,
			"approximateArrivalOfFirstRecord": oldest.arrivedAt.Format(layout),
			"approximateArrivalOfLastRecord":  newest.arrivedAt.Format(layout),
			"batchSize":                       len(x.records), "streamArn": s.arn,
		},
	}
	if b.invokes > 0 {
		body["responseContext"] = object{"statusCode": 200, "executedVersion": "$LATEST", "functionError": when(b.raised, "Unhandled")}
	}
	if x.holdsRecords() {
		body["payload"] = string(b.payload(x.records))
	}
	from := lineage{origin: x.pointerID, receipt: true, discard: x, unasked: true}
	for _, c := range x.records {
		if !c.unasked {
			from.covers, from.unasked = append(from.covers, c.origin), false
		}
	}
	return parcel{id: x.pointerID, body: plain.Encode(body), lineage: from}
}

func (x *discard) holdsRecords() bool {
	_, isBucket := x.receiver.(*bucket)
	return isBucket
}

// expiry is when a record can no longer be read back, or zero for never.
func (x *discard) expiry(c *cursor) time.Time {
	if x.holdsRecords() {
		return time.Time{}
	}
	return x.mapping.stream.expiry(c.streamRecord)
}

// take removes some of the records from quarantine, and returns them. With the last goes the discard.
func (x *discard) take(which func(*cursor) bool) (taken []*cursor) {
	x.records = slices.DeleteFunc(x.records, func(c *cursor) bool {
		if which(c) {
			taken = append(taken, c)
			return true
		}
		return false
	})
	if len(x.records) == 0 {
		x.mapping.discards = without(x.mapping.discards, x)
	}
	return taken
}

func (x *discard) passTime() {
	if x.holdsRecords() {
		return
	}
	s := x.mapping.stream
	expired := x.take(func(c *cursor) bool { return !x.expiry(c).After(s.d.now) })
	x.lose(expired, fmt.Sprintf("%s keeps a record for %s, so the pointer now leads to nothing", s.id, s.retention), "STREAM-19")
}

func (x *discard) lose(records []*cursor, why, rule string) {
	x.mapping.report(ledger.Event{Kind: ledger.Dropped, Resource: x.receiver.base().id, Detail: why, Rule: rule}, records...)
}

// pointerLost is told when a queue loses a copy of the pointer.
func (x *discard) pointerLost(from *queue, why, rule string) {
	if x.receiver == receiver(from) {
		x.lose(x.take(func(*cursor) bool { return true }), why+", and nothing else points to the record", rule)
	}
}

// pointerDeleted is told when a queue's consumer deletes a copy of the pointer.
func (x *discard) pointerDeleted(from *queue) {
	x.queued = x.queued && x.receiver != receiver(from)
	x.release()
}

// release lets go of the records that somebody has taken on, by reading them and deleting their pointer.
// One who only files the pointer or raises an alert leaves them in quarantine.
func (x *discard) release() {
	if !x.queued {
		x.take(func(c *cursor) bool { return x.read[c.streamRecord] })
	}
}

func (x *discard) hold(all map[int64]backend.Held) {
	for _, c := range x.records {
		all[c.turn] = backend.Held{
			Message: c.describe(), Place: x.receiver.base().id, Function: x.mapping.function.id, Quarantined: true, Since: x.since,
			Handle: ticket{discard: x, seq: c.turn},
		}
	}
}

// redrive reads one record back for the function. It keeps its ids. The pointer goes with the last.
func (x *discard) redrive(turn int64) (string, error) {
	taken := x.take(func(c *cursor) bool { return c.turn == turn })
	if len(taken) == 0 {
		return "", errors.New("it can no longer be read back (STREAM-19)")
	}
	m, detail := x.mapping, "read back from "+x.mapping.stream.id
	if x.holdsRecords() {
		detail = "read back from its object"
	}
	m.report(ledger.Event{Kind: ledger.Redriven, Resource: x.receiver.base().id, Detail: detail, Rule: "STREAM-19"}, taken...)
	m.reread(taken[0].streamRecord)
	if q, isQueue := x.receiver.(*queue); isQueue && len(x.records) == 0 {
		for _, pointer := range q.messages {
			if pointer.discard == x {
				q.delete(pointer)
			}
		}
	}
	return taken[0].sequence, nil
}

// resubmit hands one consumer a record again that its handler had put aside.
func (s *stream) resubmit(again backend.Again) (string, error) {
	m := first(s.d.streamMappings, func(m *streamMapping) bool { return m.stream == s && m.function.id == again.Function })
	if m == nil {
		return "", fmt.Errorf("%s does not read it", again.Function)
	}
	r := first(s.records, func(r *streamRecord) bool { return r.sequence == again.ID })
	if r == nil { // The stream has let it go, but the handler kept it.
		r = &streamRecord{lineage: lineage{origin: again.Origin}, key: again.Group, sequence: again.ID, json: []byte(again.Body)}
	}
	m.reread(r)
	return r.sequence, nil
}
