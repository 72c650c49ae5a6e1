package template

import (
	"strings"
	"testing"
	"time"

	"github.com/aftermath/aftermath/stack"
)

const streamed = `
Parameters: {Retries: {Type: Number}, LedgerStreamArn: {Type: String}}
Resources:
  In: {Type: AWS::SQS::Queue}
  Failed: {Type: AWS::SQS::Queue}
  Rows:
    Type: AWS::DynamoDB::Table
    Properties:
      KeySchema: [{AttributeName: id}]
      AttributeDefinitions: [{AttributeName: id, AttributeType: S}]
      StreamSpecification: {StreamViewType: NEW_IMAGE}
  Clicks: {Type: AWS::Kinesis::Stream, Properties: {ShardCount: 2, RetentionPeriodHours: 48}}
  Fan: {Type: AWS::Kinesis::StreamConsumer, Properties: {StreamARN: !GetAtt Clicks.Arn}}
  Unread: {Type: AWS::Kinesis::Stream}
  Writer:
    Type: AWS::Serverless::Function
    Properties:
      Policies: [{KinesisCrudPolicy: {StreamName: !Ref Unread}}]
      Environment: {Variables: {OUT: !Ref Unread}}
      Events: {Poll: {Type: SQS, Properties: {Queue: !GetAtt In.Arn}}}
  Follower:
    Type: AWS::Serverless::Function
    Properties:
      Events:
        Rows:
          Type: DynamoDB
          Properties:
            Stream: !GetAtt Rows.StreamArn
            StartingPosition: LATEST
            BatchSize: 7
            MaximumBatchingWindowInSeconds: 2
            BisectBatchOnFunctionError: true
            FunctionResponseTypes: [ReportBatchItemFailures]
            MaximumRetryAttempts: 0
            MaximumRecordAgeInSeconds: 60
            ParallelizationFactor: 3
            FilterCriteria: {Filters: [{Pattern: '{"eventName":["INSERT"]}'}]}
            DestinationConfig: {OnFailure: {Type: SQS, Destination: !GetAtt Failed.Arn}}
        Clicks:
          Type: Kinesis
          Properties: {Stream: !Ref Fan, StartingPosition: LATEST, MaximumRetryAttempts: -1, MaximumRecordAgeInSeconds: -1}
        Ledger: {Type: DynamoDB, Properties: {Stream: !Ref LedgerStreamArn, StartingPosition: LATEST, MaximumRetryAttempts: !Ref Retries}}
`

func TestAStreamsMappingIsReadWithAllItsSettings(t *testing.T) {
	dir := folder(t, streamed)
	read := func(id string) (stack.Stack, stack.StreamMapping) {
		s := mustReach(t, dir, nil, id).Stack
		m := s.StreamMappings[0]
		m.Resource = stack.Resource{}
		return s, m
	}
	s, m := read("Rows")
	same(t, s.Table("Rows").StreamView, "NEW_IMAGE")
	same(t, m, stack.StreamMapping{
		Stream: "Rows", Function: "Follower", StartingPosition: "LATEST", BatchSize: 7, Window: 2 * time.Second, Bisect: true,
		PartialResponses: true, Retries: new(0), MaxAge: time.Minute, Parallelization: 3, Filters: []string{`{"eventName":["INSERT"]}`},
		OnFailure: stack.Destination{To: "Failed"},
	})

	s, m = read("Clicks")
	same(t, []any{s.Streams[0].Shards, s.Streams[0].Retention}, []any{2, 48 * time.Hour})
	same(t, m, stack.StreamMapping{Stream: "Clicks", Function: "Follower", StartingPosition: "LATEST", BatchSize: 100, Parallelization: 1})

	s, m = read("LedgerStreamArn")
	same(t, s.Table(m.Stream).External, true)
	same(t, s.GivesUp(m), true) // A limit that is not known is not taken to be missing.
}

