// Package gate decides which faults an app is given, runs them and gathers one report: lint, clean
// runs, the named scenarios, a fault at every call, and seeded combinations.
package gate

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/aftermath/aftermath/internal/backend"
	"github.com/aftermath/aftermath/internal/engine"
	"github.com/aftermath/aftermath/internal/invariant"
	"github.com/aftermath/aftermath/ledger"
	"github.com/aftermath/aftermath/reports"
	"github.com/aftermath/aftermath/stack"
)

const (
	// DefaultRuns is how many seeded combinations the search tries, unless it is told otherwise.
	DefaultRuns = 24
	// NoRuns leaves the search only its fixed combinations.
	NoRuns = -1
)

// Options say how much of the gate to run.
type Options struct {
	Seed int64
	// Scenarios is empty for all. Lint and the clean runs always happen, as the rest stand on them.
	Scenarios []string
	// Runs is the number of seeded combinations. 0 is DefaultRuns, or with a Budget as many as fit in it.
	Runs int
	// Budget is the real time, over all the work, after which the search starts no more runs. 0 is without limit.
	Budget time.Duration
	// Shard of Shards, from 1, is the share of sweep and search to run. Both are 0 for the whole.
	Shard, Shards int
	// Strict makes warnings fail.
	Strict bool
	// Invariants are checked at the end of every run, beside the app's own.
	Invariants []invariant.Rule
	// Progress hears what the gate is doing, from any goroutine. It may be nil.
	Progress func(string)
	// Judged hears of every run that counts, with its repro token, from any goroutine. A report keeps
	// only a few of them. It may be nil.
	Judged func(token string, j *ledger.Journal)
}

// Validate says what is wrong with the options.
func (o Options) Validate() error {
	for _, name := range o.Scenarios {
		if !slices.Contains(Scenarios(), name) {
			return fmt.Errorf("unknown scenario %q: choose from %s", name, strings.Join(Scenarios(), ", "))
		}
	}
	switch {
	case o.Runs < NoRuns || o.Budget < 0:
		return fmt.Errorf("the runs (%d) and the budget (%s) cannot be negative", o.Runs, o.Budget)
	case (o.Shard != 0 || o.Shards != 0) && (o.Shard < 1 || o.Shard > o.Shards):
		return fmt.Errorf("there is no shard %d of %d", o.Shard, o.Shards)
	}
	return nil
}

// scenario is one part of the gate. Its play runs it on a target, or says why it cannot be formed there.
type scenario struct {
	name  string
	needs backend.Capability
	play  func(*stage) (skipped string)
}

const (
	cleanScenario  = "clean"
	searchScenario = "search"
)

// The clean scenario comes before these, since they are aimed by what it shows.
var scenarios = []scenario{
	{"poison", "", playPoison},
	{"mid-batch", "", playMidBatch},
	{"duplicate-delivery", backend.DuplicateDelivery, playDuplicates},
	{"resend", "", playResends},
	{"overlap", backend.Overlap, playOverlaps},
	{reorderScenario, "", playReorders},
	{"zero-concurrency", "", playZeroConcurrency},
	{"destination-denied", "", playDenials},
	{"replay", backend.ArchiveReplay, playReplays},
	{"sweep", backend.Search, playSweep},
	{searchScenario, backend.Search, playSearch},
}

// Scenarios lists the names of the scenarios, in the order in which reports give them.
func Scenarios() []string {
	names := []string{cleanScenario}
	for _, s := range scenarios {
		names = append(names, s.name)
	}
	return names
}

// gate is one pass over one app.
type gate struct {
	Options
	ctx     context.Context
	engine  *engine.Engine
	subject *engine.Subject
	started time.Time
	// slots bounds the runs under way.
	slots chan struct{}
	// breakdowns counts the runs that the harness could not finish.
	breakdowns atomic.Int32
	// doubts belong to no one scenario.
	doubts []string
	// keepSchedules turns shrinking off.
	keepSchedules bool
	progress      *progress
}

