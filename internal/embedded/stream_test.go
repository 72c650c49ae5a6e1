package embedded_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-lambda-go/events"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	. "github.com/onsi/gomega"

	"github.com/aftermath/aftermath/internal/backend"
	"github.com/aftermath/aftermath/internal/dynamo"
	"github.com/aftermath/aftermath/internal/embedded"
	"github.com/aftermath/aftermath/ledger"
	"github.com/aftermath/aftermath/stack"
)

const day = 24 * time.Hour

var toFailed = stack.Destination{To: "failed"}

// streamStack has "fn" read the Kinesis stream "clicks", or the table "rows" if the mapping says so.
func streamStack(m stack.StreamMapping) stack.Stack {
	m.Function = "fn"
	if m.Stream == "" {
		m.Stream = "clicks"
	}
	return stack.Stack{
		Functions: []stack.Function{function("fn"), function("other")},
		Streams:   []stack.Stream{{Resource: resource("clicks"), Shards: 1}},
		Tables: []stack.Table{{
			Resource: resource("rows"), Key: stack.Key{Partition: stack.Attribute{Name: "id", Type: "S"}},
			StreamView: "NEW_AND_OLD_IMAGES", TTLAttribute: "until",
		}},
		Queues:         []stack.Queue{{Resource: resource("failed"), Visibility: visibility, Retention: 14 * day}},
		Buckets:        []stack.Bucket{{Resource: resource("kept")}},
		StreamMappings: []stack.StreamMapping{m},
	}
}

func onStream(t testing.TB, m stack.StreamMapping, bodies ...string) *rig {
	r := deploy(t, streamStack(m))
	r.putRecords(bodies...)
	return r
}

// putRecords takes each body's first letter as its partition key.
func (r *rig) putRecords(bodies ...string) {
	for _, body := range bodies {
		must(r.Send(ctx, []backend.Submission{{To: "clicks", Body: body, Group: body[:1]}}))
	}
}

func (r *rig) tables(s stack.Stack) *dynamo.Store {
	store := dynamo.New(s.Tables, r.clock.Now)
	store.Listen(r.Deployment)
	return store
}

func dataOf(inv *backend.Invocation) (bodies []string) {
	var event events.KinesisEvent
	must(0, json.Unmarshal(inv.Payload, &event))
	for _, record := range event.Records {
		bodies = append(bodies, string(record.Kinesis.Data))
	}
	return bodies
}

func namingRecords(inv *backend.Invocation, positions ...int) string {
	var failures []string
	for _, i := range positions {
		failures = append(failures, fmt.Sprintf(`{"itemIdentifier":%q}`, inv.Messages[i].ID))
	}
	return `{"batchItemFailures":[` + strings.Join(failures, ",") + "]}"
}

// handle fails each batch that holds "x", by naming it or by raising, and returns the batches, as in "abx x".
func (r *rig) handle(naming bool) string {
	var batches []string
	for inv := r.next(); inv != nil; inv = r.next() {
		data := dataOf(inv)
		batches = append(batches, strings.Join(data, ""))
		switch bad := slices.Index(data, "x"); {
		case bad < 0:
			r.succeed(inv, "")
		case naming:
			r.succeed(inv, namingRecords(inv, bad))
		default:
			r.fail(inv)
		}
	}
	return strings.Join(batches, " ")
}

func TestAKinesisRecordDecodesAsLambdaGivesIt(t *testing.T) {
	r := onStream(t, stack.StreamMapping{}, "a-1")
	inv := r.next()
	var event events.KinesisEvent
	r.Expect(json.Unmarshal(inv.Payload, &event)).To(Succeed())
	record := event.Records[0]
	r.Expect(record).To(And(
		HaveField("EventID", "shardId-000000000000:"+record.Kinesis.SequenceNumber), HaveField("EventName", "aws:kinesis:record"),
		HaveField("EventSource", "aws:kinesis"), HaveField("EventSourceArn", HaveSuffix(":stream/clicks")),
		HaveField("Kinesis.PartitionKey", "a"), HaveField("Kinesis.Data", []byte("a-1")),
		HaveField("Kinesis.SequenceNumber", MatchRegexp(`^\d{56}$`)),
		HaveField("Kinesis.ApproximateArrivalTimestamp.Time", BeTemporally("==", start)),
	))
	r.Expect(inv.Source).To(Equal(ledger.Source{Resource: "clicks", Acknowledges: ledger.ByCheckpoint, Ordered: true}))
	r.Expect(inv.Messages[0]).To(And(HaveField("Origin", record.EventID), HaveField("Group", "a")))
}

