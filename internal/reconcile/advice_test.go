package reconcile

import (
	"strings"
	"testing"
	"time"

	"github.com/aftermath/aftermath/ledger"
	"github.com/aftermath/aftermath/stack"
)

func wantText(t *testing.T, got, want string) {
	t.Helper()
	if !strings.Contains(got, want) {
		t.Errorf("got %q, want %q in it", got, want)
	}
}

func TestADifferenceCountsCopies(t *testing.T) {
	difference := handling(func(r *run, p payment) bool { return r.post(p, "") }).expectOf(t, repeating, "duplicate").Findings[0].Differences[0]
	wantText(t, difference.Clean, "1 × {")
	wantText(t, difference.Faulty, "2 × {")
}

func TestTheFixTellsALapsedGuardFromNone(t *testing.T) {
	for want, guarded := range map[string]bool{"had expired": true, "idempotency key": false} {
		app := handling(func(r *run, p payment) bool {
			record := ledger.Entry{Class: ledger.Bookkeeping, Resource: "Records", Key: p.ID}
			if r.receives[p.ID] > 1 {
				record.Before = `{"status":"COMPLETED"}`
			}
			if guarded {
				r.call("dynamodb:PutItem", func([]ledger.Entry) ledger.Outcome { return ledger.Landed }, record)
			}
			return r.post(p, "")
		})
		wantText(t, app.expectOf(t, repeating, "duplicate").Findings[0].Fix, want)
	}
}

func TestADeleteIsJudgedOnlyWithARowToDelete(t *testing.T) {
	careless := handling(func(r *run, p payment) bool { r.write(change{key: p.ID}); return charge(r, p) })
	judged := func() string {
		reference, err := NewReference(careless.app(), []stack.Item{{ID: b}}, careless.cleanRun)
		if err != nil {
			t.Fatal(err)
		}
		return reference.Effects()[1].Judged
	}
	wantText(t, judged(), "not judged: there is no row")
	careless.seed = map[string]row{b: {"pk": b}}
	wantText(t, judged(), "by final value")
	careless.expectOf(t, failingOnce("Table"), "lost, retry-set")
}

func TestAConsumerThatWritesNothingIsNamed(t *testing.T) {
	r := handling(charge).start(nil, Plain, nil)
	r.deliver(a)
	r.invoke("Undertaker", "Queue", handling(func(*run, payment) bool { return true }), a, b)
	notes := new(Model).idleConsumers(r.end())
	if len(notes) != 1 || !strings.HasPrefix(notes[0], "Undertaker changes nothing") {
		t.Errorf("got %q", notes)
	}
}

func TestAContrastNamesOnlyWhatDiffers(t *testing.T) {
	got := contrastOf(`{"a":1,"status":"paid"}`, `{"a":1,"status":"declined","why":"chance"}`)
	if want := `status "paid" against "declined", why empty against "chance"`; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAnEarlyExitIsTold(t *testing.T) {
	call := func(operation string, class ledger.Class) ledger.Call {
		return ledger.Call{Operation: operation, Entries: []ledger.Entry{{Class: class, Resource: "Payees", Outcome: ledger.Landed}}}
	}
	put, get := call("dynamodb:PutItem", ledger.State), call("dynamodb:GetItem", ledger.Read)
	j := &ledger.Journal{Invocations: []ledger.Invocation{{Function: "Pay"}}, Calls: []ledger.Call{get, put}}
	if told := EarlyExits(j); told != nil {
		t.Errorf("a run that ends in a write: %q", told)
	}
	j.Calls = []ledger.Call{put, get, call("cloudwatch:PutMetricData", ledger.Telemetry)}
	wantText(t, strings.Join(EarlyExits(j), ""), "Pay ends at dynamodb:GetItem Payees")
}

func TestAMissingObjectGetsAHint(t *testing.T) {
	j := &ledger.Journal{Invocations: make([]ledger.Invocation, 1), Calls: []ledger.Call{{Operation: "s3:GetObject", Status: 404, Entries: make([]ledger.Entry, 1)}}}
	wantText(t, new(Model).hints(j, 0), "if that object must exist first, add it under `objects`")

	j.Calls[0].Entries[0] = ledger.Entry{Resource: "Archive", Key: `{"key":"copy.csv"}`, Content: `{"key":"copy.csv","source":"uploads/in/a.csv"}`}
	wantText(t, new(Model).hints(j, 0), "looked for in/a.csv in uploads")
}

func TestADurationIsToldInAUnitThatDividesIt(t *testing.T) {
	for d, want := range map[time.Duration]string{30 * time.Minute: "30 minutes", 90 * time.Second: "90 seconds", 96 * time.Hour: "4 days"} {
		wantText(t, inWords(d), want)
	}
}
