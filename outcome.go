package aftermath

import (
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/aftermath/aftermath/internal/backend"
	"github.com/aftermath/aftermath/internal/invariant"
	"github.com/aftermath/aftermath/internal/wildcard"
	"github.com/aftermath/aftermath/ledger"
	"github.com/aftermath/aftermath/stack"
)

// Outcome is a run at one moment, reconciled. It does not change when the run goes on. Its methods
// end the spec when they are asked about something that the run does not have.
type Outcome struct {
	// Result holds the ledger and the findings.
	ledger.Result
	Journal *ledger.Journal

	t     test
	stack stack.Stack
	rows  map[string][]json.RawMessage
	// noMetrics is the reason why the backend gives none.
	noMetrics string

	// Watch says what happened within its window.
	watched, rowsChanged bool
	moved                []string
	// undecided is set when an invariant is broken while work is still held.
	undecided error
	// refusals are those that matchers have given on it.
	refusals *refusals
}

func newOutcome(r *Run, result ledger.Result) *Outcome {
	o := &Outcome{
		Result: result, Journal: r.run.Journal(),
		t: r.t, stack: r.app.Stack, rows: map[string][]json.RawMessage{},
		noMetrics: r.backend.Lacks(backend.Metrics), refusals: &refusals{},
	}
	for _, table := range r.app.Stack.Tables {
		o.rows[table.ID] = r.run.Rows(table.ID)
	}
	return o
}

// Rows returns a table's rows as plain JSON, in key order.
func (o *Outcome) Rows(table string) []json.RawMessage {
	o.t.Helper()
	if o.stack.Table(table) == nil {
		o.t.must(misuse("the stack has no table %q", table))
	}
	return o.rows[table]
}

// Calls returns an item's calls with an operation, such as dynamodb:PutItem or POST, whatever became
// of them. An empty item or operation matches any.
func (o *Outcome) Calls(item, operation string) []ledger.Call {
	o.t.Helper()
	if item != "" {
		o.t.must(checkItems(o.Journal, []string{item}))
	}
	ofItem := func(e ledger.Entry) bool { return item == "" || slices.Contains(e.Items, item) }
	var calls []ledger.Call
	for _, call := range o.Journal.Calls {
		if (operation == "" || call.Operation == operation) && slices.ContainsFunc(call.Entries, ofItem) {
			calls = append(calls, call)
		}
	}
	return calls
}

// Write is an accepted write that is not to a row: a POST, a message, an object.
type Write struct {
	// Operation is an HTTP method or an IAM action. Resource is a logical id, or a URL with * for its ids.
	Operation, Resource string
	// Body is a request's or a message's body as JSON, or else the input of an AWS call.
	Body json.RawMessage
	// Items are those that it was made for.
	Items []string
}

// Writes returns in order the writes to a resource that took effect. One that was refused, or ignored for its
// idempotency key, is left out. In the resource, * matches any text.
func (o *Outcome) Writes(resource string) []Write {
	var all []Write
	for _, w := range invariant.WritesOf(o.Journal) {
		if wildcard.Match(resource, w.Resource) {
			all = append(all, Write{w.Operation, w.Resource, w.Body, w.Items})
		}
	}
	return all
}

// Attempt is one delivery of an item, with the invocation that it was part of.
type Attempt struct {
	ledger.Attempt
	Invocation ledger.Invocation
	// Age is how long after the item was first sent the invocation started.
	Age time.Duration
}

// Logs returns all that the handler printed in the attempt's invocation, which its whole batch shares. A
// story quotes only the last few lines. Secrets are not hidden.
func (a Attempt) Logs() []string {
	if a.Invocation.FullLogs != nil {
		return a.Invocation.FullLogs
	}
	return a.Invocation.Logs
}

// Attempts returns an item's deliveries, in order.
func (o *Outcome) Attempts(item string) []Attempt {
	o.t.Helper()
	o.t.must(checkItems(o.Journal, []string{item}))
	sent := o.Journal.Start
	for _, event := range o.Journal.Events {
		if event.Kind == ledger.Sent && slices.Contains(event.Items, item) {
			sent = event.At
			break
		}
	}
	var attempts []Attempt
	for _, invocation := range o.Journal.Invocations {
		for _, attempt := range invocation.Attempts {
			if slices.Contains(attempt.Items, item) {
				attempts = append(attempts, Attempt{attempt, invocation, invocation.Start.Sub(sent)})
			}
		}
	}
	return attempts
}

// Events returns what happened outside the handlers, of one kind.
func (o *Outcome) Events(kind ledger.EventKind) []ledger.Event {
	return slices.DeleteFunc(slices.Clone(o.Journal.Events), func(e ledger.Event) bool { return e.Kind != kind })
}

// Held returns the copies that lie in a queue, DLQ or destination, or wait for a function, whether
// or not they are visible.
func (o *Outcome) Held(place string) []ledger.Copy {
	o.t.Helper()
	o.t.must(checkResources(o.stack, place))
	last := o.Journal.Inventories[len(o.Journal.Inventories)-1]
	return where(last.Copies, func(c ledger.Copy) bool { return c.Place == place })
}

// GomegaString keeps Gomega's own matchers from printing the whole journal.
func (o *Outcome) GomegaString() string { return printable(o.explain(nil), o.secrets()) }

func (o *Outcome) secrets() []string { return o.t.secrets }

func (o *Outcome) doubt() error {
	doubts := slices.Clone(o.Doubts)
	if o.Verdict() != ledger.Fail {
		doubts = append(doubts, asked(o.Questions)...)
	}
	if len(doubts) == 0 {
		return nil
	}
	return errors.New(strings.Join(doubts, "; ") + "\n\n" + o.explain(nil))
}

func (o *Outcome) isMalformed(id string) bool {
	return slices.ContainsFunc(o.Journal.Items, func(item stack.Item) bool { return item.ID == id && item.Malformed })
}

// checkSent refuses to vouch for a run that had no work.
func (o *Outcome) checkSent() error {
	if len(o.Journal.Items) == 0 {
		return misuse("no item was sent, so there is nothing to judge")
	}
	return nil
}

// itemsWhere returns the ids of the ledger's lines that pass the test.
func (o *Outcome) itemsWhere(test func(ledger.Line) bool) []string {
	var ids []string
	for _, line := range o.Ledger.Items {
		if test(line) {
			ids = append(ids, line.ID)
		}
	}
	return ids
}

// checkItems refuses an id that was never sent, or is named twice. A slip of the pen could
// otherwise pass a negated matcher.
func checkItems(journal *ledger.Journal, ids []string) error {
	for i, id := range ids {
		if !slices.ContainsFunc(journal.Items, func(item stack.Item) bool { return item.ID == id }) {
			return misuse("no item with the id %q was sent", id)
		}
		if slices.Contains(ids[:i], id) {
			return misuse("ids must be unique, and %q is there twice", id)
		}
	}
	return nil
}

func checkResources(s stack.Stack, ids ...string) error {
	for _, id := range ids {
		if s.Queue(id) == nil && s.Function(id) == nil && s.Table(id) == nil && s.Bucket(id) == nil &&
			s.Topic(id) == nil && s.Bus(id) == nil && s.Rule(id) == nil && s.Archive(id) == nil {
			return misuse("the stack has no resource with the logical id %q", id)
		}
	}
	return nil
}
