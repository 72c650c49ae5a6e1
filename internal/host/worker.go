package host

import (
	"bufio"
	"encoding/json"
	"io"
	"net"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"
)

// endPatience is how long a worker gets to end a process. One that spins never does.
const endPatience = 500 * time.Millisecond

// worker is a Node that serves as one process after another, each with its modules evaluated afresh.
//
// It takes orders as lines: the environment as JSON begins a process, and "end" ends it. To that it
// answers with the reason why it is unfit for another, or with an empty line.
type worker struct {
	*child
	control *net.UnixConn
	answers *bufio.Reader
}

// workerPool keeps a program's idle workers.
type workerPool struct {
	program *Program

	mu   sync.Mutex
	idle []*worker
	// returning counts the workers whose process has been killed, and settled tells that one is idle or gone.
	returning int
	settled   sync.Cond
	// unfit is the reason that a worker last gave for not being reused.
	unfit string
}

func newWorkerPool(program *Program) *workerPool {
	pool := &workerPool{program: program}
	pool.settled.L = &pool.mu
	return pool
}

// lend begins a process on an idle worker, or on a new one.
func (pool *workerPool) lend(env map[string]string) (*worker, error) {
	order, _ := json.Marshal(env)
	order = append(order, '\n')
	for w := pool.pop(); w != nil; w = pool.pop() {
		w.logs.lines() // what is left there is an earlier process's
		if _, err := w.control.Write(order); err == nil {
			return w, nil
		}
		w.discard()
	}

	control, theirs, err := socketPair()
	if err != nil {
		return nil, err
	}
	defer theirs.Close()
	p := pool.program
	started, err := p.host.startChild(func(output *os.File) (forked, error) {
		return spawn(append(slices.Clone(p.argv), "reusable"), p.dir, env, output, theirs)
	})
	if err != nil {
		control.Close()
		return nil, err
	}
	// If the order cannot be sent, Node has exited, and the process will report that.
	_, _ = control.Write(order)
	w := &worker{child: started, control: control, answers: bufio.NewReader(control)}
	p.host.busy.Go(func() {
		select {
		case <-w.ended:
		case <-p.host.life.Done():
			w.discard()
		}
		control.Close()
	})
	return w, nil
}

// pop waits for a worker that is on its way back, which is much quicker than starting another.
func (pool *workerPool) pop() *worker {
	pool.mu.Lock()
	defer pool.mu.Unlock()
	for len(pool.idle) == 0 && pool.returning > 0 {
		pool.settled.Wait()
	}
	if len(pool.idle) == 0 {
		return nil
	}
	w := pool.idle[len(pool.idle)-1]
	pool.idle = pool.idle[:len(pool.idle)-1]
	return w
}

// expect announces a call of takeBack.
func (pool *workerPool) expect() {
	pool.mu.Lock()
	defer pool.mu.Unlock()
	pool.returning++
}

// takeBack ends a worker's process, and tells whether the worker lives on.
func (pool *workerPool) takeBack(w *worker) bool {
	unfit := w.endProcess()
	pool.mu.Lock()
	defer pool.mu.Unlock()
	defer pool.settled.Broadcast()
	pool.returning--
	if unfit != "" {
		pool.unfit = unfit
		return false
	}
	if len(pool.idle) >= 4*runtime.GOMAXPROCS(0) {
		return false
	}
	pool.idle = append(pool.idle, w)
	return true
}

// endProcess returns why the worker is unfit for another process, or "".
func (w *worker) endProcess() string {
	_ = w.control.SetReadDeadline(time.Now().Add(endPatience))
	if _, err := io.WriteString(w.control, "end\n"); err != nil {
		return "has exited"
	}
	w.signal(syscall.SIGCONT)
	answer, err := w.answers.ReadString('\n')
	if err != nil {
		return "does not answer"
	}
	return strings.TrimSpace(answer)
}

func (w *worker) discard() {
	w.kill()
	w.logs.close()
}
