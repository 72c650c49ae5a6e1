package onboard

import (
	"maps"
	"path/filepath"
	"strings"
	"testing"
)

func inRuntime(runtime string) string { return strings.Replace(shop, "python3.12", runtime, 1) }

const readsOrder = "import json\ndef handler(event, context):\n  o = json.loads(event['Records'][0]['body'])\n  print(o['orderId'], o['frame'])"

func TestASampleComesFromTheBestEvidence(t *testing.T) {
	for name, c := range map[string]struct {
		runtime      string
		files        files
		sample, says string
	}{
		"a test's event, through a variable": {"python3.12", files{
			"src/app.py": readsOrder,
			"tests/test_app.py": "\uFEFFORDER = {'orderId': 'o-7', 'frame': 'A;1F', 'gift': True, 'n': -1.50}  # don't\r\n" +
				"def test(): handler({'Records': [{'body': json.dumps(ORDER)}]}, None)\r\nsettings = {'debug': True}",
		}, `{"orderId":"o-7","frame":"A;1F","gift":true,"n":-1.50}`, "tests/test_app.py:"},
		"what a producer sends": {"python3.12", files{
			"src/app.py": readsOrder,
			"api/post.js": "const message = { orderId, frame: 'A;1F', at: new Date() };\n" +
				"await sqs.send(new SendMessageCommand({ QueueUrl, MessageBody: JSON.stringify(message) }));",
		}, `{"orderId":"order-1","frame":"A;1F","at":"2024-05-06T07:08:09Z"}`, "guessed: true"},
		"a command in the README": {"python3.12", files{
			"src/app.py": readsOrder, "README.md": "It's easy:\n\n    aws sqs send-message --message-body '{\"orderId\": \"o-9\", \"frame\": \"B\"}'",
		}, `{"orderId":"o-9","frame":"B"}`, "README.md:3"},
		"an interface in another file": {"nodejs22.x", files{
			"src/app.ts": "import type { Order } from './types.js';\nexport const handler = (e) => JSON.parse(e.Records[0].body) as Order;",
			"src/types.ts": "enum Kind { Gift = 'GIFT' }\ninterface Base { orderId: string }\ntype Line = { sku: 'a' | 'b'; count: number };\n" +
				"export interface Order extends Base {\n  kind: Kind\n  lines: Line[]\n  note?: string\n  next: Order\n}",
		}, `{"orderId":"order-1","kind":"GIFT","lines":[{"sku":"a","count":3}],"next":"next-1"}`, "the type Order at src/types.ts:4"},
		"a Zod schema": {"nodejs22.x", files{
			"src/app.ts": "const Order = z.object({\n  orderId: z.string().uuid(),\n  size: z.enum(['S', 'M']),\n  note: z.string().optional(),\n" +
				"  tags: z.array(z.string()),\n});\nexport const handler = (e) => Order.parse(e);",
		}, `{"orderId":"3f2b8c1e-7d4a-4e6b-9a51-000000000001","size":"S","tags":["tags-1"]}`, "the type Order"},
		"a validator's limits": {"nodejs22.x", files{
			"src/app.ts": "const Order = z.object({\n  orderId: z.string().regex(/^ORD-\\d{4}$/),\n  pin: z.string().length(4),\n" +
				"  ref: z.string().startsWith('cus_').min(12, 'too short'),\n  n: z.number().min(10, 'too few'),\n  v: z.literal(2),\n" +
				"  way: z.discriminatedUnion('by', [Post]),\n});\nconst Post = z.object({ by: z.literal('post') });\n" +
				"export const handler = (e) => Order.parse(e);",
		}, `{"orderId":"ORD-1111","pin":"in-1","ref":"cus_ref-1111","n":10,"v":2,"way":{"by":"post"}}`, "the type Order"},
		"Pydantic's limits": {"python3.12", files{
			"src/app.py": "class Order(BaseModel):\n  orderId: str = Field(pattern=r'^[A-Z]{2}\\d+$')\n  cents: int = Field(gt=500, description='all')\n" +
				"  n: conint(le=2)\ndef handler(e, c): Order.model_validate_json(e['body'])",
		}, `{"orderId":"AA1","cents":501,"n":2}`, "the type Order"},
		"the Go struct that the handler itself decodes, among others of its name": {"provided.al2023", files{
			"src/main.go": "package main\nimport (\n\"x.test/m/db\"\n\"x.test/m/acct\"\n)\nfunc f() {\n a := acct.Account{}\n\n\n log()\n json.Unmarshal(b, &a)\n}",
			"db/db.go":    "package db\ntype Account struct{ A, B, C string }\nfunc g() {\n var a Account\n json.Unmarshal(b, &a)\n}",
			"acct/a.go": "package acct\ntype Account struct {\n ID string `json:\"id\"`\n Role *ARN `json:\"roleArn\"`\n}\n" +
				"type ARN struct{ parts []string }\nfunc (a *ARN) UnmarshalJSON(b []byte) error {}",
		}, `{"id":"item-1","roleArn":"arn:aws:iam::000000000000:role/test-role"}`, "the type Account at acct/a.go:2"},
		"a Pydantic model": {"python3.12", files{
			"src/app.py": "from models import Order\ndef handler(e, c): Order.model_validate_json(e['body'])",
			"src/models.py": "class Kind(str, Enum):\n  A = 'a'\n\nclass Order(BaseModel):\n  '''An order.'''\n  order_id: str = Field(alias='orderId')\n" +
				"  kind: Kind\n  cents: int\n  when: datetime\n  note: str | None = None\n  def total(self): pass",
		}, `{"orderId":"order-1","kind":"a","cents":125,"when":"2024-05-06T07:08:09Z"}`, "the type Order"},
		"a Go struct": {"provided.al2023", files{
			"src/main.go": "package main\ntype row struct{ A, B string }\ntype order struct {\n ID string `json:\"orderId\"`\n Cents int64 `json:\"cents,omitempty\"`\n" +
				" Skip string `json:\"-\"`\n Lines []struct{ SKU string }\n}\nfunc f() {\n var o order\n json.Unmarshal(b, &o)\n}",
		}, `{"orderId":"order-1","cents":125,"Lines":[{"SKU":"sku-1"}]}`, "the type order"},
		"a Go struct with no name": {"provided.al2023", files{
			"src/main.go": "package main\nfunc f() {\n var o struct {\n  ID string `json:\"orderId\"`\n }\n json.Unmarshal(b, &o)\n}",
		}, `{"orderId":"order-1"}`, "the type o"},
		"a JSON Schema": {"python3.12", files{
			"src/app.py":         readsOrder,
			"schemas/order.json": `{"type": "object", "properties": {"orderId": {"type": "string"}, "frame": {"$ref": "#/$defs/f"}}, "$defs": {"f": {"enum": ["X"]}}}`,
		}, `{"orderId":"order-1","frame":"X"}`, "the schema at schemas/order.json"},
		"nothing that the handler reads": {"python3.12", files{
			"src/app.py": readsOrder, "tests/test_api.py": "user = {'name': 'a', 'age': 3}",
			"tests/api.js": "import { orderId, frame } from './ids';\nconst { frame, orderId } = ids;",
		}, `{"id":"item-1"}`, "TODO"},
	} {
		t.Run(name, func(t *testing.T) {
			c.files["template.yaml"] = inRuntime(c.runtime)
			dir := c.files.write(t)
			tells(t, mustInit(t, dir), c.says)
			same(t, string(mustLoad(t, dir).Work[0].Sample), c.sample)
		})
	}
}

