package reconcile

import (
	"encoding/base64"
	"fmt"
	"math/big"
	"slices"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/aftermath/aftermath/internal/reconcile/document"
	"github.com/aftermath/aftermath/ledger"
	"github.com/aftermath/aftermath/stack"
)

// parks is true for a write to a quarantine resource, or a failure-path write in the stack that holds
// the item's body.
func (r *Reference) parks(w *write, item stack.Item) bool {
	if w.Outcome != ledger.Landed || w.call.Late || w.Class == ledger.State && w.After == "" {
		return false
	}
	if r.expiresSoon(w) {
		return false
	}
	if slices.Contains(r.app.Quarantine, w.Resource) {
		return !w.Guessed || item.Malformed
	}
	s := r.app.Stack
	inStack := r.isStore(w.Resource) || s.Topic(w.Resource) != nil || s.Bus(w.Resource) != nil ||
		s.Queue(w.Resource) != nil && s.Consumer(w.Resource) == nil
	if !inStack || w.Class != ledger.State && w.Class != ledger.Message {
		return false
	}
	if r.rules[w.kind] == nil {
		return !slices.ContainsFunc(r.needs[item.ID], w.isRekeyed) && r.holdsBody(w, item)
	}
	// Where clean runs write too, the body's values prove nothing. It takes the body itself, which they do not keep there.
	if !w.afterFault || item.Malformed || r.rules[w.kind].isLock() {
		return false
	}
	whole := document.Canonical(r.body(item))
	holdsWhole := func(text string) bool { return strings.Contains(document.Canonical(document.Parse(text)), whole) }
	alwaysKept := slices.ContainsFunc(r.needs[item.ID], func(n *write) bool { return n.Resource == w.Resource && holdsWhole(n.Content) })
	return holdsWhole(w.Content) && !alwaysKept
}

// expiresSoon is true for a row whose time to live ends before a redrive would come.
func (r *Reference) expiresSoon(w *write) bool {
	table := r.app.Stack.Table(w.Resource)
	if table == nil || table.TTLAttribute == "" {
		return false
	}
	expires, isNumber := document.Number(document.FieldsOf(document.Parse(w.After))[document.Path("").Child(table.TTLAttribute)])
	return isNumber && expires.Cmp(big.NewRat(w.call.At.Add(r.app.Horizon()).Unix(), 1)) < 0
}

// orphanNotifications erases the parks that only point to the item's object, once the handler has deleted that.
func (r *Reference) orphanNotifications(t *trail) {
	if t.parks == nil || r.app.Stack.Bucket(t.To) == nil {
		return
	}
	if slices.ContainsFunc(t.writes, func(w *write) bool { return w.landed() && w.Resource == t.To && w.Before != "" && w.After == "" }) {
		t.erased = append(t.erased, filter(t.parks, func(park *write) bool { return !holdsValues(park.Content+park.After, r.body(t.Item)) })...)
	}
}

// body leaves out the envelope of an event.
func (r *Reference) body(item stack.Item) any {
	body := document.Parse(item.Body)
	if envelope, ok := body.(map[string]any); ok && r.app.Stack.Bus(item.To) != nil {
		return envelope["detail"]
	}
	return body
}

func (r *Reference) holdsBody(w *write, item stack.Item) bool {
	text := w.Content + w.After
	encoded := item.Body != "" && strings.Contains(text, base64.StdEncoding.EncodeToString([]byte(item.Body)))
	// A stream's record or a bucket's notification can be given to the function again, though it may lack the body.
	holds := func(field string) bool { return strings.Contains(text, field) }
	wholeRecord := w.isOf(item.ID) && holds("eventSource") && (holds("StreamViewType") || holds("kinesisSchemaVersion") || holds("s3SchemaVersion"))
	return encoded || wholeRecord || holdsValues(text, r.body(item))
}

// evict takes a write to a row or object in which the item is parked, and is true if that leaves no copy there.
func (r *Reference) evict(t *trail, w *write) bool {
	named := w.isOf(t.ID) && !w.Guessed || slices.Contains(r.names.In(w.Key+w.After), t.ID)
	if w.After != "" && (r.holdsBody(w, t.Item) || named && slices.Contains(r.app.Quarantine, w.Resource)) {
		return false
	}
	for _, park := range t.parks {
		if park.resourceKey() == w.resourceKey() {
			t.erased = append(t.erased, park)
		}
	}
	return true
}

// isRekeyed is true when the write stores the very row that an item needs, under another key.
func (w *write) isRekeyed(n *write) bool {
	unkeyed := func(w *write) map[string]any {
		row, _ := document.Parse(w.After).(map[string]any)
		key, _ := document.Parse(w.Key).(map[string]any)
		for name := range key {
			delete(row, name)
		}
		return row
	}
	return w.Resource == n.Resource && len(unkeyed(w)) > 0 && document.Canonical(unkeyed(w)) == document.Canonical(unkeyed(n))
}

// holdsValues is true when every value of a body can be read in the text, however it is nested.
func holdsValues(text string, body any) bool {
	plain := func(s string) string { return strings.NewReplacer(`\`, "", `"`, "").Replace(s) }
	text, holds := plain(text), true
	document.EachLeaf(body, "", func(_ document.Path, leaf any) {
		if _, isBool := leaf.(bool); leaf != nil && !isBool {
			value := document.ScalarText(leaf)
			holds = holds && (strings.Contains(text, plain(value)) || strings.Contains(text, plain(asciiEscaped(value))))
		}
	})
	return holds
}

// asciiEscaped writes text as Python's json.dumps does, less the quotes.
func asciiEscaped(text string) string {
	var escaped strings.Builder
	for _, unit := range utf16.Encode([]rune(text)) {
		if unit < utf8.RuneSelf {
			escaped.WriteByte(byte(unit))
		} else {
			fmt.Fprintf(&escaped, `\u%04x`, unit)
		}
	}
	return escaped.String()
}

// parked returns the write that holds the item now, or nil. One that was redriven or completed since holds nothing.
func (r *Reference) parked(t *trail) *write {
	if len(t.parks) == 0 || t.completedAt(r.needs[t.ID], "") > 0 {
		return nil
	}
	redrive := t.lastEvent(ledger.Redriven)
	for _, park := range slices.Backward(t.parks) {
		if !slices.Contains(t.erased, park) && (redrive == nil || redrive.Seq < park.call.Seq) {
			return park
		}
	}
	return nil
}

// capturedFor returns the capture that brought the item to an invocation, if that is of the consumer
// of a DLQ or destination.
func (r *Reference) capturedFor(t *trail, inv *ledger.Invocation) *ledger.Event {
	if r.reached[inv.Function] {
		return nil
	}
	for _, e := range slices.Backward(t.events) {
		if e.Kind == ledger.Captured && e.Seq < inv.Seq && e.Function != inv.Function {
			return e
		}
	}
	return nil
}

// Parking is an item that a handler put aside. Function is the one that failed it.
type Parking struct {
	Item, Place, Function string
}

// Parked lists the well-formed items that only the handler's own quarantine holds.
func (r *Reference) Parked(j *ledger.Journal) []Parking {
	var all []Parking
	h := r.historyOf(j)
	for _, item := range r.wellFormed {
		t := h.trails[item.ID]
		if w := r.parked(t); w != nil && len(t.copies) == 0 {
			function := w.function
			if captured := r.capturedFor(t, h.invocationOf(w.call)); captured != nil {
				function = captured.Function
			}
			all = append(all, Parking{item.ID, w.Resource, function})
		}
	}
	return all
}
