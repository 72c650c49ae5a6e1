package embedded

import (
	"container/list"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/aftermath/aftermath/internal/backend"
	"github.com/aftermath/aftermath/ledger"
)

type queue struct {
	receiverBase
	queueSettings
	modified, purged time.Time

	messages map[int64]*message
	// hidden holds the delayed and the in-flight messages. ready holds the visible ones, but of a FIFO
	// queue only the first of each group.
	hidden, ready *heapOf[message]
	// expiring holds every message, and aging those that count for MET-6.
	expiring, aging *heapOf[message]
	groups          map[string]*list.List
	seen            deduplicator
	attempts        map[string]receiveAttempt
	// readySince is when the batching window opened.
	readySince            time.Time
	inFlight, visibleSize int

	moves []*moveTask
	meter queueMeter
}

type message struct {
	parcel
	turn
	sequenceNumber string
	// source is the ARN of the queue that dead-lettered it (SQS-14).
	source string

	sentAt, arrivedAt, retainedFrom time.Time
	visibleAt                       time.Time
	firstReceivedAt, receivedAt     time.Time
	// receives goes on counting in a DLQ; receivesHere does not.
	receives, receivesHere int
	state                  messageState
	// company is how many messages failed together with this one, itself included.
	company int
	// throttled is set when its last receive never reached the function.
	throttled bool
	// extended is set when its visibility was changed after its last receive.
	extended bool
	// deleted is set when it was acknowledged, as against expired or dead-lettered.
	deleted bool

	inGroup                                        *list.Element
	hiddenSlot, readySlot, expiringSlot, agingSlot int
}

type messageState int

const (
	delayed messageState = iota
	visible
	inFlight
	gone
)

func (d *deployment) addQueue(settings queueSettings) *queue {
	q := &queue{
		receiverBase: d.newBase(settings.Resource, settings.ARN()), queueSettings: settings, modified: d.now,
		messages: map[int64]*message{}, groups: map[string]*list.List{},
		seen: deduplicator{}, attempts: map[string]receiveAttempt{},
	}
	by := func(at func(*message) time.Time) func(a, b *message) bool {
		return func(a, b *message) bool { return moment{at(a), a.seq}.before(moment{at(b), b.seq}) }
	}
	q.hidden = newHeap(by(func(m *message) time.Time { return m.visibleAt }), func(m *message) *int { return &m.hiddenSlot })
	q.expiring = newHeap(by(func(m *message) time.Time { return m.retainedFrom }), func(m *message) *int { return &m.expiringSlot })
	q.aging = newHeap(by(func(m *message) time.Time { return m.arrivedAt }), func(m *message) *int { return &m.agingSlot })
	q.ready = newHeap(q.servedBefore, func(m *message) *int { return &m.readySlot })
	d.queues = append(d.queues, q)
	d.register(q)
	return q
}

func (q *queue) servedBefore(a, b *message) bool {
	if q.FIFO {
		return a.seq < b.seq
	}
	return q.d.servedBefore(a.turn, b.turn)
}

// reader returns the queue's first enabled mapping, else its first disabled one, else nil.
func (q *queue) reader() (found *mapping) {
	for _, m := range q.d.mappings {
		if m.queue == q && (found == nil || found.Disabled && !m.Disabled) {
			found = m
		}
	}
	return found
}

func (q *queue) consumer() string {
	if m := q.reader(); m != nil {
		return m.function.id
	}
	return ""
}

// add stores a message whose visibleAt is set.
func (q *queue) add(m *message) {
	m.arrivedAt = q.d.now
	q.messages[m.seq] = m
	q.expiring.put(m)
	q.aging.put(m)
	if m.visibleAt.After(q.d.now) {
		q.hidden.put(m)
	} else {
		q.reveal(m)
	}
}

// setState keeps the queue's counts in step.
func (q *queue) setState(m *message, state messageState) {
	count := func(sign int) {
		switch m.state {
		case visible:
			q.visibleSize += sign * m.size()
		case inFlight:
			q.inFlight += sign
		}
	}
	count(-1)
	m.state = state
	count(+1)
}

func (q *queue) reveal(m *message) {
	q.hidden.remove(m)
	q.setState(m, visible)
	if !q.FIFO {
		q.offer(m)
		return
	}
	group := q.groups[m.group]
	if group == nil {
		group = list.New()
		q.groups[m.group] = group
	}
	if m.inGroup == nil {
		m.inGroup = group.PushBack(m)
	}
	if group.Front() == m.inGroup { // FIFO-8
		q.offer(m)
	}
}

func (q *queue) offer(m *message) {
	if q.ready.Len() == 0 {
		q.readySince = q.d.now
	}
	m.lot = q.d.dice.Uint64()
	q.ready.put(m)
}

func (q *queue) hide(m *message, until time.Time) {
	q.ready.remove(m)
	q.setState(m, inFlight)
	m.visibleAt = until
	q.hidden.put(m)
}

func (q *queue) remove(m *message) {
	delete(q.messages, m.seq)
	q.setState(m, gone)
	for _, h := range [...]*heapOf[message]{q.hidden, q.ready, q.expiring, q.aging} {
		h.remove(m)
	}
	if m.inGroup == nil {
		return
	}
	group := q.groups[m.group]
	group.Remove(m.inGroup)
	m.inGroup = nil
	if group.Len() == 0 {
		delete(q.groups, m.group)
	} else if head := group.Front().Value.(*message); head.state == visible && !q.ready.has(head) {
		q.offer(head)
	}
}

func (q *queue) nextChange() time.Time {
	at := q.meter.nextSample
	if m := q.hidden.first(); m != nil {
		at = backend.Sooner(at, m.visibleAt)
	}
	if m := q.expiring.first(); m != nil {
		at = backend.Sooner(at, m.retainedFrom.Add(q.Retention))
	}
	return at
}

func (q *queue) passTime() {
	now := q.d.now
	for m := q.expiring.first(); m != nil && !m.retainedFrom.Add(q.Retention).After(now); m = q.expiring.first() {
		q.discard(m, fmt.Sprintf("the queue's retention of %s ran out", q.Retention), "SQS-16")
	}
	for m := q.hidden.first(); m != nil && !m.visibleAt.After(now); m = q.hidden.first() {
		q.reveal(m)
		if q.d.reads(deadLetterWithoutPoll) {
			q.deadLetterIfSpent(m)
		}
	}
}

// discard deletes a message that nobody asked to have deleted. It is a loss only if the stack was
// answerable for the message.
func (q *queue) discard(m *message, why, rule string) {
	if m.discard != nil {
		m.discard.pointerLost(q, why, rule)
	} else if held, ok := q.held(m); ok {
		q.d.report(ledger.Event{Kind: ledger.Dropped, Resource: q.id, Function: held.Function, Detail: why, Rule: rule}, held.Message)
	}
	q.remove(m)
}

func (q *queue) purge(why string) {
	for _, seq := range slices.Sorted(maps.Keys(q.messages)) {
		q.discard(q.messages[seq], why, "")
	}
	clear(q.seen) // FIFO-14
}

func (q *queue) describe(m *message) backend.Message {
	described := m.describe()
	described.ReceiveCount = m.receives
	if q.FIFO {
		described.Group = m.group
	}
	return described
}
