package reconcile

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aftermath/aftermath/internal/names"
	"github.com/aftermath/aftermath/ledger"
	"github.com/aftermath/aftermath/stack"
)

// The work ids. The first three share a group, and versions rise.
const a, b, c, d = "pay-101", "pay-102", "pay-103", "pay-104"

type row = map[string]any

// payment is an item as a handler sees it.
type payment struct {
	ID      string `json:"id"`
	Account string `json:"account"`
	Version int    `json:"version"`
	Amount  int    `json:"amount"`
}

var payments = []payment{{a, "acc-x", 1, 500}, {b, "acc-x", 2, 501}, {c, "acc-x", 3, 503}, {d, "acc-y", 4, 507}}

func encode(v any) string {
	if r, isRow := v.(row); isRow && r == nil {
		return ""
	}
	text, _ := json.Marshal(v)
	return string(text)
}

// consumer stands for an app. Its handler makes calls on a run, and says whether it is done with the item.
type consumer struct {
	handle func(*run, payment) bool
	// handleBatch takes the place of handle for a handler that merges items.
	handleBatch func(*run, []payment) bool
	// also is a second function that gets every item: in clean runs by itself, and in a script by deliverAlso.
	also   func(*run, payment) bool
	fifo   bool
	seed   map[string]row
	expect map[string]stack.Expectation
	totals []stack.Total
	// adjust changes the app. It may be nil.
	adjust func(*stack.App)
}

// run builds a journal by hand, with no process and no backend.
type run struct {
	consumer
	journal     ledger.Journal
	seq         int
	variant     Variant
	model       *Model
	names       names.Index
	attribution *Attribution
	rows        map[string]row
	tokens      map[string]bool
	receives    map[string]int
	copies      []ledger.Copy
	// refused holds the calls that fail, as an item and a resource.
	refused map[[2]string]bool
}

func (c consumer) app() stack.App {
	resource := func(id string) stack.Resource { return stack.Resource{ID: id} }
	app := stack.App{Totals: c.totals, Stack: stack.Stack{
		Queues:    []stack.Queue{{Resource: resource("Queue"), DeadLetter: "DLQ"}, {Resource: resource("DLQ")}},
		Functions: []stack.Function{{Resource: resource("Consumer"), Timeout: time.Second}, {Resource: resource("Undertaker")}},
		Mappings:  []stack.Mapping{{Queue: "Queue", Function: "Consumer", PartialResponses: true}},
		Tables:    []stack.Table{{Resource: resource("Table")}},
	}}
	if c.adjust != nil {
		c.adjust(&app)
	}
	return app
}

func (c consumer) start(items []stack.Item, v Variant, m *Model) *run {
	r := &run{
		consumer: c, journal: ledger.Journal{Items: items}, variant: v, model: m,
		rows: map[string]row{}, tokens: map[string]bool{}, receives: map[string]int{}, refused: map[[2]string]bool{},
	}
	for key, stored := range c.seed {
		r.rows["Table "+key] = stored
	}
	for _, item := range items {
		r.names.AddItem(item.ID)
	}
	return r
}

func (c consumer) cleanRun(items []stack.Item, v Variant) (*ledger.Journal, error) {
	r := c.start(items, v, nil)
	var ids []string
	for _, item := range items {
		ids = append(ids, item.ID)
	}
	if v == Batched {
		r.deliver(ids...)
	} else {
		r.deliverEach(ids...)
	}
	return r.end(), nil
}

func (c consumer) reference(t *testing.T) *Reference {
	t.Helper()
	var items []stack.Item
	for _, p := range payments {
		items = append(items, stack.Item{
			ID: p.ID, To: "Queue", Body: encode(p), Group: p.Account, Version: fmt.Sprint(p.Version), Amount: fmt.Sprint(p.Amount),
		})
	}
	reference, err := NewReference(c.app(), items, c.cleanRun)
	if err != nil {
		t.Fatal(err)
	}
	return reference
}

