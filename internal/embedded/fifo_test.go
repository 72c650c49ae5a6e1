package embedded_test

import (
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"
	. "github.com/onsi/gomega"
)

const fifo = "q.fifo"

func withFIFO(t *testing.T) *rig {
	r := newRig(t)
	r.fifo(fifo, nil)
	return r
}

func (r *rig) sendOnce(body, group, id string) *sqs.SendMessageOutput {
	return must(r.sqs.SendMessage(ctx, &sqs.SendMessageInput{QueueUrl: url(fifo), MessageBody: &body, MessageGroupId: &group, MessageDeduplicationId: &id}))
}

func TestFIFO1NeedsAGroupAndADeduplicationID(t *testing.T) {
	r := withFIFO(t)
	r.Expect(r.trySend(fifo, sqs.SendMessageInput{MessageBody: new("m")})).To(Equal("400 MissingParameter"))
	batch := batchOf(fifo, "grouped", "not")
	batch.Entries[0].MessageGroupId = new("g")
	r.Expect(refusal(r.sqs.SendMessageBatch(ctx, batch))).To(Equal(invalidValue))
	r.set(fifo, settings{"ContentBasedDeduplication": "false"})
	r.Expect(r.trySend(fifo, sqs.SendMessageInput{MessageBody: new("m"), MessageGroupId: new("g")})).To(Equal(invalidValue))
	r.Expect(r.receive(fifo)).To(BeEmpty())
}

func TestFIFO2NoDelayForOneMessage(t *testing.T) {
	r := withFIFO(t)
	r.Expect(r.trySend(fifo, sqs.SendMessageInput{MessageBody: new("m"), MessageGroupId: new("g"), DelaySeconds: 2})).To(Equal(invalidValue))
}

func TestFIFO3FIFO6DuplicateGetsTheOriginalsAnswerForFiveMinutes(t *testing.T) {
	r := withFIFO(t)
	original := r.sendOnce("first", "g", "id")
	r.remove(fifo, r.receiveOne(fifo))
	r.wait(5*time.Minute - time.Second)
	r.Expect(r.sendOnce("second", "g", "id")).To(And(HaveField("MessageId", original.MessageId), HaveField("SequenceNumber", original.SequenceNumber)))
	r.Expect(r.receive(fifo)).To(BeEmpty())
	r.wait(time.Second)
	r.sendOnce("third", "g", "id")
	r.Expect(r.bodies(fifo)).To(ConsistOf("third"))
}

func TestFIFO4ContentDeduplication(t *testing.T) {
	r := withFIFO(t)
	r.sendGrouped(fifo, "abc", "abc")
	r.sendOnce("abc", "a", "explicit")
	r.Expect(r.receive(fifo)).To(HaveExactElements(
		HaveField("Attributes", HaveKeyWithValue("MessageDeduplicationId", "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad")),
		HaveField("Attributes", HaveKeyWithValue("MessageDeduplicationId", "explicit")),
	))
}

func TestFIFO5DeduplicationScope(t *testing.T) {
	for scope, want := range map[string]int{"queue": 1, "messageGroup": 2} {
		r := withFIFO(t)
		r.set(fifo, settings{"DeduplicationScope": scope})
		r.sendOnce("m", "a", "id")
		r.sendOnce("m", "b", "id")
		r.Expect(r.receive(fifo)).To(HaveLen(want), scope)
	}
}

func TestFIFO7ReceiveFillsFromOneGroupFirst(t *testing.T) {
	r := withFIFO(t)
	r.sendGrouped(fifo, "a1", "b1", "a2", "b2")
	r.Expect(r.bodies(fifo)).To(Equal([]string{"a1", "a2", "b1", "b2"}))
}

func TestFIFO8MessageInFlightBlocksItsGroup(t *testing.T) {
	r := withFIFO(t)
	r.sendGrouped(fifo, "a1", "a2", "a3", "b1")
	taken := r.receiveUpTo(fifo, 2)
	r.remove(fifo, taken[0])
	r.Expect(r.bodies(fifo)).To(ConsistOf("b1"))
	r.remove(fifo, taken[1])
	r.Expect(r.bodies(fifo)).To(ConsistOf("a3"))
}

func TestFIFO9ReceiveStopsAtTheFirstHiddenMessage(t *testing.T) {
	r := withFIFO(t)
	r.sendGrouped(fifo, "a1", "a2", "a3")
	r.hide(fifo, r.receive(fifo)[1], 600)
	r.wait(visibility)
	r.Expect(r.bodies(fifo)).To(ConsistOf("a1"))
}

func TestFIFO10HandlesExpire(t *testing.T) {
	r := withFIFO(t)
	r.sendGrouped(fifo, "a1")
	stale := r.receiveOne(fifo)
	r.wait(visibility + time.Second)
	r.Expect(r.remove(fifo, stale)).To(Equal(invalidValue))
	fresh := r.receiveOne(fifo)
	r.Expect([]string{r.remove(fifo, stale), r.hide(fifo, stale, 0)}).To(HaveEach(invalidValue))
	r.Expect(r.receive(fifo)).To(BeEmpty())
	r.Expect(r.remove(fifo, fresh)).To(Equal(accepted))
}

func TestFIFO11ReceiveAttemptRepeats(t *testing.T) {
	r := withFIFO(t)
	r.sendGrouped(fifo, "a1")
	attempt := &sqs.ReceiveMessageInput{QueueUrl: url(fifo), ReceiveRequestAttemptId: new("try")}
	first := must(r.sqs.ReceiveMessage(ctx, attempt)).Messages
	r.Expect(must(r.sqs.ReceiveMessage(ctx, attempt)).Messages).To(Equal([]types.Message{first[0]}))
	r.remove(fifo, first[0])
	r.Expect(refusal(r.sqs.ReceiveMessage(ctx, attempt))).To(Equal(invalidValue))
}

func TestFIFO12FIFO13DeadLetterFreesTheGroup(t *testing.T) {
	r := withFIFO(t)
	r.fifo("dlq.fifo", nil)
	r.set(fifo, redriveTo("dlq.fifo", 1))
	ids := r.sendGrouped(fifo, "a1", "a2")
	r.receiveUpTo(fifo, 1)
	r.wait(visibility)
	r.Expect(r.bodies(fifo)).To(ConsistOf("a2"))
	r.Expect(r.receiveOne("dlq.fifo").Attributes).To(And(HaveKeyWithValue("MessageGroupId", "a"), HaveKeyWithValue("MessageDeduplicationId", ids[0])))
}

func TestFIFO14PurgeForgetsDeduplicationIDs(t *testing.T) {
	r := withFIFO(t)
	r.sendOnce("first", "g", "id")
	purge := &sqs.PurgeQueueInput{QueueUrl: url(fifo)}
	must(r.sqs.PurgeQueue(ctx, purge))
	r.sendOnce("second", "g", "id")
	r.Expect(refusal(r.sqs.PurgeQueue(ctx, purge))).To(Equal("403 AWS.SimpleQueueService.PurgeQueueInProgress"))
	r.Expect(r.bodies(fifo)).To(ConsistOf("second"))
}
