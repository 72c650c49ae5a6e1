package deploy

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/aftermath/aftermath/internal/backend"
	"github.com/aftermath/aftermath/ledger"
	"github.com/aftermath/aftermath/localstack/internal/bridge"
	"github.com/aftermath/aftermath/stack"
)

const (
	closeLimit = 30 * time.Second
	// maxIdleTurns bounds a wait in which LocalStack's pollers work and no handler runs.
	maxIdleTurns = 2000
)

type deployment struct {
	conn     *bridge.Conn
	stack    stack.Stack
	clock    *backend.Clock
	observer backend.Observer
	names    names
	clients  clients

	// due and expiry are from the plugin's last reply. Nothing happens in LocalStack unless we call it,
	// so they hold until an AWS call makes them stale.
	due, expiry int64
	stale       bool
	// failure, once set, is the answer of every method.
	failure error
	closed  bool

	maxBatch      int
	denied        map[string]bool
	subscriptions map[string]stack.Subscription
	// parents gives the id of the message that each id descends from.
	parents map[string]string
	// receipts are the ids of records of success, which are not work that can be lost.
	receipts map[string]bool
	captures map[copyID]capture
	// stranded are the captures that a topic or bus took and gave to nobody.
	stranded []backend.Held
}

func (d *deployment) request() request {
	return request{Account: d.names.account, Now: d.clock.Now().UnixMilli(), MaxBatch: d.maxBatch}
}

func (d *deployment) fail(err error) {
	if d.failure == nil {
		d.failure = err
	}
}

func (d *deployment) err(ctx context.Context) error {
	if d.failure != nil {
		return d.failure
	}
	return errors.Join(ctx.Err(), d.conn.Err())
}

// call runs an operation of the plugin, which answers once LocalStack is at rest.
func (d *deployment) call(ctx context.Context, operation string, r request) (reply, error) {
	var answer reply
	if err := d.err(ctx); err != nil {
		return answer, err
	}
	if err := d.conn.Call(ctx, operation, r, &answer); err != nil {
		d.fail(err)
		return answer, err
	}
	d.due, d.expiry, d.stale = answer.Due, answer.Expiry, false
	d.read(answer.Notes)
	return answer, d.failure
}

// catchUp hears what came of the AWS calls made since the last reply.
func (d *deployment) catchUp(ctx context.Context) error {
	if !d.stale {
		return d.err(ctx)
	}
	_, err := d.call(ctx, "look", d.request())
	return err
}

func (d *deployment) Next(ctx context.Context, until time.Time) (*backend.Invocation, error) {
	if err := d.catchUp(ctx); err != nil {
		return nil, err
	}
	for range maxIdleTurns {
		next := d.due
		if !until.IsZero() && d.expiry != 0 && (next == 0 || d.expiry < next) {
			next = d.expiry
		}
		if next == 0 || (!until.IsZero() && next > max(until.UnixMilli(), d.clock.Now().UnixMilli())) {
			return nil, nil
		}
		d.clock.AdvanceTo(time.UnixMilli(next))
		answer, err := d.call(ctx, "next", d.request())
		if err != nil {
			return nil, err
		}
		if answer.Invocation == nil {
			continue
		}
		invocation, err := d.invocation(answer)
		if err != nil || !d.stack.Function(invocation.Function).External {
			return invocation, err
		}
		// The work has left the stack.
		if _, err := d.Finish(ctx, invocation, backend.Result{Ending: ledger.Succeeded}); err != nil {
			return nil, err
		}
	}
	return nil, unsupported("LocalStack polled %d times without running a handler, and is too slow to wait for", maxIdleTurns)
}

