package engine

import (
	"runtime/debug"
	"testing"
)

func TestTheCollectorTightensOnlyNearTheBudget(t *testing.T) {
	for live, want := range map[int64]int{0: 100, 400 << 20: 100, 500 << 20: 60, 700 << 20: 25, 8 << 30: 25} {
		if got := headroom(live); got != want {
			t.Errorf("with %d MiB live, the headroom is %d%%, want %d%%", live>>20, got, want)
		}
	}
}

func TestTheLastLargeRunPutsTheCollectorBack(t *testing.T) {
	t.Setenv("GOGC", "")
	const own = 150
	defer debug.SetGCPercent(debug.SetGCPercent(own))
	first, second := tightenGC(), tightenGC()
	first()
	second()
	if got := debug.SetGCPercent(own); got != own {
		t.Errorf("left at %d", got)
	}
}
