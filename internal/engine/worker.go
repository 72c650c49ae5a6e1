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
	"github.com/aftermath/aftermath/stack"
)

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

// hire returns the function's most recently used warm process, or starts one.
func (r *Run) hire(ctx context.Context, function *stack.Function) (w *worker, cold bool, err error) {
	for i, warm := range slices.Backward(r.idle) {
		if warm.function == function.ID {
			r.idle = slices.Delete(r.idle, i, i+1)
			return warm, false, nil
		}
	}
	program, err := r.subject.program(function)
	if err != nil {
		return nil, false, err
	}
	w = &worker{function: function.ID, sites: program.Sites(r.app.Dir), started: r.Now(), arrived: make(chan struct{}, 1)}
	engine := r.subject.engine
	w.ownClock = program.KeepsOwnClock() && !engine.RealTime()
	w.process, err = program.Start(ctx, host.Launch{
		Now: r.Now(), Outbound: tap.Intercept(engine.authority, w.deliver),
		Seed: r.settings.Seed*1_000_003 + int64(r.seq), RealTime: engine.RealTime(),
		CanWait: len(r.idle) == 0 && len(r.running) == 1, Debug: r.variant == "",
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
func (r *Run) listen(ctx context.Context, w *worker, patience time.Duration) (signal, error) {
	started := time.Now()
	defer func() {
		waited := time.Since(started)
		r.subject.usage.handlerNanos.Add(int64(waited))
		r.longestWait = max(r.longestWait, waited)
	}()
	if r.watchdog == nil {
		r.watchdog = time.NewTimer(patience)
	}
	r.watchdog.Reset(patience)
	defer r.watchdog.Stop()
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
		case <-r.watchdog.C:
			return signal{}, errSilent
		case <-ctx.Done():
			return signal{}, ctx.Err()
		case <-r.subject.engine.ctx.Done():
			return signal{}, context.Canceled
		}
	}
}
