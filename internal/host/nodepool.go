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
	// endPatience is how long a Node gets to end a process. One that spins never does.
	endPatience = 500 * time.Millisecond
	// lendPatience is how long no Node may come back before it is clear that waiting for one does not pay.
	lendPatience = time.Second
)

// warmNode is a Node that serves as one process after another, each with its modules evaluated afresh.
//
// It takes orders as lines: the environment as JSON begins a process, and "end" ends it. To that it
// answers with the reason why it is unfit for another, or with an empty line.
type warmNode struct {
	*child
	control *net.UnixConn
	answers *bufio.Reader
}

// nodePool keeps a program's idle Nodes.
type nodePool struct {
	executable

	mu   sync.Mutex
	idle []*warmNode
	// A new Node costs as much as twenty processes on a warm one, so runs take turns on a few. lent counts those that
	// are out, room is how many may be, and moved is when one was last lent.
	lent, room int
	moved      time.Time
	// returning counts the Nodes whose process has been killed, and settled tells that one is idle or gone.
	returning int
	settled   sync.Cond
	// unfit is the reason that a Node last gave for not being reused.
	unfit string
}

func newNodePool(e executable) *nodePool {
	pool := &nodePool{executable: e, room: runtime.GOMAXPROCS(0)}
	pool.settled.L = &pool.mu
	return pool
}

// loan is the lease of a Node.
type loan struct {
	pool *nodePool
	node *warmNode
}

func (l loan) child() *child { return l.node.child }

func (l loan) end() bool {
	l.pool.expect()
	return false
}

func (l loan) release() {
	if !l.pool.takeBack(l.node) {
		ownChild{l.node.child}.release()
	}
}

// lend begins a process on an idle Node, or on a new one.
func (pool *nodePool) lend(env map[string]string, urgent bool) (*warmNode, error) {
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

	w, err := pool.startNode(env)
	if err != nil {
		pool.leave()
		return nil, err
	}
	// If the order cannot be sent, Node has exited, and the process will report that.
	_, _ = w.control.Write(order)
	return w, nil
}

func (pool *nodePool) startNode(env map[string]string) (*warmNode, error) {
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
	w := &warmNode{child: started, control: control, answers: bufio.NewReader(control)}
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

// admit waits for room. It makes more when the lent Nodes are held for long, as by handlers that really sleep.
func (pool *nodePool) admit(urgent bool) {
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

func (pool *nodePool) wake() {
	pool.mu.Lock()
	defer pool.mu.Unlock()
	pool.settled.Broadcast()
}

// leave gives up the room of a Node that could not be started.
func (pool *nodePool) leave() {
	pool.mu.Lock()
	defer pool.mu.Unlock()
	pool.lent--
	pool.settled.Broadcast()
}

// pop waits for a Node that is on its way back, which is much quicker than starting another.
func (pool *nodePool) pop() *warmNode {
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
func (pool *nodePool) expect() {
	pool.mu.Lock()
	defer pool.mu.Unlock()
	pool.returning++
}

// takeBack ends a Node's process, and tells whether the Node lives on.
func (pool *nodePool) takeBack(w *warmNode) bool {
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

// endProcess returns why the Node is unfit for another process, or "".
func (w *warmNode) endProcess() string {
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

func (w *warmNode) discard() {
	w.kill()
	w.logs.close()
}
