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

		"an id that has a row already is no work id": {files: files{"src/app.py": pythonCalls + `
def work(m): post("https://pay.test/", [table("GetItem", Key={"id": {"S": m["growerId"]}})["Item"]["iban"], m["payoutId"]])`,
		}, says: []string{"id: payoutId"}},

		"a date, in a copy of the message": {files: files{"src/app.py": pythonCalls + `import datetime
def work(m):
    m = dict(m.items())
    post("https://pay.test/", [[str(datetime.date.fromisoformat(m[day])) for day in ("checkIn", "checkOut")], f"{m['hotel']}", m["stayId"]])`,
		}, says: []string{"hotel: hotel-1", "id: stayId"}},

		"a prefix, a threshold and a row to delete in a batch": {files: files{"src/app.py": pythonCalls + `
def work(m):
    if m["ref"].startswith("cart#") and m["size"] > 40:
        aws("dynamodb", "DynamoDB_20120810.BatchWriteItem", RequestItems={os.environ["TABLE"]: [{"DeleteRequest": {"Key": {"id": {"S": m["lineId"]}}}}]})`,
		}, says: []string{"ref: cart#x-1", "size: 41", "- {id: line-1}"}},

		"a message that is the row to delete": {files: files{"events/e.json": `{"id": "l-1", "count": 2}`, "src/app.py": pythonCalls + `
def work(m): table("DeleteItem", Key={"id": {"S": m["id"]}})`,
		}, says: []string{"- {id: l-1, count: 2}"}},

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

func TestWorkIsProposedForStreamsAndBuckets(t *testing.T) {
	testenv.Need(t, "python3")
	const (
		table  = "{Type: AWS::DynamoDB::Table, Properties: {KeySchema: [{AttributeName: pk, KeyType: HASH}], AttributeDefinitions: [{AttributeName: pk, AttributeType: S}], StreamSpecification: {StreamViewType: NEW_IMAGE}}}"
		upload = "{Type: S3, Properties: {Bucket: !Ref Source, Events: 's3:ObjectCreated:*', Filter: {S3Key: {Rules: [{Name: prefix, Value: in/}, {Name: suffix, Value: .dat}]}}}}"
		object = `urllib.request.urlopen(f"https://{r['s3']['bucket']['name']}.s3.amazonaws.com/{r['s3']['object']['key']}").read().decode()`
	)
	for name, c := range map[string]struct {
		source, event, body string
		says                []string
	}{
		"a table": {table, "{Type: DynamoDB, Properties: {Stream: !GetAtt Source.StreamArn, StartingPosition: LATEST}}",
			`row = r["dynamodb"]["NewImage"]; row["status"]["S"] == "PAID" and post("https://pay.test/", [row["pk"], row["payee"]["S"]])`,
			[]string{"to: Source", "status: PAID", "payee: payee-1", "id: pk"}},
		"Kinesis": {"{Type: AWS::Kinesis::Stream}", "{Type: Kinesis, Properties: {Stream: !GetAtt Source.Arn, StartingPosition: LATEST}}",
			`post("https://pay.test/", json.loads(base64.b64decode(r["kinesis"]["data"]))["clickId"])`, []string{"to: Source", "id: clickId"}},
		"JSON in a bucket": {"{Type: AWS::S3::Bucket}", upload,
			`post("https://pay.test/", json.loads(` + object + `)["billId"])`, []string{"to: Source", "id: billId"}},
		"CSV in a bucket": {"{Type: AWS::S3::Bucket}", upload,
			`[post("https://pay.test/", [row["billId"], int(row["cents"])]) for row in csv.DictReader(` + object + `.splitlines())]`,
			[]string{"to: Consumer", "key: in/file-101.dat", `billId,cents\nbill-101,125\n`}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			result, text := initByRunning(t, files{
				"template.yaml": strings.Replace(shop, "{Type: SQS, Properties: {Queue: !GetAtt Orders.Arn}}", c.event, 1) + "  Source: " + c.source,
				"src/app.py":    pythonCalls + "import base64, csv\ndef handler(event, context):\n  for r in event['Records']:\n    " + c.body,
			})
			same(t, []any{result.Ready, result.Obstacles}, []any{[]string{"Consumer"}, []string{}})
			tells(t, text, c.says...)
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
	result, text := initByRunning(t, files{
		"template.yaml": shop + pricer, "src/app.py": readsOrder, "events/e.json": `{"orderId": "o-1"}`, "events/price.json": priceEvent,
	})
	tells(t, strings.Join(result.Obstacles, ""), "there is no Python")
	tells(t, text, "\n    sample: events/e.json", "\n    sample: events/price.json")
}
