package tap_test

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"context"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	. "github.com/onsi/gomega"
	"go.uber.org/goleak"

	"github.com/aftermath/aftermath/internal/tap"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func gzipped(text string) string {
	var out bytes.Buffer
	writer := gzip.NewWriter(&out)
	_, _ = io.WriteString(writer, text)
	_ = writer.Close()
	return out.String()
}

func TestEveryWayInGivesTheURL(t *testing.T) {
	r := newRig(t, shop())
	for target, want := range map[string]string{
		"https://Pay.example.com:443/a?b=c": "https://pay.example.com/a?b=c",
		"https://pay.example.com:8443":      "https://pay.example.com:8443/",
		"http://user:pass@pay.example.com/": "http://pay.example.com/",
		r.url + "/own":                      "http://localhost/own",
	} {
		r.send("GET", target, "")
		r.Expect(r.entry().Content).To(MatchJSON(`{"url":"` + want + `"}`))
	}
}

func TestRawClients(t *testing.T) {
	const get = "GET /a HTTP/1.1\r\nHost: pay.example.com\r\n\r\n"
	for name, requests := range map[string][]string{
		"a foreign Host":         {get},
		"plain HTTP in a tunnel": {"CONNECT pay.example.com:80 HTTP/1.1\r\nHost: pay.example.com:80\r\n\r\n", get},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, shop())
			conn, err := net.Dial("tcp", strings.TrimPrefix(r.url, "http://"))
			r.Expect(err).NotTo(HaveOccurred())
			defer conn.Close()
			reader := bufio.NewReader(conn)
			for _, request := range requests {
				r.ok(io.WriteString(conn, request))
				response, err := http.ReadResponse(reader, nil) //nolint:bodyclose // closing a tunnel's body would wait for its end
				r.Expect(err).NotTo(HaveOccurred())
				r.Expect(response.StatusCode).To(Equal(200))
			}
			r.Expect(r.entry().Resource).To(Equal("http://pay.example.com/a"))
		})
	}
}

func TestNothingIsForwarded(t *testing.T) {
	r := newRig(t, shop())
	var connections atomic.Int32
	target := httptest.NewUnstartedServer(http.NotFoundHandler())
	target.Config.ConnState = func(net.Conn, http.ConnState) { connections.Add(1) }
	target.Start()
	defer target.Close()

	for _, scheme := range []string{"http://", "https://"} {
		status, _ := r.send("POST", scheme+target.Listener.Addr().String()+"/charge", "{}")
		r.Expect(status).To(Equal(200))
	}
	r.Expect(r.seen()).To(HaveLen(2))
	r.Expect(connections.Load()).To(BeZero())

	direct, err := target.Client().Get(target.URL)
	r.Expect(err).NotTo(HaveOccurred())
	direct.Body.Close()
	r.Expect(connections.Load()).NotTo(BeZero(), "the listener must notice a call that does arrive")
}

func TestDropGivesNoReply(t *testing.T) {
	_, client := listen(t, func(r *tap.Request) {
		r.Drop()
		r.Answer(tap.Response{Status: 200})
		r.Drop()
	})
	for _, target := range []string{"http://pay.example.com", "https://pay.example.com"} {
		_, err := client.Post(target, "text/plain", strings.NewReader("x")) //nolint:bodyclose // there is no response
		NewWithT(t).Expect(err).To(MatchError(io.EOF))
	}
}

// TestMain fails if a goroutine goes on waiting for the answer.
func TestAClientMayLeaveUnanswered(t *testing.T) {
	for _, target := range []string{"http://pay.example.com", "https://pay.example.com"} {
		ctx, leave := context.WithCancel(t.Context())
		_, client := listen(t, func(*tap.Request) { leave() })
		request, _ := http.NewRequestWithContext(ctx, "POST", target, strings.NewReader("x"))
		_, err := client.Do(request) //nolint:bodyclose // there is no response
		NewWithT(t).Expect(err).To(MatchError(context.Canceled))
	}
}

func TestExpectContinueAndGzip(t *testing.T) {
	r := newRig(t, shop())
	r.send("POST", "https://pay.example.com/a", gzipped(`{"id":"o-1"}`), "Content-Encoding", "gzip", "Expect", "100-continue")
	r.Expect(r.entry().Content).To(Equal(`{"body":{"id":"o-1"},"url":"https://pay.example.com/a"}`))
}

func TestABodyPastTheLimitIsUnsupported(t *testing.T) {
	r := newRig(t, shop())
	status, body := r.send("POST", "https://pay.example.com/a", strings.Repeat(gzipped(strings.Repeat("a", 1<<20)), 65), "Content-Encoding", "gzip")
	r.Expect(status).To(Equal(413))
	r.Expect(body).To(ContainSubstring("64 MiB"))
	r.Expect(r.last().Unsupported).To(BeTrue())
}

func TestAnswersCarryTheRunsDate(t *testing.T) {
	r := newRig(t, shop())
	response, err := r.client.Get("https://pay.example.com")
	r.Expect(err).NotTo(HaveOccurred())
	defer response.Body.Close()
	r.Expect(http.ParseTime(response.Header.Get("Date"))).To(BeTemporally("==", start))
}