func TestTheScopeIsToldOfAGuessedSampleOnly(t *testing.T) {
	for event, guessed := range map[string]bool{"events/e.json": false, "notes.txt": true} {
		dir := files{"template.yaml": shop, event: sqsEvent(`{"orderId": "o-1"}`)}.write(t)
		mustInit(t, dir)
		same(t, strings.Contains(strings.Join(mustLoad(t, dir).Assumptions, ""), "the sample for Orders is a guess"), guessed)
	}
}

func TestSourcesAreFoundBehindAHandlersName(t *testing.T) {
	const script = "export const handler = () => {}"
	elsewhere := func(runtime, uri string) string {
		return strings.Replace(inRuntime(runtime), "CodeUri: src", "CodeUri: "+uri, 1)
	}
	for name, c := range map[string]struct {
		files files
		says  string
	}{
		"a build folder": {files{
			"template.yaml": elsewhere("nodejs22.x", "dist/billing"), "package.json": "{}", "src/billing/app.ts": script, "src/mail/app.ts": script,
		}, "{code: ., handler: src/billing/app.handler}"},
		"S3": {files{
			"template.yaml": elsewhere("python3.12", "s3://b/k"), "fn/app.py": "def handler(): pass", "cli/app.py": "", "tests/app.py": "handler",
		}, "{code: fn, handler: app.handler}"},
		"inline code that only stands in": {files{
			"template.yaml": strings.Replace(shop, "CodeUri: src", "InlineCode: pass", 1), "fn/app.py": "def handler(): pass",
		}, "{code: fn, handler: app.handler}"},
		"an image": {files{
			"template.yaml": strings.Replace(shop, "CodeUri: src\n      Handler: app.handler\n      Runtime: python3.12", "PackageType: Image", 1),
			"fn/Dockerfile": "FROM public.ecr.aws/lambda/python:3.13\nCMD [\"main.run\"]", "fn/main.py": "def run(): pass",
		}, "{code: fn, handler: main.run, runtime: python3.13}"},
		"an image from plain Python": {files{
			"template.yaml":       strings.Replace(shop, "CodeUri: src\n      Handler: app.handler\n      Runtime: python3.12", "PackageType: Image", 1) + mailer,
			"consumer/Dockerfile": "FROM python:3.13.2-slim\nENTRYPOINT [\"python\", \"-m\", \"awslambdaric\"]\nCMD [\"main.run\"]", "consumer/app/main.py": "def run(): pass",
			"other/main.go": "package main\nfunc main() { lambda.Start(f) }",
		}, "{code: consumer/app, handler: main.run, runtime: python3.13}\n\n"},
		"two that fit alike": {files{
			"template.yaml": elsewhere("nodejs22.x", "dist"), "a/app.ts": script, "b/app.ts": script,
			"package.json": `{"scripts": {"build": "tsc"}}`, "yarn.lock": "",
		}, "run `yarn install && yarn run build`"},
	} {
		t.Run(name, func(t *testing.T) { tells(t, mustInit(t, c.files.write(t)), c.says) })
	}
}

