package embedded

import (
	"cmp"
	"errors"
	"math/big"
	"strings"
	"unicode/utf8"

	"github.com/aftermath/aftermath/internal/change"
	"github.com/aftermath/aftermath/internal/plain"
	"github.com/aftermath/aftermath/stack"
)

// STREAM-7
const (
	maxRecordBytes    = 1 << 20
	maxPartitionKey   = 256
	maxPutRecords     = 500
	invokeIdentityARN = "arn:aws:iam::" + stack.Account + ":role/lambda"
)

// RowChanged follows STREAM-1, STREAM-2 and STREAM-4.
func (d *deployment) RowChanged(c change.Row) string {
	s, streamed := d.byID[c.Table].(*stream)
	if !streamed {
		return ""
	}
	d.catchUp()
	r := s.newRecord(c.Key)
	r.origin, r.unasked = strings.ReplaceAll(d.newID(), "-", ""), c.Expired

	view, size := s.table.StreamView, c.Keys.Bytes
	details := object{
		"ApproximateCreationDateTime": d.now.Unix(), "Keys": c.Keys.JSON, "SequenceNumber": r.sequence, "StreamViewType": view,
	}
	if c.New.JSON != nil && strings.Contains(view, "NEW") {
		details["NewImage"], size = c.New.JSON, size+c.New.Bytes
	}
	if c.Old.JSON != nil && strings.Contains(view, "OLD") {
		details["OldImage"], size = c.Old.JSON, size+c.Old.Bytes
	}
	details["SizeBytes"] = size
	r.json = plain.Marshal(withoutEmpty(object{
		"eventID": r.origin, "eventName": eventNameOf(c), "eventVersion": "1.1", "eventSource": "aws:dynamodb",
		"awsRegion": stack.Region, "eventSourceARN": s.arn, "dynamodb": details,
		"userIdentity": when(c.Expired, object{"type": "Service", "principalId": "dynamodb.amazonaws.com"}),
	}))
	s.add(r)
	return r.origin
}

func eventNameOf(c change.Row) string {
	switch {
	case c.Old.JSON == nil:
		return "INSERT"
	case c.New.JSON == nil:
		return "REMOVE"
	}
	return "MODIFY"
}

// kinesisEntry is one record of a put.
type kinesisEntry struct {
	Data                          []byte
	PartitionKey, ExplicitHashKey string
}

func (e kinesisEntry) hashKey() (key *big.Int, ok bool) {
	key, ok = new(big.Int).SetString(e.ExplicitHashKey, 10)
	return key, ok && key.Sign() >= 0 && key.BitLen() <= hashKeyBits
}

func (e kinesisEntry) check() error {
	_, validHashKey := e.hashKey()
	switch length := utf8.RuneCountInString(e.PartitionKey); {
	case length < 1 || length > maxPartitionKey:
		return validation("The partition key must have from 1 to %d characters.", maxPartitionKey)
	case len(e.Data)+len(e.PartitionKey) > maxRecordBytes:
		return validation("A record and its partition key must have at most %d bytes.", maxRecordBytes)
	case e.ExplicitHashKey != "" && !validHashKey:
		return badRequest("InvalidArgumentException", "ExplicitHashKey must be a number from 0 to 2^128-1.")
	}
	return nil
}

// put adds an entry that has been checked (STREAM-6).
func (s *stream) put(e kinesisEntry, from lineage) *streamRecord {
	r := s.newRecord(e.PartitionKey)
	if hashKey, explicit := e.hashKey(); explicit {
		r.shard = s.shardOf(hashKey)
	}
	eventID := s.shardID(r.shard) + ":" + r.sequence
	r.lineage, r.data = from, append([]byte{}, e.Data...)
	r.origin = cmp.Or(r.origin, eventID)
	r.json = plain.Marshal(object{
		"kinesis": object{
			"kinesisSchemaVersion": "1.0", "partitionKey": r.key, "sequenceNumber": r.sequence, "data": r.data,
			"approximateArrivalTimestamp": epochOf(r.arrivedAt),
		},
		"eventSource": "aws:kinesis", "eventVersion": "1.0", "eventID": eventID, "eventName": "aws:kinesis:record",
		"invokeIdentityArn": invokeIdentityARN, "awsRegion": stack.Region, "eventSourceARN": s.arn,
	})
	s.add(r)
	return r
}

// accept puts a parcel in a Kinesis stream, and returns its origin. Its group is the partition key.
func (s *stream) accept(p parcel) (string, error) {
	if s.table != nil {
		return "", errors.New("only a table writes to its stream")
	}
	e := kinesisEntry{Data: []byte(p.body), PartitionKey: cmp.Or(p.group, s.d.newID())}
	if err := e.check(); err != nil {
		return "", err
	}
	return s.put(e, p.lineage).origin, nil
}

func (s *stream) take(p parcel) error {
	_, err := s.accept(p)
	return err
}

// passes follows STREAM-22.
func (s *stream) passes(r *streamRecord, filters recordFilters) bool {
	if len(filters) == 0 {
		return true
	}
	fields := plain.DecodeObject(r.json)
	if s.table == nil {
		fields = fields["kinesis"].(object)
	}
	return filters.pass(fields, string(r.data))
}
