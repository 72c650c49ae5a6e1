package faults

import (
	"maps"
	"slices"
	"time"

	"github.com/aftermath/aftermath/ledger"
)

// Behaviour is what a kind of fault does. The run checks the aim and the bounds and counts the
// firings, so a behaviour only says what happens. Set one of OnCall, OnDelivery and While.
type Behaviour struct {
	// Story is what a report says when it fires: "the write was applied, and its reply lost".
	Story string
	// Rarity ranks how unusual the failure is, from 1. Reports lead with the most ordinary.
	Rarity int
	// Check refuses settings that make no sense. It may be nil.
	Check func(Fault) error

	// OnCall decides the fate of a call that the fault is aimed at. The zero Reaction lets it be.
	OnCall func(Fault, Call) Reaction
	// PerAttempt makes Times count an item's attempts, not calls, so that the fault outlasts the
	// SDK's own retries.
	PerAttempt bool
	// Swept makes the gate's sweep and search try the fault, once, on every call that it reacts to.
	Swept bool
	// OnDelivery disturbs a delivery that the fault is aimed at.
	OnDelivery func(Fault) Disturbance
	// While holds from the fault's start to its end.
	While Condition
}

// Call is what a behaviour knows of one entry in a handler's call.
type Call struct {
	Operation string
	Entry     ledger.Entry
	// Effect is set for a write that the clean run makes too.
	Effect bool
	// Struck is set when this fault has already hit the item in this attempt.
	Struck bool
	// Waiting counts the calls that this fault has delayed and that are still under way.
	Waiting int
	// FailsSingly, CanBeStale and CanConflict say which answers the service could really give.
	FailsSingly, CanBeStale, CanConflict bool
}

// Reaction is what happens to a call: it takes Delay longer, and then gets Answer.
type Reaction struct {
	Answer Answer
	Delay  time.Duration
}

// Answer is how a call ends.
type Answer int

// The answers that a call can be given.
const (
	// Usual carries the call out.
	Usual Answer = iota
	// Refused is an error that no SDK retries; one failed entry where the API fails entries singly.
	Refused
	// Unavailable is a server error, which SDKs retry (SDK-5).
	Unavailable
	// Throttled is the service's throttling error.
	Throttled
	// EntryFailed fails this entry inside a 200, and applies the others.
	EntryFailed
	// ReplyLost applies the call, and answers with a server error or a closed connection.
	ReplyLost
	// Stale answers a read with the value before the latest write.
	Stale
	// Conflicted answers as if another transaction held the row.
	Conflicted
	// KilledBefore ends the process before the call is applied.
	KilledBefore
	// KilledAfter applies the call, and ends the process before it hears the reply.
	KilledAfter
	// Hung applies the call and never answers, so that the function times out.
	Hung
)

// Disturbance is what happens to a delivery.
type Disturbance int

// The ways to disturb a delivery. Repeated and Resent take effect after the fault's Delay.
const (
	// Repeated delivers the same message again.
	Repeated Disturbance = iota + 1
	// Resent sends the same item under a new message id.
	Resent
	// Overlapped runs another delivery at the same time.
	Overlapped
	// InvokeThrottled keeps the handler from running.
	InvokeThrottled
)

// Condition is a state of the stack.
type Condition int

// The conditions that a fault can hold.
const (
	// NoConcurrency sets reserved concurrency to 0.
	NoConcurrency Condition = iota + 1
	// CaptureDenied makes DLQs and on-failure destinations refuse their records.
	CaptureDenied
	// NewestFirst delivers the newest waiting work first, where the source promises no order.
	NewestFirst
	// JustConfigured makes buckets send their test event, once.
	JustConfigured
	// Unreachable makes the fault's Resource fail the deliveries of rules and topics.
	Unreachable
)

var behaviours = map[string]Behaviour{}

// Define adds a kind of fault, and returns a fault of that kind, unaimed and unbounded. Call it
// while a package is initialised. It panics if the name is taken.
func Define(kind string, b Behaviour) Fault {
	if _, taken := behaviours[kind]; taken {
		panic("faults: " + kind + " is defined twice")
	}
	behaviours[kind] = b
	return Fault{Kind: kind}
}

// Kinds lists the names of all kinds of fault.
func Kinds() []string { return slices.Sorted(maps.Keys(behaviours)) }

// Behaviour returns what the fault's kind does.
func (f Fault) Behaviour() Behaviour { return behaviours[f.Kind] }

// answer reacts to the calls that can really get that answer.
func answer(a Answer, when func(Call) bool) func(Fault, Call) Reaction {
	return func(_ Fault, c Call) Reaction {
		if !when(c) {
			return Reaction{}
		}
		return Reaction{Answer: a}
	}
}

func anyCall(Call) bool    { return true }
func isEffect(c Call) bool { return c.Effect }
func isWrite(c Call) bool  { return c.Entry.Class != ledger.Read }

func disturb(d Disturbance) func(Fault) Disturbance {
	return func(Fault) Disturbance { return d }
}
