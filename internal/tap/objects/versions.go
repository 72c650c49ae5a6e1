package objects

import (
	"net/http"
	"net/url"
	"slices"

	"github.com/aftermath/aftermath/internal/wire"
)

const versionHeader = "X-Amz-Version-Id"

func (s *Store) versionQuery(version string) url.Values {
	if version == "" {
		return nil
	}
	return url.Values{"versionId": {s.currentID(version)}}
}

func (s *Store) currentID(version string) string {
	for s.rewritten[version] != "" {
		version = s.rewritten[version]
	}
	return version
}

// Delete removes an object, or one version of it.
func (s *Store) Delete(bucket string, d Deletion) wire.Response {
	at, id := objectKey{bucket, d.Key}, s.currentID(d.VersionID)
	if history := s.history[at]; len(history) > 1 && history[len(history)-1] == id {
		s.rewrite(bucket, d.Key, history[len(history)-2])
	}
	s.history[at] = slices.DeleteFunc(s.history[at], func(known string) bool { return known == id })
	return s.serve(http.MethodDelete, bucket, d.Key, s.versionQuery(id), http.Header{}, nil)
}

// rewrite makes an older version the latest, by writing it again. s3mem panics on an object whose
// latest version was deleted from above others.
func (s *Store) rewrite(bucket, key, version string) {
	old, method := s.serve(http.MethodGet, bucket, key, s.versionQuery(version), http.Header{}, nil), http.MethodPut
	if old.Status != http.StatusOK {
		method = http.MethodDelete // it is a delete marker
	}
	written := s.serve(method, bucket, key, nil, stored(old.Header), old.Body)
	s.Delete(bucket, Deletion{key, version})
	s.rewritten[version] = written.Header.Get(versionHeader)
}
