package reports_test

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/aftermath/aftermath/ledger"
	"github.com/aftermath/aftermath/reports"
)

func TestOnlyNewFindingsFail(t *testing.T) {
	g := NewWithT(t)
	r := failing(3)
	r.Compare(failing(2))
	g.Expect(r.Verdict).To(Equal(ledger.Pass))

	r.Findings = append(r.Findings, ledger.Finding{ID: "lost-1", Kind: ledger.KindLost, Severity: ledger.Error, Scenario: "sweep"})
	r.Compare(failing(2))
	g.Expect(r.Verdict).To(Equal(ledger.Fail))
	g.Expect(r.Baseline.New).To(Equal([]reports.Remark{{ID: "lost-1"}}))
	g.Expect(reports.TerminalText(r, false)).To(And(ContainSubstring("1 new error, 1 known finding"), Not(ContainSubstring("the process was killed"))))
}

func TestAKnownFindingThatGrewWorseIsNew(t *testing.T) {
	for _, milder := range []func(*ledger.Finding){
		func(f *ledger.Finding) { f.Severity = ledger.Warning },
		func(f *ledger.Finding) { f.Rarity++ },
	} {
		r, baseline := failing(2), failing(2)
		milder(&baseline.Findings[0])
		r.Compare(baseline)
		NewWithT(t).Expect(r.Verdict).To(Equal(ledger.Fail))
	}
}

func TestAFindingIsFixedOnlyIfItWasLookedFor(t *testing.T) {
	g := NewWithT(t)
	r := passing()
	r.Compare(failing(2))
	g.Expect(r.Verdict).To(Equal(ledger.Pass))
	g.Expect(reports.TerminalText(r, false)).To(ContainSubstring("fixed duplicate-1: The balance moved twice"))

	for _, lessen := range []func(*reports.Report){
		func(r *reports.Report) { r.Scenarios[1].Name = "poison" },
		func(r *reports.Report) { r.Scenarios[1].Verdict = ledger.Inconclusive },
		func(r *reports.Report) { r.Shard = "1/2" },
	} {
		r := passing()
		lessen(r)
		r.Compare(failing(2))
		g.Expect(r.Baseline.Fixed).To(BeEmpty())
		g.Expect(r.Baseline.Unchecked).To(HaveLen(1))
	}
}

func TestAScenarioThatNoLongerReachesAVerdictIsARegression(t *testing.T) {
	for _, baseline := range []*reports.Report{passing(), failing(2)} {
		for _, now := range []ledger.Verdict{ledger.Skipped, ledger.Inconclusive} {
			g := NewWithT(t)
			r := passing()
			r.Scenarios[1].Verdict, r.Scenarios[1].Reason = now, "the handler makes no calls"
			r.Compare(baseline)
			g.Expect(r.Verdict).To(Equal(ledger.Fail))
			g.Expect(r.Baseline.Regressions).To(HaveLen(1), "reorder was skipped in the baseline too")
			g.Expect(reports.TerminalText(r, false)).To(ContainSubstring("sweep: ran in the baseline, and is now %s: the handler makes no calls", now))
		}
	}
}

func TestChangesAreListedAndDoNotFail(t *testing.T) {
	r, baseline := passing(), passing()
	baseline.Effects = append(baseline.Effects, reports.Effect{Function: "Consumer", Operation: "POST", Resource: "https://mail.test"})
	r.Effects = append(r.Effects, reports.Effect{Function: "Consumer", Operation: "s3:PutObject", Resource: "Receipts"})
	r.Effects[0].Count, r.Effects[0].Judged = 2, "ignored"
	r.Scenarios[1].RetrySets, r.Scenarios[1].Invocations = [][]string{{"pay-2", "pay-1"}}, 55
	r.Compare(baseline)
	g := NewWithT(t)
	g.Expect(r.Verdict).To(Equal(ledger.Pass))
	g.Expect(r.Baseline.Changes).To(Equal([]string{
		"Consumer: dynamodb:UpdateItem Accounts went from 1 to 2 for each item",
		`Consumer: dynamodb:UpdateItem Accounts was judged "by final value" and is now judged "ignored"`,
		"Consumer: s3:PutObject Receipts is a new effect",
		"Consumer: POST https://mail.test no longer happens",
		"sweep: retry sets went from {pay-2} to {pay-1, pay-2}",
		"sweep: invocations went from 40 to 55",
	}))
}

func TestRedactionIsNoChange(t *testing.T) {
	g := NewWithT(t)
	r := passing()
	r.Secrets = []string{"T0a1b2c3"}
	r.Effects[0].Resource, r.Scenarios[1].RetrySets = "https://hooks.test/T0a1b2c3?token=abc", [][]string{{"T0a1b2c3-1"}}
	baseline, err := reports.Load(save(t, r))
	g.Expect(err).NotTo(HaveOccurred())
	r.Compare(baseline)
	g.Expect(r.Baseline).To(Equal(&reports.Comparison{}))
}
