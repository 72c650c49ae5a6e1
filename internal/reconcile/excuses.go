package reconcile

import (
	"regexp"
	"slices"
	"strings"

	"github.com/aftermath/aftermath/internal/reconcile/document"
	"github.com/aftermath/aftermath/internal/reconcile/noise"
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

// isFailureRecord is true for a row or message that only a failure path writes, and that neither changes nor
// copies a clean write. A call that sets something off never is: it may be a second charge.
func (m *Model) isFailureRecord(d *difference, clean *world) bool {
	switch got := d.got; {
	case d.shape != extra || d.cleanCopies > 0 || got.class == ledger.Action || got.isDeletion():
		return false
	case got.last().call.Operation == editByHand:
		return false
	case got.class == ledger.Message:
		return !m.copiesSibling(d) && !m.mayOrderWork(got)
	case m.movesMoney(got):
		return false
	case !m.isStore(got.resource()) && m.mayActOutside(got, clean):
		return false
	case (m.rules[got.kind] != nil || m.holdsAmount(document.Parse(got.text))) && !m.tellsOfAnotherOutcome(got):
		return false
	}
	return !m.repeatsContent(d.got, clean)
}

var failureWords = regexp.MustCompile(`(?i)fail|error|exception|could not|unable to`)

// mayOrderWork is true for a message with an amount, to someone else's queue or function. An event with one may too,
// if it follows a call that it could undo and tells of no failure. One with the item's whole body only passes the failure on.
func (m *Model) mayOrderWork(message *fact) bool {
	w := message.last()
	copied := slices.ContainsFunc(m.items, func(item stack.Item) bool {
		return w.isOf(item.ID) && holdsValues(w.Content, document.Parse(item.Body))
	})
	if copied || !m.holdsAmount(document.Parse(w.Content)) {
		return false
	}
	switch w.effect().service() {
	case "sqs", "lambda":
		return m.app.Stack.Queue(w.Resource) == nil
	case "events", "sns", "kinesis":
		return w.afterAction && !failureWords.MatchString(w.Content)
	}
	return false
}

// movesMoney is true for a row to which a write adds an item's amount, or that has one with the sign opposite to clean
// rows', as a reversal does. What else the row says makes no difference.
func (m *Model) movesMoney(row *fact) bool {
	for at, v := range row.fields() {
		n, isNumber := document.Number(v)
		if signs := m.column(row.resource(), at).signs; isNumber && m.holdsAmount(v) && slices.Equal(signs, []int{-n.Sign()}) {
			return true
		}
	}
	return slices.ContainsFunc(row.writes, func(w *write) bool { return len(w.Increments) > 0 && m.holdsAmount(document.Parse(w.Content)) })
}

// mayActOutside is true when a write to another service holds an amount, or goes where the clean run set something off.
func (m *Model) mayActOutside(row *fact, clean *world) bool {
	return m.holdsAmount(document.Parse(row.text)) || slices.ContainsFunc(clean.facts, func(one *fact) bool {
		return one.class == ledger.Action && one.last().effect().service() == row.last().effect().service()
	})
}

// isAWS tells an IAM action from an HTTP method.
func isAWS(operation string) bool { return strings.Contains(operation, ":") }

// service is the AWS service or the host that the effect is at.
func (e effect) service() string {
	if isAWS(e.operation) {
		service, _, _ := strings.Cut(e.operation, ":")
		return service
	}
	_, url, _ := strings.Cut(e.resource, "://")
	host, _, _ := strings.Cut(url, "/")
	return host
}

// tellsOfAnotherOutcome is true for a row with an attribute that clean ones lack, or that says FAILED or SKIPPED
// where they say something else. One with an amount may be a second entry in a ledger, unless a call has failed.
func (m *Model) tellsOfAnotherOutcome(row *fact) bool {
	stored := document.Parse(row.after())
	newAttribute, newLabel := false, false
	document.EachLeaf(stored, "", func(at document.Path, leaf any) {
		c := m.columns[valueRoot(row.resource())+at]
		newAttribute = newAttribute || c == nil && !m.filled[m.attribute(row.resource(), at.Head())]
		newLabel = newLabel || c != nil && len(c.labels) > 0 && isLabel(leaf) && !c.labels[document.ScalarText(leaf)]
	})
	return newAttribute || newLabel && (row.last().afterFault || !m.holdsAmount(stored))
}

// repeatsContent is true when a row holds, under another key, all that a clean row says about its item.
func (m *Model) repeatsContent(row *fact, clean *world) bool {
	got, key := row.fields(), document.FieldsOf(document.Parse(row.key))
	return slices.ContainsFunc(clean.facts, func(one *fact) bool {
		if !one.isRow() || one.resource() != row.resource() {
			return false
		}
		specific := one.target == row.target
		for at, v := range one.fields() {
			if _, inKey := key[at]; inKey {
				continue
			}
			if !document.Equal(v, got[at]) {
				return false
			}
			specific = specific || m.IsAmount(document.ScalarText(v)) || m.names.In(document.Canonical(v)) != nil
		}
		return specific
	})
}

// isFailureAttribute is true for an attribute of a row that only failure paths fill, such as lastError.
func (m *Model) isFailureAttribute(d *difference, _ *world) bool {
	if d.shape != changed || !d.got.isRow() || d.found == nil {
		return false
	}
	// A time to live takes the whole row away in the end.
	if table := m.app.Stack.Table(d.got.resource()); table == nil || table.TTLAttribute == d.field.Head() {
		return false
	}
	if by := document.Movement(d.wanted, d.found); by != nil && m.holdsAmount(document.Decimal(by.Abs(by))) {
		return false
	}
	replacesWord := d.seed != "" && isLabel(d.seed)
	return !replacesWord && d.field.Head() != noise.Members && !m.filled[m.attribute(d.got.resource(), d.field.Head())]
}
