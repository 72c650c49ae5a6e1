package template

import (
	"testing"
	"time"
)

// withVariable ends in a function whose variable V, on line 20, is the expression.
func withVariable(expression string) string {
	return `Parameters:
  Stage: {Type: String, Default: dev}
  Zones: {Type: CommaDelimitedList, Default: "a, b"}
  Size: {Type: String, AllowedValues: [small, large]}
  AuditQueueUrl: {Type: String}
  Stored: {Type: "AWS::SSM::Parameter::Value<String>", Default: /path}
Mappings: {By: {dev: {Level: debug, Empty: null}}, Region: {eu-west-1: {Host: eu}}}
Conditions:
  Dev: !Equals [!Ref Stage, dev]
  Both: !And [!Condition Dev, !Not [!Equals [a, a]]]
  Either: !Or [{Condition: Both}, {Condition: Dev}]
  Loop: !Not [!Condition Loop]
Resources:
  Jobs: {Type: AWS::SQS::Queue, Properties: {FifoQueue: true}}
  Thing: {Type: Custom::Thing}
  F:
    Type: AWS::Serverless::Function
    Properties:
      AutoPublishAlias: live
      Environment: {Variables: {V: ` + expression + "}}"
}

func TestIntrinsics(t *testing.T) {
	for expression, want := range map[string]string{
		`!Ref Stage`:                "dev",
		`!Ref Jobs`:                 sqsURL + "app-Jobs.fifo",
		`!GetAtt Jobs.Arn`:          sqsARN + "app-Jobs.fifo",
		`!GetAtt [Jobs, QueueName]`: "app-Jobs.fifo",
		`!Ref F.Alias`:              "arn:aws:lambda:us-east-1:000000000000:function:app-F:live",
		`!Sub "${Stage}/${Jobs.QueueName}/${!Kept}/${AWS::Partition}"`: "dev/app-Jobs.fifo/${Kept}/aws",
		`!Sub ["${Stage}-${X}", {Stage: own, X: !Ref Stage}]`:          "own-dev",
		`!Join ["+", !Ref Zones]`:                                      "a+b",
		`!Join ["+", [a, !Ref "AWS::NoValue", b]]`:                     "a+b",
		`!Select ["1", !Split [":", "x:y"]]`:                           "y",
		`!Select [0, !GetAZs ""]`:                                      "us-east-1a",
		`!FindInMap [By, !Ref Stage, Level]`:                           "debug",
		`!FindInMap [By, prod, Level, {DefaultValue: warn}]`:           "warn",
		`!If [Both, !Ref Undeclared, second]`:                          "second",
		`!If [Either, first, second]`:                                  "first",
		`!Base64 hi`:                                                   "aGk=",
		`{"Fn::Length": !Ref Zones}`:                                   "2",
		`{"Fn::ToJsonString": {stage: !Ref Stage, n: 1}}`:              `{"stage":"dev","n":1}`,
		`True`: "true",
		`1.10`: "1.10",
	} {
		t.Run(expression, func(t *testing.T) {
			part := mustReach(t, folder(t, withVariable(expression)), nil, "F")
			same(t, part.Stack.Function("F").Env, map[string]string{"V": want})
			same(t, part.Assumptions, []string{})
		})
	}
	unset := mustReach(t, folder(t, withVariable(`!If [Dev, !Ref "AWS::NoValue", x]`)), nil, "F")
	same(t, unset.Stack.Function("F").Env, map[string]string{})
}

func TestOpenValuesAreInventedAndListedUnlessGiven(t *testing.T) {
	for _, c := range []struct{ expression, what, name, invented string }{
		{`!Ref AuditQueueUrl`, "the parameter", "AuditQueueUrl", sqsURL + "test-audit-queue"},
		{`!Ref Size`, "the parameter", "Size", "small"},
		{`!Ref Stored`, "the parameter", "Stored", "test-stored"},
		{`!ImportValue pay-endpoint`, "the import", "pay-endpoint", "https://test-pay-endpoint.example.com"},
		{`!ImportValue KmsKeyArn`, "the import", "KmsKeyArn", "arn:aws:kms:us-east-1:000000000000:key/test-kms-key"},
		{`!Sub "{{resolve:ssm:/${Stage}/email}}"`, "the dynamic reference", "/dev/email", "test-dev-email@example.com"},
		{`!GetAtt Thing.Token`, "the attribute", "Thing.Token", "test-thing-token"},
	} {
		t.Run(c.name, func(t *testing.T) {
			dir := folder(t, withVariable(c.expression))
			part := mustReach(t, dir, nil, "F")
			same(t, part.Stack.Function("F").Env["V"], c.invented)
			same(t, part.Assumptions[0], c.what+" "+c.name+` is taken to be "`+c.invented+`"`)

			part = mustReach(t, dir, map[string]string{c.name: "given"}, "F")
			same(t, part.Stack.Function("F").Env["V"], "given")
			same(t, part.Assumptions, []string{})
		})
	}
}