// judge reconciles the run that a script makes.
func (c consumer) judge(t *testing.T, script func(*run)) ledger.Result {
	t.Helper()
	reference := c.reference(t)
	r := c.start(reference.items, "", reference.Model)
	script(r)
	result, err := reference.Reconcile(r.end())
	if err != nil {
		t.Fatal(err)
	}
	return result
}

// expectOf holds a run's findings against a list of their kinds such as "lost, repeat?", in which ? marks a warning.
func (c consumer) expectOf(t *testing.T, script func(*run), want string) ledger.Result {
	t.Helper()
	result := c.judge(t, script)
	var got []string
	for _, f := range result.Findings {
		got = append(got, string(f.Kind)+map[ledger.Severity]string{ledger.Warning: "?"}[f.Severity])
	}
	if len(result.Doubts) > 0 {
		got = append(got, "doubt")
	}
	if len(result.Questions) > 0 {
		got = append(got, "question")
	}
	if got = slices.Compact(got); strings.Join(got, ", ") != want {
		for _, f := range result.Findings {
			t.Log(f.Summary, f.Items, f.Differences)
		}
		t.Errorf("got %q, want %q; doubts: %q", strings.Join(got, ", "), want, result.Doubts)
	}
	return result
}

func (r *run) next() int {
	r.seq++
	return r.seq
}

// now is a minute later with every record, and differs between variants.
func (r *run) now() time.Time {
	day := 1
	if r.variant == FarDate {
		day = 400
	}
	return time.Date(2030, 1, day, 0, r.seq, day, 0, time.UTC)
}

func (r *run) event(kind ledger.EventKind, resource string, ids ...string) {
	r.journal.Events = append(r.journal.Events, ledger.Event{Seq: r.next(), At: r.now(), Kind: kind, Items: ids, Resource: resource, Function: "Consumer"})
}

func (r *run) deliverEach(ids ...string) {
	for _, id := range ids {
		r.deliver(id)
	}
}

func (r *run) deliver(ids ...string) {
	r.invoke("Consumer", "Queue", r.consumer, ids...)
	if r.also != nil && r.variant != "" {
		r.deliverAlso(ids...)
	}
}

func (r *run) deliverAlso(ids ...string) { r.invoke("Other", "OtherQueue", handling(r.also), ids...) }

func (r *run) invoke(function, queue string, by consumer, ids ...string) {
	r.journal.Invocations = append(r.journal.Invocations, ledger.Invocation{Seq: r.next(), Start: r.now(), Function: function, Queue: queue})
	inv := &r.journal.Invocations[len(r.journal.Invocations)-1]
	r.attribution = Attribute(r.model, &r.names, func(id string) stack.Item { return stack.Item{ID: id} }, function, ids)
	var batch []payment
	for _, id := range ids {
		r.receives[id]++
		batch = append(batch, payments[slices.IndexFunc(payments, func(p payment) bool { return p.ID == id })])
	}
	done := by.handleBatch != nil && by.handleBatch(r, batch)
	for _, p := range batch {
		attempt := ledger.Attempt{Items: []string{p.ID}, MessageID: "m-" + p.ID, ReceiveCount: r.receives[p.ID], Returned: !done}
		if by.handle != nil {
			attempt.Returned = !by.handle(r, p)
		}
		if r.fifo {
			attempt.Group = p.Account
		}
		inv.Attempts = append(inv.Attempts, attempt)
	}
	inv.EndSeq, inv.Ending = r.next(), ledger.Succeeded
	clear(r.refused)
}

// refuse fails an item's writes to a resource, for the next delivery.
func (r *run) refuse(id, resource string) { r.refused[[2]string{id, resource}] = true }

// quarantine moves an item to the DLQ, where it stays.
func (r *run) quarantine(id string) {
	r.event(ledger.Captured, "DLQ", id)
	r.copies = append(r.copies, ledger.Copy{Items: []string{id}, Place: "DLQ", Function: "Consumer", Quarantined: true})
}

