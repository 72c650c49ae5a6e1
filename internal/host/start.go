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
	"syscall"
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
}

// child is a running program that leads its own session.
type child struct {
	pid int
	// wait blocks until it has ended.
	wait func() syscall.WaitStatus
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
		events:   make(chan Event, 16),
		invoked:  make(chan struct{}, 1),
		killed:   make(chan struct{}),
	}
	if err := process.start(launch); err != nil {
		process.Kill()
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

	var output *os.File
	if p.logs, output, err = newLogPipe(); err != nil {
		return err
	}
	defer output.Close()

	listener, err := (&net.ListenConfig{KeepAlive: -1}).Listen(context.Background(), "tcp4", "127.0.0.1:0")
	if err != nil {
		return err
	}
	p.port = &port{Listener: listener, open: map[*conn]struct{}{}}
	p.address = listener.Addr().String()

	seed := fnv.New64a()
	fmt.Fprint(seed, launch.Seed, launch.Now.UnixNano(), p.program.function.ID)
	at := place{address: p.address, tmp: p.tmp, seed: seed.Sum64()}
	if !launch.RealTime {
		at.clock = p.clockFile()
	}
	started, err := p.program.spawn(at, output)
	if err != nil {
		return err
	}
	p.pid = started.pid
	err = host.reaper.watch(p.pid)

	server := &http.Server{Handler: http.HandlerFunc(p.route), ErrorLog: log.New(io.Discard, "", 0)}
	host.busy.Go(func() { _ = server.Serve(p.port) })
	host.busy.Go(p.logs.follow)
	host.busy.Go(func() {
		p.exited(started.wait())
		<-p.killed
		p.removeFiles()
	})
	return err
}

func (p *Process) clockFile() string { return p.tmp + ".clock" }

func (p *Process) removeFiles() {
	if p.tmp != "" {
		// What cannot be removed now goes with the host's folder.
		_, _ = os.RemoveAll(p.tmp), os.Remove(p.clockFile())
	}
}

func (p *Program) spawn(at place, output *os.File) (child, error) {
	env := p.environment(at)
	if p.zygote != nil {
		return p.zygote.fork(env, output)
	}
	return spawn(p.argv, p.dir, env, output)
}

// spawn starts a program in a session of its own. Extra files become descriptors 3 and up.
func spawn(argv []string, dir string, env map[string]string, output *os.File, extra ...*os.File) (child, error) {
	input, err := os.Open(os.DevNull)
	if err != nil {
		return child{}, err
	}
	defer input.Close()
	process, err := os.StartProcess(argv[0], argv, &os.ProcAttr{
		Dir:   dir,
		Env:   environList(env),
		Files: append([]*os.File{input, output, output}, extra...),
		Sys:   &syscall.SysProcAttr{Setsid: true},
	})
	if err != nil {
		return child{}, err
	}
	return child{pid: process.Pid, wait: func() syscall.WaitStatus {
		state, err := process.Wait()
		if err != nil {
			return syscall.WaitStatus(syscall.SIGKILL)
		}
		return state.Sys().(syscall.WaitStatus)
	}}, nil
}
