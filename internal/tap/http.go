package tap

import (
	"cmp"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/aftermath/aftermath/internal/plain"
	"github.com/aftermath/aftermath/internal/tap/providers"
	"github.com/aftermath/aftermath/ledger"
)

var (
	telemetryHost = regexp.MustCompile(`(^|\.)(datadoghq\.(com|eu)|ddog-gov\.com|ingest\.([a-z]+\.)?sentry\.io|nr-data\.net|` +
		`(collector|log-api|metric-api|trace-api)(\.eu)?\.newrelic\.com|honeycomb\.io|lumigo-tracer-edge\.golumigo\.com|` +
		`(notify|sessions)\.bugsnag\.com|api\.rollbar\.com|logz\.io|signalfx\.com|logtail\.com|loggly\.com|` +
		`(ingress|ingest)\.[a-z0-9.]*(coralogix|lightstep)\.com|(otlp-gateway|logs|prometheus|tempo)-[a-z0-9-]+\.grafana\.net)$`)
	// tracingAgent is Datadog's trace agent or its Lambda extension, to which its libraries post in the background.
	tracingAgent = regexp.MustCompile(`^(localhost|127\.0\.0\.1):812[46]$`)
	otlpPath     = regexp.MustCompile(`/v1/(traces|metrics|logs)$`)
	// The paths on which OpenSearch takes a POST that only reads, and one that replaces a document.
	searchPath   = regexp.MustCompile(`/_(search(/scroll|/template)?|msearch|count|mget)$`)
	documentPath = regexp.MustCompile(`/_doc/[^/]+$`)

	graphQLComment  = regexp.MustCompile(`(?m)^\s*#.*$`)
	graphQLQuery    = regexp.MustCompile(`^\s*((query|fragment)\b[^{]*)?\{`)
	graphQLMutation = regexp.MustCompile(`\}\s*mutation\b`)

	idSegment      = regexp.MustCompile(`[0-9@]|^[A-Z]$`)
	versionSegment = regexp.MustCompile(`^(v\d{1,2}(\.\d+)?([a-z]+\d?)?|oauth2)$`)
	// apiVersion is a first segment such as Twilio's 2010-04-01 or Mailchimp's 3.0.
	apiVersion = regexp.MustCompile(`^(\d{4}-\d\d-\d\d|\d\.\d)$`)
)

// A webCall is a plain HTTP call, with what its provider makes of it.
type webCall struct {
	providers.Request
	provider *providers.Profile
	key      providers.Key
}

func (c *Call) decodeHTTP() {
	r, w := c.request, c.world
	body := readBody(r.Header.Get("Content-Type"), c.body)
	c.Operation = r.Method
	c.web = &webCall{
		Request:  providers.Request{Method: r.Method, URL: r.URL, Header: r.Header, Body: body},
		provider: w.providers.Find(r.URL),
	}
	address, query := w.redactURL(r.URL)
	entry := ledger.Entry{Class: c.web.class(), Resource: maskIDs(address)}
	var p entryDetails
	if entry.Class != ledger.Read && entry.Class != ledger.Telemetry {
		body, p = c.takeKey(&entry)
	}
	content := plain.Object{"url": address + query}
	if body != nil && !isLogin(c.web.Request) && entry.Class != ledger.Telemetry {
		content["body"] = w.redact(body)
	}
	entry.Content = plain.Encode(content)
	if entry.Class == ledger.State {
		entry.Key = c.web.stateKey(address+query, content["body"])
		p.after = plain.Encode(plain.Object{"body": content["body"]})
		if r.Method == http.MethodDelete {
			p.after = tombstone
		}
	}
	c.add(entry, p)
	c.carry = func(Options) Response { return c.acceptHTTP(c.makeUpHTTP) }
	if server := w.server(r.URL); server != nil {
		c.carry = func(Options) Response { return c.askServer(server) }
	} else {
		c.clash = c.keyRefused
	}
}

