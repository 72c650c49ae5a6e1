package tap_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/aftermath/aftermath/internal/tap"
	"github.com/aftermath/aftermath/ledger"
	"github.com/aftermath/aftermath/stack"
)

// callREST takes a service, a method and a path.
func (r *rig) callREST(route, input string, headers ...string) (int, string) {
	r.THelper()
	parts := strings.Fields(route)
	return r.send(parts[1], r.url+parts[2], input, append(headers, "Authorization", signedFor(parts[0]))...)
}

// workOn gives the calls that follow to an item, as the engine would.
func (r *rig) workOn(item string) {
	r.play(func(c *tap.Call) tap.Response {
		c.Entries[0].Items = []string{item}
		return c.Apply(tap.Options{})
	})
}

func TestRESTCallsAreNamedAndClassed(t *testing.T) {
	r := newRig(t, shop())
	for _, c := range []struct {
		route, operation string
		class            ledger.Class
	}{
		{"ses GET /v2/email/account", "ses:GetAccount", ledger.Read},
		{"geo-places POST /v2/geocode", "geo-places:Geocode", ledger.Read},
		{"bedrock POST /guardrail/g/version/1/apply", "bedrock:ApplyGuardrail", ledger.Read},
		{"bedrock POST /model/m/converse-stream", "bedrock:ConverseStream", ledger.Read},
		{"bedrock POST /async-invoke", "bedrock:StartAsyncInvoke", ledger.Action},
		{"iot POST /things/a/shadow", "iot:UpdateThingShadow", ledger.State},
		{"personalize POST /events", "personalize:PutEvents", ledger.Action},
		{"quicksight PUT /accounts/1/data-sets/d/ingestions/i", "quicksight:CreateIngestion", ledger.Action},
		{"ses POST /v9/newer", "ses:POST", ledger.Action},
		{"ses PUT /v9/newer", "ses:PUT", ledger.State},
		{"newer GET /a", "newer:GET", ledger.Read},
	} {
		r.callREST(c.route, "{}")
		r.Expect(r.last().Operation).To(Equal(c.operation))
		r.Expect(r.entry().Class).To(Equal(c.class), c.route)
	}
}

func TestAStubNamesARESTCallByOperationOrByMethod(t *testing.T) {
	for _, match := range []string{"ses:GetAccount", "ses:GET"} {
		r := newRig(t, stubbed(stub(match, 0, `{"SendingEnabled":true}`)))
		_, body := r.callREST("ses GET /v2/email/account", "")
		r.Expect(body).To(Equal(`{"SendingEnabled":true}`))
	}
}

func TestAnUpsertSetsTheThingThatItNames(t *testing.T) {
	r := newRig(t, shop())
	key := func(input string) string {
		r.callJSON("config:PutConfigurationRecorder", `{"ConfigurationRecorder":`+input+`}`)
		r.Expect(r.entry().Class).To(Equal(ledger.State))
		return r.entry().Key
	}
	first := key(`{"name":"a","recordingScope":"PAID"}`)
	r.Expect(key(`{"name":"a","recordingScope":"INTERNAL"}`)).To(Equal(first))
	r.Expect(key(`{"name":"b","recordingScope":"PAID"}`)).NotTo(Equal(first))
	r.Expect(key(`{"name":"a","recordingMode":{}}`)).NotTo(Equal(first))
}

func TestTokensComeFromTheModel(t *testing.T) {
	r := newRig(t, shop())
	for _, want := range []ledger.Outcome{ledger.Landed, ledger.Deduplicated} {
		r.callREST("deadline POST /2023-10-12/farms/f/queues/q/jobs", `{"priority":1}`, "X-Amz-Client-Token", "t")
		r.Expect(r.entry()).To(And(HaveField("Outcome", want), HaveField("Remedy", "the clientToken parameter")))
	}
	r.callJSON("textract:StartDocumentAnalysis", `{"ClientRequestToken":"t","JobTag":"a"}`)
	r.callJSON("textract:StartDocumentAnalysis", `{"ClientRequestToken":"t","JobTag":"b"}`)
	r.Expect(r.last().Error).To(Equal("IdempotentParameterMismatchException"))
	r.callJSON("glue:StartJobRun", `{}`)
	r.Expect(r.entry().Remedy).To(Equal(ledger.NoRemedy))
}

