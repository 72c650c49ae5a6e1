// Package plain reads and writes JSON as the journal holds it: with exact numbers, sorted keys and no
// HTML escapes.
package plain

import (
	"bytes"
	"encoding/json"
	"strings"
)

// Object is a decoded JSON object, whose numbers are json.Number.
type Object = map[string]any

// Marshal returns a value as JSON with sorted keys. It leaves <, > and & alone, as AWS does, so that a
// work id can be found in the text.
func Marshal(value any) []byte {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return []byte("null") // only NaN and the infinities, which CBOR can carry
	}
	return bytes.TrimSuffix(text.Bytes(), []byte("\n"))
}

// Encode is Marshal for a string.
func Encode(value any) string { return string(Marshal(value)) }

// Decode reads one JSON value, keeping its numbers exact.
func Decode(data []byte) (value any, ok bool) {
	if !json.Valid(data) {
		return nil, false
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	return value, decoder.Decode(&value) == nil
}

// Value is Decode with nil for what is not JSON.
func Value(data []byte) any {
	value, _ := Decode(data)
	return value
}

// DecodeObject reads a JSON object. Anything else gives an empty one.
func DecodeObject(data []byte) Object {
	if object, ok := Value(data).(Object); ok {
		return object
	}
	return Object{}
}

// At returns the value at a dotted path, or nil.
func At(value any, path string) any {
	for name := range strings.SplitSeq(path, ".") {
		object, _ := value.(Object)
		value = object[name]
	}
	return value
}

// Text returns the string at a dotted path, or "".
func Text(value any, path string) string {
	text, _ := At(value, path).(string)
	return text
}

// List returns the list at a dotted path, or nil.
func List(value any, path string) []any {
	list, _ := At(value, path).([]any)
	return list
}
