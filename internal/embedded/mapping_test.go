package embedded_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-lambda-go/events"
	"github.com/aws/aws-sdk-go-v2/service/lambda"
	"github.com/aws/aws-sdk-go-v2/service/lambda/types"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	sqstypes "github.com/aws/aws-sdk-go-v2/service/sqs/types"
	. "github.com/onsi/gomega"

	"github.com/aftermath/aftermath/internal/backend"
	"github.com/aftermath/aftermath/internal/embedded"
	"github.com/aftermath/aftermath/ledger"
	"github.com/aftermath/aftermath/stack"
)

const invalidForLambda = "400 InvalidParameterValueException"

type mappingInput = lambda.CreateEventSourceMappingInput

var partial = &mappingInput{FunctionResponseTypes: []types.FunctionResponseType{"ReportBatchItemFailures"}}

func batching(size, window int32) *mappingInput {
	return &mappingInput{BatchSize: &size, MaximumBatchingWindowInSeconds: &window}
}

func (r *rig) tryMapping(queue string, options *mappingInput) (*lambda.CreateEventSourceMappingOutput, error) {
	var in mappingInput
	if options != nil {
		in = *options
	}
	in.FunctionName, in.EventSourceArn = new("fn"), new(queueARN(queue))
	return r.lambda.CreateEventSourceMapping(ctx, &in)
}

func (r *rig) mapQueue(queue string, options *mappingInput) (uuid *string) {
	return must(r.tryMapping(queue, options)).UUID
}

func withMapping(t *testing.T, options *mappingInput) *rig {
	r := withQueue(t, nil)
	r.mapQueue("q", options)
	return r
}

func naming(ids ...string) string {
	var response events.SQSEventResponse
	for _, id := range ids {
		response.BatchItemFailures = append(response.BatchItemFailures, events.SQSBatchItemFailure{ItemIdentifier: id})
	}
	return string(must(json.Marshal(response)))
}

func TestESM1ESM2ESM3RecordShape(t *testing.T) {
	r := withMapping(t, nil)
	id := r.send("q", "test")[0]
	r.trySend("q", sqs.SendMessageInput{MessageBody: new("m"), MessageAttributes: map[string]sqstypes.MessageAttributeValue{"Foo": text("Bar")}})
	records := parse(string(r.next().Payload))["Records"].([]any)
	bare, attributed := records[0].(map[string]any), records[1].(map[string]any)
	r.Expect(json.Marshal(bare)).To(MatchJSON(fmt.Sprintf(`{
		"messageId": %q, "receiptHandle": %q, "body": "test", "md5OfBody": "098f6bcd4621d373cade4e832627b4f6", "messageAttributes": {},
		"attributes": {"ApproximateReceiveCount": "1", "SenderId": "AIDAAFTERMATHSENDER00", "SentTimestamp": "%[3]d", "ApproximateFirstReceiveTimestamp": "%[3]d"},
		"eventSource": "aws:sqs", "eventSourceARN": %[4]q, "awsRegion": "us-east-1"}`, id, bare["receiptHandle"], start.UnixMilli(), queueARN("q"))))
	r.Expect(json.Marshal(attributed["messageAttributes"])).To(MatchJSON(`{"Foo":{"stringValue":"Bar","stringListValues":[],"binaryListValues":[],"dataType":"String"}}`))

	r.fifo(fifo, nil)
	r.mapQueue(fifo, nil)
	r.sendOnce("m", "g", "d")
	var event events.SQSEvent
	r.Expect(json.Unmarshal(r.next().Payload, &event)).To(Succeed())
	r.Expect(event.Records[0].Attributes).To(And(HaveKey("SequenceNumber"), HaveKeyWithValue("MessageGroupId", "g"), HaveKeyWithValue("MessageDeduplicationId", "d")))
}

func TestESM4ESM5BatchSettings(t *testing.T) {
	r := withFIFO(t)
	r.queue("q", nil)
	r.Expect([]string{refusal(r.tryMapping("q", batching(11, 0))), refusal(r.tryMapping(fifo, batching(10, 1)))}).To(HaveEach(invalidForLambda))
	r.Expect([]string{refusal(r.tryMapping("q", batching(10_001, 1))), refusal(r.tryMapping("q", batching(10, 301)))}).To(HaveEach("400 ValidationException"))
	r.Expect(r.tryMapping("q", nil)).To(And(HaveField("BatchSize", new(int32(10))), HaveField("MaximumBatchingWindowInSeconds", new(int32(0)))))
	r.Expect(refusal(r.tryMapping("q", nil))).To(Equal("409 ResourceConflictException"))
}

