package aftermath_test

import (
	"context"
	"net/http"
	"sync/atomic"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	. "github.com/aftermath/aftermath"
	"github.com/aftermath/aftermath/faults"
	"github.com/aftermath/aftermath/fixtures"
	"github.com/aftermath/aftermath/internal/backend"
	"github.com/aftermath/aftermath/internal/embedded"
	"github.com/aftermath/aftermath/internal/spy"
	"github.com/aftermath/aftermath/internal/testenv"
	"github.com/aftermath/aftermath/stack"
)

func try(steps func(context.Context)) *spy.T {
	return spy.Run(func(t *spy.T) { steps(ForTest(t)) })
}

func sendA(ctx context.Context, options ...Option) *Run {
	run := Start(ctx, fixtures.QueueLedger, options...)
	run.Send(ctx, fixtures.Payments("A"))
	return run
}

// unstartable is a ledger whose handler exits before its first event.
func unstartable() stack.App {
	return fixtures.With(fixtures.QueueLedger, fixtures.Answering("no-such-shape"))
}

func TestRuns(t *testing.T) {
	// The subtests share the engine that this keeps open.
	Needs(ForTest(t))

	t.Run("each run has a server of its own, whose answers count", func(t *testing.T) {
		g, ctx := NewWithT(t), ForTest(t)
		var made atomic.Int32
		app := fixtures.QueueLedger
		app.Stubs = nil
		settle := func(ctx context.Context, status int) *Outcome {
			run := Start(ctx, app, Serve("receipts.test", func() http.Handler {
				made.Add(1)
				return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(status) })
			}))
			run.Send(ctx, fixtures.Payments("A"))
			return run.Settle(ctx)
		}
		g.Expect(settle(ctx, http.StatusOK)).To(HaveNoLostWork())
		g.Expect(made.Load()).To(BeNumerically(">", 1), "the clean runs have theirs")
		g.Expect(try(func(ctx context.Context) { settle(ctx, http.StatusBadGateway) }).Failure).To(ContainSubstring("fails with no fault injected"))
	})

	t.Run("a fault that never fired fails the test", func(t *testing.T) {
		g := NewWithT(t)
		idle := faults.Refuse().On("dynamodb:DeleteItem", "")
		for _, rest := range []func(context.Context, *Run){
			func(ctx context.Context, run *Run) { run.Settle(ctx); t.Error("Settle returned") },
			func(ctx context.Context, run *Run) { run.Watch(ctx, time.Minute) },
			func(ctx context.Context, run *Run) { run.Advance(ctx, time.Minute); run.Heal(ctx) },
		} {
			g.Expect(try(func(ctx context.Context) {
				run := sendA(ctx)
				run.Inject(faults.FailItem("A"), idle)
				rest(ctx, run)
			}).Failure).To(And(
				HavePrefix("inconclusive: a fault never fired: refuse on dynamodb:DeleteItem, once\n"), ContainSubstring("A  attempt 1"),
			))
		}
	})

	t.Run("a handler that cannot start gives no outcome", func(t *testing.T) {
		NewWithT(t).Expect(try(func(ctx context.Context) {
			run := Start(ctx, unstartable())
			run.Send(ctx, fixtures.Payments("A"))
			run.Settle(ctx)
		}).Failure).To(And(HavePrefix("inconclusive: "), ContainSubstring("unknown handler")))
	})

	t.Run("a handler that always outlasts its timeout gives no outcome", func(t *testing.T) {
		testenv.Need(t, "python3")
		app := fixtures.With(fixtures.AsyncLedger, func(app *stack.App) {
			consumer := app.Stack.Function("Consumer")
			app.Totals, consumer.Timeout = nil, time.Second
			consumer.Code = stack.Code{Runtime: "python3.13", Handler: "index.handler", Inline: `
import os, threading, urllib.request
def handler(event, context):
    threading.Event().wait(1.01)
    urllib.request.urlopen(os.environ["RECEIPTS_URL"], event["paymentId"].encode())`}
		})
		NewWithT(t).Expect(try(func(ctx context.Context) {
			run := Start(ctx, app)
			run.Send(ctx, fixtures.Payments("A", "B"))
			run.Settle(ctx)
		}).Failure).To(HavePrefix("inconclusive: Consumer took longer than its timeout"))
	})

	t.Run("restoring one function leaves the other at zero concurrency", func(t *testing.T) {
		g, ctx := NewWithT(t), ForTest(t)
		run := Start(ctx, fixtures.With(fixtures.BusLedger, fixtures.SecondConsumer))
		run.Inject(faults.ZeroConcurrency())
		run.Send(ctx, fixtures.Payments("A"))
		run.Settle(ctx)
		run.SetConcurrency(ctx, "Consumer", 5)
		run.Send(ctx, fixtures.Payments("A", "B")[1:])

		outcome := run.Settle(ctx)
		g.Expect(outcome.Held("FailedPayments")).To(HaveLen(1))
		g.Expect(outcome.Held("FailedRewards")).To(HaveLen(2))
	})

	t.Run("a cancelled context gives no outcome", func(t *testing.T) {
		NewWithT(t).Expect(try(func(ctx context.Context) {
			run := sendA(ctx)
			ctx, cancel := context.WithCancel(ctx)
			cancel()
			run.Settle(ctx)
		}).Failure).To(Equal("inconclusive: context canceled\n"))
	})

	t.Run("misuse is refused", func(t *testing.T) {
		app := fixtures.QueueLedger
		for says, steps := range map[string]func(context.Context){
			"Scenarios is an option of Search":    func(ctx context.Context) { Start(ctx, app, Scenarios("poison")) },
			"ColdStarts is an option of Start":    func(ctx context.Context) { Search(ctx, app, ColdStarts()) },
			`unknown scenario "typhoon"`:          func(ctx context.Context) { Search(ctx, app, Scenarios("typhoon")) },
			"Combinations cannot take -1":         func(ctx context.Context) { Search(ctx, app, Combinations(-1)) },
			"Concurrently cannot take -1":         func(ctx context.Context) { Start(ctx, app, Concurrently(-1)) },
			`"SQS-1" has no other reading`:        func(ctx context.Context) { Start(ctx, app, Assuming("SQS-1")) },
			"slow: needs a delay":                 func(ctx context.Context) { sendA(ctx).Inject(faults.Slow(0)) },
			`the stack has no function "Nobody"`:  func(ctx context.Context) { sendA(ctx).Inject(faults.Refuse().In("Nobody")) },
			"an item has no id":                   func(ctx context.Context) { sendA(ctx).Send(ctx, fixtures.Payments("")) },
			"Items cannot take -1":                func(ctx context.Context) { sendA(ctx).Items(-1) },
			"time cannot go back by 1s":           func(ctx context.Context) { sendA(ctx).Advance(ctx, -time.Second) },
			"a stability window must be longer":   func(ctx context.Context) { sendA(ctx).Watch(ctx, 0) },
			"reserved concurrency cannot be -1":   func(ctx context.Context) { sendA(ctx).SetConcurrency(ctx, "Consumer", -1) },
			`the stack has no function "Entries"`: func(ctx context.Context) { sendA(ctx).Captures("Entries") },
			`the stack has no queue "Entries"`:    func(ctx context.Context) { sendA(ctx).Peek(ctx, "Entries") },
			`the stack has no table "Payments"`:   func(ctx context.Context) { sendA(ctx).Settle(ctx).Rows("Payments") },
			`no item with the id "B"`:             func(ctx context.Context) { sendA(ctx).Settle(ctx).Calls("B", "") },
			"the stack has no resource":           func(ctx context.Context) { sendA(ctx).Redrive(ctx, "DLQ") },
		} {
			NewWithT(t).Expect(try(steps).Failure).To(HavePrefix("misuse: " + says))
		}
		NewWithT(t).Expect(func() { Start(t.Context(), app) }).To(PanicWith(ContainSubstring("aftermath.ForTest(t)")))
	})

	t.Run("the seed decides the ids", func(t *testing.T) {
		ctx := ForTest(t)
		id := func(options ...Option) string { return sendA(ctx, options...).Settle(ctx).Attempts("A")[0].MessageID }
		NewWithT(t).Expect(id()).To(And(Equal(id(Seed(1))), Not(Equal(id(Seed(2))))))
	})

	t.Run("a process is reused unless cold starts are asked for", func(t *testing.T) {
		ctx := ForTest(t)
		retryIsCold := func(options ...Option) bool {
			run := sendA(ctx, options...)
			run.Inject(faults.FailItem("A"))
			return run.Settle(ctx).Attempts("A")[1].Invocation.Cold
		}
		NewWithT(t).Expect([]bool{retryIsCold(), retryIsCold(ColdStarts())}).To(HaveExactElements(false, true))
	})

	t.Run("combinations add runs to a search", func(t *testing.T) {
		runs := func(n int) int {
			return Search(ForTest(t), fixtures.AsyncLedger, Scenarios("search"), Combinations(n)).Stats.Runs
		}
		NewWithT(t).Expect(runs(4)).To(BeNumerically(">", runs(0)))
	})

	t.Run("an outcome stays as it was when the run goes on", func(t *testing.T) {
		g, ctx := NewWithT(t), ForTest(t)
		run := sendA(ctx)
		run.Inject(faults.Poison("A"))
		before := run.Settle(ctx)
		run.Heal(ctx)
		run.Redrive(ctx)

		g.Expect(run.Settle(ctx).Rows("Entries")).To(HaveLen(1))
		g.Expect(before).To(And(HaveQuarantined("A"), HaveDelivered("A", 5)))
		g.Expect(before.Rows("Entries")).To(BeEmpty())
		g.Expect(before.Held("FailedPayments")).To(HaveLen(1))
	})

	t.Run("an alarm's changes have their times", func(t *testing.T) {
		ctx := ForTest(t)
		outcome := watchABC(ctx, 10*time.Minute, fixtures.QueueLedger, faults.FailItem("B"))
		minute := outcome.Journal.Start.Truncate(time.Minute)
		// CloudWatch looks back two more periods for a data point before it takes one as missing.
		NewWithT(t).Expect(outcome.Alarm("FailedPaymentsAlarm")).To(HaveExactElements(
			AlarmChange{At: minute.Add(time.Minute), State: "ALARM"}, AlarmChange{At: minute.Add(4 * time.Minute), State: "OK"},
		))
	})
}

