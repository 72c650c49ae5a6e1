package gate

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/aftermath/aftermath/faults"
	"github.com/aftermath/aftermath/internal/reconcile"
	"github.com/aftermath/aftermath/ledger"
	"github.com/aftermath/aftermath/reports"
	"github.com/aftermath/aftermath/stack"
)

// cleanPrefix and a reconcile.RunName name a clean run among a report's journals.
const cleanPrefix = "clean "

// Rejudge reconciles a loaded report's journals again. A finding that they show and the report lacks is
// added. One that they do not show stays, with a note, since redaction may have hidden it.
func Rejudge(r *reports.Report) {
	if r.Subject == nil {
		return
	}
	shown := map[string]bool{}
	for _, name := range slices.Sorted(maps.Keys(r.Journals)) {
		own := findingsIn(r, name)
		// What rests on an unspecified rule was told apart by a second run, which is not kept.
		unspecified := slices.ContainsFunc(own, func(f ledger.Finding) bool { return f.Rule != "" && f.Kind != ledger.KindInvariant })
		if strings.HasPrefix(name, cleanPrefix) || unspecified {
			continue
		}
		like, token := ledger.Finding{Scenario: name}, Token{Scenario: name}
		if len(own) > 0 {
			like = own[0]
			token, _ = ParseToken(like.Repro) // Without one, the journal is judged by what it says itself.
		}
		result, err := JudgeSaved(r, r.Journals[name], token)
		if err != nil {
			r.Notes = appendNew(r.Notes, "The journal of "+name+" was not judged again: "+err.Error()+".")
		}
		r.Questions = withQuestions(r.Questions, result.Questions...)
		for _, f := range result.Findings {
			shown[f.ID] = true
			if !slices.ContainsFunc(r.Findings, func(known ledger.Finding) bool { return known.ID == f.ID }) {
				f.Scenario, f.Cause = like.Scenario, name
				f.Repro, f.Faults, f.Rarity, f.Work = like.Repro, like.Faults, like.Rarity, like.Work
				r.Findings = append(r.Findings, f)
			}
		}
	}
	for _, f := range r.Findings {
		// An invariant is not checked again: it may be in Go, or read a value that is now redacted.
		if f.Rule == "" && f.Kind != ledger.KindInvariant && !shown[f.ID] {
			r.Notes = appendNew(r.Notes, f.ID+" is kept from the report, though the saved journals do not show it.")
		}
	}
	// Whoever made the report may have known of a failure that is not in it.
	saved := r.Verdict
	r.Conclude()
	r.Verdict = r.Verdict.Worse(saved)
}

// JudgeSaved judges one run, which the token describes, against a loaded report's clean runs.
func JudgeSaved(r *reports.Report, j *ledger.Journal, token Token) (ledger.Result, error) {
	result, err := judgeSaved(r, withConditions(*j, token))
	if token.Scenario != cleanScenario || len(result.Doubts) > 0 || slices.ContainsFunc(r.Scenarios, isUnfinishedClean) {
		return result, err
	}
	var clean []*ledger.Journal
	for name, one := range r.Journals {
		if strings.HasPrefix(name, cleanPrefix) && err == nil {
			clean = append(clean, one)
		}
	}
	if len(clean) > 0 {
		once := slices.DeleteFunc(slices.Clone(r.Subject.Effects), func(rule stack.EffectRule) bool { return rule.Expect != stack.Once })
		result.Findings = append(result.Findings, reconcile.Unmet(once, clean)...)
	}
	return result, err
}

func isUnfinishedClean(s reports.Scenario) bool { return s.Name == cleanScenario && s.Reason != "" }

// withConditions fills in what older journals do not say of themselves. One of the search with no token may have had
// its resend reordered.
func withConditions(j ledger.Journal, token Token) *ledger.Journal {
	const lastHour = 23
	older := len(j.Invocations) > 0 && j.Invocations[0].From == ledger.Source{}
	resent := slices.ContainsFunc(j.Faults, func(f ledger.FaultUse) bool { return f.Kind == faults.Resend("", 0).Kind })
	if older {
		j.ReorderedKeys = token.Schedule.Settings.ReorderKeys || token.Schedule.Items == nil && token.Scenario == "search" && resent
		j.Overnight = j.Start.UTC().Hour() == lastHour
	}
	return &j
}

func judgeSaved(r *reports.Report, j *ledger.Journal) (ledger.Result, error) {
	if slices.ContainsFunc(slices.Collect(maps.Values(r.Journals)), hasStrayCall) {
		return ledger.Result{}, errors.New("the journals are damaged")
	}
	// Redaction changes bodies, and so the names of runs: they are found by their items instead.
	saved := func(v reconcile.Variant) (all []*ledger.Journal) {
		for name, clean := range r.Journals {
			if strings.HasPrefix(name, cleanPrefix+string(v)+"-") {
				all = append(all, clean)
			}
		}
		return all
	}
	cleanRun := func(items []stack.Item, v reconcile.Variant) (*ledger.Journal, error) {
		for _, clean := range saved(v) {
			if slices.Equal(clean.Items, items) {
				return clean, nil
			}
		}
		return nil, reconcile.ErrNoSuchRun
	}
	// Each study has one run on another date, which holds its items.
	for _, twin := range saved(reconcile.FarDate) {
		study, err := reconcile.NewReference(*r.Subject, twin.Items, cleanRun)
		if err != nil || !study.Covers(j.Items) {
			continue
		}
		reference, err := study.Within(j.Items)
		if err != nil {
			return ledger.Result{}, err
		}
		return reference.Reconcile(j)
	}
	return ledger.Result{}, reconcile.ErrNoSuchRun
}

func hasStrayCall(j *ledger.Journal) bool {
	return slices.ContainsFunc(j.Calls, func(c ledger.Call) bool { return c.Invocation < 0 || c.Invocation >= len(j.Invocations) })
}
