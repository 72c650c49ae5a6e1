package gate

import (
	"maps"
	"slices"

	"github.com/aftermath/aftermath/internal/backend"
	"github.com/aftermath/aftermath/internal/reconcile"
	"github.com/aftermath/aftermath/ledger"
	"github.com/aftermath/aftermath/reports"
	"github.com/aftermath/aftermath/stack"
)

// matches holds the stubs and the effect rules that some call has matched.
type matches struct{ stubs, rules map[string]bool }

func (m *matches) note(j *ledger.Journal) {
	if m.stubs == nil {
		m.stubs, m.rules = map[string]bool{}, map[string]bool{}
	}
	for _, c := range j.Calls {
		m.stubs[c.Stub] = true
		for _, e := range c.Entries {
			m.rules[e.Rule] = true
		}
	}
}

// checkConfig reports what the config asks for and no run did. That takes a clean run of all the work.
func (g *gate) checkConfig(r *reports.Report, stages []*stage) {
	all := matches{map[string]bool{}, map[string]bool{}}
	var clean []*ledger.Journal
	for _, st := range stages {
		maps.Copy(all.stubs, st.matches.stubs)
		maps.Copy(all.rules, st.matches.rules)
		if st.name == cleanScenario && st.first != nil && len(st.reference.Check().Doubts) == 0 {
			clean = append(clean, st.reference.Journal(), st.first.journal)
		}
	}
	app := g.subject.App()
	if len(clean) < 2*len(app.Work) || g.keepSchedules {
		return
	}
	// A write that may land any number of times may be one that only a failure path makes, and only a whole gate tries those all.
	whole := len(g.Scenarios) == 0 && g.Shards == 0 && g.engine.Lacks(backend.Search) == "" && g.ctx.Err() == nil
	owed := slices.DeleteFunc(slices.Clone(app.Effects), func(rule stack.EffectRule) bool {
		return rule.Expect != stack.Once && (all.rules[rule.Match] || !whole)
	})
	for _, f := range reconcile.Unmet(owed, clean) {
		f.Scenario = cleanScenario
		s := &r.Scenarios[slices.IndexFunc(r.Scenarios, func(s reports.Scenario) bool { return s.Name == cleanScenario })]
		s.Verdict, s.Findings, r.Findings = ledger.Fail, append(s.Findings, f.ID), append(r.Findings, f)
	}
	for _, rule := range app.Effects {
		if !all.rules[rule.Match] {
			r.Notes = appendNew(r.Notes, "No call matched the rule for "+rule.Match+" under `effects`.")
		}
	}
	for _, stub := range app.Stubs {
		if !all.stubs[stub.Name()] {
			r.Notes = appendNew(r.Notes, "No call matched the stub for "+stub.Name()+".")
		}
	}
}
