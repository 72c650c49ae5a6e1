package template

import (
	"strings"
	"testing"
	"time"

	"github.com/aftermath/aftermath/stack"
)

func TestARoleHoldsAllThatAFunctionMayDo(t *testing.T) {
	role := func(policies, more string) *stack.Role {
		return mustReach(t, folder(t, samResources+"      Policies: "+policies+"\n"+more), nil).Stack.Functions[0].Role
	}
	allow := func(action string, names ...string) stack.Statement {
		return stack.Statement{Actions: []string{action}, Resources: names}
	}
	got := role(`
        - SNSPublishMessagePolicy: {TopicName: news}
        - Statement:
            - {Effect: Allow, Action: "s3:Get*", Resource: ["arn:aws:s3:::a?/in/*", "arn:aws:s3:::b"]}
            - {Effect: Allow, Action: "glue:*", Resource: "arn:aws:glue:*:*:job/a"}
            - {Effect: Deny, Action: "sqs:*", Resource: "arn:aws:sqs:*:*:jobs"}
            - {Effect: Deny, Action: "s3:*", Resource: "arn:aws:s3:::b/private/*"}
            - {Effect: Deny, Action: "*", Resource: "*", Condition: {Bool: {aws:SecureTransport: false}}}`, `
  Open:
    Type: AWS::SQS::QueuePolicy
    Properties:
      Queues: [!Ref Inbox]
      PolicyDocument: {Statement: [{Effect: Allow, Action: sqs:SendMessage, Principal: {AWS: "*"}}]}
`)
	same(t, got.Statements, []stack.Statement{
		allow("sns:Publish", "news"), allow("s3:Get*", "a*", "b"), allow("glue:*", "*"),
		{Deny: true, Actions: []string{"sqs:*"}, Resources: []string{"jobs"}},
		allow("sqs:SendMessage", defaultStackName+"-Inbox"),
	})
	same(t, role("[AmazonSQSFullAccess]", ""), (*stack.Role)(nil))
}

func TestAKeyLocksOutASenderThatCannotUseIt(t *testing.T) {
	const template = samResources + `      DeadLetterQueue: {Type: SQS, TargetArn: !GetAtt Sealed.Arn}
      Policies: POLICIES
      Events:
        Sold: {Type: EventBridgeRule, Properties: {Pattern: {source: [a]}, DeadLetterConfig: {Arn: !GetAtt Sealed.Arn}}}
  Sealed: {Type: AWS::SQS::Queue, Properties: {KmsMasterKeyId: KEY}}
  Open:
    Type: AWS::SQS::QueuePolicy
    Properties:
      Queues: [!Ref Sealed]
      PolicyDocument: {Statement: [{Effect: Allow, Action: sqs:SendMessage, Principal: {Service: events.amazonaws.com}}]}
  Private: {Type: AWS::KMS::Key}
  Named: {Type: AWS::KMS::Alias, Properties: {AliasName: alias/private, TargetKeyId: !Ref Private}}
  Shared:
    Type: AWS::KMS::Key
    Properties:
      KeyPolicy: {Statement: [{Effect: Allow, Action: "kms:GenerateDataKey*", Resource: "*", Principal: {Service: events.amazonaws.com}}]}
`
	const mayUse = `[{Statement: [{Effect: Allow, Action: "kms:*", Resource: !GetAtt Private.Arn}]}]`
	for _, c := range []struct {
		key, policies  string
		rule, function bool
	}{
		{"!Ref AWS::NoValue", "[]", false, false},
		{"alias/aws/sqs", "[]", true, false},
		{"alias/elsewhere", "[]", false, false},
		{"!Ref Private", "[]", true, true},
		{"alias/private", "[]", true, true},
		{"!GetAtt Private.Arn", mayUse, true, false},
		{"!Ref Shared", "[]", false, true},
		{"!Ref Shared", "[PowerUserAccess]", false, false},
	} {
		s := mustReach(t, folder(t, strings.NewReplacer("KEY", c.key, "POLICIES", c.policies).Replace(template)), nil).Stack
		same(t, s.Rules[0].Targets[0].DeadLetter, stack.Destination{To: "Sealed", Denied: c.rule, Locked: c.rule})
		same(t, s.Functions[0].Async.DeadLetter, stack.Destination{To: "Sealed", Denied: c.function, Locked: c.function})
	}
}

func TestAStateMachineSaysHowLongItsNameHolds(t *testing.T) {
	const waits = `{"StartAt": "A", "States": {
		"A": {"Type": "Choice", "Choices": [{"Next": "B"}], "Default": "C"},
		"B": {"Type": "Wait", "Seconds": 600, "Next": "A"},
		"C": {"Type": "Wait", "Seconds": 60, "Next": "D"}, "D": {"Type": "Succeed"}}}`
	dir := files{"flow.asl.json": waits, "template.yaml": samResources + `
  Filed: {Type: AWS::Serverless::StateMachine, Properties: {Name: filed, DefinitionUri: flow.asl.json}}
  Quick: {Type: AWS::Serverless::StateMachine, Properties: {Name: quick, Type: EXPRESS, DefinitionUri: missing.json}}
  Cut:
    Type: AWS::StepFunctions::StateMachine
    Properties:
      StateMachineName: cut
      DefinitionString: '{"TimeoutSeconds": 5, "StartAt": "A", "States": {"A": {"Type": "Wait", "Seconds": 9, "End": true}}}'
`}.Write(t)
	same(t, mustReach(t, dir, nil, "Worker").Stack.StateMachines, []stack.StateMachine{
		{Resource: stack.Resource{ID: "Filed", Name: "filed"}, Waits: time.Minute},
		{Resource: stack.Resource{ID: "Quick", Name: "quick"}, Express: true},
		{Resource: stack.Resource{ID: "Cut", Name: "cut"}, Waits: 5 * time.Second},
	})
}

func TestKindsOfFunctionAndLimitsOfTopicsAreRead(t *testing.T) {
	s := mustReach(t, folder(t, samResources+`      DurableConfig: {ExecutionTimeout: 60}
      CapacityProviderConfig: {Arn: a}
      RecursiveLoop: Allow
  Wide: {Type: AWS::SNS::Topic, Properties: {FifoTopic: true, FifoThroughputScope: MessageGroup, MaximumMessageSize: 500000}}
`), nil).Stack
	f, topic := s.Functions[0], s.Topic("Wide")
	same(t, []any{f.Durable, f.ManagedInstances, f.AllowsRecursion}, []any{true, true, true})
	same(t, []any{topic.DeduplicatePerGroup, topic.MaxMessageBytes}, []any{true, 500000})
}