// bare is the embedded backend, claiming no capability.
type bare struct{ backend.Backend }

func (bare) Lacks(c backend.Capability) string { return "it lacks " + string(c) }

func TestWhatABackendLacksSkips(t *testing.T) {
	backend.Register("bare", func(context.Context) (backend.Backend, error) { return bare{embedded.New()}, nil })
	t.Setenv("AFTERMATH_BACKEND", "bare")
	Needs(ForTest(t))

	for capability, steps := range map[backend.Capability]func(context.Context){
		backend.Scaling: func(ctx context.Context) { Needs(ctx, Scaling) },
		backend.Search:  func(ctx context.Context) { Search(ctx, fixtures.QueueLedger) },
		backend.Overlap: func(ctx context.Context) { sendA(ctx).Inject(faults.Poison("A"), faults.Overlap("A")) },
		backend.Metrics: func(ctx context.Context) { sendA(ctx).Settle(ctx).Metric("Consumer", "Throttles") },
		backend.ArchiveReplay: func(ctx context.Context) {
			Start(ctx, fixtures.BusLedger).StartReplay(ctx, Replay{Archive: "PaymentArchive"})
		},
	} {
		NewWithT(t).Expect(try(steps)).To(And(HaveField("SkipReason", "it lacks "+string(capability)), HaveField("Failure", "")))
	}
}

