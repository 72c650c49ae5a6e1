package tap

import (
	"cmp"
	"errors"
	"maps"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/aftermath/aftermath/internal/plain"
	"github.com/aftermath/aftermath/internal/wire"
)

// framesHeader is added to each call by the bootstraps.
const framesHeader = "X-Aftermath-Frames"

// Request is a handler's call, held until it is answered or dropped.
type Request struct {
	Method string
	// URL is absolute. A call to the tap's own port has the host localhost, the same in every run.
	URL    *url.URL
	Header http.Header
	Body   []byte
	// Frames says where the handler made the call, as its bootstrap wrote it.
	Frames string

	tooLarge bool
	// reply takes one value: the response, or nil to drop the connection.
	reply chan *Response
}

// Response is an answer to a Request.
type Response = wire.Response

// Answer sends the response. It never blocks, and only the first Answer or Drop counts.
func (r *Request) Answer(response Response) { r.end(&response) }

// Drop closes the connection with no reply. It never blocks.
func (r *Request) Drop() { r.end(nil) }

func (r *Request) end(response *Response) {
	select {
	case r.reply <- response:
	default:
	}
}

// Intercept returns the handler for one process's port. It takes calls sent to the port itself, proxy
// requests, CONNECT tunnels and requests with a foreign Host, and passes each to deliver, which must
// not block. It never opens a connection.
func Intercept(a *Authority, deliver func(*Request)) http.Handler {
	return &interceptor{authority: a, deliver: deliver}
}

type interceptor struct {
	authority *Authority
	deliver   func(*Request)
}

func (in *interceptor) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Method == http.MethodConnect {
		in.tunnel(w, r)
		return
	}
	body, err := plain.ReadAll(r.Body) // the first read answers Expect: 100-continue
	tooLarge := errors.Is(err, plain.ErrTooLarge)
	if err != nil && !tooLarge {
		panic(http.ErrAbortHandler) // half a request never reaches a service
	}
	request := &Request{
		Method: r.Method, URL: absoluteURL(r), Header: r.Header, Body: body, Frames: r.Header.Get(framesHeader),
		tooLarge: tooLarge, reply: make(chan *Response, 1),
	}
	r.Header.Del(framesHeader)
	in.deliver(request)
	select {
	case response := <-request.reply:
		if response != nil {
			write(w, r, response)
			return
		}
	case <-r.Context().Done():
	}
	panic(http.ErrAbortHandler) // net/http's way to close a connection in silence
}

func write(w http.ResponseWriter, r *http.Request, response *Response) {
	header := w.Header()
	header["Date"] = nil // or net/http would add the machine's time
	maps.Copy(header, response.Header)
	if r.Method != http.MethodHead {
		header["Content-Length"] = []string{strconv.Itoa(len(response.Body))}
	}
	w.WriteHeader(cmp.Or(response.Status, http.StatusOK))
	_, _ = w.Write(response.Body) // the handler may be dead by now
}

func absoluteURL(r *http.Request) *url.URL {
	u := *r.URL
	u.User = nil
	u.Host = strings.ToLower(cmp.Or(u.Host, r.Host))
	if u.Scheme == "" {
		u.Scheme = "http"
		if r.TLS != nil || r.Header.Get("X-Forwarded-Proto") == "https" || u.Port() == "443" {
			u.Scheme = "https"
		}
	}
	if u.Path == "" {
		u.Path = "/"
	}
	host, port := u.Hostname(), u.Port()
	local, _ := r.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr)
	ownPort := local != nil && port == strconv.Itoa(local.Port)
	switch {
	case ownPort && net.ParseIP(host).IsLoopback():
		u.Host = "localhost"
	case ownPort && strings.HasSuffix(host, "localhost"), port == "443" && u.Scheme == "https", port == "80" && u.Scheme == "http":
		u.Host = strings.TrimSuffix(u.Host, ":"+port)
	}
	return &u
}
