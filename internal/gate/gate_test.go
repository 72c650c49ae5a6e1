package gate

import (
	"context"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aftermath/aftermath/faults"
	. "github.com/aftermath/aftermath/fixtures"
	"github.com/aftermath/aftermath/ledger"
	"github.com/aftermath/aftermath/reports"
	"github.com/aftermath/aftermath/stack"
)

func TestCorrectLedgersPassTheWholeGate(t *testing.T) {
	for _, app := range []stack.App{FIFOLedger, BusLedger, With(QueueLedger, LockingBriefly)} {
		t.Run(app.Name, func(t *testing.T) {
			r := examine(t, app, Options{Seed: 1})
			if r.Verdict != ledger.Pass {
				explain(t, r, "verdict %s", r.Verdict)
			}
			for _, name := range []string{"poison", "duplicate-delivery", "resend", "zero-concurrency", "sweep", "search"} {
				if s := scenarioNamed(t, r, name); s.Verdict != ledger.Pass || s.Runs == 0 {
					t.Errorf("%s: %+v", name, s)
				}
			}
		})
	}
}

func TestEachScenarioCatchesItsTwin(t *testing.T) {
	for _, c := range []struct {
		scenario, twin string
		app            stack.App
		want           []ledger.Kind
	}{
		{"poison", "throws", With(QueueLedger, Throwing), []ledger.Kind{"collateral"}},
		{"poison", "has no DLQ", With(QueueLedger, NoDeadLetterQueue), []ledger.Kind{"snowball"}},
		{"mid-batch", "swallows", With(QueueLedger, Swallowing), []ledger.Kind{"lost", "retry-set"}},
		{"mid-batch", "carries on in FIFO", With(FIFOLedger, CarryingOn), []ledger.Kind{"order", "retry-set"}},
		{"duplicate-delivery", "has no guard", With(QueueLedger, Unconditional), []ledger.Kind{"duplicate"}},
		{"duplicate-delivery", "overwrites", With(AsyncLedger, Overwriting), []ledger.Kind{"order"}},
		{"resend", "keys on the message", With(QueueLedger, KeyedByMessageID), []ledger.Kind{"duplicate"}},
		{"overlap", "checks first", With(QueueLedger, CheckingFirst), []ledger.Kind{"duplicate"}},
		{"zero-concurrency", "has no destination", With(AsyncLedger, NoDestination), []ledger.Kind{"lost"}},
		{"replay", "keys on the replay", With(BusLedger, KeyedByReplayAndPayment), []ledger.Kind{"duplicate"}},
		{"sweep", "has no transaction", With(AsyncLedger, WithoutTransaction), []ledger.Kind{"duplicate", "lost"}},
		{"search", "overwrites", With(AsyncLedger, Overwriting), []ledger.Kind{"order"}},
		{"search", "keys on the date", With(QueueLedger, KeyedByDay), []ledger.Kind{"duplicate"}},
	} {
		t.Run(c.scenario+" "+c.twin, func(t *testing.T) {
			r := examine(t, c.app, only(c.scenario))
			if got := errorKinds(r); r.Verdict != ledger.Fail || !slices.Equal(got, c.want) {
				explain(t, r, "got %s with %v, want %v", r.Verdict, got, c.want)
			}
			if s := scenarioNamed(t, r, c.scenario); s.Verdict != ledger.Fail {
				t.Errorf("%s is %s", s.Name, s.Verdict)
			}
		})
	}
}

func TestADeniedDestinationWarnsAndFailsOnlyWhenStrict(t *testing.T) {
	o := only("destination-denied")
	r := examine(t, AsyncLedger, o)
	if l := scenarioNamed(t, r, "destination-denied").Ledger; r.Verdict != ledger.Pass || l.Lost != 1 || r.Findings[len(r.Findings)-1].Kind != ledger.KindCapture {
		explain(t, r, "want a pass with a capture warning and one lost item")
	}
	o.Strict = true
	if r := examine(t, AsyncLedger, o); r.Verdict != ledger.Fail {
		t.Errorf("strict verdict %s", r.Verdict)
	}
}

