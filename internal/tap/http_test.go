package tap_test

import (
	"encoding/json"
	"mime/multipart"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/aftermath/aftermath/internal/tap"
	"github.com/aftermath/aftermath/ledger"
	"github.com/aftermath/aftermath/stack"
)

const (
	api  = "https://api.example.com"
	form = "application/x-www-form-urlencoded"
)

func stubbed(stubs ...stack.Stub) stack.App {
	app := shop()
	app.Stubs = stubs
	return app
}

func stub(match string, status int, body string) stack.Stub {
	return stack.Stub{Match: match, Status: status, Body: json.RawMessage(body)}
}

func TestHTTPClasses(t *testing.T) {
	r := newRig(t, shop())
	for _, c := range []struct {
		method, url, body string
		want              ledger.Class
	}{
		{"GET", api + "/a", "", ledger.Read},
		{"HEAD", api + "/a", "", ledger.Read},
		{"OPTIONS", api + "/a", "", ledger.Read},
		{"PUT", api + "/a", "x", ledger.State},
		{"DELETE", api + "/a", "", ledger.State},
		{"POST", api + "/a", "x", ledger.Action},
		{"PATCH", api + "/a", "x", ledger.Action},
		{"POST", api + "/oauth/token", "grant_type=client_credentials", ledger.Read},
		{"POST", api + "/grants", `{"grant_type":"research"}`, ledger.Action},
		{"POST", api + "/tokens", `{"card":"4242"}`, ledger.Action},
		{"POST", api + "/graphql", `{"query":"# who\nquery Q($id: ID) { user(id: $id) { name } }"}`, ledger.Read},
		{"POST", api + "/graphql", `{"query":"{ me { name } }"}`, ledger.Read},
		{"POST", api + "/graphql", `{"query":"mutation { pay { id } }"}`, ledger.Action},
		{"POST", api + "/graphql", `{"query":"fragment F on P { id } mutation { pay { ...F } }"}`, ledger.Action},
		{"POST", api + "/tickets", `{"query":"query about my bill"}`, ledger.Action},
		{"POST", api + "/orders/_search", "{}", ledger.Read},
		{"POST", api + "/orders/_doc/o-1", "{}", ledger.State},
		{"POST", api + "/orders/_doc", "{}", ledger.Action},
		{"POST", "https://o1.ingest.us.sentry.io/api/1/envelope/", "x", ledger.Telemetry},
		{"POST", "http://localhost:8126/v0.1/pipeline_stats", "x", ledger.Telemetry},
		{"POST", "http://127.0.0.1:8124/lambda/flush", "x", ledger.Telemetry},
		{"POST", "http://orders.test:8126/a", "x", ledger.Action},
		{"POST", "https://notdatadoghq.com/a", "x", ledger.Action},
		{"POST", api + "/v1/metrics", `{"resourceMetrics":[]}`, ledger.Telemetry},
		{"POST", api + "/v1/metrics", `{"usage":3}`, ledger.Action},
	} {
		r.send(c.method, c.url, c.body, "Content-Type", form)
		r.Expect(r.entry().Class).To(Equal(c.want), "%v", c)
		r.Expect(r.last().Operation).To(Equal(c.method))
		r.Expect(r.last().Canned).To(Equal(c.want != ledger.Telemetry))
	}
}

func TestSignedCustomerEndpointsArePlainHTTP(t *testing.T) {
	r := newRig(t, shop())
	for service, url := range map[string]string{
		"execute-api": "https://abc.execute-api.eu-west-2.amazonaws.com/prod/orders",
		"lambda":      "https://abc.lambda-url.eu-west-2.on.aws/orders",
		"appsync":     "https://abc.appsync-api.eu-west-2.amazonaws.com/graphql",
		"es":          "https://search-abc.eu-west-2.es.amazonaws.com/orders/_doc",
	} {
		r.send("POST", url, "{}", "Authorization", signedFor(service))
		r.Expect(r.last().IsAWS()).To(BeFalse(), service)
		r.Expect(r.entry().Resource).To(Equal(url))
	}
}

