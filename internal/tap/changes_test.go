package tap_test

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	s3types "github.com/aws/aws-sdk-go-v2/service/s3/types"
	. "github.com/onsi/gomega"

	"github.com/aftermath/aftermath/internal/backend"
	"github.com/aftermath/aftermath/internal/plain"
	"github.com/aftermath/aftermath/ledger"
	"github.com/aftermath/aftermath/stack"
)

// watchedShop has Worker read the table's stream, a Kinesis stream, and the changes of both buckets.
func watchedShop() stack.App {
	app := shop()
	s := &app.Stack
	s.Tables[0].StreamView = "KEYS_ONLY"
	s.Streams = []stack.Stream{{Resource: named("Clicks", "clicks"), Shards: 1}}
	s.StreamMappings = []stack.StreamMapping{{Stream: "Orders", Function: "Worker"}, {Stream: "Clicks", Function: "Worker"}}
	for i := range s.Buckets {
		s.Buckets[i].Notifications = []stack.Notification{{Destination: stack.Destination{To: "Worker"}, Events: []string{"s3:Object*"}}}
	}
	return app
}

// delivered runs the backend until it is at rest.
func (r *rig) delivered() (all []backend.Message) {
	for {
		inv, err := r.deployment.Next(r.ctx, time.Time{})
		r.Expect(err).NotTo(HaveOccurred())
		if inv == nil {
			return all
		}
		all = append(all, inv.Messages...)
		r.ok(r.deployment.Finish(r.ctx, inv, backend.Result{Ending: ledger.Succeeded}))
	}
}

// expectEachIDDelivered holds the ids on the calls' entries against the origins of the deliveries, which it returns.
func (r *rig) expectEachIDDelivered(count int) []backend.Message {
	r.THelper()
	var origins []any
	for _, call := range r.seen() {
		for _, e := range call.Entries {
			if e.MessageID != "" {
				origins = append(origins, HaveField("Origin", e.MessageID))
			}
		}
	}
	all := r.delivered()
	r.Expect(all).To(And(HaveLen(count), HaveExactElements(origins...)))
	return all
}

func TestEachRowThatChangesCarriesTheIDOfItsRecord(t *testing.T) {
	r := newRig(t, watchedShop())
	r.world.Tables().Listen(r.deployment)
	client, table := dynamodb.NewFromConfig(r.config()), new("orders")
	r.Expect(r.world.Tables().Seed("Orders", []byte(`{"pk":"seeded"}`))).To(Succeed())
	for range 2 {
		r.ok(client.PutItem(r.ctx, &dynamodb.PutItemInput{TableName: table, Item: row("a")}))
	}
	_, err := client.PutItem(r.ctx, &dynamodb.PutItemInput{TableName: table, Item: row("b"), ConditionExpression: new("attribute_exists(pk)")})
	r.Expect(err).To(HaveOccurred())
	r.ok(client.DeleteItem(r.ctx, &dynamodb.DeleteItemInput{TableName: table, Key: row("absent")}))
	r.ok(client.TransactWriteItems(r.ctx, &dynamodb.TransactWriteItemsInput{TransactItems: []types.TransactWriteItem{
		{Put: &types.Put{TableName: table, Item: row("c")}}, {Delete: &types.Delete{TableName: table, Key: row("a")}},
	}}))
	r.Expect(r.expectEachIDDelivered(3)).To(HaveExactElements(
		HaveField("Group", `{"pk":"a"}`), HaveField("Group", `{"pk":"c"}`), HaveField("Body", ContainSubstring("REMOVE"))))
}

