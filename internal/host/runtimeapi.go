package host

import (
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"
)

const (
	runtimePrefix = "/2018-06-01/runtime/" // RT-1
	// sleepPrefix is followed by a time in nanoseconds. The reply comes when the sleep is over.
	sleepPrefix      = "/aftermath/sleep/"
	maxResponseBytes = 6_291_556 // RT-8
)

// route serves the process's port.
func (p *Process) route(w http.ResponseWriter, r *http.Request) {
	if p.isKilled() {
		// A reused Node may not have heard of its end yet. Any answer would let its code go on.
		_, _ = io.Copy(io.Discard, r.Body)
		<-r.Context().Done()
		return
	}
	if r.Host == zygoteAddress {
		r.Host = p.address
	}
	if r.Host == p.address && r.Method != http.MethodConnect {
		// A client may use the port as its proxy to reach the port itself.
		r.URL.Scheme, r.URL.Host = "", ""
		r.RequestURI = r.URL.RequestURI()
		if path, ok := strings.CutPrefix(r.URL.Path, runtimePrefix); ok {
			p.serveRuntime(w, r, path)
			return
		}
		if until, ok := strings.CutPrefix(r.URL.Path, sleepPrefix); ok {
			p.sleep(w, r, until)
			return
		}
		if p.serveExtension(w, r) {
			return
		}
	}
	if p.outbound == nil {
		http.Error(w, "this process may make no calls", http.StatusBadGateway)
		return
	}
	p.outbound.ServeHTTP(w, r)
}

func (p *Process) serveRuntime(w http.ResponseWriter, r *http.Request, path string) {
	parts := strings.Split(path, "/")
	isResult := r.Method == http.MethodPost && len(parts) == 3 && parts[0] == "invocation"
	switch {
	case r.Method == http.MethodGet && path == "invocation/next":
		p.next(w, r)
	case r.Method == http.MethodPost && path == "init/error":
		p.initError(w, r)
	case isResult && parts[2] == "response":
		p.result(w, r, parts[1], Responded)
	case isResult && parts[2] == "error":
		p.result(w, r, parts[1], Failed)
	default:
		http.NotFound(w, r)
	}
}

// next ends the invocation that has been answered (RT-11), and waits for another.
func (p *Process) next(w http.ResponseWriter, r *http.Request) {
	p.mu.Lock()
	ended := p.answer
	if ended != nil && ended.Kind != Exited && !p.gone {
		p.current, p.answer = nil, nil
		p.setFrozen(true)
		p.mu.Unlock()
		p.emit(*ended)
		p.mu.Lock()
	}
	for p.current == nil {
		p.mu.Unlock()
		select {
		case <-p.invoked:
		case <-r.Context().Done():
			return
		}
		p.mu.Lock()
	}
	invocation := p.current
	p.delivered = true
	p.mu.Unlock()

	function := p.program.function
	function.Name = p.program.name()
	trace := sha256.Sum256([]byte(invocation.RequestID))
	header := w.Header() // RT-2
	header.Set("Lambda-Runtime-Aws-Request-Id", invocation.RequestID)
	header.Set("Lambda-Runtime-Deadline-Ms", strconv.FormatInt(invocation.Deadline.UnixMilli(), 10))
	header.Set("Lambda-Runtime-Invoked-Function-Arn", function.ARN())
	header.Set("Lambda-Runtime-Trace-Id", fmt.Sprintf("Root=1-%08x-%x;Parent=%x;Sampled=0", uint32(invocation.Deadline.Unix()), trace[:12], trace[12:20]))
	reply(w, http.StatusOK, invocation.Payload)
}

func (p *Process) result(w http.ResponseWriter, r *http.Request, requestID string, kind EventKind) {
	payload, err := io.ReadAll(io.LimitReader(r.Body, maxResponseBytes+1))
	if err != nil {
		return
	}
	switch {
	case len(payload) > maxResponseBytes:
		// The post is accepted all the same, since aws-lambda-go exits on any other status (RT-4).
		_, _ = io.Copy(io.Discard, r.Body)
		kind = Failed
		payload = errorJSON("Function.ResponseSizeTooLarge", fmt.Sprintf("Response payload size exceeded maximum allowed payload size (%d bytes).", maxResponseBytes))
	case kind == Failed:
		payload = postedError(r, payload)
	}
	p.mu.Lock()
	known := p.current != nil && p.delivered && p.current.RequestID == requestID
	first := p.answer == nil
	if known && first {
		p.answer = &Event{Kind: kind, Payload: payload}
	}
	p.mu.Unlock()
	switch {
	case !known:
		reply(w, http.StatusBadRequest, errorJSON("InvalidRequestID", "Invalid request ID"))
	case !first:
		reply(w, http.StatusForbidden, errorJSON("InvalidStateTransition", "This invocation has been answered already"))
	default:
		reply(w, http.StatusAccepted, []byte(`{"status":"OK"}`))
	}
}

func (p *Process) initError(w http.ResponseWriter, r *http.Request) {
	payload, _ := io.ReadAll(io.LimitReader(r.Body, maxResponseBytes))
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.delivered || p.gone {
		reply(w, http.StatusForbidden, errorJSON("InvalidStateTransition", "Init is over"))
		return
	}
	p.answer = &Event{Kind: Exited, Payload: postedError(r, payload)}
	p.child.kill()
	reply(w, http.StatusAccepted, []byte(`{"status":"OK"}`))
}

// postedError makes up the error JSON for a runtime that posted only the header (RT-3).
func postedError(r *http.Request, payload []byte) []byte {
	if len(payload) > 0 {
		return payload
	}
	return errorJSON(r.Header.Get("Lambda-Runtime-Function-Error-Type"), "")
}

func (p *Process) sleep(w http.ResponseWriter, r *http.Request, until string) {
	nanoseconds, err := strconv.ParseInt(until, 10, 64)
	if err != nil || p.realTime {
		http.NotFound(w, r)
		return
	}
	woken := make(chan struct{})
	p.emit(Event{Kind: Sleeping, Until: time.Unix(0, nanoseconds).UTC(), Wake: sync.OnceFunc(func() { close(woken) })})
	select {
	case <-woken:
		reply(w, http.StatusOK, nil)
	case <-r.Context().Done():
	}
}

func reply(w http.ResponseWriter, status int, body []byte) {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Content-Length", strconv.Itoa(len(body)))
	w.WriteHeader(status)
	_, _ = w.Write(body)
}
