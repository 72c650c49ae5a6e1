package gate

import (
	"slices"
	"strings"
	"testing"

	"github.com/aftermath/aftermath/internal/plain"
	"github.com/aftermath/aftermath/ledger"
	"github.com/aftermath/aftermath/stack"
)

// A stubbed read would give the same statement every time, and so hide the second addition.
func TestASeededObjectThatIsChangedTwiceIsADuplicate(t *testing.T) {
	statement := func(guard string) stack.App {
		app := scripted(t, `import json
url = "https://statements.s3.amazonaws.com/" + event["paymentId"] + ".json"
signed = {"Authorization": "AWS4-HMAC-SHA256 Credential=test/20300101/us-east-1/s3/aws4_request"}
kept = json.load(urllib.request.urlopen(urllib.request.Request(url, headers=signed)))
if `+guard+`:
    kept["paid"] += event["amount"]
    urllib.request.urlopen(urllib.request.Request(url, json.dumps(kept).encode(), signed, method="PUT"))`)
		id := plain.Text(plain.Value(app.Work[0].Sample), "paymentId")
		app.Objects = []stack.Object{{Bucket: "statements", Key: id + ".json", Body: []byte(`{"paid":0}`)}}
		return app
	}
	if r := examine(t, statement(`not kept["paid"]`), only("resend")); r.Verdict != ledger.Pass {
		explain(t, r, "want a pass")
	}
	twin := statement("True")
	if r := examine(t, twin, only("resend")); !slices.Equal(errorKinds(r), []ledger.Kind{ledger.KindDuplicate}) {
		explain(t, r, "want the duplicate")
	}
	twin.Objects = nil
	if r := examine(t, twin, only("resend")); r.Verdict != ledger.Inconclusive || !strings.Contains(scenarioNamed(t, r, "clean").Reason, "`objects`") {
		explain(t, r, "want inconclusive, with the remedy")
	}
}
