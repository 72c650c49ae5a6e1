package suites_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	. "github.com/aftermath/aftermath"
	"github.com/aftermath/aftermath/fixtures"
	"github.com/aftermath/aftermath/ledger"
)

var _ = Describe("A search", Label("search"), func() {
	It("finds no fault that breaks the ledger", func(ctx SpecContext) {
		Expect(Search(ctx, fixtures.QueueLedger)).To(Hold())
	})

	It("finds the one lost reply that a ledger with no transaction cannot survive", twin, func(ctx SpecContext) {
		report := Search(ctx, fixtures.With(fixtures.QueueLedger, fixtures.WithoutTransaction), Scenarios("sweep"))

		Expect(report).To(HaveFinding(ledger.KindDuplicate))
		Expect(report.Findings).To(ContainElement(And(
			HaveField("Kind", ledger.KindDuplicate),
			HaveField("Items", HaveLen(1)),
			HaveField("Faults", HaveExactElements(And(HavePrefix("lose-reply"), ContainSubstring("dynamodb:UpdateItem Accounts")))),
		)))
	})
})