func TestESM6BatchClosesAtSizeWindowOrBytes(t *testing.T) {
	r := withMapping(t, batching(20, 5))
	r.flood("q", 25)
	r.Expect(r.next().Messages).To(HaveLen(20))
	r.Expect(r.elapsed()).To(BeZero())
	r.Expect(r.next().Messages).To(HaveLen(5))
	r.Expect(r.elapsed()).To(Equal(5 * time.Second))
	r.send("q", slices.Repeat([]string{strings.Repeat("x", 1<<20)}, 6)...)
	r.Expect(r.next().Messages).To(HaveLen(5))
	r.Expect(r.elapsed()).To(Equal(5 * time.Second))
}

func TestESM7WindowMayLastTwentySeconds(t *testing.T) {
	bothReadings(t, "ESM-7", func(t *testing.T) *rig { return withMapping(t, batching(10, 1)) }, func(r *rig, slow bool) {
		r.send("q", "m")
		r.next()
		r.Expect(r.elapsed()).To(Equal(map[bool]time.Duration{false: time.Second, true: 20 * time.Second}[slow]))
	})
}

func TestESM7SQS8ShortBatchesAndDuplicates(t *testing.T) {
	r := withMapping(t, nil)
	r.Expect(r.Choose(backend.Choices{MaxBatch: 2})).To(Succeed())
	ids := r.send("q", "a", "b")
	r.send("q", "c")
	inv := r.next()
	r.Expect(r.Repeat(ctx, inv, 1, start.Add(time.Minute))).To(Succeed())
	r.Expect(r.succeed(inv, "null")).To(Equal([]bool{false, false}))
	r.succeed(r.next(), "null")
	r.Expect(r.next().Messages).To(ConsistOf(And(HaveField("ID", ids[1]), HaveField("ReceiveCount", 2))))
	r.Expect(r.elapsed()).To(Equal(time.Minute))
}

func TestESM8FailedBatchReturnsWhenVisibilityEnds(t *testing.T) {
	r := withMapping(t, nil)
	r.send("q", "a", "b")
	r.Expect(r.fail(r.next())).To(Equal([]bool{true, true}))
	again := r.next()
	r.Expect(r.elapsed()).To(Equal(visibility))
	r.Expect(r.succeed(again, "null")).To(Equal([]bool{false, false}))
	r.Expect(r.Inventory(ctx)).To(BeEmpty())
}

// kept answers a batch of two, where the response may call the first message FIRST.
func (r *rig) kept(response string) []bool {
	ids := r.send("q", "a", "b")
	return r.succeed(r.next(), strings.ReplaceAll(response, "FIRST", ids[0]))
}

func TestESM9ResponseIsIgnoredWithoutTheSetting(t *testing.T) {
	r := withMapping(t, nil)
	r.Expect(r.kept(naming("FIRST"))).To(Equal([]bool{false, false}))
}

func TestESM10NamedMessagesAreKept(t *testing.T) {
	r := withMapping(t, partial)
	r.Expect(r.kept(naming("FIRST"))).To(Equal([]bool{true, false}))
	r.Expect(bodiesOf(r.next())).To(ConsistOf("a"))
}

func TestESM11CompleteSuccess(t *testing.T) {
	r := withMapping(t, partial)
	r.alternative("ESM-13")
	for _, response := range []string{`{"batchItemFailures":[]}`, `{"batchItemFailures":null}`, `{}`, `null`} {
		r.Expect(r.kept(response)).To(HaveEach(false), response)
	}
}

func TestESM12CompleteFailure(t *testing.T) {
	r := withMapping(t, partial)
	for _, response := range []string{
		`{"batch`, naming(""), naming("FIRST", "unknown"), `{"batchItemFailures":[{"itemIdentifier":null}]}`, `{"batchItemFailures":[{"foo":"FIRST"}]}`,
	} {
		r.Expect(r.kept(response)).To(HaveEach(true), response)
	}
}

