package host

import (
	"io"
	"net"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"
)

// BenchmarkProcess is the life of a typical process: a start, four invocations with one SDK call
// each, and a kill. It reports how many times faster that is than from cold.
func BenchmarkProcess(b *testing.B) {
	for _, language := range []string{"python", "node"} {
		b.Run(language, func(b *testing.B) {
			code := twins[language]
			code.Handler = "consumer.handler"
			live := func(program *Program) time.Duration {
				began, r := time.Now(), start(b, program)
				for range 4 {
					result[any](r, "", "")
				}
				r.Kill()
				return time.Since(began)
			}
			preloaded, fromCold := prepare(b, warm, code), prepare(b, cold, code)
			live(preloaded)
			var fast, slow time.Duration
			for b.Loop() {
				fast, slow = fast+live(preloaded), slow+live(fromCold)
			}
			b.ReportMetric(fast.Seconds()*1000/float64(b.N), "ms/warm")
			b.ReportMetric(slow.Seconds()*1000/float64(b.N), "ms/cold")
			b.ReportMetric(float64(slow)/float64(fast), "times-faster")
		})
	}
}

// BenchmarkInvocation compares an invocation of a Go handler that makes one call with the same
// under a bare loop, which only serves the Runtime API and a canned reply.
func BenchmarkInvocation(b *testing.B) {
	program := prepare(b, warm, twins["go"])
	r, url := start(b, program), newDecoy(b).url("http://127.0.0.1")

	turn, done := make(chan struct{}), make(chan struct{}, 1)
	listener := must(net.Listen("tcp4", "127.0.0.1:0"))
	server := &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		_, _ = io.Copy(io.Discard, request.Body)
		switch {
		case strings.HasSuffix(request.URL.Path, "/next"):
			done <- struct{}{}
			select {
			case <-turn:
			case <-request.Context().Done():
			}
			w.Header().Set("Lambda-Runtime-Aws-Request-Id", "r-1")
			w.Header().Set("Lambda-Runtime-Deadline-Ms", "4000000000000")
			_, _ = io.WriteString(w, `{"Do":"default","URL":"`+url+`"}`)
		case strings.HasSuffix(request.URL.Path, "/response"):
			w.WriteHeader(http.StatusAccepted)
		default:
			_, _ = io.WriteString(w, "{}")
		}
	})}
	go func() { _ = server.Serve(&port{Listener: listener, open: map[*conn]struct{}{}}) }()
	defer server.Close()
	bare := must(spawn(program.runtime.(goRuntime).argv, program.dir, program.environment(program.runtime, instance{address: listener.Addr().String()}), os.Stderr))
	defer bare.wait()
	defer killTree(bare.pid)
	<-done

	var hosted, looped time.Duration
	for b.Loop() {
		began := time.Now()
		result[string](r, "default", url)
		r.seen = nil
		hosted += time.Since(began)
		began = time.Now()
		turn <- struct{}{}
		<-done
		looped += time.Since(began)
	}
	b.ReportMetric(float64(hosted.Microseconds())/float64(b.N), "µs/hosted")
	b.ReportMetric(float64(hosted)/float64(looped), "times-bare")
}
