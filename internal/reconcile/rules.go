package reconcile

import (
	"math/big"
	"slices"
	"strings"
	"unicode"

	"github.com/aftermath/aftermath/internal/reconcile/document"
	"github.com/aftermath/aftermath/ledger"
	"github.com/aftermath/aftermath/stack"
)

// rule says how one kind of write is judged. The zero value judges rows by their final value, and calls by count.
// A kind that clean runs do not make has a nil rule.
type rule struct {
	// followed is set for a message that has a consumer in the stack.
	followed bool
	// released is set while clean runs have only been seen to delete such a row again, as they do a lock.
	released, kept bool
	// perBatch is set when one is made for each invocation, and says nothing of its items.
	perBatch bool
	// login is set when a clean run has shown such a call to be one.
	login bool
	// tallied are the numbers, in a write that is made once a batch, that add up over the items.
	tallied []document.Path
	// means are the numbers beside them that average over the items. They are not compared.
	means []document.Path
	// inWords is set when the numbers stand in a sentence.
	inWords bool
	// layout is set when a full batch makes one write that names several items.
	layout *layout
	// contextual are the fields of a message or call that depend on earlier items, as a balance does.
	contextual map[document.Path]bool
}

func (r *rule) isEffect() bool { return r != nil && !r.isOverhead() }

func (r *rule) isOverhead() bool { return r != nil && (r.isLock() || r.perBatch || r.login) }

func (r *rule) isLock() bool { return r != nil && r.released && !r.kept }

// column is what clean runs teach about one path in a resource's rows.
type column struct {
	// sum is set when each item adds to it, and latest when each overwrites it.
	sum, latest bool
	// swings is set on a sum that some steps raise and others lower.
	swings bool
	// labels are the words, such as a status, that are stored there.
	labels map[string]bool
	// signs are those with which the items' amounts are stored there.
	signs []int
}

func (m *Model) column(resource string, at document.Path) column {
	if c := m.columns[valueRoot(resource)+at]; c != nil {
		return *c
	}
	return column{}
}

func (m *Model) learnColumn(resource string, at document.Path) *column {
	if m.columns[valueRoot(resource)+at] == nil {
		m.columns[valueRoot(resource)+at] = &column{labels: map[string]bool{}}
	}
	return m.columns[valueRoot(resource)+at]
}

// isLabel is true for a word that the code chose, rather than an id, an amount or a time.
func isLabel(leaf any) bool {
	text, isText := leaf.(string)
	return isText && !hasDigit(text)
}

// attribute is the same for attributes whose names differ only in a work id or a number.
func (m *Model) attribute(resource, name string) document.Path {
	return valueRoot(resource).Child(strings.Join(strings.FieldsFunc(m.withoutIDs(name), unicode.IsDigit), "0"))
}

func (m *Model) learnWrites(j *ledger.Journal) {
	for _, inv := range j.Invocations {
		m.reached[inv.Function] = true
	}
	origins := deliveredOrigins(j)
	writes := filter(m.writes(j), func(w *write) bool { return w.landed() && mayBeEffect(w.Entry) })
	for _, w := range writes {
		if m.rules[w.kind] == nil {
			m.rules[w.kind] = &rule{contextual: map[document.Path]bool{}}
		}
		if w.Class == ledger.Message && origins[w.MessageID] {
			m.rules[w.kind].followed = true
		}
		m.rules[w.kind].login = m.rules[w.kind].login || w.login
		m.learnRow(w)
	}
	for _, row := range rowsOf(writes) {
		if row.before() == "" && row.after() == "" && row.everStored() {
			m.rules[row.kind].released = true
		} else {
			m.rules[row.kind].kept = true
		}
	}
}

func (m *Model) learnRow(w *write) {
	before, _ := document.Parse(w.Before).(map[string]any)
	after, _ := document.Parse(w.After).(map[string]any)
	for name, v := range after {
		if v != nil && v != "" && !document.Equal(v, before[name]) {
			m.filled[m.attribute(w.Resource, name)] = true
		}
	}
	document.EachLeaf(after, "", func(at document.Path, leaf any) {
		c := m.learnColumn(w.Resource, at)
		if isLabel(leaf) && !m.Moves(valueRoot(w.Resource)+at) {
			c.labels[document.ScalarText(leaf)] = true
		}
		if n, isNumber := document.Number(leaf); isNumber && m.holdsAmount(leaf) {
			c.signs = appendNew(c.signs, n.Sign())
		}
	})
}

func deliveredOrigins(j *ledger.Journal) map[string]bool {
	origins := map[string]bool{}
	for _, inv := range j.Invocations {
		for _, a := range inv.Attempts {
			origins[a.Origin], origins[a.MessageID] = true, true
		}
	}
	delete(origins, "")
	return origins
}