func TestWhatTheStackCannotFormIsSkippedWithTheReason(t *testing.T) {
	r := examine(t, FIFOLedger, only("overlap", "replay", "destination-denied"))
	for name, reason := range map[string]string{"overlap": "keeps them in order", "replay": "archive", "destination-denied": "asynchronous"} {
		if s := scenarioNamed(t, r, name); s.Verdict != ledger.Skipped || !strings.Contains(s.Reason, reason) {
			t.Errorf("%s: %+v", name, s)
		}
	}
}

func TestACleanRunThatFailsIsInconclusive(t *testing.T) {
	r := examine(t, With(QueueLedger, func(app *stack.App) { app.Stack.Functions[0].Env["ENTRIES_TABLE"] = "Elsewhere" }), Options{})
	if reason := scenarioNamed(t, r, "clean").Reason; r.Verdict != ledger.Inconclusive || !strings.Contains(reason, "Elsewhere") {
		explain(t, r, "want inconclusive, naming the table")
	}
	if s := scenarioNamed(t, r, "poison"); s.Verdict != ledger.Skipped {
		t.Errorf("poison is %s", s.Verdict)
	}
}

func TestAFaultThatNeverFiresIsInconclusive(t *testing.T) {
	s := schedule{Items: []int{0, 1}, Faults: []faults.Fault{faults.LoseReply().On("dynamodb:DeleteItem", "")}}
	r := Reproduce(t.Context(), shared, QueueLedger, Token{Scenario: "sweep", Schedule: s})
	if r.Verdict != ledger.Inconclusive || !strings.Contains(r.Scenarios[0].Reason, "never fired") {
		explain(t, r, "want inconclusive")
	}
}

func TestAnOverlapThatNeverFormsDoesNotHideAnEndlessRetry(t *testing.T) {
	app := With(QueueLedger, func(app *stack.App) {
		queue := app.Stack.Queue(app.Work[0].To)
		queue.DeadLetter, queue.MaxReceiveCount = "", 0
	})
	s := schedule{Items: []int{1, 3}, Faults: []faults.Fault{faults.Poison("pay-2"), faults.Overlap("pay-2", "pay-4")}}
	r := Reproduce(t.Context(), shared, app, Token{Scenario: searchScenario, Schedule: s})
	if !slices.Contains(errorKinds(r), ledger.KindSnowball) {
		explain(t, r, "want a snowball")
	}
}

func TestAnOverlapThatIsHeldUpRepeatsItsItemOnlyOnce(t *testing.T) {
	s := schedule{Items: []int{0, 3}, Faults: []faults.Fault{faults.ThrottleInvoke().Of("pay-1"), faults.Overlap("pay-4")}}
	s.Settings.Choices.MaxBatch = 1
	if r := Reproduce(t.Context(), shared, QueueLedger, Token{Scenario: searchScenario, Schedule: s}); errorKinds(r) != nil {
		explain(t, r, "want no error")
	}
}

func TestAnInterruptedGateIsNotAPass(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	r, err := Run(ctx, shared, QueueLedger, Options{Progress: func(text string) {
		if strings.HasPrefix(text, "faults") {
			cancel()
		}
	}})
	cancel()
	if err != nil || r.Verdict != ledger.Inconclusive {
		t.Fatalf("got %v, %v", r.Verdict, err)
	}
}

func TestAFindingIsShrunkStableAndReproducible(t *testing.T) {
	app := With(QueueLedger, KeyedByMessageID)
	var ids []string
	for seed := range int64(2) {
		r := examine(t, app, Options{Seed: seed, Scenarios: []string{"search"}, Runs: 8})
		f := r.Findings[0]
		token, err := ParseToken(f.Repro)
		if err != nil {
			t.Fatal(err)
		}
		if s := token.Schedule; f.Flaky || len(s.Items) != 1 || len(s.Faults) != 1 || s.Faults[0].Kind != "resend" || len(s.conditions()) != 0 {
			t.Errorf("not shrunk to one resend of one item: %+v", s)
		}
		again := Reproduce(t.Context(), shared, app, token)
		if again.Findings[0].ID != f.ID || !slices.EqualFunc(again.Findings[0].Story, f.Story, func(a, b ledger.Beat) bool { return a.Text == b.Text }) {
			explain(t, again, "the repro tells another story than %+v", f.Story)
		}
		if fixed := Reproduce(t.Context(), shared, QueueLedger, token); fixed.Verdict != ledger.Pass {
			explain(t, fixed, "the correct ledger fails the repro")
		}
		ids = append(ids, f.ID)
	}
	if ids[0] != ids[1] {
		t.Errorf("the id changed with the seed: %v", ids)
	}
}

