package corpus

import (
	"flag"
	"maps"
	"slices"
	"sync"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/aftermath/aftermath/internal/gate"
	"github.com/aftermath/aftermath/ledger"
	"github.com/aftermath/aftermath/reports"
)

var mutantShare = flag.Int("mutants", 0, "run one in this many of the harmful mutants of the correct apps; 1 is all")

func allMutants(t *testing.T) (all []entry) {
	for _, e := range entries(t) {
		if e.Verdict == string(ledger.Pass) {
			all = append(all, e.mutants()...)
		}
	}
	return all
}

// TestMutants tests the judge from outside: nobody wrote these mistakes with its rules in mind.
func TestMutants(t *testing.T) {
	if *mutantShare < 1 {
		t.Skip("takes minutes: run `make mutants`")
	}
	var mu sync.Mutex
	score := map[ledger.Verdict]int{}
	t.Cleanup(func() {
		t.Logf("harmful mutants: %d failed, %d were inconclusive, %d passed; %d harmless ones are listed",
			score[ledger.Fail], score[ledger.Inconclusive], score[ledger.Pass], len(harmless))
	})
	harmful := slices.DeleteFunc(allMutants(t), func(m entry) bool { return harmless[m.name] != "" })
	for share := range slices.Chunk(harmful, *mutantShare) {
		t.Run(share[0].name, func(t *testing.T) {
			t.Parallel()
			verdict := share[0].hunt(t)
			mu.Lock()
			defer mu.Unlock()
			score[verdict]++
		})
	}
}

// hunt plays the likeliest scenarios, and the whole gate only if those pass.
func (e entry) hunt(t *testing.T) ledger.Verdict {
	r := e.play(t, gate.Options{Scenarios: e.scenarios()})
	if r.Verdict == ledger.Pass {
		r = e.play(t, gate.Options{})
	}
	unsound := func(s reports.Scenario) bool { return s.Name == "clean" && s.Verdict == ledger.Inconclusive }
	switch source := e.files[e.language.handler]; {
	case r.Verdict != ledger.Fail && slices.ContainsFunc(r.Scenarios, unsound):
		t.Errorf("the mutant does not run, so it tests nothing: %s\n%s", outcomeOf(r), source)
	case r.Verdict == ledger.Pass && escaped[e.name] == "":
		t.Errorf("a mutant passed. Fix the judge, or say in harmless_test.go why it does no harm: %s\n%s", outcomeOf(r), source)
	default:
		t.Log(outcomeOf(r))
	}
	return r.Verdict
}

func TestEveryListedMutantExists(t *testing.T) {
	var names []string
	for _, m := range allMutants(t) {
		names = append(names, m.name)
	}
	NewWithT(t).Expect(slices.AppendSeq(slices.Collect(maps.Keys(harmless)), maps.Keys(escaped))).To(HaveEach(BeElementOf(names)))
}
