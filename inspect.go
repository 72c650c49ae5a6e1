package aftermath

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
)

// Message is a message as SQS gives it out.
type Message struct {
	ID string
	// Body has any envelope: in a destination it is the invocation record (ASYNC-7).
	Body string
	// Attributes are its string and number attributes, such as a DLQ's ErrorMessage (ASYNC-11).
	Attributes map[string]string
}

// Peek reads up to ten of a queue's visible messages, as an operator would, and leaves them visible.
// As on AWS, that counts as a receive.
func (r *Run) Peek(ctx context.Context, queue string) []Message {
	r.t.Helper()
	q := r.app.Stack.Queue(queue)
	if q == nil {
		r.t.must(misuse("the stack has no queue %q", queue))
		return nil
	}
	var answer struct {
		Messages []struct {
			MessageID, Body   string
			MessageAttributes map[string]struct{ StringValue string }
		}
	}
	r.t.must(r.call(ctx, "1.0", "AmazonSQS.ReceiveMessage", &answer, map[string]any{
		"QueueUrl": q.URL(), "MaxNumberOfMessages": 10, "VisibilityTimeout": 0, "MessageAttributeNames": []string{"All"},
	}))
	var messages []Message
	for _, m := range answer.Messages {
		message := Message{ID: m.MessageID, Body: m.Body, Attributes: map[string]string{}}
		for name, value := range m.MessageAttributes {
			message.Attributes[name] = value.StringValue
		}
		messages = append(messages, message)
	}
	return messages
}

// ReplayState returns what EventBridge says of a replay, such as COMPLETED. That says nothing of its
// consumers (EB-15).
func (r *Run) ReplayState(ctx context.Context, name string) string {
	r.t.Helper()
	var replay struct{ State string }
	r.t.must(r.call(ctx, "1.1", "AWSEvents.DescribeReplay", &replay, map[string]any{"ReplayName": name}))
	return replay.State
}

// call asks the run's own stack, in a version of AWS's JSON protocol (SDK-8).
func (r *Run) call(ctx context.Context, version, target string, output any, input map[string]any) error {
	body, err := json.Marshal(input)
	if err != nil {
		return err
	}
	request := httptest.NewRequestWithContext(ctx, http.MethodPost, "/", bytes.NewReader(body))
	request.Header.Set("Content-Type", "application/x-amz-json-"+version)
	request.Header.Set("X-Amz-Target", target)
	answer := httptest.NewRecorder()
	r.run.Messaging().ServeHTTP(answer, request)
	if answer.Code != http.StatusOK {
		return fmt.Errorf("%s: %s", target, answer.Body)
	}
	return json.Unmarshal(answer.Body.Bytes(), output)
}
