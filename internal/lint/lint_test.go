package lint

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aftermath/aftermath/internal/config"
	"github.com/aftermath/aftermath/ledger"
	"github.com/aftermath/aftermath/stack"
)

// sound sits exactly on the right side of every threshold, so each case below is one step from its twin.
const sound = `Parameters: {Open: {Type: Number}}
Resources:
  Jobs:
    Type: AWS::SQS::Queue
    Properties:
      VisibilityTimeout: 62
      RedrivePolicy: {deadLetterTargetArn: !GetAtt Failed.Arn, maxReceiveCount: 5}
  Failed:
    Type: AWS::SQS::Queue
    Properties: {MessageRetentionPeriod: 345601}
  Ordered: {Type: AWS::SQS::Queue, Properties: {FifoQueue: true}}
  Poller:
    Type: AWS::Serverless::Function
    Properties:
      Timeout: 10
      ReservedConcurrentExecutions: 5
      Events:
        Poll:
          Type: SQS
          Properties:
            Queue: !GetAtt Jobs.Arn
            BatchSize: 11
            MaximumBatchingWindowInSeconds: 2
            FunctionResponseTypes: [ReportBatchItemFailures]
  Role:
    Type: AWS::IAM::Role
    Properties:
      Policies: [{PolicyDocument: {Statement: [{Effect: Allow, Action: "sqs:Send*", Resource: [!GetAtt Failed.Arn, !GetAtt Ordered.Arn]}]}}]
  Listener:
    Type: AWS::Serverless::Function
    Properties:
      Role: !GetAtt Role.Arn
      EventInvokeConfig: {DestinationConfig: {OnFailure: {Type: SQS, Destination: !GetAtt Failed.Arn}}}
      Events:
        Rule: {Type: EventBridgeRule, Properties: {Pattern: {source: [shop]}}}
  News: {Type: AWS::SNS::Topic, Properties: {Subscription: [{Protocol: sqs, Endpoint: !GetAtt Jobs.Arn}]}}
  Access:
    Type: AWS::SQS::QueuePolicy
    Properties:
      Queues: [!Ref Jobs]
      PolicyDocument: {Statement: [{Effect: Allow, Action: "sqs:SendMessage", Principal: {Service: sns.amazonaws.com}, Condition: {ArnEquals: {"aws:SourceArn": !Ref News}}}]}
  Clicks: {Type: AWS::Kinesis::Stream}
  Files: {Type: AWS::S3::Bucket}
  Follower:
    Type: AWS::Serverless::Function
    Properties:
      Policies: [{S3ReadPolicy: {BucketName: !Ref Files}}]
      DeadLetterQueue: {Type: SNS, TargetArn: !Ref News}
      Events:
        Put: {Type: S3, Properties: {Bucket: !Ref Files, Events: "s3:ObjectCreated:*"}}
        Gone: {Type: S3, Properties: {Bucket: !Ref Files, Events: "s3:ObjectRemoved:Delete"}}
        Records:
          Type: Kinesis
          Properties:
            Stream: !GetAtt Clicks.Arn
            StartingPosition: TRIM_HORIZON
            BisectBatchOnFunctionError: true
            MaximumRetryAttempts: 1439
            DestinationConfig: {OnFailure: {Destination: !Ref News}}
`

// check lints the sound template with some texts replaced, given as old and new in turn.
func check(t *testing.T, edits ...string) []ledger.Finding {
	t.Helper()
	template, dir := sound, t.TempDir()
	for edit := range slices.Chunk(edits, 2) {
		if !strings.Contains(template, edit[0]) {
			t.Fatalf("the template has no %q", edit[0])
		}
		template = strings.Replace(template, edit[0], edit[1], 1)
	}
	if err := os.WriteFile(filepath.Join(dir, "template.yaml"), []byte(template), 0o600); err != nil {
		t.Fatal(err)
	}
	app, err := config.LoadStack(dir)
	if err != nil {
		t.Fatal(err)
	}
	return Check(app)
}

func edits(oldAndNew ...string) []string { return oldAndNew }

const (
	partial     = "FunctionResponseTypes: [ReportBatchItemFailures]"
	redrive     = "RedrivePolicy: {deadLetterTargetArn: !GetAtt Failed.Arn, maxReceiveCount: 5}"
	destination = "EventInvokeConfig: {DestinationConfig: {OnFailure: {Type: SQS, Destination: !GetAtt Failed.Arn}}}"
	deadLetter  = "DeadLetterQueue: {Type: SQS, TargetArn: !GetAtt Failed.Arn}"
	reserved    = "ReservedConcurrentExecutions: 5"
)

