package dynamo

import (
	"maps"
	"slices"
	"strings"

	"github.com/google/btree"

	"github.com/aftermath/aftermath/internal/dynamo/attr"
	"github.com/aftermath/aftermath/stack"
)

// position is a row's place in an index: the texts of the index's partition and sort keys, and in a
// secondary index those of the table's, which break ties.
type position [4]string

// ahead and past come before and after any key. They are too long to be one.
var (
	ahead = strings.Repeat("<", maxPartitionKeyBytes+1)
	past  = strings.Repeat(">", maxPartitionKeyBytes+1)
)

type row struct {
	at   position
	item attr.Item
}

// index keeps rows in key order. A table's own rows are an index with no name.
type index struct {
	stack.Index
	// parts are the attributes of a position. Those that the index lacks have no name.
	parts [4]stack.Attribute
	rows  *btree.BTreeG[*row]
}

func newIndex(definition stack.Index, tieBreak stack.Key) *index {
	const degree = 16
	x := &index{Index: definition}
	x.parts = [4]stack.Attribute{x.Key.Partition, x.Key.Sort, tieBreak.Partition, tieBreak.Sort}
	x.rows = btree.NewG(degree, func(a, b *row) bool { return x.compare(&a.at, &b.at) < 0 })
	return x
}

func (x *index) compare(a, b *position) int {
	for i := range a {
		switch {
		case a[i] == b[i]:
		case a[i] == past || b[i] == ahead:
			return 1
		case b[i] == past || a[i] == ahead:
			return -1
		default:
			return attr.Type(x.parts[i].Type).Compare(a[i], b[i])
		}
	}
	return 0
}

func (x *index) position(item attr.Item) position {
	var at position
	for i, part := range x.parts {
		at[i] = item[part.Name].Text
	}
	return at
}

// holds reports whether the item has the index's keys. Indexes are sparse.
func (x *index) holds(item attr.Item) bool {
	for _, part := range x.parts {
		if v := item[part.Name]; part.Name != "" && (v.Type != attr.Type(part.Type) || v.Text == "") {
			return false
		}
	}
	return true
}

func (x *index) replace(before, after attr.Item) {
	if x.holds(before) {
		x.rows.Delete(&row{at: x.position(before)})
	}
	if x.holds(after) {
		x.rows.ReplaceOrInsert(&row{x.position(after), after})
	}
}

// key returns the attributes that place the item in the index.
func (x *index) key(item attr.Item) attr.Item {
	key := make(attr.Item, 2)
	for _, part := range x.parts {
		if v, ok := item[part.Name]; ok {
			key[part.Name] = v
		}
	}
	return key
}

func (x *index) projectsAll() bool { return x.Projection != "KEYS_ONLY" && x.Projection != "INCLUDE" }

func (x *index) projects(name string) bool {
	return x.projectsAll() || slices.Contains(x.Include, name) ||
		slices.ContainsFunc(x.parts[:], func(part stack.Attribute) bool { return part.Name == name })
}

// project returns the index's copy of the item.
func (x *index) project(item attr.Item) attr.Item {
	if x.projectsAll() {
		return item
	}
	projected := maps.Clone(item)
	maps.DeleteFunc(projected, func(name string, _ attr.Value) bool { return !x.projects(name) })
	return projected
}

// checkKey requires key to be the index's key attributes and nothing else.
func (x *index) checkKey(key attr.Item) error {
	if err := key.Validate(); err != nil {
		return err
	}
	mismatch := len(x.key(key)) != len(key)
	for _, part := range x.parts {
		mismatch = mismatch || key[part.Name].Type != attr.Type(part.Type)
	}
	if mismatch {
		return invalid("The provided key element does not match the schema")
	}
	return x.checkKeyValues(key)
}

const (
	maxPartitionKeyBytes = 2048
	maxSortKeyBytes      = 1024
)

// checkKeyValues checks those of the index's own keys that the item has.
func (x *index) checkKeyValues(item attr.Item) error {
	for i, limit := range []int{maxPartitionKeyBytes, maxSortKeyBytes} {
		part := x.parts[i]
		switch v, ok := item[part.Name]; {
		case !ok:
		case v.Type != attr.Type(part.Type) && x.Name == "":
			return invalidParameter("Type mismatch for key %s expected: %s actual: %s", part.Name, part.Type, v.Type)
		case v.Type != attr.Type(part.Type):
			return invalidParameter("Type mismatch for Index Key %s Expected: %s Actual: %s IndexName: %s", part.Name, part.Type, v.Type, x.Name)
		case v.Text == "":
			return invalid("One or more parameter values are not valid. The AttributeValue for a key attribute cannot contain an empty string value. Key: %s", part.Name)
		case len(v.Text) > limit:
			return invalidParameter("Size of key %s has exceeded the maximum size limit of %d bytes", part.Name, limit)
		}
	}
	return nil
}

// group is the field under which the API lists a secondary index.
func (x *index) group() string {
	if x.Global {
		return "GlobalSecondaryIndexes"
	}
	return "LocalSecondaryIndexes"
}
