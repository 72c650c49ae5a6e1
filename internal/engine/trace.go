package engine

import (
	"strings"

	"github.com/aftermath/aftermath/internal/backend"
	"github.com/aftermath/aftermath/internal/names"
	"github.com/aftermath/aftermath/internal/tap"
	"github.com/aftermath/aftermath/ledger"
	"github.com/aftermath/aftermath/stack"
)

// tracer follows items from message to message, since a backend knows only messages.
type tracer struct {
	// names holds the work ids, and the id of every message that carries or descends from an item.
	names names.Index
	// bodies holds the messages that name no item, for a backend that cannot tell their origin.
	bodies    map[string][]string
	sendOrder map[string]int
	// observed holds a backend's events until the ids that its call returns are known.
	observed []observation
}

type observation struct {
	event   ledger.Event
	message backend.Message
}

func (t *tracer) know(item stack.Item, index int) {
	if t.sendOrder == nil {
		t.sendOrder, t.bodies = map[string]int{}, map[string][]string{}
	}
	t.sendOrder[item.ID] = index
	t.names.AddItem(item.ID)
	if item.Malformed {
		t.bodies[item.Body] = t.names.Of(item.ID)
	}
}

func (t *tracer) itemsOf(m backend.Message) []string {
	if m.Unasked {
		return nil
	}
	if m.Covers != nil {
		return t.names.In(strings.Join(m.Covers, " "))
	}
	for _, id := range []string{m.Origin, m.ID} {
		if items := t.names.Of(id); items != nil {
			return items
		}
	}
	if items := t.names.In(m.Body); items != nil {
		return items
	}
	return t.bodies[m.Body]
}

// observer is the run, as its deployment sees it.
type observer Run

func (o *observer) Event(e ledger.Event, m backend.Message) {
	if e.At.IsZero() {
		e.At = o.clock.Now()
	}
	o.observed = append(o.observed, observation{e, m})
}

func (o *observer) Metric(m ledger.Metric) {
	r := (*Run)(o)
	if m.Name == "Throttles" && m.Value > 0 {
		r.turnedAway(m.Resource, nil)
	}
	r.metric(m)
}

// metric leaves clean runs without any, as nothing reads theirs.
func (r *Run) metric(m ledger.Metric) {
	if r.variant == "" {
		r.journal.Metrics = append(r.journal.Metrics, m)
	}
}

// flush enters what the deployment has reported in the journal.
func (r *Run) flush() {
	for _, o := range r.observed {
		e := o.event
		e.Items = r.itemsOf(o.message)
		if e.MessageID == "" {
			e.MessageID = o.message.ID
		}
		switch e.Kind {
		case ledger.Captured, ledger.CaptureFailed, ledger.Dropped:
			r.turnedAway(e.Function, e.Items)
		}
		if e.Kind == ledger.CaptureFailed && e.Fault != "" {
			r.denied(e.Function)
		}
		r.record(e)
	}
	r.observed = r.observed[:0]
}

func (r *Run) nextSeq() int {
	r.seq++
	return r.seq
}

func (r *Run) record(e ledger.Event) {
	e.Seq = r.nextSeq()
	if e.At.IsZero() {
		e.At = r.Now()
	}
	r.journal.Events = append(r.journal.Events, e)
}

func (r *Run) recordCall(inv *invocation, call *tap.Call) {
	call.Seq, call.At, call.Invocation = r.nextSeq(), r.Now(), inv.index
	for _, e := range call.Entries {
		// A deduplicated send is answered with the id of the first, which keeps its own items.
		if e.Outcome == ledger.Landed && len(e.Items) > 0 {
			r.names.Add(e.MessageID, e.Items)
		}
	}
	r.journal.Calls = append(r.journal.Calls, call.Call)
	r.flush()
}

// Note enters a step that someone took in the journal.
func (r *Run) Note(detail string) { r.record(ledger.Event{Kind: ledger.Step, Detail: detail}) }
