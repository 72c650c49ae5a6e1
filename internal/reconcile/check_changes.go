package reconcile

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/aftermath/aftermath/internal/reconcile/document"
	"github.com/aftermath/aftermath/ledger"
)

// checkChanges finds values that no clean run leaves, though nothing is missing or extra in them.
func checkChanges(h *history, c *comparison) []breach {
	var all []breach
	for _, d := range unexcused(c.differences) {
		if d.kind == ledger.KindLost {
			// With no item to blame, a loss is only a difference.
			if blamed, _ := h.blame(d); blamed != nil {
				continue
			}
		} else if d.kind != ledger.KindDiverged {
			continue
		}
		b := h.breachOf(d)
		b.kind, b.how, b.uncertain = ledger.KindDiverged, valueChanged, c.uncertain
		b.summary = fmt.Sprintf("%s ends as no clean run of these items leaves it", strings.TrimSpace(b.resource+" "+d.either().key))
		if !d.either().isRow() {
			b.summary = fmt.Sprintf("%s sends what no clean run of these items does", b.effect)
		}
		if _, isNumber := d.found.(json.Number); d.shape == changed && d.got.isShare && isNumber && !isInOwnLine(d.field) {
			b.summary += fmt.Sprintf(": %s is %s, which is neither an item's own value nor the sum of those in the write", d.field, show(d.found))
		} else if d.shape == changed {
			b.summary += fmt.Sprintf(": %s is %s, not %s", cmp.Or(d.field.String(), "it"), show(d.found), show(d.wanted))
		}
		all = append(all, b)
	}
	return all
}

func show(v any) string { return fmt.Sprintf("%.80s", cmp.Or(document.Canonical(v), "empty")) }

// contrastOf names the fields in which two documents differ, as those may lie far into them.
func contrastOf(a, b string) string {
	const most = 4
	left, right := document.FieldsOf(document.Parse(a)), document.FieldsOf(document.Parse(b))
	var parts []string
	for _, at := range left.Differing(right) {
		parts = append(parts, strings.TrimSpace(fmt.Sprintf("%s %s against %s", at, show(left[at]), show(right[at]))))
	}
	return strings.Join(parts[:min(len(parts), most)], ", ")
}
