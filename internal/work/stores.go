package work

import (
	"encoding/json"
	"strings"

	"github.com/aftermath/aftermath/internal/plain"
	"github.com/aftermath/aftermath/stack"
)

// malformedNumber is the key of a malformed row, where that must be a number.
const malformedNumber = json.Number("999999999")

// StoredKey returns the key of the row or object that an item is, in a table or bucket. An object's is
// its own text, and a row's is plain JSON.
func StoredKey(app stack.App, item stack.Item) string {
	if table := app.Stack.Table(item.To); table != nil {
		return plain.Encode(keyOf(table.Key, plain.DecodeObject([]byte(item.Body))))
	}
	w, _ := entryOf(app, item)
	if w.Key == "" {
		return item.ID + ".json"
	}
	if item.Malformed {
		item = apart(item)
	}
	from := originalOf(app, item)
	if from == nil {
		return w.Key
	}
	key, _ := from.changesFor(item).follow(w.Key, func(swap) bool { return true })
	return key
}

// apart gives a malformed item an entity of its own, so that it overwrites no healthy row or object.
func apart(item stack.Item) stack.Item {
	item.Group, item.Body = item.ID, ""
	return item
}

func keyOf(schema stack.Key, row plain.Object) plain.Object {
	key := plain.Object{}
	for _, part := range []stack.Attribute{schema.Partition, schema.Sort} {
		if part.Name != "" {
			key[part.Name] = row[part.Name]
		}
	}
	return key
}

// malformedRow has only a key, in the form of the sample's.
func malformedRow(schema stack.Key, w stack.Work, item stack.Item) string {
	row := plain.Object{}
	if s, err := readSample(w); err == nil {
		row = plain.DecodeObject([]byte(s.bodyOf(apart(item))))
	}
	key := keyOf(schema, row)
	named := strings.Contains(plain.Encode(key), item.ID)
	for _, part := range []stack.Attribute{schema.Partition, schema.Sort} {
		_, isText := key[part.Name].(string)
		switch {
		case part.Type == "N" && (isText || !named):
			key[part.Name] = malformedNumber
		case part.Type == "S" && !named:
			key[part.Name] = item.ID
		}
	}
	return plain.Encode(key)
}
