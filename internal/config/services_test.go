package config

import (
	"testing"
	"time"

	"github.com/aftermath/aftermath/stack"
)

func TestServicesReachTheAppWithTheNarrowestFirst(t *testing.T) {
	config := minimal + `services:
  "*.example.com": {idempotency: none, notices: [POST /notify]}
  Pay.example.com: {idempotency: {header: X-Request-Key, for: 24h, mismatch: 422}, reads: [POST /search]}
  till.example.com: {idempotency: {field: request.key}}
stubs:
  - {match: "GET https://a.example.com/bills", after: "POST https://a.example.com/bills", when: {card: [empty]}}
`
	app := mustLoad(t, withConfig(config).write(t))
	same(t, app.Services, []stack.Service{
		{Host: "till.example.com", Idempotency: &stack.Idempotency{Field: "request.key"}},
		{
			Host: "pay.example.com", Reads: []string{"POST /search"},
			Idempotency: &stack.Idempotency{Header: "X-Request-Key", For: 24 * time.Hour, Mismatch: 422},
		},
		{Host: "*.example.com", Idempotency: &stack.Idempotency{None: true}, Notices: []string{"POST /notify"}},
	})
	same(t, app.Stubs[0].Name(), `GET https://a.example.com/bills when {"card":["empty"]} after POST https://a.example.com/bills`)
	if err := validate(t, config); err != nil {
		t.Error(err)
	}
}

func TestBadServicesAndStubsAreExplained(t *testing.T) {
	for config, want := range map[string]string{
		`services: {"https://a.com/v1": {idempotency: none}}`:            "by its host alone",
		`services: {a.com: {idempotency: never}}`:                        "idempotency is none, or a map",
		`services: {a.com: {idempotency: {}}}`:                           "needs a header or a field",
		`services: {a.com: {idempotency: {header: A, field: b}}}`:        "not in both",
		`services: {a.com: {idempotency: {header: "A key"}}}`:            "cannot be the name of a header",
		`services: {a.com: {idempotency: {heder: A}}}`:                   `unknown key "heder"`,
		`services: {a.com: {idempotency: {header: A, for: 0s}}}`:         "more than 0s",
		`services: {a.com: {idempotency: {header: A, mismatch: 200}}}`:   "from 400 to 599",
		`services: {a.com: {reads: [/search]}}`:                          "a method and a path",
		`stubs: [{match: "GET https://a.com/", when: {card: empty}}]`:    "when is an event pattern",
		`stubs: [{match: "GET https://a.com/", after: "the first one"}]`: "after is a method and a URL",
	} {
		_, err := Load(withConfig(minimal + config).write(t))
		wantError(t, err, "aftermath.yaml:5")
		wantError(t, err, want)
	}
}

func TestAMatchThatCanNeverMatchIsRefused(t *testing.T) {
	for match, want := range map[string]string{
		"ses:GetAccount": "", "quicksight:POST": "", "s3:ListBucket Uploads": "", "lambda:InvokeFunction": "", "glue:Newer*": "",
		"newer*:Do": "", "* https://a.com/*": "", "POST *": "", "GET https://*/Orders": "", "POST https://a.com:8443/v1/a:send": "",

		"ses:GetAcount": "GetAccount", "dynamodb:Putt*": "dynamodb has no operation", "dynamodb:POST": "dynamodb has no operation",
		"glue:Frobnicate": "end it with *", "stepfunctions:StartExecution": "write states:StartExecution",
		"secrets-manager:GetSecretValue": "write secretsmanager:", "dynamdb:PutItem": "dynamodb", "execute-api:Invoke": "plain HTTP",
		"POTS https://a.com/": "no method POTS", "GET https://A.com/": "lower case", "GET https://a.com:443/": "own port",
		"GET https://u:p@a.com/": "user and password", "GET https://a.com/#b": "never sent", "GET https://a.com/{id}/b": "write *",
	} {
		_, err := Load(withConfig(minimal + "stubs: [{match: " + quoted(match) + "}]").write(t))
		if want != "" {
			wantError(t, err, "can never match")
			wantError(t, err, want)
		} else if err != nil {
			t.Error(err)
		}
	}
}
