package template

import (
	"testing"
	"time"

	"github.com/aftermath/aftermath/stack"
)

const pipeline = `
Parameters: {Unused: {Type: String}}
Resources:
  In: {Type: AWS::SQS::Queue}
  ByVariable: {Type: AWS::SQS::Queue}
  ByPolicy: {Type: AWS::SNS::Topic, Properties: {Subscription: [{Protocol: email, Endpoint: a@example.com}]}}
  ByConnector: {Type: AWS::SQS::Queue}
  Flow: {Type: AWS::Serverless::StateMachine}
  Files: {Type: AWS::S3::Bucket, Properties: {NotificationConfiguration: {EventBridgeConfiguration: {EventBridgeEnabled: true}}}}
  Rows: {Type: AWS::DynamoDB::Table, Properties: {StreamSpecification: {StreamViewType: KEYS_ONLY}, KeySchema: [{AttributeName: id}], AttributeDefinitions: [{AttributeName: id, AttributeType: S}]}}
  First:
    Type: AWS::Serverless::Function
    Connectors: {Out: {Properties: {Destination: {Id: ByConnector}, Permissions: [Write]}}}
    Properties:
      Environment: {Variables: {NEXT: !Ref ByVariable, FLOW: !Ref Flow, ROWS: !Ref Rows, FILES: !Ref Files}}
      Policies: [{SNSPublishMessagePolicy: {TopicName: !GetAtt ByPolicy.TopicName}}]
      Events: {Poll: {Type: SQS, Properties: {Queue: !GetAtt In.Arn}}}
  Second:
    Type: AWS::Serverless::Function
    Properties: {Events: {Poll: {Type: SQS, Properties: {Queue: !GetAtt ByVariable.Arn}}}}
  Follower:
    Type: AWS::Serverless::Function
    Properties: {Events: {Changes: {Type: DynamoDB, Properties: {Stream: !GetAtt Rows.StreamArn, StartingPosition: LATEST}}}}
  Pipe: {Type: AWS::Pipes::Pipe, Properties: {Source: !GetAtt ByConnector.Arn, Target: !Ref Flow}}
  Elsewhere: {Type: AWS::SQS::Queue, Properties: {QueueName: !Ref Unused, DelaySeconds: soon}}
  Novel: {Type: AWS::Future::Thing, Properties: {A: !Ref Undeclared}}
  Near: {Type: AWS::CloudWatch::Alarm, Properties: {Namespace: AWS/SQS, Dimensions: [{Name: QueueName, Value: !GetAtt In.QueueName}]}}
  Far: {Type: AWS::CloudWatch::Alarm, Properties: {Namespace: AWS/SQS, Dimensions: [{Name: QueueName, Value: other}]}}
`

func TestOnlyWhatTheWorkReachesCounts(t *testing.T) {
	dir := folder(t, pipeline)
	part := mustReach(t, dir, nil, "In")
	s := part.Stack
	same(t, []string{idsOf(s.Queues), idsOf(s.Topics), idsOf(s.Functions), idsOf(s.Alarms)},
		[]string{"In ByVariable ByConnector", "ByPolicy", "First Second Follower", "Near"})
	same(t, part.Assumptions, []string{})
	same(t, part.Edges, []string{
		"the pipe Pipe takes work from ByConnector to the state machine Flow",
		"the topic ByPolicy has a subscription by email",
		"work may go on in the state machine Flow",
	})
	same(t, idsOf(mustReach(t, dir, nil, "ByVariable").Stack.Functions), "Second")

	_, err := reach(dir, nil)
	wantError(t, err, `template.yaml:25: DelaySeconds of Elsewhere must be a whole number, not "soon"`)
}

func TestAConsumerThatCannotBePlacedIsAnEdge(t *testing.T) {
	dir := folder(t, samForm+"  Lost: {Type: AWS::Lambda::EventSourceMapping, Properties: {FunctionName: !Ref Worker, EventSourceArn: !GetAtt Ordres.Arn}}")
	same(t, mustReach(t, dir, nil, "Orders").Edges, []string{
		"Lost could not be read, so it is not followed: " + dir + `/template.yaml:31: there is no resource or parameter "Ordres"; did you mean "Orders"?`,
	})
}

