package engine

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/aftermath/aftermath/internal/backend"
	"github.com/aftermath/aftermath/internal/host"
	"github.com/aftermath/aftermath/internal/reconcile"
	"github.com/aftermath/aftermath/ledger"
	"github.com/aftermath/aftermath/stack"
)

// What the journal keeps of one invocation's output.
const (
	maxResponseBytes = 2048
	maxLogLines      = 60
	maxLogLineBytes  = 1000
	// loggedItems is how many items of a clean run keep the logs of invocations that succeeded.
	loggedItems = 100
)

// invoker takes each delivery through its handler's calls and sleeps to its end.
type invoker struct {
	*scene
	aims     *aims
	retries  *retries
	injector *injector
	crew     *crew

	running []*invocation
	// deferred were taken from the backend in search of an overlap, and have not begun.
	deferred []*backend.Invocation
}

// invocation is a delivery that has begun.
type invocation struct {
	*backend.Invocation
	function *stack.Function
	// index is its place in the journal.
	index    int
	items    []string
	attempts map[string]int
	deadline time.Time

	worker      *worker
	attribution *reconcile.Attribution
	// struck records which faults have hit which items here.
	struck map[strike]bool
	// slowedBy is the fault that cost it time, which is then to blame for a timeout.
	slowedBy *injection
	// silence is the real time since its last call, which sleeps do not end, and busy all that it has taken.
	silence, busy time.Duration

	// It goes on by resume, at due. inCall is set when that is only to release a call.
	due          time.Time
	resume       func(context.Context) error
	inCall       bool
	waitingSince int
}

func (iv *invoker) begin(ctx context.Context, delivery *backend.Invocation) error {
	inv := iv.enter(delivery)
	if iv.settings.ExpireRows {
		iv.world.Tables().ExpireRows()
	}
	if err := iv.aims.study(iv.injector.injected); err != nil {
		return err
	}
	throttled, err := iv.injector.disturb(ctx, inv)
	if err != nil {
		return err
	}
	if throttled {
		return iv.finish(ctx, inv, ledger.Throttled, nil)
	}
	if iv.recursesTooDeep(inv) {
		return iv.finish(ctx, inv, ledger.Errored, []byte(recursionError))
	}
	if inv.worker, iv.journal.Invocations[inv.index].Cold, err = iv.crew.hire(ctx, inv.function, len(iv.running) == 1); err != nil {
		inv.worker = nil
		return err
	}
	inv.worker.last = inv
	inv.attribution = reconcile.Attribute(iv.aims.footprints, &iv.names, iv.item, inv.Function, inv.items)
	payload := inv.Payload
	if iv.variant == reconcile.Recounted {
		payload = bytes.ReplaceAll(payload, []byte(`"ApproximateReceiveCount":"1"`), []byte(`"ApproximateReceiveCount":"2"`))
	}
	iv.subject.usage.invocations.Add(1)
	inv.worker.process.SetTime(iv.Now())
	deadline := inv.deadline
	if inv.worker.ownClock {
		// By the machine's clock, the run's deadline may have passed hours ago.
		deadline = time.Now().Add(inv.function.Timeout)
	}
	inv.worker.process.Invoke(host.Invocation{RequestID: inv.RequestID, Payload: payload, Deadline: deadline})
	return iv.await(ctx, inv)
}

// enter puts a delivery in the journal and among the running.
func (iv *invoker) enter(delivery *backend.Invocation) *invocation {
	function := iv.app.Stack.Function(delivery.Function)
	inv := &invocation{
		Invocation: delivery, function: function, index: len(iv.journal.Invocations),
		attempts: map[string]int{}, deadline: iv.Now().Add(function.Timeout),
	}
	record := ledger.Invocation{
		Seq: iv.nextSeq(), Start: iv.Now(), Function: function.ID, RequestID: delivery.RequestID, From: delivery.Source,
		Overlapped: len(iv.running) > 0, Attempts: make([]ledger.Attempt, len(delivery.Messages)),
	}
	if delivery.Source.Acknowledges == ledger.ByDeletion {
		record.Queue = delivery.Source.Resource
	}
	for i, m := range delivery.Messages {
		items := iv.itemsOf(m)
		if items != nil {
			iv.names.Add(m.ID, items)
		}
		record.Attempts[i] = ledger.Attempt{
			Items: items, Unasked: m.Unasked, MessageID: m.ID, Origin: m.Origin, ReceiveCount: m.ReceiveCount, Group: m.Group,
		}
		for _, id := range items {
			if inv.attempts[id] == 0 {
				inv.items = append(inv.items, id)
				inv.attempts[id] = iv.retries.countAttempt(id, delivery, m)
			}
		}
	}
	for _, other := range iv.running {
		iv.journal.Invocations[other.index].Overlapped = true
	}
	iv.journal.Invocations = append(iv.journal.Invocations, record)
	iv.running = append(iv.running, inv)
	return inv
}