// broken gives, for each slip, its only finding as "severity rule line", and the numbers or fix that it must tell.
var broken = []struct {
	edits       []string
	want, tells string
}{
	{edits("Timeout: 62", "Timeout: 9"), "error visibility-below-timeout 6", "is 9 s, below the 10 s timeout"},
	{edits("Timeout: 62", "Timeout: 10"), "warning visibility-margin 6", "to at least 62"},
	{edits("Timeout: 62", "Timeout: 61"), "warning visibility-margin 6", "advises 62 s"},
	{edits(redrive, ""), "warning no-dead-letter-queue 3", "every 62 s, about 5574 times"},
	{edits(partial, ""), "warning no-partial-responses 18", "up to 11 messages"},
	{edits("Count: 5", "Count: 4"), "warning low-max-receive-count 7", "is 4"},
	{edits("345601", "345600"), "warning dead-letter-retention 10", "to 1209600"},
	{edits(reserved, deadLetter), "warning function-dlq-on-queue-source 16", "catches nothing from Jobs"},
	{edits(reserved, destination), "warning function-dlq-on-queue-source 16", "RedrivePolicy of Jobs already takes"},
	{edits(destination, ""), "warning no-async-capture 29", "3 failed attempts or 21600 s"},
	{edits("sqs:Send*", "sqs:Get*"), "error capture-permission 33", "Allow sqs:SendMessage on Failed"},
	{edits("[!GetAtt Failed.Arn, ", "[", destination, deadLetter), "error capture-permission 33", "dead-letter queue of Listener"},
	{edits("[shop]}", "[shop]}, DeadLetterConfig: {Arn: !GetAtt Failed.Arn}"), "warning capture-permission 35", "events.amazonaws.com"},
	{edits(destination, strings.Replace(deadLetter, "Failed", "Ordered", 1)), "error capture-type 33", "only a standard queue or topic"},
	{edits("Destination: !GetAtt Failed", "Destination: !GetAtt Ordered"), "warning capture-type 33", "which is FIFO"},
	{edits("Executions: 5", "Executions: 4"), "warning concurrency-below-pollers 16", "may run 4 at once, and its mappings start 5"},
	{edits("BatchSize: 11", "ScalingConfig: {MaximumConcurrency: 6}"), "warning concurrency-below-pollers 16", "to 6"},
	{edits("Count: 5", "Count: 1001"), "error setting-out-of-range 7", "only 1 to 1000"},
	{edits("Seconds: 2", "Seconds: 0"), "error batch-window 22", "BatchSize of 11"},
	{edits("TargetArn: !GetAtt Failed", "TargetArn: !GetAtt Ordered"), "error dead-letter-type 7", "FifoQueue of Ordered to false"},
	{edits("FifoQueue: true", "FifoQueue: true, QueueName: plain"), "error fifo-name 11", "named plain"},
	{edits("[shop]", "shop"), "error invalid-pattern 35", "takes a list"},
	{edits(reserved, "Role: !GetAtt Role.Arn"), "error mapping-permission 18", "sqs:ReceiveMessage"},
	{edits("!Ref News}", "!GetAtt Failed.Arn}"), "warning delivery-permission 36", "sns.amazonaws.com"},
	{edits("Attempts: 1439", "Attempts: 1440"), "warning stream-unlimited-retries 58", "blocks its shard for 24 hours"},
	{edits("MaximumRetryAttempts: 1439", ""), "warning stream-unlimited-retries 52", "MaximumRetryAttempts to about 5"},
	{edits("MaximumRetryAttempts: 1439", "MaximumRecordAgeInSeconds: 59"), "error setting-out-of-range 58", "only 60 to 604800"},
	{edits("Error: true", "Error: false"), "warning stream-whole-batch 57", "batch of up to 100"},
	{edits("DestinationConfig: {OnFailure: {Destination: !Ref News}}", ""), "warning stream-no-destination 52", "A bucket keeps the records"},
	{edits("{Destination: !Ref News}", "{Destination: !GetAtt Ordered.Arn}"), "error capture-type 59", "cannot deliver to"},
	{edits("StartingPosition: TRIM_HORIZON", ""), "error stream-starting-position 52", "LATEST can miss records"},
	{edits("S3ReadPolicy: {BucketName: !Ref Files}", "KinesisCrudPolicy: {StreamName: !Ref Clicks}"), "warning feeds-own-trigger 52", "may write to Clicks"},
	{edits("S3ReadPolicy", "S3CrudPolicy"), "warning feeds-own-trigger 50", "may write to Files"},
	{edits("ObjectRemoved:Delete", "ObjectCreated:Copy"), "error notification-overlap 51", "some of the same changes"},
	{edits("S3::Bucket}", "S3::Bucket, Properties: {NotificationConfiguration: {QueueConfigurations: [{Queue: !GetAtt Jobs.Arn, Event: 's3:ObjectAcl:Put'}]}}}"),
		"error notification-target 43", "to s3.amazonaws.com"},
}

