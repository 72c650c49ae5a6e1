package reports

import (
	"cmp"
	"slices"

	"github.com/aftermath/aftermath/ledger"
)

// lintScenario runs no handler.
const lintScenario = "lint"

// Conclude sorts the findings, the hardest to dismiss first, and sets the verdict. Findings
// that are accepted or known to the baseline do not fail it. A report in which nothing ran is
// inconclusive; one of lint alone needs a scenario called "lint" to pass.
func (r *Report) Conclude() {
	r.Schema = Schema
	slices.SortStableFunc(r.Findings, func(a, b ledger.Finding) int {
		return cmp.Or(slices.Compare(dismissals(a), dismissals(b)), cmp.Compare(a.Rarity, b.Rarity), cmp.Compare(a.ID, b.ID))
	})
	if r.Scope != nil {
		r.Scope.Partial = r.Shard != "" || len(r.Scope.Omitted) > 0
	}
	r.Verdict = ledger.Pass
	if len(r.doubts())+len(r.Questions) > 0 {
		r.Verdict = ledger.Inconclusive
	}
	for _, s := range r.Scenarios {
		r.Verdict = r.Verdict.Worse(r.counted(s))
	}
	if slices.ContainsFunc(r.Findings, r.fails) {
		r.Verdict = ledger.Fail
	}
}

// harmful are the kinds that leave the user's data wrong.
var harmful = []ledger.Kind{ledger.KindLost, ledger.KindDuplicate, ledger.KindInvariant, ledger.KindDiverged, ledger.KindOrder}

// dismissals has a 1 for each ground on which a reader could wave a finding away, the best ground first.
func dismissals(f ledger.Finding) []int {
	mayBeIntended, doesNoHarmYet := f.Suggestion != nil, !slices.Contains(harmful, f.Kind)
	var grounds []int
	for _, holds := range []bool{isWarning(f), f.Kind == ledger.KindConfig, f.Flaky, mayBeIntended, doesNoHarmYet} {
		if grounds = append(grounds, 0); holds {
			grounds[len(grounds)-1] = 1
		}
	}
	return grounds
}

func byGravity(a, b ledger.Finding) int {
	if isWarning(a) != isWarning(b) {
		if isWarning(a) {
			return 1
		}
		return -1
	}
	return cmp.Compare(a.Rarity, b.Rarity)
}

func isWarning(f ledger.Finding) bool { return f.Severity == ledger.Warning }

// grave says whether a finding fails the gate unless it is excused.
func (r *Report) grave(f ledger.Finding) bool { return r.Strict || !isWarning(f) }

func (r *Report) fails(f ledger.Finding) bool { return r.grave(f) && r.excuse(f) == "" }

// acceptance returns the entry of the accept list that holds for a finding, or nil.
func (r *Report) acceptance(f ledger.Finding) *Acceptance {
	if i := slices.IndexFunc(r.Acceptances, func(a Acceptance) bool { return a.ID == f.ID && !a.Expired }); i >= 0 {
		return &r.Acceptances[i]
	}
	return nil
}

// excuse says why a finding is let through, if it is.
func (r *Report) excuse(f ledger.Finding) string {
	if a := r.acceptance(f); a != nil {
		return join(" until ", "accepted", a.Expires) + ": " + a.Reason
	}
	if r.Baseline != nil && slices.Contains(r.Baseline.Known, f.ID) {
		return "known to the baseline"
	}
	return ""
}

// counted is the verdict with which a scenario counts towards the gate's.
func (r *Report) counted(s Scenario) ledger.Verdict {
	switch {
	case r.regression(s) != "":
		return ledger.Fail
	case s.Verdict == ledger.Pass || s.Verdict == ledger.Skipped:
		return s.Verdict
	case s.Verdict != ledger.Fail:
		return ledger.Inconclusive
	case !r.excused(s):
		return ledger.Fail
	case s.Reason != "":
		return ledger.Inconclusive
	}
	return ledger.Pass
}

// excused says whether findings explain a scenario's failure, and none of them fails the gate.
func (r *Report) excused(s Scenario) bool {
	for _, id := range s.Findings {
		if r.finding(id) == nil {
			return false
		}
	}
	shown := r.shownBy(s)
	return slices.ContainsFunc(shown, r.grave) && !slices.ContainsFunc(shown, r.fails)
}

func (r *Report) shownBy(s Scenario) []ledger.Finding {
	var shown []ledger.Finding
	for _, f := range r.Findings {
		if f.Scenario == s.Name || slices.Contains(s.Findings, f.ID) {
			shown = append(shown, f)
		}
	}
	return shown
}

// doubts are the reasons, outside any scenario, why the report cannot pass.
func (r *Report) doubts() []string {
	ran := slices.ContainsFunc(r.Scenarios, func(s Scenario) bool {
		return s.Verdict != ledger.Skipped && (s.Name != lintScenario || len(r.Scenarios) == 1)
	})
	if ran {
		return r.Doubts
	}
	return append(slices.Clip(r.Doubts), "no scenario ran")
}

func (r *Report) finding(id string) *ledger.Finding {
	if i := slices.IndexFunc(r.Findings, func(f ledger.Finding) bool { return f.ID == id }); i >= 0 {
		return &r.Findings[i]
	}
	return nil
}

func (r *Report) scenario(name string) *Scenario {
	if i := slices.IndexFunc(r.Scenarios, func(s Scenario) bool { return s.Name == name }); i >= 0 {
		return &r.Scenarios[i]
	}
	return nil
}
