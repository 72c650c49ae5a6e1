package engine

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/aftermath/aftermath/internal/backend"
	"github.com/aftermath/aftermath/internal/dynamo"
	"github.com/aftermath/aftermath/internal/invariant"
	"github.com/aftermath/aftermath/internal/reconcile"
	"github.com/aftermath/aftermath/internal/tap"
	"github.com/aftermath/aftermath/internal/work"
	"github.com/aftermath/aftermath/ledger"
	"github.com/aftermath/aftermath/stack"
)

const (
	// startOfDay keeps a run's first hour, and so its first day, whole: handlers put both in keys.
	startOfDay = time.Hour + 7*time.Second
	// callCost is how much simulated time each call takes.
	callCost = 5 * time.Millisecond
)

// Settings are the choices that shape a run, apart from its items and faults.
type Settings struct {
	Seed int64 `json:"seed,omitempty"`
	// Parallel is how many invocations may run at once. With 0 they run one at a time, except under
	// an overlap fault.
	Parallel int `json:"parallel,omitempty"`
	// ColdStarts gives every invocation a new process (RT-12).
	ColdStarts bool `json:"coldStarts,omitempty"`
	// ExpireRows deletes a row as soon as its TTL has passed, which DDB-11 allows.
	ExpireRows bool `json:"expireRows,omitempty"`
	// BeforeMidnight starts the run this long before its day ends, rather than early in it.
	BeforeMidnight time.Duration `json:"beforeMidnight,omitempty"`
	// ReorderKeys makes a resend write its JSON keys in another order.
	ReorderKeys bool            `json:"reorderKeys,omitempty"`
	Choices     backend.Choices `json:"choices,omitzero"`
	// Turns says which of two overlapping invocations makes the next call, the older being 0. After
	// the last, they alternate.
	Turns []int `json:"turns,omitempty"`
}

// Run is one stack with its own clock, resources and processes. One goroutine at a time uses it.
// After an error it is good only for Journal and Close.
type Run struct {
	subject    *Subject
	app        stack.App
	settings   Settings
	variant    reconcile.Variant // empty unless this is a clean run
	callCost   time.Duration
	clock      *backend.Clock
	deployment backend.Deployment
	world      *tap.World
	seeder     *work.Seeder

	journal ledger.Journal
	seq     int
	tracer
	// footprints aim this run's faults. They are of studied items, and were last looked at when the
	// run had the numbers of items and faults in studiedAt.
	footprints *reconcile.Model
	studied    int
	studiedAt  [2]int
	sites      []Site

	producer
	scheduler
	injector
	retries
	closed bool
}

// Start deploys the stack for a new run.
func (s *Subject) Start(ctx context.Context, settings Settings) (*Run, error) {
	return s.start(ctx, s.engine.backend, settings, "")
}

func (s *Subject) start(ctx context.Context, on backend.Backend, settings Settings, v reconcile.Variant) (*Run, error) {
	r := &Run{subject: s, app: s.app, settings: settings, variant: v, callCost: callCost}
	start := s.engine.Day().Add(startOfDay)
	if settings.BeforeMidnight > 0 {
		start = s.engine.Day().Add(24*time.Hour - settings.BeforeMidnight)
	}
	if shift := otherDates[v]; shift > 0 {
		start, r.callCost, r.settings.Seed = start.Add(shift), 3*callCost+137*time.Microsecond, int64(shift)
	}
	if s.engine.RealTime() {
		// A later second is all that a real clock can offer for another date.
		start = time.Now().Add(min(otherDates[v], 1337*time.Millisecond))
	}
	r.clock = backend.NewClock(start)
	r.journal = ledger.Journal{Start: r.clock.Now(), PartialMetrics: on.Lacks(backend.Metrics) != ""}
	r.journal.ReorderedKeys, r.journal.Overnight = settings.ReorderKeys, settings.BeforeMidnight > 0 && !s.engine.RealTime()

	var err error
	r.deployment, err = on.Deploy(ctx, s.app.Stack, backend.Setup{Clock: r.clock, Seed: r.settings.Seed, Observer: (*observer)(r)})
	if err != nil {
		return nil, err
	}
	r.world = tap.NewWorld(s.app, r.deployment, r.clock.Now, r.settings.Seed)
	r.world.Tables().Listen(r.deployment)
	r.seeder = s.seeds().Seeder()
	if err = s.seeds().plant(r.world); err == nil {
		err = r.applyChoices()
	}
	if err != nil {
		_ = r.Close() // The first error says more.
		return nil, err
	}
	s.usage.runs.Add(1)
	return r, nil
}

