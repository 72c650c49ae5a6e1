package stack

import (
	"net/url"
	"slices"
	"strings"
	"time"
)

// What AWS uses for a stream's setting that a template leaves out.
const (
	DefaultStreamBatchSize = 100            // STREAM-8
	DefaultStreamRetention = 24 * time.Hour // STREAM-9
)

// Stream is a Kinesis data stream. A table's stream is part of its Table.
type Stream struct {
	Resource
	Shards    int           `json:"shards"`
	Retention time.Duration `json:"retention"`
}

// StreamMapping is an event source mapping from a stream to a function.
type StreamMapping struct {
	Resource
	// Stream is a Kinesis stream, or a table that has a stream.
	Stream    string        `json:"stream"`
	Function  string        `json:"function"`
	BatchSize int           `json:"batchSize"`
	Window    time.Duration `json:"window,omitempty"`
	// StartingPosition is TRIM_HORIZON, LATEST or AT_TIMESTAMP.
	StartingPosition string `json:"startingPosition,omitempty"`
	// PartialResponses is ReportBatchItemFailures, and Bisect is BisectBatchOnFunctionError.
	PartialResponses bool `json:"partialResponses,omitempty"`
	Bisect           bool `json:"bisect,omitempty"`
	// Retries is nil, and MaxAge is 0, when there is no limit (STREAM-8).
	Retries *int          `json:"retries,omitempty"`
	MaxAge  time.Duration `json:"maxAge,omitempty"`
	// Parallelization is how many batches of one shard may run at once. 0 counts as 1.
	Parallelization int `json:"parallelization,omitempty"`
	// Filters are event patterns, as JSON.
	Filters []string `json:"filters,omitempty"`
	// OnFailure is a queue or topic, which gets a pointer to discarded records, or a bucket, which
	// gets the records too (STREAM-19).
	OnFailure Destination `json:"onFailure,omitzero"`
	// TumblingWindow is not simulated: a mapping that has one is refused.
	TumblingWindow time.Duration `json:"tumblingWindow,omitempty"`
	Disabled       bool          `json:"disabled,omitempty"`
	// MayFeedItself is set when the function's role is given leave to write to this very table or stream.
	MayFeedItself bool `json:"mayFeedItself,omitempty"`
}

// Notification tells a queue, topic or function of changes to a bucket's objects.
type Notification struct {
	Destination
	// ID is the configurationId of its events.
	ID string `json:"id,omitempty"`
	// Events are event types, such as s3:ObjectCreated:*.
	Events []string `json:"events"`
	// Prefix and Suffix are as configured, and so URL-encoded (S3N-5).
	Prefix string `json:"prefix,omitempty"`
	Suffix string `json:"suffix,omitempty"`
	// MayFeedItself is set when it goes to a function whose role is given leave to write to this very bucket.
	MayFeedItself bool     `json:"mayFeedItself,omitempty"`
	Position      Position `json:"position,omitzero"`
}

// ARN returns the stream's ARN.
func (s Stream) ARN() string { return arn("kinesis", "stream/"+s.Name) }

// StreamARN returns the ARN of the table's stream. Its label is the same in every run.
func (t Table) StreamARN() string { return t.ARN() + "/stream/2000-01-01T00:00:00.000" }

// Stream returns the Kinesis stream with that logical id, or nil.
func (s Stack) Stream(id string) *Stream { return find(s.Streams, id) }

// StreamMapping returns the first mapping by which a function reads a stream, or nil.
func (s Stack) StreamMapping(stream, function string) *StreamMapping {
	for i, m := range s.StreamMappings {
		if m.Stream == stream && m.Function == function {
			return &s.StreamMappings[i]
		}
	}
	return nil
}

// StreamRetention returns how long a Kinesis stream, or a table's, keeps a record (STREAM-9).
func (s Stack) StreamRetention(id string) time.Duration {
	if stream := s.Stream(id); stream != nil && stream.Retention > 0 {
		return stream.Retention
	}
	return DefaultStreamRetention
}

// Notifies reports whether the bucket tells anybody of its changes.
func (b Bucket) Notifies() bool { return len(b.Notifications) > 0 || b.EventBridge }

// Covers reports whether the notification is sent for an event, such as s3:ObjectCreated:Put, on a key (S3N-5).
func (n Notification) Covers(event, key string) bool {
	named := slices.ContainsFunc(n.Events, func(pattern string) bool {
		family, wild := strings.CutSuffix(pattern, "*")
		return pattern == event || wild && strings.HasPrefix(event, family)
	})
	prefix, suffix := n.Affixes()
	return named && strings.HasPrefix(key, prefix) && strings.HasSuffix(key, suffix)
}

// Affixes returns the prefix and the suffix as a key has them.
func (n Notification) Affixes() (prefix, suffix string) {
	decode := func(text string) string {
		if decoded, err := url.QueryUnescape(text); err == nil {
			return decoded
		}
		return text
	}
	return decode(n.Prefix), decode(n.Suffix)
}

// SendsTestEvent reports whether a bucket notifies a queue or topic, which then get its test event (S3N-7).
func (s Stack) SendsTestEvent(b Bucket) bool {
	return slices.ContainsFunc(b.Notifications, func(n Notification) bool { return s.Function(n.To) == nil })
}

// GivesUp reports whether a mapping discards a failing record before its stream would let that expire.
// Retries are taken to come a minute apart at the most (STREAM-24).
func (s Stack) GivesUp(m StreamMapping) bool {
	retention := s.StreamRetention(m.Stream)
	return m.MaxAge > 0 && m.MaxAge < retention || m.Retries != nil && time.Duration(*m.Retries)*time.Minute < retention
}
