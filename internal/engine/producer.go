package engine

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"

	"github.com/aftermath/aftermath/internal/backend"
	"github.com/aftermath/aftermath/internal/work"
	"github.com/aftermath/aftermath/ledger"
	"github.com/aftermath/aftermath/stack"
)

// producer plays whoever puts work into the stack.
type producer struct {
	*scene
	seeder    *work.Seeder
	submitted int
	// versions holds the items that each row or object has been, oldest first.
	versions map[storedAt][]stack.Item
}

type storedAt struct{ store, key string }

// produce sends items, in order. Those that are messages go together, so that they can share a batch.
func (p *producer) produce(ctx context.Context, items []stack.Item) error {
	isStored := func(item stack.Item) bool {
		return p.app.Stack.Table(item.To) != nil || p.app.Stack.Bucket(item.To) != nil
	}
	for len(items) > 0 {
		var err error
		n := slices.IndexFunc(items, isStored)
		if n < 0 {
			n = len(items)
		}
		if n == 0 {
			n, err = 1, p.store(items[0])
		} else {
			err = p.sendMessages(ctx, items[:n])
		}
		if err != nil {
			return err
		}
		items = items[n:]
	}
	return nil
}

func (p *producer) sendMessages(ctx context.Context, items []stack.Item) error {
	submissions := make([]backend.Submission, len(items))
	for i, item := range items {
		submissions[i] = p.submission(item)
	}
	return p.submit(ctx, items, submissions, ledger.Event{Kind: ledger.Sent})
}

func (p *producer) submission(item stack.Item) backend.Submission {
	p.submitted++
	// Without a group, a FIFO queue keeps all items in order, and a stream none.
	group := "all"
	if p.app.Stack.Stream(item.To) != nil {
		group = item.ID
	}
	return backend.Submission{
		To: item.To, Body: item.Body, Attributes: work.Attributes(p.app, item),
		Group: cmp.Or(item.Group, group), DeduplicationID: "send-" + strconv.Itoa(p.submitted),
	}
}

// submit records an event like the given one for each item.
func (p *producer) submit(ctx context.Context, items []stack.Item, submissions []backend.Submission, like ledger.Event) error {
	ids, err := p.deployment.Send(ctx, submissions)
	if err != nil {
		return err
	}
	for i, item := range items {
		p.recordSend(like, item, ids[i])
	}
	p.flush()
	return nil
}

// store puts an item's row or object. A producer that sends again writes what it has by then, so it
// never puts an older version over a newer.
func (p *producer) store(item stack.Item) (err error) {
	at := storedAt{item.To, work.StoredKey(p.app, item)}
	versions := p.versions[at]
	switch known := slices.IndexFunc(versions, func(v stack.Item) bool { return v.ID == item.ID }); {
	case known < 0:
		p.versions[at] = append(versions, item)
	case known < len(versions)-1:
		item = versions[len(versions)-1]
	}

	var change string
	if p.app.Stack.Table(item.To) != nil {
		change, err = p.world.Tables().Put(item.To, []byte(item.Body))
	} else {
		change, err = p.world.PutObject(stack.Object{Bucket: item.To, Key: at.key, Body: []byte(item.Body)})
	}
	if err != nil {
		return fmt.Errorf("putting item %s in %s: %w", item.ID, item.To, err)
	}
	sent := ledger.Event{Kind: ledger.Sent}
	if change == "" {
		sent.Detail = "it set nothing off"
	}
	p.recordSend(sent, item, change)
	p.flush()
	return nil
}

func (p *producer) send(ctx context.Context, items ...stack.Item) error {
	if len(p.journal.Items)+len(items) > work.MaxItems {
		return fmt.Errorf("a run takes at most %d items", work.MaxItems)
	}
	complete := make([]stack.Item, len(items))
	for i, item := range items {
		item, err := p.admit(item)
		if err != nil {
			return err
		}
		complete[i] = item
	}
	return p.produce(ctx, complete)
}

// admit completes an item and, if it is new, enters it in the journal and seeds its rows and objects.
func (p *producer) admit(item stack.Item) (stack.Item, error) {
	if index, again := p.sendOrder[item.ID]; again && item.Body == "" {
		return p.journal.Items[index], nil
	}
	item, err := work.Complete(p.app, item)
	if _, again := p.sendOrder[item.ID]; err != nil || again {
		return item, err
	}
	p.know(item, len(p.journal.Items))
	p.journal.Items = append(p.journal.Items, item)
	return item, seed(p.world, p.seeder.For(item))
}

// reordered enters an item in the journal as it is, and returns it with its JSON keys in another order.
func (p *producer) reordered(item stack.Item) ([]stack.Item, error) {
	item, err := p.admit(item)
	item.Body = work.WithKeysReversed(item.Body)
	return []stack.Item{item}, err
}
