package engine

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"

	"github.com/aftermath/aftermath/faults"
	"github.com/aftermath/aftermath/internal/backend"
	"github.com/aftermath/aftermath/internal/work"
	"github.com/aftermath/aftermath/ledger"
	"github.com/aftermath/aftermath/stack"
)

// producer plays whoever puts work into the stack.
type producer struct {
	submitted int
	// versions holds the items that each row or object has been, oldest first.
	versions map[storedAt][]stack.Item
}

type storedAt struct{ store, key string }

// produce sends items, in order. Those that are messages go together, so that they can share a batch.
func (r *Run) produce(ctx context.Context, items []stack.Item) error {
	isStored := func(item stack.Item) bool {
		return r.app.Stack.Table(item.To) != nil || r.app.Stack.Bucket(item.To) != nil
	}
	for len(items) > 0 {
		var err error
		n := slices.IndexFunc(items, isStored)
		if n < 0 {
			n = len(items)
		}
		if n == 0 {
			n, err = 1, r.store(items[0])
		} else {
			err = r.sendMessages(ctx, items[:n])
		}
		if err != nil {
			return err
		}
		items = items[n:]
	}
	return nil
}

func (r *Run) sendMessages(ctx context.Context, items []stack.Item) error {
	submissions := make([]backend.Submission, len(items))
	for i, item := range items {
		submissions[i] = r.submission(item)
	}
	return r.submit(ctx, items, submissions, ledger.Event{Kind: ledger.Sent})
}

func (r *Run) submission(item stack.Item) backend.Submission {
	r.submitted++
	// Without a group, a FIFO queue keeps all items in order, and a stream none.
	group := "all"
	if r.app.Stack.Stream(item.To) != nil {
		group = item.ID
	}
	return backend.Submission{
		To: item.To, Body: item.Body, Attributes: work.Attributes(r.app, item),
		Group: cmp.Or(item.Group, group), DeduplicationID: "send-" + strconv.Itoa(r.submitted),
	}
}

// submit records an event like the given one for each item.
func (r *Run) submit(ctx context.Context, items []stack.Item, submissions []backend.Submission, like ledger.Event) error {
	ids, err := r.deployment.Send(ctx, submissions)
	if err != nil {
		return err
	}
	for i, item := range items {
		r.recordSend(like, item, ids[i])
	}
	r.flush()
	return nil
}

func (r *Run) recordSend(e ledger.Event, item stack.Item, id string) {
	e.Items, e.MessageID, e.Resource = r.names.Of(item.ID), id, cmp.Or(e.Resource, item.To)
	r.names.Add(id, e.Items)
	r.record(e)
}

// store puts an item's row or object. A producer that sends again writes what it has by then, so it
// never puts an older version over a newer.
func (r *Run) store(item stack.Item) (err error) {
	at := storedAt{item.To, work.StoredKey(r.app, item)}
	if r.versions == nil {
		r.versions = map[storedAt][]stack.Item{}
	}
	versions := r.versions[at]
	switch known := slices.IndexFunc(versions, func(v stack.Item) bool { return v.ID == item.ID }); {
	case known < 0:
		r.versions[at] = append(versions, item)
	case known < len(versions)-1:
		item = versions[len(versions)-1]
	}

	var change string
	if r.app.Stack.Table(item.To) != nil {
		change, err = r.world.Tables().Put(item.To, []byte(item.Body))
	} else {
		change, err = r.world.PutObject(stack.Object{Bucket: item.To, Key: at.key, Body: []byte(item.Body)})
	}
	if err != nil {
		return fmt.Errorf("putting item %s in %s: %w", item.ID, item.To, err)
	}
	sent := ledger.Event{Kind: ledger.Sent}
	if change == "" {
		sent.Detail = "it set nothing off"
	}
	r.recordSend(sent, item, change)
	r.flush()
	return nil
}

// sendTestEvents fires the faults that ask for S3's test event, each once.
func (r *Run) sendTestEvents(ctx context.Context) error {
	for _, f := range r.injected {
		if f.behaviour.While != faults.JustConfigured || !f.active() || f.fired > 0 {
			continue
		}
		for _, b := range r.app.Stack.Buckets {
			if !r.app.Stack.SendsTestEvent(b) {
				continue
			}
			if _, err := r.deployment.Send(ctx, []backend.Submission{{To: b.ID, TestEvent: true}}); err != nil {
				return err
			}
			f.fired++
			r.record(ledger.Event{Kind: ledger.Step, Resource: b.ID, Fault: f.Kind, Detail: b.ID + " sent its test event", Rule: "S3N-7"})
		}
	}
	return nil
}
