package gate

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/aftermath/aftermath/internal/reconcile"
	"github.com/aftermath/aftermath/ledger"
	"github.com/aftermath/aftermath/reports"
	"github.com/aftermath/aftermath/stack"
)

// cleanPrefix and a reconcile.RunName name a clean run among a report's journals.
const cleanPrefix = "clean "

var errNotSaved = errors.New("a clean run that it needs was not saved")

// Rejudge reconciles a loaded report's journals again. A finding that they show and the report lacks is
// added. One that they do not show stays, with a note, since redaction may have hidden it.
func Rejudge(r *reports.Report) {
	if r.Subject == nil {
		return
	}
	shown := map[string]bool{}
	for _, name := range slices.Sorted(maps.Keys(r.Journals)) {
		// What rests on an unspecified rule was told apart by a second run, which is not kept.
		unspecified := slices.ContainsFunc(r.Findings, func(f ledger.Finding) bool { return f.Cause == name && f.Rule != "" })
		if strings.HasPrefix(name, cleanPrefix) || unspecified {
			continue
		}
		result, err := JudgeSaved(r, r.Journals[name], Token{Schedule: scheduleOf(r, name)})
		if err != nil {
			r.Notes = appendNew(r.Notes, "The journal of "+name+" was not judged again: "+err.Error()+".")
		}
		for _, f := range result.Findings {
			shown[f.ID] = true
			if !slices.ContainsFunc(r.Findings, func(known ledger.Finding) bool { return known.ID == f.ID }) {
				f.Scenario, f.Cause = scenarioOf(r, name), name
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
	result, err := judgeSaved(r, j)
	token.Schedule.excuse(&result)
	return result, err
}

func scenarioOf(r *reports.Report, journal string) string {
	if i := slices.IndexFunc(r.Findings, func(f ledger.Finding) bool { return f.Cause == journal }); i >= 0 {
		return r.Findings[i].Scenario
	}
	return journal
}

// scheduleOf is empty for a journal that no finding's token describes.
func scheduleOf(r *reports.Report, journal string) schedule {
	for _, f := range r.Findings {
		if f.Cause != journal {
			continue
		}
		if token, err := ParseToken(f.Repro); err == nil {
			return token.Schedule
		}
	}
	return schedule{}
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
		return nil, errNotSaved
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
	return ledger.Result{}, errNotSaved
}

func hasStrayCall(j *ledger.Journal) bool {
	return slices.ContainsFunc(j.Calls, func(c ledger.Call) bool { return c.Invocation < 0 || c.Invocation >= len(j.Invocations) })
}
