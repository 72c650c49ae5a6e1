package drill

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"

	"github.com/aftermath/aftermath/internal/backend"
	"github.com/aftermath/aftermath/stack"
)

// Steps act through the same AWS APIs as players do, so that they meet the same refusals.

type object = map[string]any

const mappingsPath = "/2015-03-31/event-source-mappings/"

// refusal is AWS turning a step down. It fails the drill, where any other error leaves it undecided.
type refusal string

func (r refusal) Error() string { return string(r) }

func (g *Game) sqs(ctx context.Context, operation string, input object) error {
	return g.call(ctx, "sqs", http.MethodPost, "/", "AmazonSQS."+operation, input, nil)
}

func (g *Game) lambda(ctx context.Context, method, path string, input object, output any) error {
	return g.call(ctx, "lambda", method, path, "", input, output)
}

func (g *Game) call(ctx context.Context, service, method, path, target string, input object, output any) error {
	var body []byte
	if input != nil {
		body, _ = json.Marshal(input)
	}
	request := httptest.NewRequestWithContext(ctx, method, path, bytes.NewReader(body))
	request.Header.Set("Authorization", fmt.Sprintf("AWS4-HMAC-SHA256 Credential=test/20000101/%s/%s/aws4_request, SignedHeaders=host, Signature=0", stack.Region, service))
	request.Header.Set("Content-Type", "application/json")
	if target != "" {
		request.Header.Set("Content-Type", "application/x-amz-json-1.0")
		request.Header.Set("X-Amz-Target", target)
	}
	answer := httptest.NewRecorder()
	g.run.Messaging().ServeHTTP(answer, request)
	if answer.Code < http.StatusMultipleChoices {
		if output == nil {
			return nil
		}
		return json.Unmarshal(answer.Body.Bytes(), output)
	}
	var failure struct{ Message string }
	if json.Unmarshal(answer.Body.Bytes(), &failure) != nil || answer.Code >= http.StatusInternalServerError {
		return &backend.UnsupportedError{Reason: fmt.Sprintf("the backend answered %s %s with %d: %s", service, target+path, answer.Code, answer.Body)}
	}
	return refusal(failure.Message)
}

type mapping struct{ UUID, State string }

func (g *Game) mappings(ctx context.Context, source string) ([]mapping, error) {
	var list struct{ EventSourceMappings []mapping }
	err := g.lambda(ctx, http.MethodGet, mappingsPath+"?EventSourceArn="+url.QueryEscape(arnOf(g.stack, source)), nil, &list)
	return list.EventSourceMappings, err
}

// reservation asks the backend, and not the run, what a function's reserved concurrency is.
func (g *Game) reservation(ctx context.Context, f stack.Function) (*int, error) {
	var answer struct{ ReservedConcurrentExecutions *int }
	err := g.lambda(ctx, http.MethodGet, "/2019-09-30/functions/"+f.Name+"/concurrency", nil, &answer)
	return answer.ReservedConcurrentExecutions, err
}

// ruleEnabled is false for a rule that has been deleted.
func (g *Game) ruleEnabled(ctx context.Context, r stack.Rule) (bool, error) {
	bus := stack.DefaultBus
	if b := g.stack.Bus(r.Bus); b != nil {
		bus = b.Name
	}
	var answer struct{ State string }
	err := g.call(ctx, "events", http.MethodPost, "/", "AWSEvents.DescribeRule", object{"Name": r.Name, "EventBusName": bus}, &answer)
	if isRefusal(err) {
		return false, nil
	}
	return answer.State != "DISABLED", err
}
