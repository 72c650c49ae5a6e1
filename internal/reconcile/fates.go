package reconcile

import (
	"cmp"
	"math/big"
	"slices"

	"github.com/aftermath/aftermath/internal/reconcile/document"
	"github.com/aftermath/aftermath/ledger"
)

// ledger gives each item its fate. The breaches say which were lost.
func (h *history) ledger(breaches []breach) ledger.Ledger {
	lost := map[string]bool{}
	for _, b := range breaches {
		for _, id := range b.items {
			lost[id] = lost[id] || b.kind == ledger.KindLost || b.kind == ledger.KindCapture && b.how == captureFailed
		}
	}
	lines := make([]ledger.Line, len(h.journal.Items))
	for i, item := range h.journal.Items {
		t := h.trails[item.ID]
		line := ledger.Line{ID: t.ID, Fate: ledger.Completed, Amount: t.Amount, Attempts: len(t.deliveries), Repeated: h.repeated(t)}
		switch park := h.parked(t); {
		case lost[t.ID]:
			line.Fate = ledger.Lost
		case len(t.copies) > 0:
			line.Fate, line.Place = fateOfCopies(t.copies)
		case park != nil:
			line.Fate, line.Place = ledger.Quarantined, park.Resource
		case h.isFiltered(t):
			line.Fate = ledger.Filtered
		}
		lines[i] = line
	}
	return tally(lines)
}

// fateOfCopies is the worst fate: a pending copy outranks a quarantined one.
func fateOfCopies(copies []ledger.Copy) (ledger.Fate, string) {
	if i := slices.IndexFunc(copies, func(c ledger.Copy) bool { return !c.Quarantined }); i >= 0 {
		return ledger.Pending, copies[i].Place
	}
	return ledger.Quarantined, copies[0].Place
}

// repeated is true when some function got the item more often than in a clean run.
func (h *history) repeated(t *trail) bool {
	if len(t.deliveries) < 2 {
		return false
	}
	counts := map[string]int{}
	for _, d := range t.deliveries {
		counts[d.in.Function]++
	}
	return slices.ContainsFunc(sortedKeys(counts), func(function string) bool { return counts[function] > h.Deliveries(t.Item, function) })
}

// AsOf returns a run's final ledger as it stood at an earlier inventory, before healing and redrive.
// An item that turned out lost stays so.
func AsOf(final ledger.Ledger, earlier ledger.Inventory, parked []Parking) ledger.Ledger {
	copies := map[string][]ledger.Copy{}
	for _, held := range earlier.Copies {
		for _, id := range held.Items {
			copies[id] = append(copies[id], held)
		}
	}
	for _, p := range parked {
		copies[p.Item] = append(copies[p.Item], ledger.Copy{Place: p.Place, Quarantined: true})
	}
	lines := slices.Clone(final.Items)
	for i, line := range lines {
		if held := copies[line.ID]; len(held) > 0 && line.Fate != ledger.Lost {
			lines[i].Fate, lines[i].Place = fateOfCopies(held)
		}
	}
	return tally(lines)
}

func tally(lines []ledger.Line) ledger.Ledger {
	const expected, repeated = "expected", "repeated"
	counts, sums := map[ledger.Fate]int{}, map[ledger.Fate]*big.Rat{}
	for _, line := range lines {
		columns := []ledger.Fate{expected, line.Fate}
		if line.Repeated {
			columns = append(columns, repeated)
		}
		amount, isNumber := document.Number(document.Parse(line.Amount))
		for _, column := range columns {
			counts[column]++
			if line.Amount != "" && isNumber {
				sums[column] = new(big.Rat).Add(cmp.Or(sums[column], new(big.Rat)), amount)
			}
		}
	}
	l := ledger.Ledger{
		Expected: counts[expected], Completed: counts[ledger.Completed], Quarantined: counts[ledger.Quarantined],
		Pending: counts[ledger.Pending], Filtered: counts[ledger.Filtered], Lost: counts[ledger.Lost],
		Repeated: counts[repeated], Items: lines,
	}
	if len(sums) > 0 {
		sum := func(column ledger.Fate) string { return document.Decimal(cmp.Or(sums[column], new(big.Rat))) }
		l.Amounts = &ledger.Amounts{
			Expected: sum(expected), Completed: sum(ledger.Completed), Quarantined: sum(ledger.Quarantined),
			Pending: sum(ledger.Pending), Filtered: sum(ledger.Filtered), Lost: sum(ledger.Lost), Repeated: sum(repeated),
		}
	}
	return l
}

func (h *history) completionOrder(l ledger.Ledger) []string {
	var order []string
	moments := map[string]int{}
	for _, line := range l.Items {
		if line.Fate != ledger.Completed {
			continue
		}
		t := h.trails[line.ID]
		moments[t.ID] = t.completedAt(h.needs[t.ID], "")
		if d, ok := t.acknowledgement(""); ok && moments[t.ID] == 0 {
			moments[t.ID] = d.in.EndSeq
		}
		order = append(order, t.ID)
	}
	slices.SortStableFunc(order, func(a, b string) int { return moments[a] - moments[b] })
	return order
}
