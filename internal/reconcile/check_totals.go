package reconcile

import (
	"fmt"
	"math/big"

	"github.com/aftermath/aftermath/internal/reconcile/document"
	"github.com/aftermath/aftermath/ledger"
	"github.com/aftermath/aftermath/stack"
)

// growth is how far a run moved a total.
type growth struct {
	by *big.Rat
	// writers are the items that wrote its rows, and last is the latest such write.
	writers map[string]bool
	last    *write
}

func growthOf(total stack.Total, rows []*fact) growth {
	g := growth{by: new(big.Rat), writers: map[string]bool{}}
	read := func(row string) any {
		for at, v := range document.FieldsOf(document.Parse(row)) {
			if at.String() == total.Attribute {
				return v
			}
		}
		return nil
	}
	for _, row := range rows {
		if row.resource() != total.Table {
			continue
		}
		if by := document.Movement(read(row.before()), read(row.after())); by != nil && by.Sign() != 0 {
			g.by, g.last = g.by.Add(g.by, by), row.last()
			for _, id := range row.items() {
				g.writers[id] = true
			}
		}
	}
	return g
}

// checkTotals is for a run that matches a clean one in another order. That is not enough when the other order
// drops an amount too, as a version check does to a late item.
func checkTotals(h *history, c *comparison) []breach {
	if len(h.app.Totals) == 0 || !c.reordered || !c.allSettled || unexcused(c.differences) != nil {
		return nil
	}
	var all []breach
	rows := h.rows(h.journal)
	for _, total := range h.app.Totals {
		want, got := growthOf(total, h.wholeRows), growthOf(total, rows)
		if new(big.Rat).Abs(got.by).Cmp(new(big.Rat).Abs(want.by)) < 0 {
			all = append(all, breach{
				kind: ledger.KindLost, how: amountSkipped, effect: want.last.effect(), items: missingFrom(got.writers, want.writers), at: want.last,
				summary: fmt.Sprintf("%s.%s grew by %s instead of %s: an item that comes out of order is skipped",
					total.Table, total.Attribute, document.Decimal(got.by), document.Decimal(want.by)),
			})
		}
	}
	return all
}
