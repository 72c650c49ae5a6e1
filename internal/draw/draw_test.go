package draw

import (
	"fmt"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/aftermath/aftermath/ledger"
	"github.com/aftermath/aftermath/stack"
)

func at(seconds int) time.Time { return time.Unix(int64(seconds), 0) }

// recorder builds a journal in which each record's Seq is its place.
type recorder struct {
	ledger.Journal
	seq int
}

func record() *recorder { return &recorder{Journal: ledger.Journal{Start: at(0)}} }

func (r *recorder) event(seconds int, kind ledger.EventKind, resource string, items ...string) {
	r.seq, r.End = r.seq+1, at(seconds)
	r.Events = append(r.Events, ledger.Event{Seq: r.seq, At: r.End, Kind: kind, Resource: resource, Items: items})
	if kind == ledger.Sent {
		r.Items = append(r.Items, stack.Item{ID: items[0]})
	}
}

func (r *recorder) attempt(seconds int, function string, items ...string) {
	r.seq, r.End = r.seq+2, at(seconds)
	r.Invocations = append(r.Invocations, ledger.Invocation{
		Seq: r.seq - 1, EndSeq: r.seq, Start: r.End, End: r.End, Function: function, Ending: ledger.Errored,
		Attempts: []ledger.Attempt{{Items: items, Returned: true}},
	})
}

func TestSpan(t *testing.T) {
	for seconds, want := range map[float64]string{0: "0s", 0.254: "0.25s", 59.999: "1m00s", 125: "2m05s", 3599.9: "1h00m", 4 * 86400: "4d00h"} {
		NewWithT(t).Expect(Span(seconds)).To(Equal(want))
	}
}

func TestPlotsCountRetriesAndDeadLetters(t *testing.T) {
	g := NewWithT(t)
	r := record()
	r.event(0, ledger.Sent, "Queue", "a")
	r.attempt(0, "First", "a")
	r.attempt(1, "Second", "a")
	r.attempt(30, "First", "a")
	r.attempt(60, "First", "a")
	r.event(90, ledger.Captured, "DLQ", "a")
	r.event(120, ledger.Redriven, "DLQ", "a")
	r.Metrics = []ledger.Metric{
		{At: at(60), Name: "ApproximateAgeOfOldestMessage", Resource: "Queue", Value: 60},
		{At: at(100), Name: "ApproximateAgeOfOldestMessage", Resource: "DLQ", Value: 10},
		{At: at(1), Name: "AsyncEventAge", Resource: "Second", Value: 1000},
	}
	g.Expect(Retries(&r.Journal).Series).To(Equal([]Series{{"First", []Point{{30, 1}, {60, 2}}}}))
	g.Expect(DeadLetters(&r.Journal).Series).To(Equal([]Series{{"DLQ", []Point{{90, 1}, {120, 0}}}}))
	g.Expect(BacklogAge(&r.Journal).Series).To(Equal([]Series{{"Queue", []Point{{60, 60}}}, {"Second", []Point{{1, 1}, {1, 0}}}}))
}

func TestALongSeriesIsThinnedAndKeepsItsSpike(t *testing.T) {
	points := make([]Point, 100_000)
	for i := range points {
		points[i] = Point{float64(i), 1}
	}
	points[54_321].Value = 40
	html := string(Plot{Seconds: 100_000, Series: []Series{{"Queue", points}}}.HTML())
	g := NewWithT(t)
	g.Expect(len(html)).To(BeNumerically("<", 5000))
	g.Expect(html).To(And(ContainSubstring("peak 40"), ContainSubstring(fmt.Sprintf("V%d.0", plotTop))))
}

func TestAnEmptyJournalIsDrawn(t *testing.T) {
	j := &ledger.Journal{}
	html := string(NewTimeline(j, nil).HTML() + BacklogAge(j).HTML() + Retries(j).HTML() + Totals(nil))
	NewWithT(t).Expect(html).To(And(ContainSubstring("No item was delivered twice."), Not(MatchRegexp("NaN|Inf|Zgotmpl"))))
}

func TestALongWaitIsABandOfFixedWidth(t *testing.T) {
	drawn := func(wait int) axis {
		r := record()
		r.event(0, ledger.Sent, "Queue", "a")
		r.attempt(0, "Consumer", "a")
		r.attempt(wait, "Consumer", "a")
		return NewTimeline(&r.Journal, nil).newAxis(nil)
	}
	g := NewWithT(t)
	g.Expect(drawn(0).waits()).To(BeEmpty())
	g.Expect(drawn(125).waits()).To(ConsistOf(HaveField("Label", "+2m05s")))
	g.Expect(drawn(125).steps).To(Equal(drawn(4 * 86400).steps))
}

func TestALargeRunKeepsTheLanesThatMatterAndAccountsForTheRest(t *testing.T) {
	r := record()
	for i := range 1000 {
		item := fmt.Sprint(i)
		r.event(0, ledger.Sent, "Queue", item)
		r.attempt(0, fmt.Sprint("Consumer", i%50), item)
	}
	timeline := NewTimeline(&r.Journal, &ledger.Ledger{Items: []ledger.Line{{ID: "998", Fate: ledger.Lost}}}, "999")
	g := NewWithT(t)
	g.Expect(timeline.Items).To(HaveLen(maxLanes))
	g.Expect(timeline.Items[:3]).To(Equal([]string{"999", "998", "0"}))
	counted := timeline.omitted
	for _, l := range timeline.lanes {
		counted += 1 + l.Alike
	}
	g.Expect(counted).To(Equal(1000))
	g.Expect(string(timeline.HTML())).To(And(ContainSubstring("+19 alike"), ContainSubstring("Not drawn: 558 items")))
}

func TestAnEndlessRetryKeepsItsEnd(t *testing.T) {
	r := record()
	r.event(0, ledger.Sent, "Queue", "a")
	for i := range 5000 {
		r.attempt(30*i, "Consumer", "a")
	}
	r.event(150_000, ledger.Dropped, "Queue", "a")
	html := string(NewTimeline(&r.Journal, nil).HTML())
	g := NewWithT(t)
	g.Expect(strings.Count(html, `<rect class="bar`)).To(BeNumerically("<", maxMarks))
	g.Expect(html).To(And(ContainSubstring("4882 more steps"), ContainSubstring("dropped Queue")))
}

func TestABatchWithOneFailedEntryIsOneFailedMark(t *testing.T) {
	r := record()
	r.event(0, ledger.Sent, "Queue", "a")
	r.Calls = []ledger.Call{{Seq: 2, Entries: []ledger.Entry{
		{Resource: "Entries", Outcome: ledger.Landed, Items: []string{"a"}}, {Resource: "Accounts", Outcome: ledger.Faulted, Items: []string{"a"}},
	}}}
	marks := lanesOf(&r.Journal)[0].marks
	g := NewWithT(t)
	g.Expect(marks).To(HaveLen(2))
	g.Expect([]string{marks[1].shape, marks[1].resource}).To(Equal([]string{"failed", "Entries, Accounts"}))
}

func TestLabelsKeepWhereIDsDiffer(t *testing.T) {
	for id, want := range map[string]string{
		"short":                          "short",
		"a7c1-unlike-any-other-long-one": "a7c1-unlike-any…",
		"tenant-eu-west-order-000001":    "tena…rder-000001",
		"invoice-2026-03-17-copy-of-it":  "invo…26-03-17-c…",
	} {
		labels := Labels([]string{id, id, "tenant-eu-west-order-000002", "invoice-2026-03-18-copy-of-it"}, LabelLength)
		NewWithT(t).Expect(labels[id]).To(Equal(want))
	}
}
