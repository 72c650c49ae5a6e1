package embedded

import (
	"cmp"
	"encoding/json"
	"net/http"
	"time"

	"github.com/aftermath/aftermath/internal/backend"
	"github.com/aftermath/aftermath/ledger"
	"github.com/aftermath/aftermath/stack"
)

const (
	maxEventBytes       = 1 << 20         // ASYNC-1
	longestThrottleWait = 5 * time.Minute // ASYNC-5

	// CONC-1
	accountConcurrency = 1000
	leastUnreserved    = 100
)

// function is a Lambda function with its queue of asynchronous events.
type function struct {
	receiverBase
	stack.Function
	deadLetter, onFailure, onSuccess route
	captureDenied                    bool
	running                          int
	// asyncChanged is when the API last changed the handling of asynchronous events.
	asyncChanged time.Time

	// events holds every event that has not ended.
	events *heapOf[asyncEvent]
	// waiting holds the events whose time has not come, and ready the others that are not running.
	waiting, ready *heapOf[asyncEvent]
}

type asyncEvent struct {
	parcel
	turn
	function        *function
	queuedAt, dueAt time.Time
	// deliveries counts every time that it was handed out, and runs those that reached the handler.
	deliveries, runs, throttles int
	// last is the result of the latest run.
	last *backend.Result

	eventsSlot, waitingSlot, readySlot int
}

func (d *deployment) addFunction(spec stack.Function) {
	spec.Resource = named(spec.Resource)
	spec.Async.MaxAge = cmp.Or(spec.Async.MaxAge, stack.DefaultAsyncMaxAge)
	f := &function{receiverBase: d.newBase(spec.Resource, spec.ARN()), Function: spec}
	f.events = newHeap(
		func(a, b *asyncEvent) bool { return a.seq < b.seq },
		func(e *asyncEvent) *int { return &e.eventsSlot },
	)
	f.waiting = newHeap(
		func(a, b *asyncEvent) bool { return a.due().before(b.due()) },
		func(e *asyncEvent) *int { return &e.waitingSlot },
	)
	f.ready = newHeap(
		func(a, b *asyncEvent) bool { return d.servedBefore(a.turn, b.turn) },
		func(e *asyncEvent) *int { return &e.readySlot },
	)
	d.functions = append(d.functions, f)
	d.register(f)
}

func (f *function) switchedOff() bool {
	return f.ReservedConcurrency != nil && *f.ReservedConcurrency == 0
}

// saturated follows CONC-1: functions without a reservation share what the others leave.
func (f *function) saturated() bool {
	if f.ReservedConcurrency != nil {
		return f.running >= *f.ReservedConcurrency
	}
	used := 0
	for _, other := range f.d.functions {
		if other.ReservedConcurrency == nil {
			used += other.running
		}
	}
	return used >= max(f.unreservedByOthers(), leastUnreserved)
}

func (f *function) unreservedByOthers() int {
	left := accountConcurrency
	for _, other := range f.d.functions {
		if other != f && other.ReservedConcurrency != nil {
			left -= *other.ReservedConcurrency
		}
	}
	return left
}

func (f *function) reserve(concurrency *int) error {
	switch {
	case concurrency == nil:
		f.ReservedConcurrency = nil
	case *concurrency < 0:
		return invalidValue("ReservedConcurrentExecutions must be at least 0.")
	default:
		f.ReservedConcurrency = new(*concurrency)
	}
	return nil
}

func (f *function) take(p parcel) error {
	_, err := f.accept(p)
	return err
}

