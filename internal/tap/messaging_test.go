package tap_test

import (
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/eventbridge"
	eventtypes "github.com/aws/aws-sdk-go-v2/service/eventbridge/types"
	"github.com/aws/aws-sdk-go-v2/service/lambda"
	"github.com/aws/aws-sdk-go-v2/service/sns"
	snstypes "github.com/aws/aws-sdk-go-v2/service/sns/types"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	sqstypes "github.com/aws/aws-sdk-go-v2/service/sqs/types"
	. "github.com/onsi/gomega"

	"github.com/aftermath/aftermath/internal/backend"
	"github.com/aftermath/aftermath/internal/embedded"
	"github.com/aftermath/aftermath/internal/tap"
	"github.com/aftermath/aftermath/ledger"
	"github.com/aftermath/aftermath/stack"
)

const (
	foreignQueue = "https://sqs.eu-west-2.amazonaws.com/123456789012/"
	foreignTopic = "arn:aws:sns:eu-west-2:123456789012:"
)

// jobs returns the bodies that reached the stack's queue.
func (r *rig) jobs() (bodies []string) {
	r.play(nil)
	r.ok(r.deployment.Next(r.ctx, r.clock.Now().Add(time.Second)))
	received, err := sqs.NewFromConfig(r.config()).ReceiveMessage(r.ctx, &sqs.ReceiveMessageInput{QueueUrl: new(foreignQueue + "jobs"), MaxNumberOfMessages: 10})
	r.Expect(err).NotTo(HaveOccurred())
	r.Expect(r.entry().Class).To(Equal(ledger.Read))
	for _, message := range received.Messages {
		bodies = append(bodies, *message.Body)
	}
	return bodies
}

func TestASendReachesWhatWasMadeThroughTheAPI(t *testing.T) {
	made := stack.Stack{
		Queues: []stack.Queue{{Resource: named("later", "later"), Visibility: time.Minute}},
		Topics: []stack.Topic{{Resource: named("news", "news"), Subscriptions: []stack.Subscription{{Destination: stack.Destination{To: "later"}}}}},
		Buses:  []stack.Bus{{Resource: named("side", "side")}},
		Rules: []stack.Rule{{
			Resource: named("all", "all"), Bus: "side", Pattern: `{"source":["s"]}`,
			Targets: []stack.Target{{ID: "t", Destination: stack.Destination{To: "later"}}},
		}},
	}
	g := NewWithT(t)
	clock := backend.NewClock(start)
	deployment, err := embedded.New().Deploy(t.Context(), made, backend.Setup{Clock: clock, Observer: deaf{}})
	g.Expect(err).NotTo(HaveOccurred())
	world := tap.NewWorld(stack.App{}, deployment, clock.Now, 1) // its stack has none of them
	endpoint, client := listen(t, func(r *tap.Request) { r.Answer(world.Decode(r).Apply(tap.Options{})) })
	config := (&rig{url: endpoint, client: client}).config()

	g.Expect(sqs.NewFromConfig(config).SendMessage(t.Context(), &sqs.SendMessageInput{QueueUrl: new("https://q/1/later"), MessageBody: new("m")})).
		Error().To(Succeed())
	g.Expect(sns.NewFromConfig(config).Publish(t.Context(), &sns.PublishInput{TopicArn: new("arn:aws:sns:eu-west-1:1:news"), Message: new("m")})).
		Error().To(Succeed())
	g.Expect(eventbridge.NewFromConfig(config).PutEvents(t.Context(), &eventbridge.PutEventsInput{Entries: []eventtypes.PutEventsRequestEntry{
		{EventBusName: new("side"), Source: new("s"), DetailType: new("t"), Detail: new("{}")},
	}})).Error().To(Succeed())
	g.Expect(sqs.NewFromConfig(config).ReceiveMessage(t.Context(), &sqs.ReceiveMessageInput{QueueUrl: new("https://q/1/later"), MaxNumberOfMessages: 10})).
		To(HaveField("Messages", HaveLen(3)))
}