func TestResourcesHideIDs(t *testing.T) {
	r := newRig(t, shop())
	for path, want := range map[string]string{
		"/v2/orders/o-17/refunds?x=1":    "/v2/orders/*/refunds",
		"/2010-04-01/Accounts/AC12/send": "/2010-04-01/Accounts/*/send",
		"/users/ann%40example.com":       "/users/*",
		"/days/2031-03-04":               "/days/*",
	} {
		r.send("POST", api+path, "")
		r.Expect(r.entry().Resource).To(Equal(api + want))
	}
}

func TestBodiesAreComparable(t *testing.T) {
	r := newRig(t, shop())
	var parts strings.Builder
	writer := multipart.NewWriter(&parts)
	r.Expect(writer.WriteField("order", "o-1")).To(Succeed())
	file, _ := writer.CreateFormFile("scan", "a.txt")
	r.ok(file.Write([]byte("hello")))
	r.Expect(writer.Close()).To(Succeed())

	for _, c := range [][3]string{
		{"application/json", `{"b": 12345678901234567890.10, "a": "x&y"}`, `{"a":"x&y","b":12345678901234567890.10}`},
		{form, `{"a": 1}`, `{"a":1}`},
		{form, "to=a%40b&n=1&n=2", `{"n":["1","2"],"to":"a@b"}`},
		{writer.FormDataContentType(), parts.String(), `{"order":"o-1","scan":{"body":"hello","filename":"a.txt"}}`},
		{"text/plain", "a=b", `"a=b"`},
		{"image/png", "\xff\x00", `{"$binary":"/wA="}`},
	} {
		r.send("POST", api+"/a", c[1], "Content-Type", c[0])
		r.Expect(r.entry().Content).To(Equal(`{"body":` + c[2] + `,"url":"` + api + `/a"}`))
	}
}

func TestPutAndDeleteAreStateOfTheURL(t *testing.T) {
	r := newRig(t, shop())
	r.send("PUT", api+"/users/1?sig=aaa", `{"v":1}`)
	first := r.entry()
	r.send("PUT", api+"/users/2", `{"v":2}`)
	r.Expect(r.entry().Key).NotTo(Equal(first.Key))
	r.Expect(r.entry().Before).To(BeEmpty())
	r.send("DELETE", api+"/users/1?sig=bbb", "")
	r.Expect(r.entry().Key).To(Equal(first.Key))
	r.Expect(r.entry().Before).To(Equal(`{"body":{"v":1}}`))
	r.Expect(r.entry().After).To(Equal(`{"deleted":true}`))
}

func TestIdempotencyKey(t *testing.T) {
	r := newRig(t, stubbed(stub("POST "+api+"/pay/1", 201, `{"id":1}`), stub("POST "+api+"/pay/2", 201, `{"id":2}`), stub("POST "+api+"/pay/3", 402, `{}`)))
	pay := func(path, header, key string) string {
		_, body := r.send("POST", api+path, "{}", header, key)
		return body
	}
	r.play(func(c *tap.Call) tap.Response { return c.Fail(tap.Refusal) })
	pay("/pay/1", "Idempotency-Key", "k")
	r.Expect(r.outcomes()).To(outcomes(ledger.Faulted))
	r.play(nil)
	pay("/pay/3", "Idempotency-Key", "k")
	r.Expect(r.outcomes()).To(outcomes(ledger.Rejected))

	r.Expect(pay("/pay/1", "Idempotency-Key", "k")).To(Equal(`{"id":1}`))
	r.Expect(r.outcomes()).To(outcomes(ledger.Landed), "refusals do not use a key up")
	r.skip(1000 * time.Hour)
	r.Expect(pay("/pay/2", "PayPal-Request-Id", "k")).To(Equal(`{"id":1}`))
	r.Expect(r.outcomes()).To(outcomes(ledger.Deduplicated))
	r.Expect(r.entry().Token).To(Equal("k"))

	for _, other := range [][3]string{{"/pay/1", "Idempotency-Key", "k2"}, {"/refund", "Idempotency-Key", "k"}, {"/pay/1", "X-Request-Id", "k"}} {
		pay(other[0], other[1], other[2])
		r.Expect(r.outcomes()).To(outcomes(ledger.Landed), "%v", other)
	}
}

