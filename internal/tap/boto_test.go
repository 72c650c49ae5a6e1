package tap_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/aftermath/aftermath/internal/tap"
	"github.com/aftermath/aftermath/internal/testenv"
	"github.com/aftermath/aftermath/ledger"
)

// boto3 has a model of every service, so it shows that answers parse where Go's SDK is not a dependency.
func TestBoto3ParsesTheAnswers(t *testing.T) {
	testenv.Need(t, "python3")
	if exec.Command("python3", "-c", "import boto3").Run() != nil {
		testenv.Missing(t, "boto3 is not installed")
	}
	const (
		mail    = `{"Subject":{"Data":"o-1"},"Body":{"Text":{"Data":"hi"}}}`
		records = `[{"Data":"a"},{"Data":"b"}]`
	)
	cases := []struct {
		call, operation string
		class           ledger.Class
		answer, content string
	}{
		{`"ses","send_email",{"Source":"a@b","Destination":{"ToAddresses":["c@d"]},"Message":` + mail + `}`, "ses:SendEmail", ledger.Message, "MessageId", `"ToAddresses":["c@d"]`},
		{`"sesv2","send_email",{"Content":{"Simple":` + mail + `}}`, "ses:SendEmail", ledger.Message, "MessageId", "o-1"},
		{`"ses","send_raw_email",{"RawMessage":{"Data":"Date: now\nContent-Type: a; boundary=\"=1=\"\n\n--=1=\no-1"}}`, "ses:SendRawEmail", ledger.Message, "MessageId", `"Content-Type: a; boundary=\"boundary\"\n\n--boundary\no-1"`},
		{`"stepfunctions","start_execution",{"stateMachineArn":"a:stateMachine:b","name":"o-1"}`, "states:StartExecution", ledger.Action, `a:execution:b:o-1", "startDate": "2031-03-04`, ""},
		{`"firehose","put_record_batch",{"DeliveryStreamName":"fail-one","Records":` + records + `}`, "firehose:PutRecordBatch", ledger.Message, `"FailedPutCount": 1`, `{"body":"a"}`},
		{`"secretsmanager","get_secret_value",{"SecretId":"a"}`, "secretsmanager:GetSecretValue", ledger.Read, "apiKey", ""},
		{`"ssm","get_parameters",{"Names":["a"]}`, "ssm:GetParameters", ledger.Read, "placeholder", ""},
		{`"kms","generate_data_key",{"KeyId":"a","KeySpec":"AES_256"}`, "kms:GenerateDataKey", ledger.Read, "Plaintext", ""},
		{`"sts","assume_role",{"RoleArn":"arn:aws:iam::1:role/reader","RoleSessionName":"me"}`, "sts:AssumeRole", ledger.Read, `"Expiration": "2031-03-04`, ""},
		{`"cloudwatch","put_metric_data",{"Namespace":"a","MetricData":[{"MetricName":"b","Value":1}]}`, "cloudwatch:PutMetricData", ledger.Telemetry, "{}", ""},
		{`"xray","put_trace_segments",{"TraceSegmentDocuments":["{}"]}`, "xray:PutTraceSegments", ledger.Telemetry, "{}", ""},
		{`"iam","create_user",{"UserName":"o-1"}`, "iam:CreateUser", ledger.State, `"UserName": "o-1"`, "o-1"},
		{`"ec2","run_instances",{"MinCount":1,"MaxCount":1}`, "ec2:RunInstances", ledger.Action, `"InstanceId"`, ""},
		{`"ec2","describe_vpcs",{}`, "ec2:DescribeVpcs", ledger.Read, `[{"Tags": [{"Key": "a"}], "VpcId": "v"}]`, ""},
		{`"iam","get_account_summary",{}`, "iam:GetAccountSummary", ledger.Read, `"SummaryMap": {"Users": 3}`, ""},
		{`"iam","list_users",{}`, "iam:ListUsers", ledger.Read, `{"Users": [], "IsTruncated": false}`, ""},
		{`"glue","get_job_run",{"JobName":"a","RunId":"b"}`, "glue:GetJobRun", ledger.Read, `"JobRunState": "SUCCEEDED"`, ""},
		{`"mediaconvert","create_job",{"Role":"a","Settings":{}}`, "mediaconvert:CreateJob", ledger.Action, `{"Job": {`, ""},
		{`"route53","get_change",{"Id":"c"}`, "route53:GetChange", ledger.Read, `"Status": "INSYNC"`, ""},
		{`"pinpoint","send_messages",{"ApplicationId":"a","MessageRequest":{"MessageConfiguration":{}}}`, "mobiletargeting:SendMessages", ledger.Message, `"Result": {}`, ""},
		{`"appconfigdata","start_configuration_session",{"ApplicationIdentifier":"a","EnvironmentIdentifier":"b","ConfigurationProfileIdentifier":"c"}`, "appconfig:StartConfigurationSession", ledger.Read, "InitialConfigurationToken", ""},
		{`"batch","submit_job",{"jobName":"o-1","jobQueue":"q","jobDefinition":"d"}`, "batch:SubmitJob", ledger.Action, "jobId", "o-1"},
		{`"batch","submit_job",{"jobName":"o-1","jobQueue":"refuse","jobDefinition":"d"}`, "batch:SubmitJob", ledger.Action, "AccessDeniedException", ""},
		{`"iot-data","publish",{"topic":"a/b","payload":"o-1"}`, "iot:Publish", ledger.Message, "{}", `{"body":"o-1","topic":"a/b"}`},
		{`"cloudfront","create_invalidation",{"DistributionId":"d","InvalidationBatch":{"Paths":{"Quantity":1,"Items":["/a"]},"CallerReference":"r"}}`, "cloudfront:CreateInvalidation", ledger.State, `"Id"`, `"/a"`},
		{`"s3","put_object",{"Bucket":"files","Key":"a b","Body":"o-1"}`, "s3:PutObject", ledger.State, "ETag", `"body":"o-1"`},
		{`"s3","list_objects_v2",{"Bucket":"files"}`, "s3:ListBucket", ledger.Read, `"Key": "a b"`, ""},
		{`"s3","head_object",{"Bucket":"files","Key":"b"}`, "s3:GetObject", ledger.Read, "404", ""},
	}
	r := newRig(t, stubbed(
		stub("ec2:DescribeVpcs", 0, `{"Vpcs":[{"VpcId":"v","tagSet":[{"Key":"a"}]}]}`),
		stub("iam:GetAccountSummary", 0, `{"SummaryMap":{"Users":3}}`),
	))
	r.play(func(c *tap.Call) tap.Response {
		switch c.Entries[0].Resource {
		case "refuse":
			return c.Fail(tap.Refusal)
		case "fail-one":
			return c.Apply(tap.Options{FailEntries: []int{1}})
		}
		return c.Apply(tap.Options{})
	})
	var calls []string
	for _, c := range cases {
		calls = append(calls, "["+c.call+"]")
	}
	python := exec.CommandContext(r.ctx, "python3", "testdata/boto.py")
	python.Stdin, python.Stderr = strings.NewReader("["+strings.Join(calls, ",")+"]"), t.Output()
	python.Env = []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + os.Getenv("HOME"), "AWS_ENDPOINT_URL=" + r.url, "AWS_DEFAULT_REGION=eu-west-2",
		"AWS_ACCESS_KEY_ID=test", "AWS_SECRET_ACCESS_KEY=test", "AWS_EC2_METADATA_DISABLED=true",
		"AWS_CONFIG_FILE=" + os.DevNull, "AWS_SHARED_CREDENTIALS_FILE=" + os.DevNull,
	}
	output, err := python.Output()
	r.Expect(err).NotTo(HaveOccurred())
	var answers []string
	r.Expect(json.Unmarshal(output, &answers)).To(Succeed())
	r.Expect(r.seen()).To(HaveLen(len(cases)))
	for i, c := range cases {
		call := r.seen()[i]
		r.Expect(call.Operation).To(Equal(c.operation))
		r.Expect(call.Entries[0]).To(And(HaveField("Class", c.class), HaveField("Content", ContainSubstring(c.content))), c.call)
		r.Expect(answers[i]).To(ContainSubstring(c.answer), c.call)
	}
}
