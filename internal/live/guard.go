package live

import (
	"net/http"
	"net/url"
	"slices"
)

// loopbackOnly keeps web pages from elsewhere out: a browser on this machine can reach the port too.
// Checking Host defeats a name that has been rebound to 127.0.0.1. Unlike http.CrossOriginProtection it
// refuses a GET too, since AWS's query protocol acts on one.
func loopbackOnly(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		origin, site := r.Header.Get("Origin"), r.Header.Get("Sec-Fetch-Site")
		followsLink := r.Method == http.MethodGet && r.RequestURI == "/" && r.Header.Get("Sec-Fetch-Dest") == "document"
		switch {
		case !slices.Contains([]string{"127.0.0.1", "localhost"}, (&url.URL{Host: r.Host}).Hostname()):
			http.Error(w, "Aftermath answers only to 127.0.0.1 and localhost.", http.StatusForbidden)
		case origin != "" && origin != "http://"+r.Host, site != "" && site != "same-origin" && site != "none" && !followsLink:
			http.Error(w, "Aftermath does not answer other origins.", http.StatusForbidden)
		default:
			next.ServeHTTP(w, r)
		}
	})
}