// holdsAmount knows an item's amount with either sign, and in major or minor units. It overlooks one so small that a
// count could equal it by chance.
func (m *Model) holdsAmount(v any) (holds bool) {
	const leastDigits = 3
	document.EachLeaf(v, "", func(_ document.Path, leaf any) {
		text := strings.TrimPrefix(document.ScalarText(leaf), "-")
		n, isNumber := document.Number(document.Parse(text))
		if len(text) < leastDigits || !isNumber {
			return
		}
		for _, scale := range []*big.Rat{big.NewRat(1, 1), big.NewRat(100, 1), big.NewRat(1, 100)} {
			holds = holds || m.IsAmount(document.Decimal(scale.Mul(scale, n)))
		}
	})
	return holds
}

// learnSharedRows sees how items combine in a row that several write: by adding, or by replacing.
func (m *Model) learnSharedRows() {
	type ownRow struct{ item, target string }
	before, after := map[ownRow]document.Fields{}, map[ownRow]document.Fields{}
	for id, j := range m.alone {
		for _, row := range m.rows(j) {
			before[ownRow{id, row.target}] = document.FieldsOf(m.value(row.resource(), row.before()))
			after[ownRow{id, row.target}] = m.fieldsAfter(row.last())
		}
	}
	for _, row := range m.rows(m.together) {
		writers := row.items()
		if len(writers) < 2 {
			continue
		}
		seed := document.FieldsOf(m.value(row.resource(), row.before()))
		first, last := ownRow{writers[0], row.target}, ownRow{writers[len(writers)-1], row.target}
		for at, final := range m.fieldsAfter(row.last()) {
			var moves []*big.Rat
			for _, id := range writers {
				moves = append(moves, document.Movement(before[ownRow{id, row.target}][at], after[ownRow{id, row.target}][at]))
			}
			switch own := after[last][at]; {
			case document.Equal(own, final) && !document.Equal(own, after[first][at]) && !m.mayAccumulate(last.item, own):
				m.learnColumn(row.resource(), at).latest = true
			case addUp(moves, document.Movement(seed[at], final)):
				c := m.learnColumn(row.resource(), at)
				c.sum, c.swings = true, slices.MinFunc(moves, (*big.Rat).Cmp).Sign()*slices.MaxFunc(moves, (*big.Rat).Cmp).Sign() < 0
			}
		}
	}
}

// mayAccumulate is true for a list or number that a step leaves, and did not bring. The earlier steps' part may be in it.
func (m *Model) mayAccumulate(id string, value any) bool {
	item := m.items[slices.IndexFunc(m.items, func(item stack.Item) bool { return item.ID == id })]
	_, isNumber := document.Number(value)
	return item.Step > 0 && (isList(value) || isNumber && !isInBody(item, value))
}

func isInBody(item stack.Item, value any) (found bool) {
	document.EachLeaf(document.Parse(item.Body), "", func(_ document.Path, leaf any) {
		found = found || document.ScalarText(leaf) == document.ScalarText(value)
	})
	return found
}

// addUp is true when several moves make up the total.
func addUp(moves []*big.Rat, total *big.Rat) bool {
	if total == nil || slices.Contains(moves, nil) {
		return false
	}
	sum := new(big.Rat)
	moves = filter(moves, func(move *big.Rat) bool { return move.Sign() != 0 })
	for _, move := range moves {
		sum.Add(sum, move)
	}
	return len(moves) > 1 && sum.Cmp(total) == 0
}

func (m *Model) overwritesAnyField() bool {
	for _, c := range m.columns {
		if c.latest {
			return true
		}
	}
	return false
}

// learnContext finds the fields of an item's messages and calls that differ when other items came first.
func (m *Model) learnContext() {
	calls := filter(m.project(m.together).facts, func(one *fact) bool { return !one.isRow() && m.rules[one.kind] != nil })
	for id, j := range m.alone {
		for _, one := range m.project(j).facts {
			others := filter(calls, func(other *fact) bool { return other.target == one.target && slices.Equal(other.items(), []string{id}) })
			if len(others) == 0 || slices.ContainsFunc(others, func(other *fact) bool { return other.text == one.text }) {
				continue
			}
			other := others[document.MostAlike(one.text, others, (*fact).leaves)]
			for _, at := range one.fields().Differing(other.fields()) {
				// A call that asks for just an item's amount after other items is a payment, and no report of a balance.
				if one.class != ledger.Action || !m.holdsAmount(other.fields()[at]) {
					m.rules[one.kind].contextual[at] = true
				}
			}
		}
	}
}
