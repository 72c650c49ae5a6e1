package gate

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"sync"

	"github.com/aftermath/aftermath/internal/reconcile"
	"github.com/aftermath/aftermath/ledger"
	"github.com/aftermath/aftermath/reports"
)

// showings gives each finding to the most ordinary schedule that shows it, and shrinks those schedules.
func (g *gate) showings(stages []*stage) []*showing {
	var sightings []sighting
	for _, st := range stages {
		for _, s := range st.sightings {
			sightings = sight(sightings, s)
		}
	}
	var all []*showing
	for _, s := range sightings {
		i := slices.IndexFunc(all, func(known *showing) bool { return known.trial == s.in })
		if i < 0 {
			i, all = len(all), append(all, &showing{on: s.on, trial: s.in})
		}
		all[i].findings = append(all[i].findings, s.Finding)
	}
	var shrinking sync.WaitGroup
	for _, s := range all {
		if !g.keepSchedules {
			shrinking.Go(s.shrink)
		}
	}
	shrinking.Wait()
	// A smaller schedule is a run like any other, so the gate must not pass over an error that only such a one showed.
	for _, s := range all {
		for _, t := range s.failed {
			if slices.ContainsFunc(t.Findings, func(f ledger.Finding) bool { return f.Severity == ledger.Error && !hasError(sightings, f.ID) }) {
				s.on.keep(t)
				return g.showings(stages)
			}
		}
	}
	return all
}

func hasError(sightings []sighting, id string) bool {
	return slices.ContainsFunc(sightings, func(s sighting) bool { return s.ID == id && s.Severity == ledger.Error })
}

// journalName names, among a report's journals, the run of a repro token.
func journalName(token string) string { return fmt.Sprintf("run-%.4x", sha256.Sum256([]byte(token))) }

func addShowing(r *reports.Report, s *showing) {
	plan := s.trial.schedule
	token := s.on.token(plan)
	r.Journals[journalName(token)] = s.trial.journal
	for _, f := range s.trial.Findings {
		if slices.ContainsFunc(s.findings, func(own ledger.Finding) bool { return own.ID == f.ID }) {
			f.Scenario, f.Work, f.Flaky = s.on.name, s.on.workID(), s.flaky
			f.Repro, f.Faults, f.Rarity = token, plan.describe(), plan.rarity()
			r.Findings = append(r.Findings, f)
		}
	}
}

// workID tells an entry of the work from the others by what it sends, since entries come and go.
func (t *target) workID() string {
	return fmt.Sprintf("%s %.4x", t.items[0].To, sha256.Sum256([]byte(t.items[0].Body)))
}

// joinCauses puts a lint finding with the findings that its fix removes, and gives each cause the journal of the finding
// that leads it. The report must be concluded.
func joinCauses(r *reports.Report) {
	shown := map[string]bool{}
	for _, f := range r.Findings {
		if j := r.Journals[journalName(f.Repro)]; j != nil && f.Cause != "" && !shown[f.Cause] {
			shown[f.Cause], r.Journals[f.Cause] = true, j
		}
	}
	for i, f := range r.Findings {
		if cause := reconcile.Cause(f.Function, f.Rule); f.Kind == ledger.KindConfig && shown[cause] {
			r.Findings[i].Cause = cause
		}
	}
	for cause := range shown {
		delete(r.Journals, journalName(findingsIn(r, cause)[0].Repro))
	}
}

// findingsIn returns the findings that the report's journal of that name shows.
func findingsIn(r *reports.Report, journal string) []ledger.Finding {
	lead := slices.IndexFunc(r.Findings, func(f ledger.Finding) bool {
		return f.Repro != "" && (f.Cause == journal || journalName(f.Repro) == journal)
	})
	return slices.DeleteFunc(slices.Clone(r.Findings), func(f ledger.Finding) bool { return lead < 0 || f.Repro != r.Findings[lead].Repro })
}