// Run gives a concluded report. When the context ends, that is of the runs so far, and is not a pass.
func Run(ctx context.Context, e *engine.Engine, app stack.App, o Options) (*reports.Report, error) {
	if err := o.Validate(); err != nil {
		return nil, err
	}
	g := newGate(ctx, e, app, o)
	var stages []*stage
	for index := range app.Work {
		stages = append(stages, g.examineWork(index)...)
	}
	g.progress.begin("shrinking")
	return g.conclude(Lint(app), stages), nil
}

func newGate(ctx context.Context, e *engine.Engine, app stack.App, o Options) *gate {
	return &gate{
		Options: o, ctx: ctx, engine: e, subject: e.Subject(app), started: time.Now(),
		slots: make(chan struct{}, width(e)), progress: &progress{tell: o.Progress},
	}
}

func (g *gate) examineWork(index int) []*stage {
	whose := ""
	if all := len(g.subject.App().Work); all > 1 {
		whose = fmt.Sprintf("work %d of %d, ", index+1, all)
	}
	g.progress.begin(whose + "clean runs")
	clean := g.playClean(index)
	g.progress.begin(whose + "faults")
	stages := []*stage{clean}
	var playing sync.WaitGroup
	for _, s := range scenarios {
		for _, part := range g.partsFor(s.name, index, clean) {
			st := &stage{gate: g, target: part, name: s.name}
			stages = append(stages, st)
			if s.needs != "" {
				st.skipped = g.engine.Lacks(s.needs)
			}
			if !clean.sound() {
				st.skipped = "the clean run must pass before faults can be judged"
				// A baseline or an acceptance may excuse the clean run's finding, but not that nothing else ran.
				if clean.verdict != ledger.Inconclusive {
					g.doubts = appendNew(g.doubts, fmt.Sprintf("no fault was tried on %s, since its clean run did not pass", g.workName(index)))
				}
			}
			if st.skipped == "" {
				playing.Go(func() { st.skipped = s.play(st) })
			}
		}
	}
	playing.Wait()
	return stages
}

// partsFor returns the targets on which a scenario is to be played, or to say why it is not.
func (g *gate) partsFor(scenario string, index int, clean *stage) []*target {
	asked := slices.Contains(g.Scenarios, scenario)
	switch {
	case len(g.Scenarios) > 0 && !asked:
		return nil
	case scenario == reorderScenario && !asked && len(g.subject.App().Work[index].Steps) == 0:
		return nil
	case !clean.sound():
		return []*target{clean.target}
	}
	return slices.DeleteFunc(clean.parts(), func(part *target) bool { return !part.plays(scenario) })
}

// playClean studies the items, and then runs them in full batches.
func (g *gate) playClean(index int) *stage {
	st := &stage{gate: g, name: cleanScenario}
	var err error
	if st.target, err = g.study(index); err != nil {
		st.keep(&trial{err: err})
		return st
	}
	if !st.reference.Sound() {
		st.keep(st.unsound(st.schedule()))
		return st
	}
	for _, aim := range st.aims() {
		if len(aim.consumers) == 0 {
			st.keep(&trial{err: fmt.Errorf("no function gets %s, the copy of the sample at which faults are aimed: "+
				"a filter turns away its id, version or amount, so choose a sample whose next few values pass too", aim.middle())})
			return st
		}
		for _, function := range aim.unaimed() {
			st.notes = append(st.notes, fmt.Sprintf("%s gets only some copies of the sample, so the named scenarios are not aimed at it.", function))
		}
	}
	sites := st.require(st.schedule())[0].sites
	for _, aim := range st.aims() {
		aim.takeSites(sites)
	}
	return st
}

func (g *gate) workName(index int) string {
	all := g.subject.App().Work
	if len(all) == 1 {
		return "the work for " + all[0].Samples()[0].To
	}
	return fmt.Sprintf("entry %d of the work, for %s", index+1, all[index].Samples()[0].To)
}

// workLabel tells an entry of the work from the others, if there are any.
func (g *gate) workLabel(index int) string {
	all := g.subject.App().Work
	if len(all) == 1 {
		return ""
	}
	return fmt.Sprintf("work %d, to %s", index+1, all[index].Samples()[0].To)
}

// mine is true for the schedules that fall to this shard.
func (g *gate) mine(index int) bool { return g.Shards == 0 || index%g.Shards == g.Shard-1 }
