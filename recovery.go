package aftermath

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"reflect"
	"slices"
	"time"

	"github.com/aftermath/aftermath/internal/backend"
	"github.com/aftermath/aftermath/stack"
)

// Heal ends every fault, which restores concurrency and permissions. Captured work stays where it is.
func (r *Run) Heal(ctx context.Context) {
	r.t.Helper()
	r.t.must(r.run.Heal(ctx))
}

// Captures returns where a function's asynchronous events land when they fail or are turned away: its
// on-failure destination and its DLQ, and then the destinations of its streams' mappings. With none,
// they are lost (CONC-3, STREAM-15).
func (r *Run) Captures(function string) []string {
	r.t.Helper()
	async := r.function(function).Async
	places := []string{async.OnFailure.To, async.DeadLetter.To}
	for _, m := range r.app.Stack.StreamMappings {
		if m.Function == function {
			places = append(places, m.OnFailure.To)
		}
	}
	return slices.DeleteFunc(places, func(to string) bool { return to == "" })
}

// SetConcurrency sets a function's reserved concurrency.
func (r *Run) SetConcurrency(ctx context.Context, function string, reserved int) {
	r.t.Helper()
	r.function(function)
	if reserved < 0 {
		r.t.must(misuse("reserved concurrency cannot be %d", reserved))
	}
	r.t.must(r.run.SetConcurrency(ctx, function, &reserved))
}

// RestoreConcurrency gives a function the reserved concurrency that it was deployed with.
func (r *Run) RestoreConcurrency(ctx context.Context, function string) {
	r.t.Helper()
	r.t.must(r.run.SetConcurrency(ctx, function, r.function(function).ReservedConcurrency))
}

func (r *Run) function(id string) *stack.Function {
	r.t.Helper()
	function := r.app.Stack.Function(id)
	if function == nil {
		r.t.must(misuse("the stack has no function %q", id))
	}
	return function
}

// Redrive hands the well-formed items in these DLQs and destinations, or in all, back to the consumer
// that failed them. It unwraps a destination's records, reads back from its stream what a pointer
// names, and returns how many it sent. A record that has expired is not among them (STREAM-19).
func (r *Run) Redrive(ctx context.Context, places ...string) int {
	r.t.Helper()
	r.t.must(checkResources(r.app.Stack, places...))
	sent, err := r.run.Redrive(ctx, places...)
	r.t.must(err)
	return sent
}

// StartMoveTask has SQS move a queue's DLQ back to its sources, under new message ids (SQS-24, SQS-25).
func (r *Run) StartMoveTask(ctx context.Context, deadLetterQueue string) {
	r.t.Helper()
	r.t.must(checkResources(r.app.Stack, deadLetterQueue))
	r.t.must(r.run.MoveTask(ctx, deadLetterQueue))
}

// Replay asks for an archive's events again.
type Replay struct {
	// Name becomes each event's replay-name (EB-18).
	Name    string
	Archive string
	// From and To choose events by their time. A zero value leaves that end open.
	From, To time.Time
	// Rules are those that get the events. With none, every rule on the bus does (EB-14).
	Rules []string
	// Reverse sends the newest event first, which is one of the orders that AWS allows (EB-17).
	Reverse bool
}

// StartReplay starts a replay. Its events arrive as the run goes on.
func (r *Run) StartReplay(ctx context.Context, replay Replay) {
	r.t.Helper()
	r.t.must(checkResources(r.app.Stack, append([]string{replay.Archive}, replay.Rules...)...))
	r.t.need(r.backend, backend.ArchiveReplay)
	r.t.must(r.run.Replay(ctx, backend.Replay(replay)))
}

// Watch runs the app through a stability window, and reconciles at both ends. It is the last step of an
// incident: give its outcome to CloseTheLedger.
func (r *Run) Watch(ctx context.Context, window time.Duration) *Outcome {
	r.t.Helper()
	if window <= 0 {
		r.t.must(misuse("a stability window must be longer than %s", window))
	}
	r.Advance(ctx, 0)
	before := r.judge(ctx)
	r.run.Note(fmt.Sprintf("a stability window of %s began", window))
	r.Advance(ctx, window)
	after := r.judge(ctx)

	after.watched = true
	for i, line := range after.Ledger.Items {
		if i >= len(before.Ledger.Items) || line != before.Ledger.Items[i] {
			after.moved = append(after.moved, line.ID)
		}
	}
	after.rowsChanged = !reflect.DeepEqual(before.rows, after.rows)
	return after
}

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
