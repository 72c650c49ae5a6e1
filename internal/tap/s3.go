package tap

import (
	"cmp"
	"net/http"
	"slices"

	"github.com/aftermath/aftermath/internal/plain"
	"github.com/aftermath/aftermath/internal/tap/objects"
	"github.com/aftermath/aftermath/ledger"
	"github.com/aftermath/aftermath/stack"
)

// s3Actions lists the operations whose IAM action has another name.
var s3Actions = map[string]string{
	"HeadObject": "GetObject", "CopyObject": "PutObject", "CompleteMultipartUpload": "PutObject", "DeleteObjects": "DeleteObject",
	"ListObjects": "ListBucket", "ListObjectsV2": "ListBucket", "HeadBucket": "ListBucket", "ListBuckets": "ListAllMyBuckets",
	"ListObjectVersions": "ListBucketVersions",
}

// s3Settings lists the writes that set something beside an object.
var s3Settings = map[string]string{
	"PutObjectTagging": "tags", "DeleteObjectTagging": "tags",
	"PutObjectAcl": "acl", "PutObjectRetention": "retention", "PutObjectLegalHold": "legal-hold",
}

func (c *Call) decodeS3() {
	r := objects.Parse(c.request.Method, c.request.URL, c.request.Header, c.body)
	c.aws.Operation = r.Operation
	c.Operation = "s3:" + cmp.Or(s3Actions[r.Operation], r.Operation)
	resource := cmp.Or(r.Bucket, "s3")
	for _, b := range c.world.app.Stack.Buckets {
		if b.Name == r.Bucket {
			resource = b.ID
		}
	}
	add := func(class ledger.Class, key, content plain.Object, after string) {
		object := plain.Text(key, "key")
		c.add(ledger.Entry{Class: class, Resource: resource, Key: plain.Encode(key), Content: plain.Encode(content)},
			entryDetails{names: []string{r.Bucket, r.Bucket + "/" + object, resource + "/" + object}, after: after})
	}

	key, content := plain.Object{"key": r.Key}, plain.Object{"key": r.Key}
	c.carry = func(Options) Response { return c.applyS3(r) }
	switch setting := s3Settings[r.Operation]; {
	case len(r.Deletions) > 0:
		for _, d := range r.Deletions {
			add(ledger.State, plain.Object{"key": d.Key}, plain.Object{"key": d.Key}, "")
		}
		c.singly, c.carry = true, func(options Options) Response { return c.deleteObjects(r, options) }
	case r.Reads():
		if r.Key == "" {
			content = plain.Object{"prefix": r.Query.Get("prefix")}
		}
		add(ledger.Read, key, content, "")
	case setting != "":
		key["setting"], content[setting] = setting, r.Setting()
		add(ledger.State, key, content, plain.Encode(r.Setting()))
	case c.Operation == "s3:PutObject", c.Operation == "s3:DeleteObject":
		switch r.Operation {
		case "PutObject":
			content["body"] = plain.Bytes(r.Body)
		case "CopyObject":
			bucket, source, _ := r.Source()
			content["source"] = bucket + "/" + source
		}
		add(ledger.State, key, content, "")
		c.carry = func(Options) Response {
			return c.changeObject(0, r.Bucket, r.Key, func() Response { return c.world.store().Apply(r, c.aws) })
		}
	default:
		// Buckets exist anyway, and the steps of a multipart upload show nothing until it is completed.
		add(ledger.Bookkeeping, key, content, "")
	}
}

func (w *World) store() *objects.Store {
	if w.objects == nil {
		w.objects = objects.New(w.app.Stack.Buckets, w.now, int64(w.random.Uint64()))
	}
	return w.objects
}

// SeedObject stores an object without a call.
func (w *World) SeedObject(o stack.Object) error {
	if bucket := w.app.Stack.Bucket(o.Bucket); bucket != nil {
		o.Bucket = bucket.Name
	}
	return w.store().Seed(o.Bucket, o.Key, o.Body)
}

func (c *Call) applyS3(r *objects.Request) Response {
	response := c.world.store().Apply(r, c.aws)
	// That an object is missing is a read's answer, not a fault in the request.
	if response.Status < http.StatusBadRequest || r.Reads() && response.Status == http.StatusNotFound {
		c.accept(0, "")
	}
	if e := &c.Entries[0]; e.Class == ledger.State && e.Outcome == ledger.Landed {
		e.MessageID = c.world.announce(r.Operation, c.world.app.Stack.Bucket(e.Resource), r.Key, response.Header)
	}
	return c.relay(response)
}

// changeObject records an object's value around a write.
func (c *Call) changeObject(i int, bucket, key string, write func() Response) Response {
	store, e := c.world.store(), &c.Entries[i]
	before := store.Value(bucket, key)
	response := write()
	switch {
	case response.Status < http.StatusBadRequest:
		e.Outcome, e.Before, e.After = ledger.Landed, before, store.Value(bucket, key)
		if before != "" || e.After != "" {
			e.MessageID = c.world.announce(c.aws.Operation, c.world.app.Stack.Bucket(e.Resource), key, response.Header)
		}
	case response.Status == http.StatusPreconditionFailed, response.Status == http.StatusNotFound && c.request.Header.Get("If-Match") != "":
		e.Outcome = ledger.Declined
	default:
		e.Outcome = ledger.Rejected
	}
	return response
}

func (c *Call) deleteObjects(r *objects.Request, options Options) Response {
	for i, d := range r.Deletions {
		if !slices.Contains(options.FailEntries, i) {
			c.changeObject(i, r.Bucket, d.Key, func() Response { return c.world.store().Delete(r.Bucket, d) })
		}
	}
	c.conclude(ledger.Faulted)
	return c.aws.Answer(r.DeletionResult(options.FailEntries))
}