func TestSendMessage(t *testing.T) {
	for name, resource := range map[string]string{"jobs": "Jobs", "elsewhere": "elsewhere"} {
		r := newRig(t, shop())
		sent, err := sqs.NewFromConfig(r.config()).SendMessage(r.ctx, &sqs.SendMessageInput{
			QueueUrl: new(foreignQueue + name), MessageBody: new(`{"id": "o-1"}`),
			MessageAttributes: map[string]sqstypes.MessageAttributeValue{
				"kind": {DataType: new("String"), StringValue: new("new")}, "traceparent": {DataType: new("String"), StringValue: new("00-1")},
			},
		})
		r.Expect(err).NotTo(HaveOccurred())
		r.Expect(r.last().Operation).To(Equal("sqs:SendMessage"))
		r.Expect(r.last().SignedAt).NotTo(BeZero())
		r.Expect(r.last().Entries).To(Equal([]ledger.Entry{{
			Class: ledger.Message, Resource: resource, MessageID: *sent.MessageId, Remedy: ledger.NoRemedy, Outcome: ledger.Landed,
			Content: `{"attributes":{"kind":"new"},"body":"{\"id\": \"o-1\"}"}`,
		}}))
		r.Expect(len(r.jobs()) == 1).To(Equal(name == "jobs"))
	}
}

func TestOutsideQueuesGiveTheAttributeDigest(t *testing.T) {
	r := newRig(t, shop())
	_, output := r.callJSON("sqs:SendMessage", `{"QueueUrl":"a","MessageBody":"x","MessageAttributes":{"Foo":{"DataType":"String","StringValue":"Bar"}}}`)
	r.Expect(output).To(HaveKeyWithValue("MD5OfMessageAttributes", "ae7155c6026991b6d54b11589678bf9c")) // SQS-21
}

func TestABatchWithNoFailuresHasNoFailedList(t *testing.T) {
	r := newRig(t, shop())
	for _, queue := range []string{"jobs", "elsewhere"} {
		_, output := r.callJSON("sqs:SendMessageBatch", `{"QueueUrl":"`+queue+`","Entries":[{"Id":"a","MessageBody":"x"}]}`)
		r.Expect(output).To(And(HaveKeyWithValue("Successful", HaveLen(1)), Not(HaveKey("Failed"))))
	}
}

func TestInvalidSendsAreRejected(t *testing.T) {
	r := newRig(t, shop())
	for _, name := range []string{"ordered.fifo", "elsewhere.fifo"} {
		_, err := sqs.NewFromConfig(r.config()).SendMessage(r.ctx, &sqs.SendMessageInput{QueueUrl: new(foreignQueue + name), MessageBody: new("x")})
		r.Expect(errorCode(err)).To(Equal("MissingParameter")) // FIFO-1
		r.Expect(r.last().Error).To(Equal("MissingParameter"))
		r.Expect(r.outcomes()).To(outcomes(ledger.Rejected))
	}
}

func TestFIFODeduplication(t *testing.T) {
	for _, name := range []string{"ordered.fifo", "elsewhere.fifo"} {
		r := newRig(t, shop())
		send := func(body string, id *string) ledger.Entry {
			r.ok(sqs.NewFromConfig(r.config()).SendMessage(r.ctx, &sqs.SendMessageInput{
				QueueUrl: new(foreignQueue + name), MessageBody: &body, MessageGroupId: new("g"), MessageDeduplicationId: id,
			}))
			return r.entry()
		}
		first := send("a", nil)
		r.skip(299 * time.Second)
		r.Expect(send("a", nil)).To(And(HaveField("Outcome", ledger.Deduplicated), HaveField("MessageID", first.MessageID))) // FIFO-3, FIFO-6
		r.Expect(send("a", new("d")).Outcome).To(Equal(ledger.Landed))                                                       // FIFO-4
		r.Expect(send("b", new("d")).Outcome).To(Equal(ledger.Deduplicated))
		r.skip(2 * time.Second)
		r.Expect(send("a", nil)).To(And(HaveField("Outcome", ledger.Landed), Not(HaveField("MessageID", first.MessageID))))
	}
}

