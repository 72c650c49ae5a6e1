package config

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/aftermath/aftermath/internal/yamlfile"
	"github.com/aftermath/aftermath/stack"
)

func mustInit(t *testing.T, dir string) string {
	t.Helper()
	path, err := Init(dir, "")
	if err != nil {
		t.Fatal(err)
	}
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func tells(t *testing.T, text string, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if !strings.Contains(text, want) {
			t.Errorf("no %q in:\n%s", want, text)
		}
	}
}

func TestInitGivesEachConsumerItsOwnEvent(t *testing.T) {
	const order = `{"customerId":"c-1","orderId":"o-1","revision":1,"cents":250}`
	dir := files{
		"template.yaml":      shop + mailer + pricer,
		"events/a.json":      priceEvent,
		"events/b.json":      sqsEvent(notification(`{"mailId":"m-1"}`)),
		"events/c.json":      sqsEvent(order),
		"events/api.json":    `{"httpMethod": "GET", "orderId": "o-2"}`,
		"events/other.json":  strings.Replace(priceEvent, "shop", "depot", 1),
		"events/broken.json": "{\n,}",
	}.writeTo(t, filepath.Join(t.TempDir(), "my [app]"))
	text := mustInit(t, dir)
	same(t, mustLoad(t, dir).Work, []stack.Work{
		{To: "Orders", Sample: []byte(order), ID: "orderId", Group: "customerId", Version: "revision", Amount: "cents"},
		{To: "default", Sample: []byte(priceEntry), ID: "detail.changeId"},
		{To: "News", Sample: []byte(`{"mailId":"m-1"}`), ID: "mailId", Attributes: map[string]string{"kind": "a"}},
	})
	tells(t, text, "feeds Mailer", "Could not read events/broken.json:2", "not used: events/api.json, events/other.json", "Accounts: [{id: ...}]")
	if err := validate(t, text); err != nil {
		t.Error(err)
	}
}

func TestInitWithoutEventsWritesAPlaceholder(t *testing.T) {
	const async = "  Direct: {Type: AWS::Serverless::Function, Properties: {EventInvokeConfig: {MaximumRetryAttempts: 1}, CodeUri: 's3://b/k', VpcConfig: {SubnetIds: [a]}, Environment: {Variables: {A: !ImportValue Open, B: !ImportValue core-TableName}}}}\n"
	const stream = "  Reader: {Type: AWS::Serverless::Function, Properties: {EventInvokeConfig: {MaximumRetryAttempts: 1}, Events: {In: {Type: Kinesis, Properties: {Stream: 'arn:aws:kinesis:r:1:stream/s', StartingPosition: LATEST}}}}}\n"
	const api = "  Api: {Type: AWS::Serverless::Function}\n"
	for _, c := range []struct {
		template, to, sample string
		tells                []string
	}{
		{shop + mailer, "Orders", `{"id":"item-1"}`, []string{"TODO", "Not tested until it has an entry with a sample: the topic News (Mailer)"}},
		{"Resources:\n" + mailer, "News", `{"id":"item-1"}`, nil},
		{"Resources:\n" + pricer, "default", `{"detail":{"id":"item-1","live":true},"detail-type":"Price","source":"shop"}`, nil},
		{"Resources:\n" + api + async, "Direct", `{"id":"item-1"}`, []string{"#     allowUnseen: true", "#     code:", "the import Open", "#   core-TableName: {key:"}},
		{"Resources:\n" + stream + api, "Api", `{"id":"item-1"}`, nil},
		{"Resources:\n" + api, "Api", `{"id":"item-1"}`, []string{"taken to be invoked asynchronously"}},
	} {
		dir := files{"template.yaml": c.template}.write(t)
		tells(t, mustInit(t, dir), c.tells...)
		w := mustLoad(t, dir).Work
		same(t, []any{len(w), w[0].To, string(w[0].Sample)}, []any{1, c.to, c.sample})
	}
}

func TestInitDoesNotGuessBetweenQueues(t *testing.T) {
	template := shop + "  Second: {Type: AWS::Serverless::Function, Properties: {Events: {In: {Type: SQS, Properties: {Queue: !GetAtt Parked.Arn}}}}}"
	event := sqsEvent(`{"jobId":"j-1"}`)
	tells(t, mustInit(t, files{"template.yaml": template, "events/event.json": event}.write(t)), "placeholder", "not used: events/event.json")
	tells(t, mustInit(t, files{"template.yaml": template, "events/parked.json": event}.write(t)), "to: Parked", "id: jobId")
}

func TestInitAsksForAnIDThatItCannotTell(t *testing.T) {
	dir := files{"template.yaml": shop, "events/e.json": `{"userId": "u", "tenantId": "t"}`}.write(t)
	tells(t, mustInit(t, dir), "TODO: add `id:`", "choose from userId, tenantId")
	_, err := Load(dir)
	wantError(t, err, "add `id:`")
}

