package deploy_test

import (
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"
	"github.com/aws/smithy-go"

	"github.com/aftermath/aftermath/internal/embedded"
	"github.com/aftermath/aftermath/stack"
)

const differentialSteps = 120

var differentialSeeds = flag.Uint64("seeds", 6, "how many sequences of SQS calls to compare on each kind of queue")

// direct hands an SDK's requests to a deployment, with no network in between.
type direct struct{ http.Handler }

func (d direct) Do(request *http.Request) (*http.Response, error) {
	request.Host = request.URL.Host
	recorder := httptest.NewRecorder()
	d.ServeHTTP(recorder, request)
	return recorder.Result(), nil
}

// sqsClient checks every MD5 that it is given (SQS-20).
func sqsClient(r *story) *sqs.Client {
	return sqs.New(sqs.Options{Region: stack.Region, HTTPClient: direct{r}, Credentials: aws.AnonymousCredentials{}, Retryer: aws.NopRetryer{}})
}

// TestSQSAnswersAlike makes the same seeded calls on both backends, and compares every answer.
//
// It keeps clear of what AWS leaves open: the order and number of a receive's messages (SQS-5, SQS-8,
// FIFO-7) and superseded handles (SQS-10). It also keeps clear of where LocalStack is known to be wrong;
// the comments below give the rule that settles each.
func TestSQSAnswersAlike(t *testing.T) {
	b := localStack(t)
	for _, fifo := range []bool{false, true} {
		var seen string
		for seed := range *differentialSeeds {
			t.Run(fmt.Sprintf("fifo=%t/seed=%d", fifo, seed), func(t *testing.T) {
				s := stack.Stack{Queues: queueStack(fifo).Queues}
				s.Queues[0].Visibility, s.Queues[0].ContentDeduplication = 30*time.Second, fifo && seed%2 == 1
				if seed%3 == 2 {
					s.Queues[0].DeadLetter, s.Queues[0].MaxReceiveCount = "", 0
				}
				ours, theirs := newCaller(deployOn(t, embedded.New(), s), s, seed), newCaller(deployOn(t, b, s), s, seed)
				var history []string
				for range differentialSteps {
					want, got := ours.step(), theirs.step()
					if want != got {
						t.Fatalf("after\n%s\nembedded:   %s\nlocalstack: %s", strings.Join(history, "\n"), want, got)
					}
					history = append(history, want)
				}
				seen += strings.Join(history, "\n")
			})
		}
		for _, sign := range []string{"#2", "read the DLQ: [", "delete m", "error"} {
			if !strings.Contains(seen, sign) {
				t.Errorf("fifo=%t: no call was answered with %q", fifo, sign)
			}
		}
	}
}

// A caller draws SQS calls, and describes each with its answer.
type caller struct {
	*story
	client     *sqs.Client
	dice       *rand.Rand
	jobs, dead stack.Queue
	// ids numbers message ids as they are first seen, since each backend makes up its own.
	ids []string
	// received holds the latest receipt of each message from jobs that has not been deleted.
	received []types.Message
	sent     int
}

func newCaller(r *story, s stack.Stack, seed uint64) *caller {
	return &caller{story: r, client: sqsClient(r), dice: rand.New(rand.NewPCG(seed, 0)), jobs: s.Queues[0], dead: s.Queues[1]}
}

func (c *caller) step() string {
	calls := []func() string{c.sendOne, c.sendOne, c.sendBatch, c.receive, c.receive, c.receive, c.remove, c.remove, c.changeVisibility, c.wait, c.wait, c.count, c.readDead, c.misuse}
	return calls[c.dice.IntN(len(calls))]()
}

func outcome(err error) string {
	if refusal, ok := errors.AsType[smithy.APIError](err); ok {
		return "error " + refusal.ErrorCode()
	}
	return fmt.Sprint(err)
}

func (c *caller) number(id *string) int {
	if !slices.Contains(c.ids, *id) {
		c.ids = append(c.ids, *id)
	}
	return slices.Index(c.ids, *id)
}

// key draws a body or a deduplication id. With a DLQ none comes again after a wait: LocalStack's FIFO
// DLQ would drop the second message as a duplicate, against FIFO-13.
func (c *caller) key() string {
	if c.jobs.DeadLetter != "" {
		return fmt.Sprint(c.dice.IntN(6), "at", c.clock.Now().Unix())
	}
	return fmt.Sprint(c.dice.IntN(12))
}

