package host

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
)

// zygoteAddress stands for a process's port in clients that were made before the process was forked.
// Nothing connects to it: the bootstrap dials the process's own port instead.
const zygoteAddress = "127.0.0.1:1"

var errZygoteGone = errors.New("the preloaded Python has exited")

// zygote is a Python that has loaded what it safely can of a function, and forks its processes.
//
// A request is a line of JSON with the variables that differ, sent with the descriptor for output.
// The zygote writes lines of "ready WHY-UNSHARED", "started PID" and "exited PID STATUS".
type zygote struct {
	reaper  *reaper
	process forked
	control *net.UnixConn
	env     map[string]string
	// unshared says why each process does some or all of the handler's import for itself, or is "".
	unshared string

	// forking admits one request at a time, and started brings its reply.
	forking sync.Mutex
	started chan forked
}

func (r *pythonRuntime) startZygote(ctx context.Context, survey pythonSurvey) (*zygote, error) {
	p := r.program
	tmp := filepath.Join(p.scratch, "tmp")
	if err := os.Mkdir(tmp, 0o700); err != nil {
		return nil, err
	}
	output, err := os.OpenFile(filepath.Join(p.scratch, "zygote.log"), os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	defer output.Close()
	control, theirs, err := socketPair()
	if err != nil {
		return nil, err
	}
	z := &zygote{reaper: p.host.reaper, control: control, started: make(chan forked, 1)}
	z.env = p.environment(r, instance{address: zygoteAddress, tmp: tmp, seed: 1})
	preload, _ := json.Marshal(map[string]any{"imports": survey.Imports, "services": survey.Services, "methods": survey.Methods})
	z.process, err = spawn(append(slices.Clone(r.argv), string(preload)), p.dir, z.env, output, theirs)
	theirs.Close()
	if err != nil {
		control.Close()
		return nil, err
	}
	defer context.AfterFunc(ctx, func() { control.Close() })()
	replies := bufio.NewScanner(control)
	if z.reaper.watch(z.process.pid) != nil || !replies.Scan() {
		close(z.started)
		z.close()
		printed, _ := os.ReadFile(output.Name())
		return nil, fmt.Errorf("%w: %s", errZygoteGone, printed[max(0, len(printed)-500):])
	}
	z.unshared = strings.TrimSpace(strings.TrimPrefix(replies.Text(), "ready"))
	go z.follow(replies)
	return z, nil
}

func socketPair() (*net.UnixConn, *os.File, error) {
	syscall.ForkLock.RLock()
	fds, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err == nil {
		syscall.CloseOnExec(fds[0])
		syscall.CloseOnExec(fds[1])
	}
	syscall.ForkLock.RUnlock()
	if err != nil {
		return nil, nil, err
	}
	ours, theirs := os.NewFile(uintptr(fds[0]), "zygote"), os.NewFile(uintptr(fds[1]), "host")
	defer ours.Close()
	conn, err := net.FileConn(ours)
	if err != nil {
		return nil, nil, errors.Join(err, theirs.Close())
	}
	return conn.(*net.UnixConn), theirs, nil
}

func (z *zygote) follow(replies *bufio.Scanner) {
	defer close(z.started)
	running := map[int]chan syscall.WaitStatus{}
	for replies.Scan() {
		var what string
		var pid int
		var status syscall.WaitStatus
		_, _ = fmt.Sscan(replies.Text(), &what, &pid, &status)
		if what == "started" {
			ended := make(chan syscall.WaitStatus, 1)
			running[pid] = ended
			z.started <- forked{pid: pid, wait: func() syscall.WaitStatus { return <-ended }}
		} else if ended := running[pid]; ended != nil {
			ended <- status
			delete(running, pid)
		}
	}
	for _, ended := range running {
		ended <- syscall.WaitStatus(syscall.SIGKILL)
	}
}

func (z *zygote) fork(env map[string]string, output *os.File) (forked, error) {
	maps.DeleteFunc(env, func(name, value string) bool { return z.env[name] == value })
	request, _ := json.Marshal(env)
	z.forking.Lock()
	defer z.forking.Unlock()
	if _, _, err := z.control.WriteMsgUnix(append(request, '\n'), syscall.UnixRights(int(output.Fd())), nil); err != nil {
		return forked{}, errors.Join(errZygoteGone, err)
	}
	started, ok := <-z.started
	if !ok {
		return forked{}, errZygoteGone
	}
	return started, nil
}

func (z *zygote) close() {
	_ = syscall.Kill(-z.process.pid, syscall.SIGKILL)
	z.process.wait()
	z.reaper.forget(z.process.pid)
	z.control.Close()
	for range z.started {
	}
}
