package onboard

import (
	"encoding/json"
	"errors"
	"os"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/aftermath/aftermath/internal/config"
	"github.com/aftermath/aftermath/stack"
)

const shop = `Transform: AWS::Serverless-2016-10-31
Resources:
  Orders: {Type: AWS::SQS::Queue}
  Parked: {Type: AWS::SQS::Queue}
  Accounts: {Type: AWS::Serverless::SimpleTable}
  Consumer:
    Type: AWS::Serverless::Function
    Properties:
      CodeUri: src
      Handler: app.handler
      Runtime: python3.12
      Environment: {Variables: {TABLE: !Ref Accounts}}
      Events:
        Poll: {Type: SQS, Properties: {Queue: !GetAtt Orders.Arn}}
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
      Events: {In: {Type: EventBridgeRule, Properties: {Pattern: {source: [shop], detail-type: [{prefix: Price}], detail.live: [true]}}}}
`
)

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

func mustLoad(t *testing.T, dir string) stack.App {
	t.Helper()
	app, err := config.Load(dir)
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
	if _, ok := errors.AsType[*config.Error](err); !ok || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want an *Error with %q", err, want)
	}
}

func asJSON(text string) string {
	data, _ := json.Marshal(text)
	return string(data)
}

func sqsEvent(body string) string {
	return `{"Records": [{"eventSource": "aws:sqs", "body": ` + asJSON(body) + `}]}`
}

func notification(message string) string {
	return `{"TopicArn": "arn", "MessageAttributes": {"kind": {"Type": "String", "Value": "a"}}, "Message": ` + asJSON(message) + `}`
}

const (
	priceEntry = `{"source":"shop","detail-type":"PriceSet","detail":{"changeId":"c-1","live":true}}`
	priceEvent = `{"version":"0","id":"x","account":"1","region":"eu-west-1","resources":[],"source":"shop","detail-type":"PriceSet","detail":{"changeId":"c-1","live":true}}`
)