func TestInitKeepsASampleExact(t *testing.T) {
	for _, sample := range []string{
		`{"id":"007","a":"true","b":"","c":null,"d":1.10,"e":"2030-01-31","f":{},"g":[]}`,
		`{"id":"a: b # c","<<":"*x","null":"line\nbreak\u0001","x,y":[{"z":"a?b"}],"big":123456789012345678901234567890,"e":1E+3,"long":"` + strings.Repeat("word ", 40) + `"}`,
	} {
		dir := files{"template.yaml": shop, "events/e.json": sqsEvent(sample)}.write(t)
		mustInit(t, dir)
		same(t, string(mustLoad(t, dir).Work[0].Sample), sample)
	}
}

func TestInitNeverOverwritesOrLeavesAStub(t *testing.T) {
	for _, name := range []string{FileName, "aftermath.yml"} {
		dir := files{"template.yaml": shop, name: "mine"}.write(t)
		_, err := Init(dir, "")
		wantError(t, err, name+": this file already exists")
		text, _ := os.ReadFile(filepath.Join(dir, name))
		same(t, string(text), "mine")
	}
	for template, want := range map[string]string{
		"Resources: {Q: {Type: AWS::SQS::Queue}}":           "the template has no function",
		strings.Replace(shop, "Orders.Arn", "Ordrs.Arn", 1): `template.yaml:20: there is no resource or parameter "Ordrs"`,
	} {
		dir := files{"template.yaml": template}.write(t)
		_, err := Init(dir, "")
		wantError(t, err, want)
		same(t, Path(dir), "")
	}
}

func TestProposedWorkID(t *testing.T) {
	for sample, want := range map[string]string{
		`{traceId: t, customerId: c, orderId: o}`:                  "orderId",
		`{orderId: o, idempotency_key: k}`:                         "idempotency_key",
		`{customer: {id: c}, payment: {id: p}}`:                    "payment.id",
		`{lines: [{lineId: l}], bookingRef: b}`:                    "bookingRef",
		`{userId: u, valid: true}`:                                 "userId",
		`{Records: [{s3: {object: {key: a.csv}}}]}`:                "Records.0.s3.object.key",
		`{source: s, detail-type: d, id: e, detail: {rideId: r}}`:  "detail.rideId",
		`{TopicArn: t, MessageId: m, Message: '{"orderId": "o"}'}`: "Message.orderId",
		`{phoneNumber: "1", correlationId: c, n: 1}`:               "",
	} {
		n, _ := yamlfile.Parse("s", []byte(sample))
		if got := proposeID(n); got != want {
			t.Errorf("%s: got %q, want %q", sample, got, want)
		}
	}
}

func FuzzInit(f *testing.F) {
	for _, seed := range []string{priceEvent, sqsEvent(`{"orderId":"o-1","n":[1.5,null]}`), sqsEvent(notification(`{"id":"a"}`))} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, event []byte) {
		text := mustInit(t, files{"template.yaml": shop + mailer + pricer, "events/e.json": string(event)}.write(t))
		if root, err := yamlfile.Parse(FileName, []byte(text)); err != nil || root.Get("work", "0", "sample") == nil {
			t.Fatalf("%v in:\n%s", err, text)
		}
	})
}

func TestInitFindsATemplateBelowTheFolder(t *testing.T) {
	const storage = "Resources: {B: {Type: AWS::S3::Bucket}}"
	tree := files{"a.yaml": storage, "b.yaml": storage, "infra/main/stack.yaml": shop, "node_modules/x/template.yaml": shop}
	dir := tree.write(t)
	tells(t, mustInit(t, dir), "template: infra/main/stack.yaml")
	same(t, mustLoad(t, dir).Work[0].To, "Orders")

	tree["infra/mail.yaml"] = "Resources:\n" + mailer
	dir = tree.write(t)
	_, err := Init(dir, "")
	wantError(t, err, "(infra/mail.yaml, infra/main/stack.yaml): choose one with --template")
	_, err = Init(dir, "infra/male.yaml")
	wantError(t, err, "male.yaml: there is no such template")
	if _, err := Init(dir, "infra/mail.yaml"); err != nil {
		t.Fatal(err)
	}
	same(t, mustLoad(t, dir).Work[0].To, "News")
}

func TestInitTakesAnEventFromTheTestsOnlyIfSomethingSpeaksForIt(t *testing.T) {
	tree := files{"template.yaml": shop, "tests/fixtures/settings.json": `{"id": "x"}`}
	tells(t, mustInit(t, tree.write(t)), "placeholder")
	tree["tests/unit/events/a_invalid.json"] = sqsEvent(`{"badId":"b-1"}`)
	tree["tests/unit/events/b.json"] = sqsEvent(`{"jobId":"j-1"}`)
	tells(t, mustInit(t, tree.write(t)), "id: jobId")
}