func TestATablesRecordsFollowItsViewAndOnlyItsChanges(t *testing.T) {
	for view, want := range map[string][]string{
		"KEYS_ONLY":          {"INSERT", "MODIFY", "REMOVE"},
		"NEW_IMAGE":          {"INSERT new 1", "MODIFY new 2", "REMOVE"},
		"OLD_IMAGE":          {"INSERT", "MODIFY old 1", "REMOVE old 2"},
		"NEW_AND_OLD_IMAGES": {"INSERT new 1", "MODIFY old 1 new 2", "REMOVE old 2"},
	} {
		s := streamStack(stack.StreamMapping{Stream: "rows"})
		s.Tables[0].StreamView = view
		r := deploy(t, s)
		tables := r.tables(s)
		row := func(n int) []byte { return fmt.Appendf(nil, `{"id":"a","n":%d,"until":%d}`, n, start.Unix()) }
		inserted := must(tables.Put("rows", row(1)))
		r.Expect(tables.Put("rows", row(1))).To(BeEmpty(), "an identical put is no change (STREAM-3)")
		must(tables.Put("rows", row(2)))
		tables.ExpireRows()

		inv := r.next()
		var event events.DynamoDBEvent
		r.Expect(json.Unmarshal(inv.Payload, &event)).To(Succeed())
		var got []string
		for _, record := range event.Records {
			text := record.EventName
			if record.Change.OldImage != nil {
				text += " old " + record.Change.OldImage["n"].Number()
			}
			if record.Change.NewImage != nil {
				text += " new " + record.Change.NewImage["n"].Number()
			}
			got = append(got, text)
			r.Expect(record.Change.Keys["id"].String()).To(Equal("a"))
		}
		r.Expect(got).To(Equal(want), view)
		r.Expect(event.Records[0]).To(And(HaveField("EventID", inserted), HaveField("UserIdentity", BeNil())))
		r.Expect(event.Records[2].UserIdentity).To(Equal(&events.DynamoDBUserIdentity{Type: "Service", PrincipalID: "dynamodb.amazonaws.com"}))
		r.Expect(inv.Messages).To(HaveExactElements(HaveField("Origin", inserted), HaveField("Unasked", false), HaveField("Unasked", true)))
	}
}

func TestWhatFollowsAFailure(t *testing.T) {
	for name, c := range map[string]struct {
		mapping     stack.StreamMapping
		naming      bool
		alternative string
		want        string
		discarded   int
	}{
		"the whole batch is retried": {
			mapping: stack.StreamMapping{Retries: new(2)}, want: "axcd axcd axcd e", discarded: 4},
		"an unasked-for response is ignored": {
			mapping: stack.StreamMapping{Retries: new(2)}, naming: true, want: "axcd e"},
		"the checkpoint moves, and the count goes on": {
			mapping: stack.StreamMapping{Retries: new(2), PartialResponses: true}, naming: true, want: "axcd xcd xcd e", discarded: 3},
		"cuts use no retries": {
			mapping: stack.StreamMapping{Retries: new(1), Bisect: true}, want: "axcd ax a x x cd e", discarded: 1},
		"cuts need no retries": {
			mapping: stack.StreamMapping{Retries: new(0), Bisect: true}, want: "axcd ax a x cd e", discarded: 1},
		"a named record is the cut": {
			mapping: stack.StreamMapping{Retries: new(1), Bisect: true, PartialResponses: true}, naming: true,
			want: "axcd xcd xcd e", discarded: 3},
		"or the rest is cut too": {
			mapping: stack.StreamMapping{Retries: new(1), Bisect: true, PartialResponses: true}, naming: true,
			alternative: "STREAM-16", want: "axcd xcd x x cd e", discarded: 1},
	} {
		t.Run(name, func(t *testing.T) {
			c.mapping.BatchSize = 4
			r := onStream(t, c.mapping, "a", "x", "c", "d", "e")
			if c.alternative != "" {
				r.alternative(c.alternative)
			}
			r.Expect(r.handle(c.naming)).To(Equal(c.want))
			r.Expect(r.told(ledger.Dropped)).To(HaveLen(c.discarded))
		})
	}
}