// SQS-19, SNS-1, EB-2
func TestEntriesFailInsideASuccess(t *testing.T) {
	bodies := []string{`{"n":0}`, `{"n":1}`, `{"n":2}`}
	ids := []string{"a", "b", "c"}
	// Each sender returns the ids that the SDK saw, with "" for a failed entry.
	senders := map[string]func(r *rig, name string) []string{
		"jobs": func(r *rig, name string) []string {
			input := &sqs.SendMessageBatchInput{QueueUrl: new(foreignQueue + name)}
			for i := range bodies {
				input.Entries = append(input.Entries, sqstypes.SendMessageBatchRequestEntry{Id: &ids[i], MessageBody: &bodies[i]})
			}
			out, err := sqs.NewFromConfig(r.config()).SendMessageBatch(r.ctx, input)
			r.Expect(err).NotTo(HaveOccurred())
			r.Expect(out.Failed).To(ConsistOf(And(HaveField("Id", &ids[1]), HaveField("SenderFault", false))))
			return []string{*out.Successful[0].MessageId, "", *out.Successful[1].MessageId}
		},
		"news": func(r *rig, name string) []string {
			input := &sns.PublishBatchInput{TopicArn: new(foreignTopic + name)}
			for i := range bodies {
				input.PublishBatchRequestEntries = append(input.PublishBatchRequestEntries, snstypes.PublishBatchRequestEntry{Id: &ids[i], Message: &bodies[i]})
			}
			out, err := sns.NewFromConfig(r.config()).PublishBatch(r.ctx, input)
			r.Expect(err).NotTo(HaveOccurred())
			r.Expect(out.Failed).To(ConsistOf(HaveField("Id", &ids[1])))
			return []string{*out.Successful[0].MessageId, "", *out.Successful[1].MessageId}
		},
		"sales": func(r *rig, name string) []string {
			input := &eventbridge.PutEventsInput{}
			for i := range bodies {
				input.Entries = append(input.Entries, eventtypes.PutEventsRequestEntry{
					EventBusName: new("arn:aws:events:eu-west-2:123456789012:event-bus/" + name), Source: new("shop"), DetailType: new("Sold"), Detail: &bodies[i],
				})
			}
			out, err := eventbridge.NewFromConfig(r.config()).PutEvents(r.ctx, input)
			r.Expect(err).NotTo(HaveOccurred())
			r.Expect(out.FailedEntryCount).To(BeEquivalentTo(1))
			r.Expect(out.Entries[1].ErrorCode).To(HaveValue(Equal("InternalFailure")))
			return []string{*out.Entries[0].EventId, "", *out.Entries[2].EventId}
		},
	}
	for name, send := range senders {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, shop())
			for _, to := range []string{"elsewhere", name} {
				r.failEntries(1)
				for i, id := range send(r, to) {
					r.Expect(r.last().Entries[i].MessageID).To(Equal(id))
				}
				r.Expect(r.last().FailsSingly()).To(BeTrue())
				r.Expect(r.outcomes()).To(outcomes(ledger.Landed, ledger.Faulted, ledger.Landed))
			}
			r.Expect(r.jobs()).To(ConsistOf(bodies[0], bodies[2]))
		})
	}
}

func TestOnePutEventsMayMixBuses(t *testing.T) {
	r := newRig(t, shop())
	_, output := r.callJSON("events:PutEvents", `{"Entries":[
		{"Source":"shop","DetailType":"a","Detail":"{}"},
		{"Source":"shop","DetailType":"a","Detail":"[]"},
		{"Source":"shop","DetailType":"a","Detail":"{\"n\":1}","EventBusName":"sales","Time":1,"TraceHeader":"t"}]}`)
	r.Expect(output).To(HaveKeyWithValue("FailedEntryCount", 1.0))
	r.Expect(r.outcomes()).To(outcomes(ledger.Landed, ledger.Rejected, ledger.Landed)) // EB-3
	r.Expect(r.last().Entries[2]).To(And(HaveField("Resource", "Sales"), HaveField("Content", `{"body":"{\"n\":1}","detail-type":"a","source":"shop"}`)))
	r.Expect(r.jobs()).To(ConsistOf(`{"n":1}`))
}

func TestPublish(t *testing.T) {
	r := newRig(t, shop())
	client := sns.NewFromConfig(r.config())
	out, err := client.Publish(r.ctx, &sns.PublishInput{
		TopicArn: new(foreignTopic + "news"), Message: new("hi"),
		MessageAttributes: map[string]snstypes.MessageAttributeValue{"kind": {DataType: new("String"), StringValue: new("new")}},
	})
	r.Expect(err).NotTo(HaveOccurred())
	r.Expect(r.entry()).To(Equal(ledger.Entry{
		Class: ledger.Message, Resource: "News", Content: `{"attributes":{"kind":"new"},"body":"hi"}`, MessageID: *out.MessageId, Remedy: ledger.NoRemedy, Outcome: ledger.Landed,
	}))
	r.ok(client.Publish(r.ctx, &sns.PublishInput{PhoneNumber: new("+15550100"), Message: new("hi")}))
	r.Expect(r.entry()).To(And(HaveField("Resource", "sms"), HaveField("Content", `{"body":"hi","to":"+15550100"}`)))
	r.Expect(r.jobs()).To(ConsistOf("hi"))
}

