package aftermath_test

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/onsi/gomega"

	"github.com/aftermath/aftermath"
	"github.com/aftermath/aftermath/faults"
	"github.com/aftermath/aftermath/fixtures"
)

// The second of four payments fails once, in the middle of a FIFO batch.
func Example() {
	ctx, g, end := newTest() // In a test: aftermath.ForTest(t) and gomega.NewWithT(t).
	defer end()

	run := aftermath.Start(ctx, fixtures.FIFOLedger)
	run.Inject(faults.FailItem("B").Times(1))
	run.Send(ctx, fixtures.Payments("A", "B", "C", "D"))

	outcome := run.Settle(ctx)
	g.Expect(outcome).To(aftermath.HaveRetrySet("B", "C", "D"))
	g.Expect(outcome).To(aftermath.Hold())

	for _, line := range outcome.Ledger.Items {
		fmt.Println(line.ID, line.Fate, "on attempt", line.Attempts)
	}
	// Output:
	// A completed on attempt 1
	// B completed on attempt 2
	// C completed on attempt 2
	// D completed on attempt 2
}

func ExampleLoad() {
	app, err := aftermath.Load("testdata/orders") // The folder of template.yaml and aftermath.yaml.
	if err != nil {
		panic(err)
	}
	fmt.Println("work enters at", app.Work[0].To)

	// An app is plain data, so a spec may change it.
	app.Stack.Queue("Orders").Visibility = time.Second
	for _, finding := range aftermath.Lint(app) {
		fmt.Println(finding.Severity, finding.Rule)
	}
	// Output:
	// work enters at Orders
	// error visibility-below-timeout
}

// A search finds the fault for you. This ledger has no guard against a second delivery.
func ExampleSearch() {
	ctx, _, end := newTest() // In a test: aftermath.ForTest(t).
	defer end()

	app := fixtures.With(fixtures.QueueLedger, fixtures.Unconditional)
	report := aftermath.Search(ctx, app, aftermath.Scenarios("duplicate-delivery"))

	// A spec would say Expect(report).To(Hold()), which prints each finding with its story.
	finding := report.Findings[0]
	fmt.Println(report.Verdict, finding.Kind, "in", finding.Resource)
	fmt.Println(finding.Faults)
	// Output:
	// fail duplicate in Accounts
	// [duplicate-delivery of pay-2 in Consumer, once]
}

// An invariant is a rule of your own, which every run of a search must keep.
func ExampleInvariant() {
	ctx, g, end := newTest() // In a test: aftermath.ForTest(t) and gomega.NewWithT(t).
	defer end()

	receipts := aftermath.Invariant("every entry has one receipt", func(g gomega.Gomega, outcome *aftermath.Outcome) {
		g.Expect(outcome.Writes(fixtures.Receipts)).To(gomega.HaveLen(len(outcome.Rows("Entries"))))
	})
	report := aftermath.Search(ctx, fixtures.QueueLedger, receipts, aftermath.Scenarios("mid-batch"))
	g.Expect(report).To(aftermath.Hold())

	fmt.Println(report.Verdict)
	// Output: pass
}

// An incident from start to end: a poison payment is quarantined, the cause is fixed, and it is sent again.
func ExampleRun_Redrive() {
	ctx, g, end := newTest() // In a test: aftermath.ForTest(t) and gomega.NewWithT(t).
	defer end()

	run := aftermath.Start(ctx, fixtures.QueueLedger)
	run.Inject(faults.Poison("B"))
	run.Send(ctx, fixtures.Payments("A", "B", "C"))
	g.Expect(run.Settle(ctx)).To(aftermath.HaveQuarantined("B"))

	run.Heal(ctx)
	fmt.Println("redriven:", run.Redrive(ctx, "FailedPayments"))
	run.Settle(ctx)
	g.Expect(run.Watch(ctx, 15*time.Minute)).To(aftermath.CloseTheLedger())
	// Output: redriven: 1
}

func ExampleAttempt_Logs() {
	ctx, _, end := newTest() // In a test: aftermath.ForTest(t).
	defer end()

	run := aftermath.Start(ctx, fixtures.QueueLedger)
	run.Inject(faults.FailItem("A"))
	run.Send(ctx, fixtures.Payments("A"))

	retry := run.Settle(ctx).Attempts("A")[1]
	fmt.Println(retry.Age.Round(time.Second), retry.Logs())
	// Output: 2m5s [payment A recorded]
}

// newTest stands in for the test or spec that an example lacks.
func newTest() (ctx context.Context, g gomega.Gomega, end func()) {
	t := &exampleT{}
	return aftermath.ForTest(t), gomega.NewGomega(func(message string, _ ...int) { panic(message) }), func() {
		for _, cleanup := range slices.Backward(t.cleanups) {
			cleanup()
		}
	}
}

type exampleT struct{ cleanups []func() }

func (t *exampleT) Cleanup(f func()) { t.cleanups = append(t.cleanups, f) }
func (*exampleT) Helper()            {}
func (*exampleT) Failed() bool       { return false }
func (*exampleT) Skipped() bool      { return false }
func (*exampleT) Error(args ...any)  { panic(fmt.Sprint(args...)) }
func (*exampleT) Fatal(args ...any)  { panic(fmt.Sprint(args...)) }
func (*exampleT) Skip(args ...any)   { panic(fmt.Sprint(args...)) }
