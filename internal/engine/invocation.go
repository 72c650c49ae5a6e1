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
	"github.com/aftermath/aftermath/internal/signals"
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

func (r *Run) begin(ctx context.Context, delivery *backend.Invocation) error {
	inv := r.enter(delivery)
	if r.settings.ExpireRows {
		r.world.Tables().ExpireRows()
	}
	if err := r.study(); err != nil {
		return err
	}
	throttled, err := r.disturb(ctx, inv)
	if err != nil {
		return err
	}
	if throttled {
		return r.finish(ctx, inv, ledger.Throttled, nil)
	}
	if inv.worker, r.journal.Invocations[inv.index].Cold, err = r.hire(ctx, inv.function); err != nil {
		inv.worker = nil
		return err
	}
	inv.worker.last = inv
	inv.attribution = reconcile.Attribute(r.footprints, &r.names, inv.Function, inv.items)
	payload := inv.Payload
	if r.variant == reconcile.Recounted {
		payload = bytes.ReplaceAll(payload, []byte(`"ApproximateReceiveCount":"1"`), []byte(`"ApproximateReceiveCount":"2"`))
	}
	r.subject.usage.invocations.Add(1)
	inv.worker.process.SetTime(r.Now())
	deadline := inv.deadline
	if inv.worker.ownClock {
		// By the machine's clock, the run's deadline may have passed hours ago.
		deadline = time.Now().Add(inv.function.Timeout)
	}
	inv.worker.process.Invoke(host.Invocation{RequestID: inv.RequestID, Payload: payload, Deadline: deadline})
	return r.await(ctx, inv)
}

// enter puts a delivery in the journal and among the running.
func (r *Run) enter(delivery *backend.Invocation) *invocation {
	function := r.app.Stack.Function(delivery.Function)
	inv := &invocation{
		Invocation: delivery, function: function, index: len(r.journal.Invocations),
		attempts: map[string]int{}, deadline: r.Now().Add(function.Timeout),
	}
	record := ledger.Invocation{
		Seq: r.nextSeq(), Start: r.Now(), Function: function.ID, RequestID: delivery.RequestID, From: delivery.Source,
		Overlapped: len(r.running) > 0, Attempts: make([]ledger.Attempt, len(delivery.Messages)),
	}
	if delivery.Source.Acknowledges == ledger.ByDeletion {
		record.Queue = delivery.Source.Resource
	}
	for i, m := range delivery.Messages {
		items := r.itemsOf(m)
		if items != nil {
			r.names.Add(m.ID, items)
		}
		record.Attempts[i] = ledger.Attempt{Items: items, MessageID: m.ID, Origin: m.Origin, ReceiveCount: m.ReceiveCount, Group: m.Group}
		for _, id := range items {
			if inv.attempts[id] == 0 {
				inv.items = append(inv.items, id)
				inv.attempts[id] = r.countAttempt(id, delivery, m)
			}
		}
	}
	for _, other := range r.running {
		r.journal.Invocations[other.index].Overlapped = true
	}
	r.journal.Invocations = append(r.journal.Invocations, record)
	r.running = append(r.running, inv)
	return inv
}

// await lets the handler compute until it next needs the run.
func (r *Run) await(ctx context.Context, inv *invocation) error {
	patience := r.subject.engine.options.Watchdog
	if r.subject.engine.RealTime() {
		patience += inv.function.Timeout
	}
	started := time.Now()
	next, err := r.listen(ctx, inv.worker, patience-inv.silence)
	waited := time.Since(started)
	inv.silence, inv.busy = inv.silence+waited, inv.busy+waited
	if err == nil {
		err = r.advanceTo(ctx, r.Now())
	}
	switch {
	case errors.Is(err, errSilent) || next.event.Kind == host.Sleeping && inv.silence > patience:
		logs := trimLogs(inv.worker.process.Logs())
		return fmt.Errorf("%s made no call and gave no answer for %s of real time: it hangs, spins, or waits for something that the tap cannot see%s",
			inv.Function, patience, strings.Join(append([]string{""}, logs[max(0, len(logs)-10):]...), "\n  "))
	case err != nil:
		return err
	case r.subject.engine.RealTime() && !r.Now().Before(inv.deadline):
		return r.timeOut(ctx, inv)
	case next.request != nil:
		return r.hold(ctx, inv, next.request)
	}
	switch event := next.event; event.Kind {
	case host.Responded:
		return r.finish(ctx, inv, ledger.Succeeded, event.Payload)
	case host.Failed:
		return r.finish(ctx, inv, ledger.Errored, event.Payload)
	case host.Sleeping:
		r.pause(inv, event.Until, func(ctx context.Context) error {
			inv.worker.process.SetTime(r.Now())
			event.Wake()
			return r.await(ctx, inv)
		})
		return nil
	default:
		if err := r.subject.engine.ctx.Err(); err != nil {
			return err
		}
		return r.finish(ctx, inv, ledger.Crashed, event.Payload)
	}
}

