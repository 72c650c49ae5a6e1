package embedded_test

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/http/httptest"
	"strconv"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/eventbridge"
	"github.com/aws/aws-sdk-go-v2/service/lambda"
	"github.com/aws/aws-sdk-go-v2/service/sns"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	sqstypes "github.com/aws/aws-sdk-go-v2/service/sqs/types"
	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"
	. "github.com/onsi/gomega"

	"github.com/aftermath/aftermath/internal/backend"
	"github.com/aftermath/aftermath/internal/embedded"
	"github.com/aftermath/aftermath/ledger"
	"github.com/aftermath/aftermath/stack"
)

const (
	endpoint   = "http://127.0.0.1:4566"
	visibility = 30 * time.Second
)

var (
	ctx   = context.Background()
	start = time.Date(2030, 1, 2, 3, 0, 0, 0, time.UTC)
)

type settings = map[string]string

// rig is a deployment with real SDK clients, whose requests never leave the process.
type rig struct {
	*WithT
	backend.Deployment
	clock   *backend.Clock
	sqs     *sqs.Client
	sns     *sns.Client
	events  *eventbridge.Client
	lambda  *lambda.Client
	heard   []ledger.Event
	metrics []ledger.Metric
}

func deploy(t testing.TB, s stack.Stack) *rig {
	r := &rig{WithT: NewWithT(t), clock: backend.NewClock(start)}
	r.Deployment = must(embedded.New().Deploy(ctx, s, backend.Setup{Clock: r.clock, Seed: 1, Observer: r}))
	config := aws.Config{
		Region: stack.Region, BaseEndpoint: new(endpoint), HTTPClient: r, RetryMaxAttempts: 1,
		Credentials: credentials.NewStaticCredentialsProvider("test", "test", ""),
	}
	r.sqs, r.sns = sqs.NewFromConfig(config), sns.NewFromConfig(config)
	r.events, r.lambda = eventbridge.NewFromConfig(config), lambda.NewFromConfig(config)
	return r
}

// newRig deploys the functions "fn" and "other". Tests create the rest through the APIs.
func newRig(t testing.TB) *rig {
	return deploy(t, stack.Stack{Functions: []stack.Function{function("fn"), function("other")}})
}

func resource(name string) stack.Resource { return stack.Resource{ID: name, Name: name} }

func function(name string) stack.Function {
	return stack.Function{Resource: resource(name), Timeout: stack.DefaultTimeout, Async: stack.Async{Retries: stack.DefaultAsyncRetries}}
}

func (r *rig) Do(request *http.Request) (*http.Response, error) {
	request.Host = request.URL.Host
	if request.Body == nil {
		request.Body = http.NoBody
	}
	recorder := httptest.NewRecorder()
	r.ServeHTTP(recorder, request)
	return recorder.Result(), nil
}

func (r *rig) Event(e ledger.Event, _ backend.Message) { r.heard = append(r.heard, e) }

func (r *rig) Metric(m ledger.Metric) { r.metrics = append(r.metrics, m) }

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// refusal returns the status and code of a call's error, as in "400 ValidationException".
func refusal[T any](_ T, err error) string {
	var (
		api      smithy.APIError
		response *smithyhttp.ResponseError
	)
	if !errors.As(err, &api) || !errors.As(err, &response) {
		return "no refusal"
	}
	return strconv.Itoa(response.HTTPStatusCode()) + " " + api.ErrorCode()
}

func parse(text string) (fields map[string]any) {
	if err := json.Unmarshal([]byte(text), &fields); err != nil {
		panic(err)
	}
	return fields
}

func (r *rig) wait(d time.Duration) { r.clock.AdvanceTo(r.clock.Now().Add(d)) }

func (r *rig) elapsed() time.Duration { return r.clock.Now().Sub(start) }

func (r *rig) alternative(rule string) {
	r.Expect(r.Choose(backend.Choices{Alternatives: []string{rule}})).To(Succeed())
}

// told lists the events of a kind as "resource rule".
func (r *rig) told(kind ledger.EventKind) (all []string) {
	must(r.Inventory(ctx))
	for _, e := range r.heard {
		if e.Kind == kind {
			all = append(all, e.Resource+" "+e.Rule)
		}
	}
	return all
}

func (r *rig) measured(name, resource string) (values []float64) {
	for _, m := range r.metrics {
		if m.Name == name && m.Resource == resource {
			values = append(values, m.Value)
		}
	}
	return values
}

func url(queue string) *string { return new(endpoint + "/" + stack.Account + "/" + queue) }

func queueARN(name string) string { return stack.Queue{Resource: resource(name)}.ARN() }

func redriveTo(dlq string, maxReceives int) settings {
	return settings{"RedrivePolicy": `{"deadLetterTargetArn":"` + queueARN(dlq) + `","maxReceiveCount":"` + strconv.Itoa(maxReceives) + `"}`}
}

func (r *rig) queue(name string, attributes settings) {
	must(r.sqs.CreateQueue(ctx, &sqs.CreateQueueInput{QueueName: &name, Attributes: attributes}))
}

// fifo creates a queue that deduplicates by content.
func (r *rig) fifo(name string, attributes settings) {
	r.queue(name, settings{"FifoQueue": "true", "ContentBasedDeduplication": "true"})
	if attributes != nil {
		r.Expect(r.set(name, attributes)).To(Equal("no refusal"))
	}
}

