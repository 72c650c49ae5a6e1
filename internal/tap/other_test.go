package tap_test

import (
	"fmt"
	"net/http"
	"net/url"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/sns"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	"github.com/aws/smithy-go/encoding/cbor"
	. "github.com/onsi/gomega"

	"github.com/aftermath/aftermath/internal/backend"
	"github.com/aftermath/aftermath/internal/embedded"
	"github.com/aftermath/aftermath/internal/tap"
	"github.com/aftermath/aftermath/ledger"
)

func TestClassesOfOtherCalls(t *testing.T) {
	r := newRig(t, shop())
	for _, c := range []struct {
		action, input string
		want          ledger.Class
	}{
		{"glue:GetJob", "{}", ledger.Read},
		{"glue:BatchGetJobs", "{}", ledger.Read},
		{"license-manager:CheckoutLicense", "{}", ledger.Action},
		{"glue:StartJobRun", "{}", ledger.Action},
		{"athena:StartQueryExecution", `{"QueryString":" select 1"}`, ledger.Read},
		{"athena:StartQueryExecution", `{"QueryString":"INSERT INTO a SELECT 1"}`, ledger.Action},
		{"cognito-idp:AdminAddUserToGroup", "{}", ledger.State},
		{"kinesis:PutRecord", "{}", ledger.Message},
		{"logs:PutLogEvents", "{}", ledger.Telemetry},
		{"monitoring:PutMetricData", "{}", ledger.Telemetry},
		{"monitoring:SetAlarmState", "{}", ledger.Action},
	} {
		status, _ := r.callJSON(c.action, c.input)
		r.Expect(status).To(Equal(200))
		r.Expect(r.entry()).To(And(HaveField("Class", c.want), HaveField("Outcome", ledger.Landed)), c.action)
	}
}

func TestAnExecutionNameIsAToken(t *testing.T) {
	for _, app := range []struct{ stub string }{{"nothing"}, {"states:StartExecution fulfil"}} {
		r := newRig(t, stubbed(stub(app.stub, 0, `{"executionArn":"stubbed"}`)))
		begin := func(name, input string) map[string]any {
			_, output := r.callJSON("states:StartExecution", fmt.Sprintf(`{"stateMachineArn":"arn:aws:states:eu-west-2:1:stateMachine:fulfil","name":%q,"input":%q}`, name, input))
			return output
		}
		first := begin("o-1", "1")
		r.Expect(r.entry()).To(And(HaveField("Class", ledger.Action), HaveField("Token", "o-1"), HaveField("Outcome", ledger.Landed)))
		r.skip(time.Second)
		r.Expect(begin("o-1", "1")).To(Equal(first))
		r.Expect(r.outcomes()).To(outcomes(ledger.Deduplicated))
		r.Expect(begin("o-1", "2")).To(HaveKeyWithValue("__type", "ExecutionAlreadyExists"))
		r.Expect(r.outcomes()).To(outcomes(ledger.Deduplicated))
		for range 2 {
			begin("", "1")
			r.Expect(r.outcomes()).To(outcomes(ledger.Landed))
		}
	}
}

func TestAClientTokenLapsesWhenItsServiceSays(t *testing.T) {
	r := newRig(t, shop())
	for _, want := range []ledger.Outcome{ledger.Landed, ledger.Deduplicated, ledger.Landed} {
		r.callJSON("codebuild:StartBuild", `{"projectName":"site","idempotencyToken":"t"}`)
		r.Expect(r.entry()).To(Equal(ledger.Entry{
			Class: ledger.Action, Resource: "site", Content: `{"projectName":"site"}`, Outcome: want,
			Token: "t", Remedy: "the idempotencyToken parameter",
		}))
		r.skip(3 * time.Minute)
	}
}

