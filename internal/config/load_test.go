package config

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/aftermath/aftermath/stack"
)

const full = minimal + `    group: account
    version: seq
    amount: amount
    attributes: {tier: 1}
template: template.yaml
parameters: {Stage: prod}
tables:
  Accounts: [{id: 7, balance: 0.10}]
externalTables:
  Rates: {name: shared-rates, key: {partition: day, sort: "n:N"}, ttl: until, indexes: {byCode: {key: {partition: code}, include: []}}}
totals: [Accounts.balance]
quarantine: [Audit]
retryHorizon: 2h
stubs:
  - {match: "POST https://pay.example.com/*", status: 201, headers: {Retry-After: 1}, body: {id: ch_1}}
effects:
  - {match: "dynamodb:* Rates", expect: ignore}
functions:
  Consumer: {env: {DEBUG: true}, package: ./cmd, allowUnseen: true}
accept:
  - {id: retry-set-0a1b2c3d, reason: Known., expires: 2030-01-31}
objects:
  - {bucket: Uploads, key: in/o-1.csv, body: "a,b\n"}
  - {bucket: shared-rates, key: today.json, body: {EUR: 1.080}}
  - {bucket: Uploads, key: logo.png, file: logo.png}
`

func TestEverySettingReachesTheApp(t *testing.T) {
	dir := withConfig(full).write(t)
	app := mustLoad(t, dir)
	same(t, app, stack.App{
		Name: filepath.Base(dir), Dir: dir, OtherConsumers: []string{"Mailer", "Pricer"},
		Work: []stack.Work{{
			To: "Orders", Sample: []byte(`{"orderId":"o-1","account":"a-1","seq":1,"amount":12.50}`),
			ID: "orderId", Group: "account", Version: "seq", Amount: "amount", Attributes: map[string]string{"tier": "1"},
		}},
		Rows: map[string][]json.RawMessage{"Accounts": {[]byte(`{"id":"7","balance":0.10}`)}},
		Objects: []stack.Object{
			{Bucket: "Uploads", Key: "in/o-1.csv", Body: []byte("a,b\n")},
			{Bucket: "shared-rates", Key: "today.json", Body: []byte(`{"EUR":1.080}`)},
			{Bucket: "Uploads", Key: "logo.png", Body: []byte(logo)},
		},
		Totals:     []stack.Total{{Table: "Accounts", Attribute: "balance"}},
		Quarantine: []string{"Audit"}, RetryHorizon: 2 * time.Hour,
		Stubs:   []stack.Stub{{Match: "POST https://pay.example.com/*", Status: 201, Headers: map[string]string{"Retry-After": "1"}, Body: []byte(`{"id":"ch_1"}`)}},
		Effects: []stack.EffectRule{{Match: "dynamodb:* Rates", Expect: stack.Ignore}},
		Accept:  []stack.Acceptance{{ID: "retry-set-0a1b2c3d", Reason: "Known.", Expires: time.Date(2030, 1, 31, 0, 0, 0, 0, time.UTC)}},
	}, cmpopts.IgnoreFields(stack.App{}, "Stack"))

	same(t, [][]string{ids(app.Stack.Queues), ids(app.Stack.Functions)}, [][]string{{"Orders", "Audit"}, {"Consumer"}})
	f := app.Stack.Functions[0]
	same(t, []any{f.AllowUnseen, f.Env, f.Code},
		[]any{true, map[string]string{"STAGE": "prod", "DEBUG": "true"}, stack.Code{Dir: filepath.Join(dir, "src/cmd"), GoPackage: "."}})
	same(t, app.Stack.Table("Rates"), &stack.Table{
		Resource: stack.Resource{ID: "Rates", Name: "shared-rates", External: true}, TTLAttribute: "until",
		Key:     stack.Key{Partition: stack.Attribute{Name: "day", Type: "S"}, Sort: stack.Attribute{Name: "n", Type: "N"}},
		Indexes: []stack.Index{{Name: "byCode", Global: true, Projection: "KEYS_ONLY", Key: stack.Key{Partition: stack.Attribute{Name: "code", Type: "S"}}}},
	})
}

func TestOnlyToAndSampleAreNeeded(t *testing.T) {
	app := mustLoad(t, withConfig(strings.Replace(minimal, "id: orderId", "", 1)).write(t))
	same(t, []any{app.Work[0].ID, app.Stack.Functions[0].AllowUnseen, app.Horizon()}, []any{"orderId", false, stack.DefaultRetryHorizon})
	same(t, app.Assumptions, []string{"the work id of Orders is taken to be orderId"})
}

func TestCodeAndCommandReplaceTheTemplates(t *testing.T) {
	dir := withConfig(minimal + "functions: {Consumer: {code: src/cmd, command: [./run, 1]}, Mailer: {allowUnseen: true}}").write(t)
	app := mustLoad(t, dir)
	same(t, app.Stack.Functions[0].Code, stack.Code{Dir: filepath.Join(dir, "src/cmd"), Command: []string{"./run", "1"}})
	same(t, app.Assumptions, []string{"the work does not reach the function Mailer, so its settings are not used"})
}

