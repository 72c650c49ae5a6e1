package deploy_test

import (
	"errors"
	"go/ast"
	"go/parser"
	"go/token"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/sqs"

	"github.com/aftermath/aftermath/internal/backend"
	"github.com/aftermath/aftermath/ledger"
	"github.com/aftermath/aftermath/localstack/internal/deploy"
	"github.com/aftermath/aftermath/stack"
)

func TestEveryCapabilityIsInTheTableAndTheManual(t *testing.T) {
	manual, err := os.ReadFile("../../../docs/backends.md")
	if err != nil {
		t.Fatal(err)
	}
	source, err := parser.ParseFile(token.NewFileSet(), "../../../internal/backend/capability.go", nil, 0)
	if err != nil {
		t.Fatal(err)
	}
	declared := 0
	for node := range ast.Preorder(source) {
		spec, ok := node.(*ast.ValueSpec)
		if !ok {
			continue
		}
		declared++
		name, _ := strconv.Unquote(spec.Values[0].(*ast.BasicLit).Value)
		reason, known := deploy.Capabilities[backend.Capability(name)]
		row := "| `" + name + "` | no | " + reason + " |"
		if reason == "" {
			row = "| `" + name + "` | yes |"
		}
		if !known || !strings.Contains(string(manual), row) {
			t.Errorf("%s: in the table: %t; the manual needs the row %s", name, known, row)
		}
	}
	if declared != len(deploy.Capabilities) {
		t.Errorf("%d capabilities are declared, and the table has %d", declared, len(deploy.Capabilities))
	}
}

func wantUnsupported(t *testing.T, err error, reason string) {
	t.Helper()
	if gap, ok := errors.AsType[*backend.UnsupportedError](err); !ok || !strings.Contains(gap.Reason, reason) {
		t.Errorf("got %v, want an UnsupportedError that says %q", err, reason)
	}
}

func TestDeployRefusesWhatLocalStackWouldIgnore(t *testing.T) {
	bucket, off, topic := asyncStack("Records", ""), asyncStack("", "Dead"), queueStack(false)
	bucket.Buckets = []stack.Bucket{{Resource: resource("Records")}}
	off.Functions[0].ReservedConcurrency = new(0)
	topic.Topics = []stack.Topic{{Resource: resource("News"), FIFO: true, Subscriptions: []stack.Subscription{{Destination: stack.Destination{To: "Jobs"}}}}}
	for reason, s := range map[string]stack.Stack{"no S3 destinations": bucket, "zero concurrency": off, "FIFO topics": topic} {
		_, err := deploy.NewBackend(nil, nil).Deploy(t.Context(), s, backend.Setup{})
		wantUnsupported(t, err, reason)
	}
}

func TestGapsAreNeverLosses(t *testing.T) {
	b, ctx := localStack(t), t.Context()
	next := func(r *story) error {
		_, err := r.Next(ctx, time.Time{})
		if len(r.lines) > 0 {
			t.Errorf("the observer heard %q", r.lines)
		}
		return err
	}

	r := deployOn(t, b, asyncStack("", "Dead"))
	wantUnsupported(t, r.SetConcurrency(ctx, "Fn", new(0)), "zero concurrency")
	wantUnsupported(t, r.Replay(ctx, backend.Replay{}), "StartReplay")
	wantUnsupported(t, r.Choose(backend.Choices{Shuffle: true}), "oldest message first")

	// With a mapping too, the gap is met only when an event comes.
	s := queueStack(false)
	s.Functions[0].Async.DeadLetter.To, s.Functions[0].ReservedConcurrency = "Dead", new(0)
	r = deployOn(t, b, s)
	r.send("Fn", "a")
	wantUnsupported(t, next(r), "zero concurrency")

	s = asyncStack("", "")
	s.Buses = []stack.Bus{{Resource: resource("ShopBus")}}
	s.Rules = []stack.Rule{{Resource: resource("All"), Bus: "ShopBus", Pattern: `{"source":["shop"]}`, Targets: []stack.Target{
		{ID: "t", Destination: stack.Destination{To: "Fn", Denied: true}, DeadLetter: stack.Destination{To: "Dead"}},
	}}}
	r = deployOn(t, b, s)
	r.send("ShopBus", "a")
	wantUnsupported(t, next(r), "no DLQs for EventBridge targets")

	r = deployOn(t, b, queueStack(false))
	r.send("Jobs", "a")
	_, err := r.Finish(ctx, r.next(), backend.Result{Ending: ledger.Succeeded, Payload: []byte("not JSON")})
	wantUnsupported(t, err, "ESM-12")

	// Two messages share a deduplication id, lawfully, and reach the DLQ together.
	s = queueStack(true)
	s.Queues[0].MaxReceiveCount = 1
	r = deployOn(t, b, s)
	for range 2 {
		r.send("Jobs", "a1")
		r.clock.AdvanceTo(r.clock.Now().Add(6 * time.Minute))
	}
	clear(r.origins)
	r.handle(r.next(), throw)
	_, err = r.Next(ctx, time.Time{})
	wantUnsupported(t, err, "FIFO-13")

	r = deployOn(t, b, queueStack(false))
	if _, err := sqsClient(r).DeleteQueue(ctx, &sqs.DeleteQueueInput{QueueUrl: aws.String(queue("Jobs").URL())}); err == nil {
		t.Error("DeleteQueue was passed on")
	}
	wantUnsupported(t, next(r), "sqs:DeleteQueue")
}

func TestRunsAreApartAndLeaveNothing(t *testing.T) {
	b := localStack(t)
	accounts := func() []string {
		var answer struct{ Accounts []string }
		if err := shared.Call(t.Context(), "runs", map[string]string{"lease": shared.Lease}, &answer); err != nil {
			t.Fatal(err)
		}
		return answer.Accounts
	}
	one, two := deployOn(t, b, queueStack(false)), deployOn(t, b, queueStack(false))
	one.send("Jobs", "a")
	two.send("Jobs", "b")
	held := one.next()
	two.drain(throw)
	one.handle(held, throw)
	if want := []string{"0s Fn gets a#1", "0s returns a"}; !slices.Equal(one.lines, want) || len(two.inventory()) != 1 {
		t.Errorf("got %q and %q", one.lines, two.lines)
	}

	one.next() // It is closed in the middle of an invocation.
	if got := accounts(); len(got) != 2 {
		t.Errorf("two runs have the accounts %q", got)
	}
	one.must(errors.Join(one.Close(), two.Close()))
	if left := accounts(); len(left) > 0 {
		t.Errorf("the accounts %q are left", left)
	}
}
