package host

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/aftermath/aftermath/stack"
)

func TestCallsEndAtTheTapAndNeverWhereTheyAreAimed(t *testing.T) {
	clients := map[string][]string{
		"go":     {"default", "no proxy", "sdk endpoint"},
		"python": {"default", "no proxy", "urllib", "http.client", "sdk endpoint"},
		"node":   {"default", "no proxy", "axios", "sdk endpoint", "sdk queue url"}, // SDK-7
	}
	eachLanguage(t, func(t *testing.T, language string, program *Program) {
		g, decoy, r := NewWithT(t), newDecoy(t), start(t, program)
		for _, client := range clients[language] {
			for _, origin := range []string{"http://127.0.0.1", "https://127.0.0.1", "http://localhost", "https://localhost"} {
				r.seen = nil
				g.Expect(result[string](r, client, decoy.url(origin))).To(Equal("{}"))
				g.Expect(r.seen).To(HaveLen(1), "%s %s", client, origin)
				seen := r.seen[0].URL
				g.Expect(seen.Scheme+"://"+seen.Host).To(Equal(fmt.Sprint(origin, ":", decoy.port)), client)
			}
		}
		g.Expect(decoy.arrivals.Load()).To(BeZero())

		// The decoy does count what reaches it.
		response, err := http.Get(decoy.url("http://127.0.0.1"))
		g.Expect(err).NotTo(HaveOccurred())
		response.Body.Close()
		g.Expect(decoy.arrivals.Load()).To(BeEquivalentTo(1))
	})
}

func TestNeitherTheUserNorTheTemplateBringsInAnIdentityOrAnEndpoint(t *testing.T) {
	decoy := newDecoy(t)
	const secret = "users-own"
	home := project(t, map[string]string{"credentials": "[default]\naws_access_key_id=" + secret + "\naws_secret_access_key=" + secret})
	t.Setenv("AWS_SHARED_CREDENTIALS_FILE", home+"/credentials")
	for _, name := range []string{"AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN", "AWS_PROFILE", "SOME_TOKEN"} {
		t.Setenv(name, secret)
	}
	for language, code := range twins {
		t.Run(language, func(t *testing.T) {
			g, f := NewWithT(t), function(code)
			f.Env = map[string]string{
				"TABLE": "orders", "no_proxy": secret, "AWS_PROFILE": secret, "AWS_ACCESS_KEY_ID": secret,
				"AWS_ENDPOINT_URL_SQS": decoy.url("http://127.0.0.1"), "HTTPS_PROXY": decoy.url("http://127.0.0.1"),
			}
			program := prepareFunction(t, warm, f)
			g.Expect(program.Notes()).To(ContainElement(ContainSubstring("AWS_ENDPOINT_URL_SQS is not passed on")))
			r := start(t, program)
			env := result[[]string](r, "env", "")
			g.Expect(env).To(ContainElements("TABLE=orders", "AWS_LAMBDA_FUNCTION_NAME=consumer", "AWS_EC2_METADATA_DISABLED=true", "HTTPS_PROXY=http://"+r.address))
			g.Expect(slices.IndexFunc(env, func(v string) bool { return strings.Contains(v, secret) || strings.Contains(v, home) })).To(Equal(-1))

			result[string](r, "sdk", decoy.url("http://127.0.0.1"))
			g.Expect(r.seen[0].URL.Host).To(Equal("localhost"), "the tap's name for the port")
			g.Expect(r.seen[0].Header.Get("Authorization")).To(ContainSubstring("Credential=test/"))
			g.Expect(decoy.arrivals.Load()).To(BeZero())
		})
	}
}

func TestAConnectionThatIsNotHTTPNeedsLeave(t *testing.T) {
	server := must(net.Listen("tcp4", "127.0.0.1:0"))
	defer server.Close()
	var arrivals atomic.Int32
	go func() {
		for conn, err := server.Accept(); err == nil; conn, err = server.Accept() {
			arrivals.Add(1)
			_, _ = io.CopyN(conn, conn, 4)
			conn.Close()
		}
	}()
	g, f := NewWithT(t), function(stack.Code{Runtime: "python3.12", Handler: "index.handler", Inline: `
import socket
def handler(event, context):
    try:
        server = socket.create_connection(event["URL"].split(":"))
        server.sendall(b"*1\r\n")
        return server.recv(2).decode()
    except OSError:
        return "swallowed"`})

	event := start(t, prepareFunction(t, warm, f)).run("", server.Addr().String())
	g.Expect(event.Kind).To(Equal(Exited))
	g.Expect(string(event.Payload)).To(ContainSubstring("functions.Consumer.allowUnseen"))
	g.Expect(arrivals.Load()).To(BeZero())

	f.AllowUnseen = true
	r := start(t, prepareFunction(t, warm, f))
	g.Expect(result[string](r, "", server.Addr().String())).To(Equal("*1"))
	g.Expect(arrivals.Load()).To(BeEquivalentTo(1))
}
