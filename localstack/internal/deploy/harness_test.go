package deploy_test

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/aftermath/aftermath/internal/backend"
	"github.com/aftermath/aftermath/internal/embedded"
	"github.com/aftermath/aftermath/ledger"
	"github.com/aftermath/aftermath/localstack/internal/deploy"
	"github.com/aftermath/aftermath/localstack/internal/launch"
	"github.com/aftermath/aftermath/stack"
)

// start is far from the real date, so that a timestamp from the wrong clock shows.
var start = time.Date(2031, 3, 4, 5, 6, 7, 0, time.UTC)

var (
	shared *launch.Instance
	open   = sync.OnceValue(func() (err error) {
		shared, err = launch.Open(context.Background(), launch.FromEnvironment())
		return err
	})
)

func TestMain(m *testing.M) {
	code := m.Run()
	if shared != nil {
		if err := shared.Close(); err != nil {
			fmt.Println(err)
			code = 1
		}
	}
	os.Exit(code)
}

// localStack skips unless the environment says where LocalStack comes from: a plain `go test` pulls no image.
func localStack(t *testing.T) backend.Backend {
	t.Helper()
	if os.Getenv(launch.EndpointVariable)+os.Getenv(launch.PythonVariable)+os.Getenv(launch.ImageVariable) == "" {
		t.Skipf("needs LocalStack: set %s, or run under .ci/with-localstack", launch.ImageVariable)
	}
	if err := open(); err != nil {
		t.Fatal(err)
	}
	return deploy.NewBackend(shared.Conn, func() error { return nil })
}

// story plays the engine's part on one deployment, and writes down what happens. Work is named by the
// w-... in its body.
type story struct {
	backend.Deployment
	t     *testing.T
	clock *backend.Clock
	lines []string
	// origins holds the id that Send gave to each piece of work.
	origins map[string]string
	// throttled is the function that was last throttled.
	throttled string
}

func deployOn(t *testing.T, b backend.Backend, s stack.Stack) *story {
	t.Helper()
	r := &story{t: t, clock: backend.NewClock(start), origins: map[string]string{}}
	var err error
	r.Deployment, err = b.Deploy(t.Context(), s, backend.Setup{Clock: r.clock, Seed: 1, Observer: r})
	r.must(err)
	t.Cleanup(func() { r.must(r.Close()) })
	return r
}

// onBoth holds each backend to the same transcript.
func onBoth(t *testing.T, s stack.Stack, play func(*story), want ...string) {
	t.Helper()
	check := func(t *testing.T, b backend.Backend) {
		r := deployOn(t, b, s)
		play(r)
		if diff := cmp.Diff(want, r.lines); diff != "" {
			t.Errorf("transcript (-want +got):\n%s", diff)
		}
	}
	t.Run(backend.Embedded, func(t *testing.T) { check(t, embedded.New()) })
	t.Run(backend.LocalStack, func(t *testing.T) { check(t, localStack(t)) })
}

