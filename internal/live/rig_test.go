package live

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/aftermath/aftermath/internal/backend"
	"github.com/aftermath/aftermath/internal/drill"
	"github.com/aftermath/aftermath/internal/drill/builtin"
	"github.com/aftermath/aftermath/internal/drill/incident"
	"github.com/aftermath/aftermath/internal/engine"
	"github.com/aftermath/aftermath/internal/plain"
	"github.com/aftermath/aftermath/stack"
)

var shared *engine.Engine

func TestMain(m *testing.M) {
	if slices.Equal(os.Args[1:], builtin.HandlerArgs) {
		builtin.Handle()
	}
	var err error
	if shared, err = engine.New(context.Background(), engine.Options{Backend: backend.Embedded, Day: Today()}); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	defer shared.Close()
	m.Run()
}

// rig is a stage on a port. Its machine's clock moves only by pass.
type rig struct {
	*WithT
	t        *testing.T
	stage    *Stage
	endpoint string
	passed   atomic.Int64
	// interrupt is Ctrl-C, and wait returns once Serve has.
	interrupt func()
	wait      func() error
}

func open(t *testing.T, stage *Stage) *rig {
	r := &rig{WithT: NewWithT(t), t: t, stage: stage}
	stage.wall = func() time.Time { return time.Unix(0, r.passed.Load()) }
	listener, err := Listen(0)
	r.Expect(err).NotTo(HaveOccurred())
	ctx, cancel := context.WithCancel(context.Background())
	served := make(chan error, 1)
	go func() { served <- stage.Serve(ctx, listener, func() {}) }()
	r.endpoint, r.interrupt, r.wait = "http://"+listener.Addr().String(), cancel, sync.OnceValue(func() error { return <-served })
	t.Cleanup(func() {
		cancel()
		_ = r.wait() // The tests that expect an error have seen it.
		r.Expect(stage.Close()).To(Succeed())
	})
	r.Expect(r.send(http.MethodGet, "/", "", nil)).To(HaveField("Status", http.StatusOK))
	return r
}

func serveStack(t *testing.T, app stack.App, speed float64) *rig {
	stage, err := NewStack(t.Context(), shared, app, Options{Speed: speed})
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return open(t, stage)
}

func playOn(t *testing.T, e *engine.Engine, name string) *rig {
	d, err := drill.Load(name)
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	game, err := drill.Start(t.Context(), e, d, drill.Options{Live: true, Start: time.Now()})
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return open(t, NewGame(game, Options{Speed: 60}))
}

// playScript plays ten items in ten minutes on the app of the zero-concurrency drill.
func playScript(t *testing.T, e *engine.Engine, body string) *rig {
	path := filepath.Join(t.TempDir(), "drill.yaml")
	text := "version: 1\nhypothesis: It holds.\napp: builtin:zero-concurrency\ntraffic: [{for: 10m, perMinute: 1}]\n" + body
	NewWithT(t).Expect(os.WriteFile(path, []byte(text), 0o600)).To(Succeed())
	return playOn(t, e, path)
}

func playLive(t *testing.T, name string) *rig { return playOn(t, shared, name) }

func (r *rig) pass(realTime time.Duration) { r.passed.Add(int64(realTime)) }

type reply struct {
	Status int
	Body   string
}

func (r *rig) send(method, path, body string, header map[string]string) reply {
	r.t.Helper()
	request, err := http.NewRequest(method, r.endpoint+path, strings.NewReader(body))
	r.Expect(err).NotTo(HaveOccurred())
	for name, value := range header {
		request.Header.Set(name, value)
	}
	request.Host = header["Host"]
	response, err := http.DefaultClient.Do(request)
	r.Expect(err).NotTo(HaveOccurred())
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	r.Expect(err).NotTo(HaveOccurred())
	return reply{response.StatusCode, string(answer)}
}

func signed(who, service string) map[string]string {
	return map[string]string{"Authorization": "AWS4-HMAC-SHA256 Credential=" + who + "/20000101/us-east-1/" + service + "/aws4_request"}
}

var targets = map[string]string{"dynamodb": "DynamoDB_20120810", "sqs": "AmazonSQS", "events": "AWSEvents"}

// call speaks the JSON protocol.
func (r *rig) call(who, service, operation, input string) plain.Object {
	r.t.Helper()
	header := signed(who, service)
	header["X-Amz-Target"], header["Content-Type"] = targets[service]+"."+operation, "application/x-amz-json-1.0"
	return plain.DecodeObject([]byte(r.send(http.MethodPost, "/", input, header).Body))
}

func (r *rig) control(name string, form ...string) reply {
	r.t.Helper()
	values := url.Values{}
	for field := range slices.Chunk(form, 2) {
		values.Set(field[0], field[1])
	}
	return r.send(http.MethodPost, "/"+name, values.Encode(), map[string]string{"Content-Type": "application/x-www-form-urlencoded"})
}

func (r *rig) must(name string, form ...string) {
	r.t.Helper()
	r.Expect(r.control(name, form...)).To(Equal(reply{Status: http.StatusNoContent}))
}

func (r *rig) state() (now pageState) {
	r.t.Helper()
	r.Expect(json.Unmarshal([]byte(r.send(http.MethodGet, "/state", "", nil).Body), &now)).To(Succeed())
	return now
}

// finish plays to the end, and returns the report.
func (r *rig) finish() *incident.Report {
	r.t.Helper()
	r.must("skip", "by", "24h")
	r.Expect(r.wait()).To(Succeed())
	return r.stage.game.Report()
}

func told(report *incident.Report) (lines []string) {
	for _, e := range report.Timeline {
		if e.Who != "" {
			lines = append(lines, e.Who+": "+e.Told())
		}
	}
	return lines
}
