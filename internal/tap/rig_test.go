package tap_test

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/smithy-go"
	. "github.com/onsi/gomega"

	"github.com/aftermath/aftermath/internal/backend"
	"github.com/aftermath/aftermath/internal/embedded"
	"github.com/aftermath/aftermath/internal/tap"
	"github.com/aftermath/aftermath/ledger"
	"github.com/aftermath/aftermath/stack"
)

var (
	start     = time.Date(2031, 3, 4, 5, 6, 7, 0, time.UTC)
	authority = sync.OnceValues(tap.NewAuthority)
)

func named(id, name string) stack.Resource { return stack.Resource{ID: id, Name: name} }

func shop() stack.App {
	queue := func(id, name string) stack.Queue {
		return stack.Queue{Resource: named(id, name), Visibility: time.Minute, Retention: time.Hour, FIFO: strings.HasSuffix(name, ".fifo")}
	}
	ordered := queue("Ordered", "ordered.fifo")
	ordered.ContentDeduplication = true
	return stack.App{Stack: stack.Stack{
		Queues:    []stack.Queue{queue("Jobs", "jobs"), ordered},
		Functions: []stack.Function{{Resource: named("Worker", "worker"), Timeout: time.Second, Async: stack.Async{MaxAge: time.Hour}}},
		Tables:    []stack.Table{{Resource: named("Orders", "orders"), Key: stack.Key{Partition: stack.Attribute{Name: "pk", Type: "S"}}}},
		Buckets:   []stack.Bucket{{Resource: named("Files", "files")}, {Resource: named("History", "history"), Versioned: true}},
		Topics:    []stack.Topic{{Resource: named("News", "news"), Subscriptions: []stack.Subscription{{Destination: stack.Destination{To: "Jobs"}, Raw: true}}}},
		Buses:     []stack.Bus{{Resource: named("Sales", "sales")}},
		Rules: []stack.Rule{{Resource: named("All", "all"), Bus: "Sales", Pattern: `{"source":["shop"]}`,
			Targets: []stack.Target{{ID: "jobs", Destination: stack.Destination{To: "Jobs"}, InputPath: "$.detail", MaxAge: time.Hour}}}},
	}}
}

type deaf struct{}

func (deaf) Event(ledger.Event, backend.Message) {}
func (deaf) Metric(ledger.Metric)                {}

// A rig is a tap on a listener of its own, with the embedded backend behind it.
type rig struct {
	*WithT
	ctx        context.Context
	url        string
	client     *http.Client
	clock      *backend.Clock
	deployment backend.Deployment
	world      *tap.World

	mu    sync.Mutex
	calls []*tap.Call
	// decide plays the engine. When it is nil, every call is applied.
	decide func(*tap.Call) tap.Response
}

func newRig(t *testing.T, app stack.App) *rig {
	r := &rig{WithT: NewWithT(t), ctx: t.Context(), clock: backend.NewClock(start)}
	var err error
	r.deployment, err = embedded.New().Deploy(r.ctx, app.Stack, backend.Setup{Clock: r.clock, Seed: 1, Observer: deaf{}})
	r.Expect(err).NotTo(HaveOccurred())
	r.world = tap.NewWorld(app, r.deployment, r.clock.Now, 1)
	r.url, r.client = listen(t, func(request *tap.Request) {
		r.mu.Lock()
		defer r.mu.Unlock()
		call := r.world.Decode(request)
		r.calls = append(r.calls, call)
		if r.decide != nil {
			request.Answer(r.decide(call))
		} else {
			request.Answer(call.Apply(tap.Options{}))
		}
	})
	return r
}

// listen serves a tap, and returns a client that can reach nothing else.
func listen(t *testing.T, deliver func(*tap.Request)) (string, *http.Client) {
	ca, err := authority()
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	server := httptest.NewServer(tap.Intercept(ca, deliver))
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(ca.PEM())
	proxy, _ := url.Parse(server.URL)
	transport := &http.Transport{
		Proxy: http.ProxyURL(proxy), ExpectContinueTimeout: time.Hour,
		TLSClientConfig: &tls.Config{RootCAs: roots, Time: func() time.Time { return start }},
	}
	t.Cleanup(func() {
		transport.CloseIdleConnections()
		server.Close()
	})
	return server.URL, &http.Client{Transport: transport}
}

// config is a handler's that hard-codes another region, and so uses AWS's own hosts.
func (r *rig) config() aws.Config {
	return aws.Config{
		Region: "eu-west-2", HTTPClient: r.client,
		Credentials: credentials.NewStaticCredentialsProvider("test", "test", "session-secret"),
		Retryer: func() aws.Retryer {
			return retry.NewStandard(func(o *retry.StandardOptions) {
				o.Backoff = retry.BackoffDelayerFunc(func(int, error) (time.Duration, error) { return 0, nil })
			})
		},
		RequestChecksumCalculation: aws.RequestChecksumCalculationWhenSupported,
	}
}

func (r *rig) play(decide func(*tap.Call) tap.Response) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.decide, r.calls = decide, nil
}

func (r *rig) failEntries(indexes ...int) {
	r.play(func(c *tap.Call) tap.Response { return c.Apply(tap.Options{FailEntries: indexes}) })
}

func (r *rig) seen() []*tap.Call {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.calls
}

func (r *rig) last() *tap.Call     { calls := r.seen(); return calls[len(calls)-1] }
func (r *rig) entry() ledger.Entry { return r.last().Entries[0] }

func (r *rig) outcomes() (outcomes []ledger.Outcome) {
	for _, e := range r.last().Entries {
		outcomes = append(outcomes, e.Outcome)
	}
	return outcomes
}

func (r *rig) skip(d time.Duration) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.clock.AdvanceTo(r.clock.Now().Add(d))
}

func (r *rig) ok(_ any, err error) {
	r.THelper()
	r.Expect(err).NotTo(HaveOccurred())
}

// send makes a plain request. Headers come in pairs.
func (r *rig) send(method, target, body string, headers ...string) (int, string) {
	r.THelper()
	request, err := http.NewRequestWithContext(r.ctx, method, target, strings.NewReader(body))
	r.Expect(err).NotTo(HaveOccurred())
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	response, err := r.client.Do(request)
	r.Expect(err).NotTo(HaveOccurred())
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	r.Expect(err).NotTo(HaveOccurred())
	return response.StatusCode, string(answer)
}

func signedFor(service string) string {
	return "AWS4-HMAC-SHA256 Credential=test/20310304/eu-west-2/" + service + "/aws4_request, SignedHeaders=host, Signature=abc"
}

// callJSON makes a call in the JSON protocol, for the services whose SDK is not a dependency.
func (r *rig) callJSON(action, input string) (int, map[string]any) {
	r.THelper()
	service, operation, _ := strings.Cut(action, ":")
	status, body := r.send("POST", r.url, input,
		"Authorization", signedFor(service), "X-Amz-Target", "Service."+operation, "Content-Type", "application/x-amz-json-1.1")
	var output map[string]any
	r.Expect(json.Unmarshal([]byte(body), &output)).To(Succeed())
	return status, output
}

func errorCode(err error) string {
	if api, ok := errors.AsType[smithy.APIError](err); ok {
		return api.ErrorCode()
	}
	return ""
}

func outcomes(all ...ledger.Outcome) OmegaMatcher { return Equal(all) }
