package engine

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aftermath/aftermath/faults"
	"github.com/aftermath/aftermath/fixtures"
	"github.com/aftermath/aftermath/internal/backend"
	"github.com/aftermath/aftermath/ledger"
	"github.com/aftermath/aftermath/stack"
)

var shared *Engine

func TestMain(m *testing.M) {
	var err error
	if shared, err = New(context.Background(), Options{Backend: backend.Embedded}); err != nil {
		fmt.Println(err)
		os.Exit(1)
	}
	defer shared.Close()
	m.Run()
}

const (
	put      = "dynamodb:PutItem"
	transact = "dynamodb:TransactWriteItems"
)

// faultCases holds, for each kind of fault, what it does to the item B: one word for each call to the
// watched resource, and one for the end of each delivery.
var faultCases = []struct {
	app     stack.App
	faults  []faults.Fault
	watched string
	want    string
}{
	{fixtures.AsyncLedger, nil, "Entries", "landed succeeded"},
	{fixtures.AsyncLedger, all(faults.Poison("B")), "Entries", "faulted errored faulted errored faulted errored"},
	{fixtures.AsyncLedger, all(faults.FailItem("B").Times(2)), "Entries", "faulted errored faulted errored landed succeeded"},
	{fixtures.AsyncLedger, all(faults.Refuse().Of("B").On(put, "")), "LastPayments", "faulted errored landed succeeded"},
	{fixtures.AsyncLedger, all(faults.Throttle().Of("B")), "Entries", "faulted faulted faulted faulted errored landed succeeded"},
	{fixtures.AsyncLedger, all(faults.Outage("Entries").For(30 * time.Second)), "Entries", "faulted faulted faulted faulted errored landed succeeded"},
	{fixtures.With(fixtures.AsyncLedger, fixtures.PostingUnchecked), all(faults.FailEntry().Of("B")), "Postings", "faulted landed succeeded"},
	{fixtures.AsyncLedger, all(faults.LoseReply().Of("B").On(transact, "")), "Entries", "landed deduplicated succeeded"},
	{fixtures.AsyncLedger, all(faults.LoseConnection().Of("B").On(transact, "")), "Entries", "landed faulted faulted faulted errored declined succeeded"},
	{fixtures.AsyncLedger, all(faults.CrashBefore().Of("B")), "Entries", "faulted crashed landed succeeded"},
	{fixtures.AsyncLedger, all(faults.CrashAfter().Of("B")), "Entries", "landed crashed declined succeeded"},
	{fixtures.AsyncLedger, all(faults.Timeout().Of("B")), "Entries", "landed timed-out declined succeeded"},
	{fixtures.AsyncLedger, all(faults.Slow(12 * time.Second).Of("B").OnAttempt(1)), "Entries", "landed timed-out declined succeeded"},
	{fixtures.AsyncLedger, all(faults.Capacity("Entries", 1, 15*time.Second).For(10*time.Second), faults.Overlap("A", "B")), "Entries", "faulted faulted faulted faulted errored landed succeeded"},
	{fixtures.AsyncLedger, all(faults.Conflict().Of("B")), "Entries", "faulted errored landed succeeded"},
	{fixtures.AsyncLedger, all(faults.DuplicateDelivery("B", time.Minute)), "Entries", "landed succeeded declined succeeded"},
	{fixtures.AsyncLedger, all(faults.Resend("B", time.Minute)), "Entries", "landed succeeded declined succeeded"},
	{fixtures.AsyncLedger, all(faults.Overlap("B")), "Entries", "landed declined succeeded succeeded"},
	{fixtures.AsyncLedger, all(faults.ThrottleInvoke().Of("B")), "Entries", "throttled landed succeeded"},
	{fixtures.AsyncLedger, all(faults.Reorder()), "Entries", "landed succeeded"},
	{fixtures.AsyncLedger, all(faults.ZeroConcurrency()), "Entries", "captured"},
	{fixtures.AsyncLedger, all(faults.ZeroConcurrency(), faults.DenyDestination()), "Entries", "capture-failed"},
	{fixtures.With(fixtures.BucketQueueLedger, fixtures.ExpectingRecords, fixtures.MaxReceiveCount(1)), all(faults.TestEvent()), "Entries", "captured"},
	{fixtures.BusLedger, all(faults.FailDelivery("Consumer").For(time.Hour)), "Entries", "landed succeeded"},
	{fixtures.BusLedger, all(faults.FailDelivery("Consumer")), "Entries", "captured"},
	{readsWeakly, all(faults.DuplicateDelivery("B", 0), faults.StaleRead().Of("B")), "Entries", "landed landed succeeded landed landed succeeded"},
}

