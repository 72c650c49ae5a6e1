package embedded

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/aftermath/aftermath/internal/backend"
	"github.com/aftermath/aftermath/ledger"
)

// Why a receiver did not take a delivery, besides finding it invalid.
var (
	errDenied      = errors.New("permission is denied")
	errMissing     = errors.New("the resource does not exist")
	errUnavailable = errors.New("the service is unavailable")
	errForwarded   = errors.New("an event goes from bus to bus only once (EB-28)")
	errLoop        = errors.New("deliveries go round in a loop")
)

// maxHops ends a loop of topics, buses and destinations, which would never let time pass.
const maxHops = 12

func (d *deployment) deliver(to route, p parcel) error {
	target, exists := d.byARN[to.arn]
	switch {
	case !exists:
		return errMissing
	case to.denied:
		return errDenied
	case target.base().interrupted:
		return errUnavailable
	case d.hops == maxHops:
		return errLoop
	}
	d.hops++
	defer func() { d.hops-- }()
	return target.take(p)
}

func (d *deployment) Interrupt(_ context.Context, resource string, interrupted bool) error {
	p, err := find[receiver](d, "resource", resource)
	if err != nil {
		return err
	}
	d.enter()
	p.base().interrupted = interrupted
	return nil
}

// delivery is a rule's or a subscription's effort to reach one target.
type delivery struct {
	from   *receiverBase
	to     route
	parcel parcel
	policy retryPolicy
	// messageID is the id of the event or notification.
	messageID  string
	deadLetter route
	// giveUp records the failure in the sender's metrics, and returns what its DLQ is to get.
	giveUp func(*delivery, error) parcel
	// captured is told when the DLQ has taken that.
	captured func()

	seq     int64
	began   time.Time
	retries int
}

type retryPolicy struct {
	retries int
	maxAge  time.Duration
	// longestWait is where the back-off levels off.
	longestWait time.Duration
	rule        string
}

func (v *delivery) begin() {
	v.seq, v.began = v.from.d.nextSeq(), v.from.d.now
	v.attempt()
}

func (v *delivery) attempt() {
	d := v.from.d
	delete(d.retrying, v.seq)
	err := d.deliver(v.to, v.parcel)
	if err == nil {
		return
	}
	if errors.Is(err, errUnavailable) && v.retries == 0 {
		d.report(ledger.Event{
			Kind: ledger.Hit, Resource: d.idAt(v.to), Function: d.consumerAt(v.to), Fault: backend.InjectedInterruption,
			Detail: fmt.Sprintf("%s could not deliver to %s: %v", v.from.id, d.idAt(v.to), err),
		}, v.message())
	}
	if errors.Is(err, errUnavailable) && v.retries < v.policy.retries {
		wait := backoff(v.retries, v.policy.longestWait)
		wait -= time.Duration(d.dice.Int64N(int64(wait / 2)))
		if d.now.Add(wait).Sub(v.began) <= v.policy.maxAge {
			v.retries++
			d.retrying[v.seq] = v
			d.after(wait, v.attempt)
			return
		}
	}
	v.fail(err)
}

func (v *delivery) fail(cause error) {
	d := v.from.d
	letter := v.giveUp(v, cause)
	event := ledger.Event{
		Kind: ledger.Captured, Resource: d.idAt(v.deadLetter), Function: d.consumerAt(v.to), Rule: v.policy.rule,
		Detail: fmt.Sprintf("%s could not deliver to %s: %v", v.from.id, d.idAt(v.to), cause),
	}
	letter.lineage = v.parcel.lineage
	if letter.failed == nil {
		letter.failed = &failure{event.Function, v.redrive}
	}
	if v.deadLetter.none() {
		event.Kind, event.Resource = ledger.Dropped, d.idAt(v.to)
		event.Detail += "; there is no DLQ"
	} else if err := d.deliverToQueue(v.deadLetter, letter); err != nil {
		event.Kind = ledger.CaptureFailed
		event.Detail += fmt.Sprintf("; nor to its DLQ: %v", err)
	} else if v.captured != nil {
		v.captured()
	}
	d.report(event, v.message())
}

func (v *delivery) message() backend.Message {
	message := v.parcel.describe()
	message.ID = v.messageID
	return message
}

func (d *deployment) deliverToQueue(to route, p parcel) error {
	if _, ok := d.byARN[to.arn].(*queue); !ok {
		return errMissing
	}
	return d.deliver(to, p)
}

// redrive is a person's send, so the permission that the rule or topic lacks does not matter. A copy
// that the target still cannot take goes back to the DLQ.
func (v *delivery) redrive(id string) error {
	again := *v
	again.parcel.id, again.to.denied, again.retries = id, false, 0
	again.begin()
	return nil
}
