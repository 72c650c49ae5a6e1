package reconcile

import (
	"slices"

	"github.com/aftermath/aftermath/internal/reconcile/document"
	"github.com/aftermath/aftermath/internal/wildcard"
	"github.com/aftermath/aftermath/ledger"
	"github.com/aftermath/aftermath/stack"
)

// excuse is a named rule that lets a difference pass. The manual lists each, with the bug that it could hide.
type excuse struct {
	name string
	// covers is nil for a rule that takes more than the two worlds to apply.
	covers func(m *Model, d *difference, clean *world) bool
}

// These are applied by the search for the nearest clean run.
var (
	unfinishedItem = &excuse{name: "unfinished-item"}
	ownOrder       = &excuse{name: "own-order"}
	reorderedKeys  = &excuse{name: "reordered-keys"}
	otherHour      = &excuse{name: "other-hour"}
	afterExpiry    = &excuse{name: "after-expiry"}
)

// excuses are tried in this order: the config's first.
var excuses = []*excuse{
	{"expect-ignore", func(m *Model, d *difference, _ *world) bool {
		return d.either().last().Expect == stack.Ignore || d.shape == changed && m.ignoresField(d.either(), d.field)
	}},
	{"expect-at-least-once", func(_ *Model, d *difference, _ *world) bool {
		tooMany := d.shape == extra || d.kind == ledger.KindDuplicate || d.kind == ledger.KindRepeat
		return tooMany && d.either().last().Expect == stack.AtLeastOnce
	}},
	{"quarantine", func(m *Model, d *difference, _ *world) bool {
		return slices.Contains(m.app.Quarantine, d.either().resource())
	}},
	{"lock", func(m *Model, d *difference, _ *world) bool {
		return m.rules[d.either().kind].isLock() && !m.isHold(d.either())
	}},
	{"per-batch", func(m *Model, d *difference, _ *world) bool {
		r := m.rules[d.either().kind]
		return r != nil && r.perBatch
	}},
	{"login", func(m *Model, d *difference, _ *world) bool {
		r := m.rules[d.either().kind]
		return r != nil && r.login || r == nil && d.either().last().login
	}},
	{"failure-record", (*Model).isFailureRecord},
	{"failure-attribute", (*Model).isFailureAttribute},
	{"added-field", func(m *Model, d *difference, _ *world) bool {
		return d.shape == changed && !d.got.isRow() && d.wanted == nil && !m.holdsAmount(d.found)
	}},
	{"earlier-items", func(m *Model, d *difference, _ *world) bool {
		r := m.rules[d.either().kind]
		if d.shape != changed || d.got.isRow() || d.found == nil || r == nil {
			return false
		}
		// A call that now asks for the item's whole amount has lost what the earlier items took off it.
		return r.contextual[d.field] && r.tallied == nil && (d.got.class != ledger.Action || !m.holdsAmount(d.found))
	}},
	{"replay-name", func(_ *Model, d *difference, _ *world) bool {
		// EventBridge adds this to a replayed event (EB-18), and a handler may store the whole event.
		return d.shape == changed && d.wanted == nil && d.field.Last() == "replay-name"
	}},
}

// ExcuseNames lists every rule that can let a difference pass.
func ExcuseNames() []string {
	var names []string
	for _, e := range append(slices.Clip(excuses), unfinishedItem, ownOrder, reorderedKeys, otherHour, afterExpiry) {
		names = append(names, e.name)
	}
	return names
}

func (m *Model) excuseFor(d *difference, clean *world) *excuse {
	for _, e := range excuses {
		if e.covers(m, d, clean) {
			return e
		}
	}
	return nil
}

// isHold is true for a row that clean runs delete again, but that holds an amount and no time at which it lapses.
// One that a stream carries is an outbox row, which is judged by what its consumer does.
func (m *Model) isHold(row *fact) bool {
	return m.rules[row.kind].isLock() && row.last().MessageID == "" && m.holdsAmount(document.Parse(row.text)) && len(m.drawn(row)) == 0
}

// ignoresField is true when the config ignores that field, or one around it, in any write that made the fact.
func (m *Model) ignoresField(f *fact, at document.Path) bool {
	return slices.ContainsFunc(m.app.IgnoredFields, func(ignored stack.IgnoredField) bool {
		within := wildcard.Match(ignored.Field, at.String()) || wildcard.Match(ignored.Field+".*", at.String())
		return within && slices.ContainsFunc(f.writes, func(w *write) bool {
			return wildcard.Match(ignored.Match, w.call.Operation) || wildcard.Match(ignored.Match, w.effect().String())
		})
	})
}
