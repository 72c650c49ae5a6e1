package aftermath_test

import (
	"context"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	. "github.com/aftermath/aftermath"
	"github.com/aftermath/aftermath/faults"
	"github.com/aftermath/aftermath/fixtures"
	"github.com/aftermath/aftermath/internal/signals"
	"github.com/aftermath/aftermath/ledger"
	"github.com/aftermath/aftermath/reports"
	"github.com/aftermath/aftermath/stack"
)

// complaints returns what Gomega says of To and of NotTo. It says nothing of one that passes.
func complaints(actual any, matcher OmegaMatcher) (to, notTo string) {
	NewGomega(func(message string, _ ...int) { to = message }).Expect(actual).To(matcher)
	NewGomega(func(message string, _ ...int) { notTo = message }).Expect(actual).NotTo(matcher)
	return to, notTo
}

func watchABC(ctx context.Context, window time.Duration, app stack.App, injected ...faults.Fault) *Outcome {
	run := Start(ctx, fixtures.With(app, fixtures.AlarmOn("Payments", "FailedPayments")))
	run.Inject(injected...)
	run.Send(ctx, fixtures.Payments("A", "B", "C"))
	run.Advance(ctx, window)
	return run.Watch(ctx, time.Second)
}

func TestMatchers(t *testing.T) {
	ctx := ForTest(t)
	var (
		correct     = fixtures.QueueLedger
		failReceipt = faults.Refuse().Of("B").On("POST", fixtures.Receipts)
		clean       = watchABC(ctx, time.Hour, correct)
		retried     = watchABC(ctx, time.Hour, correct, failReceipt)
		pending     = watchABC(ctx, time.Minute, correct, failReceipt)
		quarantined = watchABC(ctx, time.Hour, correct, faults.Poison("B"))
		lost        = watchABC(ctx, time.Hour, fixtures.With(correct, fixtures.NoPartialResponses), failReceipt)
		doubled     = watchABC(ctx, time.Hour, fixtures.With(correct, fixtures.Unconditional), failReceipt)
		warned      = watchABC(ctx, time.Hour, correct, faults.Outage(fixtures.Receipts))
	)

	// Each matcher is given an outcome that satisfies it and one that does not, with what it must say of each.
	for _, c := range []struct {
		matcher     OmegaMatcher
		expectation string
		yes         *Outcome
		ofYes       string
		no          *Outcome
		ofNo        string
	}{
		{Hold(), "hold", warned, "no finding stands against that", doubled, "there is the finding duplicate for B"},
		{HaveNoFindings(), "have no findings", retried, "no finding stands against that", warned, "there is the warning collateral for A, B, C"},
		{HaveFinding(ledger.KindDuplicate), "have the finding duplicate", doubled, "there is the finding duplicate for B", retried, "there is no finding"},
		{HaveFinding(ledger.KindCollateral, "A"), "have the finding collateral for A", warned, "there is the warning collateral for A, B, C", doubled, "there is the finding duplicate for B"},
		{HaveWarning(ledger.KindCollateral), "have the warning collateral", warned, "there is the warning collateral for A, B, C", clean, "there is no finding"},
		{HaveNoLostWork(), "have no lost work", quarantined, "the run lost nothing", lost, "the run lost B"},
		{HaveNoDuplicateEffects(), "have no duplicate effects", retried, "the run duplicated the effects of nothing", doubled, "the run duplicated the effects of B"},
		{HaveRetrySet("B"), "retry B", retried, "a batch returned B", warned, "a batch returned A, B, C"},
		{HaveRetrySet("C", "B", "A"), "retry C, B, A", warned, "a batch returned A, B, C", clean, "no batch returned anything"},
		{HaveRetrySet(), "retry nothing", clean, "no batch returned anything", retried, "a batch returned B"},
		{HaveCompletedInOrder("B", "C"), "complete B, C in that order", clean, "the run completed B, C", retried, "the run completed C, B"},
		{HaveCompletedInOrder("A", "B"), "complete A, B in that order", retried, "the run completed A, B", lost, "the run completed A"},
		{HaveCompleted("C", "A"), "have C, A completed", lost, "the ledger has A, C completed", clean, "the ledger has A, B, C completed"},
		{HaveQuarantined("B"), "have B quarantined", quarantined, "the ledger has B quarantined", lost, "the ledger has nothing quarantined"},
		{HavePending("B"), "have B pending", pending, "the ledger has B pending", quarantined, "the ledger has nothing pending"},
		{HaveLost("B"), "have B lost", lost, "the ledger has B lost", pending, "the ledger has nothing lost"},
		{HaveDelivered("B", 2), "deliver B 2 times", retried, "its deliveries came to 2", quarantined, "its deliveries came to 5"},
		{HaveLedger(ledger.Ledger{Expected: 3, Completed: 3}), "have the ledger 3 expected = 3 completed + 0 quarantined + 0 pending + 0 filtered + 0 lost; 0 repeated",
			clean, "it is 3 expected = 3 completed", retried, "it is 3 expected = 3 completed + 0 quarantined + 0 pending + 0 filtered + 0 lost; 1 repeated"},
		{CloseTheLedger(), "close the ledger", retried, "it closes", quarantined, "B did not complete"},
		{CloseTheLedger(), "close the ledger", clean, "it closes", doubled, "there is the finding duplicate for B"},
		{HaveMetric("Consumer", "Payments/FailedPayments", 5), "match the sum of Payments/FailedPayments for Consumer", quarantined, "it is 5", retried, "it is 1"},
		{HaveMetricPeak("Consumer", "Payments/FailedPayments", BeNumerically(">", 1)), "match the peak of Payments/FailedPayments for Consumer", warned, "it is 3", quarantined, "it is 1"},
		{HaveFiredAlarm("FailedPaymentsAlarm"), "fire the alarm FailedPaymentsAlarm", retried, "it fired after 53s", clean, "it never fired"},
	} {
		t.Run(c.expectation, func(t *testing.T) {
			g := NewWithT(t)
			explained := And(ContainSubstring("\nStory:\n"), ContainSubstring("attempt 1: delivered to Consumer"), ContainSubstring("\nLedger: 3 expected (600) = "))

			to, notTo := complaints(c.yes, c.matcher)
			g.Expect(to).To(BeEmpty())
			g.Expect(notTo).To(And(HavePrefix("Expected not to "+c.expectation+", but "+c.ofYes), explained))

			to, notTo = complaints(c.no, c.matcher)
			g.Expect(to).To(And(HavePrefix("Expected to "+c.expectation+", but "+c.ofNo), explained))
			g.Expect(notTo).To(BeEmpty())

			for _, outcome := range []Outcome{*c.yes, *c.no} {
				outcome.Doubts = []string{"the run never came to rest"}
				for _, matcher := range []OmegaMatcher{c.matcher, Not(c.matcher)} {
					to, notTo = complaints(&outcome, matcher)
					g.Expect([]string{to, notTo}).To(HaveEach(HavePrefix("inconclusive: the run never came to rest")))
				}
			}
			for _, wrong := range []any{"B", (*Outcome)(nil), &Outcome{}, (*reports.Report)(nil), &reports.Report{}} {
				to, notTo = complaints(wrong, c.matcher)
				g.Expect([]string{to, notTo}).To(HaveEach(HavePrefix("misuse: this matcher takes")))
			}
		})
	}

	t.Run("a near miss does not match", func(t *testing.T) {
		g := NewWithT(t)
		g.Expect(doubled).NotTo(Or(HaveFinding(ledger.KindDuplicate, "A", "B"), HaveWarning(ledger.KindDuplicate)))
		amounts := ledger.Amounts{Expected: "600", Completed: "400", Lost: "200"}
		g.Expect(lost).To(HaveLedger(ledger.Ledger{Expected: 3, Completed: 2, Lost: 1, Amounts: &amounts}))
		amounts.Completed, amounts.Lost = "500", "100"
		g.Expect(lost).NotTo(HaveLedger(ledger.Ledger{Expected: 3, Completed: 2, Lost: 1, Amounts: &amounts}))
	})

	t.Run("the story follows the item in question through every attempt", func(t *testing.T) {
		message, _ := complaints(doubled, HaveNoDuplicateEffects())
		_, story, _ := strings.Cut(message, "Story:")
		NewWithT(t).Expect(story).To(And(
			MatchRegexp(`(?s)B  attempt 1: .*Entries \{"entryId":"B"\}: landed.*! B  the call was refused.*returned to Payments`+
				`.*125\.\d\ds   B  attempt 2: .*Entries \{"entryId":"B"\}: landed.*deleted from Payments.*B +completed +2 +200`),
			Not(ContainSubstring("A  attempt")),
		))
	})

	t.Run("a slip satisfies neither form", func(t *testing.T) {
		empty := Start(ctx, correct).Settle(ctx)
		async := Start(ctx, fixtures.AsyncLedger).Settle(ctx)
		for _, c := range []struct {
			outcome *Outcome
			matcher OmegaMatcher
			says    string
		}{
			{clean, HaveRetrySet("b"), `no item with the id "b" was sent`},
			{clean, HaveLost("D"), `no item with the id "D" was sent`},
			{clean, HaveDelivered("D", 0), `no item with the id "D" was sent`},
			{clean, HaveFinding(ledger.KindLost, "D"), `no item with the id "D" was sent`},
			{clean, HaveCompletedInOrder("A", "A"), `ids must be unique`},
			{clean, HaveCompletedInOrder(), `HaveCompletedInOrder needs the ids`},
			{clean, HaveFinding("lots"), `there is no kind of finding "lots"`},
			{clean, BreakRule(""), `BreakRule needs the name of a rule`},
			{clean, HaveLedger(ledger.Ledger{Expected: 3, Completed: 2}), `no ledger can be`},
			{clean, HaveMetric("Consumer", "Error", 0), `Consumer has no metric "Error"`},
			{clean, HaveMetric("Consumers", "Errors", 0), `the stack has no function, queue, rule or topic "Consumers"`},
			{clean, HaveMetric("Consumer", "Errors", "none"), `Expected a number`},
			{clean, HaveFiredAlarm("Pager"), `the stack has no alarm "Pager"`},
			{empty, CloseTheLedger(), `a ledger closes only after a stability window`},
			{empty, Hold(), `no item was sent`},
			{empty, HaveNoLostWork(), `no item was sent`},
			{empty, HaveNoDuplicateEffects(), `no item was sent`},
			{async, HaveRetrySet(), `a retry set is part of a queue's batch`},
		} {
			to, notTo := complaints(c.outcome, c.matcher)
			NewWithT(t).Expect([]string{to, notTo}).To(HaveEach(HavePrefix("misuse: " + c.says)))
		}
	})

	t.Run("a message stays short, and an id stays text", func(t *testing.T) {
		items := append(fixtures.Traffic(30), fixtures.PaymentsTo("acct-2", "red\u202e")...)
		run := Start(ctx, correct)
		run.Send(ctx, items)
		message, _ := complaints(run.Settle(ctx), HaveLost("red\u202e"))
		g := NewWithT(t)
		g.Expect(message).To(And(MatchRegexp(`place\n  red\\u202e +completed`), ContainSubstring("and 11 more items"), Not(ContainSubstring("\u202e"))))

		_, message = complaints(run.Settle(ctx), Hold())
		g.Expect(message).To(MatchRegexp(`and \d+ more steps`))
	})

	t.Run("a search", func(t *testing.T) {
		g := NewWithT(t)
		broken := fixtures.With(correct, fixtures.Unconditional)
		report := Search(ctx, broken, Scenarios("resend"))
		to, notTo := complaints(report, Hold())
		g.Expect(to).To(And(
			HavePrefix("Expected to hold, but there is the finding duplicate for pay-"), ContainSubstring("under:  resend of pay-"),
			ContainSubstring("attempt 2: delivered"), ContainSubstring("aftermath repro "), ContainSubstring("\nLedger: "),
		))
		g.Expect(notTo).To(BeEmpty())

		accepted := []stack.Acceptance{{ID: report.Findings[0].ID, Reason: "known", Expires: time.Now().AddDate(0, 0, 2)}}
		report.Accept(accepted, time.Now())
		g.Expect(report).To(And(Hold(), Not(HaveNoFindings())))
		report.Accept(accepted, time.Now().AddDate(0, 0, 4))
		g.Expect(report).NotTo(Hold())

		to, notTo = complaints(Search(ctx, unstartable(), Scenarios("poison")), Hold())
		g.Expect([]string{to, notTo}).To(HaveEach(HavePrefix("inconclusive: clean: ")))
	})
}

