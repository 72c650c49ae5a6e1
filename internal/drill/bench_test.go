package drill

import (
	"fmt"
	"testing"

	"github.com/aftermath/aftermath/ledger"
)

// BenchmarkLongDrill plays an outage in the middle of steady traffic. Compare ms/item between its sizes.
func BenchmarkLongDrill(b *testing.B) {
	for _, hours := range []int{2, 23} {
		b.Run(fmt.Sprint(hours, "h"), func(b *testing.B) {
			d, err := Parse("long.yaml", []byte(script(async, fmt.Sprintf(`
traffic: [{for: %dh, perMinute: 14}]
faults: [{at: 30m, kind: outage, for: 30m}]
recovery: [{at: 90m, redrive: BookFailures}]`, hours))))
			if err != nil {
				b.Fatal(err)
			}
			for b.Loop() {
				r, err := Run(b.Context(), shared, d)
				if err != nil {
					b.Fatal(err)
				}
				if r.Verdict != ledger.Pass {
					b.Fatal(r.Reasons)
				}
			}
			b.ReportMetric(b.Elapsed().Seconds()*1000/float64(b.N*len(d.arrivals)), "ms/item")
		})
	}
}
