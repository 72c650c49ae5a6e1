package reports_test

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/aftermath/aftermath/ledger"
	"github.com/aftermath/aftermath/reports"
)

func shard(name string, r *reports.Report) *reports.Report {
	r.Shard = name
	return r
}

func merge(t *testing.T, parts ...*reports.Report) *reports.Report {
	t.Helper()
	merged, err := reports.Merge(parts...)
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return merged
}

func TestMergeKeepsTheWorstOfEachPart(t *testing.T) {
	g := NewWithT(t)
	good, bad, rare := shard("1/3", passing()), shard("2/3", failing(3)), shard("3/3", failing(3))
	good.Coverage[0].Faults = map[string]ledger.Verdict{"crash-after": ledger.Skipped, "throttle": ledger.Pass}
	rare.Findings[0].Rarity, rare.Findings[0].Repro = 5, "RARE"
	for _, parts := range [][]*reports.Report{{good, bad, rare}, {rare, bad, good}} {
		m := merge(t, parts...)
		g.Expect(m.Verdict).To(Equal(ledger.Fail))
		g.Expect(m.Findings).To(Equal(bad.Findings))
		g.Expect(m.Stats).To(And(HaveField("Runs", 36), HaveField("WallSeconds", 1.5)))
		g.Expect(m.Scenarios[1]).To(And(HaveField("Runs", 36), HaveField("Ledger.Expected", 3)))
		g.Expect(m.Journals["sweep"].Items).To(HaveLen(3), "the journal is that of the ledger")
		g.Expect(m.Coverage).To(ConsistOf(HaveField("Faults",
			map[string]ledger.Verdict{"crash-after": ledger.Fail, "refuse": ledger.Pass, "throttle": ledger.Pass})))
	}
	g.Expect(bad).To(Equal(shard("2/3", failing(3))), "the parts are left as they are")
}

func TestAMissingShardIsNeverAPass(t *testing.T) {
	g := NewWithT(t)
	g.Expect(merge(t, shard("1/2", passing()), shard("2/2", passing())).Verdict).To(Equal(ledger.Pass))
	g.Expect(merge(t, shard("1/2", failing(2))).Verdict).To(Equal(ledger.Fail))

	partial := merge(t, shard("1/3", passing()), shard("3/3", passing()))
	g.Expect(partial.Doubts).To(ConsistOf("only 2 of 3 shards were merged; missing: 2"))
	loaded, err := reports.Load(save(t, partial))
	g.Expect(err).NotTo(HaveOccurred())
	loaded.Compare(partial)
	g.Expect([]ledger.Verdict{partial.Verdict, loaded.Verdict, merge(t, loaded).Verdict}).To(HaveEach(ledger.Inconclusive))
}

func TestMergeRefusesWhatDoesNotBelongTogether(t *testing.T) {
	for want, change := range map[string]func(*reports.Report){
		"was given twice":         func(r *reports.Report) { r.Shard = "1/2" },
		"in different ways":       func(r *reports.Report) { r.Shard = "2/3" },
		"is not I/N":              func(r *reports.Report) { r.Shard = "3/2" },
		"report of a whole run":   func(r *reports.Report) { r.Shard = "" },
		"the same --seed":         func(r *reports.Report) { r.Seed = 2 },
		"the same --scenario":     func(r *reports.Report) { r.Scenarios = append(r.Scenarios, reports.Scenario{Name: "replay"}) },
		"different apps":          func(r *reports.Report) { r.App = "orders" },
		"and localstack backends": func(r *reports.Report) { r.Backend = "localstack" },
	} {
		second := shard("2/2", passing())
		change(second)
		NewWithT(t).Expect(reports.Merge(shard("1/2", passing()), second)).Error().To(MatchError(ContainSubstring(want)))
	}
	NewWithT(t).Expect(reports.Merge()).Error().To(HaveOccurred())
}

func TestAProcessWithNoSpecsChangesNothing(t *testing.T) {
	idle := &reports.Report{}
	idle.Conclude()
	NewWithT(t).Expect(merge(t, idle, passing())).To(And(HaveField("Verdict", ledger.Pass), HaveField("Backend", "embedded")))
}

func TestShardsThatWereComparedMergeAsOneComparison(t *testing.T) {
	g := NewWithT(t)
	compared := func(name string, r *reports.Report, sweep ledger.Verdict, reason string) *reports.Report {
		r.Scenarios[1].Verdict, r.Scenarios[1].Reason = sweep, reason
		shard(name, r).Compare(failing(2))
		return r
	}
	clean, known := compared("1/2", passing(), ledger.Pass, ""), compared("2/2", failing(2), ledger.Fail, "")
	g.Expect(merge(t, clean, known).Baseline).To(Equal(&reports.Comparison{Known: []string{"duplicate-1"}}))
	g.Expect(merge(t, clean, compared("2/2", passing(), ledger.Pass, "")).Baseline.Fixed).To(HaveLen(1))
	g.Expect(merge(t, clean).Baseline.Fixed).To(BeEmpty(), "the missing shard may have it")
	idle := compared("1/2", passing(), ledger.Skipped, "no call falls to this shard")
	g.Expect(idle.Verdict).NotTo(Equal(ledger.Fail))
	g.Expect(merge(t, idle, known).Verdict).To(Equal(ledger.Pass))
	g.Expect(merge(t, idle, compared("2/2", passing(), ledger.Skipped, "no calls")).Verdict).To(Equal(ledger.Fail))
	g.Expect(merge(t, compared("1/2", passing(), ledger.Inconclusive, "it hung"), known).Verdict).To(Equal(ledger.Fail))
}
