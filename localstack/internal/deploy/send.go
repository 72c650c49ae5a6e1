package deploy

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/middleware"
	"github.com/aws/aws-sdk-go-v2/service/eventbridge"
	eventtypes "github.com/aws/aws-sdk-go-v2/service/eventbridge/types"
	"github.com/aws/aws-sdk-go-v2/service/lambda"
	lambdatypes "github.com/aws/aws-sdk-go-v2/service/lambda/types"
	"github.com/aws/aws-sdk-go-v2/service/sns"
	snstypes "github.com/aws/aws-sdk-go-v2/service/sns/types"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	sqstypes "github.com/aws/aws-sdk-go-v2/service/sqs/types"

	"github.com/aftermath/aftermath/internal/backend"
	"github.com/aftermath/aftermath/stack"
)

// Send submits the messages one by one. No poller polls before Next, so they are seen together.
func (d *deployment) Send(ctx context.Context, submissions []backend.Submission) ([]string, error) {
	if err := d.err(ctx); err != nil {
		return nil, err
	}
	var ids []string
	for _, submission := range submissions {
		attributes := map[string]attribute{}
		for name, value := range submission.Attributes {
			attributes[name] = attribute{DataType: aws.String("String"), StringValue: &value}
		}
		id, err := d.submit(ctx, submission, attributes)
		if err != nil {
			return ids, fmt.Errorf("sending to %s: %w", submission.To, err)
		}
		ids = append(ids, id)
	}
	// What became of them is heard later, once the caller knows their ids.
	return ids, nil
}

func (d *deployment) submit(ctx context.Context, s backend.Submission, attributes map[string]attribute) (string, error) {
	if queue := d.stack.Queue(s.To); queue != nil {
		return d.enqueue(ctx, *queue, s, attributes)
	}
	if topic := d.stack.Topic(s.To); topic != nil {
		return d.publish(ctx, *topic, s, attributes)
	}
	if function := d.stack.Function(s.To); function != nil {
		return d.invoke(ctx, *function, s.Body)
	}
	if s.To == stack.DefaultBus || d.stack.Bus(s.To) != nil {
		return d.putEvent(ctx, busOf(d.stack, s.To), s.Body)
	}
	return "", fmt.Errorf("the stack has no queue, topic, bus or function %q", s.To)
}

func (d *deployment) enqueue(ctx context.Context, queue stack.Queue, s backend.Submission, attributes map[string]attribute) (string, error) {
	input := &sqs.SendMessageInput{
		QueueUrl: aws.String(queue.URL()), MessageBody: &s.Body, MessageAttributes: map[string]sqstypes.MessageAttributeValue{},
	}
	for name, a := range attributes {
		input.MessageAttributes[name] = sqstypes.MessageAttributeValue{DataType: a.DataType, StringValue: a.StringValue, BinaryValue: a.BinaryValue}
	}
	if queue.FIFO {
		input.MessageGroupId, input.MessageDeduplicationId = optional(s.Group), optional(s.DeduplicationID)
	}
	sent, err := d.clients.sqs.SendMessage(ctx, input)
	if err != nil {
		return "", err
	}
	return *sent.MessageId, nil
}

func (d *deployment) publish(ctx context.Context, topic stack.Topic, s backend.Submission, attributes map[string]attribute) (string, error) {
	input := &sns.PublishInput{TopicArn: aws.String(topic.ARN()), Message: &s.Body}
	if len(attributes) > 0 {
		input.MessageAttributes = map[string]snstypes.MessageAttributeValue{}
	}
	for name, a := range attributes {
		input.MessageAttributes[name] = snstypes.MessageAttributeValue{DataType: a.DataType, StringValue: a.StringValue, BinaryValue: a.BinaryValue}
	}
	if topic.FIFO {
		input.MessageGroupId, input.MessageDeduplicationId = optional(s.Group), optional(s.DeduplicationID)
	}
	sent, err := d.clients.sns.Publish(ctx, input)
	if err != nil {
		return "", err
	}
	return *sent.MessageId, nil
}

func (d *deployment) invoke(ctx context.Context, function stack.Function, event string) (string, error) {
	// LocalStack would accept it, and then fail to put it in a destination.
	if !json.Valid([]byte(event)) {
		return "", fmt.Errorf("an event for a function must be JSON")
	}
	sent, err := d.clients.lambda.Invoke(ctx, &lambda.InvokeInput{
		FunctionName: &function.Name, InvocationType: lambdatypes.InvocationTypeEvent, Payload: []byte(event),
	})
	if err != nil {
		return "", err
	}
	id, _ := middleware.GetRequestIDMetadata(sent.ResultMetadata)
	return id, nil
}

func (d *deployment) putEvent(ctx context.Context, bus stack.Bus, body string) (string, error) {
	var event struct {
		Source     string
		DetailType string `json:"detail-type"`
		Detail     json.RawMessage
		Resources  []string
		Time       *time.Time
	}
	if err := json.Unmarshal([]byte(body), &event); err != nil {
		return "", fmt.Errorf("an event for a bus must be a JSON object with source, detail-type and detail: %w", err)
	}
	sent, err := d.clients.events.PutEvents(ctx, &eventbridge.PutEventsInput{Entries: []eventtypes.PutEventsRequestEntry{{
		EventBusName: &bus.Name, Source: &event.Source, DetailType: &event.DetailType, Detail: aws.String(string(event.Detail)),
		Resources: event.Resources, Time: event.Time,
	}}})
	if err != nil {
		return "", err
	}
	result := sent.Entries[0]
	if result.EventId == nil {
		return "", fmt.Errorf("%s: %s", aws.ToString(result.ErrorCode), aws.ToString(result.ErrorMessage))
	}
	return *result.EventId, nil
}
