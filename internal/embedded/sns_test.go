package embedded_test

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-lambda-go/events"
	"github.com/aws/aws-sdk-go-v2/service/sns"
	"github.com/aws/aws-sdk-go-v2/service/sns/types"
	. "github.com/onsi/gomega"

	"github.com/aftermath/aftermath/ledger"
	"github.com/aftermath/aftermath/stack"
)

var (
	topicARN = new(stack.Topic{Resource: resource("topic")}.ARN())
	raw      = settings{"RawMessageDelivery": "true"}
)

func withTopic(t *testing.T) *rig {
	r := withQueue(t, nil)
	must(r.sns.CreateTopic(ctx, &sns.CreateTopicInput{Name: new("topic")}))
	return r
}

func (r *rig) subscribe(queue string, attributes settings) (arn *string) {
	return must(r.sns.Subscribe(ctx, &sns.SubscribeInput{TopicArn: topicARN, Protocol: new("sqs"), Endpoint: new(queueARN(queue)), Attributes: attributes})).SubscriptionArn
}

// publish gives the message the attribute n, a Number.
func (r *rig) publish(body, n string) (id string) {
	return *must(r.sns.Publish(ctx, &sns.PublishInput{TopicArn: topicARN, Message: &body, MessageAttributes: map[string]types.MessageAttributeValue{
		"n": {DataType: new("Number"), StringValue: &n},
	}})).MessageId
}

func (r *rig) interrupt(resource string, interrupted bool) {
	r.Expect(r.Interrupt(ctx, resource, interrupted)).To(Succeed())
}

func TestSNS1SizeLimitAndPartialBatches(t *testing.T) {
	r := withTopic(t)
	r.subscribe("q", raw)
	r.Expect(refusal(r.sns.Publish(ctx, &sns.PublishInput{TopicArn: topicARN, Message: new(strings.Repeat("x", 256<<10+1))}))).To(Equal("400 InvalidParameter"))
	output := must(r.sns.PublishBatch(ctx, &sns.PublishBatchInput{TopicArn: topicARN, PublishBatchRequestEntries: []types.PublishBatchRequestEntry{
		{Id: new("good"), Message: new("m"), MessageAttributes: map[string]types.MessageAttributeValue{}}, {Id: new("empty"), Message: new("")},
	}}))
	r.Expect(output.Successful).To(ConsistOf(HaveField("Id", new("good"))))
	r.Expect(output.Failed).To(ConsistOf(And(HaveField("Id", new("empty")), HaveField("SenderFault", true))))
	r.Expect(r.bodies("q")).To(ConsistOf("m"))
}

func TestSNS2QueueEnvelope(t *testing.T) {
	r := withTopic(t)
	r.queue("raw", nil)
	r.subscribe("q", nil)
	r.subscribe("raw", raw)
	id := r.publish(`{"a":1}`, "7")
	m := r.receiveOne("q")
	r.Expect(*m.MessageId).NotTo(Equal(id))
	r.Expect(parse(*m.Body)).To(And(
		HaveLen(10), HaveKeyWithValue("Type", "Notification"), HaveKeyWithValue("MessageId", id), HaveKeyWithValue("TopicArn", *topicARN),
		HaveKeyWithValue("Message", `{"a":1}`), HaveKey("SigningCertURL"), HaveKey("UnsubscribeURL"),
		HaveKeyWithValue("MessageAttributes", parse(`{"n":{"Type":"Number","Value":"7"}}`)),
	))
	m = r.receiveOne("raw")
	r.Expect([]string{*m.Body, stringValues(m)["n"]}).To(Equal([]string{`{"a":1}`, "7"}))
}

func TestSNS3FunctionEnvelope(t *testing.T) {
	r := withTopic(t)
	must(r.sns.Subscribe(ctx, &sns.SubscribeInput{TopicArn: topicARN, Protocol: new("lambda"), Endpoint: new(function("fn").ARN())}))
	id := r.publish("m", "1")
	inv := r.next()
	var event events.SNSEvent
	r.Expect(json.Unmarshal(inv.Payload, &event)).To(Succeed())
	r.Expect(event.Records).To(ConsistOf(And(HaveField("EventSource", "aws:sns"), HaveField("SNS.Message", "m"), HaveField("SNS.MessageID", id))))
	r.Expect(string(inv.Payload)).To(And(ContainSubstring(`"SigningCertUrl"`), ContainSubstring(`"UnsubscribeUrl"`)))
	r.Expect(inv.Messages[0].Origin).To(Equal(id))
	r.fail(inv)
	r.Expect(r.failAll()).To(HaveLen(2))
}

func TestSNS1SNS8ATopicSetsItsSizeAndItsScopeOfDeduplication(t *testing.T) {
	for _, perGroup := range []bool{false, true} {
		topic := stack.Topic{
			Resource: resource("t.fifo"), FIFO: true, ContentDeduplication: true, DeduplicatePerGroup: perGroup, MaxMessageBytes: 400_000,
			Subscriptions: []stack.Subscription{{Destination: to("q"), Raw: true}},
		}
		r := deploy(t, stack.Stack{Topics: []stack.Topic{topic}, Queues: []stack.Queue{{Resource: resource("q"), Visibility: visibility}}})
		publish := func(group string, size int) string {
			return refusal(r.sns.Publish(ctx, &sns.PublishInput{TopicArn: new(topic.ARN()), Message: new(strings.Repeat("x", size)), MessageGroupId: &group}))
		}
		r.Expect([]string{publish("a", 400_000), publish("b", 400_000), publish("a", 400_001)}).
			To(HaveExactElements("no refusal", "no refusal", ContainSubstring("InvalidParameter")))
		r.Expect(len(r.bodies("q")) == 2).To(Equal(perGroup))
	}
}

