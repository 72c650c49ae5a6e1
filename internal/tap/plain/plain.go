// Package plain turns what a handler sent into the plain JSON that the journal holds.
package plain

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"io"
	"strings"
	"unicode/utf8"
)

const (
	// MaxBody is the largest request body that the tap takes, before or after decompression.
	MaxBody = 64 << 20
	// maxKept is the largest body that the journal holds in full.
	maxKept = 1 << 20
)

// ErrTooLarge is the error for a body over MaxBody.
var ErrTooLarge = errors.New("the request body is over Aftermath's limit of 64 MiB")

// Object is a decoded JSON object, whose numbers are json.Number.
type Object = map[string]any

// Encode returns a value as JSON with sorted keys. HTML is not escaped, so that a work id can be
// found in the text.
func Encode(value any) string {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return "null" // only NaN and the infinities, which CBOR can carry
	}
	return strings.TrimSuffix(text.String(), "\n")
}

// Decode reads one JSON value, keeping its numbers exact.
func Decode(data []byte) (value any, ok bool) {
	if !json.Valid(data) {
		return nil, false
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	return value, decoder.Decode(&value) == nil
}

// DecodeObject reads a JSON object. Anything else gives an empty one.
func DecodeObject(data []byte) Object {
	value, _ := Decode(data)
	if object, ok := value.(Object); ok {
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

// Gunzip decompresses data, up to MaxBody.
func Gunzip(data []byte) ([]byte, error) {
	reader, err := gzip.NewReader(bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	return ReadAll(reader)
}

// ReadAll reads a body, up to MaxBody.
func ReadAll(reader io.Reader) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(reader, MaxBody+1))
	if len(data) > MaxBody {
		return nil, ErrTooLarge
	}
	return data, err
}

// Bytes returns how the journal shows a body: as text, as {"$binary": ...} or, when very large, as a
// digest. A gzip body is opened first: its header holds a time, and noise can only be masked inside.
func Bytes(data []byte) any {
	if bytes.HasPrefix(data, []byte{0x1f, 0x8b}) {
		if opened, err := Gunzip(data); err == nil {
			data = opened
		}
	}
	switch {
	case len(data) > maxKept:
		return Object{"$sha256": Digest(data), "size": len(data)}
	case utf8.Valid(data):
		return string(data)
	default:
		return Object{"$binary": data}
	}
}

// Digest returns the SHA-256 of data, in hex.
func Digest(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}
