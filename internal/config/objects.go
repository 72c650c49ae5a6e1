package config

import (
	"encoding/json"
	"io"
	"os"
	"strings"

	"github.com/aftermath/aftermath/stack"
)

// maxKeyBytes is S3's limit.
const maxKeyBytes = 1024

func (l *loader) readObjects() error {
	if len(l.file.Objects) > maxObjects {
		return l.errorAt(keyPath{"objects"}, "there are more than the limit of %d objects", maxObjects)
	}
	type objectKey struct{ bucket, key string }
	size, lines := 0, map[objectKey]int{}
	for i, written := range l.file.Objects {
		p := at("objects", i)
		// A bucket's name has no capitals, so one with them is meant as a logical id.
		if written.Bucket == "" || written.Bucket != strings.ToLower(written.Bucket) {
			if err := l.checkID(p.and("bucket"), written.Bucket, "bucket", ids(l.app.Stack.Buckets)); err != nil {
				return err
			}
		}
		if written.Key == "" || len(written.Key) > maxKeyBytes {
			return l.errorAt(p.and("key"), "an object's key has from 1 to %d bytes", maxKeyBytes)
		}
		address := objectKey{written.Bucket, written.Key}
		if line, seen := lines[address]; seen {
			return l.errorAt(p, "this object has the same bucket and key as the one on line %d", line)
		}
		lines[address] = l.root.Get(p...).Line
		body, err := l.objectBody(p, written)
		if err != nil {
			return err
		}
		if size += len(body); size > maxObjectBytes {
			return l.errorAt(p, "the objects are larger than the limit of %d MiB in all", maxObjectBytes>>20)
		}
		l.app.Objects = append(l.app.Objects, stack.Object{Bucket: written.Bucket, Key: written.Key, Body: body})
	}
	return nil
}

func (l *loader) objectBody(p keyPath, written object) ([]byte, error) {
	if written.File == "" {
		var text string
		if json.Unmarshal(written.Body, &text) == nil {
			return []byte(text), nil
		}
		return written.Body, nil
	}
	if written.Body != nil {
		return nil, l.errorAt(p, "give either body or file")
	}
	var body []byte
	file, err := os.Open(l.local(written.File))
	if err == nil {
		defer file.Close()
		body, err = io.ReadAll(io.LimitReader(file, maxObjectBytes+1))
	}
	if err != nil {
		return nil, l.errorAt(p.and("file"), "the file %s cannot be read: %v", written.File, err)
	}
	return body, nil
}
