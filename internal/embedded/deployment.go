package embedded

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/aftermath/aftermath/internal/backend"
	"github.com/aftermath/aftermath/ledger"
)

type deployment struct {
	clock    *backend.Clock
	observer backend.Observer
	// now trails the clock only while overdue changes are worked off in their order.
	now time.Time
	// Ids and choices have separate streams, so that one kind of draw does not shift the other.
	ids     *rand.ChaCha8
	dice    *rand.Rand
	choices backend.Choices
	lastSeq int64

	byID, byARN map[string]receiver
	queues      []*queue
	functions   []*function
	mappings    []*mapping
	topics      []*topic
	buses       []*bus
	archives    []*archive
	replays     []*replay

	streams        []*stream
	streamMappings []*streamMapping

	agenda   *heapOf[task]
	parked   map[int64]*parkedCopy
	retrying map[int64]*delivery
	// hops counts the deliveries that are nested in the current one.
	hops int
	// latest is the batch that was last handed out, while it runs.
	latest *batch
	untold []notice
}

// notice is an event that the observer has not heard of yet.
type notice struct {
	event   ledger.Event
	message backend.Message
}

// enter begins every call that may change something.
func (d *deployment) enter() {
	d.catchUp()
	d.tell()
}

// leave ends such a call. Send and ServeHTTP only publish metrics: their events wait for the next call,
// since the caller cannot tell whose they are until it has been given the new ids.
func (d *deployment) leave() {
	d.publishQueueMetrics()
	d.tell()
}

func (d *deployment) tell() {
	for _, n := range d.untold {
		if d.observer != nil {
			d.observer.Event(n.event, n.message)
		}
	}
	d.untold = nil
}

func (d *deployment) report(e ledger.Event, m backend.Message) {
	e.At, e.MessageID = d.now, m.ID
	d.untold = append(d.untold, notice{e, m})
}

func (d *deployment) newID() string {
	return uuid.Must(uuid.NewRandomFromReader(d.ids)).String()
}

// nextSeq numbers copies and tasks, which breaks every tie in favour of the oldest.
func (d *deployment) nextSeq() int64 {
	d.lastSeq++
	return d.lastSeq
}

func (d *deployment) reads(alternative string) bool {
	return slices.Contains(d.choices.Alternatives, alternative)
}

// batchLimit caps a mapping's batch size, if the run asks for that.
func (d *deployment) batchLimit(size int) int {
	return min(size, cmp.Or(d.choices.MaxBatch, size))
}

func (d *deployment) Send(_ context.Context, submissions []backend.Submission) ([]string, error) {
	d.enter()
	defer d.publishQueueMetrics()
	ids := make([]string, len(submissions))
	for i, s := range submissions {
		var err error
		if ids[i], err = d.submit(s); err != nil {
			return nil, fmt.Errorf("sending to %s: %w", s.To, err)
		}
	}
	return ids, nil
}

func (d *deployment) submit(s backend.Submission) (string, error) {
	p := parcel{body: s.Body, attributes: stringAttributes(s.Attributes)}
	switch to := d.byID[s.To].(type) {
	case *queue:
		if to.FIFO {
			p.group, p.deduplicationID = s.Group, s.DeduplicationID
		}
		sent, err := to.send(p, nil)
		return sent.id, err
	case *topic:
		if to.fifo {
			p.group, p.deduplicationID = s.Group, s.DeduplicationID
		}
		sent, err := to.publish(publication{parcel: p})
		return sent.id, err
	case *function:
		return to.accept(p)
	case *bus:
		return to.submit(s.Body)
	case *stream:
		if s.Again != nil {
			return to.resubmit(*s.Again)
		}
		p.group = s.Group
		return to.accept(p)
	case *bucket:
		if s.TestEvent {
			return to.sendTestEvent()
		}
	}
	return "", errors.New("the stack has no queue, topic, bus, stream or function with that id")
}

// flight is what an invocation's Handle holds.
type flight interface {
	finish(backend.Result) (returned []bool)
	repeat(message int, at time.Time)
}

// handle lets a flight be finished once only.
type handle struct{ flight }

func running(inv *backend.Invocation) (*handle, error) {
	h, ok := inv.Handle.(*handle)
	if !ok || h.flight == nil {
		return nil, fmt.Errorf("invocation %s is not running", inv.RequestID)
	}
	return h, nil
}

func (d *deployment) Finish(_ context.Context, inv *backend.Invocation, result backend.Result) ([]bool, error) {
	h, err := running(inv)
	if err != nil {
		return nil, err
	}
	d.enter()
	defer d.leave()
	returned := h.finish(result)
	h.flight = nil
	return returned, nil
}

func (d *deployment) Repeat(_ context.Context, of *backend.Invocation, message int, at time.Time) error {
	h, err := running(of)
	if err != nil {
		return err
	}
	if message < 0 || message >= len(of.Messages) {
		return fmt.Errorf("invocation %s has no message %d", of.RequestID, message)
	}
	d.enter()
	defer d.leave()
	h.repeat(message, later(at, d.now))
	return nil
}

func (d *deployment) SetConcurrency(_ context.Context, id string, reserved *int) error {
	f, err := find[*function](d, "function", id)
	if err != nil {
		return err
	}
	d.enter()
	return f.reserve(reserved)
}

func (d *deployment) Deny(_ context.Context, id string, denied bool) error {
	f, err := find[*function](d, "function", id)
	if err != nil {
		return err
	}
	d.enter()
	f.captureDenied = denied
	return nil
}

func (d *deployment) Choose(c backend.Choices) error {
	for _, rule := range c.Alternatives {
		if !slices.Contains(Alternatives, rule) {
			return fmt.Errorf("%q has no other reading: choose from %s", rule, strings.Join(Alternatives, ", "))
		}
	}
	if c.MaxBatch < 0 {
		return fmt.Errorf("a batch cannot be capped at %d", c.MaxBatch)
	}
	d.choices = c
	for _, q := range d.queues {
		q.ready.reorder()
	}
	for _, f := range d.functions {
		f.ready.reorder()
	}
	return nil
}

func (d *deployment) Close() error { return nil }

func isObject(text []byte) bool {
	return json.Valid(text) && bytes.TrimSpace(text)[0] == '{'
}
