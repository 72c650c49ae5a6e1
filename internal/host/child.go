package host

import (
	"os"
	"sync"
	"syscall"
)

// forked is an operating system's process that leads its own session.
type forked struct {
	pid int
	// wait blocks until it has ended.
	wait func() syscall.WaitStatus
}

// child is a forked process that the reaper knows of, with its output.
type child struct {
	pid  int
	logs *logPipe
	// ended is closed when it and its group are gone, and status is set.
	ended  chan struct{}
	status syscall.WaitStatus

	mu sync.Mutex
	// dead stops signals, since the pid may soon be another's.
	dead bool
}

// startChild has fork start a process that writes to output. The caller closes the child's logs.
func (h *Host) startChild(fork func(output *os.File) (forked, error)) (*child, error) {
	logs, output, err := newLogPipe()
	if err != nil {
		return nil, err
	}
	defer output.Close()
	process, err := fork(output)
	if err != nil {
		logs.close()
		return nil, err
	}
	c := &child{pid: process.pid, logs: logs, ended: make(chan struct{})}
	err = h.reaper.watch(c.pid)
	h.busy.Go(logs.follow)
	h.busy.Go(func() {
		c.status = process.wait()
		c.kill()
		h.reaper.forget(c.pid)
		close(c.ended)
	})
	if err != nil {
		c.kill()
		logs.close()
		return nil, err
	}
	return c, nil
}

func (c *child) signal(signal syscall.Signal) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.dead {
		_ = syscall.Kill(-c.pid, signal)
	}
}

func (c *child) kill() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.dead {
		c.dead = true
		killTree(c.pid)
	}
}

// spawn starts a program. Extra files become descriptors 3 and up.
func spawn(argv []string, dir string, env map[string]string, output *os.File, extra ...*os.File) (forked, error) {
	input, err := os.Open(os.DevNull)
	if err != nil {
		return forked{}, err
	}
	defer input.Close()
	process, err := os.StartProcess(argv[0], argv, &os.ProcAttr{
		Dir:   dir,
		Env:   environList(env),
		Files: append([]*os.File{input, output, output}, extra...),
		Sys:   &syscall.SysProcAttr{Setsid: true},
	})
	if err != nil {
		return forked{}, err
	}
	return forked{pid: process.Pid, wait: func() syscall.WaitStatus {
		state, err := process.Wait()
		if err != nil {
			return syscall.WaitStatus(syscall.SIGKILL)
		}
		return state.Sys().(syscall.WaitStatus)
	}}, nil
}
