package engine

import (
	"context"
	"encoding/json"
	"net/http"
	"slices"
	"time"

	"github.com/aftermath/aftermath/internal/backend"
	"github.com/aftermath/aftermath/internal/invariant"
	"github.com/aftermath/aftermath/internal/reconcile"
	"github.com/aftermath/aftermath/internal/tap"
	"github.com/aftermath/aftermath/ledger"
	"github.com/aftermath/aftermath/stack"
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
//
// Each of its parts works on the scene, and uses only parts that are listed before it.
type Run struct {
	*scene
	producer  *producer
	aims      *aims
	retries   *retries
	injector  *injector
	crew      *crew
	invoker   *invoker
	scheduler *scheduler
	closed    bool
}

// Start deploys the stack for a new run.
func (s *Subject) Start(ctx context.Context, settings Settings) (*Run, error) {
	return s.start(ctx, s.engine.backend, settings, "")
}

// StartClean deploys the stack for a run that gets no faults, and so makes no other runs to aim them by.
func (s *Subject) StartClean(ctx context.Context) (*Run, error) {
	return s.start(ctx, s.cleanOn, Settings{}, reconcile.Plain)
}

func (s *Subject) start(ctx context.Context, on backend.Backend, settings Settings, v reconcile.Variant) (*Run, error) {
	r := assemble(s.newScene(settings, v))
	r.journal.PartialMetrics = on.Lacks(backend.Metrics) != ""
	var err error
	r.deployment, err = on.Deploy(ctx, s.app.Stack, backend.Setup{Clock: r.clock, Seed: r.settings.Seed, Observer: (*observer)(r.recorder)})
	if err != nil {
		return nil, err
	}
	r.world = tap.NewWorld(s.app, r.deployment, r.clock.Now, r.settings.Seed)
	r.world.Tables().Listen(r.deployment)
	if err = s.seeds().plant(r.world); err == nil {
		err = r.injector.applyChoices()
	}
	if err != nil {
		_ = r.Close() // The first error says more.
		return nil, err
	}
	s.usage.runs.Add(1)
	return r, nil
}

func assemble(s *scene) *Run {
	r := &Run{scene: s, aims: &aims{scene: s}, crew: &crew{scene: s}}
	r.producer = &producer{scene: s, seeder: s.subject.seeds().Seeder(), versions: map[storedAt][]stack.Item{}}
	r.retries = &retries{scene: s, aims: r.aims, tries: map[itemAt]*tries{}, returns: map[consumed]int{}}
	r.injector = newInjector(s, r.producer, r.aims, r.retries)
	r.invoker = &invoker{scene: s, aims: r.aims, retries: r.retries, injector: r.injector, crew: r.crew}
	r.scheduler = &scheduler{scene: s, retries: r.retries, invoker: r.invoker}
	s.witness = r.injector
	return r
}

// Send submits items together. An id that was sent before is sent again, under a new message id.
func (r *Run) Send(ctx context.Context, items ...stack.Item) error {
	return r.producer.send(ctx, items...)
}

// RunUntil runs up to a simulated time, or with the zero time until the stack is at rest. It takes no inventory.
func (r *Run) RunUntil(ctx context.Context, until time.Time) error {
	return r.scheduler.runUntil(ctx, until)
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
		inventory.Copies = append(inventory.Copies, r.copyOf(h))
	}
	r.journal.Inventories = append(r.journal.Inventories, inventory)
	return nil
}

// Rows returns a table's rows as plain JSON.
func (r *Run) Rows(table string) []json.RawMessage { return r.world.Tables().Rows(table) }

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
	if len(r.invoker.running) > 0 {
		j.Invocations = slices.Clone(j.Invocations)
	}
	for _, f := range r.injector.injected {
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
	for _, inv := range r.invoker.running {
		if inv.worker != nil {
			inv.worker.process.Kill()
		}
	}
	for _, w := range r.crew.idle {
		w.process.Kill()
	}
	r.subject.usage.simulatedMillis.Add(r.Now().Sub(r.journal.Start).Milliseconds())
	return r.deployment.Close()
}
