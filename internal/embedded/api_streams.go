package embedded

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"math/big"
	"slices"
	"strings"
	"time"

	"github.com/aftermath/aftermath/internal/plain"
	"github.com/aftermath/aftermath/stack"
)

const (
	iteratorLifetime = 5 * time.Minute
	maxGetRecords    = 10_000
)

var kinesisOperations = map[string]operation{
	"PutRecord":             with((*apiCall).putRecord),
	"PutRecords":            with((*apiCall).putRecords),
	"ListStreams":           with((*apiCall).listKinesisStreams),
	"DescribeStream":        with((*apiCall).describeStream),
	"DescribeStreamSummary": with((*apiCall).summarizeStream),
	"ListShards":            with((*apiCall).listShards),
	"GetShardIterator":      with((*apiCall).getShardIterator),
	"GetRecords":            with((*apiCall).getRecords),
}

// tableStreamOperations are DynamoDB Streams, which signs as DynamoDB.
var tableStreamOperations = map[string]operation{
	"ListStreams":      with((*apiCall).listTableStreams),
	"DescribeStream":   with((*apiCall).describeStream),
	"GetShardIterator": with((*apiCall).getShardIterator),
	"GetRecords":       with((*apiCall).getRecords),
}

type streamInput struct{ StreamName, StreamARN string }

func (c *apiCall) streamOf(in streamInput) (*stream, error) {
	arn := cmp.Or(in.StreamARN, stack.Stream{Resource: stack.Resource{Name: in.StreamName}}.ARN())
	s, ok := c.byARN[arn].(*stream)
	if !ok || serviceOf(arn) != c.aws.Service {
		return nil, badRequest("ResourceNotFoundException", "Stream %s not found.", cmp.Or(in.StreamName, arn))
	}
	return s, nil
}

func (s *stream) putResult(e kinesisEntry) object {
	r := s.put(e, lineage{})
	return object{"ShardId": s.shardID(r.shard), "SequenceNumber": r.sequence}
}

func (c *apiCall) putRecord(in struct {
	streamInput
	kinesisEntry
	// Every put is in order here.
	SequenceNumberForOrdering string
},
) (object, error) {
	s, err := c.streamOf(in.streamInput)
	if err := cmp.Or(err, in.check()); err != nil {
		return nil, err
	}
	return s.putResult(in.kinesisEntry), nil
}

func (c *apiCall) putRecords(in struct {
	streamInput
	Records []kinesisEntry
},
) (object, error) {
	s, err := c.streamOf(in.streamInput)
	err = cmp.Or(err, between("The number of records", len(in.Records), 1, maxPutRecords))
	for _, e := range in.Records {
		err = cmp.Or(err, e.check())
	}
	if err != nil {
		return nil, err
	}
	results := make([]object, len(in.Records))
	for i, e := range in.Records {
		results[i] = s.putResult(e)
	}
	return object{"FailedRecordCount": 0, "Records": results}, nil
}

func (c *apiCall) listKinesisStreams(struct{ Limit int }) (object, error) {
	names := []string{}
	for _, s := range c.streams {
		if s.table == nil {
			names = append(names, s.name)
		}
	}
	return object{"StreamNames": names, "HasMoreStreams": false}, nil
}

func (c *apiCall) listTableStreams(in struct{ TableName string }) (object, error) {
	streams := []object{}
	for _, s := range c.streams {
		if s.table != nil && cmp.Or(in.TableName, s.name) == s.name {
			streams = append(streams, s.summary())
		}
	}
	return object{"Streams": streams}, nil
}

func (s *stream) summary() object {
	if s.table != nil {
		return object{"StreamArn": s.arn, "TableName": s.name, "StreamLabel": s.arn[strings.LastIndex(s.arn, "/")+1:]}
	}
	return object{
		"StreamARN": s.arn, "StreamName": s.name, "StreamStatus": "ACTIVE", "RetentionPeriodHours": int(s.retention.Hours()),
		"StreamCreationTimestamp": epochOf(s.created), "EnhancedMonitoring": []object{}, "OpenShardCount": s.shards,
	}
}

// shardList has all of a Kinesis stream's shards, and those of a table that rows have fallen into.
func (s *stream) shardList() []object {
	count := s.shards
	if s.table != nil {
		count = 1
		for _, at := range s.placed {
			count = max(count, at.shard+1)
		}
	}
	shards := make([]object, count)
	for i := range shards {
		shards[i] = object{"ShardId": s.shardID(i), "SequenceNumberRange": object{"StartingSequenceNumber": strings.Repeat("0", 21)}}
		if s.table == nil {
			end := s.firstHashKey(i + 1)
			shards[i]["HashKeyRange"] = object{
				"StartingHashKey": s.firstHashKey(i).String(), "EndingHashKey": end.Sub(end, big.NewInt(1)).String(),
			}
		}
	}
	return shards
}

// firstHashKey is the inverse of shardOf.
func (s *stream) firstHashKey(shard int) *big.Int {
	key := new(big.Int).Lsh(big.NewInt(int64(shard)), hashKeyBits)
	key.Add(key, big.NewInt(int64(s.shards-1)))
	return key.Div(key, big.NewInt(int64(s.shards)))
}

func (c *apiCall) describeStream(in streamInput) (object, error) {
	s, err := c.streamOf(in)
	if err != nil {
		return nil, err
	}
	description := s.summary()
	description["Shards"], description["HasMoreShards"] = s.shardList(), false
	if s.table != nil {
		description["StreamStatus"], description["StreamViewType"] = "ENABLED", s.table.StreamView
	}
	return object{"StreamDescription": description}, nil
}

