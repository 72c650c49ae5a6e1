package embedded_test

import (
	"net/http"
	neturl "net/url"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/lambda"
	lambdatypes "github.com/aws/aws-sdk-go-v2/service/lambda/types"
	. "github.com/onsi/gomega"

	"github.com/aftermath/aftermath/internal/plain"
	"github.com/aftermath/aftermath/internal/wire"
	"github.com/aftermath/aftermath/stack"
)

func (r *rig) ask(service, operation string, input plain.Object) plain.Object {
	return plain.DecodeObject(wire.Serve(r, http.MethodPost, &neturl.URL{Path: "/"}, http.Header{
		"Authorization": {"AWS4-HMAC-SHA256 Credential=test/20300102/us-east-1/" + service + "/aws4_request"},
		"X-Amz-Target":  {"Streams." + operation}, "Content-Type": {"application/x-amz-json-1.1"},
	}, plain.Marshal(input)).Body)
}

func TestAPointerCanBeFollowedThroughTheAPI(t *testing.T) {
	s := streamStack(stack.StreamMapping{Stream: "rows", BatchSize: 1, Retries: new(0), OnFailure: toFailed})
	r := deploy(t, s)
	tables := r.tables(s)
	must(tables.Put("rows", []byte(`{"id":"fine"}`)))
	failed := must(tables.Put("rows", []byte(`{"id":"bad"}`)))
	r.succeed(r.next(), "")
	r.fail(r.next())

	pointer := r.receiveOne("failed")
	info := parse(*pointer.Body)["DDBStreamBatchInfo"].(map[string]any)
	locate := func() plain.Object {
		return r.ask("dynamodb", "GetShardIterator", plain.Object{
			"StreamArn": info["streamArn"], "ShardId": info["shardId"],
			"ShardIteratorType": "AT_SEQUENCE_NUMBER", "SequenceNumber": info["startSequenceNumber"],
		})
	}
	iterator := locate()
	r.Expect(r.ask("dynamodb", "GetRecords", iterator)["Records"]).To(ConsistOf(HaveKeyWithValue("eventID", failed)))
	r.Expect(r.Inventory(ctx)).To(HaveLen(1), "reading alone takes nothing out of quarantine")
	r.remove("failed", pointer)
	r.Expect(r.Inventory(ctx)).To(BeEmpty())

	r.wait(day)
	r.Expect(r.ask("dynamodb", "GetRecords", iterator)).To(HaveKeyWithValue("__type", "ExpiredIteratorException"))
	r.Expect(locate()).To(HaveKeyWithValue("__type", "TrimmedDataAccessException"))
}

func TestKinesisPlacesRecordsByTheirHashKeys(t *testing.T) {
	s := streamStack(stack.StreamMapping{})
	s.Streams[0].Shards = 3
	r := deploy(t, s)
	shards := plain.List(r.ask("kinesis", "ListShards", plain.Object{"StreamName": "clicks"}), "Shards")
	r.Expect(shards).To(HaveLen(3))
	for _, shard := range shards {
		for _, end := range []string{"HashKeyRange.StartingHashKey", "HashKeyRange.EndingHashKey"} {
			put := plain.Object{"StreamName": "clicks", "Data": "YQ==", "PartitionKey": "k", "ExplicitHashKey": plain.Text(shard, end)}
			r.Expect(r.ask("kinesis", "PutRecord", put)).To(HaveKeyWithValue("ShardId", plain.Text(shard, "ShardId")))
		}
	}
	// MD5 gives 0cc1… for a, and e167… for e.
	records := []plain.Object{{"Data": "", "PartitionKey": "a"}, {"Data": "", "PartitionKey": "e"}}
	r.Expect(r.ask("kinesis", "PutRecords", plain.Object{"StreamName": "clicks", "Records": records})["Records"]).To(HaveExactElements(
		HaveKeyWithValue("ShardId", "shardId-000000000000"), HaveKeyWithValue("ShardId", "shardId-000000000002")))
	r.Expect(r.ask("kinesis", "PutRecord", plain.Object{"StreamName": "clicks", "Data": ""})).To(HaveKeyWithValue("__type", "ValidationException"))
	r.Expect(r.ask("kinesis", "ListShards", plain.Object{"StreamName": "other"})).To(HaveKeyWithValue("__type", "ResourceNotFoundException"))
}

func TestAChangedMappingReadsOnFromItsCheckpoint(t *testing.T) {
	r := onStream(t, stack.StreamMapping{}, "a", "x", "c")
	r.fail(r.next())
	m := must(r.lambda.ListEventSourceMappings(ctx, nil)).EventSourceMappings[0]
	r.Expect([]int32{*m.MaximumRetryAttempts, *m.MaximumRecordAgeInSeconds, *m.BatchSize}).To(Equal([]int32{-1, -1, 100}))

	update := func(in lambda.UpdateEventSourceMappingInput) string {
		in.UUID = m.UUID
		return refusal(r.lambda.UpdateEventSourceMapping(ctx, &in))
	}
	r.Expect(update(lambda.UpdateEventSourceMappingInput{TumblingWindowInSeconds: new(int32(5))})).To(ContainSubstring("Unsupported"))
	r.Expect(update(lambda.UpdateEventSourceMappingInput{MaximumRecordAgeInSeconds: new(int32(5))})).To(Equal("400 ValidationException"))
	update(lambda.UpdateEventSourceMappingInput{Enabled: new(false), BatchSize: new(int32(1)), MaximumRetryAttempts: new(int32(0))})
	r.Expect(r.nextWithin(time.Hour)).To(BeNil())
	update(lambda.UpdateEventSourceMappingInput{Enabled: new(true)})
	r.Expect(r.handle(false)).To(Equal("a x c"))
}

func TestANewMappingStartsWhereItIsTold(t *testing.T) {
	for position, want := range map[lambdatypes.EventSourcePosition]string{"TRIM_HORIZON": "abc", "AT_TIMESTAMP": "bc", "LATEST": "c"} {
		s := streamStack(stack.StreamMapping{})
		s.StreamMappings = nil
		r := deploy(t, s)
		r.putRecords("a")
		r.wait(time.Minute)
		r.putRecords("b")
		must(r.lambda.CreateEventSourceMapping(ctx, &lambda.CreateEventSourceMappingInput{
			FunctionName: new("fn"), EventSourceArn: new(s.Streams[0].ARN()),
			StartingPosition: position, StartingPositionTimestamp: new(r.clock.Now()),
		}))
		r.putRecords("c")
		r.Expect(r.handle(false)).To(Equal(want))
	}
}