func TestESM13OddResponses(t *testing.T) {
	bothReadings(t, "ESM-13", func(t *testing.T) *rig { return withMapping(t, partial) }, func(r *rig, fails bool) {
		for _, response := range []string{`{"statusCode":200}`, `{"BatchItemFailures":[{"ItemIdentifier":"FIRST"}]}`, `"ok"`, `[]`, ``} {
			r.Expect(r.kept(response)).To(HaveEach(fails), response)
		}
	})
}

func withMappedFIFO(t *testing.T) *rig {
	r := withFIFO(t)
	r.mapQueue(fifo, partial)
	return r
}

func TestESM14ESM15FollowersOfAFIFOFailure(t *testing.T) {
	bothReadings(t, "ESM-15", withMappedFIFO, func(r *rig, kept bool) {
		ids := r.sendGrouped(fifo, "a1", "a2", "a3", "b1")
		r.Expect(r.succeed(r.next(), naming(ids[1]))).To(Equal([]bool{false, true, kept, false}))
	})
}

func TestESM16UntriedFollowersReachTheDLQ(t *testing.T) {
	r := withMappedFIFO(t)
	r.fifo("dlq.fifo", nil)
	r.set(fifo, redriveTo("dlq.fifo", 2))
	ids := r.sendGrouped(fifo, "a poison", "a follower")
	for range 2 {
		r.succeed(r.next(), naming(ids...))
	}
	r.Expect(r.next()).To(BeNil())
	r.Expect(r.bodies("dlq.fifo")).To(Equal([]string{"a poison", "a follower"}))
}

func TestESM17OneInvocationForEachGroup(t *testing.T) {
	r := withFIFO(t)
	r.mapQueue(fifo, batching(1, 0))
	r.sendGrouped(fifo, "a1", "a2", "b1", "b2")
	running := r.startAll(time.Second)
	r.Expect(bodiesOf(running...)).To(Equal([]string{"a1", "b1"}))
	r.fail(running[0])
	r.Expect(bodiesOf(r.next())).To(ConsistOf("a1"))
}

func TestESM18UnmatchedMessagesAreDeleted(t *testing.T) {
	filters := func(patterns ...string) *mappingInput {
		criteria := &types.FilterCriteria{}
		for _, p := range patterns {
			criteria.Filters = append(criteria.Filters, types.Filter{Pattern: &p})
		}
		return &mappingInput{FilterCriteria: criteria}
	}
	r := withQueue(t, nil)
	r.Expect(refusal(r.tryMapping("q", filters(slices.Repeat([]string{`{"body":["x"]}`}, 6)...)))).To(Equal(invalidForLambda))
	r.Expect(refusal(r.tryMapping("q", filters(`{"body":"x"}`)))).To(Equal(invalidForLambda))
	r.mapQueue("q", filters(`{"body":{"n":[1]}}`, `{"body":{"n":[{"exists":false}]}}`))
	r.send("q", `{"n":1}`, `{"n":2}`, `plain`, `{}`)
	inv := r.next()
	r.Expect(bodiesOf(inv)).To(Equal([]string{`{"n":1}`, `{}`}))
	r.succeed(inv, "null")
	r.Expect(r.told(ledger.Unmatched)).To(Equal([]string{"q ESM-18", "q ESM-18"}))
	r.Expect(r.Inventory(ctx)).To(BeEmpty())
}

func TestESM19ScalingStartsAtFive(t *testing.T) {
	r := withMapping(t, batching(1, 0))
	r.set("q", settings{"VisibilityTimeout": "900"})
	r.flood("q", 400)
	r.Expect(r.startAll(0)).To(HaveLen(5))
	r.Expect(r.startAll(time.Minute)).To(HaveLen(300))
}

func TestESM20ErrorsShrinkPollingUnlessResponsesArePartial(t *testing.T) {
	for options, want := range map[*mappingInput]int{nil: 2, partial: 5} {
		r := withMapping(t, options)
		r.flood("q", 200)
		for _, inv := range r.startAll(0) {
			r.fail(inv)
		}
		r.Expect(r.startAll(0)).To(HaveLen(want))
	}
}

