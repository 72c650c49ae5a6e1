package attr

import (
	"encoding/json"
	"errors"

	"github.com/aftermath/aftermath/internal/plain"
)

// Plain JSON has no sets or bytes, so they are objects with one of these keys.
const (
	setKey    = "$set"
	binaryKey = "$binary"
)

// Plain returns the item without type tags, ready for encoding/json. Numbers stay exact.
func (it Item) Plain() map[string]any { return convertFields(it, Value.plain) }

func (v Value) plain() any {
	switch v.Type {
	case String:
		return v.Text
	case Number:
		return json.Number(v.Text)
	case Binary:
		return map[string]any{binaryKey: []byte(v.Text)}
	case Bool:
		return v.Bool
	case List:
		return convertElements(v.Elements, Value.plain)
	case Map:
		return v.Fields.Plain()
	case StringSet, NumberSet, BinarySet:
		return map[string]any{setKey: convertElements(v.Elements, Value.plain)}
	}
	return nil
}

// ParsePlain reads a JSON object in the form that Plain gives.
func ParsePlain(data []byte) (Item, error) {
	fields, ok := plain.Value(data).(map[string]any)
	if !ok {
		return nil, errors.New("a row must be a JSON object")
	}
	item := Item(convertFields(fields, fromPlain))
	return item, item.Validate()
}

func fromPlain(decoded any) Value {
	switch d := decoded.(type) {
	case string:
		return Value{Type: String, Text: d}
	case json.Number:
		return NewNumber(d.String())
	case bool:
		return Value{Type: Bool, Bool: d}
	case []any:
		return Value{Type: List, Elements: convertElements(d, fromPlain)}
	case map[string]any:
		if members, ok := d[setKey].([]any); ok && len(d) == 1 {
			return newSet(convertElements(members, fromPlain))
		}
		if encoded, ok := d[binaryKey]; ok && len(d) == 1 {
			return fromContent(Binary, encoded)
		}
		return Item(convertFields(d, fromPlain)).Value()
	}
	return Value{Type: Null}
}
