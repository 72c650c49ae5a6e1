package embedded_test

import (
	"cmp"
	"strconv"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"
	. "github.com/onsi/gomega"

	"github.com/aftermath/aftermath/ledger"
)

func withDLQ(t *testing.T) *rig {
	r := newRig(t)
	r.queue("dlq", nil)
	r.queue("q", redriveTo("dlq", 1))
	return r
}

// exhaust dead-letters what a queue with a maxReceiveCount of 1 holds.
func (r *rig) exhaust(queue string) {
	r.receive(queue)
	r.wait(visibility)
	r.ExpectWithOffset(1, r.receive(queue)).To(BeEmpty())
}

func (r *rig) move(in sqs.StartMessageMoveTaskInput) string {
	in.SourceArn = cmp.Or(in.SourceArn, new(queueARN("dlq")))
	return refusal(r.sqs.StartMessageMoveTask(ctx, &in))
}

func (r *rig) moveTask() types.ListMessageMoveTasksResultEntry {
	return must(r.sqs.ListMessageMoveTasks(ctx, &sqs.ListMessageMoveTasksInput{SourceArn: new(queueARN("dlq"))})).Results[0]
}

func TestSQS12ExactlyMaxReceiveCountDeliveries(t *testing.T) {
	r := withDLQ(t)
	r.set("q", redriveTo("dlq", 3))
	r.mapQueue("q", nil)
	r.send("q", "m")
	r.Expect(r.failAll()).To(Equal([]time.Duration{0, visibility, 2 * visibility}))
	r.Expect(r.told(ledger.Captured)).To(ConsistOf("dlq SQS-12"))
	r.Expect(r.Inventory(ctx)).To(ConsistOf(And(HaveField("Place", "dlq"), HaveField("Function", "fn"), HaveField("Quarantined", true))))
}

func TestSQS13MoveNeedsAReceive(t *testing.T) {
	bothReadings(t, "SQS-13", withDLQ, func(r *rig, movesByItself bool) {
		r.send("q", "m")
		r.receiveOne("q")
		r.wait(time.Hour)
		r.Expect(len(r.receive("dlq")) == 1).To(Equal(movesByItself))
	})
}

func TestSQS14DeadLetterKeepsItsIdentity(t *testing.T) {
	r := withDLQ(t)
	sent := must(r.sqs.SendMessage(ctx, &sqs.SendMessageInput{QueueUrl: url("q"), MessageBody: new("m"), MessageAttributes: map[string]types.MessageAttributeValue{"k": text("v")}}))
	r.exhaust("q")
	m := r.receiveOne("dlq")
	r.Expect([]string{*m.MessageId, *m.Body, stringValues(m)["k"]}).To(Equal([]string{*sent.MessageId, "m", "v"}))
	r.Expect(m.Attributes).To(And(HaveKeyWithValue("ApproximateReceiveCount", "2"), HaveKeyWithValue("DeadLetterQueueSourceArn", queueARN("q"))))
}

func TestSQS15RetentionInTheDLQ(t *testing.T) {
	r := withDLQ(t)
	short := settings{"MessageRetentionPeriod": "60"}
	r.set("dlq", short)
	r.fifo("dlq.fifo", short)
	r.fifo("q.fifo", redriveTo("dlq.fifo", 1))
	r.send("q", "standard")
	r.sendGrouped("q.fifo", "fifo")
	r.receive("q.fifo")
	r.exhaust("q")
	r.receive("q.fifo")
	r.wait(45 * time.Second)
	r.Expect(r.receive("dlq")).To(BeEmpty())
	r.Expect(r.receiveOne("dlq.fifo").Attributes).To(HaveKeyWithValue("SentTimestamp", strconv.FormatInt(start.UnixMilli(), 10)))
}

func TestSQS17DLQHasTheSourcesType(t *testing.T) {
	r := withDLQ(t)
	r.fifo("q.fifo", nil)
	r.Expect([]string{r.set("q.fifo", redriveTo("dlq", 1)), r.set("q", redriveTo("q.fifo", 1)), r.set("q", redriveTo("missing", 1))}).To(HaveEach(invalidValue))
}

