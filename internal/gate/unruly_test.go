package gate

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aftermath/aftermath/faults"
	. "github.com/aftermath/aftermath/fixtures"
	"github.com/aftermath/aftermath/internal/backend"
	"github.com/aftermath/aftermath/internal/engine"
	"github.com/aftermath/aftermath/internal/testenv"
	"github.com/aftermath/aftermath/ledger"
	"github.com/aftermath/aftermath/reports"
	"github.com/aftermath/aftermath/stack"
)

// scripted is AsyncLedger with a handler of these Python statements. book() makes its one effect.
func scripted(t *testing.T, statements string, changes ...Change) stack.App {
	testenv.Need(t, "python3")
	app := With(AsyncLedger, changes...)
	app.Totals = nil
	app.Stack.Function("Consumer").Code = stack.Code{Runtime: "python3.13", Handler: "index.handler", Inline: `
import os, threading, time, urllib.request
def handler(event, context):
    def book():
        urllib.request.urlopen(urllib.request.Request("` + Receipts + `", event["paymentId"].encode(), {"Idempotency-Key": event["paymentId"]}))
    ` + strings.ReplaceAll(statements, "\n", "\n    ")}
	return app
}

func examineWith(t *testing.T, options engine.Options, app stack.App, o Options) *reports.Report {
	options.Backend = backend.Embedded
	e, err := engine.New(t.Context(), options)
	if err != nil {
		t.Fatal(err)
	}
	defer e.Close()
	r, err := Run(t.Context(), e, app, o)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func TestAHandlerThatHangsIsInconclusive(t *testing.T) {
	for name, statements := range map[string]string{
		"waits":               "threading.Event().wait()",
		"naps":                "while True: time.sleep(1e-8)",
		"waits after a fault": "try: book()\nexcept OSError: threading.Event().wait()",
	} {
		t.Run(name, func(t *testing.T) {
			r := examineWith(t, engine.Options{Watchdog: 400 * time.Millisecond}, scripted(t, statements), only("poison"))
			hung := slices.ContainsFunc(r.Scenarios, func(s reports.Scenario) bool { return strings.Contains(s.Reason, "it hangs") })
			if r.Verdict != ledger.Inconclusive || !hung {
				explain(t, r, "want inconclusive, as it hangs")
			}
		})
	}
}

func TestAHandlerThatAlwaysOutlastsItsTimeoutIsNoPass(t *testing.T) {
	app := scripted(t, "threading.Event().wait(0.06)\nbook()", func(app *stack.App) { app.Stack.Functions[0].Timeout = 50 * time.Millisecond })
	if r := examine(t, app, only("clean")); !strings.Contains(strings.Join(r.Doubts, ""), "longer than its timeout") {
		explain(t, r, "want a doubt")
	}
}

func TestAFindingThatDoesNotShowAgainIsFlakyAndStillFails(t *testing.T) {
	// It swallows the first three refusals of the whole gate: enough to be found and shrunk.
	count := filepath.Join(t.TempDir(), "count")
	app := scripted(t, `try: book()
except OSError:
    with open(os.environ["COUNT"], "a") as count:
        if count.write("x") and count.tell() > 3: raise`)
	// The code's own folder is the one place under /tmp that its processes share.
	consumer := app.Stack.Function("Consumer")
	if err := os.WriteFile(filepath.Join(filepath.Dir(count), "index.py"), []byte(consumer.Code.Inline), 0o644); err != nil {
		t.Fatal(err)
	}
	consumer.Code.Inline, consumer.Code.Dir, consumer.Env["COUNT"] = "", filepath.Dir(count), count
	r := examine(t, app, only("mid-batch"))
	if f := r.Findings[0]; r.Verdict != ledger.Fail || f.Kind != ledger.KindLost || !f.Flaky {
		explain(t, r, "want a flaky loss")
	}
}

func TestAnErrorThatOnlyShrinkingShowsIsKept(t *testing.T) {
	// A process that has dropped a malformed body, which is a warning, drops all that follows.
	app := scripted(t, `global spoilt
if "paymentId" not in event: spoilt = True
if "spoilt" not in globals(): book()`)
	g := newGate(t.Context(), shared, app, Options{})
	st := g.playClean(0)
	st.name = "poison"
	s := st.schedule()
	s.Items, s.Settings.ColdStarts = []int{malformed, 0}, true
	if st.require(s); st.verdict != ledger.Pass {
		t.Fatalf("before shrinking: %s", st.verdict)
	}
	if r := g.conclude(&reports.Report{}, []*stage{st}); r.Verdict != ledger.Fail {
		explain(t, r, "want the loss")
	}
}

func TestACommandKeepsItsOwnClock(t *testing.T) {
	app := With(AsyncLedger, func(app *stack.App) {
		app.Totals = nil
		app.Stack.Functions[0].Code = stack.Code{Command: []string{testenv.Need(t, "python3"), "-c", `
import json, os, time
from urllib.request import Request, urlopen
api = "http://%s/2018-06-01/runtime/invocation/" % os.environ["AWS_LAMBDA_RUNTIME_API"]
def locks(operation, **body):
    headers = {"X-Amz-Target": "DynamoDB_20120810." + operation, "Content-Type": "application/x-amz-json-1.0"}
    urlopen(Request(os.environ["AWS_ENDPOINT_URL"], json.dumps(dict(body, TableName="Locks")).encode(), headers))
while True:
    event = urlopen(api + "next")
    assert int(event.headers["Lambda-Runtime-Deadline-Ms"]) > time.time() * 1000
    payment, now = json.load(event)["paymentId"], time.time()
    key = {"paymentId": {"S": payment}}
    locks("PutItem", Item=dict(key, lapses={"N": str(now + 50)}), ConditionExpression="attribute_not_exists(lapses) OR lapses < :now",
          ExpressionAttributeValues={":now": {"N": str(now)}})
    urlopen(Request("` + Receipts + `", payment.encode(), {"Idempotency-Key": payment}))
    locks("DeleteItem", Key=key)
    urlopen(api + event.headers["Lambda-Runtime-Aws-Request-Id"] + "/response", b"null")`}}
	})
	// By the machine's clock, this day's deadlines have passed.
	e, err := engine.New(t.Context(), engine.Options{Backend: backend.Embedded, Day: time.Now().AddDate(0, 0, -2)})
	if err != nil {
		t.Fatal(err)
	}
	defer e.Close()
	replay := func(all ...faults.Fault) *reports.Report {
		return Reproduce(t.Context(), e, app, Token{Scenario: "sweep", Schedule: schedule{Items: []int{1}, Faults: all}})
	}
	if r := replay(); r.Verdict != ledger.Pass {
		explain(t, r, "want a pass")
	}
	if r := replay(faults.CrashAfter().On("dynamodb:PutItem", "Locks")); r.Verdict != ledger.Inconclusive || !strings.Contains(r.Scenarios[0].Reason, "--real-time") {
		explain(t, r, "want inconclusive, since its lock cannot lapse")
	}
}

func TestInRealTimeAHandlerKeepsTheMachinesClock(t *testing.T) {
	// A new file bears the machine's time, whatever the handler's own clock says.
	app := scripted(t, `open("/tmp/now", "w").close()
assert abs(os.stat("/tmp/now").st_mtime - time.time()) < 3600
book()`)
	for realTime, want := range map[bool]ledger.Verdict{false: ledger.Inconclusive, true: ledger.Pass} {
		options := engine.Options{RealTime: realTime, Day: time.Now().AddDate(0, 0, -2)}
		if r := examineWith(t, options, app, only("clean")); r.Verdict != want {
			explain(t, r, "with real time %t, want %s", realTime, want)
		}
	}
}

func TestEachSampleForOneQueueKeepsItsOwnAttributes(t *testing.T) {
	testenv.Need(t, "python3")
	app := With(QueueLedger, func(app *stack.App) {
		app.Totals, app.Work = nil, append(app.Work, app.Work[0])
		app.Work[0].Attributes, app.Work[1].Attributes = map[string]string{"kind": "charge"}, map[string]string{"kind": "refund"}
		app.Stack.Functions[0].Code = stack.Code{Runtime: "python3.13", Handler: "index.handler", Inline: `
import json, urllib.request
def handler(event, context):
    for record in event["Records"]:
        guarded = record["messageAttributes"]["kind"]["stringValue"] == "charge"
        headers = {"Idempotency-Key": json.loads(record["body"])["paymentId"]} if guarded else {}
        urllib.request.urlopen(urllib.request.Request("` + Receipts + `", record["body"].encode(), headers))`}
	})
	if r := examine(t, app, only("resend")); !slices.Equal(errorKinds(r), []ledger.Kind{ledger.KindDuplicate}) {
		explain(t, r, "want the duplicate refund")
	}
}

func TestAFilterThatTurnsAwayTheAimedItemIsInconclusive(t *testing.T) {
	app := With(BusLedger, func(app *stack.App) { app.Stack.Rules[0].Pattern = `{"detail":{"seq":[1]}}` })
	if r := examine(t, app, Options{}); r.Verdict != ledger.Inconclusive || !strings.Contains(scenarioNamed(t, r, "clean").Reason, "filter") {
		explain(t, r, "want inconclusive, naming the filter")
	}
}

func TestExcusingACleanRunsFindingIsNoPass(t *testing.T) {
	r := examine(t, With(QueueLedger, func(app *stack.App) { app.Totals[0].Table = "Locks" }), Options{})
	if r.Verdict != ledger.Fail || scenarioNamed(t, r, "sweep").Verdict != ledger.Skipped {
		explain(t, r, "want a clean run that fails")
	}
	baseline := *r
	if r.Compare(&baseline); r.Verdict != ledger.Inconclusive {
		explain(t, r, "want inconclusive, as no fault was tried")
	}
}

func TestAScenarioSkippedForOneEntryOfTheWorkSaysSo(t *testing.T) {
	app := With(BusLedger, func(app *stack.App) { app.Work = append(app.Work, AsyncLedger.Work...) })
	if r := examine(t, app, only("replay")); !slices.Contains(r.Notes, "Not run in replay: entry 2 of the work, for Consumer, as no archive takes this work.") {
		explain(t, r, "want a note")
	}
}

func TestAnOddButWellFormedTokenIsRunOrRefused(t *testing.T) {
	const ages = time.Duration(1 << 62)
	for _, s := range []schedule{
		{Work: -1, Items: []int{0}},
		{Items: []int{malformed, malformed}, Faults: []faults.Fault{faults.Poison(), faults.Resend(malformedID, 0)}},
		{Items: []int{0, 0}, Faults: []faults.Fault{faults.Overlap("pay-1", "pay-1"), faults.Overlap("nobody")}, Settings: engine.Settings{Turns: []int{-3, 9}, Parallel: -1}},
		{Items: []int{0}, Replay: "Nowhere"},
		{Items: []int{0}, Faults: []faults.Fault{faults.Slow(ages), faults.Outage("Entries").After(ages).For(ages)}},
		{Items: []int{0}, Settings: engine.Settings{Choices: backend.Choices{MaxBatch: -1}}},
	} {
		token, err := ParseToken(Token{Scenario: "clean", Schedule: s}.String())
		if err != nil {
			t.Fatal(err)
		}
		if r := Reproduce(t.Context(), shared, QueueLedger, token); r.Verdict == ledger.Pass {
			explain(t, r, "%+v passes", s)
		}
	}
}