const samEvents = `
Resources:
  News: {Type: AWS::SNS::Topic}
  Bus: {Type: AWS::Events::EventBus, Properties: {Name: shop}}
  Kept: {Type: AWS::Events::Archive, Properties: {SourceArn: !GetAtt Bus.Arn, RetentionDays: 2}}
  F:
    Type: AWS::Serverless::Function
    Properties:
      VpcConfig: {SubnetIds: [!ImportValue subnet]}
      EventInvokeConfig: {MaximumRetryAttempts: 0, MaximumEventAgeInSeconds: 60, DestinationConfig: {OnFailure: {Type: SQS}}}
      Events:
        Direct: {Type: SNS, Properties: {Topic: !Ref News, FilterPolicy: {kind: [a]}, FilterPolicyScope: MessageBody}}
        Buffered: {Type: SNS, Properties: {Topic: !Ref News, SqsSubscription: true}}
        Nightly: {Type: Schedule, Properties: {Schedule: rate(1 day)}}
        Rule:
          Type: EventBridgeRule
          Properties:
            EventBusName: !Ref Bus
            Pattern: {source: [shop]}
            InputPath: $.detail
            RetryPolicy: {MaximumRetryAttempts: 3}
            DeadLetterConfig: {Type: SQS}
`

func TestSAMEventsAreWiredAndPermitted(t *testing.T) {
	s := mustReach(t, folder(t, samEvents), nil).Stack
	to := func(id string) stack.Destination { return stack.Destination{To: id} }
	f := s.Functions[0]
	same(t, []any{f.InVPC, f.InvokedAsync, f.Async}, []any{true, true, stack.Async{MaxAge: time.Minute, OnFailure: to("FEventInvokeConfigOnFailureQueue")}})
	same(t, s.Topics[0].Subscriptions, []stack.Subscription{
		{Destination: to("F"), Filter: `{"kind":["a"]}`, FilterBody: true}, {Destination: to("FBufferedQueue")},
	})
	same(t, s.Consumer("FBufferedQueue").Function, "F")
	same(t, s.Rules, []stack.Rule{{
		Resource: stack.Resource{ID: "FRule", Name: "app-FRule"}, Bus: "Bus", Pattern: `{"source":["shop"]}`,
		Targets: []stack.Target{{
			Destination: to("F"), ID: "FRuleLambdaTarget", InputPath: "$.detail", Retries: 3, MaxAge: stack.DefaultTargetMaxAge, DeadLetter: to("FRuleQueue"),
		}},
	}})
	same(t, []any{s.Archives[0].Bus, s.Archives[0].Retention}, []any{"Bus", 48 * time.Hour})
}

func TestTablesAndAlarms(t *testing.T) {
	s := mustReach(t, folder(t, `
Resources:
  Rows:
    Type: AWS::DynamoDB::GlobalTable
    Properties:
      AttributeDefinitions: [{AttributeName: pk, AttributeType: S}, {AttributeName: at, AttributeType: N}]
      KeySchema: [{AttributeName: pk, KeyType: HASH}, {AttributeName: at, KeyType: RANGE}]
      TimeToLiveSpecification: {AttributeName: ttl, Enabled: true}
      GlobalSecondaryIndexes:
        - {IndexName: byTime, KeySchema: [{AttributeName: at, KeyType: HASH}], Projection: {ProjectionType: INCLUDE, NonKeyAttributes: [x]}}
  Errors:
    Type: AWS::CloudWatch::Alarm
    Properties:
      Metrics: [{Id: m, MetricStat: {Metric: {Namespace: Shop, MetricName: Failed}, Stat: Sum, Period: 60}}]
      EvaluationPeriods: 2
      Threshold: "0.5"
      ComparisonOperator: GreaterThanThreshold
  Math: {Type: AWS::CloudWatch::Alarm, Properties: {Metrics: [{Id: e, Expression: a/b}]}}
`), nil).Stack
	pk, at := stack.Attribute{Name: "pk", Type: "S"}, stack.Attribute{Name: "at", Type: "N"}
	same(t, s.Tables[0], stack.Table{
		Resource: stack.Resource{ID: "Rows", Name: "app-Rows"}, Key: stack.Key{Partition: pk, Sort: at}, TTLAttribute: "ttl",
		Indexes: []stack.Index{{Name: "byTime", Key: stack.Key{Partition: at}, Global: true, Projection: "INCLUDE", Include: []string{"x"}}},
	})
	same(t, s.Alarms[0], stack.Alarm{
		Resource: stack.Resource{ID: "Errors", Name: "app-Errors"}, Namespace: "Shop", Metric: "Failed", Statistic: "Sum", Period: time.Minute,
		EvaluationPeriods: 2, Comparison: "GreaterThanThreshold", Threshold: 0.5, TreatMissingData: "missing",
	})
	same(t, s.Alarms[1].Unsupported, "it uses metric math")
}
