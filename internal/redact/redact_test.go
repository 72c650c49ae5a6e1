package redact_test

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/aftermath/aftermath/internal/redact"
)

func TestTextKnowsSecretsByTheirShape(t *testing.T) {
	for text, want := range map[string]string{
		"Authorization: Basic dXNlcjpwdw==":                           "Authorization: [redacted]",
		"map[Authorization:[Bearer abc] Accept:[*/*]]":                "map[Authorization:[redacted] Accept:[*/*]]",
		"X-Api-Key: abc\nHost: a":                                     "X-Api-Key: [redacted]\nHost: a",
		"X-Partner-Key: abc":                                          "X-Partner-Key: [redacted]",
		"sent bearer abcdefgh1234 to a":                               "sent bearer [redacted] to a",
		`{"authorization":["Basic abc"],"id":"o-1"}`:                  `{"authorization":["[redacted]"],"id":"o-1"}`,
		`{"dbPassword":"a \"b\" c","id":"o-1"}`:                       `{"dbPassword":"[redacted]","id":"o-1"}`,
		`{"password":1234}`:                                           `{"password":"[redacted]"}`,
		`{"apiKey":{"S":"abc"}}`:                                      `{"apiKey":{"S":"[redacted]"}}`,
		`{"body":"{\"client_secret\":\"abc\",\"id\":1}"}`:             `{"body":"{\"client_secret\":\"[redacted]\",\"id\":1}"}`,
		"{'access_token': 'abc', 'id': 1}":                            "{'access_token': '[redacted]', 'id': 1}",
		"{ signingKey: 'abc' }":                                       "{ signingKey: '[redacted]' }",
		"https://a.test/b?key=abc&X-Amz-Signature=def&id=1":           "https://a.test/b?key=[redacted]&X-Amz-Signature=[redacted]&id=1",
		"postgres://app:abc@db.test/orders":                           "postgres://app:[redacted]@db.test/orders",
		"as AKIAIOSFODNN7EXAMPLE":                                     "as [redacted]",
		"eyJhbGciOiJub25lIn0.eyJzdWIiOiJ0ZXN0In0.abc":                 "[redacted]",
		"-----BEGIN PRIVATE KEY-----\nabc\n-----END PRIVATE KEY-----": "[redacted]",
	} {
		g := NewWithT(t)
		g.Expect(redact.Text(text)).To(Equal(want))
		g.Expect(redact.Text(want)).To(Equal(want), "a saved report is redacted again when it is merged")
	}
}

func TestTextLeavesEvidence(t *testing.T) {
	for _, text := range []string{
		`{"key":{"id":"o-1"},"ClientRequestToken":"o-1","idempotency_token":"o-1","SecretId":"db","token_count":"3"}`,
		"Idempotency-Key: o-1", "X-Idempotency-Key: o-1", "POST https://pay.test/charges with token o-1: landed",
		"The token differs from attempt to attempt.", `{"bypass":"yes","compass":"north"}`,
	} {
		NewWithT(t).Expect(redact.Text(text)).To(Equal(text))
	}
}

func TestTextHidesGivenValuesInTheirUsualEncodings(t *testing.T) {
	NewWithT(t).Expect(redact.Text(`a "b"&c, a \"b\"&c, a \"b\"\u0026c, a+%22b%22%26c, on`, `a "b"&c`, "on")).To(
		Equal("[redacted], [redacted], [redacted], [redacted], on"))
}
