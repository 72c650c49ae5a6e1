package host

import (
	"testing"

	. "github.com/onsi/gomega"
)

func TestAnInternalExtensionMakesNoCall(t *testing.T) {
	g := NewWithT(t)
	l := layout{code: nodeCode("app.handler"), files: map[string]string{"src/app.js": `exports.handler = async () => {
		const api = "http://" + process.env.AWS_LAMBDA_RUNTIME_API + "/2020-01-01/extension/";
		const answer = await fetch(api + "register", { method: "POST", body: '{"events":[]}' });
		return answer.headers.get("Lambda-Extension-Identifier");
	}`}}
	r := start(t, prepareFunction(t, cold, l.function(t)))
	g.Expect(result[string](r, "", "")).NotTo(BeEmpty())
	g.Expect(r.seen).To(BeEmpty())
}