func TestSecretsStayOutOfEntries(t *testing.T) {
	app := stubbed(stub("secretsmanager:GetSecretValue", 0, `{"SecretString":"{\"carrierKey\":\"hunter2-hunter2\"}"}`))
	app.Work = []stack.Work{{ID: "booking.token"}}
	r := newRig(t, app)
	r.callJSON("secretsmanager:GetSecretValue", `{"SecretId":"carrier"}`)
	r.send("POST", api+"/a?order=o-1&api_key=hunter2&X-Goog-Signature=hunter2", `{"auth":{"client_secret":"hunter2"}}`, "Authorization", "Bearer hunter2")
	r.Expect(r.entry().Content).To(ContainSubstring("order=o-1"))
	r.send("PUT", api+"/hunter2-hunter2/a", `{"note":"with hunter2-hunter2"}`)
	r.send("POST", "https://hooks.slack.com/services/T/B/hunter2", "{}")
	r.send("POST", api+"/token", "grant_type=password&p=hunter2", "Content-Type", form)
	r.callJSON("ssm:PutParameter", `{"Name":"a","Type":"SecureString","Value":"hunter2"}`)
	r.callJSON("secretsmanager:PutSecretValue", `{"SecretId":"a","SecretString":"hunter2"}`)
	for _, call := range r.seen() {
		r.Expect(json.Marshal(call.Call)).NotTo(ContainSubstring("hunter2"))
	}
	r.send("POST", api+"/a", `{"token":"b-1"}`)
	r.Expect(r.entry().Content).To(ContainSubstring("b-1"), "the work id is no secret")
}

func TestStubsAndEffectRulesMatch(t *testing.T) {
	app := stubbed(stub("GET "+api+"/a?x=1", 0, `"query"`), stub("GET "+api+"/a", 0, `"path"`), stub("GET *.com/b/*/c", 0, `"stars"`), stub("POST *", 0, `"any"`))
	app.Effects = []stack.EffectRule{
		{Match: "dynamodb:Put* orders", Expect: stack.Ignore}, {Match: "dynamodb:* Orders", Expect: stack.Once},
		{Match: "POST " + api + "/audit*", Expect: stack.AtLeastOnce},
	}
	r := newRig(t, app)
	for path, want := range map[string]string{"/a?x=1": "query", "/a?x=2": "path", "/b/1/2/c": "stars", "/b/c": "{}", "/ab": "{}"} {
		_, body := r.send("GET", api+path, "")
		r.Expect(body).To(Equal(want), path)
		r.Expect(r.last().Canned).To(Equal(want == "{}"))
	}
	r.send("POST", api+"/audit/1", "")
	r.Expect(r.entry().Expect).To(Equal(stack.AtLeastOnce))
	r.send("POST", api+"/pay", "")
	r.Expect(r.entry().Expect).To(BeEmpty())
	r.callJSON("dynamodb:PutItem", `{"TableName":"orders","Item":{"pk":{"S":"a"}}}`)
	r.Expect(r.entry().Expect).To(Equal(stack.Ignore))
	r.callJSON("dynamodb:DeleteItem", `{"TableName":"orders","Key":{"pk":{"S":"a"}}}`)
	r.Expect(r.entry().Expect).To(Equal(stack.Once))
	r.Expect(r.entry().Before).To(Equal(`{"pk":"a"}`), "POST * must leave the SDK's calls alone")
}
