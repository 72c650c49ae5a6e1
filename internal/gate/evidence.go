package gate

import (
	"maps"
	"slices"
	"strings"

	"github.com/aftermath/aftermath/internal/journals"
	"github.com/aftermath/aftermath/internal/reconcile"
	"github.com/aftermath/aftermath/ledger"
	"github.com/aftermath/aftermath/reports"
	"github.com/aftermath/aftermath/stack"
)

// Result is a report with the journals behind it.
type Result struct {
	Report   *reports.Report
	evidence journals.File
}

// Save writes the reports and the journals into a folder.
func (r *Result) Save(dir string) error {
	if err := reports.Save(dir, r.Report); err != nil {
		return err
	}
	return r.evidence.Save(dir, r.Report.Secrets)
}

// show makes a trial the one that reports draw under that name.
func (r *Result) show(name string, on *stage, t *trial) {
	r.Report.Journals[name] = t.journal
	runs := slices.DeleteFunc(r.evidence.Runs, func(run journals.Run) bool { return run.Name == name })
	r.evidence.Runs = append(runs, journals.Run{
		Name: name, Scenario: on.name, Studied: on.items, Alternatives: t.schedule.Settings.Choices.Alternatives, Journal: t.journal,
	})
}

// addCleanRuns keeps what the other journals are judged against, given by reconcile.RunName.
func (r *Result) addCleanRuns(app stack.App, clean map[string]*ledger.Journal) {
	e := &r.evidence
	e.App = app
	for _, name := range slices.Sorted(maps.Keys(clean)) {
		variant := name[:strings.LastIndexByte(name, '-')]
		e.Clean = append(e.Clean, journals.Clean{Variant: reconcile.Variant(variant), Journal: clean[name]})
	}
}