func TestAStreamIsFollowedFromAnyFunctionThatMayWriteToIt(t *testing.T) {
	const policy = "Policies: [{KinesisCrudPolicy: {StreamName: !Ref Unread}}]"
	for role, want := range map[string]string{
		policy:                                 "Writer",
		"Policies: [AmazonDynamoDBFullAccess]": "Writer Follower",
		"Role: !ImportValue Shared":            "Writer Follower",
	} {
		part := mustReach(t, folder(t, strings.Replace(streamed, policy, role, 1)), nil, "In")
		same(t, idsOf(part.Stack.Functions), want)
		same(t, part.Edges, []string{"work may go on in the stream Unread"})
	}
}

func TestSlipsInAStreamArePlaced(t *testing.T) {
	for _, c := range []struct{ old, slip, want string }{
		{"NEW_IMAGE", "NEW", `template.yaml:11: StreamViewType of Rows cannot be "NEW"`},
		{"StreamSpecification: {StreamViewType: NEW_IMAGE}", "", "template.yaml:25: FollowerRows reads the stream of Rows, which has none"},
		{"MaximumRetryAttempts: 0", "MaximumRetryAttempt: 0", `template.yaml:34: FollowerRows has no property "MaximumRetryAttempt"`},
	} {
		_, err := reach(folder(t, strings.Replace(streamed, c.old, c.slip, 1)), nil)
		wantError(t, err, c.want)
	}
}

const notified = `
Resources:
  Jobs: {Type: AWS::SQS::Queue}
  Files:
    Type: AWS::S3::Bucket
    Properties:
      NotificationConfiguration:
        QueueConfigurations:
          - {Queue: !GetAtt Jobs.Arn, Event: "s3:ObjectRemoved:*", Filter: {S3Key: {Rules: [{Name: suffix, Value: .csv}]}}}
  BySAM:
    Type: AWS::Serverless::Function
    Properties:
      Events:
        Put: {Type: S3, Properties: {Bucket: !Ref Files, Events: [s3:ObjectCreated:Put], Filter: {S3Key: {Rules: [{Name: prefix, Value: in/}]}}}}
  ByCDK: {Type: AWS::Lambda::Function}
  Leave:
    Type: AWS::Lambda::Permission
    Properties: {FunctionName: !Ref ByCDK, Principal: s3.amazonaws.com, Action: lambda:InvokeFunction, SourceArn: !GetAtt Files.Arn}
  Custom:
    Type: Custom::S3BucketNotifications
    Properties:
      BucketName: !Ref Files
      NotificationConfiguration:
        EventBridgeConfiguration: {}
        LambdaFunctionConfigurations:
          - {LambdaFunctionArn: !GetAtt ByCDK.Arn, Events: [s3:ObjectCreated:Copy], Filter: {Key: {FilterRules: [{Name: Prefix, Value: a/}]}}}
`

func TestNotificationsAreReadInEachOfTheirForms(t *testing.T) {
	dir := folder(t, notified)
	part := mustReach(t, dir, nil, "Files")
	same(t, part.Stack.Bucket("Files").Notifications, []stack.Notification{
		{Destination: stack.Destination{To: "Jobs", Denied: true}, Events: []string{"s3:ObjectRemoved:*"}, Suffix: ".csv"},
		{Destination: stack.Destination{To: "BySAM"}, Events: []string{"s3:ObjectCreated:Put"}, Prefix: "in/"},
		{Destination: stack.Destination{To: "ByCDK"}, Events: []string{"s3:ObjectCreated:Copy"}, Prefix: "a/"},
	})
	same(t, []any{part.Stack.Bucket("Files").EventBridge, idsOf(part.Stack.Buses), part.Edges}, []any{true, stack.DefaultBus, []string{}})
	same(t, mustReach(t, dir, nil, "Jobs").Stack.Bucket("Files").Notifies(), false)

	unseen := folder(t, notified[:strings.Index(notified, "  Custom:")])
	same(t, mustReach(t, unseen, nil, "Files").Edges, []string{"the bucket Files sends notifications to the function ByCDK"})
}
