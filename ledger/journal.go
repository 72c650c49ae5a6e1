// Package ledger holds, as plain data, the journal of a run and the result of reconciling it: what
// became of each item, and which guarantees were broken.
package ledger

import (
	"time"

	"github.com/aftermath/aftermath/stack"
)

// Journal is the append-only record of one run. Seq numbers order the records across its lists.
// Resources go by their logical ids, and items by their work ids.
type Journal struct {
	Start time.Time `json:"start"`
	End   time.Time `json:"end"`
	// Items are in the order in which they were first sent.
	Items       []stack.Item `json:"items"`
	Invocations []Invocation `json:"invocations,omitempty"`
	Calls       []Call       `json:"calls,omitempty"`
	Events      []Event      `json:"events,omitempty"`
	Metrics     []Metric     `json:"metrics,omitempty"`
	// Inventories are taken each time the run comes to rest.
	Inventories []Inventory `json:"inventories,omitempty"`
	Faults      []FaultUse  `json:"faults,omitempty"`
	// Edits are the writes that people made to tables during a drill.
	Edits []Edit `json:"edits,omitempty"`
	// ReorderedKeys is set when a resend wrote its JSON keys in another order, and Overnight when the run began
	// just before midnight.
	ReorderedKeys bool `json:"reorderedKeys,omitempty"`
	Overnight     bool `json:"overnight,omitempty"`
	// PartialMetrics is set when the backend does not publish them all, so alarms cannot be judged.
	PartialMetrics bool `json:"partialMetrics,omitempty"`
}

// Invocation is one run of a handler.
type Invocation struct {
	Seq       int       `json:"seq"`
	EndSeq    int       `json:"endSeq"`
	Start     time.Time `json:"start"`
	End       time.Time `json:"end"`
	Function  string    `json:"function"`
	RequestID string    `json:"requestId"`
	// From is missing in older journals: read it through Source.
	From Source `json:"from,omitzero"`
	// Queue is set when the source is a queue.
	Queue    string    `json:"queue,omitempty"`
	Attempts []Attempt `json:"attempts"`
	Cold     bool      `json:"cold,omitempty"`
	// Overlapped is set when another invocation ran at the same time.
	Overlapped bool   `json:"overlapped,omitempty"`
	Ending     Ending `json:"ending"`
	// Response is the start of what the handler answered, or of the error.
	Response string   `json:"response,omitempty"`
	Logs     []string `json:"logs,omitempty"`
	// Raised holds the user's frames of the last traceback that it printed, innermost first.
	Raised []Site `json:"raised,omitempty"`
	// FullLogs is all that the handler printed, where Logs is cut short. It is not saved.
	FullLogs []string `json:"-"`
}

// Ending is how an invocation ended.
type Ending string

// The ways in which an invocation ends.
const (
	Succeeded Ending = "succeeded"
	Errored   Ending = "errored"
	Crashed   Ending = "crashed"
	TimedOut  Ending = "timed-out"
	Throttled Ending = "throttled"
)

// Attempt is one delivery of a message or event.
type Attempt struct {
	// Items are those that the message carries or descends from; nearly always one.
	Items []string `json:"items"`
	// Unasked is set on what AWS sends of its own accord, which has no items: S3's test event, a TTL deletion.
	Unasked   bool   `json:"unasked,omitempty"`
	MessageID string `json:"messageId"`
	// Origin is the id that the sender was given, which differs from MessageID behind a topic or bus.
	// Behind a table or bucket it is the id of the change.
	Origin       string `json:"origin,omitempty"`
	ReceiveCount int    `json:"receiveCount"`
	// Group is the key whose order holds, on a source that is Ordered: a FIFO group, a row's key or a partition key.
	Group string `json:"group,omitempty"`
	// Returned is false when the delivery was acknowledged.
	Returned bool `json:"returned,omitempty"`
}

// Call is one request that a handler made.
type Call struct {
	Seq int       `json:"seq"`
	At  time.Time `json:"at"`
	// Invocation is an index into the journal's invocations.
	Invocation int `json:"invocation"`
	// Operation is an IAM action, such as dynamodb:PutItem, or an HTTP method.
	Operation string  `json:"operation"`
	Entries   []Entry `json:"entries"`
	Status    int     `json:"status"`
	// Error is the code of the error that the handler was given.
	Error string `json:"error,omitempty"`
	// Fault is the kind of the fault that hit the call.
	Fault string `json:"fault,omitempty"`
	// Canned is set when no store, backend or stub knew the call, and its answer was made up.
	Canned bool `json:"canned,omitempty"`
	// Stub is the Name of the app's stub that matched the call, even if a fault then answered it.
	Stub string `json:"stub,omitempty"`
	// Stubbed is set when the handler got its answer from a stub, or from a server of the user's own.
	Stubbed bool `json:"stubbed,omitempty"`
	// Uses lists the values in the call that earlier plain HTTP writes had answered with.
	Uses []Use `json:"uses,omitempty"`
	// Forbidden is what the call needs and the function's role certainly does not allow, as in
	// "sqs:SendMessage on Parked". The call was carried out all the same.
	Forbidden string `json:"forbidden,omitempty"`
	// Unsupported is set when the call was refused only because Aftermath lacks the operation.
	Unsupported bool `json:"unsupported,omitempty"`
	// Skewed is set when the call's signature shows that the handler is not on the run's clock.
	Skewed bool `json:"skewed,omitempty"`
	// Late is set when the call was still unfinished after the run's last invocation had ended.
	Late bool `json:"late,omitempty"`
	// Sites are the frames of the user's own code that made the call, innermost first.
	Sites []Site `json:"sites,omitempty"`
}