func TestTheRootAndTheStackMostLikeProductionAreTaken(t *testing.T) {
	nested := files{"z/all.yaml": "Resources: {Child: {Type: AWS::CloudFormation::Stack, Properties: {TemplateURL: ../child.yaml}}}", "child.yaml": shop, "b.yaml": "Resources: {}"}
	tells(t, mustInit(t, nested.write(t)), "template: z/all.yaml")

	mixed := files{"a/template.yaml": inRuntime("java21") + strings.ReplaceAll(mailer, "{Events", "{Runtime: java21, Events"), "b/template.yaml": shop}
	tells(t, mustInit(t, mixed.write(t)), "template: b/template.yaml")

	const module = `variable "fifo" { default = false }
resource "aws_sqs_queue" "q" { fifo_queue = var.fifo }
resource "aws_lambda_function" "f" { function_name = "f" }
resource "aws_lambda_event_source_mapping" "m" {
  event_source_arn = aws_sqs_queue.q.arn
  function_name    = aws_lambda_function.f.arn
}`
	dir := files{"main.tf": module, "env/dev.tfvars": "fifo = false", "env/prod.tfvars": "fifo = true"}.write(t)
	tells(t, mustInit(t, dir), "varFiles: [env/prod.tfvars]")
	same(t, mustLoad(t, dir).Stack.Queues[0].FIFO, true)

	dir = files{"main.tf": strings.Replace(module, "var.fifo", `terraform.workspace == "prod"`, 1)}.write(t)
	tells(t, mustInit(t, dir), "workspace: prod")
	same(t, mustLoad(t, dir).Stack.Queues[0].FIFO, true)

	dir = files{"serverless.yml": `service: shop
provider: {name: aws, runtime: python3.12}
params: {prod: {size: 7}, default: {size: 1}}
functions: {f: {handler: app.handler, events: [{sqs: {arn: "arn:aws:sqs:us-east-1:000000000000:q", batchSize: "${param:size}"}}]}}`}.write(t)
	tells(t, mustInit(t, dir), "stage: prod")
	same(t, mustLoad(t, dir).Stack.Mappings[0].BatchSize, 7)

	named := strings.Replace(shop, "{Type: AWS::SQS::Queue}", "{Type: AWS::SQS::Queue, Properties: {QueueName: orders}}", 1)
	stack := func(name string) string {
		return `"` + name + `": {"type": "aws:cloudformation:stack", "properties": {"templateFile": "` + name + `.yaml"}}`
	}
	cdk := files{"cdk.out/manifest.json": `{"artifacts": {` + stack("ShopDev") + "," + stack("ShopProd") + "}}", "cdk.out/ShopDev.yaml": named, "cdk.out/ShopProd.yaml": named}
	tells(t, mustInit(t, cdk.write(t)), "template: cdk.out/ShopProd.yaml", "Not tested: cdk.out/ShopDev.yaml")
}

