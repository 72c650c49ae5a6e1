package stack

import (
	"net/http"
	"time"
)

// Service says how a host outside AWS treats calls. What it sets overrides the built-in profile of that host.
type Service struct {
	// Host may have a port, and * for any text.
	Host        string       `json:"host"`
	Idempotency *Idempotency `json:"idempotency,omitempty"`
	// Reads change nothing, and Notices are judged as e-mail is. Each is a method and a path, with * for any text.
	Reads   []string `json:"reads,omitempty"`
	Notices []string `json:"notices,omitempty"`
}

// Server answers the plain HTTP calls to a host that no stub matches. Each run gets a handler of its own from New.
type Server struct {
	// Host may have a port, and * for any text.
	Host string
	New  func() http.Handler
}

// Idempotency says how a service knows a repeat.
type Idempotency struct {
	// None is set for a service that ignores every key.
	None bool `json:"none,omitempty"`
	// The key travels in a Header, or at the dotted path Field of the body. With neither, it stays where it was.
	Header string `json:"header,omitempty"`
	Field  string `json:"field,omitempty"`
	// For is how long a key holds; 0 is for ever.
	For time.Duration `json:"for,omitempty"`
	// Mismatch is the status that a known key with other parameters gets; 0 is the first answer again.
	Mismatch int `json:"mismatch,omitempty"`
}

// Name tells a stub from the others with the same Match.
func (s Stub) Name() string {
	name := s.Match
	if len(s.When) > 0 {
		name += " when " + string(s.When)
	}
	if s.After != "" {
		name += " after " + s.After
	}
	return name
}

// StateMachine is a Step Functions state machine. It is not run: it only says what starting it twice does.
type StateMachine struct {
	Resource
	Express bool `json:"express,omitempty"`
	// Waits is how long every execution lasts at least, by the Wait states that it cannot avoid.
	Waits time.Duration `json:"waits,omitempty"`
}

// Role is all that a function's role may do. It exists only where every one of the role's policies can be read.
type Role struct {
	Statements []Statement `json:"statements,omitempty"`
}

// Statement is a part of an IAM policy. It errs towards allowing: what cannot be read of an Allow is *, and a
// Deny with a condition is left out.
type Statement struct {
	Deny bool `json:"deny,omitempty"`
	// Actions are patterns of IAM actions, and Resources of physical names. In both, * is any text.
	Actions   []string `json:"actions"`
	Resources []string `json:"resources"`
}
