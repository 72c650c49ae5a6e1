package corpus

import (
	"flag"
	"strings"
	"testing"

	"github.com/aftermath/aftermath/internal/gate"
)

var (
	record = flag.Bool("record", false, "run the apps and save their journals again")
	live   = flag.Bool("live", false, "run the apps through the gate, instead of replaying their journals")
	whole  = flag.Bool("whole", false, "as -live, but with every scenario")
)

func TestCorpus(t *testing.T) {
	for _, e := range entries(t) {
		t.Run(e.name, func(t *testing.T) {
			t.Parallel()
			switch {
			case *whole:
				e.expectLive(t, gate.Options{})
			case *live:
				e.expectLive(t, gate.Options{Scenarios: e.scenarios()})
			case *record:
				played, replayed := e.record(t), e.replay(t)
				if played.verdict != replayed.verdict {
					t.Errorf("the gate says %s\nbut its saved journals say %s", played, replayed)
				}
				e.expect(t, replayed)
			default:
				e.expect(t, e.replay(t))
			}
		})
	}
}

func (e entry) expectLive(t *testing.T, o gate.Options) {
	r := e.play(t, o)
	e.expect(t, outcomeOf(r))
	e.settle(t, r, o)
}

func (e entry) expect(t *testing.T, got outcome) {
	misses := e.misses(got)
	if len(misses) > 0 {
		t.Fatalf("%s\n%s\ngot %s", strings.Join(misses, "; "), e.Why, got)
	}
	t.Log(got)
}