func TestLoadStackNeedsNoConfig(t *testing.T) {
	dir := files{"template.yaml": shop + mailer}.write(t)
	app, err := LoadStack(dir)
	same(t, []any{ids(app.Stack.Functions), err}, []any{[]string{"Consumer", "Mailer"}, nil})
	_, err = Load(dir)
	wantError(t, err, "`aftermath init` writes one")
	_, err = Load(filepath.Join(dir, "absent"))
	wantError(t, err, "there is no such folder")
}

func TestSavedEventsAreUnwrappedForTheirEntry(t *testing.T) {
	const order = `{"orderId":"o-1"}`
	kind := map[string]string{"kind": "a"}
	for _, c := range []struct {
		to, event, want string
		attributes      map[string]string
	}{
		{"Orders", sqsEvent(order), order, nil},
		{"News", `{"Records": [{"Sns": ` + notification(order) + `}]}`, order, kind},
		{"News", sqsEvent(notification(order)), order, kind},
		{"default", priceEvent, priceEntry, nil},
		{"default", sqsEvent(priceEvent), priceEntry, nil},
		{"default", `[{"Source": "shop", "DetailType": "PriceSet", "Detail": ` + quoted(`{"changeId":"c-1","live":true}`) + `}]`, priceEntry, nil},
		{"Pricer", priceEvent, priceEvent, nil},
	} {
		f := withConfig("work: [{to: " + c.to + ", sample: e.json}]")
		f["e.json"] = c.event
		w := mustLoad(t, f.write(t)).Work[0]
		same(t, []any{string(w.Sample), w.Attributes}, []any{c.want, c.attributes})
	}
}

func TestBadConfigsArePlacedAndExplained(t *testing.T) {
	for _, c := range []struct{ right, wrong, want string }{
		{"work:", "worx:", `:1: unknown key "worx" in the file; did you mean "work"?`},
		{"to: Orders", "to: Order", `:2: there is no queue, topic, bus, stream, table, bucket or function "Order"; did you mean "Orders"?`},
		{"to: Orders", "to: Parked", ":2: work sent to Parked reaches no function"},
		{"to: Orders", "to: Consumer", ":8: only a queue or a topic takes message attributes"},
		{"sample: {", "sample: gone.json #", ":3: the sample file"},
		{"sample: {", "sample: [1] #", ":3: the sample must be a JSON object, not a list"},
		{"id: orderId", "id: orderID", `:4: the sample has no "orderID"; did you mean "orderId"?`},
		{"id: orderId", "id: body.orderId", `:4: the sample has no "body.orderId"; did you mean "orderId"?`},
		{"group: account", "group: orderId", ":5: id and group are both orderId"},
		{"version: seq", "version: account", ":6: version must lead to a number"},
		{"template.yaml", "gone.yaml", ":9: the template"},
		{"Stage:", "Stag:", `:10: the template has no parameter, import or dynamic reference "Stag"; did you mean "Stage"?`},
		{"Stage: prod", "Stage: dev", ":16: Audit is not deployed with these parameters"},
		{"Accounts: [", "Acounts: [", `:12: there is no table "Acounts"; did you mean "Accounts"?`},
		{"Accounts: [", "Users: [", ":12: there is no table \"Users\": declare one from outside the template under `externalTables`"},
		{"id: 7", "Id: 7", `:12: this row lacks "id", which is in the key of Accounts; it has "Id"`},
		{"[{id: 7,", `[{id: "7"}, {id: 7,`, ":12: this row of Accounts has the same key"},
		{"0.10", `"0.10"`, ":12: Accounts.balance is a total, so it must be a number without quotes"},
		{"n:N", "n:Number", ":14: a key attribute is a name"},
		{".balance", ".balancr", `:15: the rows of Accounts have no "balancr"; did you mean "balance"?`},
		{"amount: amount", "", ":15: a total grows by the items' amounts"},
		{"2h", "15", ":17: retryHorizon must be a duration with its unit"},
		{"2h", "0s", ":17: retryHorizon must be from 1s"},
		{"POST https://", "POST ", ":19: match is a method and a URL"},
		{"201", "99", ":19: status must be from 200 to 599"},
		{"ignore", "ignored", `:21: expect cannot be "ignored"; did you mean "ignore"?`},
		{"* Rates", "* Rats", `:21: there is no table "Rats"; did you mean "Rates"?`},
		{"Consumer:", "Consumr:", `:23: there is no function "Consumr"; did you mean "Consumer"?`},
		{"allowUnseen", "allow_unseen", `:23: unknown key "allow_unseen" in Consumer; did you mean "allowUnseen"?`},
		{"./cmd", "./gone", ":23: the folder"},
		{"./cmd", "./cmd, command: x", ":23: give either package or command"},
		{"retry-set-0a1b2c3d", "duplicate", ":25: id must be a finding's id"},
		{"reason: Known., ", "", `:25: an entry of accept needs a value for "reason"`},
		{"Known.", `" "`, ":25: say why"},
		{"2030-01-31", "01/02/2030", ":25: expires must be a date such as 2030-01-31"},
		{"bucket: Uploads", "bucket: Upload", `:27: there is no bucket "Upload"; did you mean "Uploads"?`},
		{"key: in/o-1.csv", `key: ""`, ":27: an object's key has from 1 to 1024 bytes"},
		{"key: logo.png", "key: in/o-1.csv", ":29: this object has the same bucket and key as the one on line 27"},
		{"file: logo.png", "file: gone.png", ":29: the file gone.png cannot be read"},
		{"file: logo.png", "file: src", ":29: the file src cannot be read"},
		{"file: logo.png", "file: logo.png, body: a", ":29: give either body or file"},
	} {
		_, err := Load(withConfig(strings.Replace(full, c.right, c.wrong, 1)).write(t))
		wantError(t, err, FileName+c.want)
	}
	for config, want := range map[string]string{
		"":                                       `:1: the file needs a value for "work"`,
		"work: []":                               ":1: work needs from 1 to 100 entries",
		"work: [{to: Orders, sample: {a: 1}}]":   ":1: no field of the sample is plainly the work id",
		"work: [{to: default, sample: {id: 1}}]": ":1: a sample for a bus needs source",
	} {
		_, err := Load(withConfig(config).write(t))
		wantError(t, err, FileName+want)
	}
}

