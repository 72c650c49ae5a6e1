package orders_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	. "github.com/aftermath/aftermath"
	"github.com/aftermath/aftermath/faults"
	"github.com/aftermath/aftermath/stack"
)

// Each of these ends in another way, for the reports to show.
var _ = Describe("Unhappy:", Label("unhappy"), func() {
	var broken stack.App
	BeforeEach(func() {
		var err error
		broken, err = Load(".")
		Expect(err).NotTo(HaveOccurred())
		broken.Stack.Mappings[0].PartialResponses = false
	})
	failSecond := func(ctx SpecContext) *Outcome {
		run := Start(ctx, broken)
		run.Inject(faults.FailItem("o-2"))
		run.Send(ctx, run.Items(3))
		return run.Settle(ctx)
	}

	It("fails", func(ctx SpecContext) { Expect(failSecond(ctx)).To(HaveNoLostWork()) })

	It("expects its findings", func(ctx SpecContext) { Expect(failSecond(ctx)).To(HaveLost("o-2")) })

	It("has an idle fault", func(ctx SpecContext) {
		run := Start(ctx, broken)
		run.Inject(faults.Outage("http://elsewhere.test/*"))
		run.Send(ctx, run.Items(1))
		Expect(run.Settle(ctx)).To(Hold())
	})

	It("misuses a matcher, with a description", func(ctx SpecContext) {
		Expect(failSecond(ctx)).To(HaveLost("o-9"), "the ninth order")
	})

	It("is skipped", func(ctx SpecContext) {
		Expect(Search(ctx, broken, Scenarios("replay"))).To(Hold())
	})
})