func (r *story) must(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

func (r *story) say(format string, arguments ...any) {
	r.lines = append(r.lines, strings.Join(strings.Fields(r.clock.Now().Sub(start).String()+" "+fmt.Sprintf(format, arguments...)), " "))
}

var workID = regexp.MustCompile(`w-(\w+)`)

func (r *story) name(m backend.Message) string {
	r.t.Helper()
	found := workID.FindStringSubmatch(m.Body)
	if found == nil {
		r.t.Fatalf("a message names no work: %+v", m)
	}
	if origin, sent := r.origins[found[1]]; sent && m.Origin != origin {
		r.t.Errorf("%s has the origin %q, want %q", found[1], m.Origin, origin)
	}
	return found[1]
}

func (r *story) Event(e ledger.Event, m backend.Message) {
	r.say("%s %s at %s %s %s", e.Kind, r.name(m), e.Resource, e.Function, e.Fault)
}

func (r *story) Metric(m ledger.Metric) {
	if m.Name == "Throttles" && m.Value > 0 {
		r.throttled = m.Resource
	}
}

// send puts work named a1 in the FIFO group a.
func (r *story) send(to string, names ...string) {
	r.t.Helper()
	var submissions []backend.Submission
	for _, name := range names {
		body := fmt.Sprintf(`{"id":"w-%s"}`, name)
		if strings.HasSuffix(to, "Bus") {
			body = `{"source":"shop","detail-type":"Order","detail":` + body + `}`
		}
		submissions = append(submissions, backend.Submission{
			To: to, Body: body, Group: name[:1], DeduplicationID: name, Attributes: map[string]string{"name": name},
		})
	}
	ids, err := r.Send(r.t.Context(), submissions)
	r.must(err)
	for i, name := range names {
		r.origins[name] = ids[i]
	}
}

func (r *story) next() *backend.Invocation {
	r.t.Helper()
	invocation, err := r.Next(r.t.Context(), time.Time{})
	r.must(err)
	return invocation
}

// now returns an invocation that is due without any wait.
func (r *story) now() *backend.Invocation {
	r.t.Helper()
	invocation, err := r.Next(r.t.Context(), r.clock.Now())
	r.must(err)
	return invocation
}

// A handler is given the names of its messages.
type handler func(invocation *backend.Invocation, names []string) backend.Result

func succeed(*backend.Invocation, []string) backend.Result {
	return backend.Result{Ending: ledger.Succeeded}
}

func throw(*backend.Invocation, []string) backend.Result {
	return backend.Result{Ending: ledger.Errored, Payload: []byte(`{"errorMessage":"no","errorType":"Error"}`)}
}

// reporting names the messages whose work is among the failing.
func reporting(failing string) handler {
	return func(invocation *backend.Invocation, names []string) backend.Result {
		failures := []map[string]string{}
		for i, name := range names {
			if strings.Contains(failing, name) {
				failures = append(failures, map[string]string{"itemIdentifier": invocation.Messages[i].ID})
			}
		}
		payload, _ := json.Marshal(map[string]any{"batchItemFailures": failures})
		return backend.Result{Ending: ledger.Succeeded, Payload: payload}
	}
}

// handle writes a line such as "30s Fn gets a#2 b#2", and one for what was returned.
func (r *story) handle(invocation *backend.Invocation, h handler) {
	r.t.Helper()
	var names, deliveries, back []string
	for _, m := range invocation.Messages {
		names = append(names, r.name(m))
		deliveries = append(deliveries, fmt.Sprintf("%s#%d", r.name(m), m.ReceiveCount))
	}
	r.say("%s gets %s", invocation.Function, strings.Join(deliveries, " "))
	returned, err := r.Finish(r.t.Context(), invocation, h(invocation, names))
	r.must(err)
	for i, name := range names {
		if returned[i] {
			back = append(back, name)
		}
	}
	if len(back) > 0 {
		r.say("returns %s", strings.Join(back, " "))
	}
}

func (r *story) drain(h handler) {
	r.t.Helper()
	for invocation := r.next(); invocation != nil; invocation = r.next() {
		r.handle(invocation, h)
	}
}

func (r *story) inventory() []backend.Held {
	r.t.Helper()
	held, err := r.Inventory(r.t.Context())
	r.must(err)
	for _, h := range held {
		r.say("%s %s in %s for %s", map[bool]string{true: "quarantined", false: "pending"}[h.Quarantined], r.name(h.Message), h.Place, h.Function)
	}
	return held
}

func (r *story) redrive() {
	r.t.Helper()
	held := r.inventory()
	ids, err := r.Redrive(r.t.Context(), held)
	r.must(err)
	for i, h := range held {
		if ids[i] == h.ID {
			r.t.Errorf("the redriven copy kept its id %s (SQS-25)", h.ID)
		}
	}
}

func resource(id string) stack.Resource { return stack.Resource{ID: id, Name: strings.ToLower(id)} }

func queue(id string) stack.Queue {
	return stack.Queue{Resource: resource(id), Visibility: 125 * time.Second, Retention: stack.DefaultRetention}
}

func function(id string) stack.Function {
	return stack.Function{Resource: resource(id), Timeout: 20 * time.Second, Async: stack.Async{Retries: 2, MaxAge: stack.DefaultAsyncMaxAge}}
}

// queueStack has Fn read Jobs, which gives a message two tries and then moves it to Dead.
func queueStack(fifo bool) stack.Stack {
	jobs, dead := queue("Jobs"), queue("Dead")
	jobs.DeadLetter, jobs.MaxReceiveCount = "Dead", 2
	if fifo {
		jobs.FIFO, jobs.Name, dead.FIFO, dead.Name = true, "jobs.fifo", true, "dead.fifo"
	}
	return stack.Stack{
		Queues: []stack.Queue{jobs, dead}, Functions: []stack.Function{function("Fn")},
		Mappings: []stack.Mapping{{Resource: resource("Map"), Queue: "Jobs", Function: "Fn", BatchSize: 10, PartialResponses: true}},
	}
}

// asyncStack has Fn send its failures to the given places, either of which may be empty.
func asyncStack(onFailure, deadLetter string) stack.Stack {
	f := function("Fn")
	f.Async.OnFailure.To, f.Async.DeadLetter.To = onFailure, deadLetter
	return stack.Stack{Queues: []stack.Queue{queue("Failed"), queue("Dead")}, Functions: []stack.Function{f}}
}