// Send submits items together. An id that was sent before is sent again, under a new message id.
func (r *Run) Send(ctx context.Context, items ...stack.Item) error {
	if len(r.journal.Items)+len(items) > work.MaxItems {
		return fmt.Errorf("a run takes at most %d items", work.MaxItems)
	}
	complete := make([]stack.Item, len(items))
	for i, item := range items {
		item, err := r.admit(item)
		if err != nil {
			return err
		}
		complete[i] = item
	}
	return r.produce(ctx, complete)
}

// admit completes an item and, if it is new, enters it in the journal and seeds its rows and objects.
func (r *Run) admit(item stack.Item) (stack.Item, error) {
	if index, again := r.sendOrder[item.ID]; again && item.Body == "" {
		return r.journal.Items[index], nil
	}
	item, err := work.Complete(r.app, item)
	if _, again := r.sendOrder[item.ID]; err != nil || again {
		return item, err
	}
	r.know(item, len(r.journal.Items))
	r.journal.Items = append(r.journal.Items, item)
	return item, seed(r.world, r.seeder.For(item))
}

// Advance runs for that much simulated time.
func (r *Run) Advance(ctx context.Context, d time.Duration) error {
	if err := r.RunUntil(ctx, r.Now().Add(d)); err != nil {
		return err
	}
	return r.takeInventory(ctx)
}

// Drain runs until nothing moves, or only endless retries are left.
func (r *Run) Drain(ctx context.Context) error {
	if err := r.RunUntil(ctx, time.Time{}); err != nil {
		return err
	}
	return r.takeInventory(ctx)
}

func (r *Run) takeInventory(ctx context.Context) error {
	held, err := r.Held(ctx)
	if err != nil {
		return err
	}
	inventory := ledger.Inventory{Seq: r.nextSeq(), At: r.Now()}
	for _, h := range held {
		inventory.Copies = append(inventory.Copies, ledger.Copy{
			Items: r.itemsOf(h.Message), Place: h.Place, MessageID: h.ID, Function: h.Function,
			Quarantined: h.Quarantined, ReceiveCount: h.ReceiveCount,
		})
	}
	r.journal.Inventories = append(r.journal.Inventories, inventory)
	return nil
}

// Held lists the copies that the transport holds, with their bodies.
func (r *Run) Held(ctx context.Context) ([]backend.Held, error) {
	defer r.flush()
	return r.deployment.Inventory(ctx)
}

// Now returns the simulated time.
func (r *Run) Now() time.Time { return r.clock.Now() }

// Rows returns a table's rows as plain JSON.
func (r *Run) Rows(table string) []json.RawMessage { return r.world.Tables().Rows(table) }

// Tables returns the run's DynamoDB.
func (r *Run) Tables() *dynamo.Store { return r.world.Tables() }

// Messaging serves the SQS, SNS, EventBridge, Lambda and stream APIs of the run's stack.
func (r *Run) Messaging() http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		r.deployment.ServeHTTP(w, request)
		r.flush()
	})
}

// Journal returns the journal as it stands.
func (r *Run) Journal() *ledger.Journal {
	j := r.journal
	j.End = r.Now()
	if len(r.running) > 0 {
		j.Invocations = slices.Clone(j.Invocations)
	}
	for _, f := range r.injected {
		j.Faults = append(j.Faults, ledger.FaultUse{Kind: f.Kind, Description: f.String(), Fired: f.fired, Period: f.Period})
	}
	return &j
}

// Judge reconciles the journal as it stood at the last Drain or Advance.
func (r *Run) Judge(ctx context.Context, invariants ...invariant.Rule) (ledger.Result, error) {
	if err := ctx.Err(); err != nil {
		return ledger.Result{}, err
	}
	return r.subject.Judge(r.Journal(), invariants...)
}

// Close kills the run's processes and removes its stack. It may be called twice.
func (r *Run) Close() error {
	if r.closed {
		return nil
	}
	r.closed = true
	for _, inv := range r.running {
		if inv.worker != nil {
			inv.worker.process.Kill()
		}
	}
	for _, w := range r.idle {
		w.process.Kill()
	}
	r.subject.usage.simulatedMillis.Add(r.Now().Sub(r.journal.Start).Milliseconds())
	return r.deployment.Close()
}
