package deploy

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"time"

	"github.com/aftermath/aftermath/internal/backend"
	"github.com/aftermath/aftermath/ledger"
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
	if !d.fansOut(place) {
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
			return capture{function: f.ID, back: f.ID}, true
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
		_, captured := d.captureOf(place, c.ID)
		if consumed := d.consumer(place) != ""; consumed || captured {
			inventory = append(inventory, backend.Held{
				Message: d.message(place, c), Place: place, Function: d.failedBy(place, c.ID),
				Quarantined: !consumed, Since: time.UnixMilli(c.Since).UTC(),
			})
		}
	}
	return append(inventory, d.stranded...), nil
}

// Redrive sends each copy anew. LocalStack's own move task would keep the message id, against SQS-25.
func (d *deployment) Redrive(ctx context.Context, copies []backend.Held) ([]string, error) {
	var ids []string
	for _, held := range copies {
		c, ok := d.captureOf(held.Place, held.ID)
		if !ok {
			return ids, fmt.Errorf("%s is not quarantined in %s", held.ID, held.Place)
		}
		attributes, err := d.take(ctx, held)
		if err != nil {
			return ids, err
		}
		work := backend.Submission{To: c.back, Body: cmp.Or(c.work, held.Body), Group: held.Group, DeduplicationID: rand.Text()}
		id, err := d.submit(ctx, work, attributes)
		if err != nil {
			return ids, fmt.Errorf("redriving to %s: %w", c.back, err)
		}
		d.parents[id], ids = held.ID, append(ids, id)
		d.observer.Event(
			ledger.Event{At: d.clock.Now(), Kind: ledger.Redriven, Resource: held.Place, Function: c.function, MessageID: id, Rule: "SQS-25"},
			backend.Message{ID: id, Origin: d.origin(id), Body: work.Body, Group: held.Group},
		)
	}
	return ids, nil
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
	return nil, fmt.Errorf("%s is no longer in %s", held.ID, held.Place)
}
