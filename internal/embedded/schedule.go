package embedded

import (
	"context"
	"time"

	"github.com/aftermath/aftermath/internal/backend"
)

// moment is a time with a tie-break. The zero value is never.
type moment struct {
	at  time.Time
	seq int64
}

func (m moment) never() bool { return m.at.IsZero() }

func (m moment) before(o moment) bool {
	switch {
	case m.never() || o.never():
		return !m.never()
	case m.at.Equal(o.at):
		return m.seq < o.seq
	}
	return m.at.Before(o.at)
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}

// backoff doubles from one second up to a ceiling. The first wait is backoff(0, …).
func backoff(waits int, ceiling time.Duration) time.Duration {
	return min(time.Second<<min(waits, 20), ceiling)
}

// task is a step of a move task, a replay or a retried delivery.
type task struct {
	moment
	run  func()
	slot int
}

func taskBefore(a, b *task) bool { return a.before(b.moment) }

func (d *deployment) after(wait time.Duration, run func()) {
	d.agenda.put(&task{moment: moment{d.now.Add(wait), d.nextSeq()}, run: run})
}

// source is something that invokes functions.
type source interface {
	due() moment
	// start returns nil when the work was throttled, filtered, dead-lettered or too old.
	start() *backend.Invocation
}

func (d *deployment) firstSource() (first source, due moment) {
	consider := func(s source) {
		if m := s.due(); m.before(due) {
			first, due = s, m
		}
	}
	for _, m := range d.mappings {
		consider(m)
	}
	for _, m := range d.streamMappings {
		consider(m)
	}
	for _, f := range d.functions {
		consider(f)
	}
	return first, due
}

// nextChange returns when time alone next changes something, and whether any change that is ahead
// could lead to an invocation.
func (d *deployment) nextChange() (at time.Time, leadsToWork bool) {
	if t := d.agenda.first(); t != nil {
		at, leadsToWork = t.at, true
	}
	for _, q := range d.queues {
		at = backend.Sooner(at, q.nextChange())
	}
	for _, m := range d.streamMappings {
		at = backend.Sooner(at, m.nextExpiry())
	}
	for _, m := range d.mappings {
		leadsToWork = leadsToWork || m.polls() && m.queue.hidden.Len() > 0
	}
	return at, leadsToWork
}

// catchUp applies, each at its own time, the changes that the clock has passed.
func (d *deployment) catchUp() {
	now := d.clock.Now()
	for at, _ := d.nextChange(); !at.IsZero() && !at.After(now); at, _ = d.nextChange() {
		d.now = later(d.now, at)
		for _, q := range d.queues {
			q.passTime()
		}
		for _, m := range d.streamMappings {
			m.passTime()
		}
		for t := d.agenda.first(); t != nil && !t.at.After(d.now); t = d.agenda.first() {
			d.agenda.remove(t)
			t.run()
		}
		d.publishQueueMetrics()
	}
	d.now = now
}

func (d *deployment) Next(ctx context.Context, until time.Time) (*backend.Invocation, error) {
	for ctx.Err() == nil {
		d.enter()
		first, due := d.firstSource()
		if first != nil && !due.at.After(d.now) {
			inv := first.start()
			d.leave()
			if inv != nil {
				return inv, nil
			}
			continue
		}
		change, leadsToWork := d.nextChange()
		next := backend.Sooner(change, due.at)
		atRest := first == nil && !leadsToWork
		if next.IsZero() || until.IsZero() && atRest || !until.IsZero() && next.After(until) {
			return nil, nil
		}
		d.clock.AdvanceTo(next)
	}
	return nil, ctx.Err()
}

// turn is a copy's place among those that are ready.
type turn struct {
	seq int64
	// rank is the seq of the first of the messages that this one last failed with, else its own.
	rank int64
	// lot is drawn each time that the copy becomes ready.
	lot uint64
	// repeated marks an injected duplicate, until its first delivery.
	repeated bool
}

func (d *deployment) newTurn() turn {
	seq := d.nextSeq()
	return turn{seq: seq, rank: seq}
}

// servedBefore orders standard messages and asynchronous events, for which AWS promises no order
// (SQS-8, ASYNC-6).
func (d *deployment) servedBefore(a, b turn) bool {
	switch {
	case a.repeated != b.repeated:
		return a.repeated
	case d.choices.Shuffle:
		return a.lot < b.lot
	case d.choices.Reverse:
		return a.seq > b.seq
	case a.rank != b.rank:
		return a.rank < b.rank
	}
	return a.seq < b.seq
}
