package drill

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/aftermath/aftermath/internal/drill/builtin"
	"github.com/aftermath/aftermath/stack"
)

const leftOver = "No later step deals with"

func planOf(t *testing.T, d *Drill) string {
	var text strings.Builder
	NewWithT(t).Expect(d.WritePlan(&text)).To(Succeed())
	return text.String()
}

func TestTheBuiltInPlansLeaveNothingBehind(t *testing.T) {
	for _, name := range builtin.Names() {
		NewWithT(t).Expect(planOf(t, parse(t, edited(t, name)))).NotTo(Or(ContainSubstring(leftOver), ContainSubstring("too soon")))
	}
}

func TestThePlanSaysWhereWorkLands(t *testing.T) {
	const off = "containment: [{at: 1m, setConcurrency: {function: Book, reserved: 0}}]\n"
	for text, want := range map[string]string{
		script(async, off): `no try at all \(CONC-3\), and lands in BookFailures\.\s+Back by: a redrive of BookFailures`,
		script(async, off+"recovery: [{restoreConcurrency: Book}]"):          leftOver + `\s+work in BookFailures`,
		script(async, off+"recovery: [{redrive: BookFailures}]"):             `too soon(?s:.*)zero concurrency on Book`,
		script(async, outage+"recovery: [{at: 5m, redrive: BookFailures}]"):  `too soon(?s:.*)work in BookFailures`,
		script(async, outage+"recovery: [{at: 9m, moveTask: BookFailures}]"): `SQS refuses this`,
		script(async, endless):                             `a fault with no end`,
		script(queued, off):                                `each throttled receive counts(?s:.*)after 3 receives lands in DeadPayments`,
		script(queued, "containment: [{purge: Payments}]"): `LOST: nothing brings it back`,
		script(queued, "containment: [{updateMapping: {queue: Payments, enabled: no}}]"): leftOver + `\s+the disabled mapping of Payments`,
		edited(t, "poison-snowball"):              `until retention deletes it after 96h`,
		edited(t, "blocked-fifo-group"):           `poison of pay-0031(?s:.*)group waits behind it`,
		edited(t, "blocked-shard"):                `blocks its shard of Payments until it expires after 24h(?s:.*)a redrive of FailedBatches within 24h`,
		edited(t, bused):                          `tried 3 times, is refused by BookFailures, and is LOST(?s:.*)a replay of ShopArchive`,
		edited(t, bused, ", rules: [ToBook]", ""): `Book \(by ToBook\) and Receipts \(by ToReceipts\)`,
	} {
		NewWithT(t).Expect(planOf(t, parse(t, text))).To(MatchRegexp(want))
	}

	d := parse(t, script(async, off))
	d.app.Stack.Functions[0].Async.OnFailure = stack.Destination{}
	NewWithT(t).Expect(planOf(t, d)).To(MatchRegexp(`finds no DLQ .* LOST: nothing brings it back`))
}
