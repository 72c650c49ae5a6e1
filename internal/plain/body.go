package plain

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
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