func TestACDKAppIsToldToSynthesizeWhereverItLies(t *testing.T) {
	const storage = "Resources: {B: {Type: AWS::S3::Bucket}}"
	for name, c := range map[string]struct {
		files      files
		from, says string
	}{
		"below": {files{"x/storage.yaml": storage, "my infra/cdk.json": "{}", "my infra/package.json": "{}"}, ".",
			"run `cd 'my infra' && npm install && npx cdk synth` first"},
		"beside a template with no consumer": {files{"template.yaml": storage, "cdk.json": "{}", "requirements.txt": ""}, ".",
			"run `pip install -r requirements.txt && npx cdk synth` first"},
		"above the handler's folder": {files{".git/HEAD": "", "cdk/cdk.json": "{}", "cdk/app.ts": "'vouchers.zip'", "fns/vouchers/a.ts": ""}, "fns/vouchers",
			"run `(cd ../../cdk && npx cdk synth)`, and then `aftermath init --template ../../cdk/cdk.out`"},
		"above, for other handlers": {files{".git/HEAD": "", "cdk/cdk.json": "{}", "fns/vouchers/a.ts": ""}, "fns/vouchers", "no SAM, "},
		"outside the repository":    {files{"vouchers/.git/HEAD": "", "cdk/cdk.json": "{}", "cdk/app.ts": "'vouchers'"}, "vouchers", "no SAM, "},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := Init(t.Context(), filepath.Join(c.files.write(t), c.from), Options{})
			wantError(t, err, c.says)
		})
	}
	tells(t, mustInit(t, files{"template.yaml": shop, "infra/cdk.json": "{}"}.write(t)), "To test one, run `cd infra && npx cdk synth`")
}

func TestAnImportedTableComesFromTheSiblingThatExportsIt(t *testing.T) {
	const data = `Resources:
  Other: {Type: AWS::Serverless::SimpleTable}
  Rows: {Type: AWS::Serverless::SimpleTable, Properties: {PrimaryKey: {Name: n, Type: Number}}}
Outputs:
  A: {Value: !Ref Other, Export: {Name: others}}
  B: {Value: !Ref Rows, Export: {Name: !Sub '${AWS::StackName}-Rows'}}`
	tree := files{"template.yaml": strings.Replace(shop, "!Ref Accounts", "!ImportValue data-Rows", 1)}
	maps.Copy(tree, files{"data/stack.yaml": data})
	dir := tree.write(t)
	tells(t, mustInit(t, dir), "The table Rows of data/stack.yaml")
	app := mustLoad(t, dir)
	table := app.Stack.Table("data-Rows")
	same(t, []string{table.Name, table.Key.Partition.Name, table.Key.Partition.Type}, []string{app.Stack.Function("Consumer").Env["TABLE"], "n", "N"})
}

func TestATableThatIsImportedTwiceIsDeclaredOnce(t *testing.T) {
	const data = `Resources: {Rows: {Type: AWS::Serverless::SimpleTable}}
Outputs:
  A: {Value: !GetAtt Rows.Arn, Export: {Name: RowsTableArn}}
  B: {Value: !Ref Rows, Export: {Name: RowsTableName}}`
	template := strings.Replace(shop, "!Ref Accounts", "!ImportValue RowsTableName, ARN: !ImportValue RowsTableArn", 1)
	same(t, strings.Count(mustInit(t, files{"template.yaml": template, "data/stack.yaml": data}.write(t)), "which exports it"), 1)
}

func FuzzEvidence(f *testing.F) {
	f.Add("interface A { b: A[]; c: z.object({d: 'x'}) }\nconst m = {a, ...m}; switch (x.type) { case K.a: }")
	f.Add("class A(B):\n  a: list[A] = Field(alias='b')\nx = {'a': json.dumps(x)}\nif x['type'] in T: pass")
	f.Add("[a, b].forEach(x => x.a)")
	f.Fuzz(func(_ *testing.T, code string) {
		for _, name := range []string{"a.py", "a.ts", "a.go"} {
			g := guesser{source: newSource()}
			g.add(name, tokenize(name, code))
			literalsIn(name, g.tokens[0])
			for _, d := range g.declarations() {
				shaper{guesser: g, whole: true}.of(d, nil)
				g.decodedIn(d)
			}
			for field := range g.names {
				g.valueFor([]string{field})
			}
			g.variables()
		}
	})
}
