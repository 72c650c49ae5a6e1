package reconcile

import (
	"cmp"
	"maps"
	"math/big"
	"slices"

	"github.com/aftermath/aftermath/internal/reconcile/document"
	"github.com/aftermath/aftermath/ledger"
)

// ruling is how a difference ends. An excused one passes. Any other is a finding of its kind or, with no kind,
// a question: so a difference that nothing explains cannot pass.
type ruling struct {
	kind   ledger.Kind
	excuse *excuse
	// shortfall is how far a sum fell short, when one did.
	shortfall *big.Rat
}

// compare holds a world against a clean one, and rules on every difference.
func (m *Model) compare(want, got *world) []*difference {
	all := m.diff(want, got)
	for _, d := range all {
		d.kind = m.harmOf(d)
		d.excuse = m.excuseFor(d, want)
	}
	return all
}

func unexcused(all []*difference) []*difference {
	return filter(all, func(d *difference) bool { return d.excuse == nil })
}

// harmOf says which guarantee a difference breaks, unless it is excused. It is empty when only the owner can tell.
func (m *Model) harmOf(d *difference) ledger.Kind {
	switch {
	case d.shape == missing:
		return ledger.KindLost
	case d.shape == extra:
		return m.harmOfExtra(d)
	case m.movesInBatch(d):
		return ""
	case m.isTally(d.got.kind):
		return harmToTally(d)
	case d.got.isRow():
		return m.harmToRow(d)
	case saysSomethingElse(d):
		return ledger.KindLost
	}
	return ledger.KindDiverged
}

func (m *Model) harmOfExtra(d *difference) ledger.Kind {
	switch got := d.got; {
	case got.class == ledger.Message && d.siblings == nil:
		return ""
	case got.class == ledger.Message:
		return ledger.KindRepeat
	case m.rules[got.kind] == nil && (got.isDeletion() || m.movesMoney(got) || m.asksToUndo(got)), m.isHold(got):
		return ""
	case got.isRow() && (m.rules[got.kind] != nil || m.isStore(got.resource())):
		return ledger.KindDuplicate
	case m.copiesSibling(d):
		return ledger.KindDuplicate
	}
	return ""
}

// isStore is true for a table or bucket, whose writes set nothing off that the run does not follow.
func (m *Model) isStore(resource string) bool {
	return m.app.Stack.Table(resource) != nil || m.app.Stack.Bucket(resource) != nil
}

// copiesSibling is true for an extra call that says what a clean one says. A retry may renumber a reference, and
// add or drop an option. It keeps its words, and its amount.
func (m *Model) copiesSibling(d *difference) bool {
	if d.cleanCopies > 0 {
		return true
	}
	got := d.got.fields()
	return slices.ContainsFunc(d.siblings, func(sibling *fact) bool {
		want := sibling.fields()
		lacks, adds := len(missingFrom(got, want)) > 0, len(missingFrom(want, got)) > 0
		reworded := slices.ContainsFunc(want.Differing(got), func(at document.Path) bool {
			if got[at] == nil {
				return m.holdsAmount(want[at])
			}
			return want[at] != nil && m.generalise(document.Canonical(want[at])) != m.generalise(document.Canonical(got[at]))
		})
		return !reworded && (!lacks || !adds)
	})
}

// saysSomethingElse is true when a message or call is not the clean one with another value in it, but one of
// another sort, such as a notice of failure. The clean one is then missing.
func saysSomethingElse(d *difference) bool {
	want, got := d.want.fields(), d.got.fields()
	reshaped := len(missingFrom(got, want)) > 0 && len(missingFrom(want, got)) > 0
	return reshaped || slices.ContainsFunc(want.Differing(got), func(at document.Path) bool { return isLabel(want[at]) && isLabel(got[at]) })
}

func harmToTally(d *difference) ledger.Kind {
	wanted, okWanted := document.Number(d.wanted)
	found, okFound := document.Number(d.found)
	if !okWanted || !okFound {
		return ledger.KindDiverged
	}
	kind := byDirection(found.Abs(found).Cmp(wanted.Abs(wanted)))
	if kind == ledger.KindDuplicate && d.got.class == ledger.Message {
		return ledger.KindRepeat
	}
	return kind
}

// harmToRow reads a changed field. One that is merely different is lost when a write to it never landed.
func (m *Model) harmToRow(d *difference) ledger.Kind {
	wanted, made := d.want.writesByItem(), d.got.writesByItem()
	wroteLess := func(id string) bool { return made[id] < wanted[id] }
	c := m.column(d.got.resource(), d.field)
	var kind ledger.Kind
	switch {
	case c.latest:
		// Where each item replaces the last, one that was superseded rightly writes nothing.
		if d.want != nil && slices.ContainsFunc(d.want.last().Items, wroteLess) {
			return ledger.KindLost
		}
		return ledger.KindDiverged
	case c.swings:
		// Too much and too little look alike there, so only the writes can tell.
		if slices.ContainsFunc(sortedKeys(made), func(id string) bool { return made[id] > wanted[id] }) {
			return ledger.KindDuplicate
		}
		return ledger.KindLost
	case isList(d.wanted) || isList(d.found):
		kind = harmToList(d)
	case d.found == nil && m.wasStored(d):
		return ledger.KindLost
	default:
		kind = harmToNumber(d, c.sum || m.IsCounter(valueRoot(d.got.resource())+d.field), maps.Equal(wanted, made))
	}
	if kind == ledger.KindDiverged && slices.ContainsFunc(sortedKeys(wanted), wroteLess) {
		return ledger.KindLost
	}
	return kind
}

// wasStored is true when the run did give the field a value, which another write took away. A repeat of the same write
// that stores less only ends with the wrong value.
func (m *Model) wasStored(d *difference) bool {
	return slices.ContainsFunc(d.got.writes, func(w *write) bool {
		last := d.got.last()
		repeated := w.effect() == last.effect() && w.Occurrence == last.Occurrence && slices.Equal(w.Items, last.Items)
		return !repeated && m.fieldsAfter(w)[d.field] != nil
	})
}

func isList(v any) bool { _, ok := v.([]any); return ok }

func harmToList(d *difference) ledger.Kind {
	length := func(v any) int { list, _ := v.([]any); return len(list) }
	beyond := cmp.Compare(length(d.found), length(d.wanted))
	if length(d.wanted) < length(d.seed) {
		beyond = -beyond
	}
	return byDirection(beyond)
}

// harmToNumber takes sameWrites to say that each item wrote the row as often as in the clean run.
func harmToNumber(d *difference, addsUp, sameWrites bool) ledger.Kind {
	step, moved := document.Movement(d.seed, d.wanted), document.Movement(d.seed, d.found)
	switch {
	case step == nil || moved == nil:
		return ledger.KindDiverged
	case step.Sign() == 0 && addsUp:
		return ledger.KindDuplicate
	case step.Sign() == 0:
		return ledger.KindDiverged
	}
	ratio := new(big.Rat).Quo(moved, step)
	if !addsUp && (sameWrites || !ratio.IsInt()) {
		return ledger.KindDiverged
	}
	kind := byDirection(ratio.Cmp(big.NewRat(1, 1)))
	if kind == ledger.KindLost {
		d.shortfall = step.Abs(step.Sub(step, moved))
	}
	return kind
}

// byDirection takes -1 for too little, and 1 for too much.
func byDirection(beyond int) ledger.Kind {
	return [...]ledger.Kind{ledger.KindLost, ledger.KindDiverged, ledger.KindDuplicate}[beyond+1]
}
