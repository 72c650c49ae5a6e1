package host

import (
	"encoding/json"
	"net/http"
)

// serveExtension answers the Extensions and Telemetry APIs, and reports whether the request was for
// them. A handler registers itself there to hear of its shutdown, which is no effect of its work.
func (p *Process) serveExtension(w http.ResponseWriter, r *http.Request) bool {
	switch r.URL.Path {
	case "/2020-01-01/extension/register":
		body, _ := json.Marshal(map[string]string{
			"functionName": p.program.name(), "functionVersion": "$LATEST", "handler": p.program.function.Code.Handler,
		})
		w.Header().Set("Lambda-Extension-Identifier", "internal")
		reply(w, http.StatusOK, body)
	case "/2020-01-01/extension/event/next":
		<-r.Context().Done() // An extension gets no events.
	case "/2022-07-01/telemetry", "/2020-08-15/logs":
		reply(w, http.StatusOK, []byte(`"OK"`))
	default:
		return false
	}
	return true
}
