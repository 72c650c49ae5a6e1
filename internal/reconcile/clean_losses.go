package reconcile

import (
	"fmt"
	"math/big"
	"slices"
	"strings"

	"github.com/aftermath/aftermath/internal/names"
	"github.com/aftermath/aftermath/internal/reconcile/document"
	"github.com/aftermath/aftermath/ledger"
	"github.com/aftermath/aftermath/stack"
)

// The ways in which work is lost with no fault at all.

func checkLateWrites(h *history) (all []breach, _ error) {
	for _, j := range h.cleanRuns() {
		for _, w := range h.writes(j) {
			if w.call.Late && mayBeEffect(w.Entry) {
				b := unfinished(w)
				b.in = j
				all = append(all, b)
			}
		}
	}
	return all, nil
}

// checkTimeKeys finds an item's row or object that another's overwrites, under a key that says nothing but the time.
func checkTimeKeys(h *history) (all []breach, _ error) {
	writers := map[resourceKey][]string{}
	for _, w := range h.all {
		earlier := writers[w.resourceKey()]
		writers[w.resourceKey()] = w.Items
		replaces := w.landed() && h.isEffect(w) && w.After != "" && len(w.Increments) == 0
		if !replaces || !w.noisyKey || h.keyHoldsBody(w) {
			continue
		}
		held, kept := h.names.In(w.Before), h.names.In(w.After)
		if held == nil && h.replacesBlindly(w) {
			held, kept = earlier, w.Items
		}
		if gone := filter(held, func(id string) bool { return !slices.Contains(kept, id) }); gone != nil {
			all = append(all, breach{
				kind: ledger.KindLost, how: timeKeyShared, effect: w.effect(), items: gone, also: w.Items, at: w,
				summary: fmt.Sprintf("with no fault injected, %s overwrites what another item had stored: "+
					"the key is made of the time alone", w.effect()),
				evidence: []ledger.Difference{{Operation: w.call.Operation, Resource: w.Resource, Key: w.Key, Clean: w.Before, Faulty: w.After}},
			})
		}
	}
	return all, nil
}

// replacesBlindly is true for a write that takes away a value which its invocation had not read.
func (h *history) replacesBlindly(w *write) bool {
	for e := range entries(h.journal) {
		if e.Class == ledger.Read && e.Resource == w.Resource && e.call.Invocation == w.call.Invocation {
			return false
		}
	}
	before := document.FieldsOf(h.value(w.Resource, w.Before))
	return slices.ContainsFunc(before.Differing(h.fieldsAfter(w)), func(at document.Path) bool { return before[at] != nil && !isList(before[at]) })
}

// keyHoldsBody is true for a key that names an entity too, whose latest value it may rightly keep.
func (h *history) keyHoldsBody(w *write) bool {
	var key []string
	document.EachLeaf(document.Parse(w.key), "", func(_ document.Path, leaf any) { key = append(key, document.ScalarText(leaf)) })
	return len(w.Items) > 0 && fieldsIn(h.sent[w.Items[0]], strings.Join(key, " ")) != nil
}

// fieldsIn lists the fields of an item's body whose values stand in a text.
func fieldsIn(item stack.Item, text string) []document.Path {
	var values names.Index
	body := document.FieldsOf(document.Parse(item.Body))
	for at, v := range body {
		if _, isBool := v.(bool); !isBool && !isList(v) && len(document.ScalarText(v)) > 1 {
			values.Add(document.ScalarText(v), append(values.Of(document.ScalarText(v)), string(at)))
		}
	}
	found := values.In(text)
	return filter(sortedKeys(body), func(at document.Path) bool { return slices.Contains(found, string(at)) })
}

// checkSkippedEffects finds an item that has its effects alone, but not after the others.
func checkSkippedEffects(h *history) (all []breach, _ error) {
	// What only one item's clean run leaves in the world is that item's own.
	own, holders := map[string][]*fact{}, map[string][]string{}
	name := func(one *fact) string {
		if one.isRow() && !one.noisyKey {
			return one.target
		}
		return one.target + one.text
	}
	for _, item := range h.items {
		own[item.ID] = h.judged(h.alone[item.ID])
		for _, one := range own[item.ID] {
			holders[name(one)] = appendNew(holders[name(one)], item.ID)
		}
	}
	for _, item := range h.items {
		needs := h.needs[item.ID]
		for _, one := range own[item.ID] {
			w := one.last()
			deduplicated := !one.isRow() && slices.ContainsFunc(h.trails[item.ID].writes, func(other *write) bool {
				return other.Outcome == ledger.Deduplicated && other.Resource == w.Resource
			})
			// The same kind will do, since a key may depend on earlier items, as a sequence number does.
			landed := slices.ContainsFunc(needs, func(n *write) bool { return n.target == w.target || n.kind == w.kind })
			if !landed && (len(holders[name(one)]) == 1 || needs == nil || deduplicated && !h.preparesPayment(w, item)) {
				all = append(all, breach{
					kind: ledger.KindLost, how: keyShared, effect: w.effect(), items: []string{item.ID}, also: []string{h.items[0].ID}, at: w,
					summary:  fmt.Sprintf("%s happens for an item alone, but is skipped when another item came first", w.effect()),
					evidence: []ledger.Difference{h.evidence(&difference{want: one})},
				})
			}
		}
	}
	return all, nil
}