func TestANameIsTakenUntilItIsDeleted(t *testing.T) {
	r := newRig(t, shop())
	for _, step := range []struct {
		method, token string
		status        int
		want          ledger.Outcome
	}{
		{"POST", "a", 200, ledger.Landed}, {"POST", "a", 200, ledger.Deduplicated}, {"POST", "b", 409, ledger.Declined},
		{"DELETE", "c", 200, ledger.Landed}, {"POST", "d", 200, ledger.Landed},
	} {
		status, _ := r.send(step.method, r.url+"/schedules/o-1", `{"ClientToken":"`+step.token+`"}`, "Authorization", signedFor("scheduler"))
		r.Expect(status).To(Equal(step.status))
		r.Expect(r.outcomes()).To(outcomes(step.want))
	}
	r.Expect(r.last().Operation).To(Equal("scheduler:CreateSchedule"))
}

func TestKMSRoundTrips(t *testing.T) {
	r := newRig(t, shop())
	_, sealed := r.callJSON("kms:Encrypt", `{"KeyId":"alias/a","Plaintext":"aGk=","EncryptionContext":{"a":"b"}}`)
	r.Expect(r.entry().Class).To(Equal(ledger.Read))
	r.Expect(r.entry().Content).NotTo(ContainSubstring("aGk="))
	_, opened := r.callJSON("kms:Decrypt", fmt.Sprintf(`{"CiphertextBlob":%q,"EncryptionContext":{"a":"b"}}`, sealed["CiphertextBlob"]))
	r.Expect(opened).To(HaveKeyWithValue("Plaintext", "aGk="))
	_, opened = r.callJSON("kms:Decrypt", fmt.Sprintf(`{"CiphertextBlob":%q}`, sealed["CiphertextBlob"]))
	r.Expect(opened).To(HaveKeyWithValue("__type", "InvalidCiphertextException"))
}

func TestParametersArePlaceholdersUntilWritten(t *testing.T) {
	r := newRig(t, shop())
	r.callJSON("ssm:GetParameter", `{"Name":"/a"}`)
	r.Expect(r.last().Canned).To(BeTrue())
	r.callJSON("ssm:PutParameter", `{"Name":"/a","Value":"1"}`)
	r.callJSON("ssm:PutParameter", `{"Name":"/a","Value":"2","Overwrite":true}`)
	r.callJSON("ssm:PutParameter", `{"Name":"/a","Value":"3"}`)
	r.Expect(r.last().Error).To(Equal("ParameterAlreadyExists"))
	_, output := r.callJSON("ssm:GetParameter", `{"Name":"/a"}`)
	r.Expect(output["Parameter"]).To(HaveKeyWithValue("Value", "2"))
	r.Expect(r.last().Canned).To(BeFalse())
}

func TestJSONStubsReachXMLServices(t *testing.T) {
	r := newRig(t, stubbed(
		stub("sts:GetCallerIdentity", 0, `{"Account":"1<2"}`),
		stub("sns:ListTopics", 0, `{"Topics":[{"TopicArn":"a"},{"TopicArn":"b"}]}`),
		stub("sns:GetTopicAttributes", 0, `{"Attributes":{"Owner":"me"}}`),
		stub("sns:Publish", 404, `{"Code":"NotFound"}`),
	))
	r.Expect(sts.NewFromConfig(r.config()).GetCallerIdentity(r.ctx, nil)).To(HaveField("Account", new("1<2")))
	client := sns.NewFromConfig(r.config())
	r.Expect(client.ListTopics(r.ctx, nil)).To(HaveField("Topics", HaveLen(2)))
	r.Expect(client.GetTopicAttributes(r.ctx, &sns.GetTopicAttributesInput{TopicArn: new("a")})).To(HaveField("Attributes", HaveKeyWithValue("Owner", "me")))
	r.Expect(errorCode(only(client.Publish(r.ctx, &sns.PublishInput{TopicArn: new(foreignTopic + "news"), Message: new("x")})))).To(Equal("NotFound"))
	r.Expect(r.jobs()).To(BeEmpty())
}

