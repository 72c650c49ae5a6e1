package engine

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/aftermath/aftermath/internal/host"
	"github.com/aftermath/aftermath/internal/host/sites"
	"github.com/aftermath/aftermath/internal/tap"
	"github.com/aftermath/aftermath/ledger"
	"github.com/aftermath/aftermath/stack"
)

// Background work gets this much real time to show itself after a thaw. It gets more when the
// handler has had no effect at all, since then it is the likeliest explanation.
const (
	thawQuiet         = 200 * time.Millisecond
	thawQuietNoEffect = 1500 * time.Millisecond
	maxThawQuiet      = 5 * time.Second
	maxThawSteps      = 50
)

// crew starts a run's handler processes, listens to them, and keeps the warm ones.
type crew struct {
	*scene
	idle     []*worker
	watchdog *time.Timer
	// longestWait is the most real time that a handler has taken over one step.
	longestWait time.Duration
}

// worker is one handler process, with the calls that it waits on.
type worker struct {
	function string
	process  *host.Process
	sites    *sites.Finder
	started  time.Time
	// ownClock is set when the process reads the machine's clock, and the run does not.
	ownClock bool
	// last is its latest invocation.
	last *invocation

	mu       sync.Mutex
	requests []*tap.Request
	arrived  chan struct{}
}

func (w *worker) deliver(request *tap.Request) {
	w.mu.Lock()
	w.requests = append(w.requests, request)
	w.mu.Unlock()
	select {
	case w.arrived <- struct{}{}:
	default:
	}
}

func (w *worker) take() *tap.Request {
	w.mu.Lock()
	defer w.mu.Unlock()
	if len(w.requests) == 0 {
		return nil
	}
	request := w.requests[0]
	w.requests = w.requests[1:]
	return request
}

// hire returns the function's most recently used warm process, or starts one. The invocation may be the only one running.
func (c *crew) hire(ctx context.Context, function *stack.Function, alone bool) (w *worker, cold bool, err error) {
	for i, warm := range slices.Backward(c.idle) {
		if warm.function == function.ID {
			c.idle = slices.Delete(c.idle, i, i+1)
			return warm, false, nil
		}
	}
	program, err := c.subject.program(function)
	if err != nil {
		return nil, false, err
	}
	w = &worker{function: function.ID, sites: program.Sites(c.app.Dir), started: c.Now(), arrived: make(chan struct{}, 1)}
	engine := c.subject.engine
	w.ownClock = program.KeepsOwnClock() && !engine.RealTime()
	w.process, err = program.Start(ctx, host.Launch{
		Now: c.Now(), Outbound: tap.Intercept(engine.authority, w.deliver),
		Seed: c.settings.Seed*1_000_003 + int64(c.seq), RealTime: engine.RealTime(),
		CanWait: len(c.idle) == 0 && alone, Debug: c.variant == "",
	})
	return w, true, err
}

// signal is what a process does next: a call, or else an event.
type signal struct {
	request *tap.Request
	event   host.Event
}

var errSilent = errors.New("the process is silent")

// listen waits in real time. An answer comes before a call that raced it: that call was not awaited,
// and is frozen with its process (RT-11).
func (c *crew) listen(ctx context.Context, w *worker, patience time.Duration) (signal, error) {
	started := time.Now()
	defer func() {
		waited := time.Since(started)
		c.subject.usage.handlerNanos.Add(int64(waited))
		c.longestWait = max(c.longestWait, waited)
	}()
	if c.watchdog == nil {
		c.watchdog = time.NewTimer(patience)
	}
	c.watchdog.Reset(patience)
	defer c.watchdog.Stop()
	for {
		select {
		case event := <-w.process.Events():
			return signal{event: event}, nil
		default:
		}
		if request := w.take(); request != nil {
			return signal{request: request}, nil
		}
		select {
		case event := <-w.process.Events():
			return signal{event: event}, nil
		case <-w.arrived:
		case <-c.watchdog.C:
			return signal{}, errSilent
		case <-ctx.Done():
			return signal{}, ctx.Err()
		case <-c.subject.engine.ctx.Done():
			return signal{}, context.Canceled
		}
	}
}

// thaw lets frozen processes run on, and records their calls as late.
func (c *crew) thaw(ctx context.Context) {
	quiet := thawQuietNoEffect
	for _, call := range c.journal.Calls {
		if slices.ContainsFunc(call.Entries, func(e ledger.Entry) bool { return e.Class != ledger.Read && e.Class != ledger.Telemetry }) {
			quiet = thawQuiet
		}
	}
	// On a busy machine, background work is as slow as the handler was.
	quiet = max(quiet, min(2*c.longestWait, maxThawQuiet))
	for _, w := range c.idle {
		w.process.Thaw()
		for range maxThawSteps {
			signal, err := c.listen(ctx, w, quiet)
			if err != nil || signal.request == nil && signal.event.Kind != host.Sleeping {
				break
			}
			if signal.request == nil {
				c.clock.AdvanceTo(signal.event.Until)
				w.process.SetTime(c.clock.Now())
				signal.event.Wake()
				continue
			}
			call := c.decode(w, signal.request)
			call.Late = true
			w.last.attribution.Assign(&call.Call, false)
			response := call.Apply(tap.Options{})
			c.recordCall(w.last, call)
			signal.request.Answer(response)
		}
	}
}
