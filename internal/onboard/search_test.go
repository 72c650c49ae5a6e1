package onboard

import (
	"os"
	"strings"
	"testing"

	"github.com/aftermath/aftermath/internal/backend"
	"github.com/aftermath/aftermath/internal/engine"
	"github.com/aftermath/aftermath/internal/testenv"
)

// These handlers call AWS by hand, so that no test waits for an SDK to be installed or loaded.
const (
	pythonCalls = `import json, os, urllib.request
def post(url, body, **headers):
    return json.loads(urllib.request.urlopen(urllib.request.Request(url, json.dumps(body).encode(), headers)).read())
def aws(service, target, **body):
    return post(f"https://{service}.us-east-1.amazonaws.com/", body, **{"X-Amz-Target": target, "Content-Type": "application/x-amz-json-1.0"})
def table(operation, **body):
    return aws("dynamodb", "DynamoDB_20120810." + operation, **{"TableName": os.environ["TABLE"], **body})
def handler(event, context):
    for record in event["Records"]:
        work(json.loads(record["body"]))
`
	nodeCalls = `const post = (url, body) => fetch(url, { method: "POST", body: JSON.stringify(body) }).then((r) => r.json());
exports.handler = async (event) => { for (const record of event.Records) await work(JSON.parse(record.body)); };
`
)

func initByRunning(t *testing.T, tree files) (Result, string) {
	t.Helper()
	e, err := engine.New(t.Context(), engine.Options{Backend: backend.Embedded, Watch: true})
	if err != nil {
		t.Fatal(err)
	}
	defer e.Close()
	dir := tree.write(t)
	result, err := Init(t.Context(), dir, Options{Engine: e})
	if err != nil {
		t.Fatal(err)
	}
	mustLoad(t, dir)
	text, _ := os.ReadFile(result.Path)
	return result, string(text)
}

func TestWatchingFindsWhatAHandlerNeeds(t *testing.T) {
	for name, c := range map[string]struct {
		files       files
		says, hides []string
	}{
		"fields, their types and choices in Python": {files: files{"src/app.py": pythonCalls + `
def work(order):
    if order.get("dryRun") or order.get("reason") or order["kind"] not in ("SALE", "GIFT"):
        return
    total = sum(line["each"] * 2 for line in order["lines"])
    post("https://pay.test/charges", {"order": order["orderId"], "town": json.loads(order["address"])["town"].upper(), "total": total})`,
		}, says: []string{"kind: SALE", "lines: [{each: 3}]", `{"town":"town-1"}`, "id: orderId", "guessed: true"}, hides: []string{"reason:"}},

		"the same in Node, with an answer and a variable": {files: files{"src/app.js": nodeCalls + `
async function work({ orderId, action, buyer, lines }) {
  if (!Number.isInteger(buyer.floor)) throw new Error("no floor");
  if (!process.env.RATES_URL) throw new Error("RATES_URL is not set");
  const { rate } = await (await fetch(process.env.RATES_URL)).json();
  switch (action) {
    case "look": return;
    case "buy": await post("https://pay.test/charges", { orderId, rate: rate.daily.toFixed(2), skus: lines.map((l) => l.sku.trim()) });
  }
}`}, says: []string{"action: buy", "buyer: {floor: 3}", "lines: [{sku: sku-1}]", "RATES_URL: ", "body: {rate: {daily: 3}}"}},

		"a row and a secret, for a saved event": {files: files{"events/e.json": `{"payoutId": "p-1", "userId": "u-1"}`, "src/app.py": pythonCalls + `
def work(payout):
    if "Item" in table("GetItem", Key={"id": {"S": payout["payoutId"]}}):
        return
    user = table("GetItem", Key={"id": {"S": payout["userId"]}})["Item"]
    secret = json.loads(aws("secretsmanager", "secretsmanager.GetSecretValue", SecretId="bank")["SecretString"])
    post("https://pay.test/payouts", {"to": user["payee"]["S"], "id": payout["payoutId"], "note": payout.get("note")}, Bearer=secret["bankPin"])`,
		}, says: []string{"sample: events/e.json", "{id: u-1, payee: payee-1}", "bankPin"}, hides: []string{"id: p-1", "guessed"}},

		"a table that only a sibling has": {files: files{
			"data/stack.yaml": "Resources: {T: {Type: AWS::Serverless::SimpleTable, Properties: {TableName: audit, PrimaryKey: {Name: k, Type: String}}}}",
			"src/app.py": pythonCalls + `
def work(m): table("PutItem", TableName="audit", Item={"id": {"S": "x"}, "k": {"S": m["jobId"]}})`,
		}, says: []string{"key: {partition: k}", "data/stack.yaml"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if c.files["template.yaml"] = shop; c.files["src/app.js"] != "" {
				testenv.Need(t, "node")
				c.files["template.yaml"] = inRuntime("nodejs22.x")
			} else {
				testenv.Need(t, "python3")
			}
			result, text := initByRunning(t, c.files)
			if len(result.Ready) != 1 {
				t.Fatalf("%v in:\n%s", result.Obstacles, text)
			}
			tells(t, text, c.says...)
			for _, unwanted := range append(c.hides, "__aftermath__") {
				if strings.Contains(text, unwanted) {
					t.Errorf("%q in:\n%s", unwanted, text)
				}
			}
		})
	}
}

func TestAConsumerThatCannotRunIsSetAsideWithItsReason(t *testing.T) {
	testenv.Need(t, "python3")
	const broken = `  Second:
    Type: AWS::Serverless::Function
    Properties: {CodeUri: src, Handler: second.handler, Runtime: python3.12, Events: {In: {Type: SQS, Properties: {Queue: !GetAtt Parked.Arn}}}}`
	result, text := initByRunning(t, files{
		"template.yaml": shop + broken, "src/second.py": "import psycopg2\ndef handler(e, c): pass",
		"src/app.py": pythonCalls + `def work(m): post("https://pay.test/", m["jobId"])`,
	})
	same(t, result.Ready, []string{"Consumer"})
	tells(t, strings.Join(result.Obstacles, ""), "Second: ", "allowUnseen")
	tells(t, text, "# Not tested, as", "# - to: Parked")
}

func TestWithNoInterpreterTheConfigIsStillWritten(t *testing.T) {
	t.Setenv("PATH", "/nowhere")
	t.Setenv("HOME", t.TempDir())
	result, text := initByRunning(t, files{"template.yaml": shop, "src/app.py": readsOrder, "events/e.json": `{"orderId": "o-1"}`})
	tells(t, strings.Join(result.Obstacles, ""), "there is no Python")
	tells(t, text, "sample: events/e.json")
}
