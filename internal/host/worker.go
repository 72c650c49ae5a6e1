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

const (
	// endPatience is how long a worker gets to end a process. One that spins never does.
	endPatience = 500 * time.Millisecond
	// lendPatience is how long no worker may come back before it is clear that waiting for one does not pay.
	lendPatience = time.Second
)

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
	executable

	mu   sync.Mutex
	idle []*worker
	// A new worker costs as much as twenty processes on a warm one, so runs take turns on a few. lent counts those that
	// are out, room is how many may be, and moved is when one was last lent.
	lent, room int
	moved      time.Time
	// returning counts the workers whose process has been killed, and settled tells that one is idle or gone.
	returning int
	settled   sync.Cond
	// unfit is the reason that a worker last gave for not being reused.
	unfit string
}

func newWorkerPool(e executable) *workerPool {
	pool := &workerPool{executable: e, room: runtime.GOMAXPROCS(0)}
	pool.settled.L = &pool.mu
	return pool
}

// loan is the lease of a worker.
type loan struct {
	pool   *workerPool
	worker *worker
}

func (l loan) child() *child { return l.worker.child }

func (l loan) end() bool {
	l.pool.expect()
	return false
}

func (l loan) release() {
	if !l.pool.takeBack(l.worker) {
		ownChild{l.worker.child}.release()
	}
}

// lend begins a process on an idle worker, or on a new one.
func (pool *workerPool) lend(env map[string]string, urgent bool) (*worker, error) {
	pool.admit(urgent)
	order, _ := json.Marshal(env)
	order = append(order, '\n')
	for w := pool.pop(); w != nil; w = pool.pop() {
		w.logs.lines() // what is left there is an earlier process's
		if _, err := w.control.Write(order); err == nil {
			return w, nil
		}
		w.discard()
	}

	w, err := pool.startWorker(env)
	if err != nil {
		pool.leave()
		return nil, err
	}
	// If the order cannot be sent, Node has exited, and the process will report that.
	_, _ = w.control.Write(order)
	return w, nil
}

func (pool *workerPool) startWorker(env map[string]string) (*worker, error) {
	control, theirs, err := socketPair()
	if err != nil {
		return nil, err
	}
	defer theirs.Close()
	p := pool.program
	started, err := p.host.startChild(func(output *os.File) (forked, error) {
		return spawn(append(slices.Clone(pool.argv), "reusable"), p.dir, env, output, theirs)
	})
	if err != nil {
		control.Close()
		return nil, err
	}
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

// admit waits for room. It makes more when the lent workers are held for long, as by handlers that really sleep.
func (pool *workerPool) admit(urgent bool) {
	pool.mu.Lock()
	defer pool.mu.Unlock()
	for !urgent && pool.lent >= pool.room {
		left := lendPatience - time.Since(pool.moved)
		if left <= 0 {
			pool.room = pool.lent + 1
			break
		}
		timer := time.AfterFunc(left, pool.wake)
		pool.settled.Wait()
		timer.Stop()
	}
	pool.lent++
	pool.moved = time.Now()
}

func (pool *workerPool) wake() {
	pool.mu.Lock()
	defer pool.mu.Unlock()
	pool.settled.Broadcast()
}

// leave gives up the room of a worker that could not be started.
func (pool *workerPool) leave() {
	pool.mu.Lock()
	defer pool.mu.Unlock()
	pool.lent--
	pool.settled.Broadcast()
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
	pool.lent--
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
