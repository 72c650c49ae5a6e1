package reconcile

import (
	"encoding/json"
	"math/big"
	"slices"
	"strings"

	"github.com/aftermath/aftermath/ledger"
)

// Some amounts are spread over facts in a way that means nothing: over counters by the minute or by a
// random shard, or over one report for each batch. Such facts are added up, and judged by their sum.

// learnBatchWrites finds the writes that name no item, and that a full batch makes fewer of.
func (f *Footprints) learnBatchWrites(batched *ledger.Journal) {
	byKind := func(j *ledger.Journal) map[string][]*fact {
		all := map[string][]*fact{}
		for _, one := range f.world(j, f.masker).facts {
			if !one.isRow() || strings.Contains(one.key, noiseMark) {
				all[one.kind] = append(all[one.kind], one)
			}
		}
		return all
	}
	inBatch := byKind(batched)
	for kind, singly := range byKind(f.together) {
		fewer := 0 < len(inBatch[kind]) && len(inBatch[kind]) < len(singly)
		if !fewer || slices.ContainsFunc(singly, func(one *fact) bool { return len(f.names.In(one.text)) > 0 }) {
			continue
		}
		var tallied []string
		for _, path := range sortedKeys(fields(parse(singly[0].text))) {
			if sum := sumOf(singly, path); sum != nil && sum.Sign() != 0 && isEqual(sum, sumOf(inBatch[kind], path)) {
				tallied = append(tallied, path)
			}
		}
		alike := !slices.ContainsFunc(singly, func(one *fact) bool { return one.text != singly[0].text })
		switch {
		// A count that is posted somewhere may be what a customer is billed for.
		case alike && (tallied == nil || singly[0].class != ledger.Action):
			f.perBatch[kind] = true
		case tallied != nil:
			f.tallies[kind] = tallied
		}
	}
}

func isEqual(a, b *big.Rat) bool { return b != nil && a.Cmp(b) == 0 }

// sumOf is nil when the field is not always a number.
func sumOf(facts []*fact, path string) *big.Rat {
	sum := new(big.Rat)
	for _, one := range facts {
		n, ok := number(fields(parse(one.text))[path])
		if !ok {
			return nil
		}
		sum.Add(sum, n)
	}
	return sum
}

// addUpFacts replaces the facts that share an amount with one that holds the sum.
func (f *Footprints) addUpFacts(facts []*fact) []*fact {
	var kept []*fact
	parts := map[string][]*fact{}
	for _, one := range facts {
		if one.summed = f.summedFields(one); one.summed == nil {
			kept = append(kept, one)
			continue
		}
		if f.tallies[one.kind] != nil {
			rest := fields(parse(one.text))
			for _, path := range one.summed {
				delete(rest, path)
			}
			one.target += canonical(rest)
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

func (f *Footprints) summedFields(one *fact) []string {
	if tallied := f.tallies[one.kind]; tallied != nil {
		return tallied
	}
	if !one.isRow() || !strings.Contains(one.key, noiseMark) || one.before() != "" {
		return nil
	}
	var paths []string
	for _, w := range one.writes {
		paths = append(paths, w.Increments...)
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

// merge takes what is not summed from the part that was written last.
func merge(parts []*fact) *fact {
	whole := *slices.MaxFunc(parts, func(a, b *fact) int { return a.last().call.Seq - b.last().call.Seq })
	whole.writes, whole.summed = nil, nil
	for _, one := range parts {
		whole.writes, whole.summed = append(whole.writes, one.writes...), append(whole.summed, one.summed...)
	}
	slices.SortStableFunc(whole.writes, func(a, b write) int { return a.call.Seq - b.call.Seq })
	slices.Sort(whole.summed)
	whole.summed = slices.Compact(whole.summed)
	document := parse(whole.text)
	for _, path := range whole.summed {
		if sum := sumOf(parts, path); sum != nil {
			setField(document, path, json.Number(decimal(sum)))
		}
	}
	whole.text = canonical(document)
	return &whole
}

func setField(document any, path string, v any) {
	object, _ := document.(map[string]any)
	name, rest, nested := strings.Cut(path, ".")
	if _, literal := object[path]; nested && !literal {
		setField(object[name], rest, v)
	} else if object != nil {
		object[path] = v
	}
}

// classifySum reads two sums of what was reported batch by batch.
func classifySum(d *mismatch) {
	want, got := fields(parse(d.want.text)), fields(parse(d.got.text))
	for _, path := range d.want.summed {
		wanted, okWanted := number(want[path])
		found, okFound := number(got[path])
		if !okWanted || !okFound || wanted.Cmp(found) == 0 {
			continue
		}
		kind := byDirection(found.Abs(found).Cmp(wanted.Abs(wanted)))
		if kind == ledger.KindDuplicate && d.got.class == ledger.Message {
			kind = ledger.KindRepeat
		}
		if !slices.Contains(d.kinds, kind) {
			d.kinds = append(d.kinds, kind)
		}
	}
	if d.kinds == nil {
		d.kinds = []ledger.Kind{ledger.KindDiverged}
	}
}