// preparesPayment is true for a call with no work id or amount, whose answer goes into the item's call with its amount.
// Items rightly share such a call, as when it makes their customer.
func (h *history) preparesPayment(w *write, item stack.Item) bool {
	all, _ := handovers(h.alone[item.ID])
	isBare := h.names.In(w.Content) == nil && !h.holdsAmount(document.Parse(w.Content))
	return isBare && slices.ContainsFunc(all, func(one handover) bool {
		return one.effect == w.effect() && one.to.Class == ledger.Action && h.holdsAmount(document.Parse(one.to.Content))
	})
}

// checkDeclinedSteps finds a step that would store its amount, and is turned down as though it were an earlier one again.
func checkDeclinedSteps(h *history) (all []breach, _ error) {
	for _, item := range h.items {
		t := h.trails[item.ID]
		if t.earlier == nil || t.Amount == "" || h.needs[t.ID] != nil {
			continue
		}
		for _, w := range t.writes {
			if w.Outcome == ledger.Declined && h.holdsAmount(document.Parse(w.Content)) {
				all = append(all, breach{
					kind: ledger.KindLost, how: stepDeclined, effect: w.effect(), items: []string{t.ID}, at: w,
					summary: fmt.Sprintf("with no fault injected, step %d changes nothing: a condition turns down its %s", t.Step, w.effect()),
				})
			}
		}
	}
	return all, nil
}

// checkSharedTokens finds an item that makes different writes under one token, so that only the first counts.
func checkSharedTokens(h *history) (all []breach, _ error) {
	for _, item := range h.items {
		first := map[resourceKey]string{}
		for _, w := range h.writes(h.alone[item.ID]) {
			if w.Token == "" || w.Class == ledger.State || !mayBeEffect(w.Entry) {
				continue
			}
			token, content := resourceKey{w.Resource, w.Token}, document.Canonical(h.content(w.Entry))
			if w.Outcome == ledger.Landed {
				first[token] = content
			} else if w.Outcome == ledger.Deduplicated && first[token] != content {
				all = append(all, breach{
					kind: ledger.KindLost, how: tokenShared, effect: w.effect(), items: []string{item.ID}, at: w, in: h.alone[item.ID],
					summary:  fmt.Sprintf("an item makes different calls to %s under one token, and the service drops all but the first", w.effect()),
					evidence: []ledger.Difference{{Operation: w.call.Operation, Resource: w.Resource, Clean: content}},
				})
			}
		}
	}
	return all, nil
}

// checkCleanTotals holds the clean run's totals against the amounts of the items that have effects.
func checkCleanTotals(h *history) (all []breach, _ error) {
	if !h.hasSteps() {
		return h.checkGrowth(h.wellFormed, h.whole), nil
	}
	for _, step := range byEntity(h.items)[0] {
		all = append(all, h.checkGrowth([]stack.Item{step}, h.alone[step.ID])...)
	}
	return all, nil
}

func (h *history) checkGrowth(items []stack.Item, clean *ledger.Journal) (all []breach) {
	want := new(big.Rat)
	var ids []string
	for _, item := range items {
		if amount, ok := document.Number(document.Parse(item.Amount)); ok && len(h.needs[item.ID]) > 0 {
			want, ids = want.Add(want, amount), append(ids, item.ID)
		}
	}
	if len(h.app.Totals) == 0 || want.Sign() == 0 {
		return nil
	}
	rows := h.rows(clean)
	for _, total := range h.app.Totals {
		grown := growthOf(total, rows)
		kind := byDirection(new(big.Rat).Quo(grown.by, want).Cmp(big.NewRat(1, 1)))
		// Of several kinds of work, one may leave a total alone, or take away from it as refunds do.
		otherWork := len(h.app.Samples()) > 1 && (grown.by.Sign() == 0 || grown.by.Cmp(new(big.Rat).Neg(want)) == 0)
		if kind == ledger.KindDiverged || otherWork {
			continue
		}
		if grown.last == nil {
			grown.last = h.needs[ids[0]][0]
		}
		all = append(all, breach{
			kind: kind, how: totalOff, effect: effect{grown.last.function, grown.last.call.Operation, total.Table}, items: ids, at: grown.last,
			summary: fmt.Sprintf("with no fault injected, %s.%s grew by %s, while the items' amounts add up to %s",
				total.Table, total.Attribute, document.Decimal(grown.by), document.Decimal(want)),
		})
	}
	return all
}
