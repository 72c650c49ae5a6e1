package config

import (
	"encoding/json"
	"errors"
	"os"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/aftermath/aftermath/stack"
)

const shop = `Transform: AWS::Serverless-2016-10-31
Parameters:
  Stage: {Type: String, Default: dev}
Conditions:
  Prod: !Equals [!Ref Stage, prod]
Resources:
  Orders:
    Type: AWS::SQS::Queue
    Properties:
      VisibilityTimeout: 90
  Parked: {Type: AWS::SQS::Queue}
  Audit: {Type: AWS::SQS::Queue, Condition: Prod}
  Accounts: {Type: AWS::Serverless::SimpleTable}
  Consumer:
    Type: AWS::Serverless::Function
    Properties:
      CodeUri: src
      Environment: {Variables: {STAGE: !Ref Stage}}
      Events:
        Poll: {Type: SQS, Properties: {Queue: !GetAtt Orders.Arn}}
  Uploads: {Type: AWS::S3::Bucket}
`

// Two more consumers, to append to shop.
const (
	mailer = `  News: {Type: AWS::SNS::Topic}
  Mailer:
    Type: AWS::Serverless::Function
    Properties: {Events: {In: {Type: SNS, Properties: {Topic: !Ref News, SqsSubscription: true}}}}
`
	pricer = `  Pricer:
    Type: AWS::Serverless::Function
    Properties:
      Events: {In: {Type: EventBridgeRule, Properties: {Pattern: {source: [shop], detail-type: [{prefix: Price}], detail: {live: [true]}}}}}
`
)

const minimal = `work:
  - to: Orders
    sample: {orderId: o-1, account: a-1, seq: 1, amount: 12.50}
    id: orderId
`

const logo = "\x89PNG\r\n"

type files map[string]string

func (f files) writeTo(t testing.TB, dir string) string {
	t.Helper()
	tree := fstest.MapFS{}
	for name, text := range f {
		tree[name] = &fstest.MapFile{Data: []byte(text)}
	}
	if err := os.CopyFS(dir, tree); err != nil {
		t.Fatal(err)
	}
	return dir
}

func (f files) write(t testing.TB) string { return f.writeTo(t, t.TempDir()) }

func withConfig(config string) files {
	return files{"template.yaml": shop + mailer + pricer, "src/cmd/main.go": "", "logo.png": logo, FileName: config}
}

func mustLoad(t *testing.T, dir string) stack.App {
	t.Helper()
	app, err := Load(dir)
	if err != nil {
		t.Fatal(err)
	}
	return app
}

func same(t *testing.T, got, want any, options ...cmp.Option) {
	t.Helper()
	if diff := cmp.Diff(want, got, append(options, cmpopts.IgnoreTypes(stack.Position{}), cmpopts.EquateEmpty())...); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if _, ok := errors.AsType[*Error](err); !ok || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want an *Error with %q", err, want)
	}
}

func quoted(text string) string {
	data, _ := json.Marshal(text)
	return string(data)
}

func sqsEvent(body string) string {
	return `{"Records": [{"eventSource": "aws:sqs", "body": ` + quoted(body) + `}]}`
}

func notification(message string) string {
	return `{"TopicArn": "arn", "MessageAttributes": {"kind": {"Type": "String", "Value": "a"}}, "Message": ` + quoted(message) + `}`
}

const (
	priceEntry = `{"source":"shop","detail-type":"PriceSet","detail":{"changeId":"c-1","live":true}}`
	priceEvent = `{"version":"0","id":"x","account":"1","region":"eu-west-1","resources":[],"source":"shop","detail-type":"PriceSet","detail":{"changeId":"c-1","live":true}}`
)
