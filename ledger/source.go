package ledger

// Source is what handed work to a function: a queue, a stream or an asynchronous invocation.
type Source struct {
	// Resource is the queue, the Kinesis stream or the table. An asynchronous invocation has none.
	Resource     string          `json:"resource,omitempty"`
	Acknowledges Acknowledgement `json:"acknowledges"`
	// Ordered is set when attempts that share a Group are first delivered in the order in which they were sent.
	Ordered bool `json:"ordered,omitempty"`
}

// Acknowledgement is how a source learns that work is done.
type Acknowledgement string

// The ways to acknowledge.
const (
	// ByResult is for one event at a time: it is done when the invocation succeeds.
	ByResult Acknowledgement = "result"
	// ByDeletion is for each message of a batch on its own, so a response chooses just which come again.
	ByDeletion Acknowledgement = "deletion"
	// ByCheckpoint is for a batch up to its first failure. All from there on comes again (STREAM-12).
	ByCheckpoint Acknowledgement = "checkpoint"
)

// Source returns where the invocation's work came from, also in a journal that does not state it.
func (inv Invocation) Source() Source {
	switch {
	case inv.From != Source{}:
		return inv.From
	case inv.Queue == "":
		return Source{Acknowledges: ByResult}
	}
	ordered := len(inv.Attempts) > 0 && inv.Attempts[0].Group != ""
	return Source{Resource: inv.Queue, Acknowledges: ByDeletion, Ordered: ordered}
}
