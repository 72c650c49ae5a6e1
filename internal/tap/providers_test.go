package tap_test

import (
	"encoding/json"
	"io"
	"net/http"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/aftermath/aftermath/internal/tap"
	"github.com/aftermath/aftermath/ledger"
	"github.com/aftermath/aftermath/stack"
)

const (
	stripe = "https://api.stripe.com/v1"
	square = "https://connect.squareup.com/v2"
)

func (r *rig) post(target, body, key string) (int, string) {
	r.THelper()
	return r.send("POST", target, body, "Content-Type", form, "Idempotency-Key", key)
}

func TestProvidersClassCallsAndNameTheirRemedy(t *testing.T) {
	const header = "the Idempotency-Key header"
	r := newRig(t, shop())
	for _, c := range []struct {
		method, url string
		class       ledger.Class
		remedy      string
	}{
		{"POST", api + "/charges", ledger.Action, ""},
		{"POST", stripe + "/payment_intents", ledger.Action, header},
		{"POST", stripe + "/payment_intents/pi_1/capture", ledger.Action, header},
		{"POST", stripe + "/customers/cus_1", ledger.State, ""},
		{"POST", stripe + "/invoices/create_preview", ledger.Read, ""},
		{"POST", square + "/payments", ledger.Action, "the idempotency_key field"},
		{"POST", square + "/payments/1/complete", ledger.Action, ledger.NoRemedy},
		{"POST", square + "/orders/search", ledger.Read, ""},
		{"POST", "https://api-m.paypal.com/v2/checkout/orders", ledger.Action, "the PayPal-Request-Id header"},
		{"POST", "https://1-shop-checkout-live.adyenpayments.com/checkout/v71/payments", ledger.Action, header},
		{"POST", "https://checkout-test.adyen.com/v71/paymentMethods", ledger.Read, ""},
		{"POST", "https://api.checkout.com/payments", ledger.Action, "the Cko-Idempotency-Key header"},
		{"POST", "https://api.gocardless.com/payments", ledger.Action, header},
		{"POST", "https://api.mollie.com/v2/payments", ledger.Action, header},
		{"POST", "https://api.sendgrid.com/v3/mail/send", ledger.Message, ledger.NoRemedy},
		{"POST", "https://api.twilio.com/2010-04-01/Accounts/AC1/Messages.json", ledger.Message, ledger.NoRemedy},
		{"POST", "https://api.twilio.com/2010-04-01/Accounts/AC1/IncomingPhoneNumbers.json", ledger.Action, ledger.NoRemedy},
		{"POST", "https://api.twilio.com/2010-04-01/Accounts/AC1/Calls/CA1/Payments.json", ledger.Action, "the IdempotencyKey field"},
		{"POST", "https://hooks.slack.com/services/T/B/x", ledger.Message, ledger.NoRemedy},
		{"POST", "https://slack.com/api/chat.postMessage", ledger.Message, ledger.NoRemedy},
		{"POST", "https://slack.com/api/conversations.history", ledger.Read, ""},
		{"POST", "https://slack.com/api/conversations.create", ledger.Action, ledger.NoRemedy},
		{"POST", "https://events.pagerduty.com/v2/enqueue", ledger.Message, ledger.NoRemedy},
		{"POST", "https://discord.com/api/webhooks/1/x", ledger.Message, ledger.NoRemedy},
		{"POST", "https://shop.webhook.office.com/webhookb2/a/IncomingWebhook/b", ledger.Message, ledger.NoRemedy},
		{"GET", "https://api.telegram.org/bot1:a/sendMessage?text=a", ledger.Message, ledger.NoRemedy},
		{"POST", "https://api.mailgun.net/v3/example.com/messages", ledger.Message, ledger.NoRemedy},
		{"POST", "https://api.postmarkapp.com/email", ledger.Message, ledger.NoRemedy},
		{"POST", "https://api.resend.com/emails", ledger.Message, header},
		{"POST", "https://chat.googleapis.com/v1/spaces/a/messages", ledger.Message, "the requestId parameter"},
		{"POST", "https://fcm.googleapis.com/v1/projects/a/messages:send", ledger.Message, ledger.NoRemedy},
		{"POST", "https://api.hubapi.com/crm/v3/objects/contacts/search", ledger.Read, ""},
		{"PATCH", "https://api.hubapi.com/crm/v3/objects/contacts/1", ledger.State, ""},
		{"POST", "https://api.openai.com/v1/chat/completions", ledger.Read, ""},
		{"POST", "https://api.anthropic.com/v1/messages", ledger.Read, ""},
		{"POST", "https://api.stripe.com.example.com/v1/customers/cus_1", ledger.Action, ""},
	} {
		status, _ := r.send(c.method, c.url, "")
		r.Expect(status).To(BeNumerically("<", 300), c.url)
		r.Expect(r.entry()).To(And(HaveField("Class", c.class), HaveField("Remedy", c.remedy)), c.url)
	}
}