func TestEachResponseToAStream(t *testing.T) {
	all, none := []bool{true, true, true}, []bool{false, false, false}
	for response, want := range map[string][]bool{
		"null": none, "{}": none, "[]": none, "": none, `{"batchItemFailures":[]}`: none, `{"batchItemFailures":null}`: none,
		`{"batchItemFailures":[{"itemIdentifier":""}]}`: all, `{"batchItemFailures":[{"itemIdentifier":null}]}`: all,
		`{"batchItemFailures":[{"id":"2"}]}`: all, `{"batchItemFailures":[{"itemIdentifier":123}]}`: all,
		`{"batchItemFailures":[{"itemIdentifier":"123"}]}`: all, "the lowest": {false, true, true},
	} {
		r := onStream(t, stack.StreamMapping{PartialResponses: true}, "a", "b", "c")
		inv := r.next()
		if response == "the lowest" {
			response = namingRecords(inv, 2, 1)
		}
		r.Expect(r.succeed(inv, response)).To(Equal(want), response)
	}
}

func TestWithNoLimitAShardWaitsUntilTheRecordExpires(t *testing.T) {
	r := onStream(t, stack.StreamMapping{BatchSize: 1, OnFailure: toFailed}, "x")
	r.wait(time.Hour)
	r.putRecords("b")
	r.fail(r.next())
	held := must(r.Inventory(ctx))
	r.Expect(held).To(HaveExactElements(HaveField("Block.Until", start.Add(day)), HaveField("Line", held[0].Line)))
	r.Expect(held[0].Block.Skip).To(BeNil())

	r.Expect(r.handle(false)).To(HaveSuffix("x x b"))
	r.Expect(r.elapsed()).To(Equal(day))
	r.Expect(r.told(ledger.Dropped)).To(ConsistOf("clicks STREAM-9"))
	r.Expect(r.bodies("failed")).To(BeEmpty())
	r.Expect(slices.Max(r.measured("IteratorAge", "fn"))).To(BeNumerically("~", day.Milliseconds(), time.Minute.Milliseconds()))
}

func TestSkippingRetriesEndsAsMakingThemWould(t *testing.T) {
	for _, m := range []stack.StreamMapping{{Retries: new(100)}, {MaxAge: 2 * time.Hour}} {
		m.OnFailure = toFailed
		slow, quick := onStream(t, m, "x"), onStream(t, m, "x")
		slow.failAll()
		quick.fail(quick.next())
		must(quick.Inventory(ctx))[0].Block.Skip()
		quick.Expect(len(quick.failAll())).To(BeNumerically("<=", 1))
		quick.Expect(quick.elapsed()).To(Equal(slow.elapsed()))
		invokes := func(r *rig) any {
			return parse(r.bodies("failed")[0])["requestContext"].(map[string]any)["approximateInvokeCount"]
		}
		quick.Expect(invokes(quick)).To(Equal(invokes(slow)))
	}
}

func TestThrottlesUseNoRetriesButAgeDiscardsUnrun(t *testing.T) {
	r := onStream(t, stack.StreamMapping{Retries: new(0), MaxAge: 10 * time.Minute, OnFailure: toFailed}, "a")
	r.reserve("fn", 0)
	r.Expect(r.nextWithin(9 * time.Minute)).To(BeNil())
	r.Expect(r.told(ledger.Captured)).To(BeEmpty())
	r.putRecords("b")
	r.Expect(r.nextWithin(4 * time.Minute)).To(BeNil())
	r.reserve("fn", 1)
	r.Expect(r.handle(false)).To(Equal("b"))
	r.Expect(r.told(ledger.Captured)).To(ConsistOf("failed STREAM-17"))
	r.Expect(parse(r.bodies("failed")[0])).To(And(
		HaveKeyWithValue("requestContext", HaveKeyWithValue("condition", "RecordAgeExceeded")), Not(HaveKey("responseContext"))))
}