// Use says that a value from an answer came back in a later request. The journal has the first use of each value in a
// header, and the first elsewhere. The value itself is left out, since it may be a secret.
type Use struct {
	// From is the Seq of the call that was answered with it, and Field says where in that answer it was.
	From  int    `json:"from"`
	Field string `json:"field"`
	// InHeader is set for a header that may be a credential. Otherwise the value is in a URL, a body, a stored value,
	// or a header that names something, such as an idempotency key.
	InHeader bool `json:"inHeader,omitempty"`
}

// Site is a line of the user's own code or template. File starts at the folder of aftermath.yaml.
type Site struct {
	File string `json:"file"`
	Line int    `json:"line"`
}

// Entry is one read or write in a call. A batch or a transaction has several.
type Entry struct {
	Class Class `json:"class"`
	// Resource is a logical id, else the name or ARN that the call gave, else a URL in which path
	// segments that look like ids are *.
	Resource string `json:"resource"`
	// Content is what was asked, as plain JSON with sorted keys, without tokens or credentials.
	Content string `json:"content"`
	// Key identifies the stored thing within its resource, as plain JSON.
	Key string `json:"key,omitempty"`
	// Before and After are the stored value around a State write that landed, as plain JSON with
	// sorted keys, and empty when there is none. A set is {"$set": [...]}, bytes are {"$binary": "..."}.
	Before string `json:"before,omitempty"`
	After  string `json:"after,omitempty"`
	// Increments are the dotted paths of the numbers that the write adds to or subtracts from.
	Increments []string `json:"increments,omitempty"`
	// MessageID is the id that a message was given, or the change that a State write fed to a stream or
	// a notification. The attempts that it leads to have it as their Origin.
	MessageID string `json:"messageId,omitempty"`
	// Token is what the service deduplicates the write on.
	Token string `json:"token,omitempty"`
	// Remedy says how the service can deduplicate a message or action, as in "the Idempotency-Key header". It is
	// NoRemedy where it cannot, and empty where that is not known: a Token there was believed.
	Remedy string `json:"remedy,omitempty"`
	// Rule is the Match of the effect rule that gave Expect.
	Rule    string            `json:"rule,omitempty"`
	Expect  stack.Expectation `json:"expect,omitempty"`
	Outcome Outcome           `json:"outcome"`

	// Items are those that the entry belongs to. Guessed is set when nothing in it names them.
	Items   []string `json:"items,omitempty"`
	Guessed bool     `json:"guessed,omitempty"`
	// Occurrence tells apart an item's entries with one operation and resource, from 1.
	Occurrence int `json:"occurrence,omitempty"`
}

// NoRemedy is the Remedy of a write that its service never deduplicates.
const NoRemedy = "none"

// Edit is a write to a row that a person made, and that landed. It belongs to no invocation and no item.
type Edit struct {
	Seq int       `json:"seq"`
	At  time.Time `json:"at"`
	Who string    `json:"who"`
	// Resource and Key name the row. Before and After are as in an Entry.
	Resource string `json:"resource"`
	Key      string `json:"key"`
	Before   string `json:"before,omitempty"`
	After    string `json:"after,omitempty"`
}

// Class says how an entry is judged.
type Class string

// The classes of entry.
const (
	// Read changes nothing.
	Read Class = "read"
	// State is judged by its final value: a row, an object, a call known to be idempotent.
	State Class = "state"
	// Message is followed into its consumers. Without any, an extra one is a repeat, as an e-mail is.
	Message Class = "message"
	// Action is judged by how many times it was accepted: a POST, a started job.
	Action Class = "action"
	// Bookkeeping is a write that is not an effect: an idempotency library's record, or deleting or
	// extending a message.
	Bookkeeping Class = "bookkeeping"
	// Telemetry is absorbed, and is faulted only by its URL.
	Telemetry Class = "telemetry"
)