func TestSNS9AFilterPolicyHasLimits(t *testing.T) {
	r := withTopic(t)
	arn := r.subscribe("q", raw)
	const six = `["a","b","c","d","e","f"]`
	for policy, refused := range map[string]bool{
		`{"a":[1],"b":[1],"c":[1],"d":[1],"e":[1]}`:         false,
		`{"a":[1],"b":[1],"c":[1],"d":[1],"e":[1],"f":[1]}`: true,
		`{"a":` + six + `,"b":` + six + `}`:                 false,
		`{"a":` + six + `,"b":` + six + `,"c":` + six + `}`: true,
		`{"$or":[{"a":[1]},{"b":[1]}]}`:                     false,
		`{"a.b":[1]}`:                                       false,
		`{"a":{"b":[1]}}`:                                   true,
	} {
		got := refusal(r.sns.SetSubscriptionAttributes(ctx, &sns.SetSubscriptionAttributesInput{
			SubscriptionArn: arn, AttributeName: new("FilterPolicy"), AttributeValue: &policy,
		}))
		r.Expect(got != "no refusal").To(Equal(refused), policy)
	}
}

func TestSNS4OnlyServerErrorsAreRetried(t *testing.T) {
	r := withTopic(t)
	r.subscribe("q", raw)
	r.subscribe("deleted", raw)
	r.interrupt("q", true)
	r.publish("m", "1")
	r.Expect(r.told(ledger.Dropped)).To(ConsistOf(queueARN("deleted") + " SNS-4"))
	r.Expect(r.receive("q")).To(BeEmpty())
	r.wait(time.Hour)
	r.interrupt("q", false)
	r.wait(20 * time.Second)
	r.Expect(r.bodies("q")).To(ConsistOf("m"))
}

func TestSNS5SNS6DeniedSubscriberGoesToItsDLQ(t *testing.T) {
	r := deploy(t, stack.Stack{
		Functions: []stack.Function{function("fn")},
		Queues:    []stack.Queue{{Resource: resource("q")}, {Resource: resource("dlq"), Visibility: visibility}, {Resource: resource("denies")}},
		Topics: []stack.Topic{{Resource: resource("topic"), Subscriptions: []stack.Subscription{
			{Destination: stack.Destination{To: "fn", Denied: true}, DeadLetter: to("dlq")},
			{Destination: stack.Destination{To: "denies", Denied: true}, DeadLetter: to("dlq"), Raw: true},
			{Destination: to("q"), Raw: true},
		}}},
	})
	r.publish("m", "1")
	r.Expect(r.bodies("dlq")).To(HaveExactElements(WithTransform(parse, And(HaveKeyWithValue("Message", "m"), HaveKey("TopicArn"))), "m"))
	r.Expect(r.receiveUpTo("q", 1)).To(HaveLen(1))
	r.Expect(r.measured("NumberOfNotificationsFailed", "topic")).To(HaveLen(2))
}

func TestSNS7QueueSizeDoesNotLimitATopic(t *testing.T) {
	r := withTopic(t)
	r.set("q", settings{"MaximumMessageSize": "1024"})
	r.subscribe("q", raw)
	r.publish(strings.Repeat("x", 4096), "1")
	r.Expect(r.bodies("q")).To(ConsistOf(HaveLen(4096)))
}

func TestFilterPoliciesReadAttributesOrTheBody(t *testing.T) {
	r := withTopic(t)
	r.queue("by-body", nil)
	const policy = `{"n":[{"numeric":[">",5]}]}`
	r.subscribe("q", settings{"RawMessageDelivery": "true", "FilterPolicy": policy})
	r.subscribe("by-body", settings{"RawMessageDelivery": "true", "FilterPolicy": policy, "FilterPolicyScope": "MessageBody"})
	r.publish(`{"n":1}`, "9")
	r.publish(`{"n":9}`, "1")
	r.publish("neither", "1")
	r.Expect([][]string{r.bodies("q"), r.bodies("by-body")}).To(Equal([][]string{{`{"n":1}`}, {`{"n":9}`}}))
	r.Expect(r.told(ledger.Unmatched)).To(HaveLen(1))
}

func TestFIFOTopicDeduplicatesAndKeepsGroups(t *testing.T) {
	r := withFIFO(t)
	arn := must(r.sns.CreateTopic(ctx, &sns.CreateTopicInput{Name: new("t.fifo"), Attributes: settings{"FifoTopic": "true", "ContentBasedDeduplication": "true"}})).TopicArn
	must(r.sns.Subscribe(ctx, &sns.SubscribeInput{TopicArn: arn, Protocol: new("sqs"), Endpoint: new(queueARN(fifo))}))
	for range 2 {
		must(r.sns.Publish(ctx, &sns.PublishInput{TopicArn: arn, Message: new("m"), MessageGroupId: new("g")}))
	}
	r.Expect(r.receiveOne(fifo).Attributes).To(HaveKeyWithValue("MessageGroupId", "g"))
}
