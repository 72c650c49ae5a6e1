package reconcile

import (
	"regexp"
	"slices"
	"strings"

	"github.com/aftermath/aftermath/internal/reconcile/document"
	"github.com/aftermath/aftermath/internal/reconcile/noise"
	"github.com/aftermath/aftermath/ledger"
	"github.com/aftermath/aftermath/stack"
)

// A failure path may write down that it failed. This file tells such a record from a write that does or undoes work.

// isFailureRecord is true for a row or message that only a failure path writes, and that neither changes nor
// copies a clean write. A call that sets something off never is: it may be a second charge.
func (m *Model) isFailureRecord(d *difference, clean *world) bool {
	switch got := d.got; {
	case d.shape != extra || d.cleanCopies > 0 || got.class == ledger.Action || got.isDeletion():
		return false
	case got.last().call.Operation == editByHand || m.asksToUndo(got):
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

var (
	failureWords = regexp.MustCompile(`(?i)fail|error|exception|could not|unable to`)
	undoingWords = regexp.MustCompile(`(?i:refund|reimburs|revers|compensat|chargeback|cancel)|\bvoid|V(?i:oid)`)
	// failureName matches RefundFailed but not RefundFailedOrder, and what SDKs say of a call that was cancelled.
	failureName = regexp.MustCompile(`(?i)^(fail|error|could not|unable to)|(fail(ed|ure)?|error|exception)s?\W*$|` +
		`(transaction|request|context|operation|task).?cancell?ed|cancellation.?reasons`)
)

// asksToUndo is true for a row or message that speaks of a refund or the like, unless that is the handler's ordinary work.
func (m *Model) asksToUndo(one *fact) bool {
	return m.isUnusual(undoingsIn(one.resource(), document.Parse(one.text)))
}

func (m *Model) isUnusual(undoings []string) bool {
	if undoings == nil {
		return false
	}
	var ordinary []string
	for _, item := range m.items {
		ordinary = append(ordinary, undoingsIn(item.To, document.Parse(item.Body))...)
	}
	for e := range entries(m.together) {
		ordinary = append(ordinary, undoingsIn(e.function+" "+e.Resource, document.Parse(e.Content))...)
	}
	return slices.ContainsFunc(undoings, func(stem string) bool { return !slices.Contains(ordinary, stem) })
}

// undoingsIn reads only what a program could act on: the address, short texts, and the names of fields that are set.
// A sentence or a link is for people.
func undoingsIn(address string, content any) (stems []string) {
	const longestName, stemLength = 3, 4
	texts := []string{address}
	document.EachLeaf(content, "", func(at document.Path, leaf any) {
		text := document.ScalarText(leaf)
		if !slices.Contains([]string{"", "null", "false", "0"}, text) {
			texts = append(texts, at.Last())
		}
		if len(strings.Fields(text)) <= longestName && !strings.Contains(text, "://") {
			texts = append(texts, text)
		}
	})
	for _, text := range texts {
		if word := undoingWords.FindString(text); word != "" && !failureName.MatchString(text) {
			stems = append(stems, strings.ToLower(word[:stemLength]))
		}
	}
	return stems
}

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
	if m.isUnusual(undoingsIn("", document.Fields{d.field: d.found}.Document())) {
		return false
	}
	replacesWord := d.seed != "" && isLabel(d.seed)
	return !replacesWord && d.field.Head() != noise.Members && !m.filled[m.attribute(d.got.resource(), d.field.Head())]
}
