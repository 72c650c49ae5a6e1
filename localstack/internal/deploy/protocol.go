package deploy

// request holds the arguments of every operation of the plugin. Times are epoch milliseconds, and
// resources go by their ARNs in LocalStack.
type request struct {
	Account  string `json:"account"`
	Now      int64  `json:"now"`
	MaxBatch int    `json:"maxBatch"`

	Lease  string `json:"lease,omitempty"`
	Topics bool   `json:"topics,omitempty"`
	Buses  bool   `json:"buses,omitempty"`

	Ticket  string `json:"ticket,omitempty"`
	Payload []byte `json:"payload,omitempty"`
	Failed  bool   `json:"failed,omitempty"`
	Index   int    `json:"index,omitempty"`
	At      int64  `json:"at,omitempty"`

	Queue  string   `json:"queue,omitempty"`
	ID     string   `json:"id,omitempty"`
	Denied []denial `json:"denied,omitempty"`
}

type denial struct {
	Sender string `json:"sender"`
	Route  string `json:"route"`
	Target string `json:"target"`
}

// The routes by which LocalStack passes a message on.
const (
	routeOnFailure    = "onFailure"
	routeDeadLetter   = "deadLetter"
	routeOnSuccess    = "onSuccess"
	routeSubscription = "subscription"
	routeTarget       = "target"
)

type reply struct {
	Notes []note
	// Due is when a poller may next have work, and Expiry when retention next ends. Each is 0 for never.
	Due, Expiry int64

	Invocation *struct {
		Ticket, Function, RequestID, Payload, Queue string
		Messages                                    []wireCopy
	}
	Returned []bool
	Copies   []wireCopy
	Taken    *struct {
		Attributes map[string]attribute
	}
}

type attribute struct {
	DataType, StringValue *string
	BinaryValue           []byte
}

type wireCopy struct {
	Place, ID, Body, Group string
	ReceiveCount           int
	Since                  int64
}

// note is something that the plugin saw LocalStack do.
type note struct {
	wireCopy
	Kind string
	// Cause is the id of the message that Sender passed on by Route.
	Sender, Cause, Route string
	// Condition is why Lambda gave up (ASYNC-8).
	Condition string
	Error     string
}
