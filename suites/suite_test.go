// The failure catalogue. Each row has a label, a ledger that holds, and a broken twin that is caught.
package suites_test

import (
	"fmt"
	"testing"

	. "github.com/onsi/ginkgo/v2"

	"github.com/aftermath/aftermath"
	_ "github.com/aftermath/aftermath/localstack"
)

func TestCatalogue(t *testing.T) { aftermath.RunSuite(t, "The failure catalogue") }

// twin marks the specs that catch a mistake.
var twin = Label("twin")

// rows counts the catalogue's rows in each of its parts.
var rows = map[string]int{"Q": 12, "E": 6, "A": 6, "R": 5, "S": 6, "N": 3, "W": 5}

var _ = ReportAfterSuite("every row has a spec that holds and one that catches a twin", func(report Report) {
	covered := map[string]bool{}
	for _, spec := range report.SpecReports {
		isTwin, _ := spec.MatchesLabelFilter("twin")
		for _, label := range spec.Labels() {
			covered[fmt.Sprint(label, isTwin)] = true
		}
	}
	for part, count := range rows {
		for n := 1; n <= count; n++ {
			// An interrupted suite does not list all its specs.
			if row := fmt.Sprint(part, n); report.SuiteSucceeded && (!covered[fmt.Sprint(row, false)] || !covered[fmt.Sprint(row, true)]) {
				Fail(row + " lacks a spec that holds, or a twin")
			}
		}
	}
})
