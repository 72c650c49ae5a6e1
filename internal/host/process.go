package host

import (
	"encoding/json"
	"fmt"
	"net/http"
	"sync"
	"syscall"
	"time"
)

// Invocation is one event for a handler.
type Invocation struct {
	RequestID string
	Payload   []byte
	// Deadline is on the run's clock. The host only tells the handler of it; the caller enforces it.
	Deadline time.Time
}

// EventKind says what a process did. Exactly one of Responded, Failed and Exited ends each invocation.
type EventKind int

const (
	// Responded means that the handler answered and asked for the next event, and is now frozen (RT-11).
	Responded EventKind = iota + 1
	// Failed means that it posted an error or too large a response (RT-8). It is frozen and reusable.
	Failed
	// Exited means that the process is gone (RT-4, RT-7). It is the last event, and may come between invocations.
	Exited
	// Sleeping means that some part of the handler waits for the run's clock to reach Until.
	Sleeping
)

func (k EventKind) String() string {
	return [...]string{"none", "responded", "failed", "exited", "sleeping"}[k]
}

// Event is something that a process did.
type Event struct {
	Kind EventKind
	// Payload is the response, or Lambda's error JSON.
	Payload []byte
	Until   time.Time
	// Wake ends a sleep. Call SetTime first. It never blocks.
	Wake func()
}

// Process is one execution environment of a function. It serves one invocation at a time.
type Process struct {
	program  *Program
	outbound http.Handler
	realTime bool
	// debugged is set for a process that a debugger must be able to reach, and that is therefore never frozen.
	debugged bool
	address  string
	tmp      string
	port     *port
	clock    *clockPage
	child    *child
	lease    lease

	events  chan Event
	invoked chan struct{}
	killed  chan struct{}

	mu sync.Mutex
	// current is the invocation that has not ended yet, and delivered whether the runtime has it.
	current   *Invocation
	delivered bool
	// answer is what the runtime has posted for the current invocation, or for its init.
	answer *Event
	frozen bool
	// gone is set by an exit or by Kill.
	gone bool
	// lastLogs are those that were unread at Kill.
	lastLogs []string
}

// Events tells what the process does. It is never closed, and nothing is added after Kill.
func (p *Process) Events() <-chan Event { return p.events }

// Logs returns the lines written to stdout and stderr since the last call, up to about a megabyte.
// It works after Kill too.
func (p *Process) Logs() []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.isKilled() {
		return p.child.logs.lines()
	}
	lines := p.lastLogs
	p.lastLogs = nil
	return lines
}

// SetTime moves the handler's clock, which never goes backwards.
func (p *Process) SetTime(now time.Time) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.gone && now.UnixNano() > p.clock.now.Load() {
		p.clock.now.Store(now.UnixNano())
	}
}

// Invoke thaws the process and gives it an event. It never blocks, and may come before init has ended.
func (p *Process) Invoke(invocation Invocation) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.gone {
		return
	}
	p.current, p.delivered = &invocation, false
	p.clock.lingering.Store(0)
	p.setFrozen(false)
	select {
	case p.invoked <- struct{}{}:
	default:
	}
}

// Thaw lets frozen background work run, with no invocation.
func (p *Process) Thaw() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.gone && p.current == nil {
		p.clock.lingering.Store(1)
		p.setFrozen(false)
	}
}

// Kill ends the process, its children and its port. It is idempotent, and does not wait.
func (p *Process) Kill() {
	p.mu.Lock()
	if p.isKilled() {
		p.mu.Unlock()
		return
	}
	p.gone = true
	p.lastLogs = p.child.logs.lines()
	// A child that lives on would take a closed port for the end of the host.
	if killed := p.lease.end(); killed {
		p.port.Close()
	}
	close(p.killed)
	p.mu.Unlock()

	host := p.program.host
	host.mu.Lock()
	defer host.mu.Unlock()
	delete(host.processes, p)
}

func (p *Process) isKilled() bool {
	select {
	case <-p.killed:
		return true
	default:
		return false
	}
}

// setFrozen needs p.mu.
func (p *Process) setFrozen(frozen bool) {
	if p.gone || p.debugged || p.frozen == frozen {
		return
	}
	p.frozen = frozen
	if frozen {
		p.child.signal(syscall.SIGSTOP)
	} else {
		p.child.signal(syscall.SIGCONT)
	}
}

func (p *Process) emit(event Event) {
	if p.isKilled() {
		return
	}
	select {
	case p.events <- event:
	case <-p.killed:
	}
}

// abort kills the process, which then reports payload as the cause of its exit.
func (p *Process) abort(payload []byte) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.gone {
		p.answer = &Event{Kind: Exited, Payload: payload}
		p.child.kill()
	}
}

func (p *Process) exited(status syscall.WaitStatus) {
	p.mu.Lock()
	p.gone = true
	payload := exitError(p.current, status)
	if p.answer != nil && p.answer.Kind != Responded {
		payload = p.answer.Payload
	}
	p.current, p.answer = nil, nil
	p.mu.Unlock()
	p.emit(Event{Kind: Exited, Payload: payload})
}

// exitError follows RT-7.
func exitError(during *Invocation, status syscall.WaitStatus) []byte {
	message := "Runtime exited without providing a reason"
	if status.Signaled() {
		message = "Runtime exited with error: signal: " + status.Signal().String()
	} else if status.ExitStatus() != 0 {
		message = fmt.Sprintf("Runtime exited with error: exit status %d", status.ExitStatus())
	}
	if during != nil {
		message = fmt.Sprintf("RequestId: %s Error: %s", during.RequestID, message)
	}
	return errorJSON("Runtime.ExitError", message)
}

func errorJSON(kind, message string) []byte {
	payload, _ := json.Marshal(map[string]string{"errorType": kind, "errorMessage": message})
	return payload
}
