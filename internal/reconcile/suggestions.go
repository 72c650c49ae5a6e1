package reconcile

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/aftermath/aftermath/internal/plain"
	"github.com/aftermath/aftermath/internal/reconcile/document"
	"github.com/aftermath/aftermath/internal/reconcile/noise"
	"github.com/aftermath/aftermath/ledger"
	"github.com/aftermath/aftermath/stack"
)

// suggest gives the config that says "intended", where intent decides. The breaches are those of one finding or question.
func (h *history) suggest(same []breach) *ledger.Suggestion {
	b := same[0]
	expect := func(how stack.Expectation, why string, fields ...string) *ledger.Suggestion {
		rule := plain.Object{"match": b.at.effect().String(), "expect": how}
		if fields != nil {
			rule["fields"] = fields
		}
		return &ledger.Suggestion{Why: why, Config: plain.Marshal(plain.Object{"effects": []any{rule}})}
	}
	var fields []string
	for _, one := range same {
		if name := one.field.String(); name != "" && !strings.Contains(name, noise.Members) && !h.isAmount(one.from) {
			fields = appendNew(fields, name)
		}
	}
	switch b.how {
	case failurePathCall:
		if b.from.siblings != nil {
			return expect(stack.AtLeastOnce, "If a second call there does no harm")
		}
		return expect(stack.Ignore, "If it only tells of the failure, or cleans up after it")
	case misaddressed:
		return expect(stack.AtLeastOnce, "If it is meant to leave the stack")
	case timeKeyShared:
		return expect(stack.Ignore, "If only the latest one matters")
	case guardShared:
		return expect(stack.Ignore, "If that part is rightly skipped")
	case amountKeyed:
		return cmp.Or(h.suggestUnique(b), expect(stack.Ignore, "If a second item of the same amount is meant to be skipped"))
	case movedInBatch:
		var moved []string
		for _, one := range same {
			moved = appendNew(moved, one.field.String())
		}
		return expect(stack.Ignore, "If it may depend on the other items in the batch", moved...)
	case callsUnbalanced:
		return expect(stack.Ignore, "If a late step may rightly leave that call out")
	case keyShared:
		return h.suggestUnique(b)
	case effectMissing:
		if h.mayBeBestEffort(b) {
			return expect(stack.Ignore, "If this write is best effort, and may be skipped")
		}
	case effectRepeated, sentTwice:
		if b.from != nil && b.from.shape == changed {
			break
		}
		if b.at.Class == ledger.State {
			return expect(stack.AtLeastOnce, "If one row or object for each attempt is intended")
		}
		if !h.holdsAmount(document.Parse(b.at.Content)) {
			return expect(stack.AtLeastOnce, "If its receiver ignores a repeat")
		}
	}
	if fields == nil || b.how == effectMissing {
		return nil
	}
	return expect(stack.Ignore, fmt.Sprintf("If %s may depend on the attempts that the work took", strings.Join(fields, " and ")), fields...)
}

// isAmount is true for a field that the items' amounts move, which no config should wave through.
func (h *history) isAmount(d *difference) bool {
	if d == nil {
		return false
	}
	by := document.Movement(d.wanted, d.found)
	return h.holdsAmount(d.wanted) || by != nil && h.holdsAmount(document.Decimal(by.Abs(by)))
}

// mayBeBestEffort is true for a missing message, or other write that holds no amount, of an item whose other work was done.
func (h *history) mayBeBestEffort(b breach) bool {
	minor := b.at.Class == ledger.Message || !h.holdsAmount(document.Parse(b.at.Content))
	return minor && slices.ContainsFunc(h.trails[b.items[0]].writes, func(w *write) bool {
		return w.landed() && h.isEffect(w) && w.effect() != b.effect
	})
}

// suggestUnique names the fields that the handler keys on, and that all copies of the sample share.
func (h *history) suggestUnique(b breach) *ledger.Suggestion {
	item := h.sent[b.items[0]]
	first := document.FieldsOf(document.Parse(h.sent[h.like(stack.Item{Step: item.Step})].Body))
	shared := func(paths []document.Path) (names []string) {
		body := document.FieldsOf(document.Parse(item.Body))
		for _, at := range paths {
			if document.Equal(body[at], first[at]) && document.ScalarText(body[at]) != item.Group {
				names = append(names, at.String())
			}
		}
		return names
	}
	var keys strings.Builder
	for _, e := range h.entriesOf(h.trails[item.ID], b.function) {
		document.EachLeaf(document.Parse(e.Key), "", func(_ document.Path, leaf any) { keys.WriteString(document.ScalarText(leaf) + " ") })
		if keys.WriteString(e.Token + " "); e.Key == "" && e.Class == ledger.Read {
			keys.WriteString(e.Content + " ")
		}
	}
	unique := shared(fieldsIn(item, keys.String()))
	// A key may be a digest, which shows none of its fields.
	for _, endings := range [][]string{{"id"}, {"key", "number", "ref", "reference", "token"}} {
		if unique == nil {
			unique = shared(filter(sortedKeys(first), func(at document.Path) bool {
				return slices.ContainsFunc(endings, func(ending string) bool { return strings.HasSuffix(strings.ToLower(at.String()), ending) })
			}))
		}
	}
	var entries []any
	skip := item.Sample
	for _, w := range h.app.Work {
		if entries = append(entries, plain.Object{}); (w.Steps != nil) != (item.Step > 0) || item.Step == 0 && w.To != item.To {
			continue
		}
		if skip--; skip < 0 && unique != nil {
			entries[len(entries)-1] = plain.Object{"unique": unique}
			why := fmt.Sprintf("If real items differ in %s too", strings.Join(unique, " and "))
			return &ledger.Suggestion{Why: why, Config: plain.Marshal(plain.Object{"work": entries})}
		}
	}
	return nil
}
