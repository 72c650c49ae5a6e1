package reports_test

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/aftermath/aftermath/ledger"
	"github.com/aftermath/aftermath/reports"
	"github.com/aftermath/aftermath/stack"
)

func TestConclude(t *testing.T) {
	warning := []ledger.Finding{{ID: "repeat-1", Severity: ledger.Warning, Scenario: "sweep"}}
	for name, c := range map[string]struct {
		change func(*reports.Report)
		want   ledger.Verdict
	}{
		"all is well":               {func(*reports.Report) {}, ledger.Pass},
		"a warning":                 {func(r *reports.Report) { r.Findings = warning }, ledger.Pass},
		"a warning, strictly":       {func(r *reports.Report) { r.Findings, r.Strict = warning, true }, ledger.Fail},
		"a finding of no severity":  {func(r *reports.Report) { r.Findings = []ledger.Finding{{ID: "a"}} }, ledger.Fail},
		"a doubt":                   {func(r *reports.Report) { r.Doubts = []string{"out of time"} }, ledger.Inconclusive},
		"a scenario has no verdict": {func(r *reports.Report) { r.Scenarios[2].Verdict = "" }, ledger.Inconclusive},
		"a failure has no finding":  {func(r *reports.Report) { r.Scenarios[1].Verdict = ledger.Fail }, ledger.Fail},
		"nothing ran":               {func(r *reports.Report) { r.Scenarios = nil }, ledger.Inconclusive},
		"all but lint was skipped":  {func(r *reports.Report) { r.Scenarios[1].Verdict = ledger.Skipped }, ledger.Inconclusive},
		"only lint was asked for":   {func(r *reports.Report) { r.Scenarios = r.Scenarios[:1] }, ledger.Pass},
	} {
		r := passing()
		c.change(r)
		r.Conclude()
		NewWithT(t).Expect(r.Verdict).To(Equal(c.want), name)
	}
}

func TestAnAcceptanceHoldsToTheEndOfItsLastDay(t *testing.T) {
	g := NewWithT(t)
	lastDay := time.Date(2026, 3, 2, 0, 0, 0, 0, time.UTC)
	list := []stack.Acceptance{{ID: "duplicate-1", Reason: "mended in April", Expires: lastDay}}
	r := failing(2)
	r.Accept(list, lastDay.Add(24*time.Hour-time.Second))
	g.Expect(r.Verdict).To(Equal(ledger.Pass))
	g.Expect(reports.TerminalText(r, false)).To(ContainSubstring("accepted until 2026-03-02: mended in April"))

	r.Accept(list, lastDay.Add(24*time.Hour))
	g.Expect(r.Verdict).To(Equal(ledger.Fail))
	g.Expect(reports.TerminalText(r, false)).To(ContainSubstring("its acceptance ran out on 2026-03-02"))
}

func TestAnAcceptanceExcusesNothingElse(t *testing.T) {
	g := NewWithT(t)
	list := []stack.Acceptance{{ID: "duplicate-1", Reason: "later"}, {ID: "lost-9", Reason: "mistyped"}}
	r := failing(2)
	r.Accept(list, start)
	g.Expect(r.Verdict).To(Equal(ledger.Pass))
	g.Expect(reports.TerminalText(r, false)).To(ContainSubstring("The accept list names lost-9, which this run did not find."))

	r.Scenarios[1].Reason = "the handler hung in one run"
	r.Accept(list, start)
	g.Expect(r.Verdict).To(Equal(ledger.Inconclusive))

	r.Findings = append(r.Findings, ledger.Finding{ID: "lost-1", Severity: ledger.Error, Scenario: "sweep"})
	r.Accept(list, start)
	g.Expect(r.Verdict).To(Equal(ledger.Fail))
}