// await lets the handler compute until it next needs the run.
func (iv *invoker) await(ctx context.Context, inv *invocation) error {
	patience := iv.subject.engine.options.Watchdog
	if iv.subject.engine.RealTime() {
		patience += inv.function.Timeout
	}
	started := time.Now()
	next, err := iv.crew.listen(ctx, inv.worker, patience-inv.silence)
	waited := time.Since(started)
	inv.silence, inv.busy = inv.silence+waited, inv.busy+waited
	if err == nil {
		err = iv.advanceTo(ctx, iv.Now())
	}
	switch {
	case errors.Is(err, errSilent) || next.event.Kind == host.Sleeping && inv.silence > patience:
		logs := trimLogs(inv.worker.process.Logs())
		return fmt.Errorf("%s made no call and gave no answer for %s of real time: it hangs, spins, or waits for something that the tap cannot see%s",
			inv.Function, patience, strings.Join(append([]string{""}, logs[max(0, len(logs)-10):]...), "\n  "))
	case err != nil:
		return err
	case iv.subject.engine.RealTime() && !iv.Now().Before(inv.deadline):
		return iv.timeOut(ctx, inv)
	case next.request != nil:
		return iv.hold(ctx, inv, next.request)
	}
	switch event := next.event; event.Kind {
	case host.Responded:
		return iv.finish(ctx, inv, ledger.Succeeded, event.Payload)
	case host.Failed:
		return iv.finish(ctx, inv, ledger.Errored, event.Payload)
	case host.Sleeping:
		iv.pause(inv, event.Until, func(ctx context.Context) error {
			inv.worker.process.SetTime(iv.Now())
			event.Wake()
			return iv.await(ctx, inv)
		})
		return nil
	default:
		if err := iv.subject.engine.ctx.Err(); err != nil {
			return err
		}
		return iv.finish(ctx, inv, ledger.Crashed, event.Payload)
	}
}

// pause holds an invocation until a simulated time, or times it out if its deadline comes first.
func (iv *invoker) pause(inv *invocation, until time.Time, resume func(context.Context) error) {
	if !until.Before(inv.deadline) {
		until, resume = inv.deadline, func(ctx context.Context) error { return iv.timeOut(ctx, inv) }
	}
	inv.due, inv.resume, inv.inCall, inv.waitingSince = until, resume, false, iv.nextSeq()
}

func (iv *invoker) timeOut(ctx context.Context, inv *invocation) error {
	if inv.slowedBy != nil {
		iv.record(ledger.Event{Kind: ledger.Hit, Items: inv.items, Function: inv.Function, Fault: inv.slowedBy.Kind, Detail: "the function ran out of time"})
	}
	message := fmt.Sprintf("Task timed out after %.2f seconds", inv.function.Timeout.Seconds())
	return iv.finish(ctx, inv, ledger.TimedOut, lambdaError(inv, "Sandbox.Timedout", message)) // RT-6
}

func (iv *invoker) crash(ctx context.Context, inv *invocation) error {
	return iv.finish(ctx, inv, ledger.Crashed, lambdaError(inv, "Runtime.ExitError", "Runtime exited with error: signal: killed")) // RT-7
}

func lambdaError(inv *invocation, errorType, message string) []byte {
	payload, _ := json.Marshal(map[string]string{"errorType": errorType, "errorMessage": "RequestId: " + inv.RequestID + " Error: " + message})
	return payload
}

func (iv *invoker) finish(ctx context.Context, inv *invocation, ending ledger.Ending, payload []byte) error {
	iv.running = slices.DeleteFunc(iv.running, func(other *invocation) bool { return other == inv })
	record := &iv.journal.Invocations[inv.index]
	record.EndSeq, record.End, record.Ending = iv.nextSeq(), iv.Now(), ending
	record.Response = strings.ToValidUTF8(string(payload[:min(len(payload), maxResponseBytes)]), "")

	if w := inv.worker; w != nil {
		logs := w.process.Logs()
		if iv.variant == "" || ending != ledger.Succeeded || len(iv.journal.Items) <= loggedItems {
			record.Logs, record.Raised = trimLogs(w.sites.InLogs(logs, false)), w.sites.Raised(logs)
		}
		if iv.variant == "" && len(iv.journal.Items) <= loggedItems && !slices.Equal(logs, record.Logs) {
			record.FullLogs = w.sites.InLogs(logs, true)
		}
		iv.measure(record, logs)
		if iv.variant != "" && !record.Cold && ending == ledger.Succeeded {
			iv.subject.usage.timeClean(inv.function, inv.busy)
		}
		if reusable := ending == ledger.Succeeded || ending == ledger.Errored; reusable && !iv.settings.ColdStarts {
			iv.crew.idle = append(iv.crew.idle, w)
		} else {
			w.process.Kill()
		}
	}

	returned, err := iv.deployment.Finish(ctx, inv.Invocation, backend.Result{Ending: ending, Payload: payload})
	if err != nil {
		return err
	}
	// Snapshots of the journal share the old slice.
	record.Attempts = slices.Clone(record.Attempts)
	for i := range record.Attempts {
		record.Attempts[i].Returned = returned[i]
	}
	iv.retries.countReturns(inv, record.Attempts)
	iv.flush()
	return nil
}

func trimLogs(lines []string) []string {
	lines = slices.Clone(lines[max(0, len(lines)-maxLogLines):])
	for i, line := range lines {
		if len(line) > maxLogLineBytes {
			lines[i] = strings.ToValidUTF8(line[:maxLogLineBytes], "") + "…"
		}
	}
	return lines
}
