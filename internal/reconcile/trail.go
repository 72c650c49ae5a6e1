package reconcile

import (
	"encoding/base64"
	"fmt"
	"slices"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/aftermath/aftermath/ledger"
	"github.com/aftermath/aftermath/stack"
)

// trail is everything that a journal says about one item.
type trail struct {
	stack.Item
	deliveries []delivery
	// writes are its entries that may be effects, whatever became of them, and not its parks.
	writes []need
	events []*ledger.Event
	// copies are those that the transport holds at the end.
	copies []ledger.Copy
	// parks are the writes by which the handler put it aside.
	parks []write
	lost  bool
}

// delivery is one attempt, in its invocation.
type delivery struct {
	*ledger.Attempt
	in       *ledger.Invocation
	position int
}

func (r *Reference) trails(j *ledger.Journal) map[string]*trail {
	trails := make(map[string]*trail, len(j.Items))
	for _, item := range j.Items {
		trails[item.ID] = &trail{Item: item}
	}
	each := func(ids []string, add func(*trail)) {
		for _, id := range ids {
			if t := trails[id]; t != nil {
				add(t)
			}
		}
	}
	for i := range j.Invocations {
		inv := &j.Invocations[i]
		for a := range inv.Attempts {
			each(inv.Attempts[a].Items, func(t *trail) { t.deliveries = append(t.deliveries, delivery{&inv.Attempts[a], inv, a}) })
		}
	}
	for i := range j.Events {
		each(j.Events[i].Items, func(t *trail) { t.events = append(t.events, &j.Events[i]) })
	}
	origins := deliveredOrigins(j)
	for w := range entries(j) {
		var target string
		if mayBeEffect(w.Entry) {
			target = r.target(w.Entry)
		}
		each(w.Items, func(t *trail) {
			if !origins[w.MessageID] && r.parks(w, t.Item) {
				t.parks = append(t.parks, w)
			} else if target != "" {
				t.writes = append(t.writes, need{w, target})
			}
		})
	}
	if len(j.Inventories) > 0 {
		for _, held := range j.Inventories[len(j.Inventories)-1].Copies {
			each(held.Items, func(t *trail) { t.copies = append(t.copies, held) })
		}
	}
	return trails
}

// parks is true for a write to a quarantine resource, or a failure-path write in the stack that holds
// the item's body.
func (r *Reference) parks(w write, item stack.Item) bool {
	if w.Outcome != ledger.Landed || w.call.Late || w.Class == ledger.Read || w.Class == ledger.State && w.After == "" {
		return false
	}
	if slices.Contains(r.app.Quarantine, w.Resource) {
		return !w.Guessed || item.Malformed
	}
	s := r.app.Stack
	inStack := s.Table(w.Resource) != nil || s.Bucket(w.Resource) != nil || s.Topic(w.Resource) != nil ||
		s.Bus(w.Resource) != nil || s.Queue(w.Resource) != nil && s.Consumer(w.Resource) == nil
	if !inStack || w.Class != ledger.State && w.Class != ledger.Message {
		return false
	}
	body := func() any {
		body := parse(item.Body)
		if envelope, ok := body.(map[string]any); ok && s.Bus(item.To) != nil {
			return envelope["detail"]
		}
		return body
	}
	kind := r.kind(w.call.Operation, w.Entry)
	if !r.made[kind] {
		encoded := item.Body != "" && strings.Contains(w.Content, base64.StdEncoding.EncodeToString([]byte(item.Body)))
		return !slices.ContainsFunc(r.needs[item.ID], w.isRekeyed) && (encoded || holdsValues(w.Content+w.After, body()))
	}
	// Where clean runs write too, the body's values prove nothing. It takes the body itself, which they do not keep there.
	if !w.afterFault || item.Malformed || r.transient[kind] {
		return false
	}
	whole := canonical(body())
	holdsWhole := func(text string) bool { return strings.Contains(canonical(parse(text)), whole) }
	return holdsWhole(w.Content) && !slices.ContainsFunc(r.needs[item.ID], func(n need) bool { return n.Resource == w.Resource && holdsWhole(n.Content) })
}

// isRekeyed is true when the write stores the very row that an item needs, under another key.
func (w write) isRekeyed(n need) bool {
	unkeyed := func(w write) map[string]any {
		row, _ := parse(w.After).(map[string]any)
		key, _ := parse(w.Key).(map[string]any)
		for name := range key {
			delete(row, name)
		}
		return row
	}
	return w.Resource == n.Resource && len(unkeyed(w)) > 0 && canonical(unkeyed(w)) == canonical(unkeyed(n.write))
}

// holdsValues is true when every value of a body can be read in the text, however it is nested.
func holdsValues(text string, body any) bool {
	plain := func(s string) string { return strings.NewReplacer(`\`, "", `"`, "").Replace(s) }
	text, holds := plain(text), true
	eachLeaf(body, "", func(_ string, leaf any) {
		if _, isBool := leaf.(bool); leaf != nil && !isBool {
			holds = holds && (strings.Contains(text, plain(scalarText(leaf))) || strings.Contains(text, plain(asciiEscaped(scalarText(leaf)))))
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

// lastEvent returns the item's latest event of one of these kinds, or nil.
func (t *trail) lastEvent(kinds ...ledger.EventKind) *ledger.Event {
	for _, e := range slices.Backward(t.events) {
		if slices.Contains(kinds, e.Kind) {
			return e
		}
	}
	return nil
}

// completedAt returns when the item had landed all that it needs, in one function or in all, or 0.
func (t *trail) completedAt(needs []need, function string) int {
	missing := map[string]int{}
	for _, n := range needs {
		if function == "" || n.function == function {
			missing[n.target]++
		}
	}
	for _, w := range t.writes {
		if !w.landed() && w.Outcome != ledger.Deduplicated || missing[w.target] == 0 {
			continue
		}
		if missing[w.target]--; missing[w.target] == 0 {
			delete(missing, w.target)
		}
		if len(missing) == 0 {
			return w.call.Seq
		}
	}
	return 0
}

// acknowledgement returns the first delivery that a function, or any, acknowledged.
func (t *trail) acknowledgement(function string) (delivery, bool) {
	for _, d := range t.deliveries {
		if d.in.Ending != "" && !d.Returned && (function == "" || d.in.Function == function) {
			return d, true
		}
	}
	return delivery{}, false
}

// hitDuring is true when a fault hit the item in that invocation.
func (t *trail) hitDuring(inv *ledger.Invocation) bool {
	return slices.ContainsFunc(t.events, func(e *ledger.Event) bool {
		return e.Kind == ledger.Hit && inv.Seq <= e.Seq && e.Seq <= inv.EndSeq
	})
}

// parked returns the write that holds the item now. One that was redriven or completed since holds nothing.
func (r *Reference) parked(t *trail) (write, bool) {
	if len(t.parks) == 0 || t.completedAt(r.needs[t.ID], "") > 0 {
		return write{}, false
	}
	last := t.parks[len(t.parks)-1]
	redrive := t.lastEvent(ledger.Redriven)
	return last, redrive == nil || redrive.Seq < last.call.Seq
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
	trails := r.trails(j)
	for _, item := range r.wellFormed {
		t := trails[item.ID]
		if w, ok := r.parked(t); ok && len(t.copies) == 0 {
			function := w.function
			if captured := r.capturedFor(t, &j.Invocations[w.call.Invocation]); captured != nil {
				function = captured.Function
			}
			all = append(all, Parking{item.ID, w.Resource, function})
		}
	}
	return all
}
