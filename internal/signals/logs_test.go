package signals

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/aftermath/aftermath/ledger"
)

const logLine = `{"_aws":{"Timestamp":1,"CloudWatchMetrics":[{"Namespace":"Shop","Dimensions":[["service"],[]],` +
	`"Metrics":[{"Name":"Paid","Unit":"Count"}]}]},"service":"till","Paid":[1,2.5]}`

// MET-7, MET-8.
func TestEachDimensionSetIsASeries(t *testing.T) {
	paid := func(value float64, dimensions map[string]string) ledger.Metric {
		return ledger.Metric{At: start, Namespace: "Shop", Name: "Paid", Resource: "Till", Dimensions: dimensions, Value: value}
	}
	till := map[string]string{"service": "till"}
	single := strings.NewReplacer(`[["service"],[]]`, `[]`, `[1,2.5]`, `7`).Replace(logLine)
	got := FromLogs("Till", start, []string{"starting", logLine, single})
	want := []ledger.Metric{paid(1, till), paid(2.5, till), paid(1, nil), paid(2.5, nil), paid(7, nil)}
	want[2].Restated, want[3].Restated = true, true
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestABrokenLineGivesNoMetric(t *testing.T) {
	for name, edit := range map[string][2]string{
		"no timestamp":      {`"Timestamp":1,`, ``},
		"no namespace":      {`"Shop"`, `""`},
		"nested member":     {`"Paid":[1,2.5]`, `"in":{"Paid":1}`},
		"text for a value":  {`[1,2.5]`, `"1"`},
		"null for a value":  {`[1,2.5]`, `null`},
		"101 values":        {`[1,2.5]`, "[" + strings.Repeat("1,", 100) + "1]"},
		"numeric dimension": {`"till"`, `7`},
		"31 dimensions":     {`["service"]`, "[" + strings.Repeat(`"service",`, 30) + `"service"]`},
		"cut short":         {`2.5]}`, `2`},
	} {
		if got := FromLogs("Till", start, []string{strings.Replace(logLine, edit[0], edit[1], 1)}); len(got) > 0 {
			t.Errorf("%s: got %v", name, got)
		}
	}
}