func (d *deployment) invocation(answer reply) (*backend.Invocation, error) {
	started := answer.Invocation
	invocation := &backend.Invocation{
		Function: d.names.id(started.Function), RequestID: started.RequestID, Source: ledger.Source{Acknowledges: ledger.ByResult},
		Payload: []byte(d.names.outward(started.Payload)), Handle: started.Ticket,
	}
	for _, delivered := range started.Messages {
		invocation.Messages = append(invocation.Messages, d.message(d.names.id(started.Queue), delivered))
	}
	queue := d.stack.Queue(d.names.id(started.Queue))
	if queue == nil {
		return invocation, nil
	}
	invocation.Source = ledger.Source{Resource: queue.ID, Acknowledges: ledger.ByDeletion, Ordered: queue.FIFO}
	// The poller parses each JSON body and writes it again, so that 1.10 would arrive as 1.1, against its MD5.
	var event struct{ Records []map[string]any }
	if err := json.Unmarshal(invocation.Payload, &event); err != nil {
		return nil, fmt.Errorf("reading LocalStack's batch: %w", err)
	}
	for i, record := range event.Records {
		record["body"] = invocation.Messages[i].Body
	}
	var err error
	invocation.Payload, err = json.Marshal(event)
	return invocation, err
}

func (d *deployment) message(place string, c wireCopy) backend.Message {
	message := backend.Message{ID: c.ID, Origin: d.origin(c.ID), Body: c.Body, ReceiveCount: c.ReceiveCount}
	if queue := d.stack.Queue(place); queue != nil && queue.FIFO {
		message.Group = c.Group
	}
	return message
}

func (d *deployment) origin(id string) string {
	for d.parents[id] != "" {
		id = d.parents[id]
	}
	return id
}

func (d *deployment) Finish(ctx context.Context, invocation *backend.Invocation, result backend.Result) ([]bool, error) {
	if result.Ending == ledger.Throttled {
		return nil, lacking(backend.InvokeThrottling)
	}
	r := d.request()
	r.Ticket, _ = invocation.Handle.(string)
	r.Payload, r.Failed = bytes.TrimSpace(result.Payload), result.Ending != ledger.Succeeded
	if len(r.Payload) == 0 {
		r.Payload = []byte("null")
	}
	if mapping := d.stack.Consumer(invocation.Source.Resource); mapping != nil && mapping.PartialResponses && !r.Failed {
		if json.Unmarshal(r.Payload, new(map[string]any)) != nil {
			return nil, unsupported("LocalStack does not read a batch response that is not a JSON object as Lambda does (ESM-12, ESM-13)")
		}
	}
	answer, err := d.call(ctx, "finish", r)
	return answer.Returned, err
}

func (d *deployment) Interrupt(context.Context, string, bool) error {
	return &backend.UnsupportedError{Reason: Capabilities[backend.Interruptions]}
}

// Repeat has the plugin put a copy into LocalStack's queue, from where LocalStack treats it like any other.
func (d *deployment) Repeat(ctx context.Context, of *backend.Invocation, message int, at time.Time) error {
	if message < 0 || message >= len(of.Messages) {
		return fmt.Errorf("the invocation has no message %d to repeat", message)
	}
	r := d.request()
	r.Ticket, _ = of.Handle.(string)
	r.Index, r.At = message, max(r.Now, at.Add(time.Millisecond-1).UnixMilli())
	_, err := d.call(ctx, "repeat", r)
	return err
}

func (d *deployment) Replay(context.Context, backend.Replay) error {
	return lacking(backend.ArchiveReplay)
}

// Choose can cap batches, which is only a matter of how much a poller asks for.
func (d *deployment) Choose(choices backend.Choices) error {
	if choices.ShortBatches || choices.Shuffle || choices.Reverse || len(choices.Alternatives) > 0 {
		return lacking(backend.DeliveryChoices)
	}
	d.maxBatch, d.stale = choices.MaxBatch, true
	return nil
}

func (d *deployment) Close() error {
	if d.closed {
		return nil
	}
	d.closed = true
	d.fail(errors.New("the deployment is closed"))
	ctx, cancel := context.WithTimeout(context.Background(), closeLimit)
	defer cancel()
	if err := d.conn.Call(ctx, "close", d.request(), &reply{}); !errors.Is(err, bridge.ErrStopped) {
		return err
	}
	return nil // It took the stack with it.
}
