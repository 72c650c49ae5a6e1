// Package backend is the contract between the engine and whatever delivers work: the embedded
// simulator or LocalStack. A backend knows messages, not items. Resources go by their logical ids.
package backend

import (
	"context"
	"net/http"
	"time"

	"github.com/aftermath/aftermath/internal/change"
	"github.com/aftermath/aftermath/ledger"
	"github.com/aftermath/aftermath/stack"
)

// Backend deploys stacks. It is safe for concurrent use.
type Backend interface {
	// Lacks returns why the backend cannot do something, or "" when it can.
	Lacks(Capability) string
	// Deploy creates a private copy of a stack. A setting that the backend would ignore is an
	// *UnsupportedError.
	Deploy(context.Context, stack.Stack, Setup) (Deployment, error)
	Close() error
}

// Setup is what a run lends to its deployment.
type Setup struct {
	Clock    *Clock
	Seed     int64
	Observer Observer
}

// Observer hears of what happens inside a deployment. It is called only from within the
// deployment's own methods, on the caller's goroutine.
type Observer interface {
	// Event reports Captured, CaptureFailed, Dropped, Unmatched, Archived, Redriven or Replayed. The
	// observer fills in Seq and Items. A CaptureFailed that Deny caused has Fault set to InjectedDenial.
	Event(ledger.Event, Message)
	// Metric reports any AWS metric but Lambda's Invocations, Errors and Duration, which the engine knows.
	Metric(ledger.Metric)
}

// InjectedDenial is the Fault of an event that Deny caused.
const InjectedDenial = ledger.DenialFault

// InjectedInterruption is the Fault of the Hit that is reported when Interrupt first fails a delivery.
const InjectedInterruption = "fail-delivery"

// Deployment is one run's stack. One goroutine at a time uses it.
type Deployment interface {
	// Handler serves the SQS, SNS, EventBridge, Lambda and stream wire protocols, under the names, URLs and
	// ARNs that package stack gives. It never blocks: a long poll returns at once.
	http.Handler
	// Listener feeds tables' streams and buckets' notifications. Its ids are their messages' origins.
	change.Listener

	// Send submits messages as a producer would, in order, and returns the id given to each. Those
	// for one queue become visible together.
	Send(context.Context, []Submission) ([]string, error)
	// Next runs the deployment until an invocation is due, and returns it. It moves the clock from
	// event to event, never past until, and returns nil when nothing starts by then. A zero until means
	// no limit: nil then says that only quarantined or unconsumed copies are left, and the clock has not
	// moved on to their expiry. The engine moves the clock too, so events may be overdue.
	Next(ctx context.Context, until time.Time) (*Invocation, error)
	// Finish ends an invocation, and says for each of its messages whether it was returned: left on
	// its queue, not passed by its stream's checkpoint, or failed if asynchronous.
	Finish(context.Context, *Invocation, Result) (returned []bool, err error)
	// Inventory lists the copies that wait for a consumer, are in flight, or lie in a DLQ or an
	// on-failure destination. It changes nothing.
	Inventory(context.Context) ([]Held, error)

	// Repeat delivers one message of an invocation again, under the same ids, no sooner than at (SQS-8,
	// ESM-7, ASYNC-6). It is called before Finish. The copy is retried and captured like any other.
	Repeat(ctx context.Context, of *Invocation, message int, at time.Time) error
	// SetConcurrency changes a function's reserved concurrency. Nil removes the reservation.
	SetConcurrency(ctx context.Context, function string, reserved *int) error
	// Deny makes a function's DLQ and on-failure destinations, its mappings' too, refuse its records, or lifts that.
	Deny(ctx context.Context, function string, denied bool) error
	// Interrupt makes a queue, topic, bus or function answer the deliveries of other AWS services with a server
	// error, or ends that. Rules and subscriptions retry those (EB-7, SNS-4).
	Interrupt(ctx context.Context, resource string, interrupted bool) error
	// Redrive takes quarantined copies out of their place and hands the work back to the consumer that
	// failed it, and returns its ids, which are new (SQS-25) unless it is a stream's record.
	Redrive(context.Context, []Held) ([]string, error)
	// Replay starts a replay of an archive.
	Replay(context.Context, Replay) error
	// Choose changes how the deployment uses the freedom that AWS has.
	Choose(Choices) error
	// Close removes the stack. It works after the run's context has ended.
	Close() error
}

