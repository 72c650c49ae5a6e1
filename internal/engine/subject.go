package engine

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/aftermath/aftermath/internal/backend"
	"github.com/aftermath/aftermath/internal/host"
	"github.com/aftermath/aftermath/internal/invariant"
	"github.com/aftermath/aftermath/internal/reconcile"
	"github.com/aftermath/aftermath/internal/work"
	"github.com/aftermath/aftermath/ledger"
	"github.com/aftermath/aftermath/stack"
)

// Subject is an app under test, with its built handlers and its clean runs. It is safe for concurrent use.
type Subject struct {
	engine *Engine
	app    stack.App
	// cleanOn is the backend of the clean runs. That is the simulator, which is quicker, until a
	// failure on another backend has to be confirmed.
	cleanOn backend.Backend
	native  func() *Subject
	// invariants are the app's, compiled on first use.
	invariants func() ([]invariant.Rule, error)

	seeds      func() *seeds
	programs   *memo[*host.Program]
	usage      *usage
	journals   memo[*ledger.Journal]
	models     memo[*reconcile.Model]
	references memo[*reconcile.Reference]
	studies    memo[*reconcile.Reference]
}

type usage struct {
	runs, invocations, simulatedMillis, handlerNanos atomic.Int64
	// alwaysLate says, by function, whether every warm invocation of the clean runs outlasted its timeout.
	alwaysLate sync.Map
}

// timeClean takes one quick invocation as proof that the slow ones were the machine's doing.
func (u *usage) timeClean(function *stack.Function, took time.Duration) {
	if took > function.Timeout {
		u.alwaysLate.LoadOrStore(function.ID, true)
	} else {
		u.alwaysLate.Store(function.ID, false)
	}
}

// Doubts says what keeps every run of the subject from a pass, whatever its journal shows.
func (s *Subject) Doubts() []string {
	var doubts []string
	for id, late := range s.usage.alwaysLate.Range {
		if late.(bool) {
			doubts = append(doubts, id.(string)+" took longer than its timeout, in real time, in every clean run: "+
				"it waits or computes in a way that the simulated clock does not see, and Lambda would end it")
		}
	}
	slices.Sort(doubts)
	return doubts
}

// Usage is what a subject's runs have cost so far.
type Usage struct {
	Runs, Invocations int
	// SimulatedSeconds is not a Duration, which many long runs would overflow.
	SimulatedSeconds float64
	InHandlers       time.Duration
}

// Subject returns a new subject. Keep it for as long as the app stays the same.
func (e *Engine) Subject(app stack.App) *Subject {
	s := &Subject{engine: e, app: app, cleanOn: e.simulator, programs: &memo[*host.Program]{}, usage: &usage{}}
	s.invariants = sync.OnceValues(func() ([]invariant.Rule, error) { return invariant.Compile(app) })
	s.seeds = sync.OnceValue(func() *seeds { return newSeeds(app) })
	s.native = sync.OnceValue(func() *Subject {
		return &Subject{engine: e, app: app, cleanOn: e.backend, seeds: s.seeds, programs: s.programs, usage: s.usage}
	})
	return s
}

// App returns the app under test.
func (s *Subject) App() stack.App { return s.app }

// Usage returns the cost so far.
func (s *Subject) Usage() Usage {
	return Usage{
		Runs: int(s.usage.runs.Load()), Invocations: int(s.usage.invocations.Load()),
		SimulatedSeconds: float64(s.usage.simulatedMillis.Load()) / 1000, InHandlers: time.Duration(s.usage.handlerNanos.Load()),
	}
}

// Items returns n copies of the first sample.
func (s *Subject) Items(n int) ([]stack.Item, error) {
	if len(s.app.Work) == 0 {
		return nil, errors.New("the app has no work to copy")
	}
	return work.Items(s.app, s.app.Work[0], n)
}

// program builds a function when work first reaches it, so that one that is never invoked need not build.
func (s *Subject) program(function *stack.Function) (*host.Program, error) {
	return s.programs.get(function.ID, func() (*host.Program, error) {
		return s.engine.host.Prepare(s.engine.ctx, *function)
	})
}

// Notes says how the handlers that ran differ from what Lambda would run.
func (s *Subject) Notes() []string {
	functions := map[string][]string{}
	for id, program := range s.programs.all() {
		for _, note := range program.Notes() {
			functions[note] = append(functions[note], id)
		}
	}
	var notes []string
	for note, ids := range functions {
		slices.Sort(ids)
		notes = append(notes, fmt.Sprintf("%s: %s", strings.Join(ids, ", "), note))
	}
	slices.Sort(notes)
	return notes
}

// Study makes the clean runs of a few items. Runs of only some of them are then judged by what all taught.
func (s *Subject) Study(items []stack.Item) (*reconcile.Reference, error) {
	return s.studies.get(reconcile.RunName(items, ""), func() (*reconcile.Reference, error) {
		return reconcile.NewReference(s.app, items, s.cleanRun)
	})
}

func (s *Subject) studyOf(items []stack.Item) *reconcile.Reference {
	studies := s.studies.all()
	for _, name := range slices.Sorted(maps.Keys(studies)) {
		if studies[name].Covers(items) {
			return studies[name]
		}
	}
	return nil
}

// Reference returns the judge for runs of these items, which must be complete.
func (s *Subject) Reference(items []stack.Item) (*reconcile.Reference, error) {
	return s.references.get(reconcile.RunName(items, ""), func() (*reconcile.Reference, error) {
		if study := s.studyOf(items); study != nil {
			return study.Within(items)
		}
		return reconcile.NewReference(s.app, items, s.cleanRun)
	})
}

func (s *Subject) learn(items []stack.Item) (*reconcile.Model, error) {
	if study := s.studyOf(items); study != nil {
		return study.Model, nil
	}
	return s.models.get(reconcile.RunName(items, ""), func() (*reconcile.Model, error) {
		return reconcile.Infer(s.app, items, s.cleanRun)
	})
}

// reconcile judges a journal. A failure on another backend must also hold against that backend's own
// clean runs, so that no quirk of its envelopes is blamed on the app.
func (s *Subject) reconcile(j *ledger.Journal) (ledger.Result, error) {
	reference, err := s.Reference(j.Items)
	if err != nil {
		return ledger.Result{}, err
	}
	result, err := reference.Reconcile(j)
	if err != nil || s.native == nil || s.engine.BackendName() == backend.Embedded || !slices.ContainsFunc(result.Findings, mayBeQuirk) {
		return result, err
	}
	if study := s.studyOf(j.Items); study != nil {
		if _, err := s.native().Study(study.Journal().Items); err != nil {
			return ledger.Result{}, err
		}
	}
	return s.native().reconcile(j)
}

// mayBeQuirk is true when a stored value differs, rather than being absent or extra.
func mayBeQuirk(f ledger.Finding) bool {
	return f.Kind == ledger.KindDiverged || f.Kind == ledger.KindLost && f.Severity == ledger.Error &&
		slices.ContainsFunc(f.Differences, func(d ledger.Difference) bool { return d.Clean != "" && d.Faulty != "" })
}

// CleanJournals returns the clean runs so far, by reconcile.RunName.
func (s *Subject) CleanJournals() map[string]*ledger.Journal { return s.journals.all() }
