package draw

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/aftermath/aftermath/ledger"
)

const (
	maxLanes = 24
	// maxMarks bounds a lane, as an item may be retried for days.
	maxMarks = 120
)

// A lane is what happened to one item.
type lane struct {
	Item string
	// Label is Item, shortened.
	Label string
	Fate  ledger.Fate
	// Named is set when the item is in question.
	Named bool
	// Alike counts the other items that the lane stands for.
	Alike int
	marks []mark
}

// A mark is an event, a call or an attempt. Only an attempt ends later than it starts.
type mark struct {
	seq, endSeq int
	at, end     time.Time
	// shape is a class of the stylesheet.
	shape string
	// what leaves out ids and keys, so that it is equal for items that fared alike.
	what, detail string
	// resource is that of a call.
	resource string
}

var eventShapes = map[ledger.EventKind]string{
	ledger.Sent: "sent", ledger.Redriven: "sent", ledger.Replayed: "sent",
	ledger.Hit: "fault", ledger.Captured: "captured", ledger.CaptureFailed: "dropped", ledger.Dropped: "dropped",
}

// lanesOf gives every item its lane, in the order in which they were sent.
func lanesOf(j *ledger.Journal) []*lane {
	lanes := make([]*lane, len(j.Items))
	byItem := make(map[string]*lane, len(j.Items))
	for i, item := range j.Items {
		lanes[i] = &lane{Item: item.ID}
		byItem[item.ID] = lanes[i]
	}
	add := func(items []string, m mark) {
		for _, item := range items {
			if l := byItem[item]; l != nil {
				l.marks = append(l.marks, m)
			}
		}
	}
	for _, e := range j.Events {
		add(e.Items, eventMark(e))
	}
	for _, inv := range j.Invocations {
		for _, a := range inv.Attempts {
			add(a.Items, attemptMark(inv, a))
		}
	}
	for _, c := range j.Calls {
		for _, e := range c.Entries {
			if e.Class != ledger.Telemetry {
				add(e.Items, entryMark(c, e))
			}
		}
	}
	for _, l := range lanes {
		slices.SortStableFunc(l.marks, func(a, b mark) int { return cmp.Compare(a.seq, b.seq) })
		l.marks = joinEntries(l.marks)
	}
	return lanes
}

// joinEntries makes one mark of a call with several entries, in the shape that tells most.
func joinEntries(marks []mark) []mark {
	var joined []mark
	for _, m := range marks {
		if len(joined) == 0 || m.resource == "" || joined[len(joined)-1].seq != m.seq {
			joined = append(joined, m)
			continue
		}
		call := &joined[len(joined)-1]
		if m.shape == "failed" || call.shape == "other" {
			call.shape = m.shape
		}
		if !strings.Contains(call.what, m.what) {
			call.what += ", " + m.what
		}
		if !strings.Contains(call.resource, m.resource) {
			call.resource += ", " + m.resource
		}
		call.detail = ""
	}
	return joined
}

func eventMark(e ledger.Event) mark {
	drawnAs := cmp.Or(eventShapes[e.Kind], "other")
	m := mark{seq: e.Seq, at: e.At, shape: drawnAs, what: string(e.Kind) + " " + e.Resource, detail: e.Detail}
	if e.Kind == ledger.Hit {
		m.what = cmp.Or(e.Fault, "fault")
	}
	return m
}

func attemptMark(inv ledger.Invocation, a ledger.Attempt) mark {
	m := mark{
		seq: inv.Seq, endSeq: inv.EndSeq, at: inv.Start, end: inv.End, shape: "acknowledged",
		what:   inv.Function + " " + cmp.Or(string(inv.Ending), "running"),
		detail: fmt.Sprintf("message %.8s, request %.8s", a.MessageID, inv.RequestID),
	}
	if a.Returned || inv.Ending == "" {
		m.shape = "returned"
	}
	return m
}

func entryMark(c ledger.Call, e ledger.Entry) mark {
	m := mark{seq: c.Seq, at: c.At, shape: "other", what: c.Operation + " " + e.Resource + " " + string(e.Outcome), detail: e.Key}
	m.resource = strings.TrimPrefix(strings.TrimPrefix(e.Resource, "https://"), "http://")
	switch {
	case e.Outcome == ledger.Faulted || e.Outcome == ledger.Rejected:
		m.shape = "failed"
	case e.Outcome == ledger.Landed && e.Class != ledger.Read:
		m.shape = "landed"
	}
	return m
}

// history is equal for items to which the same things happened in the same order.
func (l *lane) history() string {
	var text strings.Builder
	fmt.Fprintln(&text, l.Fate, l.Named)
	for _, m := range l.marks {
		text.WriteString(m.shape)
		text.WriteString(m.what)
	}
	return text.String()
}

// folded lets one lane stand for all with its history when there are too many to show. If there are
// still too many, it keeps the most troubled, and says how many items it left out.
func folded(lanes []*lane) (kept []*lane, omitted int) {
	if len(lanes) <= maxLanes {
		return lanes, 0
	}
	byHistory := map[string]*lane{}
	for _, l := range lanes {
		history := l.history()
		if first := byHistory[history]; first != nil {
			first.Alike++
		} else {
			byHistory[history], kept = l, append(kept, l)
		}
	}
	slices.SortStableFunc(kept, func(a, b *lane) int { return cmp.Compare(b.trouble(), a.trouble()) })
	shown := min(len(kept), maxLanes)
	for _, l := range kept[shown:] {
		omitted += 1 + l.Alike
	}
	return kept[:shown], omitted
}

var fateTrouble = map[ledger.Fate]int{ledger.Lost: 3, ledger.Pending: 2, ledger.Quarantined: 1}

func (l *lane) trouble() int {
	if l.Named {
		return fateTrouble[ledger.Lost] + 1
	}
	return fateTrouble[l.Fate]
}

// abridge keeps the start and the end of a long lane.
func (l *lane) abridge() {
	if len(l.marks) <= maxMarks {
		return
	}
	head, tail := maxMarks*2/3, len(l.marks)-maxMarks/3
	cut := mark{seq: l.marks[head].seq, at: l.marks[head].at, shape: "cut", what: Count(tail-head, "more step")}
	l.marks = slices.Concat(l.marks[:head], []mark{cut}, l.marks[tail:])
}
