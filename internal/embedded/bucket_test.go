package embedded_test

import (
	"encoding/json"
	"testing"

	"github.com/aws/aws-lambda-go/events"
	. "github.com/onsi/gomega"

	"github.com/aftermath/aftermath/internal/backend"
	"github.com/aftermath/aftermath/internal/change"
	"github.com/aftermath/aftermath/internal/embedded"
	"github.com/aftermath/aftermath/internal/plain"
	"github.com/aftermath/aftermath/stack"
)

func notifying(to, event, prefix string) stack.Notification {
	return stack.Notification{Destination: stack.Destination{To: to}, Events: []string{event}, Prefix: prefix}
}

// bucketStack has the bucket "files". The topic "news" and the default bus both deliver to the queue "q".
func bucketStack(notifications ...stack.Notification) stack.Stack {
	toQueue := stack.Destination{To: "q"}
	return stack.Stack{
		Functions: []stack.Function{function("fn")},
		Queues:    []stack.Queue{{Resource: resource("q"), Visibility: visibility, Retention: day}},
		Topics:    []stack.Topic{{Resource: resource("news"), Subscriptions: []stack.Subscription{{Destination: toQueue}}}},
		Rules:     []stack.Rule{{Resource: resource("all"), Pattern: `{"source":["aws.s3"]}`, Targets: []stack.Target{{Destination: toQueue}}}},
		Buckets:   []stack.Bucket{{Resource: resource("files"), Notifications: notifications}},
	}
}

func objectChange(event change.Event, key string) change.Object {
	return change.Object{Bucket: "files", Key: key, Event: event, Body: []byte("abc"), ETag: "900150"}
}

func TestANotificationDecodesAndOrdersItsKeysChanges(t *testing.T) {
	r := deploy(t, bucketStack(notifying("fn", "s3:ObjectCreated:*", "in+box/")))
	const key = "in box/a+b é.json"
	var records []events.S3EventRecord
	for range 2 {
		origin := r.ObjectChanged(objectChange(change.Put, key))
		inv := r.next()
		r.Expect(inv.Messages[0].Origin).To(Equal(origin))
		var event events.S3Event
		r.Expect(json.Unmarshal(inv.Payload, &event)).To(Succeed())
		records = append(records, event.Records...)
	}
	r.Expect(records).To(HaveEach(And(
		HaveField("EventName", "ObjectCreated:Put"), HaveField("EventSource", "aws:s3"), HaveField("S3.Bucket.Name", "files"),
		HaveField("S3.Object.Key", "in+box/a%2Bb+%C3%A9.json"), HaveField("S3.Object.URLDecodedKey", key),
		HaveField("S3.Object.Size", int64(3)), HaveField("S3.Object.ETag", "900150"),
		HaveField("S3.Object.Sequencer", MatchRegexp(`^[0-9A-F]{18}$`)),
	)))
	r.Expect(records[1].S3.Object.Sequencer > records[0].S3.Object.Sequencer).To(BeTrue())
}

func TestOnlyTheConfiguredChangesAreNotified(t *testing.T) {
	r := deploy(t, bucketStack(notifying("q", "s3:ObjectCreated:Put", "in/"), notifying("news", "s3:ObjectRemoved:*", "")))
	r.Expect(r.ObjectChanged(objectChange(change.Copied, "in/a"))).To(BeEmpty())
	r.Expect(r.ObjectChanged(objectChange(change.Put, "out/a"))).To(BeEmpty())
	r.ObjectChanged(objectChange(change.Put, "in/a"))
	r.ObjectChanged(objectChange(change.Deleted, "out/a"))
	bodies := r.bodies("q")
	r.Expect(bodies).To(HaveExactElements(HavePrefix(`{"Records":`), ContainSubstring(`"Subject":"Amazon S3 Notification"`)))
	r.Expect(parse(bodies[1])["Message"]).To(And(ContainSubstring("ObjectRemoved:Delete"), Not(ContainSubstring(`"size"`))))
}

func TestABucketTellsEventBridgeOfEverything(t *testing.T) {
	s := bucketStack()
	s.Buckets[0].EventBridge = true
	r := deploy(t, s)
	r.ObjectChanged(objectChange(change.Copied, "a b"))
	event := parse(r.bodies("q")[0])
	r.Expect(event).To(And(HaveKeyWithValue("detail-type", "Object Created"), HaveKeyWithValue("resources", ConsistOf("arn:aws:s3:::files"))))
	for path, want := range map[string]string{"bucket.name": "files", "object.key": "a+b", "object.etag": "900150", "reason": "CopyObject"} {
		r.Expect(plain.Text(event, "detail."+path)).To(Equal(want))
	}
}

func TestTheTestEventReachesQueuesOnceAndNoFunction(t *testing.T) {
	r := deploy(t, bucketStack(
		notifying("fn", "s3:ObjectCreated:*", "a/"), notifying("q", "s3:ObjectCreated:*", "b/"), notifying("q", "s3:ObjectRemoved:*", "")))
	must(r.Send(ctx, []backend.Submission{{To: "files", TestEvent: true}}))
	r.Expect(r.next()).To(BeNil())
	r.Expect(parse(*r.receiveOne("q").Body)).To(And(HaveKeyWithValue("Event", "s3:TestEvent"), Not(HaveKey("Records"))))
}

func TestANotificationThatAWSRefusesIsNotDeployed(t *testing.T) {
	fifo, denied := bucketStack(notifying("q", "s3:ObjectCreated:*", "")), bucketStack(notifying("q", "s3:ObjectCreated:*", ""))
	fifo.Queues[0].FIFO, denied.Buckets[0].Notifications[0].Denied = true, true
	for _, s := range []stack.Stack{fifo, denied} {
		_, err := embedded.New().Deploy(ctx, s, backend.Setup{Clock: backend.NewClock(start)})
		NewWithT(t).Expect(err).To(MatchError(ContainSubstring("S3N-6")))
	}
}