func TestWhatAnItemEndedIsGone(t *testing.T) {
	const user, task = `{"UserPoolId":"p","Username":"ann"}`, `{"taskToken":"t"}`
	r := newRig(t, shop())
	for _, step := range []struct{ item, action, input, want string }{
		{"a", "cognito-idp:AdminDeleteUser", user, ""},
		{"a", "cognito-idp:AdminDeleteUser", user, "UserNotFoundException"},
		{"a", "cognito-idp:AdminGetUser", user, "UserNotFoundException"},
		{"a", "cognito-idp:AdminDeleteUser", `{"UserPoolId":"p","Username":"bob"}`, ""},
		{"b", "cognito-idp:AdminDeleteUser", user, ""},
		{"a", "cognito-idp:AdminCreateUser", user, ""},
		{"a", "cognito-idp:AdminDeleteUser", user, ""},
		{"a", "ssm:DeleteParameter", `{"Name":"/a"}`, ""},
		{"a", "ssm:DeleteParameter", `{"Name":"/a"}`, "ParameterNotFound"},
		{"a", "ssm:PutParameter", `{"Name":"/a","Value":"1"}`, ""},
		{"a", "ssm:GetParameter", `{"Name":"/a"}`, ""},
		{"a", "states:SendTaskSuccess", task, ""},
		{"a", "states:SendTaskFailure", task, "TaskTimedOut"},
		{"a", "states:SendTaskHeartbeat", task, "TaskTimedOut"},
		{"a", "states:SendTaskSuccess", `{"taskToken":"u"}`, ""},
		{"a", "events:DeleteRule", `{"Name":"r"}`, ""},
		{"a", "events:DeleteRule", `{"Name":"r"}`, ""},
		{"a", "glue:CreateDatabase", `{"DatabaseInput":{"Name":"d"}}`, ""},
		{"a", "glue:CreateDatabase", `{"DatabaseInput":{"Name":"d"}}`, "AlreadyExistsException"},
		{"a", "glue:DeleteDatabase", `{"Name":"d"}`, ""},
		{"a", "glue:CreateDatabase", `{"DatabaseInput":{"Name":"d"}}`, ""},
	} {
		r.workOn(step.item)
		r.callJSON(step.action, step.input)
		r.Expect(r.last().Error).To(Equal(step.want), "%v", step)
		r.Expect(r.entry().Outcome == ledger.Declined).To(Equal(step.want != ""))
	}
}

func TestAnExecutionsNameHoldsOnlyWhileItRuns(t *testing.T) {
	app := shop()
	app.Stack.StateMachines = []stack.StateMachine{
		{Resource: named("Slow", "slow"), Waits: time.Hour}, {Resource: named("Quick", "quick"), Express: true},
	}
	for _, c := range []struct {
		machine string
		later   time.Duration
		outcome ledger.Outcome
		status  int
	}{
		{"outside", time.Second, ledger.Deduplicated, 200}, {"outside", time.Minute, ledger.Deduplicated, 400},
		{"slow:live", time.Hour, ledger.Deduplicated, 200}, {"slow", 2 * time.Hour, ledger.Deduplicated, 400},
		{"slow", 90 * 24 * time.Hour, ledger.Landed, 200}, {"quick", 0, ledger.Landed, 200},
	} {
		r := newRig(t, app)
		input := fmt.Sprintf(`{"stateMachineArn":"arn:aws:states:eu-west-2:1:stateMachine:%s","name":"o-1"}`, c.machine)
		r.callJSON("states:StartExecution", input)
		r.skip(c.later)
		r.callJSON("states:StartExecution", input)
		r.Expect(r.outcomes()).To(outcomes(c.outcome), "%v", c)
		r.Expect(r.last().Status).To(Equal(c.status), "%v", c)
	}
}

func TestStatementsLandWithTheirCommit(t *testing.T) {
	r := newRig(t, stubbed(stub("rds-data:BeginTransaction", 0, `{"transactionId":"tx"}`)))
	do := func(step, sql string) {
		r.callREST("rds-data POST /"+step, `{"resourceArn":"db","transactionId":"tx","sql":"`+sql+`"}`)
	}
	do("BeginTransaction", "")
	do("Execute", "insert undone")
	r.Expect(r.entry().Class).To(Equal(ledger.Bookkeeping))
	do("RollbackTransaction", "")
	do("CommitTransaction", "")
	r.Expect(r.last().Error).To(Equal("TransactionNotFoundException"))
	r.Expect(r.outcomes()).To(outcomes(ledger.Rejected))

	do("BeginTransaction", "")
	do("Execute", "insert a")
	do("Execute", "select 1")
	do("BatchExecute", "insert b")
	do("CommitTransaction", "")
	landed := func(sql string) OmegaMatcher {
		return And(HaveField("Class", ledger.Action), HaveField("Outcome", ledger.Landed), HaveField("Content", ContainSubstring(sql)))
	}
	r.Expect(r.last().Entries).To(HaveExactElements(landed("insert a"), landed("insert b")))

	do("BeginTransaction", "")
	do("Execute", "insert late")
	r.skip(3 * time.Minute)
	do("CommitTransaction", "")
	r.Expect(r.outcomes()).To(outcomes(ledger.Rejected))
}

func TestOnlyAQueryIsARead(t *testing.T) {
	r := newRig(t, shop())
	for sql, read := range map[string]bool{
		"select 1": true, "SELECT count(*) FROM a WHERE note = 'insert into b' FOR UPDATE;": true, "/* who */ select now()": true,
		"with a as (select 1) select * from a": true, "select * from unnest(:ids)": true, "select get_balance(:id)": true,
		"select charge(:id)": false, "select * from billing.charge(:id)": false, "select a into b from c": false,
		"with a as (delete from b returning *) select * from a": false, "select 1; drop table a": false, "call charge()": false,
	} {
		r.callREST("rds-data POST /Execute", `{"sql":"`+sql+`"}`)
		r.Expect(r.entry().Class == ledger.Read).To(Equal(read), sql)
	}
}
