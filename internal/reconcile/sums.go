package reconcile

import (
	"encoding/json"
	"fmt"
	"math/big"
	"slices"

	"github.com/aftermath/aftermath/internal/reconcile/document"
	"github.com/aftermath/aftermath/ledger"
)

// Some amounts are spread over facts in a way that means nothing: over counters by the minute or by a
// random shard, or over one report for each batch. Such facts are added up, and judged by their sum.

// learnBatchWrites finds the writes that name no item, and that a full batch makes fewer of.
func (m *Model) learnBatchWrites(batched *ledger.Journal) {
	byKind := func(j *ledger.Journal) map[string][]*fact {
		all := map[string][]*fact{}
		for _, one := range m.project(j).facts {
			if m.isEffect(one.last()) && (!one.isRow() || one.noisyKey) {
				all[one.kind] = append(all[one.kind], one)
			}
		}
		return all
	}
	inBatch := byKind(batched)
	for kind, singly := range byKind(m.together) {
		fewer := 0 < len(inBatch[kind]) && len(inBatch[kind]) < len(singly)
		if !fewer || slices.ContainsFunc(singly, func(one *fact) bool { return m.names.In(one.text) != nil }) {
			continue
		}
		r, tallied := m.rules[kind], talliedFields(singly, inBatch[kind])
		alike := !slices.ContainsFunc(singly, func(one *fact) bool { return one.text != singly[0].text })
		switch {
		// A count that is posted somewhere may be what a customer is billed for.
		case alike && (tallied == nil || singly[0].class != ledger.Action):
			r.perBatch = true
		case tallied != nil:
			r.tallied = tallied
		case singly[0].class == ledger.Message:
			for _, one := range slices.Concat(singly, inBatch[kind]) {
				one.text = figuresIn(one.text)
			}
			r.tallied = talliedFields(singly, inBatch[kind])
			r.inWords = r.tallied != nil
		}
		r.means = meanFields(singly, inBatch[kind], r.tallied)
	}
}

func meanFields(singly, inBatch []*fact, tallied []document.Path) []document.Path {
	var own []document.Fields
	for _, one := range singly {
		own = append(own, one.fields())
	}
	return filter(sortedKeys(own[0]), func(at document.Path) bool {
		hasSum := slices.ContainsFunc(tallied, func(other document.Path) bool { return document.Equal(own[0][other], own[0][at]) })
		return !slices.Contains(tallied, at) && slices.ContainsFunc(inBatch, func(one *fact) bool {
			return isMean(one.fields()[at], at, own, hasSum)
		})
	})
}

// isMean is true for a number that lies between those of the items. One that is also an item's own may be a total that
// was assigned and not added, unless the write has the right sum too.
func isMean(v any, at document.Path, items []document.Fields, hasSum bool) bool {
	n, isNumber := document.Figure(v)
	sides := map[int]bool{}
	for _, fields := range items {
		if own, has := document.Figure(fields[at]); has && isNumber {
			sides[n.Cmp(own)] = true
		}
	}
	return sides[-1] && sides[1] && (hasSum || !sides[0])
}

func talliedFields(singly, inBatch []*fact) []document.Path {
	return filter(sortedKeys(singly[0].fields()), func(at document.Path) bool {
		sum, other := sumOf(singly, at), sumOf(inBatch, at)
		return sum != nil && other != nil && sum.Sign() != 0 && sum.Cmp(other) == 0
	})
}

// figuresIn keeps only the numbers in a message's sentences, since their words may change with those, as in "1 order".
func figuresIn(text string) string {
	figures := map[string]any{}
	fields := document.FieldsOf(document.Parse(text))
	for _, at := range sortedKeys(fields) {
		document.EachLeaf(document.Words(document.ScalarText(fields[at])), "", func(_ document.Path, word any) {
			if n, isFigure := document.Figure(word); isFigure {
				figures[fmt.Sprint("figure ", len(figures)+1)] = json.Number(document.Decimal(n))
			}
		})
	}
	return document.Canonical(figures)
}

func (m *Model) isTally(kind string) bool {
	return m.rules[kind] != nil && m.rules[kind].tallied != nil
}

// sumOf is nil when the field is not always a number.
func sumOf(facts []*fact, at document.Path) *big.Rat {
	sum := new(big.Rat)
	for _, one := range facts {
		n, ok := document.Number(one.fields()[at])
		if !ok {
			return nil
		}
		sum.Add(sum, n)
	}
	return sum
}

// addUpFacts replaces the facts that share an amount with one that holds the sum.
func (m *Model) addUpFacts(facts []*fact) []*fact {
	var kept []*fact
	parts := map[string][]*fact{}
	for _, one := range facts {
		if one.summed = m.summedFields(one); one.summed == nil {
			kept = append(kept, one)
			continue
		}
		if m.isTally(one.kind) {
			if m.rules[one.kind].inWords {
				one.text = figuresIn(one.text)
			}
			rest := one.fields()
			for _, at := range m.rules[one.kind].means {
				delete(rest, at)
			}
			one.text = document.Canonical(rest.Document())
			for _, at := range one.summed {
				delete(rest, at)
			}
			one.target += document.Canonical(rest)
		}
		if parts[one.target] == nil {
			kept = append(kept, one)
		}
		parts[one.target] = append(parts[one.target], one)
	}
	for i, one := range kept {
		if one.summed != nil && len(parts[one.target]) > 1 {
			kept[i] = merge(parts[one.target])
		}
	}
	return kept
}

func (m *Model) summedFields(one *fact) []document.Path {
	if m.isTally(one.kind) {
		return m.rules[one.kind].tallied
	}
	if !one.isRow() || !one.noisyKey || one.before() != "" {
		return nil
	}
	var all []document.Path
	for _, w := range one.writes {
		if len(w.Increments) > 0 {
			all = append(all, incremented(w.Entry, document.Parse(w.After))...)
		}
	}
	slices.Sort(all)
	return slices.Compact(all)
}

// merge takes what is not summed from the part that was written last.
func merge(parts []*fact) *fact {
	whole := *slices.MaxFunc(parts, func(a, b *fact) int { return a.last().call.Seq - b.last().call.Seq })
	whole.writes, whole.summed = nil, nil
	for _, one := range parts {
		whole.writes, whole.summed = append(whole.writes, one.writes...), append(whole.summed, one.summed...)
	}
	slices.SortStableFunc(whole.writes, func(a, b *write) int { return a.call.Seq - b.call.Seq })
	slices.Sort(whole.summed)
	whole.summed = slices.Compact(whole.summed)
	fields := whole.fields()
	for _, at := range whole.summed {
		if sum := sumOf(parts, at); sum != nil {
			fields[at] = json.Number(document.Decimal(sum))
		}
	}
	whole.text = document.Canonical(fields.Document())
	return &whole
}
