package template

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/aftermath/aftermath/internal/testenv"
	"github.com/aftermath/aftermath/internal/yamlfile"
	"github.com/aftermath/aftermath/stack"
)

func askTranslator(t *testing.T, input, output any, arguments ...string) {
	t.Helper()
	python := exec.CommandContext(t.Context(), testenv.Need(t, "python3"), append([]string{"testdata/translate.py"}, arguments...)...)
	python.Env = []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + os.Getenv("HOME"), "AWS_DEFAULT_REGION=us-east-1", "AWS_EC2_METADATA_DISABLED=true",
		"AWS_CONFIG_FILE=" + os.DevNull, "AWS_SHARED_CREDENTIALS_FILE=" + os.DevNull,
	}
	var complaint bytes.Buffer
	text, _ := json.Marshal(input)
	python.Stdin, python.Stderr = bytes.NewReader(text), &complaint
	answer, err := python.Output()
	if strings.Contains(complaint.String(), "No module named 'samtranslator'") {
		testenv.Missing(t, "aws-sam-translator is not installed")
	}
	if err != nil || json.Unmarshal(answer, output) != nil {
		t.Fatalf("%v\n%s", err, &complaint)
	}
}

// readBothWays reads each SAM template as it is written, and as the real translator expands it.
func readBothWays(t *testing.T, templates []string, compare func(template string, ours, theirs stack.Stack)) {
	var written, expanded []json.RawMessage
	for _, template := range templates {
		root, err := yamlfile.Parse("template.yaml", []byte(template))
		if err != nil {
			t.Fatal(err)
		}
		text, _ := longForm(root).JSON()
		written = append(written, text)
	}
	askTranslator(t, written, &expanded)
	for i, template := range templates {
		ours := mustReach(t, folder(t, template), nil)
		theirs := mustReach(t, files{"template.json": string(expanded[i])}.Write(t), nil)
		compare(template, ours.Stack, theirs.Stack)
	}
}

const samResources = `Transform: AWS::Serverless-2016-10-31
Parameters:
  Ordered: {Type: String, Default: "true"}
Conditions:
  Always: !Equals [a, a]
  Never: !Equals [a, b]
Resources:
  Jobs: {Type: AWS::SQS::Queue}
  Inbox: {Type: AWS::SQS::Queue}
  Failed: {Type: AWS::SQS::Queue}
  News: {Type: AWS::SNS::Topic}
  Alerts: {Type: AWS::SNS::Topic}
  Postings: {Type: AWS::SNS::Topic, Properties: {FifoTopic: true, TopicName: postings.fifo}}
  Entries: {Type: AWS::SNS::Topic, Properties: {FifoTopic: !Ref Ordered, TopicName: entries.fifo}}
  Sales: {Type: AWS::Events::EventBus, Properties: {Name: sales}}
  Clicks: {Type: AWS::Kinesis::Stream, Properties: {ShardCount: 2}}
  Uploads: {Type: AWS::S3::Bucket}
  Rows: {Type: AWS::Serverless::SimpleTable, Properties: {PrimaryKey: {Name: n, Type: Number}}}
  Changes:
    Type: AWS::DynamoDB::Table
    Properties:
      KeySchema: [{AttributeName: id, KeyType: HASH}]
      AttributeDefinitions: [{AttributeName: id, AttributeType: S}]
      StreamSpecification: {StreamViewType: NEW_IMAGE}
  Worker:
    Type: AWS::Serverless::Function
    Properties:
      InlineCode: "def handler(event, context): pass"
      Handler: index.handler
      Runtime: python3.13
`