func TestEachWriteToAnObjectIsNotifiedUnderItsOwnName(t *testing.T) {
	r := newRig(t, watchedShop())
	client, files, key := s3.NewFromConfig(r.config()), new("files"), new("a")
	r.Expect(r.world.SeedObject(stack.Object{Bucket: "Files", Key: "seeded"})).To(Succeed())
	for range 2 {
		r.ok(client.PutObject(r.ctx, object("files", "a", "same")))
	}
	r.ok(client.CopyObject(r.ctx, &s3.CopyObjectInput{Bucket: files, Key: new("b"), CopySource: new("files/a")}))
	upload, err := client.CreateMultipartUpload(r.ctx, &s3.CreateMultipartUploadInput{Bucket: files, Key: key})
	r.Expect(err).NotTo(HaveOccurred())
	part, err := client.UploadPart(r.ctx, &s3.UploadPartInput{
		Bucket: files, Key: key, UploadId: upload.UploadId, PartNumber: new(int32(1)), Body: bytes.NewReader([]byte("part")),
	})
	r.Expect(err).NotTo(HaveOccurred())
	r.ok(client.CompleteMultipartUpload(r.ctx, &s3.CompleteMultipartUploadInput{
		Bucket: files, Key: key, UploadId: upload.UploadId,
		MultipartUpload: &s3types.CompletedMultipartUpload{Parts: []s3types.CompletedPart{{ETag: part.ETag, PartNumber: new(int32(1))}}},
	}))
	r.ok(client.DeleteObjectTagging(r.ctx, &s3.DeleteObjectTaggingInput{Bucket: files, Key: key}))
	r.ok(client.DeleteObjects(r.ctx, &s3.DeleteObjectsInput{
		Bucket: files, Delete: &s3types.Delete{Objects: []s3types.ObjectIdentifier{{Key: key}, {Key: new("absent")}}},
	}))
	versioned, err := client.PutObject(r.ctx, object("history", "a", "1"))
	r.Expect(err).NotTo(HaveOccurred())
	r.ok(client.DeleteObject(r.ctx, &s3.DeleteObjectInput{Bucket: new("history"), Key: key}))

	var names []string
	all := r.expectEachIDDelivered(8)
	for _, m := range all {
		names = append(names, plain.Text(plain.List(plain.Value([]byte(m.Body)), "Records")[0], "eventName"))
	}
	r.Expect(names).To(Equal([]string{
		"ObjectCreated:Put", "ObjectCreated:Put", "ObjectCreated:Copy", "ObjectCreated:CompleteMultipartUpload", "ObjectTagging:Delete",
		"ObjectRemoved:Delete", "ObjectCreated:Put", "ObjectRemoved:DeleteMarkerCreated",
	}))
	r.Expect(all[6].Body).To(And(ContainSubstring(*versioned.VersionId), ContainSubstring(`"eTag":"c4ca4238a0b923820dcc509a6f75849b"`)))
}

func TestKinesisRecordsFailSinglyAndTheRestAreDelivered(t *testing.T) {
	r := newRig(t, watchedShop())
	record := func(body string) string {
		return fmt.Sprintf(`"Data":%q,"PartitionKey":"k"`, base64.StdEncoding.EncodeToString([]byte(body)))
	}
	r.callJSON("kinesis:PutRecord", `{"StreamARN":"arn:aws:kinesis:eu-west-2:123456789012:stream/clicks",`+record("one")+"}")
	r.expectEachIDDelivered(1)
	r.failEntries(0)
	_, output := r.callJSON("kinesis:PutRecords", `{"StreamName":"clicks","Records":[{`+record("two")+"},{"+record("three")+"}]}")
	r.Expect(output).To(And(
		HaveKeyWithValue("FailedRecordCount", 1.0),
		HaveKeyWithValue("Records", HaveExactElements(HaveKey("ErrorCode"), HaveKey("SequenceNumber")))))
	r.Expect(r.last().Entries).To(HaveEach(And(HaveField("Class", ledger.Message), HaveField("Resource", "Clicks"))))
	r.Expect(r.outcomes()).To(outcomes(ledger.Faulted, ledger.Landed))
	r.expectEachIDDelivered(1)
}