// Submission is a message for a queue, topic, bus or Kinesis stream, or an event for a function.
type Submission struct {
	To string
	// Body is, for a bus, a JSON object with source, detail-type and detail.
	Body       string
	Attributes map[string]string
	// Group and DeduplicationID are used on FIFO queues and topics. Group is also a record's partition key.
	Group           string
	DeduplicationID string
	// Again takes the place of Body, for a stream.
	Again *Again
	// TestEvent makes a bucket send its test event (S3N-7).
	TestEvent bool
}

// Again is a stream's record that one consumer, and no other, is to get once more.
type Again struct {
	Message
	Function string
}

// Message is one copy of some work.
type Message struct {
	// ID is the SQS message id, the request id of an asynchronous event, or a record's sequence number.
	ID string
	// Origin is the id that the first sender was given, kept through topics, buses, archives,
	// destinations and redrives. It is empty when the backend cannot know it.
	Origin string
	// Covers holds, for a pointer, the origins of the records that it names (STREAM-19).
	Covers []string
	// Unasked marks what AWS sends of its own accord, which carries no work: a test event, a TTL deletion.
	Unasked bool
	// Body is the SQS body, the event or the record, with any envelope.
	Body         string
	ReceiveCount int
	// Group is set when the source keeps order within it.
	Group string
}

// Invocation is a request to run a handler.
type Invocation struct {
	Function  string
	RequestID string
	Payload   []byte
	Source    ledger.Source
	Messages  []Message
	// Handle is the backend's own.
	Handle any
}

// Result is how an invocation ended. Payload is the response, or Lambda's error JSON (RT-5).
type Result struct {
	Ending  ledger.Ending
	Payload []byte
}

// Held is a copy in the inventory.
type Held struct {
	Message
	// Place is the queue, stream or destination that holds it, or the function whose event queue does.
	Place string
	// Function is the consumer that it is waiting for, or that failed it.
	Function    string
	Quarantined bool
	// Since is when it came to this place.
	Since time.Time
	// Line is shared by the copies that wait behind the first of them: a FIFO group's, or a shard's.
	Line string
	// Block is set on the records of a stream's batch that is being retried.
	Block *Block
	// Handle is the backend's own.
	Handle any
}

// Block is how long a failing batch will hold up its shard, if it never succeeds (STREAM-11).
type Block struct {
	Until time.Time
	// Skip passes over all retries but the last. It is nil when the mapping would not give up before the
	// records expire.
	Skip func()
}

// Replay is a request to replay an archive. A zero From or To leaves that end open, and no Rules means all.
type Replay struct {
	Name     string
	Archive  string
	From, To time.Time
	Rules    []string
	// Reverse replays the newest event first, which is one of the orders that EB-17 allows.
	Reverse bool
}

// Choices pick among behaviours that AWS leaves open. The zero value keeps batches full, together
// and in order, and takes the default of every rule.
type Choices struct {
	// MaxBatch caps every batch (ESM-7).
	MaxBatch int `json:"maxBatch,omitempty"`
	// ShortBatches draws each batch's size from the seed (ESM-7).
	ShortBatches bool `json:"shortBatches,omitempty"`
	// Shuffle draws the order of standard messages and asynchronous events from the seed (SQS-8, ASYNC-6).
	Shuffle bool `json:"shuffle,omitempty"`
	// Reverse delivers the newest waiting standard message or asynchronous event first.
	Reverse bool `json:"reverse,omitempty"`
	// Spread puts different keys in different shards, or batches of a shard, where a stream has several
	// (STREAM-21, STREAM-24). Shuffle and Reverse imply it, and then order those.
	Spread bool `json:"spread,omitempty"`
	// Alternatives names the unspecified rules, such as EB-19, that take their other reading.
	Alternatives []string `json:"alternatives,omitempty"`
}