func TestESM21PaceOfThrottledRetries(t *testing.T) {
	bothReadings(t, "ESM-21", func(t *testing.T) *rig { return withMapping(t, nil) }, func(r *rig, waits bool) {
		r.send("q", "m")
		must(r.Finish(ctx, r.next(), backend.Result{Ending: ledger.Throttled}))
		count := r.next().Messages[0].ReceiveCount
		r.Expect(fmt.Sprint(r.elapsed(), count)).To(Equal(map[bool]string{false: "1s 1", true: "30s 2"}[waits]))
	})
}

func TestESM22CONC5ThrottledMessageReachesTheDLQWithoutRunning(t *testing.T) {
	bothReadings(t, "CONC-5", withDLQ, func(r *rig, stopsPolling bool) {
		r.mapQueue("q", nil)
		r.reserve("fn", 0)
		r.send("q", "m")
		r.Expect(r.next()).To(BeNil())
		if stopsPolling {
			r.Expect(r.bodies("q")).To(ConsistOf("m"))
			return
		}
		r.Expect(r.told(ledger.Captured)).To(ConsistOf("dlq ESM-22"))
	})
}

func TestESM23MaximumConcurrency(t *testing.T) {
	capped := func(n int32) *mappingInput {
		return &mappingInput{ScalingConfig: &types.ScalingConfig{MaximumConcurrency: &n}}
	}
	r := withQueue(t, nil)
	r.Expect(refusal(r.tryMapping("q", capped(1)))).To(Equal("400 ValidationException"))
	r.mapQueue("q", capped(3))
	r.flood("q", 100)
	r.Expect(r.startAll(10 * time.Second)).To(HaveLen(3))
	r.Expect(r.measured("Throttles", "fn")).To(BeEmpty())
}

func TestESM24TimeoutIsCheckedOnlyWhenTheMappingChanges(t *testing.T) {
	r := withQueue(t, nil)
	uuid := r.mapQueue("q", nil)
	r.Expect(r.set("q", settings{"VisibilityTimeout": "2"})).To(Equal(accepted))
	r.Expect(refusal(r.lambda.UpdateEventSourceMapping(ctx, &lambda.UpdateEventSourceMappingInput{UUID: uuid, BatchSize: new(int32(5))}))).To(Equal(invalidForLambda))
}

func TestESM26WindowMayExtendVisibility(t *testing.T) {
	bothReadings(t, "ESM-26", func(t *testing.T) *rig { return withMapping(t, batching(1, 40)) }, func(r *rig, extends bool) {
		r.send("q", "m")
		r.fail(r.next())
		r.next()
		r.Expect(r.elapsed()).To(Equal(map[bool]time.Duration{false: visibility, true: 73 * time.Second}[extends]))
	})
}

func TestESM27AsyncSettingsDoNothingForAQueue(t *testing.T) {
	r := withCapture(t, stack.Async{DeadLetter: to("dlq"), OnFailure: to("records")})
	r.queue("q", nil)
	r.mapQueue("q", nil)
	r.send("q", "m")
	for range 5 {
		r.fail(r.next())
	}
	r.Expect(append(r.bodies("dlq"), r.bodies("records")...)).To(BeEmpty())
}

func TestESM28DeniedMappingIsRefused(t *testing.T) {
	_, err := embedded.New().Deploy(ctx, stack.Stack{
		Queues: []stack.Queue{{Resource: resource("q")}}, Functions: []stack.Function{function("fn")},
		Mappings: []stack.Mapping{{Resource: resource("poll"), Queue: "q", Function: "fn", Denied: true}},
	}, backend.Setup{Clock: backend.NewClock(start)})
	NewWithT(t).Expect(err).To(MatchError(HavePrefix("mapping poll: AWS refuses it, since the role of fn may not receive from q")))
}

func TestESM29DisabledMappingInvokesNothing(t *testing.T) {
	r := withQueue(t, nil)
	uuid := r.mapQueue("q", &mappingInput{Enabled: new(false)})
	r.send("q", "m")
	r.Expect(r.next()).To(BeNil())
	must(r.lambda.UpdateEventSourceMapping(ctx, &lambda.UpdateEventSourceMappingInput{UUID: uuid, Enabled: new(true)}))
	r.Expect(r.next().Messages).To(ConsistOf(HaveField("ReceiveCount", 1)))
}
