package reconcile

import (
	"fmt"
	"math/big"
	"slices"

	"github.com/aftermath/aftermath/ledger"
	"github.com/aftermath/aftermath/stack"
)

// growth is how far a run moved a total.
type growth struct {
	by *big.Rat
	// writers are the items that wrote its rows, and last is the latest such write.
	writers map[string]bool
	last    write
}

func growthOf(total stack.Total, rows []*fact) growth {
	g := growth{by: new(big.Rat), writers: map[string]bool{}}
	for _, row := range rows {
		if row.resource() != total.Table {
			continue
		}
		after, okAfter := number(fields(parse(row.after()))[total.Attribute])
		before, okBefore := number(fields(parse(row.before()))[total.Attribute])
		if !okAfter || !okBefore || after.Cmp(before) == 0 {
			continue
		}
		g.by.Add(g.by, after.Sub(after, before))
		g.last = row.last()
		for _, id := range row.items() {
			g.writers[id] = true
		}
	}
	return g
}

// amountOf adds up the amounts of the items that have effects, and lists those.
func (r *Reference) amountOf(items []stack.Item) (sum *big.Rat, ids []string) {
	sum = new(big.Rat)
	for _, item := range items {
		if amount, ok := number(parse(item.Amount)); ok && len(r.needs[item.ID]) > 0 {
			sum.Add(sum, amount)
			ids = append(ids, item.ID)
		}
	}
	return sum, ids
}

// checkTotals holds the clean run's totals against the amounts.
func (r *Reference) checkTotals(found findings) {
	want, ids := r.amountOf(r.wellFormed)
	if len(r.app.Totals) == 0 || want.Sign() == 0 {
		return
	}
	rows := r.rows(r.whole)
	for _, total := range r.app.Totals {
		grown := growthOf(total, rows)
		kind := byDirection(new(big.Rat).Quo(grown.by, want).Cmp(big.NewRat(1, 1)))
		// Of several kinds of work, one may leave a total alone, or take away from it as refunds do.
		otherWork := len(r.app.Work) > 1 && (grown.by.Sign() == 0 || grown.by.Cmp(new(big.Rat).Neg(want)) == 0)
		if kind == ledger.KindDiverged || otherWork {
			continue
		}
		if grown.last.Entry == nil {
			grown.last = r.needs[ids[0]][0].write
		}
		found.add(ledger.Finding{
			Kind: kind, Function: grown.last.function, Operation: grown.last.call.Operation, Resource: total.Table, Items: ids,
			Summary: fmt.Sprintf("with no fault injected, %s.%s grew by %s, while the items' amounts add up to %s", total.Table, total.Attribute, decimal(grown.by), decimal(want)),
			Fix:     "Add each item's amount to the total exactly once, in exact decimals; or correct `totals` and `amount` in the config.",
			Story:   r.whole.Story(ids[:min(len(ids), 2)]...),
		})
	}
}

// checkTotalsInAnyOrder is for a run that matches a clean one in another order. That is not enough
// when the other order drops an amount too, as a version check does to a late item.
func (g *judgement) checkTotalsInAnyOrder() {
	if len(g.app.Totals) == 0 {
		return
	}
	clean, rows := g.rows(g.whole), g.rows(g.journal)
	for _, total := range g.app.Totals {
		want, got := growthOf(total, clean), growthOf(total, rows)
		if new(big.Rat).Abs(got.by).Cmp(new(big.Rat).Abs(want.by)) >= 0 {
			continue
		}
		for _, id := range slices.DeleteFunc(sortedKeys(want.writers), func(id string) bool { return got.writers[id] }) {
			g.trails[id].lost = true
			g.found.add(ledger.Finding{
				Kind: ledger.KindLost, Function: want.last.function, Operation: want.last.call.Operation, Resource: total.Table, Items: []string{id},
				Summary: fmt.Sprintf("%s.%s grew by %s instead of %s: an item that comes out of order is skipped", total.Table, total.Attribute, decimal(got.by), decimal(want.by)),
				Fix:     "A version check suits a value that is replaced. Guard an amount that is added with its own work id, so that a late item still counts.",
			})
		}
	}
}
