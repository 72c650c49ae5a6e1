package dynamo

import (
	"cmp"
	"slices"
	"time"

	"github.com/aftermath/aftermath/internal/dynamo/attr"
	"github.com/aftermath/aftermath/stack"
)

const (
	maxItemBytes = 400 << 10 // DDB-4
	// replicaLag is how long an eventually consistent read can miss a write. AWS gives no bound (DDB-10).
	replicaLag = time.Second
)

type table struct {
	stack.Resource
	Key          stack.Key
	TTLAttribute string
	streamed     bool

	primary *index
	indexes []*index
	// overwritten holds what each recently written row was before its latest write.
	overwritten window[position, attr.Item]
	created     time.Time
	settings    settings
}

func newTable(definition stack.Table, now time.Time) *table {
	t := &table{Resource: definition.Resource, Key: definition.Key, TTLAttribute: definition.TTLAttribute, created: now}
	t.Name, t.streamed = cmp.Or(t.Name, t.ID), definition.StreamView != ""
	t.primary = newIndex(stack.Index{Key: t.Key}, stack.Key{})
	t.overwritten.span = replicaLag
	t.settings.BillingMode = "PAY_PER_REQUEST"
	for _, x := range definition.Indexes {
		t.addIndex(x)
	}
	return t
}

func (t *table) addIndex(definition stack.Index) {
	x := newIndex(definition, t.Key)
	t.primary.rows.Ascend(func(r *row) bool {
		x.replace(nil, r.item)
		return true
	})
	t.indexes = append(t.indexes, x)
}

// index returns nil if the table has no secondary index of that name.
func (t *table) index(name string) *index {
	if at := slices.IndexFunc(t.indexes, func(x *index) bool { return x.Name == name }); at >= 0 {
		return t.indexes[at]
	}
	return nil
}

func (t *table) get(at position) attr.Item {
	if r, ok := t.primary.rows.Get(&row{at: at}); ok {
		return r.item
	}
	return nil
}

// set stores an item, or deletes the row if it is nil, and returns what was there.
func (t *table) set(at position, item attr.Item) (before attr.Item) {
	var old *row
	if item == nil {
		old, _ = t.primary.rows.Delete(&row{at: at})
	} else {
		old, _ = t.primary.rows.ReplaceOrInsert(&row{at, item})
	}
	if old != nil {
		before = old.item
	}
	for _, x := range t.indexes {
		x.replace(before, item)
	}
	return before
}

// write is set, as a replica will see it a little later.
func (t *table) write(at position, item attr.Item, now time.Time) (before attr.Item) {
	before = t.set(at, item)
	t.overwritten.put(at, before, now)
	return before
}

// getStale is get on a lagging replica.
func (t *table) getStale(at position, now time.Time) attr.Item {
	if m := t.overwritten.current(now)[at]; m != nil {
		return m.value
	}
	return t.get(at)
}

// lagging returns x as a lagging replica has it: all of it, or for certain only one partition.
// The two share every node of the tree that no recent write has touched.
func (t *table) lagging(x *index, partition string, now time.Time) *index {
	replica := *x
	replica.rows = x.rows.Clone()
	name := x.Key.Partition.Name
	for at, m := range t.overwritten.current(now) {
		if partition != "" && name == t.Key.Partition.Name && at[0] != partition {
			continue
		}
		if item := t.get(at); partition == "" || item[name].Text == partition || m.value[name].Text == partition {
			replica.replace(item, m.value)
		}
	}
	return &replica
}

// checkItem requires an item to be fit to store.
func (t *table) checkItem(item attr.Item) error {
	if err := item.Validate(); err != nil {
		return err
	}
	for _, part := range t.primary.parts {
		if _, ok := item[part.Name]; !ok && part.Name != "" {
			return invalidParameter("Missing the key %s in the item", part.Name)
		}
	}
	if err := t.primary.checkKeyValues(item); err != nil {
		return err
	}
	for _, x := range t.indexes {
		if err := x.checkKeyValues(item); err != nil {
			return err
		}
	}
	if item.Size() > maxItemBytes {
		return invalid("Item size has exceeded the maximum allowed size")
	}
	return nil
}
