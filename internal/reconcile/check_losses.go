package reconcile

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/aftermath/aftermath/internal/reconcile/document"
	"github.com/aftermath/aftermath/ledger"
)

// checkLosses finds the items that lack an effect, of which no copy survives.
func checkLosses(h *history, c *comparison) []breach {
	var all []breach
	for _, d := range unexcused(c.differences) {
		if d.kind != ledger.KindLost {
			continue
		}
		blamed, undone := h.blame(d)
		for _, id := range blamed {
			t := h.trails[id]
			b := h.loss(t, d.either().last(), undone)
			// What comes after a write that was given up is skipped with it.
			if t.abandoned != nil && !slices.ContainsFunc(t.abandoned, func(n *write) bool { return n.effect() == d.effect() }) {
				b.follows = new(h.loss(t, t.abandoned[0], false))
			}
			if b.from = d; b.how != captureFailed {
				b.evidence = []ledger.Difference{h.evidence(d)}
			}
			all = append(all, b)
		}
	}
	for _, item := range h.journal.Items {
		t := h.trails[item.ID]
		for _, need := range t.abandoned {
			all = append(all, h.loss(t, need, false))
		}
		if d, _ := t.acknowledgement(""); t.discarded && t.ending() == nil {
			all = append(all, breach{
				kind: ledger.KindLost, warning: true, how: malformedDropped, effect: effect{function: d.in.Function}, items: []string{t.ID},
				summary: "a malformed body was acknowledged, and no copy of it is kept",
			})
		} else if t.discarded {
			all = append(all, h.loss(t, nil, false))
		}
	}
	return h.withEvidence(all, c)
}

// withEvidence shows what an abandoned write would have left, where no difference in the world does.
func (h *history) withEvidence(all []breach, c *comparison) []breach {
	shown := map[effect]bool{}
	for i, b := range all {
		if shown[b.effect] = shown[b.effect] || b.evidence != nil; shown[b.effect] || b.at == nil || b.how == captureFailed {
			continue
		}
		shown[b.effect] = true
		need := h.needs[b.items[0]][max(slices.IndexFunc(h.needs[b.items[0]], func(n *write) bool { return n.target == b.at.target }), 0)]
		d := &difference{want: &fact{class: need.Class, identity: need.identity, writes: []*write{need}}}
		if d.want.isRow() {
			d.want, d.got = cmp.Or(h.project(h.whole).row(need.target), d.want), c.got.row(need.target)
		} else {
			d.want.text = document.Canonical(h.content(need.Entry))
		}
		if one := h.evidence(d); one.Clean != one.Faulty {
			all[i].evidence = []ledger.Difference{one}
		}
	}
	return all
}

func (w *world) row(target string) *fact {
	if i := slices.IndexFunc(w.facts, func(one *fact) bool { return one.target == target }); i >= 0 {
		return w.facts[i]
	}
	return nil
}

// blame returns the items that wrote less than they should. When all did write, one write undid another: the lost
// item is one whose amount is missing, or that ran beside another.
func (h *history) blame(d *difference) (items []string, undone bool) {
	if d.shape == changed && d.want != nil && h.column(d.want.resource(), d.field).latest {
		return d.want.last().Items, false
	}
	wanted, made := d.want.writesByItem(), d.got.writesByItem()
	writers := filter(d.either().items(), func(id string) bool { return h.trails[id] != nil })
	short := filter(writers, func(id string) bool { return made[id] < wanted[id] })
	if short != nil || writers == nil {
		landedOnce := func(id string) bool {
			return slices.ContainsFunc(h.trails[id].writes, func(w *write) bool { return w.landed() && w.kind == d.want.kind })
		}
		undone = d.got == nil && d.want.isRow() && d.want.noisyKey && !slices.ContainsFunc(short, func(id string) bool { return !landedOnce(id) })
		return filter(short, func(id string) bool { return !h.wasRenumbered(id, d) }), undone
	}
	for _, suspect := range []func(*trail) bool{
		func(t *trail) bool {
			amount, ok := document.Number(document.Parse(t.Amount))
			return ok && d.shortfall != nil && amount.Cmp(d.shortfall) == 0
		},
		(*trail).overlapped,
		func(t *trail) bool { return t.lastEvent(ledger.Hit) != nil },
	} {
		if i := slices.IndexFunc(writers, func(id string) bool { return suspect(h.trails[id]) }); i >= 0 {
			return writers[i : i+1], d.either().isRow()
		}
	}
	return writers[:1], d.either().isRow()
}

// wasRenumbered is true when an item's row is there under another sequence number, as after an extra one.
func (h *history) wasRenumbered(id string, d *difference) bool {
	if d.got == nil || len(d.want.writes) > 1 || !h.keyVaries(d.want.last()) {
		return false
	}
	return slices.ContainsFunc(h.trails[id].writes, func(w *write) bool { return w.landed() && w.Before == "" && w.kind == d.want.kind })
}

// loss says how an item came to lack a write of the clean run, which is nil for a malformed item.
func (h *history) loss(t *trail, need *write, undone bool) breach {
	b := breach{kind: ledger.KindLost, how: effectMissing, items: []string{t.ID}, at: need, event: t.ending()}
	if need != nil {
		b.effect = need.effect()
		// The run's own attempt at it is the call to look at.
		for _, w := range t.writes {
			if w.target == need.target && w.effect() == b.effect && (b.at == need || b.at.Occurrence != need.Occurrence || w.Occurrence == need.Occurrence) {
				b.at = w
			}
		}
	}
	b.on, _ = t.acknowledgement(b.function)
	switch end := b.event; {
	case end != nil && need != nil && slices.ContainsFunc(t.deliveries, func(d delivery) bool {
		return d.in.Seq > end.Seq && d.in.Function == end.Function && !d.Returned
	}):
		// A replay or a resend made good the drop, so it is the handler that lost the work.
		b.summary = fmt.Sprintf("the work came again and was acknowledged, but its %s is missing", b.effect)
	case t.lastEvent(ledger.CaptureFailed) != nil:
		b.event = t.lastEvent(ledger.CaptureFailed)
		b.kind, b.how, b.warning = ledger.KindCapture, captureFailed, b.event.Fault != ""
		b.effect = effect{function: b.event.Function, resource: b.event.Resource}
		b.summary = fmt.Sprintf("%s did not take the failed event, and no other copy survives. %s", b.resource, h.safetyNets(t))
	case end != nil:
		// What was dropped is the item, not one effect, so the finding keeps its id when effects change.
		b.how, b.effect = dropped, effect{function: cmp.Or(end.Function, b.function), resource: end.Resource}
		b.summary = fmt.Sprintf("AWS dropped the work with no copy kept (%s). %s", cmp.Or(end.Detail, end.Rule), h.safetyNets(t))
	case len(t.erased) > 0 && t.lastEvent(ledger.Redriven) == nil:
		b.how, b.at = parkErased, t.erased[0]
		b.summary = fmt.Sprintf("the handler parked the work in %s, but that copy, or the object that it names, was then overwritten or deleted", b.at.Resource)
	case undone:
		b.how, b.summary = effectUndone, fmt.Sprintf("%s landed, but another write then took away what it had stored", b.effect)
	case need.Class != ledger.State && b.at != need && b.at.landed() && b.at.Occurrence == need.Occurrence:
		b.summary = fmt.Sprintf("the work was acknowledged, but what it sent by %s is not what a clean run sends", b.effect)
	default:
		b.summary = fmt.Sprintf("the work was acknowledged, but its %s is missing and no copy survives", b.effect)
	}
	return b
}
