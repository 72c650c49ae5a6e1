package onboard

import (
	"os"
	"strings"
	"testing"
	"time"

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
	return initWithin(t, 0, tree)
}

func initWithin(t *testing.T, budget time.Duration, tree files) (Result, string) {
	t.Helper()
	e, err := engine.New(t.Context(), engine.Options{Backend: backend.Embedded, Watch: true})
	if err != nil {
		t.Fatal(err)
	}
	defer e.Close()
	dir := tree.write(t)
	result, err := Init(t.Context(), dir, Options{Engine: e, Budget: budget})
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

		"an answer that a schema validates": {files: files{"events/e.json": `{"jobId": "j-1"}`, "src/z.js": `
const check = (test) => ({ test, optional: () => check((v) => v === undefined || test(v)), min: (n) => check((v) => test(v) && v.length >= n) });
const type = (name) => () => check((v) => typeof v === name);
exports.z = { string: type("string"), number: type("number"), boolean: type("boolean"), array: () => check(Array.isArray),
  object: (shape) => ({ parse(given) {
    const copy = Object.fromEntries(Object.keys(shape).map((key) => [key, given[key]]));
    if (Object.keys(shape).some((key) => !shape[key].test(copy[key]))) throw new Error("invalid input");
    return copy;
  } }) };`, "src/app.js": nodeCalls + `const { z } = require("./z");
const Issued = z.object({ code: z.string().min(20).optional(), left: z.number(), errors: z.array(z.string()).optional(), wasSuccessful: z.boolean() });
async function work({ jobId }) {
  const voucher = Issued.parse(await post("https://vouchers.test/", { jobId }));
  if (!voucher.wasSuccessful || !voucher.code) throw new Error("refused");
}`}, says: []string{"wasSuccessful: true", "left: 3", "code: code-111111111111111"}},

		"an answer and a row whose reader cannot be watched": {files: files{"events/e.json": `{"jobId": "j-1", "userId": "u-1"}`, "src/app.py": pythonCalls + `
class Model:
    @classmethod
    def model_validate(cls, given):
        copy = dict(given.items())
        assert all(type(copy.get(name)) is kind for name, kind in cls.__annotations__.items())
class User(Model):
    id: str
    iban: str
class Quote(Model):
    rate: int
    ok: bool
def work(m):
    User.model_validate({k: v["S"] for k, v in table("GetItem", Key={"id": {"S": m["userId"]}})["Item"].items()})
    Quote.model_validate(post("https://rates.test/", m["jobId"]))`,
		}, says: []string{"{id: u-1, iban: iban-1}", "{rate: 3, ok: true}", "the type Quote at src/app.py:"}},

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

		"a guard on a copy of the message": {files: files{"src/app.py": pythonCalls + `
def work(m):
    m = dict(m.items())
    if "token" not in m or m.get("status") != "APPROVED":
        return
    post("https://pay.test/", [m["token"], m["dealId"]])`,
		}, says: []string{"token: token-1", "status: APPROVED", "id: dealId"}},

		"a task's token differs from item to item": {files: files{"events/e.json": `{"jobId": "j-1", "taskToken": "t-1"}`, "src/app.py": pythonCalls + `
def work(m): post("https://states.us-east-1.amazonaws.com/", {"taskToken": m["taskToken"], "output": json.dumps(m["jobId"])}, **{
    "X-Amz-Target": "AWSStepFunctions.SendTaskSuccess", "Content-Type": "application/x-amz-json-1.0",
    "Authorization": "AWS4-HMAC-SHA256 Credential=test/20240506/us-east-1/states/aws4_request, SignedHeaders=host, Signature=0"})`,
		}, says: []string{"id: jobId", "unique: [taskToken]"}},

		"a failure that the mapping ignores": {files: files{"events/e.json": `{"jobId": "j-1"}`, "src/app.py": pythonCalls + `
def handler(event, context):
    m = json.loads(event["Records"][0]["body"])
    post("https://audit.test/", m["jobId"])
    if not m.get("payee"):
        return {"batchItemFailures": [{"itemIdentifier": event["Records"][0]["messageId"]}]}`,
		}, says: []string{"payee: payee-1"}},

		"a prefix, a threshold and a row to delete in a batch": {files: files{"src/app.py": pythonCalls + `
def work(m):
    if m["ref"].startswith("cart#") and m["size"] > 40:
        aws("dynamodb", "DynamoDB_20120810.BatchWriteItem", RequestItems={os.environ["TABLE"]: [{"DeleteRequest": {"Key": {"id": {"S": m["lineId"]}}}}]})`,
		}, says: []string{"ref: cart#x-1", "size: 41", "- {id: line-1}"}},

		"a message that is the row to delete": {files: files{"events/e.json": `{"id": "l-1", "count": 2}`, "src/app.py": pythonCalls + `
def work(m): table("DeleteItem", Key={"id": {"S": m["id"]}})`,
		}, says: []string{"- {id: l-1, count: 2}"}},

		"modules that a build script copies in": {files: files{
			"src/app.py": pythonCalls + "from billing import work", "tests/billing.py": "", "lib/python/rates/__init__.py": "RATE = 2",
			"common/billing.py": pythonCalls + "import rates\ndef work(m): post('https://pay.test/', [m['jobId'], rates.RATE])",
		}, says: []string{"../common:../lib/python", "id: jobId"}},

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
		"an object's content type": {"{Type: AWS::S3::Bucket}", strings.Replace(upload, ".dat", ".csv", 1),
			strings.Replace(object, ".read().decode()", `.headers["Content-Type"] == "text/csv" and post("https://pay.test/", r["s3"]["object"]["key"])`, 1),
			[]string{"key: in/file-101.csv"}},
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

// twoSubscribers has Consumer and Second on one topic.
var twoSubscribers = strings.Replace(shop, "{Type: SQS, Properties: {Queue: !GetAtt Orders.Arn}}", subscribed, 1) + `  News: {Type: AWS::SNS::Topic}
  Second:
    Type: AWS::Serverless::Function
    Properties: {CodeUri: src, Handler: second.handler, Runtime: python3.12, Events: {In: ` + subscribed + `}}`

const (
	subscribed = "{Type: SNS, Properties: {Topic: !Ref News}}"
	fromTopic  = pythonCalls + "def handler(event, context): work(json.loads(event['Records'][0]['Sns']['Message']))\n"
	onSale     = fromTopic + `def work(m): m["kind"] == "sale" and post("https://pay.test/", m["jobId"])`
	onReturn   = fromTopic + `def work(m): m["kind"] == "return" and post("https://refund.test/", m["jobId"])`
)

func TestAConsumerIsReadyOnlyIfItHasAnEffect(t *testing.T) {
	testenv.Need(t, "python3")
	for name, c := range map[string]struct {
		second   string
		budget   time.Duration
		ready    []string
		obstacle string
	}{
		"with a sample of its own": {onReturn, 0, []string{"Consumer", "Second"}, ""},
		"it only logs":             {"\ndef handler(e, c): print(e)", 0, []string{"Consumer"}, "The handler is at src/second.py:2"},
		"after the budget":         {onReturn, time.Nanosecond, []string{"Consumer"}, "Second: not tried within 1ns"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			result, _ := initWithin(t, c.budget, files{
				"template.yaml": twoSubscribers, "src/app.py": onSale, "src/second.py": c.second, "events/e.json": `{"jobId": "j-1", "kind": "sale"}`,
			})
			same(t, []any{result.Ready, len(result.Obstacles)}, []any{c.ready, 2 - len(c.ready)})
			tells(t, strings.Join(result.Obstacles, ""), c.obstacle)
		})
	}
}