func TestStripeRemembersAKeyForADay(t *testing.T) {
	r := newRig(t, shop())
	_, first := r.post(stripe+"/charges", "amount=5", "k")
	r.skip(23 * time.Hour)
	_, again := r.post(stripe+"/charges", "amount=5", "k")
	r.Expect(again).To(Equal(first))
	r.Expect(r.outcomes()).To(outcomes(ledger.Deduplicated))

	for path, body := range map[string]string{"/charges": "amount=6", "/refunds": "amount=5"} {
		status, answer := r.post(stripe+path, body, "k")
		r.Expect(status).To(Equal(400))
		r.Expect(answer).To(ContainSubstring(`"type":"idempotency_error"`))
		r.Expect(r.entry()).To(And(HaveField("Outcome", ledger.Deduplicated), HaveField("Token", "k")))
	}
	r.send("POST", stripe+"/charges", "amount=5", "Content-Type", form, "Idempotency-Key", "k", "Stripe-Account", "acct_1")
	r.Expect(r.outcomes()).To(outcomes(ledger.Landed), "a connected account has keys of its own")

	r.skip(time.Hour)
	_, later := r.post(stripe+"/charges", "amount=5", "k")
	r.Expect(later).NotTo(Equal(first))
	r.Expect(r.outcomes()).To(outcomes(ledger.Landed))
}

func TestADeclineUsesAStripeKeyUp(t *testing.T) {
	declined := stub("POST "+stripe+"/charges", 402, `{"error":{"type":"card_error"}}`)
	declined.When = json.RawMessage(`{"source":["empty"]}`)
	r := newRig(t, stubbed(declined))
	for _, c := range []struct {
		source string
		status int
	}{{"empty", 402}, {"empty", 402}, {"good", 400}} {
		status, _ := r.post(stripe+"/charges", "source="+c.source, "k")
		r.Expect(status).To(Equal(c.status))
		r.Expect(r.outcomes()).To(outcomes(ledger.Rejected))
	}
}

func TestUpsertsOfOtherFieldsAreOtherState(t *testing.T) {
	r := newRig(t, shop())
	key := func(body string) string { r.post(stripe+"/customers/cus_1", body, ""); return r.entry().Key }
	r.Expect(key("email=a")).To(Equal(key("email=b")))
	r.Expect(key("email=a")).NotTo(Equal(key("name=a")))
}

