package embedded_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/aftermath/aftermath/internal/backend"
	"github.com/aftermath/aftermath/internal/embedded"
	"github.com/aftermath/aftermath/ledger"
	"github.com/aftermath/aftermath/stack"
)

// everyRoute has a way in through each kind of resource, and captures failures on each.
func everyRoute() stack.Stack {
	queue := func(name, dlq string, fifo bool) stack.Queue {
		return stack.Queue{Resource: resource(name), FIFO: fifo, Visibility: visibility, DeadLetter: dlq, MaxReceiveCount: 2}
	}
	async := function("async")
	async.Async.OnFailure = to("dlq")
	return stack.Stack{
		Functions: []stack.Function{function("fn"), async},
		Queues:    []stack.Queue{queue("q", "dlq", false), queue("dlq", "", false), queue(fifo, "dlq.fifo", true), queue("dlq.fifo", "", true)},
		Mappings:  []stack.Mapping{{Queue: "q", Function: "fn", Window: time.Second, PartialResponses: true}, {Queue: fifo, Function: "fn"}},
		Topics:    []stack.Topic{{Resource: resource("topic"), Subscriptions: []stack.Subscription{{Destination: to("q")}}}},
		Buses:     []stack.Bus{{Resource: resource("bus")}},
		Archives:  []stack.Archive{{Resource: resource("archive"), Bus: "bus"}},
		Rules: []stack.Rule{{Resource: resource("rule"), Bus: "bus", Pattern: everything, Targets: []stack.Target{
			{Destination: to("async"), DeadLetter: to("dlq"), Retries: 1},
		}}},
	}
}

// storm sends work by every route and ends its invocations at random. Then it heals, redrives and drains.
// It returns the ids that were given out, the origins that were acknowledged, and all payloads in order.
func storm(r *rig, dice *rand.Rand) (sent, done, payloads []string) {
	var running []*backend.Invocation
	finish := func(inv *backend.Invocation, ending ledger.Ending, response string) {
		payloads = append(payloads, string(inv.Payload))
		for i, returned := range must(r.Finish(ctx, inv, backend.Result{Ending: ending, Payload: []byte(response)})) {
			if !returned {
				done = append(done, inv.Messages[i].Origin)
			}
		}
	}
	for step := range 300 {
		switch roll := dice.IntN(20); {
		case roll < 7:
			sent = append(sent, must(r.Send(ctx, []backend.Submission{{
				To: []string{"q", fifo, "topic", "bus", "async"}[dice.IntN(5)], Group: fmt.Sprint(step % 3), DeduplicationID: fmt.Sprint(step),
				Body: `{"source":"shop","detail-type":"Order","detail":{}}`,
			}}))...)
		case roll < 12:
			running = append(running, r.startAll(time.Duration(dice.IntN(20))*time.Second)...)
		case roll == 12:
			r.Expect(r.SetConcurrency(ctx, []string{"fn", "async"}[dice.IntN(2)], new(dice.IntN(4)))).To(Succeed())
		case roll == 13:
			r.interrupt("async", dice.IntN(2) == 0)
		case len(running) > 0:
			i := dice.IntN(len(running))
			inv := running[i]
			running = slices.Delete(running, i, i+1)
			if roll == 14 {
				r.Expect(r.Repeat(ctx, inv, 0, r.clock.Now())).To(Succeed())
			}
			finish(inv, []ledger.Ending{ledger.Succeeded, ledger.Errored, ledger.Throttled}[dice.IntN(3)], naming(inv.Messages[0].ID))
		}
	}
	for _, inv := range running {
		finish(inv, ledger.TimedOut, "{}")
	}
	r.Expect([]error{r.SetConcurrency(ctx, "fn", nil), r.SetConcurrency(ctx, "async", nil)}).To(HaveEach(Succeed()))
	r.interrupt("async", false)
	r.wait(time.Hour)
	for range 2 {
		for inv := r.next(); inv != nil; inv = r.next() {
			finish(inv, ledger.Succeeded, "null")
		}
		must(r.Redrive(ctx, must(r.Inventory(ctx))))
	}
	return sent, done, payloads
}

func TestNoWorkVanishesAndASeedRepeats(t *testing.T) {
	for seed := range uint64(40) {
		run := func() []string {
			r, dice := deploy(t, everyRoute()), rand.New(rand.NewPCG(seed, 0))
			r.Expect(r.Choose(backend.Choices{
				Shuffle: seed%3 == 1, Reverse: seed%3 == 2, ShortBatches: seed%2 == 1,
				Alternatives: slices.DeleteFunc(slices.Clone(embedded.Alternatives), func(string) bool { return dice.IntN(3) > 0 }),
			})).To(Succeed())
			sent, done, payloads := storm(r, dice)
			r.Expect(r.Inventory(ctx)).To(BeEmpty(), "seed %d", seed)
			r.Expect(slices.Compact(slices.Sorted(slices.Values(done)))).To(Equal(slices.Sorted(slices.Values(sent))), "seed %d", seed)
			return payloads
		}
		if first, second := run(), run(); !slices.Equal(first, second) {
			t.Errorf("seed %d gave two different runs", seed)
		}
	}
}
