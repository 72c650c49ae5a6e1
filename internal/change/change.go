// Package change is how stores tell of their writes. A table's stream and a bucket's notifications are
// no more than listeners.
package change

import "encoding/json"

// Listener hears of each change as it is made. It returns the id by which the work that the change
// sets off can be followed, or "" when it sets none off.
type Listener interface {
	RowChanged(Row) (id string)
	ObjectChanged(Object) (id string)
}

// Row is a write that left a row other than it was (STREAM-3).
type Row struct {
	// Table is a logical id.
	Table string
	// Key is plain JSON, as the journal has it.
	Key string
	// Keys, Old and New have DynamoDB's type tags. Old is zero for a new row, and New for a deleted one.
	Keys, Old, New Image
	// Expired is set when the row's time to live removed it (STREAM-4).
	Expired bool
}

// Image is some attributes of a row, and their size as DynamoDB counts it.
type Image struct {
	JSON  json.RawMessage
	Bytes int
}

// Object is a write to an object, even one that leaves the same body.
type Object struct {
	// Bucket is a physical name.
	Bucket, Key string
	Event       Event
	Body        []byte
	// ETag has no quotes. VersionID is empty in a bucket without versions.
	ETag, VersionID string
}

// Event is S3's name for a change, without its s3: (S3N-1).
type Event string

// The events that a run's buckets can have.
const (
	Put             Event = "ObjectCreated:Put"
	Copied          Event = "ObjectCreated:Copy"
	UploadCompleted Event = "ObjectCreated:CompleteMultipartUpload"
	Deleted         Event = "ObjectRemoved:Delete"
	MarkedDeleted   Event = "ObjectRemoved:DeleteMarkerCreated"
	Tagged          Event = "ObjectTagging:Put"
	Untagged        Event = "ObjectTagging:Delete"
	ACLPut          Event = "ObjectAcl:Put"
)