func TestEachSlipTripsItsRuleAlone(t *testing.T) {
	for _, c := range broken {
		t.Run(c.want, func(t *testing.T) {
			found := check(t, c.edits...)
			if len(found) != 1 {
				t.Fatalf("want one finding, got %+v", found)
			}
			f := found[0]
			if got := fmt.Sprint(f.Severity, " ", f.Rule, " ", f.Line); got != c.want || !strings.Contains(f.Summary+f.Fix, c.tells) {
				t.Errorf("got %s: %s %s\nwant it to tell %q", got, f.Summary, f.Fix, c.tells)
			}
			if f.Kind != ledger.KindConfig || f.ID == "" || f.Fix == "" || filepath.Base(f.File) != "template.yaml" {
				t.Errorf("the finding is incomplete: %+v", f)
			}
		})
	}
}

func TestSoundTwinsTripNothing(t *testing.T) {
	for name, c := range map[string][]string{
		"as it is":                     nil,
		"batches of one":               edits(partial, "", "BatchSize: 11", "BatchSize: 1"),
		"an age in place of retries":   edits("MaximumRetryAttempts: 1439", "MaximumRecordAgeInSeconds: 86399"),
		"a trigger with a prefix":      edits("S3ReadPolicy", "S3CrudPolicy", `Created:*"`, `Created:*", Filter: {S3Key: {Rules: [{Name: prefix, Value: in/}]}}`),
		"a disabled mapping":           edits(partial, "Enabled: false", redrive, ""),
		"both at longest retention":    edits("345601", "1209600", "Timeout: 62", "Timeout: 62\n      MessageRetentionPeriod: 1209600"),
		"pollers capped":               edits("Executions: 5", "Executions: 2", "BatchSize: 11", "ScalingConfig: {MaximumConcurrency: 2}"),
		"a DLQ for async invocations":  edits(destination, deadLetter),
		"a poller that is also async":  edits(reserved, deadLetter, partial, partial+"\n        Tick: {Type: Schedule}"),
		"a role that SAM makes":        edits("Role: !GetAtt Role.Arn", ""),
		"a role from elsewhere":        edits("Role: !GetAtt Role.Arn", "Role: !ImportValue RoleArn"),
		"a policy that cannot be read": edits("sqs:Send*", "sqs:Get*", "      Policies:", "      ManagedPolicyArns: [!ImportValue Shared]\n      Policies:"),
		"an open visibility timeout":   edits("Timeout: 62", "Timeout: !Ref Open"),
		"an open function timeout":     edits("Timeout: 10", "Timeout: !Ref Open"),
		"an open receive count":        edits("Count: 5", "Count: !Ref Open"),
		"a queue from elsewhere":       edits("Queue: !GetAtt Jobs.Arn", "Queue: !ImportValue JobsQueueArn"),
		"FIFO retention restarts (SQS-15)": edits("Timeout: 62", "Timeout: 62\n      FifoQueue: true", "TargetArn: !GetAtt Failed", "TargetArn: !GetAtt Ordered",
			"BatchSize: 11", "", "Seconds: 2", "Seconds: 0"),
	} {
		t.Run(name, func(t *testing.T) {
			if found := check(t, c...); len(found) > 0 {
				t.Errorf("a false alarm: %+v", found)
			}
		})
	}
}

func TestErrorsComeFirstAndIDsSurviveEdits(t *testing.T) {
	before := check(t, redrive, "", "sqs:Send*", "sqs:Get*")
	after := check(t, redrive, "\n\n", "sqs:Send*", "sqs:List*", "Timeout: 62", "Timeout: 99")
	if len(before) != 2 || len(after) != 2 || before[0].Severity != ledger.Error || before[0].ID != after[0].ID || before[1].ID != after[1].ID {
		t.Errorf("got %+v\nthen %+v", before, after)
	}
}

func TestTheManualListsEveryRule(t *testing.T) {
	manual, err := os.ReadFile("../../docs/lint.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range broken {
		if rule := strings.Fields(c.want)[1]; !strings.Contains(string(manual), "| `"+rule+"` |") {
			t.Errorf("docs/lint.md lacks %s", rule)
		}
	}
}

// An app that is written in Go has no permissions that would set InvokedAsync.
func TestABucketInvokesAFunctionAsynchronously(t *testing.T) {
	const id = "Resize"
	async := stack.Async{Retries: stack.DefaultAsyncRetries, MaxAge: stack.DefaultAsyncMaxAge}
	notification := stack.Notification{Destination: stack.Destination{To: id}, Events: []string{"s3:ObjectCreated:*"}}
	found := Check(stack.App{Stack: stack.Stack{
		Functions: []stack.Function{{Resource: stack.Resource{ID: id}, Timeout: time.Second, Async: async}},
		Buckets:   []stack.Bucket{{Resource: stack.Resource{ID: "Photos"}, Notifications: []stack.Notification{notification}}},
	}})
	if len(found) != 1 || found[0].Rule != "no-async-capture" {
		t.Errorf("want no-async-capture alone, got %+v", found)
	}
}