func TestAMapWithoutOurRegionUsesItsFirst(t *testing.T) {
	part := mustReach(t, folder(t, withVariable(`!FindInMap [Region, !Ref "AWS::Region", Host]`)), nil, "F")
	same(t, part.Stack.Function("F").Env["V"], "eu")
	same(t, part.Assumptions, []string{`Mappings has no key "us-east-1", so "eu-west-1" is used`})
}

func TestBadExpressionsArePlaced(t *testing.T) {
	for expression, want := range map[string]string{
		`!Ref Jbos`:                   `:20: there is no resource or parameter "Jbos"; did you mean "Jobs"?`,
		`!Sub "${Stag}"`:              `:20: there is no resource or parameter "Stag"; did you mean "Stage"?`,
		`!GetAtt Jobs.ARN`:            `:20: the queue Jobs has no attribute "ARN"; did you mean "Arn"?`,
		`!GetAtt Jobs`:                ":20: Fn::GetAtt takes a logical id and an attribute",
		`!If [Dve, a, b]`:             `:20: "Dve" is not a condition; did you mean "Dev"?`,
		`!If [Dev, a]`:                ":20: Fn::If takes a condition and two values",
		`!If [Loop, a, b]`:            ":12: the condition Loop depends on itself",
		`!FindInMap [By, dev, Levl]`:  `:20: Fn::FindInMap finds no key "Levl"; did you mean "Level"?`,
		`!FindInMap [By, dev, Empty]`: ":7: this entry of Mappings has no value",
		`!Select [2, [a]]`:            ":20: Fn::Select cannot take item",
		`!Join [a]`:                   ":20: Fn::Join takes a list of 2 values",
		`!Reff Stage`:                 `:20: there is no function Fn::Reff; did you mean "Ref"?`,
		`{a: b}`:                      ":20: the variable V of F must be text",
	} {
		_, err := reach(folder(t, withVariable(expression)), nil, "F")
		wantError(t, err, "template.yaml"+want)
	}
}

func TestConditionsFollowParameters(t *testing.T) {
	dir := folder(t, `
Parameters: {Stage: {Type: String, Default: dev}}
Conditions: {Prod: !Equals [!Ref Stage, prod]}
Resources:
  Failed: {Type: AWS::SQS::Queue, Condition: Prod}
  Jobs:
    Type: AWS::SQS::Queue
    Properties:
      RedrivePolicy: !If [Prod, {deadLetterTargetArn: !GetAtt Failed.Arn}, !Ref "AWS::NoValue"]
`)
	dev, prod := mustReach(t, dir, nil).Stack, mustReach(t, dir, map[string]string{"Stage": "prod"}).Stack
	same(t, []string{idsOf(dev.Queues), dev.Queue("Jobs").DeadLetter}, []string{"Jobs", ""})
	same(t, []string{idsOf(prod.Queues), prod.Queue("Jobs").DeadLetter}, []string{"Failed Jobs", "Failed"})
}

// ESM-25: no handler is blamed for a setting that we made up.
func TestOpenSettingsFollowAWSAdvice(t *testing.T) {
	s := mustReach(t, folder(t, `
Parameters: {Seconds: {Type: Number}, SourceQueueArn: {Type: String}}
Resources:
  Jobs: {Type: AWS::SQS::Queue, Properties: {VisibilityTimeout: !Ref Seconds}}
  F:
    Type: AWS::Serverless::Function
    Properties:
      Timeout: 50
      Events:
        Own: {Type: SQS, Properties: {Queue: !GetAtt Jobs.Arn}}
        Foreign: {Type: SQS, Properties: {Queue: !Ref SourceQueueArn}}
`), nil).Stack
	own, foreign := s.Queue("Jobs"), s.Queue("SourceQueueArn")
	same(t, []any{own.Visibility, own.Assumed}, []any{300 * time.Second, []string{"VisibilityTimeout"}})
	same(t, []any{foreign.External, foreign.Visibility, foreign.MaxReceiveCount, s.Queue(foreign.DeadLetter) != nil}, []any{true, 300 * time.Second, 5, true})
}
