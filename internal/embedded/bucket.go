package embedded

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"time"

	"github.com/aftermath/aftermath/internal/change"
	"github.com/aftermath/aftermath/internal/plain"
	"github.com/aftermath/aftermath/stack"
)

// notificationRetries is our choice, as AWS does not say how long S3 retries a target (S3N-9).
var notificationRetries = retryPolicy{retries: 100, maxAge: 24 * time.Hour, longestWait: 20 * time.Minute, rule: "S3N-9"}

// bucket sends notifications and takes failure records (ASYNC-13, STREAM-19). Its objects are not stored here.
type bucket struct {
	receiverBase
	stack.Bucket
}

func (d *deployment) addBucket(spec stack.Bucket) {
	spec.Resource = named(spec.Resource)
	d.register(&bucket{d.newBase(spec.Resource, spec.ARN()), spec})
}

func (b *bucket) take(p parcel) error {
	b.d.identify(&p)
	b.park(p)
	return nil
}

// checkNotifications follows S3N-6.
func (d *deployment) checkNotifications(b stack.Bucket) error {
	for _, n := range b.Notifications {
		switch {
		case n.Denied:
			return fmt.Errorf("AWS refuses its notification, since S3 may not deliver to %s (S3N-6)", n.To)
		case d.isFIFO(d.routeTo(n.Destination)):
			return fmt.Errorf("AWS refuses its notification, since %s is FIFO (S3N-6)", n.To)
		}
	}
	return nil
}

// objectEvent is a change, with what S3 adds to it.
type objectEvent struct {
	change.Object
	requestID, sequencer string
}

// ObjectChanged follows S3N-4 to S3N-8.
func (d *deployment) ObjectChanged(c change.Object) string {
	b, ok := d.byARN[stack.Bucket{Resource: stack.Resource{Name: c.Bucket}}.ARN()].(*bucket)
	if !ok {
		return ""
	}
	var wanted []stack.Notification
	for _, n := range b.Notifications {
		if n.Covers("s3:"+string(c.Event), c.Key) {
			wanted = append(wanted, n)
		}
	}
	if len(wanted) == 0 && !b.EventBridge {
		return ""
	}
	d.catchUp()
	// One length for all, so that they compare alike as text and as numbers (S3N-3).
	e := objectEvent{c, d.newRequestID(), fmt.Sprintf("%012X%06X", d.now.UnixMilli(), d.nextSeq()%(1<<24))}
	from := lineage{origin: e.requestID}
	for _, n := range wanted {
		b.notify(n, parcel{body: plain.Encode(object{"Records": []object{b.record(e, n)}}), lineage: from})
	}
	if b.EventBridge {
		detailType, detail := b.busDetail(e)
		d.busNamed(stack.DefaultBus).put(d.newEvent("aws.s3", detailType, plain.Marshal(detail), []string{b.arn}, d.now), from, nil)
	}
	return from.origin
}

func (d *deployment) newRequestID() string {
	return strings.ToUpper(strings.ReplaceAll(d.newID(), "-", "")[16:])
}

func (b *bucket) notify(n stack.Notification, p parcel) {
	p.subject = "Amazon S3 Notification"
	(&delivery{
		from: &b.receiverBase, to: b.d.routeTo(n.Destination), parcel: p, policy: notificationRetries, messageID: p.origin,
		giveUp: func(*delivery, error) parcel { return p },
	}).begin()
}

// sendTestEvent follows S3N-7.
func (b *bucket) sendTestEvent() (string, error) {
	d, id, sent := b.d, b.d.newRequestID(), map[string]bool{}
	for _, n := range b.Notifications {
		if _, isFunction := d.byID[n.To].(*function); isFunction || sent[n.To] {
			continue
		}
		sent[n.To] = true
		b.notify(n, parcel{lineage: lineage{origin: id, unasked: true}, body: plain.Encode(object{
			"Service": "Amazon S3", "Event": "s3:TestEvent", "Time": d.now.Format(millisecondTime), "Bucket": b.name,
			"RequestId": id, "HostId": d.newID(),
		})})
	}
	if len(sent) == 0 {
		return "", errors.New("it notifies no queue or topic, so nothing gets a test event")
	}
	return id, nil
}

// record follows S3N-1.
func (b *bucket) record(e objectEvent, n stack.Notification) object {
	owner := object{"principalId": "AWS:" + stack.Account}
	return object{
		"eventVersion": "2.1", "eventSource": "aws:s3", "awsRegion": stack.Region, "eventTime": b.d.now.Format(millisecondTime),
		"eventName": e.Event, "userIdentity": owner, "requestParameters": object{"sourceIPAddress": "127.0.0.1"},
		"responseElements": object{"x-amz-request-id": e.requestID, "x-amz-id-2": plain.Digest([]byte(e.requestID))},
		"s3": object{
			"s3SchemaVersion": "1.0", "configurationId": cmp.Or(n.ID, n.To),
			"bucket": object{"name": b.name, "ownerIdentity": owner, "arn": b.arn},
			"object": e.describe("eTag", "versionId"),
		},
	}
}

// describe takes the names that differ between a notification and an event on a bus.
func (e objectEvent) describe(eTag, versionID string) object {
	created, removed := strings.HasPrefix(string(e.Event), "ObjectCreated"), strings.HasPrefix(string(e.Event), "ObjectRemoved")
	return withoutEmpty(object{
		"key":  strings.ReplaceAll(url.QueryEscape(e.Key), "%2F", "/"), // S3N-2, S3N-9
		"size": when(created, len(e.Body)), eTag: e.ETag, versionID: e.VersionID, "sequencer": when(created || removed, e.sequencer),
	})
}

// busEvents says how EventBridge names each change (S3N-8).
var busEvents = map[change.Event]struct{ detailType, reason, deletionType string }{
	change.Put:             {"Object Created", "PutObject", ""},
	change.Copied:          {"Object Created", "CopyObject", ""},
	change.UploadCompleted: {"Object Created", "CompleteMultipartUpload", ""},
	change.Deleted:         {"Object Deleted", "DeleteObject", "Permanently Deleted"},
	change.MarkedDeleted:   {"Object Deleted", "DeleteObject", "Delete Marker Created"},
	change.Tagged:          {"Object Tags Added", "", ""},
	change.Untagged:        {"Object Tags Deleted", "", ""},
	change.ACLPut:          {"Object ACL Updated", "", ""},
}

func (b *bucket) busDetail(e objectEvent) (detailType string, detail object) {
	names := busEvents[e.Event]
	return names.detailType, withoutEmpty(object{
		"version": "0", "bucket": object{"name": b.name}, "object": e.describe("etag", "version-id"), "request-id": e.requestID,
		"requester": stack.Account, "source-ip-address": "127.0.0.1", "reason": names.reason, "deletion-type": names.deletionType,
	})
}
