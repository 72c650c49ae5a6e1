package tap_test

import (
	"io"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	. "github.com/onsi/gomega"

	"github.com/aftermath/aftermath/ledger"
)

func object(bucket, key, body string) *s3.PutObjectInput {
	return &s3.PutObjectInput{Bucket: &bucket, Key: &key, Body: strings.NewReader(body)}
}

func (r *rig) read(client *s3.Client, bucket, key string) string {
	r.THelper()
	out, err := client.GetObject(r.ctx, &s3.GetObjectInput{Bucket: &bucket, Key: &key})
	if err != nil {
		return errorCode(err)
	}
	defer out.Body.Close()
	body, err := io.ReadAll(out.Body)
	r.Expect(err).NotTo(HaveOccurred())
	return string(body)
}

func TestObjectsAreState(t *testing.T) {
	for bucket, resource := range map[string]string{"files": "Files", "history": "History", "Any_Name": "Any_Name", "a.b.c": "a.b.c"} {
		r := newRig(t, shop())
		hosted := s3.NewFromConfig(r.config())
		local := s3.NewFromConfig(r.config(), func(o *s3.Options) { o.BaseEndpoint = &r.url })
		const key = "a b/c+d&é.json"

		first := object(bucket, key, "one")
		first.Metadata = map[string]string{"order": "o-1"}
		r.ok(hosted.PutObject(r.ctx, first))
		r.Expect(r.read(local, bucket, key)).To(Equal("one"))
		r.Expect(r.entry().Class).To(Equal(ledger.Read))
		r.ok(local.PutObject(r.ctx, object(bucket, key, "two")))
		r.Expect(r.last().Operation).To(Equal("s3:PutObject"))
		r.Expect(r.entry()).To(Equal(ledger.Entry{
			Class: ledger.State, Resource: resource, Key: `{"key":"` + key + `"}`, Content: `{"body":"two","key":"` + key + `"}`,
			Before: `{"body":"one","metadata":{"order":"o-1"}}`, After: `{"body":"two"}`, Outcome: ledger.Landed,
		}))
		r.Expect(hosted.ListObjectsV2(r.ctx, &s3.ListObjectsV2Input{Bucket: &bucket, Prefix: new("")})).To(HaveField("Contents", HaveLen(1)))

		r.ok(hosted.DeleteObject(r.ctx, &s3.DeleteObjectInput{Bucket: &bucket, Key: new(key)}))
		r.Expect(r.entry()).To(And(HaveField("Before", `{"body":"two"}`), HaveField("After", "")))
		r.Expect(r.read(hosted, bucket, key)).To(Equal("NoSuchKey"))
		r.Expect(r.outcomes()).To(outcomes(ledger.Landed))
	}
}

func TestObjectBodies(t *testing.T) {
	r := newRig(t, shop())
	client := s3.NewFromConfig(r.config())
	for body, want := range map[string]string{
		"":                           `{"body":""}`,
		"\xff":                       `{"body":{"$binary":"/w=="}}`,
		gzipped("inside"):            `{"body":"inside"}`,
		strings.Repeat("a", 1<<20+1): `{"body":{"$sha256":"`,
	} {
		input := object("files", "a", body)
		input.ContentEncoding = new("gzip")
		r.ok(client.PutObject(r.ctx, input))
		r.Expect(r.entry().After).To(HavePrefix(want))
		r.Expect(r.read(client, "files", "a") == body).To(BeTrue(), want)
	}
}

func TestConditionalPuts(t *testing.T) {
	r := newRig(t, shop())
	client := s3.NewFromConfig(r.config())
	put := func(body string, ifNoneMatch, ifMatch *string) (*s3.PutObjectOutput, error) {
		input := object("files", "a", body)
		input.IfNoneMatch, input.IfMatch = ifNoneMatch, ifMatch
		return client.PutObject(r.ctx, input)
	}
	first, err := put("one", new("*"), nil)
	r.Expect(err).NotTo(HaveOccurred())
	r.Expect(errorCode(only(put("two", new("*"), nil)))).To(Equal("PreconditionFailed"))
	r.Expect(r.outcomes()).To(outcomes(ledger.Declined))
	r.ok(put("three", nil, first.ETag))
	r.Expect(errorCode(only(put("four", nil, first.ETag)))).To(Equal("PreconditionFailed"))
	r.Expect(r.read(client, "files", "a")).To(Equal("three"))
}

