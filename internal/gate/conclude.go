package gate

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/aftermath/aftermath/internal/lint"
	"github.com/aftermath/aftermath/ledger"
	"github.com/aftermath/aftermath/reports"
	"github.com/aftermath/aftermath/stack"
)

const unformed = "the stack cannot form it"

// Lint gives the concluded report of an app's configuration alone.
func Lint(app stack.App) *reports.Report {
	r := &reports.Report{App: app.Name, Findings: lint.Check(app), Notes: slices.Clone(app.Assumptions), Secrets: secretsOf(app)}
	s := reports.Scenario{Name: "lint", Verdict: ledger.Result{Findings: r.Findings}.Verdict()}
	for _, f := range r.Findings {
		s.Findings = append(s.Findings, f.ID)
	}
	r.Scenarios = []reports.Scenario{s}
	Quote(r, app)
	r.Accept(app.Accept, time.Now())
	return r
}

// conclude adds what the stages showed to a report.
func (g *gate) conclude(r *reports.Report, stages []*stage) *reports.Report {
	app := g.subject.App()
	r.Backend, r.Seed, r.Strict, r.Journals = g.engine.BackendName(), g.Seed, g.Strict, map[string]*ledger.Journal{}
	if g.Shards > 0 {
		r.Shard = fmt.Sprintf("%d/%d", g.Shard, g.Shards)
	}
	r.Subject = &app
	showings := g.showings(stages)
	for _, name := range Scenarios() {
		if named := slices.DeleteFunc(slices.Clone(stages), func(st *stage) bool { return st.name != name }); len(named) > 0 {
			addScenario(r, named)
		}
	}
	for _, s := range showings {
		addShowing(r, s)
	}
	g.checkConfig(r, stages)

	Quote(r, app)
	g.addLines(r)
	r.Scope, r.Limits = g.scope(stages), Limits(app)
	r.Notes = appendNew(r.Notes, g.subject.Notes()...)
	r.Doubts = slices.Concat(g.doubts, g.subject.Doubts())
	if g.ctx.Err() != nil {
		r.Doubts = append(r.Doubts, "the gate was interrupted")
	}
	usage := g.subject.Usage()
	r.Stats = reports.Stats{
		Runs: usage.Runs, Invocations: usage.Invocations, SimulatedSeconds: usage.SimulatedSeconds,
		WallSeconds: time.Since(g.started).Seconds(), HandlerSeconds: usage.InHandlers.Seconds(),
	}
	for name, j := range g.subject.CleanJournals() {
		r.Journals[cleanPrefix+name] = j
	}
	r.Conclude()
	joinCauses(r)
	return r
}

// addScenario joins one scenario's stages, of which there is one for each kind of work.
func addScenario(r *reports.Report, stages []*stage) {
	s := reports.Scenario{Name: stages[0].name, Verdict: ledger.Skipped}
	var doubts, gaps []string
	for _, st := range stages {
		if st.first != nil && (s.Ledger == nil || s.Verdict.Worse(st.verdict) != s.Verdict) {
			s.Ledger, s.Work, r.Journals[s.Name] = &st.worst.Ledger, st.workLabel(st.work), st.worst.journal
		}
		if st.first != nil && s.Runs == 0 {
			s.RetrySets = st.first.journal.RetrySets()
		}
		if st.verdict == ledger.Skipped {
			st.skipped, st.notes = st.worst.unsupported(), nil
		}
		s.Verdict = s.Verdict.Worse(st.verdict)
		s.Runs, s.Invocations = s.Runs+st.runs, s.Invocations+st.invocations
		doubts, gaps = appendNew(doubts, st.doubts...), appendNew(gaps, st.skipped)
		for _, seen := range st.sightings {
			s.Findings = appendNew(s.Findings, seen.ID)
		}
		for _, c := range st.coverage {
			r.Coverage = withCoverage(r.Coverage, c)
		}
		r.Notes = appendNew(r.Notes, st.notes...)
		r.Questions, r.Excused = withQuestions(r.Questions, st.questions...), withExcuses(r.Excused, st.excused...)
		for _, q := range st.questions {
			doubts = appendNew(doubts, "there is a question about "+q.Operation+" "+q.Resource)
		}
		if st.runs > 0 {
			for _, function := range functionsIn(st.reference.Journal()) {
				s.Tested = appendNew(s.Tested, reports.Tested{Function: function, Work: st.workID()})
			}
		}
		if st.name == cleanScenario && st.target != nil {
			r.Notes = appendNew(r.Notes, st.reference.Check().Notes...)
			for _, e := range st.reference.Effects() {
				r.Effects = appendNew(r.Effects, reports.Effect(e))
			}
		}
	}
	if s.Reason = strings.Join(doubts, "\n"); s.Verdict == ledger.Skipped {
		s.Reason = cmp.Or(strings.Join(gaps, "; "), unformed)
	}
	for _, st := range stages {
		// A shard leaves to the others what does not fall to it.
		if s.Verdict != ledger.Skipped && st.runs == 0 && st.verdict != ledger.Inconclusive && st.target != nil && st.Shards == 0 {
			r.Notes = appendNew(r.Notes, fmt.Sprintf("Not run in %s: %s, as %s.", s.Name, st.workName(st.work), cmp.Or(st.skipped, unformed)))
		}
	}
	r.Scenarios = append(r.Scenarios, s)
}

// withQuestions keeps the first question about each effect.
func withQuestions(all []ledger.Question, more ...ledger.Question) []ledger.Question {
	for _, q := range more {
		if !slices.ContainsFunc(all, func(known ledger.Question) bool {
			return known.Function == q.Function && known.Operation == q.Operation && known.Resource == q.Resource
		}) {
			all = append(all, q)
		}
	}
	return all
}

// withExcuses adds up the runs of each rule on each effect.
func withExcuses(all []ledger.Excuse, more ...ledger.Excuse) []ledger.Excuse {
	for _, e := range more {
		if i := slices.IndexFunc(all, func(known ledger.Excuse) bool { known.Runs = e.Runs; return known == e }); i >= 0 {
			all[i].Runs += e.Runs
		} else {
			all = append(all, e)
		}
	}
	return all
}
