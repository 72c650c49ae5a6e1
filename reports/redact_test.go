package reports_test

import (
	"compress/gzip"
	"encoding/json"
	"io"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/aftermath/aftermath/reports"
	"github.com/aftermath/aftermath/stack"
)

func TestRedactKnowsSecretsByTheirShape(t *testing.T) {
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
		g.Expect(reports.Redact(text)).To(Equal(want))
		g.Expect(reports.Redact(want)).To(Equal(want), "a saved report is redacted again when it is merged")
	}
}

func TestRedactLeavesEvidence(t *testing.T) {
	for _, text := range []string{
		`{"key":{"id":"o-1"},"ClientRequestToken":"o-1","idempotency_token":"o-1","SecretId":"db","token_count":"3"}`,
		"Idempotency-Key: o-1", "X-Idempotency-Key: o-1", "POST https://pay.test/charges with token o-1: landed",
		"The token differs from attempt to attempt.", `{"bypass":"yes","compass":"north"}`,
	} {
		NewWithT(t).Expect(reports.Redact(text)).To(Equal(text))
	}
}

func TestRedactHidesGivenValuesInTheirUsualEncodings(t *testing.T) {
	NewWithT(t).Expect(reports.Redact(`a "b"&c, a \"b\"&c, a \"b\"\u0026c, a+%22b%22%26c, on`, `a "b"&c`, "on")).To(
		Equal("[redacted], [redacted], [redacted], [redacted], on"))
}

func TestNoSecretIsWritten(t *testing.T) {
	const secret = "98765432"
	for _, text := range []string{"got " + secret, "Authorization: Basic c2VjcmV0", `{"password":"c2VjcmV0"}`} {
		g := NewWithT(t)
		r := soaked(text)
		r.Secrets = []string{secret}
		r.Subject = &stack.App{
			Stack: stack.Stack{Functions: []stack.Function{{Env: map[string]string{"DSN": "c2VjcmV0"}, Code: stack.Code{Inline: "c2VjcmV0"}}}},
			Rows:  map[string][]json.RawMessage{"Users": {json.RawMessage(`{"pin":` + secret + `}`), json.RawMessage(`{"token":"c2VjcmV0"}`)}},
		}
		dir := save(t, r)
		unzipped, err := gzip.NewReader(strings.NewReader(read(t, dir, savedFiles[0])))
		g.Expect(err).NotTo(HaveOccurred())
		journals, err := io.ReadAll(unzipped)
		g.Expect(err).NotTo(HaveOccurred())
		written := []string{terminal(t, r, false), string(journals)}
		for _, name := range savedFiles[1:] {
			written = append(written, read(t, dir, name))
		}
		for _, content := range written {
			g.Expect(content).To(ContainSubstring("[redacted]"))
			g.Expect(content).NotTo(MatchRegexp(secret + "|c2VjcmV0"))
		}
		g.Expect(r.Journals).To(Equal(soaked(text).Journals), "the caller's report is left as it was")
		g.Expect(r.Subject.Stack.Functions[0].Env).To(HaveKey("DSN"))
	}
}

func TestASecretThatIsAnOrdinaryWordSparesIDsAndVerdicts(t *testing.T) {
	r := failing(2)
	r.Secrets = []string{"duplicate", "fail", "TOKEN"}
	loaded, err := reports.Load(save(t, r))
	g := NewWithT(t)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(loaded.Verdict).To(Equal(r.Verdict))
	g.Expect(loaded.Findings[0]).To(And(HaveField("ID", "duplicate-1"), HaveField("Repro", "TOKEN")))
}
