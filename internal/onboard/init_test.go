package onboard

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/aftermath/aftermath/internal/config"
	"github.com/aftermath/aftermath/internal/yamlfile"
	"github.com/aftermath/aftermath/stack"
)

func mustInit(t *testing.T, dir string) string {
	t.Helper()
	result, err := Init(t.Context(), dir, Options{})
	if err != nil {
		t.Fatal(err)
	}
	text, err := os.ReadFile(result.Path)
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
		{To: "News", Sample: []byte(`{"mailId":"m-1"}`), ID: "mailId", Attributes: map[string]string{"kind": "a"}},
		{To: "default", Sample: []byte(priceEntry), ID: "detail.changeId"},
	})
	tells(t, text, "feeds Mailer", "Could not read events/broken.json:2", "not used: events/api.json, events/other.json", "Accounts: [{id: ...}]")
}

func TestInitWithoutEventsWritesAPlaceholder(t *testing.T) {
	const async = "  Direct: {Type: AWS::Serverless::Function, Properties: {EventInvokeConfig: {MaximumRetryAttempts: 1}, CodeUri: 's3://b/k', Environment: {Variables: {A: !ImportValue Open}}}}\n"
	const api = "  Api: {Type: AWS::Serverless::Function}\n"
	for _, c := range []struct {
		template, to, sample string
		tells                []string
	}{
		{shop + mailer, "Orders", `{"id":"item-1"}`, []string{"TODO", "Not tested until it has an entry with a sample: the topic News (Mailer)"}},
		{"Resources:\n" + mailer, "News", `{"id":"item-1"}`, nil},
		{"Resources:\n" + pricer, "default", `{"source":"shop","detail-type":"Pricex-1","detail":{"live":true,"id":"item-1"}}`, nil},
		{"Resources:\n" + api + async, "Direct", `{"id":"item-1"}`, []string{"functions.Direct.code", "the import Open"}},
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

func TestASampleWithNoPlainIDGetsOneSoThatRunTakesIt(t *testing.T) {
	dir := files{"template.yaml": shop, "events/e.json": `{"userId": "u", "tenantId": "t"}`}.write(t)
	mustInit(t, dir)
	w := mustLoad(t, dir).Work[0]
	same(t, []string{w.ID, string(w.Sample)}, []string{"id", `{"userId":"u","tenantId":"t","id":"item-1"}`})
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
	for _, name := range []string{config.FileName, "aftermath.yml"} {
		dir := files{"template.yaml": shop, name: "mine"}.write(t)
		_, err := Init(t.Context(), dir, Options{})
		wantError(t, err, name+": this file already exists")
		text, _ := os.ReadFile(filepath.Join(dir, name))
		same(t, string(text), "mine")
	}
	for template, want := range map[string]string{
		"Resources: {Q: {Type: AWS::SQS::Queue}}":           "the template has no function",
		strings.Replace(shop, "Orders.Arn", "Ordrs.Arn", 1): `template.yaml:14: there is no resource or parameter "Ordrs"`,
	} {
		dir := files{"template.yaml": template}.write(t)
		_, err := Init(t.Context(), dir, Options{})
		wantError(t, err, want)
		same(t, config.Path(dir), "")
	}
}

func FuzzInit(f *testing.F) {
	for _, seed := range []string{priceEvent, sqsEvent(`{"orderId":"o-1","n":[1.5,null]}`), sqsEvent(notification(`{"id":"a"}`))} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, event []byte) {
		text := mustInit(t, files{"template.yaml": shop + mailer + pricer, "events/e.json": string(event)}.write(t))
		if root, err := yamlfile.Parse(config.FileName, []byte(text)); err != nil || root.Get("work", "0", "sample") == nil {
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
	tells(t, mustInit(t, tree.write(t)), "Took infra/mail.yaml", "Not tested: infra/main/stack.yaml")
	_, err := Init(t.Context(), dir, Options{Template: "infra/male.yaml"})
	wantError(t, err, "male.yaml: there is no such template")
	if _, err := Init(t.Context(), dir, Options{Template: "infra/mail.yaml"}); err != nil {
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
