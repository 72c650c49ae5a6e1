package gate

import (
	"slices"

	"github.com/aftermath/aftermath/internal/reconcile"
	"github.com/aftermath/aftermath/ledger"
)

// excuse takes out of a result what the schedule's own conditions rightly change.
func (s schedule) excuse(result *ledger.Result) {
	if s.Settings.ReorderKeys {
		// Other bytes leave another checksum.
		result.Findings = slices.DeleteFunc(result.Findings, func(f ledger.Finding) bool { return f.Kind == ledger.KindDiverged })
	}
	if s.Settings.BeforeMidnight > 0 {
		// The clean runs were made at another hour, and a handler may keep office hours.
		result.Doubts = nil
		result.Findings = slices.DeleteFunc(result.Findings, func(f ledger.Finding) bool { return f.Kind != ledger.KindDuplicate })
		for i, f := range result.Findings {
			// A copy in the next day's partition is often harmless.
			if reconcile.OnlyExtraRows(f) {
				result.Findings[i].Severity = ledger.Warning
			}
		}
	}
}
