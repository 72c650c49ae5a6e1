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

func TestNoSecretIsWritten(t *testing.T) {
	const secret = "98765432"
	for _, text := range []string{"got " + secret, "Authorization: Basic c2VjcmV0", `{"password":"c2VjcmV0"}`} {
		g := NewWithT(t)
		r := soaked(text)
		r.Secrets = []string{secret}
		r.Subject = &stack.App{
			Stack:   stack.Stack{Functions: []stack.Function{{Env: map[string]string{"DSN": "c2VjcmV0"}, Code: stack.Code{Inline: "c2VjcmV0"}}}},
			Rows:    map[string][]json.RawMessage{"Users": {json.RawMessage(`{"pin":` + secret + `}`), json.RawMessage(`{"token":"c2VjcmV0"}`)}},
			Objects: []stack.Object{{Body: []byte("secret")}},
		}
		dir := save(t, r)
		unzipped, err := gzip.NewReader(strings.NewReader(read(t, dir, savedFiles[0])))
		g.Expect(err).NotTo(HaveOccurred())
		journals, err := io.ReadAll(unzipped)
		g.Expect(err).NotTo(HaveOccurred())
		written := []string{reports.TerminalText(r, false), string(journals)}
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
