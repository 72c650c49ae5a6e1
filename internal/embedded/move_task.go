package embedded

import (
	"cmp"
	"time"

	"github.com/aftermath/aftermath/ledger"
)

const (
	maxMoveRate = 500              // SQS-24
	cancelTime  = 10 * time.Second // SQS-27
)

// moveTask drains a DLQ at so many messages a second.
type moveTask struct {
	handle string
	source *queue
	// destination is an ARN, or empty to send each message back to its own queue.
	destination    string
	rate           int
	state, failure string
	started        time.Time
	moved, toMove  int
}

// startMove follows SQS-24 and SQS-26.
func (q *queue) startMove(destination string, rate int) (*moveTask, error) {
	d := q.d
	to, exists := d.byARN[destination].(*queue)
	switch {
	case len(q.sources()) == 0:
		return nil, invalidValue("Source queue must be configured as a Dead Letter Queue.")
	case destination != "" && !exists:
		return nil, noSuchResource("DestinationArn")
	case exists && to.FIFO != q.FIFO:
		return nil, invalidValue("The source and destination queues must be of the same type.")
	case rate < 0 || rate > maxMoveRate:
		return nil, invalidValue("Value %d for parameter MaxNumberOfMessagesPerSecond is invalid. Reason: Must be between 1 and %d.", rate, maxMoveRate)
	case first(q.moves, func(t *moveTask) bool { return t.state == stateRunning || t.state == stateCancelling }) != nil:
		return nil, invalidValue("There is already a task running. Only one active task is allowed for a source queue arn at a given time.")
	}
	t := &moveTask{handle: d.newID(), source: q, destination: destination, rate: rate, state: stateRunning, started: d.now, toMove: q.visibleCount()}
	q.moves = append(q.moves, t)
	d.after(time.Second, t.step)
	return t, nil
}

func noSuchResource(parameter string) error {
	return notFound("ResourceNotFoundException", "The resource that you specified for the %s parameter doesn't exist.", parameter)
}

// step moves one second's messages. The step that is pending at a cancel still moves its share (SQS-27).
func (t *moveTask) step() {
	q, d := t.source, t.source.d
	var stuck []*message
	for range min(cmp.Or(t.rate, maxMoveRate), t.toMove-t.moved) {
		m := q.ready.first()
		for ; m != nil && t.destination == "" && m.source == ""; m = q.ready.first() { // SQS-28
			q.ready.remove(m)
			stuck = append(stuck, m)
		}
		if m == nil || !t.move(m) {
			break
		}
	}
	drained := q.ready.Len() == 0 || t.moved == t.toMove
	for _, m := range stuck {
		q.offer(m)
	}
	if drained && len(stuck) > 0 {
		t.failure = cmp.Or(t.failure, "CouldNotDetermineMessageSource")
	}
	switch {
	case t.state == stateCancelling:
		d.after(cancelTime, func() { t.state = stateCancelled })
	case t.failure != "":
		t.state = stateFailed
	case drained:
		t.state = stateCompleted
	default:
		d.after(time.Second, t.step)
	}
}

func (t *moveTask) move(m *message) bool {
	q, d := t.source, t.source.d
	to, exists := d.byARN[cmp.Or(t.destination, m.source)].(*queue)
	if !exists {
		t.failure = "AWS.SimpleQueueService.NonExistentQueue"
		return false
	}
	moved := q.describe(m)
	moved.ID, moved.ReceiveCount = d.newID(), 0
	d.report(ledger.Event{Kind: ledger.Redriven, Resource: q.id, Function: to.consumer(), Detail: "moved to " + to.id, Rule: "SQS-25"}, moved)
	q.delete(m)
	_ = to.resend(m.parcel, moved.ID) // the queue exists
	t.moved++
	return true
}
