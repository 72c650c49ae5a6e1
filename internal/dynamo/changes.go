package dynamo

import (
	"github.com/aftermath/aftermath/internal/change"
	"github.com/aftermath/aftermath/internal/dynamo/attr"
	"github.com/aftermath/aftermath/internal/plain"
)

// Listen reports the changes of tables that have a stream. Seed rows are no changes.
func (s *Store) Listen(l change.Listener) { s.listener = l }

// Put stores a row given as plain JSON, as a producer would, and returns the id of the change, if it is one.
func (s *Store) Put(tableID string, plainJSONRow []byte) (changeID string, err error) {
	t, item, err := s.parseRow(tableID, plainJSONRow)
	if err != nil {
		return "", err
	}
	return s.write(t, t.primary.position(item), item, false), nil
}

// write stores an item, or deletes the row if it is nil, and returns the id of the change. A write that
// changes nothing is none (STREAM-3).
func (s *Store) write(t *table, at position, item attr.Item, expired bool) (changeID string) {
	before := t.write(at, item, s.now())
	if s.listener == nil || !t.streamed || attr.Equal(before.Value(), item.Value()) {
		return ""
	}
	key := t.primary.key(item)
	if item == nil {
		key = t.primary.key(before)
	}
	return s.listener.RowChanged(change.Row{
		Table: t.ID, Key: plainText(key), Keys: image(key), Old: image(before), New: image(item), Expired: expired,
	})
}

func image(item attr.Item) change.Image {
	if item == nil {
		return change.Image{}
	}
	return change.Image{JSON: plain.Marshal(item), Bytes: item.Size()}
}
