package objects

import (
	"net/http"
	"strings"

	"github.com/aftermath/aftermath/internal/change"
)

// events gives the change that each operation makes.
var events = map[string]change.Event{
	"PutObject": change.Put, "CopyObject": change.Copied, "CompleteMultipartUpload": change.UploadCompleted,
	"DeleteObject": change.Deleted, "DeleteObjects": change.Deleted,
	"PutObjectTagging": change.Tagged, "DeleteObjectTagging": change.Untagged, "PutObjectAcl": change.ACLPut,
}

// Change describes what an operation that succeeded, with that answer, has just done to an object. It is
// not ok for an operation that S3 tells nobody of.
func (s *Store) Change(operation, bucket, key string, answer http.Header) (c change.Object, ok bool) {
	c = change.Object{Bucket: bucket, Key: key, Event: events[operation], VersionID: answer.Get(versionHeader)}
	if c.Event == change.Deleted {
		if answer.Get("X-Amz-Delete-Marker") == "true" {
			c.Event = change.MarkedDeleted
		}
		return c, true
	}
	current := s.serve(http.MethodGet, bucket, key, nil, http.Header{}, nil)
	c.Body, c.ETag, c.VersionID = current.Body, strings.Trim(current.Header.Get("ETag"), `"`), current.Header.Get(versionHeader)
	return c, c.Event != "" && current.Status == http.StatusOK
}