// A template takes at most one of each group.
var (
	samSettings = [][]string{
		{"Timeout: 7", "Timeout: !If [Never, 7, !Ref AWS::NoValue]"},
		{"ReservedConcurrentExecutions: 3"},
		{"RecursiveLoop: Allow", "RecursiveLoop: Terminate"},
		{"Environment: {Variables: {STAGE: own, TABLE: !Ref Rows}}"},
		{"AutoPublishAlias: live"},
		{"DeadLetterQueue: {Type: SQS, TargetArn: !GetAtt Failed.Arn}", "DeadLetterQueue: {Type: SNS, TargetArn: !Ref Alerts}"},
		{
			"EventInvokeConfig: {MaximumRetryAttempts: 0, MaximumEventAgeInSeconds: 90}",
			"EventInvokeConfig: {DestinationConfig: {OnFailure: {Type: SQS}, OnSuccess: {Type: SNS}}}",
			"EventInvokeConfig: {DestinationConfig: {OnFailure: {Type: SQS, Destination: !GetAtt Failed.Arn}}}",
			"EventInvokeConfig: {DestinationConfig: {OnSuccess: {Type: EventBridge, Destination: !GetAtt Sales.Arn}}}",
		},
		{"Role: arn:aws:iam::111111111111:role/shared", "Policies: [{SQSSendMessagePolicy: {QueueName: !GetAtt Failed.QueueName}}]"},
	}
	samSources = [][]string{
		{
			"SQS, Properties: {Queue: !GetAtt Jobs.Arn}",
			"SQS, Properties: {Queue: !GetAtt Jobs.Arn, Enabled: false, BatchSize: 1}",
			"SQS, Properties: {Queue: !GetAtt Jobs.Arn, BatchSize: 20, MaximumBatchingWindowInSeconds: 2, " +
				"FunctionResponseTypes: [ReportBatchItemFailures], ScalingConfig: {MaximumConcurrency: 4}, " +
				`FilterCriteria: {Filters: [{Pattern: '{"body":{"a":[1]}}'}]}}`,
		},
		{
			"SNS, Properties: {Topic: !Ref News}",
			"SNS, Properties: {Topic: !Ref News, FilterPolicy: {a: [b]}, FilterPolicyScope: MessageBody, " +
				"RedrivePolicy: {deadLetterTargetArn: !GetAtt Failed.Arn}}",
			"SNS, Properties: {Topic: !Ref News, SqsSubscription: true}",
			"SNS, Properties: {Topic: !Ref News, SqsSubscription: false}",
			"SNS, Properties: {Topic: !Ref News, SqsSubscription: {QueueArn: !GetAtt Inbox.Arn, QueueUrl: !Ref Inbox, " +
				"BatchSize: 4, Enabled: false, FunctionResponseTypes: [ReportBatchItemFailures], MaximumBatchingWindowInSeconds: 2}}",
		},
		{
			"SNS, Properties: {Topic: !Ref Postings, SqsSubscription: true}",
			"SNS, Properties: {Topic: !GetAtt Postings.TopicArn, SqsSubscription: true}",
			"SNS, Properties: {Topic: !Sub '${Postings}', SqsSubscription: true}",
			"SNS, Properties: {Topic: !Ref Entries, SqsSubscription: true}",
		},
		{
			"EventBridgeRule, Properties: {Pattern: {source: [shop]}}",
			"EventBridgeRule, Properties: {Pattern: {source: [shop]}, EventBusName: !Ref Sales, InputPath: $.detail, State: DISABLED}",
			"EventBridgeRule, Properties: {Pattern: {source: [shop]}, RuleName: mine, Target: {Id: first}, DeadLetterConfig: {Type: SQS}}",
			"EventBridgeRule, Properties: {Pattern: {source: [shop]}, DeadLetterConfig: {Type: SQS, QueueLogicalId: Missed}, " +
				"RetryPolicy: {MaximumRetryAttempts: 2, MaximumEventAgeInSeconds: 70}}",
			"EventBridgeRule, Properties: {Pattern: {source: [shop]}, DeadLetterConfig: {Arn: !GetAtt Failed.Arn}, " +
				`InputTransformer: {InputPathsMap: {a: $.id}, InputTemplate: '{"a": <a>}'}}`,
			"CloudWatchEvent, Properties: {Pattern: {source: [shop]}, Enabled: false, Input: '{}'}",
		},
		{
			"Kinesis, Properties: {Stream: !GetAtt Clicks.Arn, StartingPosition: LATEST, ParallelizationFactor: 2}",
			"DynamoDB, Properties: {Stream: !GetAtt Changes.StreamArn, StartingPosition: TRIM_HORIZON, MaximumRetryAttempts: 1, " +
				"BisectBatchOnFunctionError: true, DestinationConfig: {OnFailure: {Type: SQS, Destination: !GetAtt Failed.Arn}}}",
		},
		{
			"S3, Properties: {Bucket: !Ref Uploads, Events: 's3:ObjectCreated:*', Filter: {S3Key: {Rules: [{Name: prefix, Value: in/}]}}}",
			"Schedule, Properties: {Schedule: rate(1 day)}",
		},
	}
	samGlobals = []string{"Globals: {Function: {Timeout: 20, MemorySize: 256, Environment: {Variables: {STAGE: all, LEVEL: info}}}}"}
)