// makeUpHTTP gives the answer that the provider's libraries expect of a success.
func (c *Call) makeUpHTTP() Response {
	w, class := c.world, c.Entries[0].Class
	c.Canned = class != ledger.Telemetry && class != ledger.Message
	if isLogin(c.web.Request) {
		return jsonResponse(http.StatusOK, []byte(`{"access_token":"`+cannedSecret+`","token_type":"Bearer","expires_in":3600}`))
	}
	newID := func() string { return strings.ReplaceAll(w.newID(), "-", "") }
	answer := c.web.provider.Succeed(providers.Exchange{Request: c.web.Request, Now: w.now(), Created: w.created}, newID)
	response := Response{Status: answer.Status, Header: http.Header{}}
	switch body := answer.Body.(type) {
	case nil:
	case string:
		response = textResponse(answer.Status, body)
	default:
		response = jsonResponse(answer.Status, plain.Marshal(body))
	}
	for name, value := range answer.Header {
		response.Header.Set(name, value)
	}
	return response
}

func (web *webCall) class() ledger.Class {
	method, path := web.Method, web.URL.Path
	switch listed := web.provider.Class(web.Request); {
	case listed != "":
		return listed
	case telemetryHost.MatchString(web.URL.Hostname()), tracingAgent.MatchString(web.URL.Host), isOTLP(web.Request):
		return ledger.Telemetry
	case method == http.MethodGet, method == http.MethodHead, method == http.MethodOptions,
		isLogin(web.Request), isGraphQLQuery(web.Body), searchPath.MatchString(path):
		return ledger.Read
	case method == http.MethodPut, method == http.MethodDelete, method == http.MethodPost && documentPath.MatchString(path):
		return ledger.State
	}
	return ledger.Action
}

// stateKey names what a call sets: all that is at its URL or, for an upsert, the fields that it names.
func (web *webCall) stateKey(address string, body any) string {
	key := plain.Object{"url": address}
	if web.provider.Class(web.Request) == ledger.State {
		maps.Copy(key, pickFields(body, web.provider.Subject))
		var fields []string
		for path := range leaves("", body) {
			fields = append(fields, path)
		}
		key["fields"] = slices.Compact(slices.Sorted(slices.Values(fields)))
	}
	return plain.Encode(key)
}

// isOTLP asks for more than the path, since /v1/metrics may well be a business API.
func isOTLP(r providers.Request) bool {
	body := r.Body
	return otlpPath.MatchString(r.URL.Path) && (r.Header.Get("Content-Type") == "application/x-protobuf" ||
		plain.At(body, "resourceSpans") != nil || plain.At(body, "resourceMetrics") != nil || plain.At(body, "resourceLogs") != nil)
}

// isLogin tells a request for an OAuth 2 token by its grant type.
func isLogin(r providers.Request) bool {
	grant := cmp.Or(plain.Text(r.Body, "grant_type"), r.URL.Query().Get("grant_type"))
	switch grant {
	case "client_credentials", "refresh_token", "password", "authorization_code", "account_credentials":
		return true
	}
	return strings.HasPrefix(grant, "urn:ietf:params:oauth:")
}

func isGraphQLQuery(body any) bool {
	document := graphQLComment.ReplaceAllString(plain.Text(body, "query"), "")
	return graphQLQuery.MatchString(document) && !graphQLMutation.MatchString(document)
}

// maskIDs gives the calls for all items one resource, by starring the path segments that look like ids.
func maskIDs(address string) string {
	const firstOfPath = 3 // after "https:", "" and the host
	segments := strings.Split(address, "/")
	for i := firstOfPath; i < len(segments); i++ {
		s := segments[i]
		isVersion := versionSegment.MatchString(s) || i == firstOfPath && apiVersion.MatchString(s)
		if idSegment.MatchString(s) && !isVersion {
			segments[i] = "*"
		}
	}
	return strings.Join(segments, "/")
}
