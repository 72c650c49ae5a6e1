package gate

import (
	"cmp"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/aftermath/aftermath/faults"
	"github.com/aftermath/aftermath/internal/backend"
	"github.com/aftermath/aftermath/internal/engine"
	"github.com/aftermath/aftermath/internal/reconcile"
	"github.com/aftermath/aftermath/ledger"
	"github.com/aftermath/aftermath/reports"
)

// maxBreakdowns ends a gate early, since each run that hangs costs a whole watchdog.
const maxBreakdowns = 3

var errGivenUp = errors.New("not run, because earlier runs broke down")

// stage is one scenario on one target. It keeps only the trials that a report needs, so that a long
// search stays flat in memory. One goroutine at a time keeps trials in it.
type stage struct {
	*gate
	*target
	name    string
	skipped string

	verdict           ledger.Verdict
	runs, invocations int
	first, worst      *trial
	// sightings holds, for each finding id, the most ordinary trial that shows it.
	sightings     []sighting
	doubts, notes []string
	questions     []ledger.Question
	excused       []ledger.Excuse
	coverage      []reports.Coverage
	matches       matches
	// functions are all that ran, and assumptions what their runs took for granted.
	functions, assumptions []string
}

// sighting is a finding with the trial that showed it.
type sighting struct {
	ledger.Finding
	in *trial
	on *stage
}

// width is how many runs go at once. A run waits on its handler half the time, so a core has room for two.
func width(e *engine.Engine) int {
	switch {
	case e.RealTime():
		return 32
	case e.Lacks(backend.Search) != "":
		return 2
	}
	return 2 * runtime.GOMAXPROCS(0)
}

// schedule gives all the items these faults.
func (st *stage) schedule(all ...faults.Fault) schedule {
	return schedule{Work: st.work, Step: st.step, Items: st.everything(), Faults: all, Settings: engine.Settings{Seed: st.Seed}}
}

// tryAll runs schedules side by side, and returns their trials in the same order.
func (st *stage) tryAll(all []schedule) []*trial {
	trials := make([]*trial, len(all))
	var running sync.WaitGroup
	st.progress.plan(len(all))
	for i, s := range all {
		if err := st.ctx.Err(); err != nil {
			trials[i] = &trial{schedule: s, err: err}
			continue
		}
		st.slots <- struct{}{}
		running.Go(func() {
			defer func() { <-st.slots }()
			defer st.progress.finishOne()
			if st.breakdowns.Load() >= maxBreakdowns {
				trials[i] = &trial{schedule: s, err: errGivenUp}
				return
			}
			t, err := unlessInterrupted(st.ctx, func() (*trial, error) { return st.try(s), nil })
			if err != nil {
				t = &trial{schedule: s, err: err}
			} else if t.err != nil && t.unsupported() == "" {
				st.breakdowns.Add(1)
			}
			trials[i] = t
		})
	}
	running.Wait()
	return trials
}

func (st *stage) stopped() bool { return st.ctx.Err() != nil || st.breakdowns.Load() >= maxBreakdowns }

// require runs schedules whose faults must all fire.
func (st *stage) require(all ...schedule) []*trial {
	trials := st.tryAll(all)
	for _, t := range trials {
		if unfired := t.unfired(); len(unfired) > 0 {
			t.Doubts = append(t.Doubts, "never fired: "+strings.Join(unfired, "; "))
		}
		st.keep(t)
	}
	return trials
}

// attempt runs schedules that may turn out not to apply. One in which nothing struck or went wrong is dropped.
func (st *stage) attempt(all ...schedule) []*trial {
	trials := st.tryAll(all)
	for _, t := range trials {
		if idle := len(t.unfired()); idle == 0 || idle < len(t.schedule.Faults) || t.verdict() != ledger.Pass || len(t.Findings) > 0 {
			st.keep(t)
		}
	}
	return trials
}

func (st *stage) keep(t *trial) {
	verdict := t.verdict()
	graver := st.verdict.Worse(verdict) != st.verdict
	st.verdict = st.verdict.Worse(verdict)
	switch {
	case verdict == ledger.Skipped:
		st.notes = appendNew(st.notes, fmt.Sprintf("Not run in %s: %s", st.name, t.unsupported()))
		st.worst = cmp.Or(st.worst, t)
		return
	case t.err != nil:
		st.doubt(t, t.err.Error())
		return
	}
	if st.Judged != nil {
		st.Judged(st.token(t.schedule), t.journal)
	}
	st.runs++
	st.invocations += len(t.journal.Invocations)
	st.first = cmp.Or(st.first, t)
	if graver || st.worst == nil || st.worst.journal == nil {
		st.worst = t
	}
	for _, doubt := range t.Doubts {
		st.doubt(t, doubt)
	}
	for _, q := range t.Questions {
		q.Repro = st.token(t.schedule)
		st.questions = withQuestions(st.questions, q)
	}
	st.notes, st.excused = appendNew(st.notes, t.Notes...), withExcuses(st.excused, t.Excused...)
	st.matches.note(t.journal)
	st.functions = appendNew(st.functions, functionsIn(t.journal)...)
	st.assumptions = appendNew(st.assumptions, reconcile.Assumptions(t.journal)...)
	for _, f := range t.Findings {
		st.sightings = sight(st.sightings, sighting{f, t, st})
	}
}

// doubt keeps the first few, as the rest would say the same of other schedules.
func (st *stage) doubt(t *trial, text string) {
	const most = 3
	if st.ctx.Err() != nil && t.err != nil {
		text = "interrupted"
	}
	if len(st.doubts) >= most || slices.ContainsFunc(st.doubts, func(known string) bool { return strings.HasPrefix(known, text) }) {
		return
	}
	if parts := t.schedule.describe(); len(parts) > 0 && st.ctx.Err() == nil && !errors.Is(t.err, errGivenUp) {
		text += fmt.Sprintf(" (under %s; aftermath repro %s)", strings.Join(parts, "; "), st.token(t.schedule))
	}
	st.doubts = append(st.doubts, text)
}

// sound is true of a clean stage on which other runs can be judged.
func (st *stage) sound() bool {
	return st.first != nil && st.reference.Sound() && (st.verdict == ledger.Fail || len(st.doubts) == 0)
}

// sight keeps, of the sightings of one id, an error before a warning and then the most ordinary.
func sight(all []sighting, s sighting) []sighting {
	i := slices.IndexFunc(all, func(known sighting) bool { return known.ID == s.ID })
	switch {
	case i < 0:
		return append(all, s)
	case all[i].Severity == s.Severity && s.in.schedule.rarity() < all[i].in.schedule.rarity(),
		all[i].Severity == ledger.Warning && s.Severity == ledger.Error:
		all[i] = s
	}
	return all
}

func appendNew[T comparable](all []T, more ...T) []T {
	for _, one := range more {
		if !slices.Contains(all, one) {
			all = append(all, one)
		}
	}
	return all
}