func TestDeletingAMessageIsBookkeeping(t *testing.T) {
	r := newRig(t, shop())
	client, queue := sqs.NewFromConfig(r.config()), new(foreignQueue+"jobs")
	r.ok(client.SendMessage(r.ctx, &sqs.SendMessageInput{QueueUrl: queue, MessageBody: new("x")}))
	received, err := client.ReceiveMessage(r.ctx, &sqs.ReceiveMessageInput{QueueUrl: queue})
	r.Expect(err).NotTo(HaveOccurred())
	handle := received.Messages[0].ReceiptHandle
	r.ok(client.ChangeMessageVisibility(r.ctx, &sqs.ChangeMessageVisibilityInput{QueueUrl: queue, ReceiptHandle: handle, VisibilityTimeout: 5}))
	r.Expect(r.entry().Class).To(Equal(ledger.Bookkeeping))
	r.ok(client.DeleteMessageBatch(r.ctx, &sqs.DeleteMessageBatchInput{QueueUrl: queue, Entries: []sqstypes.DeleteMessageBatchRequestEntry{
		{Id: new("a"), ReceiptHandle: handle}, {Id: new("b"), ReceiptHandle: new("junk")},
	}}))
	r.Expect(r.entry().Class).To(Equal(ledger.Bookkeeping))
	r.Expect(r.outcomes()).To(outcomes(ledger.Landed, ledger.Rejected))
	r.skip(time.Minute)
	r.Expect(r.jobs()).To(BeEmpty())
}

func TestSQSQueryProtocol(t *testing.T) {
	r := newRig(t, shop())
	const entry = "&SendMessageBatchRequestEntry.1."
	status, body := r.send("POST", foreignQueue+"jobs", "Action=SendMessageBatch"+entry+"Id=a"+entry+"MessageBody=x"+entry+"DelaySeconds=0"+
		entry+"MessageAttribute.1.Name=Foo"+entry+"MessageAttribute.1.Value.DataType=String"+entry+"MessageAttribute.1.Value.StringValue=Bar",
		"Content-Type", form, "Authorization", signedFor("sqs"))
	r.Expect(status).To(Equal(200))
	r.Expect(body).To(ContainSubstring("<SendMessageBatchResult><SendMessageBatchResultEntry><Id>a</Id><MD5OfMessageAttributes>ae7155c6026991b6d54b11589678bf9c<"))
	r.Expect(r.entry().Content).To(Equal(`{"attributes":{"Foo":"Bar"},"body":"x"}`))
	r.Expect(r.jobs()).To(ConsistOf("x"))
}

func TestInvoke(t *testing.T) {
	r := newRig(t, stubbed(stub("lambda:InvokeFunction pricing", 0, `{"price":3}`)))
	invoke := func(name string, async bool) *lambda.InvokeOutput {
		input := &lambda.InvokeInput{FunctionName: &name, Payload: []byte(`{"id":"o-1"}`)}
		if async {
			input.InvocationType = "Event"
		}
		out, err := lambda.NewFromConfig(r.config()).Invoke(r.ctx, input)
		r.Expect(err).NotTo(HaveOccurred())
		return out
	}
	r.Expect(invoke("pricing", false).Payload).To(MatchJSON(`{"price":3}`))
	r.Expect(r.entry().Class).To(Equal(ledger.Action))
	r.Expect(invoke("other", false).Payload).To(MatchJSON(`{}`))
	r.Expect(r.last().Canned).To(BeTrue())
	r.Expect(invoke("other", true).StatusCode).To(BeEquivalentTo(202))
	r.Expect(r.entry().Class).To(Equal(ledger.Message))

	invoke("arn:aws:lambda:eu-west-2:123456789012:function:worker:live", true)
	due, err := r.deployment.Next(r.ctx, time.Time{})
	r.Expect(err).NotTo(HaveOccurred())
	r.Expect(due.Payload).To(MatchJSON(`{"id":"o-1"}`))
	r.Expect(r.entry()).To(And(HaveField("Resource", "Worker"), HaveField("MessageID", due.Messages[0].Origin)))
}
