package gate

import (
	"testing"
	"time"

	"github.com/aftermath/aftermath/internal/engine"
	"github.com/aftermath/aftermath/ledger"
)

func TestAroundMidnightOnlyRepeatedWorkIsAnError(t *testing.T) {
	row := ledger.Difference{Key: "day", Clean: "1 × {}", Faulty: "2 × {}"}
	counter := ledger.Difference{Key: "account", Clean: `{"n":1}`, Faulty: `{"n":2}`}
	call := ledger.Difference{Clean: "1 × {}", Faulty: "2 × {}"}
	for name, c := range map[string]struct {
		kind        ledger.Kind
		differences []ledger.Difference
		want        ledger.Verdict
	}{
		"a second row":        {ledger.KindDuplicate, []ledger.Difference{row}, ledger.Pass},
		"a row and a counter": {ledger.KindDuplicate, []ledger.Difference{row, counter}, ledger.Fail},
		"a second call":       {ledger.KindDuplicate, []ledger.Difference{call}, ledger.Fail},
		"quiet hours":         {ledger.KindLost, []ledger.Difference{call}, ledger.Pass},
	} {
		result := ledger.Result{Findings: []ledger.Finding{{Kind: c.kind, Severity: ledger.Error, Differences: c.differences}}}
		if (schedule{}).excuse(&result); result.Verdict() != ledger.Fail {
			t.Errorf("%s was excused by day", name)
		}
		if (schedule{Settings: engine.Settings{BeforeMidnight: time.Minute}}).excuse(&result); result.Verdict() != c.want {
			t.Errorf("%s: got %s, want %s", name, result.Verdict(), c.want)
		}
	}
}