func (c *apiCall) summarizeStream(in streamInput) (object, error) {
	s, err := c.streamOf(in)
	if err != nil {
		return nil, err
	}
	return object{"StreamDescriptionSummary": s.summary()}, nil
}

func (c *apiCall) listShards(in streamInput) (object, error) {
	s, err := c.streamOf(in)
	if err != nil {
		return nil, err
	}
	return object{"Shards": s.shardList()}, nil
}

// iterator is a position in a shard: just after the record numbered After.
type iterator struct {
	Stream string
	Shard  int
	After  int64
	Issued time.Time
}

func (it iterator) String() string { return base64.StdEncoding.EncodeToString(plain.Marshal(it)) }

func (c *apiCall) getShardIterator(in struct {
	streamInput
	ShardID, ShardIteratorType             string
	SequenceNumber, StartingSequenceNumber string
	Timestamp                              epoch
},
) (object, error) {
	s, err := c.streamOf(in.streamInput)
	if err != nil {
		return nil, err
	}
	it := iterator{Stream: s.arn, Issued: c.now}
	if it.Shard = slices.IndexFunc(s.shardList(), func(shard object) bool { return shard["ShardId"] == in.ShardID }); it.Shard < 0 {
		return nil, badRequest("ResourceNotFoundException", "Shard %s in stream %s does not exist.", in.ShardID, s.name)
	}
	switch in.ShardIteratorType {
	case "AT_SEQUENCE_NUMBER", "AFTER_SEQUENCE_NUMBER":
		it.After, err = s.positionOf(cmp.Or(in.SequenceNumber, in.StartingSequenceNumber))
		if in.ShardIteratorType == "AT_SEQUENCE_NUMBER" {
			it.After--
		}
	default:
		it.After, err = s.startingAt(in.ShardIteratorType, in.Timestamp)
	}
	return object{"ShardIterator": it.String()}, err
}

// positionOf finds a record. DynamoDB refuses one that has expired, where Kinesis goes on to the oldest that is left.
func (s *stream) positionOf(sequence string) (int64, error) {
	retained := s.retained()
	if r := first(retained, func(r *streamRecord) bool { return r.sequence == sequence }); r != nil {
		return r.seq, nil
	}
	switch trimmed := len(retained) == 0 || sequence < retained[0].sequence; {
	case !trimmed || sequence == "":
		return 0, badRequest("InvalidArgumentException", "The sequence number %q is not from this stream.", sequence)
	case s.table != nil && strings.Trim(sequence, "0") != "":
		return 0, badRequest("TrimmedDataAccessException", "The record is older than the stream's retention of 24 hours.")
	}
	return 0, nil
}

// startingAt returns the position that a reader starts after (STREAM-10).
func (s *stream) startingAt(position string, timestamp epoch) (int64, error) {
	switch {
	case position == "TRIM_HORIZON":
		return 0, nil
	case position == "AT_TIMESTAMP" && s.table == nil:
		if r := first(s.records, func(r *streamRecord) bool { return !r.arrivedAt.Before(timestamp.time()) }); r != nil {
			return r.seq - 1, nil
		}
	case position != "LATEST":
		return 0, validation("%q is not a position that this stream can be read from.", position)
	}
	return s.d.lastSeq, nil
}

func (c *apiCall) getRecords(in struct {
	ShardIterator, StreamARN string
	Limit                    int
},
) (object, error) {
	var it iterator
	text, _ := base64.StdEncoding.DecodeString(in.ShardIterator)
	if json.Unmarshal(text, &it) != nil {
		return nil, badRequest("InvalidArgumentException", "Invalid ShardIterator.")
	}
	s, err := c.streamOf(streamInput{StreamARN: it.Stream})
	switch {
	case err != nil:
		return nil, err
	case c.now.Sub(it.Issued) > iteratorLifetime:
		return nil, badRequest("ExpiredIteratorException", "The iterator has expired.")
	}
	records, behind := []object{}, time.Duration(0)
	for _, r := range s.retained() {
		if r.shard != it.Shard || r.seq <= it.After {
			continue
		}
		if len(records) >= cmp.Or(in.Limit, maxGetRecords) {
			behind = c.now.Sub(r.arrivedAt)
			break
		}
		records, it.After = append(records, s.show(r)), r.seq
		s.noteRead(r)
	}
	it.Issued = c.now
	return withoutEmpty(object{
		"Records": records, "NextShardIterator": it.String(), "MillisBehindLatest": when(s.table == nil, behind.Milliseconds()),
	}), nil
}

// show returns a record as the API has it.
func (s *stream) show(r *streamRecord) object {
	if s.table == nil {
		return object{
			"SequenceNumber": r.sequence, "ApproximateArrivalTimestamp": epochOf(r.arrivedAt), "Data": r.data, "PartitionKey": r.key,
		}
	}
	record := plain.DecodeObject(r.json)
	delete(record, "eventSourceARN")
	if who, ok := record["userIdentity"].(object); ok {
		record["userIdentity"] = object{"Type": who["type"], "PrincipalId": who["principalId"]}
	}
	return record
}

func (s *stream) noteRead(r *streamRecord) {
	for _, m := range s.d.streamMappings {
		for _, x := range slices.Clone(m.discards) {
			if slices.ContainsFunc(x.records, func(c *cursor) bool { return c.streamRecord == r }) {
				x.read[r] = true
				x.release()
			}
		}
	}
}
