package suites_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	. "github.com/aftermath/aftermath"
	"github.com/aftermath/aftermath/faults"
	"github.com/aftermath/aftermath/fixtures"
	"github.com/aftermath/aftermath/ledger"
	"github.com/aftermath/aftermath/stack"
)

var _ = Describe("A batch response", func() {
	failB := func(ctx SpecContext, app stack.App, options ...Option) *Outcome {
		run := Start(ctx, app, options...)
		run.Inject(faults.FailItem("B"))
		run.Send(ctx, fixtures.Payments("A", "B", "C", "D"))
		return run.Settle(ctx)
	}

	It("returns the messages that it names (ESM-10)", Label("Q3", "Q4"), func(ctx SpecContext) {
		outcome := failB(ctx, fixtures.QueueLedger)

		Expect(outcome).To(HaveNoFindings())
		Expect(outcome.Journal.RetrySets()).To(Equal([][]string{{"B"}}))
		Expect(outcome.Attempts("B")).To(comeAfter(0, 125))
		Expect(outcome).To(HaveCompletedInOrder("A", "C", "D", "B"))
	})

	It("is ignored without ReportBatchItemFailures, and they are deleted (ESM-9)", Label("Q3"), twin, func(ctx SpecContext) {
		app := fixtures.With(fixtures.QueueLedger, fixtures.NoPartialResponses)
		Expect(Lint(app)).To(BreakRule("no-partial-responses"))

		outcome := failB(ctx, app)
		attempt := outcome.Attempts("B")[0]
		Expect(attempt.Invocation.Response).To(ContainSubstring(attempt.MessageID))
		Expect(outcome).To(HaveRetrySet())
		Expect(outcome).To(HaveLedger(ledger.Ledger{Expected: 4, Completed: 3, Lost: 1}))
		Expect(findings(outcome)).To(ConsistOf("error lost B", "error retry-set B"))
		Expect(finding(outcome, ledger.KindRetrySet).Fix).To(ContainSubstring("ReportBatchItemFailures"))
	})

	Context("in another shape", Label("Q4"), twin, func() {
		answering := func(shape string) stack.App { return fixtures.With(fixtures.QueueLedger, fixtures.Answering(shape)) }
		deletesAll := func(outcome *Outcome) {
			GinkgoHelper()
			Expect(outcome).To(HaveRetrySet())
			Expect(outcome).To(HaveLost("B"))
			Expect(findings(outcome)).To(ConsistOf("error lost B", "error retry-set B"))
		}
		returnsAll := func(outcome *Outcome) {
			GinkgoHelper()
			Expect(outcome).To(HaveRetrySet("A", "B", "C", "D"))
			Expect(outcome).To(HaveLedger(ledger.Ledger{Expected: 4, Completed: 4, Repeated: 4}))
			Expect(findings(outcome)).To(ConsistOf("warning retry-set A C D"))
		}

		DescribeTable("is a complete success (ESM-11)",
			func(ctx SpecContext, shape string) { deletesAll(failB(ctx, answering(shape))) },
			EntryDescription("%s"),
			Entry(nil, "empty-list"), Entry(nil, "null-list"), Entry(nil, "empty-object"), Entry(nil, "null"),
		)

		DescribeTable("is a complete failure (ESM-12)",
			func(ctx SpecContext, change fixtures.Change, needs ...Capability) {
				Needs(ctx, needs...)
				returnsAll(failB(ctx, fixtures.With(fixtures.QueueLedger, change)))
			},
			Entry("invalid JSON", fixtures.Answering("invalid-json"), responseShapes),
			Entry("an empty id", fixtures.Answering("empty-id")),
			Entry("a null id", fixtures.Answering("null-id")),
			Entry("an id under the wrong key", fixtures.Answering("wrong-key")),
			Entry("an unknown id", fixtures.Answering("receipt-handle")),
			Entry("a function error", fixtures.Throwing),
		)

		DescribeTable("is unspecified, and wrong on either reading (ESM-13)",
			func(ctx SpecContext, shape string) {
				Needs(ctx, responseShapes)
				deletesAll(failB(ctx, answering(shape)))
				returnsAll(failB(ctx, answering(shape), Assuming("ESM-13")))
			},
			EntryDescription("%s"),
			Entry(nil, "status-code"), Entry(nil, "capitals"), Entry(nil, "string"),
			Entry(nil, "number"), Entry(nil, "array"), Entry(nil, "nothing"),
		)

		It("fails the batch when its list holds plain ids (ESM-13)", func(ctx SpecContext) {
			Needs(ctx, responseShapes)
			returnsAll(failB(ctx, answering("plain-ids")))
		})

		It("may or may not fail the batch when it names an id twice (ESM-13)", func(ctx SpecContext) {
			Needs(ctx, responseShapes)
			Expect(failB(ctx, answering("id-twice"))).To(HaveRetrySet("B"))
			returnsAll(failB(ctx, answering("id-twice"), Assuming("ESM-13")))
		})
	})
})