func TestShardsMergeToTheWhole(t *testing.T) {
	app := With(AsyncLedger, ReturningEarly)
	o := Options{Seed: 3, Scenarios: []string{"sweep", "search"}, Runs: 6}
	whole := examine(t, app, o)
	var parts []*reports.Report
	for o.Shard, o.Shards = 1, 2; o.Shard <= o.Shards; o.Shard++ {
		parts = append(parts, examine(t, app, o))
	}
	merged, err := reports.Merge(parts...)
	if err != nil {
		t.Fatal(err)
	}
	if got, want := findingIDs(merged), findingIDs(whole); len(want) == 0 || !slices.Equal(got, want) {
		t.Errorf("merged %v, whole %v", got, want)
	}
	if got, want := scenarioNamed(t, merged, "search").Runs, scenarioNamed(t, whole, "search").Runs; got != want {
		t.Errorf("the shards ran %d combinations, and the whole %d", got, want)
	}
}

func TestABudgetEndsASearchWithNoCount(t *testing.T) {
	r := examine(t, QueueLedger, Options{Scenarios: []string{"search"}, Budget: time.Nanosecond})
	fixed := scenarioNamed(t, examine(t, QueueLedger, Options{Scenarios: []string{"search"}, Runs: NoRuns}), "search")
	if s := scenarioNamed(t, r, "search"); s.Verdict != ledger.Pass || s.Runs != fixed.Runs {
		t.Errorf("search: %+v", s)
	}
}

func TestSavedJournalsAreJudgedAgain(t *testing.T) {
	dir := t.TempDir()
	original := examine(t, With(QueueLedger, Unconditional), only("poison", "resend"))
	if err := reports.Save(dir, original); err != nil {
		t.Fatal(err)
	}
	r, err := reports.Load(dir)
	if err != nil {
		t.Fatal(err)
	}
	r.Findings = slices.DeleteFunc(r.Findings, func(f ledger.Finding) bool { return f.Kind == ledger.KindDuplicate })
	Rejudge(r)
	if !slices.Equal(findingIDs(r), findingIDs(original)) || len(r.Notes) != len(original.Notes) {
		explain(t, r, "want the findings %v back, and no new note", findingIDs(original))
	}
}

func TestSecretsOfTheAppAreKnown(t *testing.T) {
	app := stack.App{
		Stack: stack.Stack{Functions: []stack.Function{{Env: map[string]string{"API_KEY": "from-env", "TABLE": "Orders", "USE_TOKEN": "true", "PARTITION_KEY": "id"}}}},
		Stubs: []stack.Stub{
			{Match: "secretsmanager:GetSecretValue", Body: []byte(`{"Name":"db","SecretString":"{\"pin\":\"from-json\"}"}`)},
			{Match: "ssm:GetParameters", Body: []byte(`{"Parameters":[{"Value":"from-ssm"},{"Value":"https://pay.test"}]}`)},
			{Match: "GET https://rates.test", Body: []byte(`{"Value":"public"}`)},
			{Match: "POST https://login.test", Headers: map[string]string{"Authorization": "Bearer from-header"}, Body: []byte(`{"access_token":"from-body"}`)},
			{Match: "GET https://keys.test", Body: []byte(`{"stripe_key":"from-its-shape-0123"}`)},
			{Match: "kms:Decrypt", Body: []byte(`{"Plaintext":"ZnJvbS1rbXM="}`)},
		},
	}
	if got, want := secretsOf(app), []string{
		"from-env", "from-json", "from-ssm", "Bearer from-header", "from-header", "from-body", "from-its-shape-0123", "from-kms", "ZnJvbS1rbXM=",
	}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