func drawSAMTemplate(random *rand.Rand) string {
	var text strings.Builder
	draw := func(format string, choices []string) {
		if random.IntN(2) == 0 {
			fmt.Fprintf(&text, format, choices[random.IntN(len(choices))])
		}
	}
	text.WriteString(samResources)
	for _, choices := range samSettings {
		draw("      %s\n", choices)
	}
	text.WriteString("      Events:\n        Tick: {Type: Schedule, Properties: {Schedule: rate(1 hour)}}\n")
	for i, choices := range samSources {
		draw(fmt.Sprintf("        On%d: {Type: %%s}\n", i), choices)
	}
	draw("    Condition: %s\n", []string{"Always"})
	draw("%s\n", samGlobals)
	return text.String()
}

func TestSAMIsReadAsTheTranslatorExpandsIt(t *testing.T) {
	random, templates := rand.New(rand.NewPCG(1, 1)), make([]string, 100)
	for i := range templates {
		templates[i] = drawSAMTemplate(random)
	}
	byID := cmpopts.SortSlices(func(a, b interface{ LogicalID() string }) bool { return a.LogicalID() < b.LogicalID() })
	readBothWays(t, templates, func(template string, ours, theirs stack.Stack) {
		diff := cmp.Diff(theirs, ours, byID, cmpopts.IgnoreTypes(stack.Position{}, &stack.Role{}), cmpopts.EquateEmpty())
		if diff != "" {
			t.Fatalf("-translator +ours:\n%s\n%s", diff, strings.TrimPrefix(template, samResources))
		}
	})
}

// We may take a role to allow more than it does, which only loses a warning, but never less.
func TestPolicyTemplatesAllowWhatSAMsDo(t *testing.T) {
	var parameters map[string][]string
	askTranslator(t, nil, &parameters, "policies")
	var templates []string
	for _, name := range slices.Sorted(maps.Keys(parameters)) {
		arguments := strings.Join(append(parameters[name], ""), ": thing, ")
		templates = append(templates, fmt.Sprintf("%s      Policies: [{%s: {%s}}]\n", samResources, name, arguments))
	}
	// These are the actions that a handler's calls are checked for.
	checked := strings.Fields(`dynamodb:GetItem dynamodb:PutItem dynamodb:UpdateItem dynamodb:DeleteItem dynamodb:Query dynamodb:Scan
		dynamodb:BatchGetItem dynamodb:BatchWriteItem dynamodb:ConditionCheckItem s3:GetObject s3:PutObject s3:DeleteObject s3:ListBucket
		s3:GetObjectTagging s3:PutObjectTagging sqs:SendMessage sqs:DeleteMessage sqs:ChangeMessageVisibility sqs:ReceiveMessage
		sns:Publish events:PutEvents lambda:InvokeFunction kinesis:PutRecord kinesis:PutRecords states:StartExecution
		states:StartSyncExecution states:SendTaskSuccess ssm:GetParameter ses:SendEmail scheduler:CreateSchedule firehose:PutRecord
		ecs:RunTask glue:StartJobRun batch:SubmitJob athena:StartQueryExecution textract:AnalyzeDocument rds-data:ExecuteStatement
		bedrock:InvokeModel cognito-idp:AdminGetUser kms:GenerateDataKey`)
	allows := func(s stack.Stack, action string) bool {
		return slices.ContainsFunc(s.Functions[0].Role.Statements, func(s stack.Statement) bool {
			return statement{actions: s.Actions}.covers(action)
		})
	}
	readBothWays(t, templates, func(template string, ours, theirs stack.Stack) {
		for _, action := range checked {
			if allows(theirs, action) && !allows(ours, action) {
				t.Errorf("%s is missing from %s", action, strings.TrimPrefix(template, samResources))
			}
		}
	})
}