// pause holds an invocation until a simulated time, or times it out if its deadline comes first.
func (r *Run) pause(inv *invocation, until time.Time, resume func(context.Context) error) {
	if !until.Before(inv.deadline) {
		until, resume = inv.deadline, func(ctx context.Context) error { return r.timeOut(ctx, inv) }
	}
	inv.due, inv.resume, inv.inCall, inv.waitingSince = until, resume, false, r.nextSeq()
}

func (r *Run) timeOut(ctx context.Context, inv *invocation) error {
	if inv.slowedBy != nil {
		r.record(ledger.Event{Kind: ledger.Hit, Items: inv.items, Function: inv.Function, Fault: inv.slowedBy.Kind, Detail: "the function ran out of time"})
	}
	message := fmt.Sprintf("Task timed out after %.2f seconds", inv.function.Timeout.Seconds())
	return r.finish(ctx, inv, ledger.TimedOut, lambdaError(inv, "Sandbox.Timedout", message)) // RT-6
}

func (r *Run) crash(ctx context.Context, inv *invocation) error {
	return r.finish(ctx, inv, ledger.Crashed, lambdaError(inv, "Runtime.ExitError", "Runtime exited with error: signal: killed")) // RT-7
}

func lambdaError(inv *invocation, errorType, message string) []byte {
	payload, _ := json.Marshal(map[string]string{"errorType": errorType, "errorMessage": "RequestId: " + inv.RequestID + " Error: " + message})
	return payload
}

func (r *Run) finish(ctx context.Context, inv *invocation, ending ledger.Ending, payload []byte) error {
	r.running = slices.DeleteFunc(r.running, func(other *invocation) bool { return other == inv })
	record := &r.journal.Invocations[inv.index]
	record.EndSeq, record.End, record.Ending = r.nextSeq(), r.Now(), ending
	record.Response = strings.ToValidUTF8(string(payload[:min(len(payload), maxResponseBytes)]), "")

	if w := inv.worker; w != nil {
		logs := w.process.Logs()
		if r.variant == "" || ending != ledger.Succeeded || len(r.journal.Items) <= loggedItems {
			record.Logs = trimLogs(w.sites.InLogs(logs, false))
		}
		if r.variant == "" && len(r.journal.Items) <= loggedItems && !slices.Equal(logs, record.Logs) {
			record.FullLogs = w.sites.InLogs(logs, true)
		}
		r.measure(record, logs)
		if r.variant != "" && !record.Cold && ending == ledger.Succeeded {
			r.subject.usage.timeClean(inv.function, inv.busy)
		}
		if reusable := ending == ledger.Succeeded || ending == ledger.Errored; reusable && !r.settings.ColdStarts {
			r.idle = append(r.idle, w)
		} else {
			w.process.Kill()
		}
	}

	returned, err := r.deployment.Finish(ctx, inv.Invocation, backend.Result{Ending: ending, Payload: payload})
	if err != nil {
		return err
	}
	// Snapshots of the journal share the old slice.
	record.Attempts = slices.Clone(record.Attempts)
	for i := range record.Attempts {
		record.Attempts[i].Returned = returned[i]
	}
	r.countReturns(inv, record.Attempts)
	r.flush()
	return nil
}

// measure publishes what Lambda would (MET-1), and the handler's own embedded metrics (MET-7).
func (r *Run) measure(inv *ledger.Invocation, logs []string) {
	if r.variant != "" {
		return
	}
	lambda := func(name string, value float64) {
		r.metric(ledger.Metric{At: inv.Start, Namespace: "AWS/Lambda", Name: name, Resource: inv.Function, Value: value})
	}
	failures := 1.0
	if inv.Ending == ledger.Succeeded {
		failures = 0
	}
	lambda("Invocations", 1)
	lambda("Errors", failures)
	lambda("Duration", float64(inv.End.Sub(inv.Start).Milliseconds()))
	for _, m := range signals.FromLogs(inv.Function, inv.End, logs) {
		r.metric(m)
	}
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