func (c *caller) entry() types.SendMessageBatchRequestEntry {
	c.sent++
	e := types.SendMessageBatchRequestEntry{Id: aws.String(fmt.Sprint("e", c.sent)), MessageBody: aws.String("w-" + c.key() + " é<")}
	if c.dice.IntN(3) == 0 {
		e.MessageAttributes = map[string]types.MessageAttributeValue{
			"n": {DataType: aws.String("Number"), StringValue: aws.String(fmt.Sprint(c.sent))},
			"b": {DataType: aws.String("Binary"), BinaryValue: []byte{0, byte(c.sent)}},
		}
	}
	switch {
	case c.jobs.FIFO:
		e.MessageGroupId = aws.String("g")
		if !c.jobs.ContentDeduplication {
			e.MessageDeduplicationId = aws.String(c.key())
		}
	case c.dice.IntN(4) == 0:
		e.DelaySeconds = 20
	}
	return e
}

func (c *caller) sendOne() string {
	e := c.entry()
	sent, err := c.client.SendMessage(c.t.Context(), &sqs.SendMessageInput{
		QueueUrl: aws.String(c.jobs.URL()), MessageBody: e.MessageBody, MessageAttributes: e.MessageAttributes,
		MessageGroupId: e.MessageGroupId, MessageDeduplicationId: e.MessageDeduplicationId, DelaySeconds: e.DelaySeconds,
	})
	if err != nil {
		return "send: " + outcome(err)
	}
	return fmt.Sprintf("send: m%d %s", c.number(sent.MessageId), aws.ToString(sent.MD5OfMessageAttributes))
}

func (c *caller) sendBatch() string {
	entries := []types.SendMessageBatchRequestEntry{c.entry(), c.entry()}
	if c.dice.IntN(3) == 0 {
		entries[0].MessageBody = aws.String("w-\x00") // SQS-4, SQS-19
	}
	sent, err := c.client.SendMessageBatch(c.t.Context(), &sqs.SendMessageBatchInput{QueueUrl: aws.String(c.jobs.URL()), Entries: entries})
	if err != nil {
		return "send batch: " + outcome(err)
	}
	text := "send batch:"
	for _, ok := range sent.Successful {
		text += fmt.Sprintf(" %s=m%d", *ok.Id, c.number(ok.MessageId))
	}
	for _, failed := range sent.Failed {
		text += fmt.Sprintf(" %s=%s", *failed.Id, *failed.Code)
	}
	return text
}

// receiveAll empties a standard queue, whose messages then have one order: ours.
func (c *caller) receiveAll(q stack.Queue) (messages []types.Message, text string) {
	for {
		answer, err := c.client.ReceiveMessage(c.t.Context(), &sqs.ReceiveMessageInput{
			QueueUrl: aws.String(q.URL()), MaxNumberOfMessages: 10, WaitTimeSeconds: 20, MessageAttributeNames: []string{"All"},
			MessageSystemAttributeNames: []types.MessageSystemAttributeName{"All"},
		})
		if err != nil {
			return nil, outcome(err)
		}
		messages = append(messages, answer.Messages...)
		if len(answer.Messages) == 0 || q.FIFO {
			break
		}
	}
	if !q.FIFO {
		slices.SortFunc(messages, func(a, b types.Message) int { return c.number(a.MessageId) - c.number(b.MessageId) })
	}
	for _, m := range messages {
		a := m.Attributes
		text += fmt.Sprintf(" [m%d#%s %q %s sent %s %s %s]", c.number(m.MessageId), a["ApproximateReceiveCount"], *m.Body,
			aws.ToString(m.MD5OfMessageAttributes), a["SentTimestamp"], a["MessageGroupId"], a["DeadLetterQueueSourceArn"])
	}
	return messages, text
}

func (c *caller) receive() string {
	messages, text := c.receiveAll(c.jobs)
	// A message on its last receive may just have been moved, and its handle with it.
	c.received = slices.DeleteFunc(c.received, func(old types.Message) bool {
		return old.Attributes["ApproximateReceiveCount"] == "2" ||
			slices.ContainsFunc(messages, func(m types.Message) bool { return *m.MessageId == *old.MessageId })
	})
	c.received = append(c.received, messages...)
	return "receive:" + text
}

