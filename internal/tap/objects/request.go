package objects

import (
	"bytes"
	"encoding/xml"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/aftermath/aftermath/internal/plain"
	"github.com/aftermath/aftermath/internal/wire"
)

// Request is a call to S3, in either addressing style.
type Request struct {
	// Operation is the API's name for it. One that the store lacks is named by method and subresource.
	Operation   string
	Bucket, Key string
	Query       url.Values
	// Body is without its aws-chunked framing.
	Body []byte
	// Deletions are the objects of a DeleteObjects.
	Deletions []Deletion

	method      string
	header      http.Header
	quiet       bool
	malformed   bool
	unsupported bool
}

// Deletion is one object of a DeleteObjects.
type Deletion struct {
	Key       string
	VersionID string `xml:"VersionId"`
}

// The operations, by method and subresource. gofakes3 takes a subresource that it does not know for
// the object itself, and would overwrite that, so only those listed here go on.
var (
	objectOperations = map[string]string{
		"GET": "GetObject", "HEAD": "HeadObject", "PUT": "PutObject", "DELETE": "DeleteObject",
		"POST uploads": "CreateMultipartUpload", "PUT uploadId": "UploadPart", "GET uploadId": "ListParts",
		"POST uploadId": "CompleteMultipartUpload", "DELETE uploadId": "AbortMultipartUpload",
		"GET tagging": "GetObjectTagging", "PUT tagging": "PutObjectTagging", "DELETE tagging": "DeleteObjectTagging",
		"PUT acl": "PutObjectAcl", "PUT retention": "PutObjectRetention", "PUT legal-hold": "PutObjectLegalHold",
	}
	bucketOperations = map[string]string{
		"GET": "ListObjects", "HEAD": "HeadBucket", "PUT": "CreateBucket", "POST delete": "DeleteObjects",
		"GET location": "GetBucketLocation", "GET versioning": "GetBucketVersioning",
		"GET versions": "ListObjectVersions", "GET uploads": "ListMultipartUploads",
	}
	// A subresource is uploadId, or a parameter with no value that is not one of these.
	emptyParameters = []string{"prefix", "delimiter", "marker", "start-after", "continuation-token", "key-marker", "version-id-marker", "versionId"}
)

// Parse reads a request. It changes nothing.
func Parse(method string, u *url.URL, header http.Header, body []byte) *Request {
	r := &Request{method: method, header: header, Query: u.Query(), Body: body, Bucket: wire.HostBucket(u), Key: strings.TrimPrefix(u.Path, "/")}
	if r.Bucket == "" {
		r.Bucket, r.Key, _ = strings.Cut(r.Key, "/")
	}
	var subresources []string
	for name, values := range r.Query {
		isParameter := values[0] != "" || slices.Contains(emptyParameters, name) || strings.HasPrefix(strings.ToLower(name), "x-")
		if name == "uploadId" || !isParameter {
			subresources = append(subresources, name)
		}
	}
	slices.Sort(subresources)
	route := strings.Join(append([]string{method}, subresources...), " ")

	known := objectOperations
	if r.Key == "" {
		known = bucketOperations
	}
	copying := header.Get("X-Amz-Copy-Source") != ""
	switch r.Operation = known[route]; {
	case r.Bucket == "" && route == "GET":
		r.Operation = "ListBuckets"
	case r.Operation == "" || r.Bucket == "":
		r.Operation, r.unsupported = strings.ReplaceAll(route, " ", "?"), true
	case r.Operation == "ListObjects" && r.Query.Get("list-type") == "2":
		r.Operation = "ListObjectsV2"
	case r.Operation == "PutObject" && copying:
		r.Operation = "CopyObject"
	case r.Operation == "UploadPart" && copying:
		r.Operation = "UploadPartCopy"
	}

	if strings.HasPrefix(header.Get("X-Amz-Content-Sha256"), "STREAMING-") || strings.Contains(header.Get("Content-Encoding"), "aws-chunked") {
		var err error
		r.Body, err = unchunk(body)
		r.malformed = err != nil
	}
	if r.Operation == "DeleteObjects" {
		var list struct {
			Object []Deletion
			Quiet  bool
		}
		r.malformed = xml.Unmarshal(r.Body, &list) != nil || len(list.Object) == 0 || len(list.Object) > maxDeletions
		if !r.malformed {
			r.Deletions, r.quiet = list.Object, list.Quiet
		}
	}
	return r
}

const maxDeletions = 1000

// Reads reports whether the request changes nothing.
func (r *Request) Reads() bool { return r.method == http.MethodGet || r.method == http.MethodHead }

// Source returns the bucket, key and version that a copy reads.
func (r *Request) Source() (bucket, key, version string) {
	path, version, _ := strings.Cut(r.header.Get("X-Amz-Copy-Source"), "?versionId=")
	if unescaped, err := url.PathUnescape(path); err == nil {
		path = unescaped
	}
	bucket, key, _ = strings.Cut(strings.TrimPrefix(path, "/"), "/")
	return bucket, key, version
}

// Setting returns what a request sets on an object besides its body, such as its tags.
func (r *Request) Setting() plain.Object {
	setting := wire.DecodeXML(r.Body)
	if acl := r.header.Get("X-Amz-Acl"); acl != "" {
		setting["acl"] = acl
	}
	return setting
}

var errFraming = errors.New("bad aws-chunked framing")

// unchunk removes aws-chunked framing, with its chunk signatures and trailers.
func unchunk(framed []byte) ([]byte, error) {
	var body []byte
	for {
		line, rest, _ := bytes.Cut(framed, []byte("\r\n"))
		digits, _, _ := bytes.Cut(line, []byte(";"))
		size, err := strconv.ParseUint(string(digits), 16, 31)
		if err != nil || int(size) > len(rest) {
			return nil, errFraming
		}
		if size == 0 {
			return body, nil
		}
		body, framed = append(body, rest[:size]...), bytes.TrimPrefix(rest[size:], []byte("\r\n"))
	}
}
