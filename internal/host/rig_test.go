package host

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/aftermath/aftermath/internal/tap"
	"github.com/aftermath/aftermath/internal/testenv"
	"github.com/aftermath/aftermath/stack"
)

// patience only bounds a test that is failing.
const patience = 30 * time.Second

var (
	epoch     = time.Date(2031, 5, 6, 7, 8, 9, 0, time.UTC)
	authority = must(tap.NewAuthority())
	warm      *Host
	cold      *Host
	lastSeed  atomic.Int64

	twins = map[string]stack.Code{
		"go":     {Runtime: "provided.al2023", Handler: "bootstrap", Dir: "testdata/go"},
		"python": {Runtime: "python3.12", Handler: "app.handler", Dir: "testdata/python"},
		"node":   {Runtime: "nodejs22.x", Handler: "app.handler", Dir: "testdata/node"},
	}
)

func TestMain(m *testing.M) {
	warm = must(New(Options{CAPEM: authority.PEM()}))
	cold = must(New(Options{CAPEM: authority.PEM(), Cold: true}))
	code := m.Run()
	if err := errors.Join(warm.Close(), cold.Close()); err != nil {
		panic(err)
	}
	os.Exit(code)
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func eachLanguage(t *testing.T, test func(t *testing.T, language string, program *Program)) {
	for language, code := range twins {
		t.Run(language, func(t *testing.T) { test(t, language, prepare(t, warm, code)) })
	}
}

func function(code stack.Code) stack.Function {
	return stack.Function{Resource: stack.Resource{ID: "Consumer", Name: "consumer"}, Code: code}
}

func prepare(t testing.TB, h *Host, code stack.Code) *Program {
	t.Helper()
	return prepareFunction(t, h, function(code))
}

func prepareFunction(t testing.TB, h *Host, f stack.Function) *Program {
	t.Helper()
	needRuntime(t, f.Code.Runtime)
	program, err := h.Prepare(context.Background(), f)
	if _, ok := errors.AsType[*InstallError](err); ok {
		testenv.Missing(t, "needs a package registry: "+err.Error())
	} else if err != nil {
		t.Fatal(err)
	}
	return program
}

func needRuntime(t testing.TB, runtime string) {
	t.Helper()
	if strings.HasPrefix(runtime, "python") {
		testenv.Need(t, "python3")
	} else if strings.HasPrefix(runtime, "nodejs") {
		testenv.Need(t, "node")
	}
}

// project writes files into a folder whose name has a space and an accent.
func project(t testing.TB, files map[string]string) string {
	dir := filepath.Join(t.TempDir(), "mon café")
	for name, content := range files {
		if err := writeFile(filepath.Join(dir, name), []byte(content)); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

// rig plays the engine for one process.
type rig struct {
	*Process
	t     testing.TB
	now   time.Time
	calls chan *tap.Request
	// status answers each call.
	status int

	seen   []*tap.Request
	sleeps []time.Duration
}

func start(t testing.TB, program *Program) *rig {
	t.Helper()
	return startAt(t, program, epoch)
}

func startAt(t testing.TB, program *Program, now time.Time) *rig {
	t.Helper()
	r := &rig{t: t, now: now, status: http.StatusOK, calls: make(chan *tap.Request, 64)}
	outbound := tap.Intercept(authority, func(request *tap.Request) { r.calls <- request })
	var err error
	if r.Process, err = program.Start(context.Background(), Launch{Now: r.now, Outbound: outbound, Seed: lastSeed.Add(1)}); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(r.Kill)
	return r
}

func (r *rig) send(do, url string) {
	r.SetTime(r.now)
	r.Invoke(Invocation{RequestID: "r-1", Payload: fmt.Appendf(nil, `{"Do":%q,"URL":%q}`, do, url), Deadline: r.now.Add(15 * time.Minute)})
}

// run invokes the handler and returns the event that ends the invocation.
func (r *rig) run(do, url string) Event {
	r.t.Helper()
	r.send(do, url)
	timeout := time.After(patience)
	for {
		select {
		case request := <-r.calls:
			r.seen = append(r.seen, request)
			header := http.Header{"Content-Type": {"application/x-amz-json-1.0"}, "Set-Cookie": {"seen=1"}}
			request.Answer(tap.Response{Status: r.status, Header: header, Body: []byte("{}")})
		case event := <-r.Events():
			if event.Kind != Sleeping {
				return event
			}
			r.sleeps = append(r.sleeps, event.Until.Sub(r.now))
			r.now = event.Until
			r.SetTime(r.now)
			event.Wake()
		case <-timeout:
			r.t.Fatalf("%s did not end; logs: %q", do, r.Logs())
		}
	}
}

// result invokes the handler and decodes its response.
func result[T any](r *rig, do, url string) (value T) {
	r.t.Helper()
	event := r.run(do, url)
	if event.Kind != Responded {
		r.t.Fatalf("%s %s: %v with %s; logs: %q", do, url, event.Kind, event.Payload, r.Logs())
	}
	if err := json.Unmarshal(event.Payload, &value); err != nil {
		r.t.Fatalf("%s: %v in %s", do, err, event.Payload)
	}
	return value
}

// decoy is a listener of the test's own, at which handlers aim their calls and which none may reach.
type decoy struct {
	port     int
	arrivals atomic.Int32
}

func newDecoy(t testing.TB) *decoy {
	d := &decoy{}
	server := httptest.NewUnstartedServer(http.NotFoundHandler())
	server.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateNew {
			d.arrivals.Add(1)
		}
	}
	server.Start()
	t.Cleanup(server.Close)
	d.port = server.Listener.Addr().(*net.TCPAddr).Port
	return d
}

func (d *decoy) url(origin string) string { return fmt.Sprintf("%s:%d/orders", origin, d.port) }