// accept queues an event, and returns its request id (ASYNC-1).
func (f *function) accept(p parcel) (string, error) {
	d := f.d
	if len(p.body) > maxEventBytes {
		return "", &apiError{
			status: http.StatusRequestEntityTooLarge, code: "RequestTooLargeException",
			message: "Request must be smaller than 1048576 bytes for the InvokeAsync operation",
		}
	}
	if !json.Valid([]byte(p.body)) {
		return "", badRequest("InvalidRequestContentException", "Could not parse request body into json")
	}
	d.identify(&p)
	if f.External {
		f.park(p)
		return p.id, nil
	}
	d.measure(lambdaMetrics, "AsyncEventsReceived", f.id, 1)
	e := &asyncEvent{parcel: p, turn: d.newTurn(), function: f, queuedAt: d.now}
	if f.switchedOff() {
		e.abandon(zeroConcurrency) // CONC-3
	} else {
		e.schedule(d.now)
	}
	return p.id, nil
}

func (e *asyncEvent) due() moment { return moment{e.dueAt, e.seq} }

func (e *asyncEvent) deadline() time.Time { return e.queuedAt.Add(e.function.Async.MaxAge) }

// schedule makes the event due at the given time, or at its maximum age, when it will end (ASYNC-9).
func (e *asyncEvent) schedule(at time.Time) {
	f := e.function
	if !at.Before(e.deadline()) && f.d.reads(doomedEventEndsAtOnce) {
		e.abandon(ageExceeded)
		return
	}
	e.dueAt = backend.Sooner(at, e.deadline())
	if !f.events.has(e) {
		f.events.put(e)
	}
	f.waiting.put(e)
}

func (f *function) due() moment {
	for e := f.waiting.first(); e != nil && !e.dueAt.After(f.d.now); e = f.waiting.first() {
		f.waiting.remove(e)
		e.lot = f.d.dice.Uint64()
		f.ready.put(e)
	}
	if e := cmp.Or(f.ready.first(), f.waiting.first()); e != nil {
		return e.due()
	}
	return moment{}
}

func (f *function) start() *backend.Invocation {
	d, e := f.d, f.ready.first()
	f.ready.remove(e)
	if !d.now.Before(e.deadline()) {
		e.abandon(ageExceeded) // ASYNC-9, ASYNC-20
		return nil
	}
	if f.switchedOff() && d.reads(zeroStopsEverything) {
		e.abandon(zeroConcurrency)
		return nil
	}
	d.measure(lambdaMetrics, "AsyncEventAge", f.id, float64(d.now.Sub(e.queuedAt).Milliseconds())) // MET-3
	if f.saturated() {
		e.throttle()
		return nil
	}
	f.running++
	e.deliveries++
	e.repeated = false
	return &backend.Invocation{
		Function: f.id, RequestID: e.id, Payload: []byte(e.body), // ASYNC-4
		Messages: []backend.Message{e.message()}, Source: ledger.Source{Acknowledges: ledger.ByResult}, Handle: &handle{e},
	}
}

func (e *asyncEvent) message() backend.Message {
	m := e.describe()
	m.ReceiveCount = e.deliveries
	return m
}

// throttle follows ASYNC-5.
func (e *asyncEvent) throttle() {
	d := e.function.d
	d.measure(lambdaMetrics, "Throttles", e.function.id, 1)
	e.throttles++
	e.schedule(d.now.Add(backoff(e.throttles-1, longestThrottleWait)))
}

func (e *asyncEvent) finish(result backend.Result) []bool {
	f := e.function
	f.running--
	if result.Ending == ledger.Throttled {
		e.throttle()
		return []bool{true}
	}
	e.runs++
	e.last = &result
	switch {
	case result.Ending == ledger.Succeeded:
		e.succeed()
	case e.runs > f.Async.Retries:
		e.abandon(retriesExhausted)
	default:
		e.schedule(f.d.now.Add(time.Duration(e.runs) * time.Minute)) // ASYNC-3
	}
	return []bool{result.Ending != ledger.Succeeded}
}

// repeat counts the copy's age from its own time, so that it runs however short the maximum age is.
func (e *asyncEvent) repeat(_ int, at time.Time) {
	twin := &asyncEvent{parcel: e.parcel, turn: e.function.d.newTurn(), function: e.function, queuedAt: at, deliveries: e.deliveries}
	twin.repeated = true
	twin.schedule(at)
}