func TestCBOR(t *testing.T) {
	r := newRig(t, shop())
	r.send("POST", r.url+"/service/GraniteServiceVersion20100801/operation/PutMetricData", string(cbor.Encode(cbor.Map{})),
		"Authorization", signedFor("monitoring"), "Smithy-Protocol", "rpc-v2-cbor", "Content-Type", "application/cbor")
	r.Expect(r.last().Operation).To(Equal("cloudwatch:PutMetricData"))

	r.failEntries(1)
	record := cbor.Map{"Data": cbor.Slice("o-1"), "PartitionKey": cbor.String("p")}
	_, body := r.send("POST", r.url, string(cbor.Encode(cbor.Map{"StreamName": cbor.String("clicks"), "Records": cbor.List{record, record}})),
		"Authorization", signedFor("kinesis"), "X-Amz-Target", "Kinesis_20131202.PutRecords", "Content-Type", "application/x-amz-cbor-1.1")
	r.Expect(cbor.Decode([]byte(body))).To(HaveKeyWithValue("FailedRecordCount", cbor.Uint(1)))
	r.Expect(r.entry()).To(And(HaveField("Resource", "clicks"), HaveField("Content", `{"body":"o-1","partitionKey":"p"}`)))
	r.Expect(r.outcomes()).To(outcomes(ledger.Landed, ledger.Faulted))
}

// FuzzAnyRequest holds the tap to its promise to the engine: entries with outcomes, whatever is sent.
func FuzzAnyRequest(f *testing.F) {
	f.Add("POST", "/", "sqs", "SendMessageBatch", `{"QueueUrl":"jobs","Entries":[1,{"Id":"a"}]}`)
	f.Add("POST", "/", "sqs", "SendMessageBatch", `{"QueueUrl":"jobs"}`)
	f.Add("POST", "/", "events", "PutEvents", `{"Entries":[null,{"EventBusName":"sales"}]}`)
	f.Add("POST", "/", "kinesis", "PutRecords", `{}`)
	f.Add("POST", "/", "dynamodb", "PutItem", `[`)
	f.Add("POST", "/?Action=PublishBatch&TopicArn=news&PublishBatchRequestEntries.member.1=x&a=1&a.b=2", "sns", "", "")
	f.Add("POST", "/files?delete", "s3", "", "<Delete><Object><Key></Key></Object></Delete>")
	f.Add("PUT", "/history/a?uploadId=1&partNumber=1", "s3", "", "x")
	f.Add("POST", "/2015-03-31/functions/worker/invocations", "lambda", "", "\x1f\x8b")
	f.Add("GET", "/history?versions&key-marker=a&version-id-marker=b", "s3", "", "")
	f.Add("POST", "/files/a?uploadId=1", "s3", "", "<a><Part><PartNumber>-1</PartNumber></Part></a>")
	f.Add("PUT", "/a?b=%zz", "", "", "{")
	f.Fuzz(func(t *testing.T, method, path, service, operation, body string) {
		u, err := url.Parse("https://localhost" + path)
		if err != nil {
			t.Skip("net/http would not deliver it")
		}
		g, clock := NewWithT(t), backend.NewClock(start)
		deployment, err := embedded.New().Deploy(t.Context(), shop().Stack, backend.Setup{Clock: clock, Observer: deaf{}})
		g.Expect(err).NotTo(HaveOccurred())
		call := tap.NewWorld(shop(), deployment, clock.Now, 1).Decode(&tap.Request{Method: method, URL: u, Body: []byte(body), Header: http.Header{
			"Authorization": {signedFor(service)}, "X-Amz-Target": {operation},
		}})
		call.Apply(tap.Options{})
		g.Expect(call.Entries).To(HaveEach(And(HaveField("Class", Not(BeEmpty())), HaveField("Outcome", Not(BeEmpty())))))
	})
}