func TestCopyAndMultipart(t *testing.T) {
	r := newRig(t, shop())
	client, bucket, key := s3.NewFromConfig(r.config()), new("files"), new("whole")
	r.ok(client.PutObject(r.ctx, object("history", "a b", "hello")))
	r.ok(client.CopyObject(r.ctx, &s3.CopyObjectInput{Bucket: bucket, Key: new("copy"), CopySource: new("history/a%20b")}))
	r.Expect(r.entry().After).To(Equal(`{"body":"hello"}`))

	upload, err := client.CreateMultipartUpload(r.ctx, &s3.CreateMultipartUploadInput{Bucket: bucket, Key: key})
	r.Expect(err).NotTo(HaveOccurred())
	one, err := client.UploadPart(r.ctx, &s3.UploadPartInput{Bucket: bucket, Key: key, UploadId: upload.UploadId, PartNumber: new(int32(1)), Body: strings.NewReader("oh ")})
	r.Expect(err).NotTo(HaveOccurred())
	r.Expect(r.entry().Class).To(Equal(ledger.Bookkeeping))
	two, err := client.UploadPartCopy(r.ctx, &s3.UploadPartCopyInput{
		Bucket: bucket, Key: key, UploadId: upload.UploadId, PartNumber: new(int32(2)), CopySource: new("files/copy"), CopySourceRange: new("bytes=0-1"),
	})
	r.Expect(err).NotTo(HaveOccurred())
	r.ok(client.CompleteMultipartUpload(r.ctx, &s3.CompleteMultipartUploadInput{Bucket: bucket, Key: key, UploadId: upload.UploadId,
		MultipartUpload: &types.CompletedMultipartUpload{Parts: []types.CompletedPart{
			{PartNumber: new(int32(1)), ETag: one.ETag}, {PartNumber: new(int32(2)), ETag: two.CopyPartResult.ETag},
		}}}))
	r.Expect(r.entry()).To(And(HaveField("Class", ledger.State), HaveField("After", `{"body":"oh he"}`)))
}

func TestSubresourcesLeaveTheObjectAlone(t *testing.T) {
	r := newRig(t, shop())
	client, bucket, key := s3.NewFromConfig(r.config()), new("files"), new("a")
	r.ok(client.PutObject(r.ctx, object("files", "a", "kept")))
	tags := []types.Tag{{Key: new("scan"), Value: new("clean")}}
	r.ok(client.PutObjectTagging(r.ctx, &s3.PutObjectTaggingInput{Bucket: bucket, Key: key, Tagging: &types.Tagging{TagSet: tags}}))
	r.Expect(r.entry()).To(And(HaveField("Class", ledger.State), HaveField("After", ContainSubstring("clean"))))
	r.Expect(client.GetObjectTagging(r.ctx, &s3.GetObjectTaggingInput{Bucket: bucket, Key: key})).To(HaveField("TagSet", tags))
	r.Expect(errorCode(only(client.RestoreObject(r.ctx, &s3.RestoreObjectInput{Bucket: bucket, Key: key})))).To(Equal("NotImplemented"))
	r.Expect(r.last().Unsupported).To(BeTrue())
	r.Expect(r.read(client, "files", "a")).To(Equal("kept"))
}

func TestDeleteObjectsFailsSingly(t *testing.T) {
	r := newRig(t, shop())
	client := s3.NewFromConfig(r.config())
	r.ok(client.PutObject(r.ctx, object("files", "a", "1")))
	r.ok(client.PutObject(r.ctx, object("files", "b", "2")))
	r.failEntries(0)
	out, err := client.DeleteObjects(r.ctx, &s3.DeleteObjectsInput{Bucket: new("files"), Delete: &types.Delete{Objects: []types.ObjectIdentifier{{Key: new("a")}, {Key: new("b")}}}})
	r.Expect(err).NotTo(HaveOccurred())
	r.Expect(out.Errors).To(ConsistOf(HaveField("Key", new("a"))))
	r.Expect(out.Deleted).To(ConsistOf(HaveField("Key", new("b"))))
	r.Expect(r.outcomes()).To(outcomes(ledger.Faulted, ledger.Landed))
	r.play(nil)
	r.Expect([]string{r.read(client, "files", "a"), r.read(client, "files", "b")}).To(Equal([]string{"1", "NoSuchKey"}))
}

func TestDeletingTheLatestVersionUncoversTheOneBefore(t *testing.T) {
	r := newRig(t, shop())
	client := s3.NewFromConfig(r.config())
	first, err := client.PutObject(r.ctx, object("history", "a", "one"))
	r.Expect(err).NotTo(HaveOccurred())
	latest, err := client.PutObject(r.ctx, object("history", "a", "two"))
	r.Expect(err).NotTo(HaveOccurred())
	r.ok(client.DeleteObject(r.ctx, &s3.DeleteObjectInput{Bucket: new("history"), Key: new("a"), VersionId: latest.VersionId}))
	r.Expect(r.entry().After).To(Equal(`{"body":"one"}`))
	r.ok(client.DeleteObject(r.ctx, &s3.DeleteObjectInput{Bucket: new("history"), Key: new("a"), VersionId: first.VersionId}))
	r.Expect(r.entry().After).To(BeEmpty())
}

func TestPresignedURLsAndStubsReachObjects(t *testing.T) {
	r := newRig(t, stubbed(stub("s3:GetObject Files/in/*", 0, `"a,b"`)))
	client := s3.NewFromConfig(r.config())
	signed, err := s3.NewPresignClient(client).PresignPutObject(r.ctx, &s3.PutObjectInput{Bucket: new("files"), Key: new("a")})
	r.Expect(err).NotTo(HaveOccurred())
	r.send("PUT", signed.URL, "x")
	r.Expect(r.entry().Content).To(Equal(`{"body":"x","key":"a"}`))
	r.Expect(r.read(client, "files", "a")).To(Equal("x"))
	r.Expect(r.read(client, "files", "in/1.csv")).To(Equal("a,b"))
}