func TestMatchersTakeLint(t *testing.T) {
	g := NewWithT(t)
	advised := Lint(fixtures.With(fixtures.QueueLedger, fixtures.Visibility(time.Minute)))
	g.Expect(advised).To(And(Hold(), HaveWarning(ledger.KindConfig), BreakRule("visibility-margin")))

	to, notTo := complaints(advised, BreakRule("no-dead-letter-queue"))
	g.Expect(to).To(HavePrefix("Expected to break the rule no-dead-letter-queue, but there is the warning config (visibility-margin)."))
	g.Expect(notTo).To(BeEmpty())
}

func TestAValueUnderSeveralDimensionSetsCountsOnce(t *testing.T) {
	ctx := ForTest(t)
	outcome := sendA(ctx).Settle(ctx)
	outcome.Journal.Metrics = signals.FromLogs("Consumer", outcome.Journal.End, []string{
		`{"_aws":{"Timestamp":1,"CloudWatchMetrics":[{"Namespace":"Shop/Till","Dimensions":[["service"],[]],` +
			`"Metrics":[{"Name":"Paid"}]}]},"service":"till","Paid":[1,2]}`,
	})
	NewWithT(t).Expect(outcome).To(HaveMetric("Consumer", "Shop/Till/Paid", 3))
}