func TestAKeyCountsOnlyWhereItsProviderTakesIt(t *testing.T) {
	const payouts = "https://api-m.paypal.com/v1/payments/payouts"
	app := shop()
	app.Services = []stack.Service{
		{Host: "print.example.com", Idempotency: &stack.Idempotency{None: true}},
		{Host: "till.example.com", Idempotency: &stack.Idempotency{Field: "request.key"}},
		{Host: "pay.example.com", Idempotency: &stack.Idempotency{Header: "X-Request-Key"}},
		{Host: "api.mollie.com", Idempotency: &stack.Idempotency{For: time.Minute}},
	}
	for _, c := range []struct {
		url, body, header string
		second            ledger.Outcome
		status            int
	}{
		{square + "/payments", `{"idempotency_key":"k"}`, "X-None", ledger.Deduplicated, 200},
		{square + "/payments", `{}`, "Idempotency-Key", ledger.Landed, 200},
		{"https://api.sendgrid.com/v3/mail/send", `{}`, "Idempotency-Key", ledger.Landed, 202},
		{"https://api.resend.com/emails", `{}`, "Idempotency-Key", ledger.Deduplicated, 200},
		{"https://api.gocardless.com/payments", `{}`, "Idempotency-Key", ledger.Deduplicated, 409},
		{payouts, `{"sender_batch_header":{"sender_batch_id":"k"}}`, "X-None", ledger.Deduplicated, 400},
		{payouts, `{"sender_batch_header":{"sender_batch_id":"k"}}`, "PayPal-Request-Id", ledger.Deduplicated, 201},
		{api + "/charges", `{"idempotency_key":"k"}`, "X-None", ledger.Landed, 200},
		{"https://print.example.com/jobs", `{}`, "Idempotency-Key", ledger.Landed, 200},
		{"https://till.example.com/sales", `{"request":{"key":7}}`, "X-None", ledger.Deduplicated, 200},
		{"https://pay.example.com/charges", `{}`, "X-Request-Key", ledger.Deduplicated, 200},
		{"https://pay.example.com/charges", `{}`, "Idempotency-Key", ledger.Landed, 200},
		{"https://api.mollie.com/v2/payments", `{}`, "Idempotency-Key", ledger.Landed, 201},
	} {
		r := newRig(t, app)
		r.send("POST", c.url, c.body, c.header, "k")
		r.skip(time.Minute)
		status, _ := r.send("POST", c.url, c.body, c.header, "k")
		r.Expect(r.outcomes()).To(outcomes(c.second), "%v", c)
		r.Expect(status).To(Equal(c.status), "%v", c)
	}
}

func TestServicesDescribeAnyHost(t *testing.T) {
	app := shop()
	app.Services = []stack.Service{{
		Host: "*.example.com", Reads: []string{"POST /v*/find"}, Notices: []string{"POST /tell"},
		Idempotency: &stack.Idempotency{Field: "key", Mismatch: 422},
	}}
	r := newRig(t, app)
	r.send("POST", api+"/v1/find", "")
	r.Expect(r.entry().Class).To(Equal(ledger.Read))
	r.send("POST", api+"/tell", "")
	r.Expect(r.entry().Class).To(Equal(ledger.Message))
	r.send("POST", api+"/pay", `{"key":"k","n":1}`)
	r.Expect(r.entry()).To(And(HaveField("Remedy", "the key field"), HaveField("Content", Not(ContainSubstring("key")))))
	status, _ := r.send("POST", api+"/pay", `{"key":"k","n":2}`)
	r.Expect(status).To(Equal(422))
}

func TestWhenReadsJSONFormsQueriesAndAWSInputs(t *testing.T) {
	when := func(match, pattern string) stack.Stub {
		return stack.Stub{Match: match, When: json.RawMessage(pattern), Status: 402}
	}
	r := newRig(t, stubbed(when("* "+api+"/*", `{"card":{"cents":[{"numeric":[">",10]}]}}`), when("glue:*", `{"JobName":["a"]}`)))
	for body, want := range map[string]int{
		`{"card":{"cents":11}}`: 402, `{"card":{"cents":10}}`: 200, `{"card":{"cents":"11"}}`: 200,
		"card[cents]=11": 402, "card[cents]=10": 200, "card=1&card[cents]=11": 402, "": 200,
	} {
		status, _ := r.post(api+"/pay", body, "")
		r.Expect(status).To(Equal(want), body)
		r.Expect(r.last().Stubbed).To(Equal(want == 402))
	}
	r.send("GET", api+"/cards?card[cents]=11", "")
	r.Expect(r.last().Status).To(Equal(402))
	for job, want := range map[string]int{"a": 402, "b": 200} {
		status, _ := r.callJSON("glue:StartJobRun", `{"JobName":"`+job+`"}`)
		r.Expect(status).To(Equal(want))
	}
}