func (r *rig) set(queue string, attributes settings) string {
	return refusal(r.sqs.SetQueueAttributes(ctx, &sqs.SetQueueAttributesInput{QueueUrl: url(queue), Attributes: attributes}))
}

func (r *rig) attributes(queue string) settings {
	return must(r.sqs.GetQueueAttributes(ctx, &sqs.GetQueueAttributesInput{QueueUrl: url(queue), AttributeNames: []sqstypes.QueueAttributeName{"All"}})).Attributes
}

func (r *rig) send(queue string, bodies ...string) (ids []string) {
	for _, body := range bodies {
		ids = append(ids, *must(r.sqs.SendMessage(ctx, &sqs.SendMessageInput{QueueUrl: url(queue), MessageBody: &body})).MessageId)
	}
	return ids
}

// sendGrouped takes each body's first letter as its group.
func (r *rig) sendGrouped(queue string, bodies ...string) (ids []string) {
	for _, body := range bodies {
		in := &sqs.SendMessageInput{QueueUrl: url(queue), MessageBody: &body, MessageGroupId: new(body[:1])}
		ids = append(ids, *must(r.sqs.SendMessage(ctx, in)).MessageId)
	}
	return ids
}

// flood sends many numbered messages without the cost of the SDK.
func (r *rig) flood(to string, n int) {
	all := make([]backend.Submission, n)
	for i := range all {
		text := strconv.Itoa(i)
		all[i] = backend.Submission{To: to, Body: text, Group: strconv.Itoa(i % 100), DeduplicationID: text}
	}
	must(r.Send(ctx, all))
}

func (r *rig) receiveUpTo(queue string, limit int32) []sqstypes.Message {
	return must(r.sqs.ReceiveMessage(ctx, &sqs.ReceiveMessageInput{
		QueueUrl: url(queue), MaxNumberOfMessages: limit,
		MessageSystemAttributeNames: []sqstypes.MessageSystemAttributeName{"All"}, MessageAttributeNames: []string{"All"},
	})).Messages
}

func (r *rig) receive(queue string) []sqstypes.Message { return r.receiveUpTo(queue, 10) }

func (r *rig) receiveOne(queue string) sqstypes.Message {
	messages := r.receive(queue)
	r.ExpectWithOffset(1, messages).To(HaveLen(1))
	return messages[0]
}

func (r *rig) bodies(queue string) (bodies []string) {
	for _, m := range r.receive(queue) {
		bodies = append(bodies, *m.Body)
	}
	return bodies
}

func stringValues(m sqstypes.Message) settings {
	values := settings{}
	for name, a := range m.MessageAttributes {
		values[name] = aws.ToString(a.StringValue)
	}
	return values
}

func (r *rig) remove(queue string, m sqstypes.Message) string {
	return refusal(r.sqs.DeleteMessage(ctx, &sqs.DeleteMessageInput{QueueUrl: url(queue), ReceiptHandle: m.ReceiptHandle}))
}

func (r *rig) hide(queue string, m sqstypes.Message, seconds int32) string {
	return refusal(r.sqs.ChangeMessageVisibility(ctx, &sqs.ChangeMessageVisibilityInput{QueueUrl: url(queue), ReceiptHandle: m.ReceiptHandle, VisibilityTimeout: seconds}))
}

// next returns the next invocation, however far off, or nil.
func (r *rig) next() *backend.Invocation { return must(r.Next(ctx, time.Time{})) }

func (r *rig) nextWithin(d time.Duration) *backend.Invocation {
	return must(r.Next(ctx, r.clock.Now().Add(d)))
}

// startAll starts every invocation that is due within the time, and finishes none.
func (r *rig) startAll(within time.Duration) (all []*backend.Invocation) {
	until := r.clock.Now().Add(within)
	for inv := must(r.Next(ctx, until)); inv != nil; inv = must(r.Next(ctx, until)) {
		all = append(all, inv)
	}
	return all
}

func (r *rig) succeed(inv *backend.Invocation, response string) []bool {
	return must(r.Finish(ctx, inv, backend.Result{Ending: ledger.Succeeded, Payload: []byte(response)}))
}

func (r *rig) fail(inv *backend.Invocation) []bool {
	return must(r.Finish(ctx, inv, backend.Result{Ending: ledger.Errored, Payload: []byte(`{"errorMessage":"boom"}`)}))
}

// failAll fails every invocation until there are no more, and returns when each began.
func (r *rig) failAll() (times []time.Duration) {
	for inv := r.next(); inv != nil; inv = r.next() {
		times = append(times, r.elapsed())
		r.fail(inv)
	}
	return times
}

func (r *rig) reserve(function string, n int32) {
	must(r.lambda.PutFunctionConcurrency(ctx, &lambda.PutFunctionConcurrencyInput{FunctionName: &function, ReservedConcurrentExecutions: &n}))
}

func bodiesOf(invocations ...*backend.Invocation) (bodies []string) {
	for _, inv := range invocations {
		for _, m := range inv.Messages {
			bodies = append(bodies, m.Body)
		}
	}
	return bodies
}
