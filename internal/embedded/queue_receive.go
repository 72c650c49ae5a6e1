package embedded

import (
	"encoding/base64"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/aftermath/aftermath/internal/backend"
	"github.com/aftermath/aftermath/ledger"
)

const (
	maxVisibility = 12 * time.Hour // SQS-1, SQS-7
	// agingReceives is the count from which a message no longer sets a standard queue's age (MET-6).
	agingReceives = 3
	senderID      = "AIDAAFTERMATHSENDER00"
)

// pick is a receiver's decision on the next message.
type pick int

const (
	takeIt pick = iota
	deleteIt
	stopHere
)

// receive takes up to limit messages. On a FIFO queue it fills from one group first (FIFO-7), up to
// that group's first hidden message (FIFO-9).
func (q *queue) receive(limit int, visibility time.Duration, decide func(*message) pick) (taken []*message) {
	var follower *message
	for len(taken) < limit {
		m := follower
		if m == nil || m.state != visible {
			m = q.ready.first()
		}
		if m == nil {
			break
		}
		follower = nil
		if m.inGroup != nil && m.inGroup.Next() != nil {
			follower = m.inGroup.Next().Value.(*message)
		}
		if q.deadLetterIfSpent(m) {
			continue
		}
		decision := decide(m)
		if decision == stopHere {
			break
		}
		q.meter.received++
		if decision == deleteIt {
			q.delete(m)
			continue
		}
		q.checkOut(m, visibility)
		taken = append(taken, m)
	}
	if m := q.ready.first(); m != nil {
		q.readySince = later(q.readySince, m.visibleAt)
	}
	return taken
}

func (q *queue) checkOut(m *message, visibility time.Duration) {
	now := q.d.now
	q.hide(m, now.Add(visibility))
	m.receives++ // SQS-6
	m.receivesHere++
	m.receivedAt, m.firstReceivedAt = now, backend.Sooner(m.firstReceivedAt, now)
	m.repeated, m.throttled, m.extended, m.company = false, false, false, 0
	if !q.FIFO && m.receivesHere == agingReceives {
		q.aging.remove(m)
	}
}

func (q *queue) delete(m *message) {
	q.meter.deleted++
	m.deleted = true
	q.remove(m)
	if m.discard != nil {
		m.discard.pointerDeleted(q)
	}
}

// deadLetterIfSpent moves a message that has had all its deliveries (SQS-12).
func (q *queue) deadLetterIfSpent(m *message) bool {
	if q.deadLetter.none() || m.receives < max(q.MaxReceiveCount, 1) || m.repeated {
		return false
	}
	d := q.d
	dlq, ok := d.byARN[q.deadLetter.arn].(*queue)
	if !ok || dlq == q || dlq.FIFO != q.FIFO || !dlq.allowPolicy.allows(q.arn) { // SQS-17, SQS-29
		return false
	}
	q.remove(m) // FIFO-12
	moved := m.clone(d)
	moved.source, moved.visibleAt = q.arn, d.now
	moved.failed = &failure{q.consumer(), func(id string) error { return q.resend(m.parcel, id) }}
	if q.FIFO {
		moved.retainedFrom, moved.deduplicationID = d.now, m.id // SQS-15, FIFO-13
	}
	dlq.add(moved)

	event := ledger.Event{
		Kind: ledger.Captured, Resource: dlq.id, Function: moved.failed.function, Rule: "SQS-12",
		Detail: fmt.Sprintf("%s reached its maxReceiveCount of %d", q.id, q.MaxReceiveCount),
	}
	if m.throttled {
		event.Detail, event.Rule = event.Detail+" while the function was throttled", "ESM-22"
	}
	d.report(event, q.describe(m))
	return true
}

// clone returns a copy that keeps the ids, times and count (SQS-14), and is in no queue.
func (m *message) clone(d *deployment) *message {
	return &message{
		parcel: m.parcel, turn: d.newTurn(), sequenceNumber: m.sequenceNumber, source: m.source,
		sentAt: m.sentAt, retainedFrom: m.retainedFrom, firstReceivedAt: m.firstReceivedAt, receives: m.receives,
	}
}

type redriveAllowPolicy struct {
	Permission string   `json:"redrivePermission"`
	Sources    []string `json:"sourceQueueArns,omitempty"`
}

func (p redriveAllowPolicy) allows(source string) bool {
	return p.Permission != "denyAll" && (p.Permission != "byQueue" || slices.Contains(p.Sources, source))
}

// claim is one receive of one message, which a receipt handle stands for.
type claim struct {
	*message
	count int
}

const receiptFormat = "%s %s %d %d"

func (q *queue) receiptHandle(c claim) string {
	return base64.StdEncoding.EncodeToString(fmt.Appendf(nil, receiptFormat, c.id, q.name, c.seq, c.count))
}