// Outcome is what became of an entry.
type Outcome string

// The outcomes of an entry.
const (
	// Landed means that the service carried it out, whether or not the handler learnt so.
	Landed Outcome = "landed"
	// Deduplicated means that the service knew its token, and did nothing.
	Deduplicated Outcome = "deduplicated"
	// Declined means that a condition failed: its own, or another in its transaction.
	Declined Outcome = "declined"
	// Rejected means that the service found it invalid.
	Rejected Outcome = "rejected"
	// Faulted means that a fault kept it from the service.
	Faulted Outcome = "faulted"
)

// Event is something that happened outside the handlers.
type Event struct {
	Seq   int       `json:"seq"`
	At    time.Time `json:"at"`
	Kind  EventKind `json:"kind"`
	Items []string  `json:"items,omitempty"`
	// Resource is where it happened: the queue sent to, the destination that refused.
	Resource string `json:"resource,omitempty"`
	// Function is the consumer that the work was meant for.
	Function  string `json:"function,omitempty"`
	MessageID string `json:"messageId,omitempty"`
	// Fault is the kind of the fault behind the event, if any.
	Fault string `json:"fault,omitempty"`
	// Detail is a short phrase for people.
	Detail string `json:"detail,omitempty"`
	// Rule is the id of the AWS rule that the event follows.
	Rule string `json:"rule,omitempty"`
	// Expires is when a stream lets the record go. On Captured it is set only if the destination holds
	// a mere pointer, which dies then (STREAM-19). On Cycling, the shard is blocked until then (STREAM-11).
	Expires time.Time `json:"expires,omitzero"`
}

// EventKind names an event.
type EventKind string

// The kinds of event.
const (
	// Sent: the transport accepted an item.
	Sent EventKind = "sent"
	// Hit: a fault fired on the event's items.
	Hit EventKind = "hit"
	// Captured: a copy was put in a DLQ or an on-failure destination.
	Captured EventKind = "captured"
	// CaptureFailed: a DLQ or an on-failure destination did not take its copy.
	CaptureFailed EventKind = "capture-failed"
	// Dropped: AWS gave up on a copy with nowhere to put it, or retention deleted it.
	Dropped EventKind = "dropped"
	// Unmatched: a filter, or the lack of a matching rule or subscription, discarded a copy.
	Unmatched EventKind = "unmatched"
	// Archived: an archive took a copy.
	Archived EventKind = "archived"
	// Redriven: a quarantined copy was sent back to its consumer.
	Redriven EventKind = "redriven"
	// Replayed: an archive put a copy back on its bus.
	Replayed EventKind = "replayed"
	// Cycling: an item is being retried without end, and the run stopped waiting for it.
	Cycling EventKind = "cycling"
	// Step: a person or a script acted on the stack.
	Step EventKind = "step"
)

// Metric is one CloudWatch data point.
type Metric struct {
	At        time.Time `json:"at"`
	Namespace string    `json:"namespace"`
	Name      string    `json:"name"`
	// Resource is the logical id behind an AWS metric, or the function that printed a custom one.
	Resource string `json:"resource"`
	// Dimensions are set on custom metrics only.
	Dimensions map[string]string `json:"dimensions,omitempty"`
	Value      float64           `json:"value"`
	// Restated is set when the same measurement is in the journal already, under other dimensions (MET-8).
	Restated bool `json:"restated,omitempty"`
}

// Inventory lists every copy that the transport holds at one moment. Archives are not in it.
type Inventory struct {
	Seq    int       `json:"seq"`
	At     time.Time `json:"at"`
	Copies []Copy    `json:"copies,omitempty"`
}

// Copy is a message or event that the transport holds.
type Copy struct {
	Items []string `json:"items"`
	// Unasked is as in an Attempt.
	Unasked bool `json:"unasked,omitempty"`
	// Place is the queue, stream or destination that holds it, or the function whose event queue does.
	Place     string `json:"place"`
	MessageID string `json:"messageId"`
	// Function is the consumer that it is waiting for, or that failed it.
	Function string `json:"function,omitempty"`
	// Quarantined is set in a DLQ or on-failure destination. Any other copy is pending.
	Quarantined  bool `json:"quarantined,omitempty"`
	ReceiveCount int  `json:"receiveCount,omitempty"`
}

// FaultUse says how often an injected fault fired.
type FaultUse struct {
	Kind        string `json:"kind"`
	Description string `json:"description"`
	Fired       int    `json:"fired"`
	// Period is how long it was to last, if it was bounded by time.
	Period time.Duration `json:"period,omitempty"`
}

// The kinds of fault that reconciliation treats differently from the rest.
const (
	OutageFault          = "outage"
	ZeroConcurrencyFault = "zero-concurrency"
	DenialFault          = "deny-destination"
)
