package tap

import (
	"bytes"
	"cmp"
	"io"
	"mime"
	"mime/multipart"
	"net/http"
	"net/url"
	"regexp"
	"strings"

	"github.com/aftermath/aftermath/internal/plain"
	"github.com/aftermath/aftermath/ledger"
)

// tokenHeaders carry a key that the receiver deduplicates on. X-Request-Id is not one: it only traces.
var tokenHeaders = []string{
	"Idempotency-Key", "X-Idempotency-Key", "Idempotency-Token", "X-Idempotency-Token", "PayPal-Request-Id",
	"Cko-Idempotency-Key", "I-Twilio-Idempotency-Token", "Repeatability-Request-Id", "X-Amz-Pay-Idempotency-Key",
}

var (
	telemetryHost = regexp.MustCompile(`(^|\.)(datadoghq\.(com|eu)|ddog-gov\.com|ingest\.([a-z]+\.)?sentry\.io|nr-data\.net|` +
		`(collector|log-api|metric-api|trace-api)(\.eu)?\.newrelic\.com|honeycomb\.io|lumigo-tracer-edge\.golumigo\.com|` +
		`(notify|sessions)\.bugsnag\.com|api\.rollbar\.com|logz\.io|signalfx\.com|logtail\.com|loggly\.com|` +
		`(ingress|ingest)\.[a-z0-9.]*(coralogix|lightstep)\.com|(otlp-gateway|logs|prometheus|tempo)-[a-z0-9-]+\.grafana\.net)$`)
	otlpPath = regexp.MustCompile(`/v1/(traces|metrics|logs)$`)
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

func (c *Call) decodeHTTP() {
	r, w := c.request, c.world
	c.Operation = r.Method
	address, query := w.redactURL(r.URL)
	body := readBody(r.Header.Get("Content-Type"), c.body)
	entry := ledger.Entry{Class: httpClass(r, body), Resource: maskIDs(address)}
	content := plain.Object{"url": address + query}
	login := isLogin(r, body)
	if body != nil && !login && entry.Class != ledger.Telemetry {
		content["body"] = w.redact(body)
	}
	entry.Content = plain.Encode(content)

	var p part
	if entry.Class == ledger.State {
		entry.Key = plain.Encode(plain.Object{"url": address + query})
		p.after = plain.Encode(plain.Object{"body": content["body"]})
		if r.Method == http.MethodDelete {
			p.after = tombstone
		}
	}
	if entry.Class == ledger.State || entry.Class == ledger.Action {
		for _, name := range tokenHeaders {
			entry.Token = cmp.Or(entry.Token, r.Header.Get(name))
		}
	}
	c.add(entry, p)
	c.carry = func(Options) Response {
		c.Canned = entry.Class != ledger.Telemetry
		answer := "{}"
		if login {
			answer = `{"access_token":"` + cannedSecret + `","token_type":"Bearer","expires_in":3600}`
		}
		return c.acceptHTTP(jsonResponse(http.StatusOK, []byte(answer)))
	}
}

// acceptHTTP lands a call and returns its response, or the first one if it repeats a key.
func (c *Call) acceptHTTP(response Response) Response {
	r := c.accept(0, "")
	if r.response == nil {
		r.response = &response
	}
	first := *r.response
	first.Header = first.Header.Clone()
	return first
}

func httpClass(r *Request, body any) ledger.Class {
	path := r.URL.Path
	switch {
	case telemetryHost.MatchString(r.URL.Hostname()), isOTLP(r, body):
		return ledger.Telemetry
	case r.Method == http.MethodGet, r.Method == http.MethodHead, r.Method == http.MethodOptions,
		isLogin(r, body), isGraphQLQuery(body), searchPath.MatchString(path):
		return ledger.Read
	case r.Method == http.MethodPut, r.Method == http.MethodDelete, r.Method == http.MethodPost && documentPath.MatchString(path):
		return ledger.State
	}
	return ledger.Action
}

// isOTLP asks for more than the path, since /v1/metrics may well be a business API.
func isOTLP(r *Request, body any) bool {
	return otlpPath.MatchString(r.URL.Path) && (r.Header.Get("Content-Type") == "application/x-protobuf" ||
		plain.At(body, "resourceSpans") != nil || plain.At(body, "resourceMetrics") != nil || plain.At(body, "resourceLogs") != nil)
}

// isLogin tells a request for an OAuth 2 token by its grant type.
func isLogin(r *Request, body any) bool {
	grant := cmp.Or(plain.Text(body, "grant_type"), r.URL.Query().Get("grant_type"))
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
		if idSegment.MatchString(s) && !versionSegment.MatchString(s) && (i > firstOfPath || !apiVersion.MatchString(s)) {
			segments[i] = "*"
		}
	}
	return strings.Join(segments, "/")
}

// readBody returns a body as a value that is equal for equal requests, or nil when there is none.
func readBody(contentType string, body []byte) any {
	if len(body) == 0 {
		return nil
	}
	mediaType, parameters, _ := mime.ParseMediaType(contentType)
	if strings.HasPrefix(mediaType, "multipart/") {
		if parts, err := readParts(multipart.NewReader(bytes.NewReader(body), parameters["boundary"])); err == nil {
			return parts
		}
	}
	value := plain.Bytes(body)
	text, ok := value.(string)
	if !ok {
		return value
	}
	// Python's urllib labels every body as a form, JSON included.
	if decoded, ok := plain.Decode([]byte(text)); ok {
		return decoded
	}
	if form, err := url.ParseQuery(text); err == nil && mediaType == "application/x-www-form-urlencoded" {
		fields := plain.Object{}
		for name, values := range form {
			for _, value := range values {
				addField(fields, name, value)
			}
		}
		return fields
	}
	return text
}

func readParts(reader *multipart.Reader) (plain.Object, error) {
	fields := plain.Object{}
	for {
		p, err := reader.NextPart()
		if err == io.EOF { //nolint:errorlint // a wrapped EOF is a body that was cut short
			return fields, nil
		}
		if err != nil {
			return nil, err
		}
		data, err := io.ReadAll(p)
		if err != nil {
			return nil, err
		}
		value := plain.Bytes(data)
		if p.FileName() != "" {
			value = plain.Object{"filename": p.FileName(), "body": value}
		}
		addField(fields, cmp.Or(p.FormName(), "part"), value)
	}
}

// addField sets a form's field, which becomes a list when it is repeated.
func addField(fields plain.Object, name string, value any) {
	switch known := fields[name].(type) {
	case nil:
		fields[name] = value
	case []any:
		fields[name] = append(known, value)
	default:
		fields[name] = []any{known, value}
	}
}