func TestAPointerIsQuarantineOnlyWhileItCanBeFollowed(t *testing.T) {
	discard := func(to string) *rig {
		r := onStream(t, stack.StreamMapping{Retries: new(1), OnFailure: stack.Destination{To: to}}, "a", "x")
		r.handle(false)
		r.Expect(r.Inventory(ctx)).To(And(HaveLen(2), HaveEach(And(HaveField("Place", to), HaveField("Quarantined", true)))))
		return r
	}
	later := func(r *rig, d time.Duration) []backend.Held {
		r.wait(d)
		r.nextWithin(0)
		return must(r.Inventory(ctx))
	}

	r := discard("failed")
	held := must(r.Inventory(ctx))
	r.Expect(r.heard).To(HaveEach(HaveField("Expires", start.Add(day))))
	r.Expect(parse(r.bodies("failed")[0])).To(And(
		HaveKeyWithValue("requestContext", And(HaveKeyWithValue("condition", "RetryAttemptsExhausted"), HaveKeyWithValue("approximateInvokeCount", 2.0))),
		HaveKeyWithValue("responseContext", HaveKeyWithValue("functionError", "Unhandled")),
		HaveKeyWithValue("KinesisBatchInfo", And(
			HaveKeyWithValue("startSequenceNumber", held[0].ID), HaveKeyWithValue("endSequenceNumber", held[1].ID), HaveKeyWithValue("batchSize", 2.0))),
		Not(HaveKey("payload")),
	))
	r.Expect(r.Redrive(ctx, held[:1])).To(ConsistOf(held[0].ID))
	r.Expect(r.handle(false)).To(Equal("a"))
	r.Expect(later(r, day-time.Minute)).To(HaveLen(1))
	r.Expect(later(r, time.Minute)).To(BeEmpty())
	r.Expect(r.told(ledger.Dropped)).To(ConsistOf("failed STREAM-19"))
	r.Expect(r.bodies("failed")).To(HaveLen(1), "the pointer outlives its records")
	r.Expect(r.Redrive(ctx, held[1:])).Error().To(MatchError(ContainSubstring("can no longer be read back")))

	r = discard("failed")
	must(r.sqs.PurgeQueue(ctx, &sqs.PurgeQueueInput{QueueUrl: url("failed")}))
	r.Expect(r.Inventory(ctx)).To(BeEmpty())
	r.Expect(r.told(ledger.Dropped)).To(HaveLen(2))

	r = discard("kept")
	r.Expect(r.heard).To(HaveEach(HaveField("Expires", BeZero())))
	must(r.Redrive(ctx, later(r, 30*day)[:1]))
	r.Expect(r.handle(false)).To(Equal("a"), "a bucket holds the records themselves")
}

func TestADestinationThatRefusesLeavesNoCopy(t *testing.T) {
	r := onStream(t, stack.StreamMapping{Retries: new(0), OnFailure: toFailed}, "x")
	r.Expect(r.Deny(ctx, "fn", true)).To(Succeed())
	r.handle(false)
	r.Expect(r.Inventory(ctx)).To(BeEmpty())
	r.Expect(r.heard).To(ConsistOf(And(HaveField("Kind", ledger.CaptureFailed), HaveField("Fault", backend.InjectedDenial))))
	r.Expect(r.measured("DestinationDeliveryFailures", "fn")).To(ConsistOf(1.0))
}

func TestFiltersSeeDecodedDataAndTypeTags(t *testing.T) {
	r := onStream(t, stack.StreamMapping{Filters: []string{`{"data":{"n":[{"numeric":[">",1]}]}}`}}, `{"n":1}`, `{"n":2}`, "text")
	r.Expect(r.handle(false)).To(Equal(`{"n":2}`))
	r.Expect(r.told(ledger.Unmatched)).To(ConsistOf("clicks STREAM-22", "clicks STREAM-22"))

	s := streamStack(stack.StreamMapping{Stream: "rows", Filters: []string{`{"eventName":["MODIFY"],"dynamodb":{"NewImage":{"n":{"N":["3"]}}}}`}})
	r = deploy(t, s)
	tables := r.tables(s)
	for _, row := range []string{`{"id":"a","n":3}`, `{"id":"a","n":2}`, `{"id":"a","n":3}`} {
		must(tables.Put("rows", []byte(row)))
	}
	r.Expect(r.next().Messages).To(ConsistOf(HaveField("Body", ContainSubstring("MODIFY"))))
}

func TestAWindowWaitsForABatchToFill(t *testing.T) {
	r := onStream(t, stack.StreamMapping{BatchSize: 2, Window: time.Minute}, "a", "b", "c")
	r.succeed(r.next(), "")
	r.Expect(r.elapsed()).To(BeZero())
	r.Expect(dataOf(r.next())).To(ConsistOf("c"))
	r.Expect(r.elapsed()).To(Equal(time.Minute))
}