func (q *queue) claimOf(handle string) (claim, error) {
	var (
		id, name string
		seq      int64
		count    int
	)
	text, err := base64.StdEncoding.DecodeString(handle)
	if err == nil {
		_, err = fmt.Sscanf(string(text), receiptFormat, &id, &name, &seq, &count)
	}
	switch { // SQS-11
	case err != nil:
		return claim{}, notFound("ReceiptHandleIsInvalid", "The input receipt handle is invalid.")
	case name != q.name:
		return claim{}, notFound("ReceiptHandleIsInvalid", "The receipt handle %q is not valid for this queue.", handle)
	}
	if m, ok := q.messages[seq]; ok {
		return claim{m, count}, nil
	}
	return claim{&message{parcel: parcel{id: id}, turn: turn{seq: seq}, state: gone}, count}, nil
}

func (c claim) superseded() bool { return c.count != c.receives }

// holds says whether the claim's message is still in flight from that receive.
func (c claim) holds() bool { return c.state == inFlight && !c.superseded() }

// checkFresh follows FIFO-10. A standard queue's handle does not expire (SQS-9).
func (q *queue) checkFresh(c claim) error {
	if q.FIFO && (c.superseded() || q.d.now.After(c.visibleAt)) {
		return invalidValue("Value %s for parameter ReceiptHandle is invalid. Reason: The receipt handle has expired.", q.receiptHandle(c))
	}
	return nil
}

func (q *queue) acknowledge(c claim) error {
	if c.state == gone { // SQS-11
		return nil
	}
	if err := q.checkFresh(c); err != nil {
		return err
	}
	if !c.superseded() || q.d.reads(staleHandleDeletes) { // SQS-10
		q.delete(c.message)
	}
	return nil
}

// changeVisibility follows SQS-7.
func (q *queue) changeVisibility(c claim, timeout time.Duration) error {
	if c.state == gone {
		return invalidValue("Value %s for parameter ReceiptHandle is invalid. Reason: Message does not exist or is not available for visibility timeout change.",
			q.receiptHandle(c))
	}
	if err := q.checkFresh(c); err != nil {
		return err
	}
	until := q.d.now.Add(timeout)
	if timeout < 0 || until.Sub(c.receivedAt) > maxVisibility {
		return invalidValue("Value %.0f for parameter VisibilityTimeout is invalid. Reason: Total VisibilityTimeout for the message is beyond the limit [43200 seconds].", timeout.Seconds())
	}
	if !c.superseded() {
		c.extended = true
		q.hide(c.message, until)
	}
	return nil
}

// systemAttributes are those that a receive with the given count shows (ESM-2).
func (q *queue) systemAttributes(c claim) map[string]string {
	millis := func(t time.Time) string { return strconv.FormatInt(t.UnixMilli(), 10) }
	all := map[string]string{
		"ApproximateReceiveCount":          strconv.Itoa(c.count),
		"SenderId":                         senderID,
		"SentTimestamp":                    millis(c.sentAt),
		"ApproximateFirstReceiveTimestamp": millis(backend.Sooner(c.firstReceivedAt, q.d.now)),
	}
	for _, optional := range []struct{ name, value string }{
		{"SequenceNumber", c.sequenceNumber}, {"MessageGroupId", c.group}, {"MessageDeduplicationId", c.deduplicationID},
		{"DeadLetterQueueSourceArn", c.source}, {"AWSTraceHeader", c.traceHeader},
	} {
		if optional.value != "" {
			all[optional.name] = optional.value
		}
	}
	return all
}

// receiveAttempt is what a ReceiveRequestAttemptId was answered with (FIFO-11).
type receiveAttempt struct {
	at     time.Time
	claims []claim
}

// receiveOnce is a client's receive. Only a FIFO queue looks at the attempt id.
func (q *queue) receiveOnce(attemptID string, limit int, visibility time.Duration) ([]claim, error) {
	now := q.d.now
	if earlier, ok := q.attempts[attemptID]; ok && now.Sub(earlier.at) < deduplicationWindow {
		if slices.ContainsFunc(earlier.claims, func(c claim) bool { return c.state == gone || c.extended || c.superseded() }) {
			return nil, invalidValue("Value %s for parameter ReceiveRequestAttemptId is invalid. Reason: Its messages have been modified.", attemptID)
		}
		for _, c := range earlier.claims {
			q.hide(c.message, now.Add(visibility))
		}
		return earlier.claims, nil
	}
	var claims []claim
	for _, m := range q.receive(limit, visibility, func(*message) pick { return takeIt }) {
		claims = append(claims, claim{m, m.receives})
	}
	if q.FIFO && attemptID != "" && len(claims) > 0 {
		q.attempts[attemptID] = receiveAttempt{now, claims}
	}
	return claims, nil
}
