package embedded_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"
	. "github.com/onsi/gomega"

	"github.com/aftermath/aftermath/internal/backend"
	"github.com/aftermath/aftermath/ledger"
)

const (
	accepted     = "no refusal"
	invalidValue = "400 InvalidParameterValue"
)

func withQueue(t *testing.T, attributes settings) *rig {
	r := newRig(t)
	r.queue("q", attributes)
	return r
}

func (r *rig) trySend(queue string, in sqs.SendMessageInput) string {
	in.QueueUrl = url(queue)
	return refusal(r.sqs.SendMessage(ctx, &in))
}

func text(value string) types.MessageAttributeValue {
	return types.MessageAttributeValue{DataType: new("String"), StringValue: &value}
}

func batchOf(queue string, bodies ...string) *sqs.SendMessageBatchInput {
	in := &sqs.SendMessageBatchInput{QueueUrl: url(queue)}
	for i, body := range bodies {
		in.Entries = append(in.Entries, types.SendMessageBatchRequestEntry{Id: new(fmt.Sprint(i)), MessageBody: &body})
	}
	return in
}

func TestSQS1RangesAndDefaults(t *testing.T) {
	r := withQueue(t, nil)
	defaults := r.attributes("q")
	for name, limits := range map[string]struct{ least, most, initial int }{
		"VisibilityTimeout": {0, 43_200, 30}, "MessageRetentionPeriod": {60, 1_209_600, 345_600},
		"DelaySeconds": {0, 900, 0}, "ReceiveMessageWaitTimeSeconds": {0, 20, 0},
	} {
		set := func(n int) string { return r.set("q", settings{name: fmt.Sprint(n)}) }
		r.Expect(defaults[name]).To(Equal(fmt.Sprint(limits.initial)), name)
		r.Expect([]string{set(limits.least), set(limits.most)}).To(HaveEach(accepted), name)
		r.Expect([]string{set(limits.least - 1), set(limits.most + 1)}).To(HaveEach("400 InvalidAttributeValue"), name)
		r.Expect(r.attributes("q")[name]).To(Equal(fmt.Sprint(limits.most)), name)
	}
}

func TestSQS1DelayHidesAMessage(t *testing.T) {
	r := withQueue(t, settings{"DelaySeconds": "10"})
	r.send("q", "queue's delay")
	r.trySend("q", sqs.SendMessageInput{MessageBody: new("own delay"), DelaySeconds: 20})
	r.Expect(r.attributes("q")).To(HaveKeyWithValue("ApproximateNumberOfMessagesDelayed", "2"))
	r.wait(10 * time.Second)
	r.Expect(r.bodies("q")).To(ConsistOf("queue's delay"))
	r.wait(10 * time.Second)
	r.Expect(r.bodies("q")).To(ConsistOf("own delay"))
}

func TestSQS2MessageSize(t *testing.T) {
	r := withQueue(t, nil)
	r.Expect(r.trySend("q", sqs.SendMessageInput{MessageBody: new(strings.Repeat("x", 1<<20))})).To(Equal(accepted))
	r.Expect(r.trySend("q", sqs.SendMessageInput{MessageBody: new(strings.Repeat("x", 1<<20+1))})).To(Equal(invalidValue))
}

func TestSQS3AttributesAreLimitedAndCount(t *testing.T) {
	r := withQueue(t, settings{"MaximumMessageSize": "1024"})
	attributes := map[string]types.MessageAttributeValue{}
	for i := range 10 {
		attributes[fmt.Sprint("a", i)] = text("v") // 2 + 6 + 1 bytes
	}
	send := func(size int) string {
		return r.trySend("q", sqs.SendMessageInput{MessageBody: new(strings.Repeat("x", size)), MessageAttributes: attributes})
	}
	r.Expect(send(1024 - 90)).To(Equal(accepted))
	r.Expect(send(1024 - 89)).To(Equal(invalidValue))
	attributes["eleventh"] = text("v")
	r.Expect(send(1)).To(Equal(invalidValue))
}

func TestSQS4AllowedCharacters(t *testing.T) {
	r := withQueue(t, nil)
	r.send("q", "\t\r\n<é&😀>")
	r.Expect(r.bodies("q")).To(ConsistOf("\t\r\n<é&😀>"))
	for _, body := range []string{"\x00", "\x1f", "\uffff"} {
		r.Expect(r.trySend("q", sqs.SendMessageInput{MessageBody: &body})).To(Equal("400 InvalidMessageContents"))
	}
}

func TestSQS5ReceiveLimit(t *testing.T) {
	r := withQueue(t, nil)
	r.flood("q", 100)
	r.Expect(r.receiveUpTo("q", 0)).To(HaveLen(1))
	r.Expect(r.receive("q")).To(HaveLen(10))
	r.Expect(refusal(r.sqs.ReceiveMessage(ctx, &sqs.ReceiveMessageInput{QueueUrl: url("q"), MaxNumberOfMessages: 11}))).To(Equal(invalidValue))
	r.Expect(r.Choose(backend.Choices{ShortBatches: true})).To(Succeed())
	r.Expect(len(r.receive("q")) + len(r.receive("q")) + len(r.receive("q"))).To(BeNumerically("<", 30))
}

