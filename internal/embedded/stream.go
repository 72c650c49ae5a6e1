package embedded

import (
	"cmp"
	"crypto/md5" //nolint:gosec // Kinesis places partition keys by it
	"fmt"
	"math/big"
	"slices"
	"time"

	"github.com/aftermath/aftermath/internal/backend"
	"github.com/aftermath/aftermath/stack"
)

const (
	// tableShards is how many shards a table's rows are spread over, when they are (STREAM-24).
	tableShards = 16
	// hashKeyBits is the width of the range that a Kinesis stream's shards divide among them.
	hashKeyBits = 128
)

// stream is a Kinesis stream or a table's. Reading removes nothing from it (STREAM-9).
type stream struct {
	receiverBase
	// table is nil for a Kinesis stream.
	table     *stack.Table
	shards    int
	retention time.Duration
	// records are oldest first. Some at the start may have expired.
	records []*streamRecord
	// placed keeps each key where it first fell, which is what keeps it in order (STREAM-21).
	placed map[string]placement
}

// placement is where a key's records go.
type placement struct {
	shard int
	// strand picks among the batches of a shard that may run at once.
	strand int
}

type streamRecord struct {
	placement
	lineage
	// key is the row's key or the partition key.
	key       string
	sequence  string
	seq       int64
	arrivedAt time.Time
	// json is the record as a function gets it, and data what a Kinesis producer put.
	json, data []byte
}

func (d *deployment) addKinesisStream(spec stack.Stream) {
	spec.Resource = named(spec.Resource)
	d.addStream(&stream{
		receiverBase: d.newBase(spec.Resource, spec.ARN()), shards: max(spec.Shards, 1),
		retention: cmp.Or(spec.Retention, stack.DefaultStreamRetention),
	})
}

func (d *deployment) addTableStream(spec stack.Table) {
	spec.Resource = named(spec.Resource)
	d.addStream(&stream{
		receiverBase: d.newBase(spec.Resource, spec.StreamARN()), table: &spec, shards: tableShards, retention: stack.DefaultStreamRetention,
	})
}

func (d *deployment) addStream(s *stream) {
	s.placed = map[string]placement{}
	d.streams = append(d.streams, s)
	d.register(s)
}

// newRecord places and numbers a record. Its number holds the time, so that it differs on another date.
func (s *stream) newRecord(key string) *streamRecord {
	d := s.d
	at, known := s.placed[key]
	if !known {
		at = s.place(key)
		s.placed[key] = at
	}
	r := &streamRecord{placement: at, key: key, seq: d.nextSeq(), arrivedAt: d.now}
	r.sequence = fmt.Sprintf("%d%010d", d.now.UnixMilli(), r.seq)
	if s.table == nil {
		r.sequence = fmt.Sprintf("49%054s", r.sequence) // as long as Kinesis's, which no number type holds
	}
	return r
}

// place keeps a table's rows in one shard, where one can block them all, and hashes a partition key as
// Kinesis does. When the run asks for disorder, keys are dealt out in turn instead: with real keys any
// two may fall apart.
func (s *stream) place(key string) placement {
	if c := s.d.choices; c.Spread || c.Shuffle || c.Reverse {
		return placement{shard: len(s.placed) % s.shards, strand: len(s.placed) / s.shards}
	}
	sum := md5.Sum([]byte(key)) //nolint:gosec // see the import
	at := placement{strand: int(sum[len(sum)-1])}
	if s.table == nil {
		at.shard = s.shardOf(new(big.Int).SetBytes(sum[:]))
	}
	return at
}

func (s *stream) shardOf(hashKey *big.Int) int {
	scaled := new(big.Int).Mul(hashKey, big.NewInt(int64(s.shards)))
	return int(scaled.Rsh(scaled, hashKeyBits).Int64())
}

func (s *stream) shardID(shard int) string {
	if s.table != nil {
		return fmt.Sprintf("shardId-%020d-%08x", s.created.UnixMilli(), shard)
	}
	return fmt.Sprintf("shardId-%012d", shard)
}

// add hands a record to every mapping, each of which has its own position (STREAM-9).
func (s *stream) add(r *streamRecord) {
	s.records = append(s.retained(), r)
	for _, m := range s.d.streamMappings {
		if m.stream == s {
			m.enqueue(r)
		}
	}
}

func (s *stream) expiry(r *streamRecord) time.Time { return r.arrivedAt.Add(s.retention) }

// retained returns the records that have not expired.
func (s *stream) retained() []*streamRecord {
	first := slices.IndexFunc(s.records, func(r *streamRecord) bool { return s.expiry(r).After(s.d.now) })
	if first < 0 {
		return nil
	}
	return s.records[first:]
}

func (r *streamRecord) describe() backend.Message {
	m := parcel{id: r.sequence, body: string(r.json), lineage: r.lineage}.describe()
	m.Group = r.key
	return m
}
