package gate

import (
	"flag"
	"os"
	"runtime"
	"testing"

	"github.com/aftermath/aftermath/fixtures"
	"github.com/aftermath/aftermath/ledger"
)

var soakRuns = flag.Int("soak", 80, "how many runs the soak test makes")

type footprint struct{ heapKiB, goroutines, descriptors int }

// measure takes the lowest of several readings, since the last run's connections close on their own goroutines.
func measure(t *testing.T) footprint {
	lowest := footprint{1 << 30, 1 << 30, 1 << 30}
	for range 20 {
		runtime.GC()
		var memory runtime.MemStats
		runtime.ReadMemStats(&memory)
		open, err := os.ReadDir("/dev/fd")
		if err != nil {
			t.Fatal(err)
		}
		lowest = footprint{min(lowest.heapKiB, int(memory.HeapAlloc>>10)), min(lowest.goroutines, runtime.NumGoroutine()), min(lowest.descriptors, len(open))}
	}
	return lowest
}

func TestSoakStaysFlatAndRaisesNoAlarm(t *testing.T) {
	const rounds = 4
	st := &stage{gate: newGate(t.Context(), shared, fixtures.QueueLedger, Options{Seed: 1}), name: "search"}
	st.target = st.playClean(0).target
	st.Runs = *soakRuns / rounds
	var first, last footprint
	for round := range rounds {
		st.Seed++
		playSearch(st)
		if last = measure(t); round == 0 {
			first = last
		}
		t.Logf("after %d runs: %+v", st.subject.Usage().Runs, last)
	}
	if st.verdict != ledger.Pass {
		explain(t, st.conclude(Lint(fixtures.QueueLedger), []*stage{st}), "the correct ledger is %s", st.verdict)
	}
	if last.heapKiB > first.heapKiB+4096 || last.goroutines > first.goroutines+24 || last.descriptors > first.descriptors+24 {
		t.Errorf("grew from %+v to %+v", first, last)
	}
}