func TestAfterTheBudgetAnotherStackIsTriedBeforeMoreConsumers(t *testing.T) {
	testenv.Need(t, "python3")
	const works = pythonCalls + `def work(m): post("https://pay.test/", m["jobId"])`
	second := strings.ReplaceAll(shop[strings.Index(shop, "  Consumer:"):], "app.handler", "second.handler")
	_, text := initWithin(t, time.Nanosecond, files{
		"a/template.yaml": shop + strings.NewReplacer("Consumer", "Second", "Orders", "Parked").Replace(second),
		"a/src/app.py":    "def handler(e, c): pass", "a/src/second.py": works, "b/template.yaml": shop, "b/src/app.py": works,
	})
	tells(t, text, "template: b/template.yaml")
}

func TestAJobThatIgnoresItsEventGetsNoWork(t *testing.T) {
	testenv.Need(t, "python3")
	const job = `  Job:
    Type: AWS::Serverless::Function
    Properties: {CodeUri: src, Handler: job.handler, Runtime: python3.12, EventInvokeConfig: {MaximumRetryAttempts: 1}}`
	for sent, ready := range map[string][]string{`"digest"`: {"Consumer"}, `event`: {"Consumer", "Job"}} {
		result, _ := initByRunning(t, files{
			"template.yaml": shop + job, "src/job.py": pythonCalls + `def handler(event, context): post("https://mail.test/", ` + sent + `)`,
			"src/app.py": pythonCalls + `def work(m): post("https://pay.test/", m["jobId"])`,
		})
		same(t, result.Ready, ready)
		same(t, strings.Contains(strings.Join(result.Obstacles, ""), "Job: nothing of its event shows"), len(ready) == 1)
	}
}

func TestAnUndeclaredPackageIsToldOnceWithTheFileToEdit(t *testing.T) {
	testenv.Need(t, "python3")
	result, _ := initByRunning(t, files{
		"template.yaml":    strings.Replace(shop, "{Type: SQS, Properties: {Queue: !GetAtt Orders.Arn}}", "{Type: SNS, Properties: {Topic: !Ref News, SqsSubscription: true}}", 1) + "  News: {Type: AWS::SNS::Topic}",
		"requirements.txt": "", "src/app.py": "import undeclared\ndef handler(e, c): pass",
	})
	same(t, len(result.Obstacles), 1)
	tells(t, result.Obstacles[0], "Add the package that provides undeclared to requirements.txt.")
}

func TestAHandlerThatFailsBeforeItReadsIsNotTriedOnAndOn(t *testing.T) {
	testenv.Need(t, "python3")
	e, err := engine.New(t.Context(), engine.Options{Backend: backend.Embedded, Watch: true})
	if err != nil {
		t.Fatal(err)
	}
	defer e.Close()
	dir, tries := files{"template.yaml": shop, "src/app.py": `class Order:
    orderId: str
    buyer: str
class Refund:
    refundId: str
    cents: int
def handler(event, context):
    context.span.tag(Order.model_validate(event), Refund.model_validate(event))`}.write(t), 0
	result, err := Init(t.Context(), dir, Options{Engine: e, Progress: func(string) { tries++ }})
	if err != nil || tries > 6 {
		t.Errorf("%d tries, and %v", tries, err)
	}
	tells(t, strings.Join(result.Obstacles, ""), "no attribute 'span'")
}

func TestAPlaceholderInTheCodeIsShownAtItsLine(t *testing.T) {
	testenv.Need(t, "python3")
	result, _ := initByRunning(t, files{"template.yaml": shop, "src/app.py": "import json\nREGION = PUT_REGION_HERE\ndef handler(e, c): pass"})
	obstacle := strings.Join(result.Obstacles, "")
	tells(t, obstacle, `"src/app.py", line 2`)
	same(t, strings.Contains(obstacle, "functions.Consumer.env"), false)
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