func TestSQS6EachReceiveCountsAndHasItsOwnHandle(t *testing.T) {
	r := withQueue(t, nil)
	id := r.send("q", "m")[0]
	first := r.receiveOne("q")
	r.wait(visibility - time.Millisecond)
	r.Expect(r.receive("q")).To(BeEmpty())
	r.wait(time.Millisecond)
	second := r.receiveOne("q")
	r.Expect([]string{*first.MessageId, *second.MessageId}).To(HaveEach(id))
	r.Expect(first.Attributes["ApproximateReceiveCount"] + second.Attributes["ApproximateReceiveCount"]).To(Equal("12"))
	r.Expect(*second.ReceiptHandle).NotTo(Equal(*first.ReceiptHandle))
}

func TestSQS7VisibilityChangeCountsFromTheCall(t *testing.T) {
	r := withQueue(t, nil)
	r.send("q", "m")
	m := r.receiveOne("q")
	r.wait(20 * time.Second)
	r.Expect(r.hide("q", m, 43_200)).To(Equal(invalidValue))
	r.Expect(r.hide("q", m, 100)).To(Equal(accepted))
	r.wait(99 * time.Second)
	r.Expect(r.receive("q")).To(BeEmpty())
	r.wait(time.Second)
	r.receiveOne("q")
	r.wait(visibility)
	r.receiveOne("q")
}

func TestSQS8OrderIsAChoice(t *testing.T) {
	order := func(c backend.Choices) string {
		r := withQueue(t, nil)
		r.flood("q", 10)
		r.Expect(r.Choose(c)).To(Succeed())
		return strings.Join(r.bodies("q"), "")
	}
	g := NewWithT(t)
	g.Expect(order(backend.Choices{})).To(Equal("0123456789"))
	g.Expect(order(backend.Choices{Reverse: true})).To(Equal("9876543210"))
	shuffle := backend.Choices{Shuffle: true}
	g.Expect(order(shuffle)).To(And(HaveLen(10), Not(Equal("0123456789")), Equal(order(shuffle))))
}

func TestSQS9LatestHandleOutlivesVisibility(t *testing.T) {
	r := withQueue(t, nil)
	r.send("q", "deleted", "hidden")
	messages := r.receive("q")
	r.wait(2 * visibility)
	r.Expect([]string{r.remove("q", messages[0]), r.hide("q", messages[1], 5)}).To(HaveEach(accepted))
	r.Expect(r.receive("q")).To(BeEmpty())
	r.wait(5 * time.Second)
	r.Expect(r.bodies("q")).To(ConsistOf("hidden"))
}

// bothReadings runs a test under a rule's default reading, and then under its other one.
func bothReadings(t *testing.T, rule string, setUp func(*testing.T) *rig, test func(r *rig, other bool)) {
	t.Run("default", func(t *testing.T) { test(setUp(t), false) })
	t.Run("alternative", func(t *testing.T) {
		r := setUp(t)
		r.alternative(rule)
		test(r, true)
	})
}

func TestSQS10SupersededHandle(t *testing.T) {
	bothReadings(t, "SQS-10", func(t *testing.T) *rig { return withQueue(t, nil) }, func(r *rig, deletes bool) {
		r.send("q", "m")
		stale := r.receiveOne("q")
		r.wait(visibility)
		r.receiveOne("q")
		r.Expect(r.remove("q", stale)).To(Equal(accepted))
		r.wait(visibility)
		r.Expect(len(r.receive("q")) == 0).To(Equal(deletes))
	})
}

func TestSQS11RepeatedAndMalformedDeletes(t *testing.T) {
	r := withQueue(t, nil)
	r.send("q", "m")
	m := r.receiveOne("q")
	r.Expect([]string{r.remove("q", m), r.remove("q", m)}).To(HaveEach(accepted))
	r.Expect(r.remove("q", types.Message{ReceiptHandle: new("nonsense")})).To(HaveSuffix("ReceiptHandleIsInvalid"))
}

func TestSQS16RetentionEndsEvenAMessageInFlight(t *testing.T) {
	r := withQueue(t, settings{"MessageRetentionPeriod": "60", "VisibilityTimeout": "600"})
	r.mapQueue("q", nil)
	r.send("q", "m")
	r.receiveOne("q")
	r.wait(time.Minute)
	r.Expect(r.attributes("q")).To(HaveKeyWithValue("ApproximateNumberOfMessagesNotVisible", "0"))
	r.Expect(r.told(ledger.Dropped)).To(ConsistOf("q SQS-16"))
}