func (c *caller) readDead() string {
	messages, text := c.receiveAll(c.dead)
	for _, m := range messages {
		_, err := c.client.DeleteMessage(c.t.Context(), &sqs.DeleteMessageInput{QueueUrl: aws.String(c.dead.URL()), ReceiptHandle: m.ReceiptHandle})
		text += " " + outcome(err)
	}
	return "read the DLQ:" + text
}

func (c *caller) remove() string {
	if len(c.received) == 0 {
		return c.receive()
	}
	at := c.dice.IntN(len(c.received))
	m := c.received[at]
	c.received = slices.Delete(c.received, at, at+1)
	_, err := c.client.DeleteMessage(c.t.Context(), &sqs.DeleteMessageInput{QueueUrl: aws.String(c.jobs.URL()), ReceiptHandle: m.ReceiptHandle})
	return fmt.Sprintf("delete m%d: %s", c.number(m.MessageId), outcome(err))
}

func (c *caller) changeVisibility() string {
	messages, text := c.receiveAll(c.jobs)
	c.received = nil
	timeout := int32(c.dice.IntN(3) * 25)
	for _, m := range messages {
		_, err := c.client.ChangeMessageVisibility(c.t.Context(), &sqs.ChangeMessageVisibilityInput{
			QueueUrl: aws.String(c.jobs.URL()), ReceiptHandle: m.ReceiptHandle, VisibilityTimeout: timeout,
		})
		text += " " + outcome(err)
	}
	return fmt.Sprintf("receive and hide for %d s:%s", timeout, text)
}

func (c *caller) wait() string {
	// Never to the very instant at which a timeout ends, which AWS puts on neither side.
	pause := []time.Duration{10, 20, 30, 300}[c.dice.IntN(4)]*time.Second + time.Millisecond
	c.clock.AdvanceTo(c.clock.Now().Add(pause))
	return fmt.Sprint("wait ", pause)
}

func (c *caller) count() string {
	answer, err := c.client.GetQueueAttributes(c.t.Context(), &sqs.GetQueueAttributesInput{
		QueueUrl: aws.String(c.jobs.URL()),
		AttributeNames: []types.QueueAttributeName{
			"ApproximateNumberOfMessages", "ApproximateNumberOfMessagesNotVisible", "ApproximateNumberOfMessagesDelayed", "QueueArn",
		},
	})
	if err != nil {
		return "count: " + outcome(err)
	}
	return fmt.Sprint("count: ", answer.Attributes)
}

func (c *caller) misuse() string {
	ctx, url := c.t.Context(), aws.String(c.jobs.URL())
	var err error
	kind := c.dice.IntN(7)
	switch kind {
	case 0: // SQS-22
		_, err = c.client.SendMessage(ctx, &sqs.SendMessageInput{QueueUrl: aws.String(queue("Missing").URL()), MessageBody: aws.String("w-x")})
	case 1: // SQS-11
		_, err = c.client.DeleteMessage(ctx, &sqs.DeleteMessageInput{QueueUrl: url, ReceiptHandle: aws.String("nonsense")})
	case 2: // SQS-5
		_, err = c.client.ReceiveMessage(ctx, &sqs.ReceiveMessageInput{QueueUrl: url, MaxNumberOfMessages: 11})
	case 3: // SQS-18
		_, err = c.client.SendMessageBatch(ctx, &sqs.SendMessageBatchInput{QueueUrl: url, Entries: slices.Repeat([]types.SendMessageBatchRequestEntry{c.entry()}, 2)})
	case 4:
		entries := make([]types.SendMessageBatchRequestEntry, 11)
		for i := range entries {
			entries[i] = c.entry()
		}
		_, err = c.client.SendMessageBatch(ctx, &sqs.SendMessageBatchInput{QueueUrl: url, Entries: entries})
	case 5: // FIFO-1
		_, err = c.client.SendMessage(ctx, &sqs.SendMessageInput{QueueUrl: url, MessageBody: aws.String("w-x"), MessageDeduplicationId: aws.String("x")})
	case 6: // SQS-1
		_, err = c.client.ReceiveMessage(ctx, &sqs.ReceiveMessageInput{QueueUrl: url, WaitTimeSeconds: 21})
	}
	return fmt.Sprintf("misuse %d: %s", kind, outcome(err))
}