func TestSQS24SQS25MovedMessagesReturnToTheirSourceAsNew(t *testing.T) {
	r := withDLQ(t)
	r.queue("second", redriveTo("dlq", 1))
	old := r.send("q", "one")[0]
	r.send("second", "two")
	r.exhaust("q")
	r.exhaust("second")
	r.Expect(r.move(sqs.StartMessageMoveTaskInput{MaxNumberOfMessagesPerSecond: new(int32(501))})).To(Equal(invalidValue))
	r.Expect(r.move(sqs.StartMessageMoveTaskInput{})).To(Equal(accepted))
	r.wait(time.Second)
	r.Expect(r.bodies("second")).To(ConsistOf("two"))
	m := r.receiveOne("q")
	r.Expect(*m.MessageId).NotTo(Equal(old))
	r.Expect(m.Attributes).To(And(HaveKeyWithValue("ApproximateReceiveCount", "1"), HaveKeyWithValue("SentTimestamp", strconv.FormatInt(r.clock.Now().UnixMilli(), 10))))
	r.Expect(r.moveTask()).To(And(HaveField("Status", new("COMPLETED")), HaveField("ApproximateNumberOfMessagesMoved", int64(2))))
}

func TestSQS26MoveTaskErrors(t *testing.T) {
	r := withDLQ(t)
	r.Expect(r.move(sqs.StartMessageMoveTaskInput{SourceArn: new(queueARN("q"))})).To(Equal(invalidValue))
	r.Expect(r.move(sqs.StartMessageMoveTaskInput{DestinationArn: new(queueARN("missing"))})).To(Equal("404 ResourceNotFoundException"))
	r.Expect(r.move(sqs.StartMessageMoveTaskInput{})).To(Equal(accepted))
	r.Expect(r.move(sqs.StartMessageMoveTaskInput{})).To(Equal(invalidValue))
}

func TestSQS27CancelLosesNothing(t *testing.T) {
	r := withDLQ(t)
	r.flood("dlq", 10)
	r.move(sqs.StartMessageMoveTaskInput{DestinationArn: new(queueARN("q")), MaxNumberOfMessagesPerSecond: new(int32(1))})
	r.wait(2 * time.Second)
	cancelled := must(r.sqs.CancelMessageMoveTask(ctx, &sqs.CancelMessageMoveTaskInput{TaskHandle: r.moveTask().TaskHandle}))
	r.Expect(cancelled.ApproximateNumberOfMessagesMoved).To(BeEquivalentTo(2))
	r.Expect(r.moveTask()).To(And(HaveField("Status", new("CANCELLING")), HaveField("TaskHandle", BeNil())))
	r.wait(20 * time.Second)
	r.Expect(*r.moveTask().Status).To(Equal("CANCELLED"))
	r.Expect(r.bodies("q")).To(Equal([]string{"0", "1", "2"}))
	r.Expect(r.bodies("dlq")).To(HaveLen(7))
}

func TestSQS28MessageSentStraightToTheDLQHasNoSource(t *testing.T) {
	r := withDLQ(t)
	r.send("dlq", "parked")
	r.send("q", "failed")
	r.exhaust("q")
	r.move(sqs.StartMessageMoveTaskInput{})
	r.wait(time.Second)
	r.Expect(r.moveTask()).To(And(HaveField("Status", new("FAILED")), HaveField("FailureReason", new("CouldNotDetermineMessageSource"))))
	r.Expect(r.bodies("q")).To(ConsistOf("failed"))
	r.move(sqs.StartMessageMoveTaskInput{DestinationArn: new(queueARN("q"))})
	r.wait(time.Second)
	r.Expect(r.bodies("q")).To(ConsistOf("parked"))
}

func TestSQS29DenyAllStopsMoves(t *testing.T) {
	r := withDLQ(t)
	r.set("dlq", settings{"RedriveAllowPolicy": `{"redrivePermission":"denyAll"}`})
	r.send("q", "m")
	for range 3 {
		r.receiveOne("q")
		r.wait(visibility)
	}
	r.set("dlq", settings{"RedriveAllowPolicy": `{"redrivePermission":"allowAll"}`})
	r.Expect(r.receive("q")).To(BeEmpty())
	r.receiveOne("dlq")
}

func TestRedriveHandsWorkBackUnderANewID(t *testing.T) {
	r := withDLQ(t)
	r.mapQueue("q", nil)
	old := r.send("q", "m")[0]
	r.failAll()
	held := must(r.Inventory(ctx))
	ids := must(r.Redrive(ctx, held))
	r.Expect(ids).NotTo(ContainElement(old))
	r.Expect(r.next().Messages).To(ConsistOf(And(HaveField("ID", ids[0]), HaveField("Origin", old), HaveField("ReceiveCount", 1))))
	r.Expect(r.Redrive(ctx, held)).Error().To(MatchError(ContainSubstring("no longer there")))
}