func TestSQS18WholeBatchErrors(t *testing.T) {
	r := withQueue(t, nil)
	half := strings.Repeat("x", 1<<19)
	badID, sameID := batchOf("q", "a"), batchOf("q", "a", "b")
	badID.Entries[0].Id, sameID.Entries[1].Id = new("a:b"), new("0")
	for code, in := range map[string]*sqs.SendMessageBatchInput{
		"TooManyEntriesInBatchRequest": batchOf("q", strings.Split("abcdefghijk", "")...),
		"BatchRequestTooLong":          batchOf("q", half, half, "x"),
		"InvalidBatchEntryId":          badID, "BatchEntryIdsNotDistinct": sameID,
	} {
		r.Expect(refusal(r.sqs.SendMessageBatch(ctx, in))).To(Equal("400 AWS.SimpleQueueService." + code))
	}
	r.Expect(r.receive("q")).To(BeEmpty())
}

func TestSQS19EntriesFailSingly(t *testing.T) {
	r := withQueue(t, settings{"MaximumMessageSize": "1024"})
	sent := must(r.sqs.SendMessageBatch(ctx, batchOf("q", strings.Repeat("x", 1025), "fits")))
	r.Expect(sent.Successful).To(ConsistOf(HaveField("Id", new("1"))))
	r.Expect(sent.Failed).To(ConsistOf(And(HaveField("Id", new("0")), HaveField("Code", new("InvalidParameterValue")), HaveField("SenderFault", true))))

	handle := r.receiveOne("q").ReceiptHandle
	changed := must(r.sqs.ChangeMessageVisibilityBatch(ctx, &sqs.ChangeMessageVisibilityBatchInput{QueueUrl: url("q"), Entries: []types.ChangeMessageVisibilityBatchRequestEntry{
		{Id: new("good"), ReceiptHandle: handle, VisibilityTimeout: 1}, {Id: new("bad"), ReceiptHandle: new("nonsense")},
	}}))
	r.Expect(changed.Failed).To(ConsistOf(HaveField("Id", new("bad"))))
	r.wait(time.Second)
	deleted := must(r.sqs.DeleteMessageBatch(ctx, &sqs.DeleteMessageBatchInput{QueueUrl: url("q"), Entries: []types.DeleteMessageBatchRequestEntry{
		{Id: new("good"), ReceiptHandle: r.receiveOne("q").ReceiptHandle}, {Id: new("bad"), ReceiptHandle: new("nonsense")},
	}}))
	r.Expect(deleted.Failed).To(ConsistOf(HaveField("Code", new("ReceiptHandleIsInvalid"))))
	r.wait(visibility)
	r.Expect(r.receive("q")).To(BeEmpty())
}

func TestSQS19ABatchWithNoFailuresHasNoFailedList(t *testing.T) {
	r := withQueue(t, nil)
	sent := must(r.sqs.SendMessageBatch(ctx, batchOf("q", "a", "b")))
	r.Expect(sent.Successful).To(HaveLen(2))
	r.Expect(sent.Failed).To(BeNil())
}

func TestSQS20SQS21Digests(t *testing.T) {
	r := withQueue(t, nil)
	sent := must(r.sqs.SendMessage(ctx, &sqs.SendMessageInput{QueueUrl: url("q"), MessageBody: new("test"), MessageAttributes: map[string]types.MessageAttributeValue{
		"Foo": text("Bar"), "Raw": {DataType: new("Binary"), BinaryValue: []byte{0, 255}},
	}}))
	m := must(r.sqs.ReceiveMessage(ctx, &sqs.ReceiveMessageInput{QueueUrl: url("q"), MessageAttributeNames: []string{"Fo.*"}})).Messages[0]
	r.Expect([]string{*sent.MD5OfMessageBody, *m.MD5OfBody}).To(HaveEach("098f6bcd4621d373cade4e832627b4f6"))
	r.Expect(*m.MD5OfMessageAttributes).To(Equal("ae7155c6026991b6d54b11589678bf9c"))
	r.Expect(m.Attributes).To(BeEmpty())
	r.wait(visibility)
	m = r.receiveOne("q")
	r.Expect(m.MD5OfMessageAttributes).To(Equal(sent.MD5OfMessageAttributes))
	r.Expect(m.MessageAttributes["Raw"].BinaryValue).To(Equal([]byte{0, 255}))
}

func TestSQS22ErrorsHaveBothCodes(t *testing.T) {
	r := newRig(t)
	output, err := r.sqs.GetQueueUrl(ctx, &sqs.GetQueueUrlInput{QueueName: new("missing")})
	r.Expect(refusal(output, err)).To(Equal("400 AWS.SimpleQueueService.NonExistentQueue"))
	_, typed := errors.AsType[*types.QueueDoesNotExist](err)
	r.Expect(typed).To(BeTrue())
}

func TestSQS23GroupsBlockNothingOnAStandardQueue(t *testing.T) {
	r := withQueue(t, nil)
	r.sendGrouped("q", "a1", "a2")
	r.Expect(r.receiveUpTo("q", 1)[0].Attributes).To(HaveKeyWithValue("MessageGroupId", "a"))
	r.Expect(r.bodies("q")).To(ConsistOf("a2"))
}
