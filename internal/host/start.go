package host

import (
	"context"
	"fmt"
	"hash/fnv"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"time"
)

// Launch says in what world a process starts.
type Launch struct {
	Now time.Time
	// Outbound gets all that arrives on the process's port and is not the Runtime API.
	Outbound http.Handler
	// Seed, with Now, seeds the language's ordinary random numbers. Give each process its own.
	Seed int64
	// RealTime leaves the handler on the machine's clock, and lets it sleep for real.
	RealTime bool
	// CanWait is set when the caller holds no other process, so that it can wait its turn for a warm one.
	CanWait bool
	// Debug has the process wait for a debugger, if the host has that option.
	Debug bool
}

// Start starts a process, and does not wait for the handler's init. The caller must Kill it, even
// after it has exited.
func (p *Program) Start(ctx context.Context, launch Launch) (*Process, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if err := p.host.enter(); err != nil {
		return nil, err
	}
	defer p.host.busy.Done()
	process := &Process{
		program:  p,
		outbound: launch.Outbound,
		realTime: launch.RealTime,
		debugged: launch.Debug && p.host.options.Debug != nil,
		events:   make(chan Event, 16),
		invoked:  make(chan struct{}, 1),
		killed:   make(chan struct{}),
	}
	if err := process.start(launch); err != nil {
		process.release()
		return nil, fmt.Errorf("starting function %s: %w", p.function.ID, err)
	}
	p.host.mu.Lock()
	closed := p.host.closed
	p.host.processes[process] = struct{}{}
	p.host.mu.Unlock()
	if closed {
		process.Kill()
		return nil, errClosed
	}
	return process, nil
}

func (p *Process) start(launch Launch) (err error) {
	host := p.program.host
	if p.tmp, err = os.MkdirTemp(host.root, "tmp-"); err != nil {
		return err
	}
	if p.clock, err = newClockPage(p.clockFile()); err != nil {
		return err
	}
	p.clock.now.Store(launch.Now.UnixNano())

	listener, err := (&net.ListenConfig{KeepAlive: -1}).Listen(context.Background(), "tcp4", "127.0.0.1:0")
	if err != nil {
		return err
	}
	p.port = &port{Listener: listener, notHTTP: p.notHTTP, open: map[*conn]struct{}{}}
	p.address = listener.Addr().String()

	seed := fnv.New64a()
	fmt.Fprint(seed, launch.Seed, launch.Now.UnixNano(), p.program.function.ID)
	of := instance{address: p.address, tmp: p.tmp, seed: seed.Sum64()}
	if !launch.RealTime {
		of.clock = p.clockFile()
	}
	runtime := p.program.runtime
	start := runtime.start
	if p.debugged {
		start = p.startDebugged
	}
	if p.lease, err = start(p.program.environment(runtime, of), launch); err != nil {
		return err
	}
	p.child = p.lease.child()

	server := &http.Server{Handler: http.HandlerFunc(p.route), ErrorLog: log.New(io.Discard, "", 0)}
	host.busy.Go(func() { _ = server.Serve(p.port) })
	host.busy.Go(p.supervise)
	return nil
}

// supervise reports the process's exit, and clears up after Kill.
func (p *Process) supervise() {
	select {
	case <-p.child.ended:
		p.exited(p.child.status)
		<-p.killed
	case <-p.killed:
	}
	p.lease.release()
	p.release()
}

// release frees what the process held, once its code can no longer run.
func (p *Process) release() {
	if p.port != nil {
		p.port.Close()
	}
	if p.clock != nil {
		p.clock.close()
	}
	if p.tmp != "" {
		// What cannot be removed now goes with the host's folder.
		_, _ = os.RemoveAll(p.tmp), os.Remove(p.clockFile())
	}
}

func (p *Process) clockFile() string { return p.tmp + ".clock" }