func TestABackendThatIsNotLinkedInIsNoSkip(t *testing.T) {
	t.Setenv("AFTERMATH_BACKEND", "localstack")
	NewWithT(t).Expect(try(func(ctx context.Context) { sendA(ctx) }).Failure).To(
		HavePrefix("inconclusive: the localstack backend is not linked in: import _ "))
}

func TestFaultsAreAimedAndBounded(t *testing.T) {
	g, ctx := NewWithT(t), ForTest(t)
	run := Start(ctx, fixtures.QueueLedger)
	run.Inject(
		faults.FailItem("A").Times(1),
		faults.LoseReply().Of("B").On("dynamodb:PutItem", "LastPayments"),
		faults.Outage("Entries").After(time.Minute).For(2*time.Minute),
	)
	run.Send(ctx, fixtures.Payments("A", "B"))

	outcome := run.Settle(ctx)
	g.Expect(outcome).To(Hold())
	g.Expect(outcome).To(HaveDelivered("A", 3))
	g.Expect(outcome).To(HaveDelivered("B", 1))
	g.Expect(outcome.Calls("B", "dynamodb:PutItem")).To(HaveLen(2))
}

var lockedLedger = faults.Define("locked-ledger", faults.Behaviour{
	Story:  "the ledger was closed for the night",
	Rarity: 3,
	OnCall: func(_ faults.Fault, c faults.Call) faults.Reaction {
		if c.Effect && c.Entry.Resource == "Entries" {
			return faults.Reaction{Answer: faults.Refused}
		}
		return faults.Reaction{}
	},
})

func TestAFaultOfYourOwn(t *testing.T) {
	g, ctx := NewWithT(t), ForTest(t)
	run := Start(ctx, fixtures.QueueLedger)
	run.Inject(lockedLedger.Of("B"))
	run.Send(ctx, fixtures.Payments("A", "B"))

	outcome := run.Settle(ctx)
	g.Expect(outcome).To(HaveQuarantined("B"))
	g.Expect(outcome.Journal.Story("B")).To(ContainElement(HaveField("Text", "the ledger was closed for the night")))
}
