package tap

import (
	"fmt"
	"net/http"
	"net/url"

	"github.com/aftermath/aftermath/internal/wildcard"
	"github.com/aftermath/aftermath/internal/wire"
	"github.com/aftermath/aftermath/ledger"
)

// A server is a handler of the user's own that stands in for a host.
type server struct {
	host    string
	handler http.Handler
}

// Serve lets a handler answer the plain HTTP calls to a host that no stub matches. In host, * is any text.
func (w *World) Serve(host string, handler http.Handler) {
	w.servers = append(w.servers, server{host, handler})
}

func (w *World) server(u *url.URL) http.Handler {
	for _, s := range w.servers {
		if wildcard.Match(s.host, u.Host) || wildcard.Match(s.host, u.Hostname()) {
			return s.handler
		}
	}
	return nil
}

// askServer passes on every request, repeats too: what a repeat gets is for the server to say. Whether it counts
// again is still for the provider's profile to say, since the tap cannot see what the server did.
func (c *Call) askServer(handler http.Handler) (response Response) {
	defer func() {
		if cause := recover(); cause != nil {
			c.Unsupported = true
			response = c.reject(http.StatusInternalServerError, fmt.Sprint("the server panicked: ", cause), "The server panicked.")
		}
	}()
	r, target := c.request, *c.request.URL
	response = wire.Serve(handler, r.Method, &target, r.Header.Clone(), r.Body)
	c.Stubbed = true
	switch first := c.earlier(0); {
	case response.Status < http.StatusBadRequest:
		c.acceptHTTP(func() Response { return response })
	case first != nil:
		c.conclude(first.repeatOutcome())
	default:
		c.conclude(ledger.Rejected)
	}
	return response
}
