package deploy

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/aftermath/aftermath/internal/backend"
	"github.com/aftermath/aftermath/ledger"
	"github.com/aftermath/aftermath/stack"
)

type copyID struct{ place, id string }

// capture says where a copy in a DLQ or destination came from.
type capture struct {
	// function failed it, and back is the queue or function that a redrive sends it to.
	function, back string
	// work is the event inside a destination's record. It is empty when the copy is the work itself.
	work string
}

// quarantine follows a captured record through topics and buses to wherever it comes to lie.
func (d *deployment) quarantine(record note, c capture, sent deliveries) {
	place := d.names.id(record.Place)
	d.captures[copyID{place, record.ID}] = c
	if d.stack.Queue(place) != nil || d.consumer(place) != "" {
		return
	}
	passedOn := false
	for _, next := range sent[record.ID] {
		if next.Error == "" {
			passedOn = true
			d.quarantine(next, c, sent)
		}
	}
	if !passedOn {
		d.stranded = append(d.stranded, backend.Held{
			Message: d.message(place, record.wireCopy), Place: place, Function: c.function, Quarantined: true, Since: d.clock.Now(),
		})
	}
}

// captureOf also knows a message that someone put straight into a DLQ or destination.
func (d *deployment) captureOf(place, id string) (capture, bool) {
	if c, ok := d.captures[copyID{place, id}]; ok {
		return c, true
	}
	for _, queue := range d.stack.Queues {
		if queue.DeadLetter == place {
			return capture{function: d.consumer(queue.ID), back: queue.ID}, true
		}
	}
	for _, f := range d.stack.Functions {
		if f.Async.DeadLetter.To == place || f.Async.OnFailure.To == place {
			if at := slices.IndexFunc(d.stack.Mappings, func(m stack.Mapping) bool { return m.Function == f.ID }); at >= 0 {
				return capture{function: f.ID, back: d.stack.Mappings[at].Queue}, true
			}
			return capture{function: f.ID, back: f.ID}, true
		}
	}
	for _, topic := range d.stack.Topics {
		for _, subscription := range topic.Subscriptions {
			if subscription.DeadLetter.To == place {
				return capture{function: d.consumer(subscription.To), back: subscription.To}, true
			}
		}
	}
	for _, rule := range d.stack.Rules {
		for _, target := range rule.Targets {
			if target.DeadLetter.To == place {
				return capture{function: d.consumer(target.To), back: target.To}, true
			}
		}
	}
	return capture{}, false
}

// failedBy returns the consumer that a copy waits for, or else the one that failed it.
func (d *deployment) failedBy(place, id string) string {
	c, _ := d.captureOf(place, id)
	return cmp.Or(d.consumer(place), c.function)
}

func (d *deployment) Inventory(ctx context.Context) ([]backend.Held, error) {
	answer, err := d.call(ctx, "list", d.request())
	if err != nil {
		return nil, err
	}
	var inventory []backend.Held
	for _, c := range answer.Copies {
		place := d.names.id(c.Place)
		held := backend.Held{Message: d.message(place, c), Place: place, Function: d.consumer(place), Since: time.UnixMilli(c.Since).UTC()}
		if held.Group != "" {
			held.Line = place + " " + held.Group
		}
		if held.Function == "" {
			// A disabled mapping is still a consumer to wait for.
			reader := slices.IndexFunc(d.stack.Mappings, func(m stack.Mapping) bool { return m.Queue == place })
			if from, captured := d.captureOf(place, c.ID); captured && d.stack.Queue(place) != nil {
				held.Function, held.Quarantined, held.Handle = from.function, true, len(inventory)
			} else if reader >= 0 {
				held.Function = d.stack.Mappings[reader].Function
			} else {
				continue
			}
		}
		inventory = append(inventory, held)
	}
	return append(inventory, d.stranded...), nil
}

// Redrive sends each copy anew. LocalStack's own move task would keep the message id, against SQS-25.
func (d *deployment) Redrive(ctx context.Context, copies []backend.Held) ([]string, error) {
	// Going in the inventory's order keeps that of a FIFO group.
	order := make([]int, len(copies))
	for i := range order {
		order[i] = i
	}
	position := func(i int) int { at, _ := copies[i].Handle.(int); return at }
	slices.SortStableFunc(order, func(a, b int) int { return position(a) - position(b) })

	ids := make([]string, len(copies))
	for _, i := range order {
		var err error
		if ids[i], err = d.redrive(ctx, copies[i]); err != nil {
			return nil, fmt.Errorf("cannot redrive %s in %s: %w", copies[i].ID, copies[i].Place, err)
		}
	}
	return ids, nil
}

func (d *deployment) redrive(ctx context.Context, held backend.Held) (string, error) {
	c, ok := d.captureOf(held.Place, held.ID)
	if !ok || !held.Quarantined {
		return "", errors.New("it is not quarantined")
	}
	attributes, err := d.take(ctx, held)
	if err != nil {
		return "", err
	}
	work := backend.Submission{To: c.back, Body: cmp.Or(c.work, held.Body), Group: held.Group, DeduplicationID: rand.Text()}
	id, err := d.submit(ctx, work, attributes)
	if err != nil {
		return "", err
	}
	d.parents[id] = held.ID
	d.report(ledger.Event{Kind: ledger.Redriven, Resource: held.Place, Function: c.function, Rule: "SQS-25"},
		note{wireCopy: wireCopy{Place: d.names.arn(c.back), ID: id, Body: held.Body, Group: held.Group}})
	return id, nil
}

func (d *deployment) take(ctx context.Context, held backend.Held) (map[string]attribute, error) {
	if queue := d.stack.Queue(held.Place); queue != nil {
		r := d.request()
		r.Queue, r.ID = queue.Name, held.ID
		answer, err := d.call(ctx, "take", r)
		if err != nil {
			return nil, err
		}
		if answer.Taken != nil {
			return answer.Taken.Attributes, nil
		}
	} else if at := slices.IndexFunc(d.stranded, func(s backend.Held) bool { return s.Place == held.Place && s.ID == held.ID }); at >= 0 {
		d.stranded = slices.Delete(d.stranded, at, at+1)
		return nil, d.err(ctx)
	}
	return nil, errors.New("it is no longer there")
}