func (r *run) end() *ledger.Journal {
	r.journal.Inventories = []ledger.Inventory{{Seq: r.next(), Copies: r.copies}}
	return &r.journal
}

// call records entries as one call. They are all applied, all declined or all refused.
func (r *run) call(operation string, apply func([]ledger.Entry) ledger.Outcome, all ...ledger.Entry) ledger.Outcome {
	call := ledger.Call{Seq: r.next(), At: r.now(), Invocation: len(r.journal.Invocations) - 1, Operation: operation, Entries: all, Status: 200}
	r.attribution.Assign(&call, false)
	var hit []string
	for _, e := range all {
		if slices.ContainsFunc(e.Items, func(id string) bool { return r.refused[[2]string{id, e.Resource}] }) {
			hit = e.Items
		}
	}
	outcome := ledger.Faulted
	if hit == nil {
		outcome = apply(all)
	} else {
		call.Fault, call.Status = "refuse", 400
		r.event(ledger.Hit, "", hit...)
	}
	for i := range all {
		all[i].Outcome, all[i].Expect = outcome, r.expect[all[i].Resource]
	}
	r.attribution.Answered(&call, false)
	r.journal.Calls = append(r.journal.Calls, call)
	return outcome
}

// change is one write to a row. A nil row deletes it.
type change struct {
	resource, key string
	set           row
	add           map[string]int
	// only is the write's condition on the row as it was.
	only func(row) bool
}

func isNew(stored row) bool { return stored == nil }

func (r *run) read(key string) row { return r.rows["Table "+key] }

// transact applies all of the changes, or none.
func (r *run) transact(changes ...change) ledger.Outcome {
	var all []ledger.Entry
	for _, ch := range changes {
		all = append(all, ledger.Entry{
			Class: ledger.State, Resource: cmp.Or(ch.resource, "Table"), Key: encode(row{"pk": ch.key}),
			Content: encode(row{"key": ch.key, "set": ch.set, "add": ch.add}), Increments: slices.Sorted(maps.Keys(ch.add)),
		})
	}
	return r.call("write", func(all []ledger.Entry) ledger.Outcome {
		for i, ch := range changes {
			if ch.only != nil && !ch.only(r.rows[all[i].Resource+" "+ch.key]) {
				return ledger.Declined
			}
		}
		for i, ch := range changes {
			place := all[i].Resource + " " + ch.key
			var after row
			if ch.set != nil || ch.add != nil {
				after = row{"pk": ch.key}
				maps.Copy(after, r.rows[place])
				maps.Copy(after, ch.set)
				for name, n := range ch.add {
					was, _ := after[name].(int)
					after[name] = was + n
				}
			}
			all[i].Before, all[i].After, r.rows[place] = encode(r.rows[place]), encode(after), after
		}
		return ledger.Landed
	}, all...)
}

// write is true unless a fault stopped it.
func (r *run) write(changes ...change) bool { return r.transact(changes...) != ledger.Faulted }

func (r *run) post(body any, token string) bool { return r.postTo("API", body, token) }

func (r *run) postTo(url string, body any, token string) bool {
	return r.call("POST", func([]ledger.Entry) ledger.Outcome {
		if token != "" && r.tokens[token] {
			return ledger.Deduplicated
		}
		r.tokens[token] = true
		return ledger.Landed
	}, ledger.Entry{Class: ledger.Action, Resource: url, Content: encode(body), Token: token}) != ledger.Faulted
}

// loseReply marks the last call as one that landed, but whose answer never came.
func (r *run) loseReply() { r.journal.Calls[len(r.journal.Calls)-1].Fault = "lose-reply" }

func (r *run) send(resource string, body any) bool {
	landed := func([]ledger.Entry) ledger.Outcome { return ledger.Landed }
	return r.call("send", landed, ledger.Entry{Class: ledger.Message, Resource: resource, Content: encode(body), MessageID: fmt.Sprint("sent-", r.seq)}) != ledger.Faulted
}