func TestAShardRunsOneBatchForEachOfItsPollers(t *testing.T) {
	for factor, want := range map[int]int{1: 1, 2: 2, 10: 3} {
		r := onStream(t, stack.StreamMapping{BatchSize: 1, Parallelization: factor})
		r.Expect(r.Choose(backend.Choices{Spread: true})).To(Succeed())
		r.putRecords("a1", "a2", "b1", "c1")
		r.Expect(r.startAll(0)).To(HaveLen(want))
	}
}

func TestEachMappingHasItsOwnPosition(t *testing.T) {
	s := streamStack(stack.StreamMapping{})
	s.StreamMappings = append(s.StreamMappings, stack.StreamMapping{Stream: "clicks", Function: "other"})
	r := deploy(t, s)
	r.putRecords("a")
	r.fail(r.next())
	r.succeed(r.next(), "")
	r.Expect(r.Inventory(ctx)).To(ConsistOf(HaveField("Function", "fn")))
}

func TestARepeatIsTheSameRecord(t *testing.T) {
	r := onStream(t, stack.StreamMapping{}, "a", "b")
	first := r.next()
	r.Expect(r.Repeat(ctx, first, 0, start.Add(time.Minute))).To(Succeed())
	r.succeed(first, "")
	r.Expect(bodiesOf(r.next())).To(Equal(bodiesOf(first)[:1]))
	r.Expect(r.elapsed()).To(Equal(time.Minute))
}

func TestTumblingWindowsAreRefusedByName(t *testing.T) {
	s := streamStack(stack.StreamMapping{TumblingWindow: time.Minute})
	_, err := embedded.New().Deploy(ctx, s, backend.Setup{Clock: backend.NewClock(start)})
	if gap, ok := errors.AsType[*backend.UnsupportedError](err); !ok || !strings.Contains(gap.Reason, "TumblingWindowInSeconds") {
		t.Errorf("got %v", err)
	}
}

// Whatever the settings and the failures, each record ends in one way only, and a key's records are
// acknowledged in order.
func TestAStreamKeepsOrderAndAccountsForEveryRecord(t *testing.T) {
	for seed := range uint64(100) {
		dice := rand.New(rand.NewPCG(seed, 0))
		coin := func() bool { return dice.IntN(2) == 0 }
		m := stack.StreamMapping{
			BatchSize: 1 + dice.IntN(8), Bisect: coin(), PartialResponses: coin(), Retries: new(dice.IntN(4)),
			MaxAge: time.Duration(dice.IntN(2)) * time.Minute, Parallelization: 1 + dice.IntN(3), OnFailure: toFailed,
		}
		s := streamStack(m)
		s.Streams[0].Shards = 1 + dice.IntN(3)
		r := deploy(t, s)
		r.Expect(r.Choose(backend.Choices{Shuffle: coin(), ShortBatches: coin()})).To(Succeed())
		const records = 30
		for range records {
			r.putRecords(string(rune('a' + dice.IntN(5))))
		}
		acknowledged, latest := 0, map[string]string{}
		for running := r.startAll(0); len(running) > 0; running = append(running, r.startAll(0)...) {
			i := dice.IntN(len(running))
			inv := running[i]
			running = slices.Delete(running, i, i+1)
			r.wait(time.Duration(dice.IntN(5)) * time.Second)
			result := []backend.Result{
				{Ending: ledger.Succeeded}, {Ending: ledger.Errored}, {Ending: ledger.Throttled},
				{Ending: ledger.Succeeded, Payload: []byte(namingRecords(inv, dice.IntN(len(inv.Messages))))},
			}[dice.IntN(4)]
			for n, returned := range must(r.Finish(ctx, inv, result)) {
				if record := inv.Messages[n]; !returned {
					r.Expect(record.ID > latest[record.Group]).To(BeTrue(), "seed %d", seed)
					acknowledged, latest[record.Group] = acknowledged+1, record.ID
				}
			}
			if len(running) == 0 {
				running = slices.DeleteFunc([]*backend.Invocation{r.next()}, func(inv *backend.Invocation) bool { return inv == nil })
			}
		}
		held := must(r.Inventory(ctx))
		r.Expect(acknowledged+len(held)).To(Equal(records), "seed %d", seed)
		r.Expect(r.told(ledger.Captured)).To(HaveLen(len(held)), "seed %d", seed)
	}
}