func TestLimits(t *testing.T) {
	for want, config := range map[string]string{
		"from 1 to 100 entries":  "work: [&w {to: Orders, sample: {id: 1}}" + strings.Repeat(", *w", maxWork) + "]",
		"limit of 10000 rows":    minimal + "tables: {Accounts: [" + strings.Repeat("{id: a},", maxRows+1) + "]}",
		"limit of 1000 objects":  minimal + "objects: [" + strings.Repeat("{bucket: b, key: k},", maxObjects+1) + "]",
		"limit of 4 MiB in all":  minimal + "objects: [{bucket: b, key: a, body: &b " + strings.Repeat("x", 3<<20) + "}, {bucket: b, key: b, body: *b}]",
		"at most 10 attributes":  minimal + "    attributes: {a,b,c,d,e,f,g,h,i,j,k}",
		"no message can be over": fmt.Sprintf("work: [{to: Orders, sample: {id: %s}}]", strings.Repeat("x", maxSampleBytes)),
		"larger than the limit":  minimal + strings.Repeat("#", 4<<20),
		"deeper than the limit":  "work: &w [*w]",
	} {
		_, err := Load(withConfig(config).write(t))
		wantError(t, err, want)
	}
}

func FuzzLoad(f *testing.F) {
	for _, seed := range []string{minimal, full, "work: {to: default, sample: " + priceEvent + "}", "work: {to: News, sample: " + sqsEvent(notification(`{"id":1}`)) + "}"} {
		f.Add([]byte(seed))
	}
	dir := withConfig("").write(f)
	f.Fuzz(func(t *testing.T, data []byte) {
		if err := os.WriteFile(filepath.Join(dir, FileName), data, 0o600); err != nil {
			t.Fatal(err)
		}
		app, err := Load(dir)
		if bad, ok := errors.AsType[*Error](err); err != nil && (!ok || bad.File == "") {
			t.Fatalf("an error without its file: %v", err)
		}
		for _, w := range app.Work {
			if w.ID == "" || json.Unmarshal(w.Sample, new(map[string]json.RawMessage)) != nil {
				t.Fatalf("work that cannot be sent: %+v", w)
			}
		}
	})
}

func TestEveryFunctionGetsTheSettingsUnderTheStar(t *testing.T) {
	app := mustLoad(t, withConfig(minimal+`  - {to: News, sample: {id: n-1}}
functions:
  "*": {allowUnseen: true, env: {A: all, B: all}}
  Consumer: {allowUnseen: false, env: {B: own}, code: src, handler: cmd/main.run}
`).write(t))
	consumer, mailer := app.Stack.Function("Consumer"), app.Stack.Function("Mailer")
	same(t, []any{consumer.AllowUnseen, consumer.Env["A"], consumer.Env["B"], consumer.Code.Handler}, []any{false, "all", "own", "cmd/main.run"})
	same(t, []any{mailer.AllowUnseen, mailer.Env["B"]}, []any{true, "all"})
}

func TestPathsGoIntoJSONText(t *testing.T) {
	config := `work: [{to: Orders, sample: {body: '{"id": "o-1", "user": "u-1", "at": "2030-01-31T10:00:00Z"}'}, id: body.id, group: body.user, version: body.at}]`
	same(t, mustLoad(t, withConfig(config).write(t)).Work[0].Version, "body.at")
	_, err := Load(withConfig(strings.Replace(config, "body.id", "id", 1)).write(t))
	wantError(t, err, `did you mean "body.id"`)
}
