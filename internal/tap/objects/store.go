// Package objects is a run's S3: gofakes3, with the parts that it lacks or gets wrong done here.
package objects

import (
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"mime"
	"net/http"
	"net/url"
	"path"
	"strconv"
	"strings"
	"time"

	"github.com/johannesboyne/gofakes3"
	"github.com/johannesboyne/gofakes3/backend/s3mem"

	"github.com/aftermath/aftermath/internal/plain"
	"github.com/aftermath/aftermath/internal/wire"
	"github.com/aftermath/aftermath/stack"
)

const metadataPrefix = "X-Amz-Meta-"

// Store holds the objects of one run. A bucket comes to exist when it is first named.
type Store struct {
	memory  memory
	server  http.Handler
	buckets []stack.Bucket
	now     func() time.Time
	// tags holds each object's tag set.
	tags map[objectKey][]any
	// history holds each object's version ids, oldest first.
	history map[objectKey][]string
	// rewritten gives the new id of a version that had to be written again.
	rewritten map[string]string
}

type objectKey struct{ bucket, key string }

type clock func() time.Time

func (c clock) Now() time.Time                  { return c() }
func (c clock) Since(t time.Time) time.Duration { return c().Sub(t) }

// memory corrects s3mem, which lets a new object inherit the metadata of the one that it replaces.
type memory struct{ *s3mem.Backend }

func (m memory) PutObject(bucket, key string, meta map[string]string, body io.Reader, size int64, conditions *gofakes3.PutConditions) (gofakes3.PutObjectResult, error) {
	own := maps.Clone(meta)
	result, err := m.Backend.PutObject(bucket, key, meta, body, size, conditions)
	maps.DeleteFunc(meta, func(name, _ string) bool { _, ok := own[name]; return !ok }) // s3mem keeps this very map
	return result, err
}

// New creates an empty store. The buckets say which are versioned.
func New(buckets []stack.Bucket, now func() time.Time, seed int64) *Store {
	m := memory{s3mem.New(s3mem.WithTimeSource(clock(now)), s3mem.WithVersionSeed(seed))}
	fake := gofakes3.New(m, gofakes3.WithTimeSource(clock(now)), gofakes3.WithTimeSkewLimit(0))
	return &Store{
		memory: m, server: fake.Server(), buckets: buckets, now: now,
		tags: map[objectKey][]any{}, history: map[objectKey][]string{}, rewritten: map[string]string{},
	}
}

func (s *Store) ensureBucket(name string) {
	if name == "" || s.memory.CreateBucket(name) != nil {
		return // it exists
	}
	for _, b := range s.buckets {
		if b.Name == name && b.Versioned {
			_ = s.memory.SetVersioningConfiguration(name, gofakes3.VersioningConfiguration{Status: gofakes3.VersioningEnabled})
		}
	}
}

// Seed stores an object.
func (s *Store) Seed(bucket, key string, body []byte) error {
	// Go adds a charset, which the tools that upload do not, and handlers compare the whole value.
	contentType, _, _ := strings.Cut(cmp.Or(mime.TypeByExtension(path.Ext(key)), http.DetectContentType(body)), ";")
	header := http.Header{"Content-Length": {strconv.Itoa(len(body))}, "Content-Type": {contentType}}
	if json.Valid(body) {
		header.Set("Content-Type", "application/json")
	}
	if response := s.serve(http.MethodPut, bucket, key, nil, header, body); response.Status != http.StatusOK {
		_, message := wire.ReadError(response)
		return errors.New(message)
	}
	return nil
}

// Value returns the current version of an object as plain JSON, or "" when there is none.
func (s *Store) Value(bucket, key string) string {
	object := s.serve(http.MethodGet, bucket, key, nil, http.Header{}, nil)
	if object.Status != http.StatusOK {
		return ""
	}
	value, metadata := plain.Object{"body": plain.Bytes(object.Body)}, plain.Object{}
	for name := range object.Header {
		if short, ok := strings.CutPrefix(name, metadataPrefix); ok {
			metadata[strings.ToLower(short)] = object.Header.Get(name)
		}
	}
	if len(metadata) > 0 {
		value["metadata"] = metadata
	}
	return plain.Encode(value)
}

// serve puts a path-style request to gofakes3.
func (s *Store) serve(method, bucket, key string, query url.Values, header http.Header, body []byte) wire.Response {
	s.ensureBucket(bucket)
	u := &url.URL{Scheme: "https", Host: "s3.amazonaws.com", Path: "/" + bucket, RawQuery: query.Encode()}
	if key != "" {
		u.Path += "/" + key
	}
	response := wire.Serve(s.server, method, u, header, body)
	addsVersion := method != http.MethodGet && method != http.MethodHead && !query.Has("versionId")
	if version := response.Header.Get(versionHeader); version != "" && addsVersion {
		s.history[objectKey{bucket, key}] = append(s.history[objectKey{bucket, key}], version)
	}
	return response
}

// stored returns the headers that S3 keeps with an object. gofakes3 would keep every X-Amz header,
// the session token included.
func stored(header http.Header) http.Header {
	kept := http.Header{}
	for name, values := range header {
		if strings.HasPrefix(name, metadataPrefix) || name == "Content-Type" || name == "Content-Disposition" {
			kept[name] = values
		}
	}
	encodings := strings.FieldsFunc(strings.Join(header.Values("Content-Encoding"), ","), func(r rune) bool { return r == ',' || r == ' ' })
	for _, encoding := range encodings {
		if encoding != "aws-chunked" {
			kept.Set("Content-Encoding", encoding)
		}
	}
	return kept
}
