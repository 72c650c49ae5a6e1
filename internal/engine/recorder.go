package engine

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/aftermath/aftermath/faults"
	"github.com/aftermath/aftermath/internal/backend"
	"github.com/aftermath/aftermath/internal/names"
	"github.com/aftermath/aftermath/internal/signals"
	"github.com/aftermath/aftermath/internal/tap"
	"github.com/aftermath/aftermath/ledger"
	"github.com/aftermath/aftermath/stack"
)

// recorder writes a run's journal. It follows items from message to message, since a backend knows only messages.
type recorder struct {
	clock   *backend.Clock
	journal ledger.Journal
	seq     int
	// keepsMetrics is false in clean runs, as nothing reads theirs.
	keepsMetrics bool
	witness      witness

	// names holds the work ids, and the id of every message that carries or descends from an item.
	names names.Index
	// bodies holds the messages that name no item, for a backend that cannot tell their origin.
	bodies    map[string][]string
	sendOrder map[string]int
	chains    chains
	// observed holds a backend's events until the ids that its call returns are known.
	observed []observation
}

// witness hears what the deployment has refused, which a fault may have caused.
type witness interface {
	turnedAway(function string, items []string)
	denied(function string)
	undelivered(resource string)
}

type observation struct {
	event   ledger.Event
	message backend.Message
}

func (r *recorder) know(item stack.Item, index int) {
	r.sendOrder[item.ID] = index
	r.names.AddItem(item.ID)
	if item.Malformed {
		r.bodies[item.Body] = r.names.Of(item.ID)
	}
}

func (r *recorder) itemsOf(m backend.Message) []string {
	if m.Unasked {
		return nil
	}
	if m.Covers != nil {
		return r.names.In(strings.Join(m.Covers, " "))
	}
	for _, id := range []string{m.Origin, m.ID} {
		if items := r.names.Of(id); items != nil {
			return items
		}
	}
	if items := r.names.In(m.Body); items != nil {
		return items
	}
	return r.bodies[m.Body]
}

func (r *recorder) copyOf(h backend.Held) ledger.Copy {
	return ledger.Copy{
		Items: r.itemsOf(h.Message), Unasked: h.Unasked, Place: h.Place, MessageID: h.ID, Function: h.Function,
		Quarantined: h.Quarantined, ReceiveCount: h.ReceiveCount,
	}
}

// Now returns the simulated time.
func (r *recorder) Now() time.Time { return r.clock.Now() }

// observer is the recorder, as a deployment sees it.
type observer recorder

func (o *observer) Event(e ledger.Event, m backend.Message) {
	if e.At.IsZero() {
		e.At = o.clock.Now()
	}
	o.observed = append(o.observed, observation{e, m})
}

func (o *observer) Metric(m ledger.Metric) {
	r := (*recorder)(o)
	if m.Name == "Throttles" && m.Value > 0 {
		r.witness.turnedAway(m.Resource, nil)
	}
	r.metric(m)
}

func (r *recorder) metric(m ledger.Metric) {
	if r.keepsMetrics {
		r.journal.Metrics = append(r.journal.Metrics, m)
	}
}

// flush enters what the deployment has reported in the journal.
func (r *recorder) flush() {
	for _, o := range r.observed {
		e := o.event
		e.Items = r.itemsOf(o.message)
		if e.MessageID == "" {
			e.MessageID = o.message.ID
		}
		switch e.Kind {
		case ledger.Captured, ledger.CaptureFailed, ledger.Dropped:
			r.witness.turnedAway(e.Function, e.Items)
		case ledger.Hit:
			r.witness.undelivered(e.Resource)
		case ledger.Redriven:
			delete(r.chains, o.message.Origin)
		}
		if e.Kind == ledger.CaptureFailed && e.Fault != "" {
			r.witness.denied(e.Function)
		}
		r.record(e)
	}
	r.observed = r.observed[:0]
}

func (r *recorder) nextSeq() int {
	r.seq++
	return r.seq
}

func (r *recorder) record(e ledger.Event) {
	e.Seq = r.nextSeq()
	if e.At.IsZero() {
		e.At = r.Now()
	}
	r.journal.Events = append(r.journal.Events, e)
}

func (r *recorder) recordCall(inv *invocation, call *tap.Call) {
	call.Seq, call.At, call.Invocation = r.nextSeq(), r.Now(), inv.index
	for _, e := range call.Entries {
		// A deduplicated send is answered with the id of the first, which keeps its own items.
		if e.Outcome == ledger.Landed && len(e.Items) > 0 {
			r.names.Add(e.MessageID, e.Items)
			r.extendChain(inv, call.Operation, e)
		}
	}
	r.journal.Calls = append(r.journal.Calls, call.Call)
	r.flush()
}

// Note enters a step that someone took in the journal.
func (r *recorder) Note(detail string) { r.record(ledger.Event{Kind: ledger.Step, Detail: detail}) }

func (r *recorder) recordSend(e ledger.Event, item stack.Item, id string) {
	e.Items, e.MessageID, e.Resource = r.names.Of(item.ID), id, cmp.Or(e.Resource, item.To)
	r.names.Add(id, e.Items)
	r.record(e)
}

func (r *recorder) hit(f faults.Fault, function string, items []string) {
	r.record(ledger.Event{Kind: ledger.Hit, Items: items, Function: function, Fault: f.Kind, Detail: f.Behaviour().Story})
}

// measure publishes what Lambda would (MET-1), and the handler's own embedded metrics (MET-7).
func (r *recorder) measure(inv *ledger.Invocation, logs []string) {
	if !r.keepsMetrics {
		return
	}
	lambda := func(name string, value float64) {
		r.metric(ledger.Metric{At: inv.Start, Namespace: "AWS/Lambda", Name: name, Resource: inv.Function, Value: value})
	}
	failures := 1.0
	if inv.Ending == ledger.Succeeded {
		failures = 0
	}
	lambda("Invocations", 1)
	lambda("Errors", failures)
	lambda("Duration", float64(inv.End.Sub(inv.Start).Milliseconds()))
	for _, m := range signals.FromLogs(inv.Function, inv.End, logs) {
		r.metric(m)
	}
}

func (r *recorder) messageOf(inv *invocation, item string) int {
	return slices.IndexFunc(r.journal.Invocations[inv.index].Attempts, func(a ledger.Attempt) bool { return slices.Contains(a.Items, item) })
}

// item returns one that was sent.
func (r *recorder) item(id string) stack.Item { return r.journal.Items[r.sendOrder[id]] }

// areSteps is true of two steps of one entity, which may meet in two functions that share its rows.
func (r *recorder) areSteps(a, b string) bool {
	second, sent := r.sendOrder[b]
	x, y := r.journal.Items[r.sendOrder[a]], r.journal.Items[second]
	return sent && x.Step != y.Step && x.Group == y.Group
}
