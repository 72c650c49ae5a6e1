package aftermath

import (
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/onsi/gomega"

	"github.com/aftermath/aftermath/internal/backend"
	"github.com/aftermath/aftermath/internal/engine"
	"github.com/aftermath/aftermath/internal/invariant"
	"github.com/aftermath/aftermath/ledger"
	"github.com/aftermath/aftermath/stack"
)

// Invariant gives Search or Start a rule of your own. The function sees every outcome: each run of a search,
// once it has been healed and redriven, or each Settle and Watch. An assertion that fails on g becomes a
// finding of the kind invariant, which a search shrinks like any other. Assert on g, not with the global Expect.
//
// The function is never called twice at once. It also sees clean runs, and runs that have only some of the
// items, so ask about what the outcome holds rather than about one id.
func Invariant(name string, holds func(g gomega.Gomega, outcome *Outcome)) Option {
	_, file, line, _ := runtime.Caller(1)
	written := goInvariant{name, ledger.Site{File: filepath.Base(file), Line: line}, holds}
	return Option{"Invariant", "", func(s *settings) { s.invariants = append(s.invariants, written) }}
}

type goInvariant struct {
	name  string
	site  ledger.Site
	holds func(gomega.Gomega, *Outcome)
}

// rulesOf checks all the invariants of a spec, and returns those in Go.
func (t test) rulesOf(app stack.App, e *engine.Engine, written []goInvariant) []invariant.Rule {
	t.Helper()
	all, err := invariant.Compile(app)
	if err != nil {
		t.must(misuse("%w", err))
	}
	var oneAtATime sync.Mutex
	for _, w := range written {
		if strings.TrimSpace(w.name) == "" || w.holds == nil {
			t.must(misuse("an Invariant needs a name and a function"))
		}
		if slices.ContainsFunc(all, func(r invariant.Rule) bool { return r.Name == w.name }) {
			t.must(misuse("two invariants have the name %q", w.name))
		}
		check := func(end *invariant.End) (*invariant.Breach, error) {
			oneAtATime.Lock()
			defer oneAtATime.Unlock()
			return w.check(outcomeAt(end, app.Stack, test{stopper{t.TestingT}, false, t.secrets}, e.Lacks(backend.Metrics)))
		}
		all = append(all, invariant.Rule{Name: w.name, Site: w.site, InGo: true, Check: check})
	}
	return all[len(app.Invariants):]
}

func outcomeAt(end *invariant.End, s stack.Stack, t test, noMetrics string) *Outcome {
	o := &Outcome{
		Result: end.Result, Journal: end.Journal,
		t: t, stack: s, rows: map[string][]json.RawMessage{}, noMetrics: noMetrics, refusals: &refusals{},
	}
	for table, rows := range end.Tables {
		for _, row := range rows {
			o.rows[table] = append(o.rows[table], row.JSON)
		}
	}
	return o
}

// An invariant is left by a panic with one of these: its assertion failed, or it asked for what is not there.
type (
	brokenBy  string
	stoppedBy string
)

func (w goInvariant) check(o *Outcome) (breach *invariant.Breach, err error) {
	defer func() {
		switch why := recover().(type) {
		case nil:
		case brokenBy:
			breach = &invariant.Breach{Detail: brief(printable(string(why), o.secrets()))}
		case stoppedBy:
			err = errors.New(string(why))
		default:
			err = fmt.Errorf("it panicked, as it does when it asserts with the global Expect and not on its g: %s", brief(fmt.Sprint(why)))
		}
	}()
	w.holds(gomega.NewGomega(func(message string, _ ...int) {
		if reason, ok := o.refusals.behind(message); ok {
			panic(stoppedBy(reason))
		}
		panic(brokenBy(message))
	}), o)
	return nil, nil
}

// brief puts a message on one line, for a finding's summary.
func brief(message string) string {
	const most = 400
	text := []rune(strings.Join(strings.Fields(message), " "))
	if len(text) > most {
		return string(text[:most]) + "…"
	}
	return string(text)
}

// stopper stands in for the test, which must not be ended from one of a search's goroutines.
type stopper struct{ TestingT }

func (stopper) Helper()           {}
func (stopper) Fatal(args ...any) { panic(stoppedBy(fmt.Sprint(args...))) }
func (stopper) Skip(args ...any)  { panic(stoppedBy(fmt.Sprint(args...))) }

// awaitingRecovery makes warnings of the invariants that are broken while work is still held, since an
// invariant is about the end of a run. It returns why they cannot be called either way.
func awaitingRecovery(o *Outcome) error {
	held := o.itemsWhere(func(line ledger.Line) bool {
		return (line.Fate == ledger.Pending || line.Fate == ledger.Quarantined) && !o.isMalformed(line.ID)
	})
	var undecided error
	for i := range o.Findings {
		if f := &o.Findings[i]; f.Kind == ledger.KindInvariant && len(held) > 0 {
			f.Severity = ledger.Warning
			undecided = fmt.Errorf("the invariant %q does not hold yet, and the run still holds %s: Heal, Redrive and Settle again",
				f.Resource, list(held))
		}
	}
	return undecided
}