func TestAfterWaitsForAWriteOfTheSameItem(t *testing.T) {
	found := stub("GET "+api+"/bills", 0, `"found"`)
	found.After = "POST " + api + "/bills"
	r := newRig(t, stubbed(found, stub("GET "+api+"/bills", 0, `"none"`)))
	as := func(item, method string, fail bool) string {
		r.play(func(c *tap.Call) tap.Response {
			if c.Entries[0].Items = []string{item}; fail {
				return c.Fail(tap.Refusal)
			}
			return c.Apply(tap.Options{})
		})
		_, body := r.send(method, api+"/bills", "")
		return body
	}
	as("a", "POST", true)
	r.Expect(as("a", "GET", false)).To(Equal("none"))
	as("a", "POST", false)
	r.Expect(as("b", "GET", false)).To(Equal("none"))
	r.Expect(as("a", "GET", false)).To(Equal("found"))
	as("a", "GET", true)
	r.Expect(r.last().Call).To(And(HaveField("Stub", found.Name()), HaveField("Stubbed", false)))
}

func TestAUsersServerSeesEveryRequestThatNoStubTakes(t *testing.T) {
	var bodies []string
	server := http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		body, _ := io.ReadAll(request.Body)
		switch bodies = append(bodies, string(body)); string(body) {
		case "decline":
			w.WriteHeader(http.StatusPaymentRequired)
		case "panic":
			panic("no such card")
		}
	})
	app := stubbed(stub("GET "+api+"/*", 0, `"stub"`))
	app.Servers = []stack.Server{{Host: "*.example.com", New: func() http.Handler { return server }}}
	r := newRig(t, app)
	r.send("GET", api+"/a", "")
	for _, c := range []struct {
		body, key string
		want      ledger.Outcome
	}{{"a", "k", ledger.Landed}, {"a", "k", ledger.Deduplicated}, {"decline", "l", ledger.Rejected}} {
		r.post(api+"/pay", c.body, c.key)
		r.Expect(r.outcomes()).To(outcomes(c.want))
		r.Expect(r.last().Stubbed).To(BeTrue())
	}
	r.post(api+"/pay", "panic", "m")
	r.Expect(r.last().Call).To(And(HaveField("Unsupported", true), HaveField("Error", ContainSubstring("no such card"))))
	r.Expect(bodies).To(Equal([]string{"a", "a", "decline", "panic"}))
}

func TestAnswersAreFollowedIntoLaterRequests(t *testing.T) {
	r := newRig(t, stubbed(
		stub("POST "+api+"/connect", 0, `{"auth":{"token":"t-1"},"type":"Bearer","user":"app"}`),
		stub("POST "+api+"/charges", 0, `{"id":"ch_1"}`),
	))
	r.play(func(c *tap.Call) tap.Response {
		defer func() { c.Seq = len(r.calls) }()
		return c.Apply(tap.Options{})
	})
	r.send("POST", api+"/connect", `{"user":"app"}`)
	r.send("POST", api+"/charges", `{"note":"event-1, t-12"}`, "Authorization", "Bearer t-1", "X-User", "app")
	r.Expect(r.last().Uses).To(Equal([]ledger.Use{{From: 1, Field: "body.auth.token", InHeader: true}}))
	r.send("POST", api+"/receipts", "", "Authorization", "Bearer t-1", "Idempotency-Key", "receipt-ch_1")
	r.Expect(r.last().Uses).To(Equal([]ledger.Use{{From: 2, Field: "body.id"}}))
	r.callJSON("dynamodb:PutItem", `{"TableName":"orders","Item":{"pk":{"S":"t-1"}}}`)
	r.Expect(r.last().Uses).To(Equal([]ledger.Use{{From: 1, Field: "body.auth.token"}}))
}
