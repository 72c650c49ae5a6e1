package tap

import (
	"fmt"
	"net/http"
	"net/url"

	"github.com/aftermath/aftermath/internal/wildcard"
	"github.com/aftermath/aftermath/internal/wire"
	"github.com/aftermath/aftermath/ledger"
)

// server returns the run's handler for a URL, or nil if no server of the user's own stands in for its host.
func (w *World) server(u *url.URL) http.Handler {
	for _, s := range w.app.Servers {
		if wildcard.Match(s.Host, u.Host) || wildcard.Match(s.Host, u.Hostname()) {
			if w.servers[s.Host] == nil {
				w.servers[s.Host] = s.New()
			}
			return w.servers[s.Host]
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
