package orders_test

import (
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	. "github.com/aftermath/aftermath"
	"github.com/aftermath/aftermath/faults"
	"github.com/aftermath/aftermath/stack"
)

func TestOrders(t *testing.T) { RunSuite(t, "Orders") }

var _ = Describe("The consumer", func() {
	var app stack.App
	BeforeEach(func() {
		var err error
		app, err = Load(".") // template.yaml and aftermath.yaml
		Expect(err).NotTo(HaveOccurred())
	})

	It("retries only the order that fails", func(ctx SpecContext) {
		run := Start(ctx, app)
		run.Inject(faults.FailItem("o-2"))
		run.Send(ctx, run.Items(3)) // o-1, o-2 and o-3

		outcome := run.Settle(ctx)
		Expect(outcome).To(HaveNoLostWork())
		Expect(outcome).To(HaveNoDuplicateEffects())
		Expect(outcome).To(HaveRetrySet("o-2"))
	})

	It("survives every fault", func(ctx SpecContext) {
		Expect(Search(ctx, app)).To(Hold())
	})
})
