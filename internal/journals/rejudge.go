package journals

import (
	"fmt"
	"slices"

	"github.com/aftermath/aftermath/internal/reconcile"
	"github.com/aftermath/aftermath/ledger"
	"github.com/aftermath/aftermath/reports"
	"github.com/aftermath/aftermath/stack"
)

// Rejudge reconciles every run again, and gives the report its journals. A finding that they show and
// the report lacks is added. One that they do not show stays, with a note: redaction may have hidden it.
func (f *File) Rejudge(r *reports.Report) error {
	r.Journals = map[string]*ledger.Journal{}
	shown := map[string]bool{}
	for _, run := range f.Runs {
		r.Journals[run.Name] = run.Journal
		result, err := f.judge(run)
		if err != nil {
			return fmt.Errorf("judging %s again: %w", run.Name, err)
		}
		for _, finding := range result.Findings {
			shown[finding.ID] = true
			// What rests on an unspecified rule was told apart by a second run, which is not kept.
			if len(run.Alternatives) == 0 && !slices.ContainsFunc(r.Findings, func(known ledger.Finding) bool { return known.ID == finding.ID }) {
				finding.Scenario, finding.Cause = run.Scenario, run.Name
				r.Findings = append(r.Findings, finding)
			}
		}
	}
	for _, finding := range r.Findings {
		note := finding.ID + " is kept from the report, though the saved journals do not show it."
		if finding.Rule == "" && !shown[finding.ID] && !slices.Contains(r.Notes, note) {
			r.Notes = append(r.Notes, note)
		}
	}
	r.Conclude()
	return nil
}

func (f *File) judge(run Run) (ledger.Result, error) {
	study, err := reconcile.NewReference(f.App, run.Studied, f.cleanRun)
	if err != nil {
		return ledger.Result{}, err
	}
	reference, err := study.Within(run.Journal.Items)
	if err != nil {
		return ledger.Result{}, err
	}
	return reference.Reconcile(run.Journal)
}

func (f *File) cleanRun(items []stack.Item, v reconcile.Variant) (*ledger.Journal, error) {
	for _, c := range f.Clean {
		if c.Variant == v && slices.Equal(c.Journal.Items, items) {
			return c.Journal, nil
		}
	}
	return nil, fmt.Errorf("a %s clean run of %d items is needed, and was not saved", v, len(items))
}

// Join gathers, from the files of a merged report's parts, the runs that the report draws.
func Join(merged *reports.Report, parts []*File) File {
	var joined File
	for _, part := range parts {
		if len(part.Runs) > 0 {
			joined.App = part.App
		}
		joined.Clean = append(joined.Clean, part.Clean...)
		for _, run := range part.Runs {
			if merged.Journals[run.Name] == run.Journal {
				joined.Runs = append(joined.Runs, run)
			}
		}
	}
	return joined
}
