package embedded

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/aftermath/aftermath/internal/backend"
	"github.com/aftermath/aftermath/ledger"
)

// parkedCopy is a failure record in a place that the stack does not read.
type parkedCopy struct {
	parcel
	place string
	since time.Time
}

// park keeps a failure record in sight. Any other parcel has simply left the stack.
func (s *receiverBase) park(p parcel) {
	if p.failed != nil {
		s.d.parked[s.d.nextSeq()] = &parkedCopy{p, s.id, s.d.now}
	}
}

// unmatched is the end of a parcel that no rule or subscription wants.
func (s *receiverBase) unmatched(p parcel, why, rule string) {
	s.park(p)
	if p.failed == nil && !p.receipt {
		s.d.report(ledger.Event{Kind: ledger.Unmatched, Resource: s.id, Detail: why, Rule: rule}, p.describe())
	}
}

// ticket is the Handle of a quarantined copy. A parked one has neither a queue nor a discard.
type ticket struct {
	queue   *queue
	discard *discard
	seq     int64
}

// held says how a message counts, and false when it is none of the stack's business.
func (q *queue) held(m *message) (backend.Held, bool) {
	held := backend.Held{Message: q.describe(m), Place: q.id, Since: m.arrivedAt}
	if held.Group != "" {
		held.Line = q.id + " " + held.Group
	}
	switch reader := q.reader(); {
	case m.failed != nil && (reader == nil || reader.Disabled):
		held.Function, held.Quarantined, held.Handle = m.failed.function, true, ticket{queue: q, seq: m.seq}
	case reader != nil:
		held.Function = reader.function.id
	default:
		return held, false
	}
	return held, true
}

func (d *deployment) Inventory(context.Context) ([]backend.Held, error) {
	d.tell()
	all := map[int64]backend.Held{}
	for _, q := range d.queues {
		for seq, m := range q.messages {
			if held, ok := q.held(m); ok {
				all[seq] = held
			}
		}
	}
	for _, f := range d.functions {
		for _, e := range f.events.all() {
			all[e.seq] = backend.Held{Message: e.message(), Place: f.id, Function: f.id, Since: backend.Sooner(e.queuedAt, d.now)}
		}
	}
	for _, m := range d.streamMappings {
		m.hold(all)
	}
	for seq, v := range d.retrying {
		message := v.parcel.describe()
		message.ID = v.messageID
		all[seq] = backend.Held{Message: message, Place: v.from.id, Function: d.consumerAt(v.to), Since: v.began}
	}
	for seq, p := range d.parked {
		all[seq] = backend.Held{
			Message: p.describe(), Place: p.place, Function: p.failed.function, Quarantined: true, Since: p.since, Handle: ticket{seq: seq},
		}
	}
	inventory := make([]backend.Held, 0, len(all))
	for _, seq := range slices.Sorted(maps.Keys(all)) {
		inventory = append(inventory, all[seq])
	}
	return inventory, nil
}

func (d *deployment) Redrive(_ context.Context, copies []backend.Held) ([]string, error) {
	d.enter()
	defer d.leave()
	// Going by seq keeps a FIFO group's order, however the caller lists the copies.
	position := make(map[int64]int, len(copies))
	for i, held := range copies {
		t, ok := held.Handle.(ticket)
		if _, twice := position[t.seq]; !ok || twice {
			return nil, fmt.Errorf("cannot redrive %s in %s: it is not quarantined, or is listed twice", held.ID, held.Place)
		}
		position[t.seq] = i
	}
	ids := make([]string, len(copies))
	for _, seq := range slices.Sorted(maps.Keys(position)) {
		held := copies[position[seq]]
		id, err := d.redrive(held)
		if err != nil {
			return nil, fmt.Errorf("cannot redrive %s in %s: %w", held.ID, held.Place, err)
		}
		ids[position[seq]] = id
	}
	return ids, nil
}

func (d *deployment) redrive(held backend.Held) (string, error) {
	var failed *failure
	t := held.Handle.(ticket)
	if t.discard != nil {
		return t.discard.redrive(t.seq)
	}
	if p, ok := d.parked[t.seq]; ok {
		failed = p.failed
		delete(d.parked, t.seq)
	} else if t.queue != nil && t.queue.messages[t.seq] != nil {
		m := t.queue.messages[t.seq]
		failed = m.failed
		t.queue.delete(m)
	} else {
		return "", fmt.Errorf("it is no longer there")
	}
	message := held.Message
	message.ID, message.ReceiveCount = d.newID(), 0
	d.report(ledger.Event{Kind: ledger.Redriven, Resource: held.Place, Function: held.Function, Rule: "SQS-25"}, message)
	return message.ID, failed.retry(message.ID)
}

// wayBack returns how to retry a message that is sent straight to this queue, or nil when the queue is
// nobody's DLQ. Among queues that share a DLQ, it prefers the one whose batch is being handled.
func (q *queue) wayBack(p parcel) *failure {
	d := q.d
	toQueue := func(source *queue) *failure {
		return &failure{source.consumer(), func(id string) error { return source.resend(p, id) }}
	}
	if d.latest != nil && d.latest.mapping.queue.deadLetter.arn == q.arn {
		return toQueue(d.latest.mapping.queue)
	}
	if sources := q.sources(); len(sources) > 0 {
		return toQueue(sources[0])
	}
	owner := q.capturesFor()
	if owner.none() {
		return nil
	}
	for _, m := range d.mappings {
		if m.function.arn == owner.arn {
			return toQueue(m.queue)
		}
	}
	return &failure{d.consumerAt(owner), func(id string) error {
		p.id = id
		return d.deliver(route{arn: owner.arn}, p)
	}}
}

// sources are the queues whose DLQ this is.
func (q *queue) sources() []*queue {
	return slices.DeleteFunc(slices.Clone(q.d.queues), func(source *queue) bool { return source.deadLetter.arn != q.arn })
}

// capturesFor returns the first function, subscriber or target whose failures come to this queue.
func (q *queue) capturesFor() (owner route) {
	for _, f := range q.d.functions {
		if f.deadLetter.arn == q.arn || f.onFailure.arn == q.arn {
			owner = cmp.Or(owner, route{arn: f.arn})
		}
	}
	for _, t := range q.d.topics {
		for _, s := range t.subscriptions {
			if s.deadLetter.arn == q.arn {
				owner = cmp.Or(owner, s.to)
			}
		}
	}
	for _, b := range q.d.buses {
		for _, r := range b.rules {
			for _, t := range r.targets {
				if t.deadLetter.arn == q.arn {
					owner = cmp.Or(owner, t.to)
				}
			}
		}
	}
	return owner
}