var readsWeakly = fixtures.With(fixtures.AsyncLedger, fixtures.CheckingWeakly)

func all(f ...faults.Fault) []faults.Fault { return f }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func play(t *testing.T, subject *Subject, injected []faults.Fault) *ledger.Journal {
	run := must(subject.Start(t.Context(), Settings{}))
	defer run.Close()
	for _, err := range []error{run.Inject(t.Context(), injected...), run.Send(t.Context(), fixtures.Payments("A", "B")...), run.Drain(t.Context())} {
		if err != nil {
			t.Fatal(err)
		}
	}
	return run.Journal()
}

func wordsOf(j *ledger.Journal, item, watched string) string {
	words := make([][]string, j.Inventories[0].Seq)
	for _, call := range j.Calls {
		for _, e := range call.Entries {
			if e.Resource == watched && slices.Contains(e.Items, item) {
				words[call.Seq] = append(words[call.Seq], string(e.Outcome))
			}
		}
	}
	delivered := false
	for _, inv := range j.Invocations {
		if slices.Contains(inv.Attempts[0].Items, item) {
			words[inv.EndSeq], delivered = []string{string(inv.Ending)}, true
		}
	}
	for _, e := range j.Events {
		if !delivered && slices.Contains(e.Items, item) && (e.Kind == ledger.Captured || e.Kind == ledger.CaptureFailed) {
			words[e.Seq] = []string{string(e.Kind)}
		}
	}
	return strings.Join(slices.Concat(words...), " ")
}

func TestEachFaultDoesWhatItSays(t *testing.T) {
	subjects := map[string]*Subject{}
	for _, c := range faultCases {
		t.Run(fmt.Sprint(c.faults), func(t *testing.T) {
			handler := c.app.Name + c.app.Stack.Functions[0].Code.Handler
			if subjects[handler] == nil {
				subjects[handler] = shared.Subject(c.app)
			}
			j := play(t, subjects[handler], c.faults)
			if got := wordsOf(j, "B", c.watched); got != c.want {
				t.Errorf("got  %s\nwant %s", got, c.want)
			}
			for _, use := range j.Faults {
				if use.Fired == 0 {
					t.Errorf("%s never fired", use.Description)
				}
			}
		})
	}
}

func TestTelemetryIsFaultedOnlyByItsURL(t *testing.T) {
	intake := ledger.Entry{Class: ledger.Telemetry, Resource: "https://api.datadoghq.com/api/v2/series"}
	for resource, want := range map[string]bool{"": false, "*": false, "https://*.datadoghq.com/*": true} {
		f := injection{Fault: faults.Throttle().On("", resource)}
		if _, aimed := f.aimedAt(&invocation{}, &intake); aimed != want {
			t.Errorf("%q: aimed is %t", resource, aimed)
		}
	}
}

func TestEveryFaultHasACaseAndAnEntryInTheManual(t *testing.T) {
	manual := string(must(os.ReadFile("../../docs/faults.md")))
	tested := map[string]bool{}
	for _, c := range faultCases {
		for _, f := range c.faults {
			tested[f.Kind] = true
		}
	}
	for _, kind := range faults.Kinds() {
		if documented := strings.Contains(manual, "| `"+kind+"` |"); !tested[kind] || !documented {
			t.Errorf("%s: tested %t, documented %t", kind, tested[kind], documented)
		}
	}
}

func TestAFaultThatMakesNoSenseIsRefused(t *testing.T) {
	run := must(shared.Subject(fixtures.AsyncLedger).Start(t.Context(), Settings{}))
	defer run.Close()
	for want, f := range map[string]faults.Fault{
		"unknown fault":  {Kind: "meteor"},
		"negative":       faults.Refuse().Times(-1),
		"needs a delay":  faults.Slow(0),
		"one item or":    faults.Overlap("A", "B", "C"),
		"no resource":    faults.FailDelivery("Nothing"),
		"no function No": faults.Refuse().In("Nobody"),
	} {
		if err := run.Inject(t.Context(), f); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", f, err, want)
		}
	}
}
