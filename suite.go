package aftermath

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/onsi/ginkgo/v2"
	"github.com/onsi/ginkgo/v2/types"
	"github.com/onsi/gomega"

	"github.com/aftermath/aftermath/internal/gate"
	"github.com/aftermath/aftermath/ledger"
	"github.com/aftermath/aftermath/reports"
)

const (
	defaultOut = ".aftermath"
	// partEntry names the Ginkgo report entries that point to a spec's parts.
	partEntry = "aftermath part"
)

// reporting is set while there is a suite that will collect the parts.
var reporting atomic.Bool

// RunSuite takes the place of Ginkgo's RunSpecs, and takes the same arguments. The specs share one
// engine, and their results go into the same reports as the command's, merged across parallel
// processes: in the folder that AFTERMATH_OUT names, or else in .aftermath.
func RunSuite(t *testing.T, description string, args ...any) bool {
	t.Helper()
	holdUntilEnd(t)
	reporting.Store(true)
	defer reporting.Store(false)

	gomega.RegisterFailHandler(ginkgo.Fail)
	ginkgo.ReportAfterSuite("Aftermath's reports", func(suite ginkgo.Report) {
		if suite.SuiteConfig.DryRun {
			return
		}
		report, err := suiteReport(suite)
		if err == nil {
			err = reports.Save(cmp.Or(os.Getenv("AFTERMATH_OUT"), defaultOut), report)
		}
		if err != nil {
			ginkgo.Fail("aftermath could not write its reports: " + err.Error())
		}
	})
	return ginkgo.RunSpecs(t, description, args...)
}

// part is what one run or search adds to its spec's result, with what a report's JSON leaves out.
type part struct {
	Report   *reports.Report
	Journals map[string]*ledger.Journal
	Secrets  []string
}

// file hands a report to the process that writes the suite's. It goes by a private file, since Ginkgo
// would copy an entry into its own reports, secrets and all.
func (t test) file(report *reports.Report) error {
	if !t.inSpec || !reporting.Load() {
		return nil
	}
	file, err := os.CreateTemp("", "aftermath-part-*.json")
	if err != nil {
		return err
	}
	ginkgo.AddReportEntry(partEntry, file.Name(), ginkgo.ReportEntryVisibilityNever)
	return errors.Join(json.NewEncoder(file).Encode(part{report, report.Journals, report.Secrets}), file.Close())
}

func takePart(path string) (*reports.Report, error) {
	defer os.Remove(path)
	content, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var p part
	if err := json.Unmarshal(content, &p); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	p.Report.Journals, p.Report.Secrets = p.Journals, p.Secrets
	return p.Report, nil
}

// suiteReport has a scenario for each spec, in the order of their names.
func suiteReport(suite ginkgo.Report) (*reports.Report, error) {
	whole := &reports.Report{
		App: suite.SuiteDescription, Seed: defaultSeed,
		Stats: reports.Stats{WallSeconds: suite.RunTime.Seconds()}, Doubts: suite.SpecialSuiteFailureReasons,
	}
	parts := []*reports.Report{whole}
	var failures []error
	for _, spec := range slices.SortedStableFunc(slices.Values(suite.SpecReports), func(a, b types.SpecReport) int {
		return strings.Compare(a.FullText(), b.FullText())
	}) {
		scenario, counts := scenarioOf(spec)
		// The last run is the likeliest to be the one that failed, and the first part gives the ledger.
		for _, entry := range slices.Backward(spec.ReportEntries) {
			if entry.Name != partEntry {
				continue
			}
			report, err := takePart(entry.StringRepresentation())
			if err != nil {
				failures = append(failures, err)
				continue
			}
			parts, counts = append(parts, asScenario(report, scenario)), false
		}
		if counts {
			parts = append(parts, &reports.Report{Scenarios: []reports.Scenario{scenario}})
		}
	}
	merged, err := reports.Merge(parts...)
	return merged, errors.Join(append(failures, err)...)
}

// scenarioOf gives Ginkgo's verdict on a spec, which does not count if a filter left it out, or if it
// is a suite's own node that went well.
func scenarioOf(spec types.SpecReport) (scenario reports.Scenario, counts bool) {
	message := strings.TrimSpace(cmp.Or(spec.Failure.ForwardedPanic, spec.Failure.Message))
	scenario.Name = cmp.Or(spec.FullText(), spec.LeafNodeType.String())
	scenario.Reason = firstParagraph(message)
	reason, refused := refusalsOf(spec).behind(message)
	switch {
	case spec.State == types.SpecStatePassed:
		scenario.Verdict = ledger.Pass
		return scenario, spec.LeafNodeType == types.NodeTypeIt
	case spec.State == types.SpecStatePending:
		scenario.Verdict, scenario.Reason = ledger.Skipped, "the spec is pending"
	case spec.State == types.SpecStateSkipped:
		scenario.Verdict = ledger.Skipped
		return scenario, message != ""
	case spec.State == types.SpecStateFailed && !refused:
		scenario.Verdict = ledger.Fail
	default:
		scenario.Verdict, scenario.Reason = ledger.Inconclusive, strings.TrimPrefix(cmp.Or(reason, scenario.Reason), inconclusivePrefix)
	}
	return scenario, true
}

// asScenario tells a run or a search under its spec. The spec decides: one that passed has expected
// its findings, as it does of a broken twin, so they are left out.
func asScenario(report *reports.Report, spec reports.Scenario) *reports.Report {
	journals := map[string]*ledger.Journal{}
	var shown reports.Scenario
	for _, s := range report.Scenarios {
		spec.Runs += s.Runs
		spec.Invocations += s.Invocations
		if s.Ledger != nil && shown.Verdict.Worse(s.Verdict) != shown.Verdict {
			shown = s
		}
	}
	spec.Ledger, spec.RetrySets = shown.Ledger, shown.RetrySets
	if journal := report.Journals[shown.Name]; journal != nil {
		journals[spec.Name] = journal
	}
	if spec.Verdict != ledger.Fail {
		report.Findings, report.Coverage = nil, nil
	}
	for i := range report.Findings {
		f := &report.Findings[i]
		cause := strings.TrimSpace(spec.Name + " " + f.Cause)
		if journal := cmp.Or(report.Journals[f.Cause], report.Journals[""]); journal != nil {
			journals[cause] = journal
		}
		f.Scenario, f.Cause = spec.Name, cause
	}
	// An accept list must not excuse a spec that failed.
	report.Scenarios, report.Journals, report.Doubts, report.Acceptances = []reports.Scenario{spec}, journals, nil, nil
	return report
}

// report is the run as of its last outcome, under no name yet.
func (r *Run) report() *reports.Report {
	journal, scenario := r.run.Journal(), reports.Scenario{Verdict: ledger.Inconclusive, Runs: 1}
	report := &reports.Report{
		Backend: r.backend.BackendName(), Notes: slices.Concat(r.app.Assumptions, r.subject.Notes()),
		Limits: gate.Limits(r.app), Secrets: r.t.secrets,
		Stats: reports.Stats{Runs: 1, Invocations: len(journal.Invocations), SimulatedSeconds: journal.End.Sub(journal.Start).Seconds()},
	}
	if o := r.latest; o != nil {
		scenario.Verdict, scenario.Ledger, scenario.RetrySets = o.Verdict(), &o.Ledger, o.Journal.RetrySets()
		report.Findings, report.Journals = o.Findings, map[string]*ledger.Journal{"": o.Journal}
	}
	scenario.Invocations = len(journal.Invocations)
	report.Scenarios = []reports.Scenario{scenario}
	return report
}
