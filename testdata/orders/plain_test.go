package orders_test

import (
	"testing"
	"time"

	"github.com/onsi/gomega"

	"github.com/aftermath/aftermath"
	"github.com/aftermath/aftermath/faults"
)

func TestMain(m *testing.M) { aftermath.Main(m) }

func TestRecovery(t *testing.T) {
	g, ctx := gomega.NewWithT(t), aftermath.ForTest(t)
	app, err := aftermath.Load(".")
	g.Expect(err).NotTo(gomega.HaveOccurred())

	run := aftermath.Start(ctx, app)
	run.Inject(faults.Poison("o-2"))
	run.Send(ctx, run.Items(3))
	g.Expect(run.Settle(ctx)).To(aftermath.HaveQuarantined("o-2"))

	run.Heal(ctx)
	run.Redrive(ctx, "FailedOrders")
	run.Settle(ctx)
	g.Expect(run.Watch(ctx, 15*time.Minute)).To(aftermath.CloseTheLedger())
}
