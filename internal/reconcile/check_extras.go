package reconcile

import (
	"fmt"

	"github.com/aftermath/aftermath/internal/reconcile/document"
	"github.com/aftermath/aftermath/ledger"
)

// checkExtras finds what landed more often than in a clean run, and asks about calls that only a failure path makes.
func checkExtras(h *history, c *comparison) []breach {
	var all []breach
	for _, d := range unexcused(c.differences) {
		if d.kind != ledger.KindDuplicate && d.kind != ledger.KindRepeat && d.kind != "" {
			continue
		}
		b := h.breachOf(d)
		wanted, made := d.want.writesByItem(), d.got.writesByItem()
		if surplus := filter(b.items, func(id string) bool { return made[id] > wanted[id] }); surplus != nil {
			b.items = surplus
		}
		switch b.how = effectRepeated; {
		case d.kind == "" && d.shape == changed:
			b.how = movedInBatch
			b.summary = fmt.Sprintf("When %s holds a batch, %s is %s. It is %s for %s alone, and is no sum. Has it been taken from another item?",
				b.effect, d.field, show(d.found), show(d.wanted), d.got.owner())
		case d.kind == "":
			b.how, b.summary = failurePathCall, h.askAboutExtra(d)
		case d.kind == ledger.KindRepeat:
			b.warning, b.summary = true, fmt.Sprintf("%s sent the same message more than once", b.effect)
		case h.hasSteps() && d.shape == extra && !d.got.isRow() && d.copies == 1 && h.needs[d.got.owner()] == nil:
			b.summary = fmt.Sprintf("%s was accepted for a step that makes no such call when the steps come in order", b.effect)
		case !d.got.isRow():
			b.summary = fmt.Sprintf("%s was accepted more than once for the same work", b.effect)
		case d.shape == extra:
			// A copy in the next day's partition is often harmless.
			b.warning = h.journal.Overnight && d.got.noisyKey
			b.summary = fmt.Sprintf("%s has an extra row or object for the same work", b.resource)
		default:
			b.summary = fmt.Sprintf("%s %s counts the same work more than once", b.resource, d.got.key)
		}
		all = append(all, b)
	}
	return all
}

func (h *history) askAboutExtra(d *difference) string {
	switch {
	case d.got.isDeletion():
		return fmt.Sprintf("Only a failure path deletes by %s. Does that take away work, or undo it?", d.effect())
	case h.isHold(d.got):
		return fmt.Sprintf("%s %s holds an amount, and is left behind where a clean run deletes it. Does that keep money reserved?",
			d.got.resource(), d.got.key)
	case d.siblings != nil:
		clean := d.siblings[document.MostAlike(d.got.text, d.siblings, (*fact).leaves)]
		return fmt.Sprintf("After a failure, %s is accepted a second time, in other words (%s). Does it do the work again?",
			d.effect(), contrastOf(clean.text, d.got.text))
	}
	return fmt.Sprintf("Only a failure path calls %s. Does that do the work a second time, or undo it?", d.effect())
}

// breachOf fills in what a difference says by itself.
func (h *history) breachOf(d *difference) breach {
	made := d.got
	if made == nil {
		made = d.want
	}
	return breach{
		kind: d.kind, effect: d.effect(), items: made.items(), at: made.last(), field: d.field,
		from: d, evidence: []ledger.Difference{h.evidence(d)},
	}
}
