package objects

import (
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/aftermath/aftermath/internal/plain"
	"github.com/aftermath/aftermath/internal/wire"
)

// Apply carries out any request but DeleteObjects, and words its answer for the call. An operation
// that the store lacks gets a 501.
func (s *Store) Apply(r *Request, call *wire.Call) wire.Response {
	if r.malformed {
		return call.Error(http.StatusBadRequest, "MalformedXML", "The request body is not well formed.")
	}
	switch r.Operation {
	case "PutObject", "CopyObject", "CompleteMultipartUpload", "DeleteObject", "GetObject", "HeadObject":
		if response, failed := s.checkConditions(r, call); failed {
			return response
		}
	}
	switch r.Operation {
	case "CreateBucket":
		s.ensureBucket(r.Bucket)
		return wire.Response{Status: http.StatusOK}
	case "CopyObject", "UploadPartCopy":
		return s.copy(r, call)
	case "DeleteObject":
		return s.Delete(r.Bucket, Deletion{r.Key, r.Query.Get("versionId")})
	case "GetObjectTagging", "PutObjectTagging", "DeleteObjectTagging", "PutObjectAcl", "PutObjectRetention", "PutObjectLegalHold":
		return s.setting(r, call)
	}
	if r.unsupported {
		return call.Error(http.StatusNotImplemented, "NotImplemented", "Aftermath does not support the S3 operation "+r.Operation+".")
	}

	header := stored(r.header)
	for _, name := range []string{"Range", "If-None-Match", "If-Modified-Since", "Content-Md5"} {
		if values, ok := r.header[name]; ok && (r.Reads() || name == "Content-Md5") {
			header[name] = values
		}
	}
	query := maps.Clone(r.Query)
	maps.Copy(query, s.versionQuery(query.Get("versionId")))
	response := s.serve(r.method, r.Bucket, r.Key, query, header, r.Body)
	if r.Operation == "PutObject" && response.Status == http.StatusOK {
		s.tags[objectKey{r.Bucket, r.Key}] = tagSet(r.header.Get("X-Amz-Tagging"))
	}
	return response
}

// checkConditions is done here because gofakes3 does so for a plain put alone.
func (s *Store) checkConditions(r *Request, call *wire.Call) (wire.Response, bool) {
	match, absent := r.header.Get("If-Match"), r.header.Get("If-None-Match") == "*" && !r.Reads()
	if match == "" && !absent {
		return wire.Response{}, false
	}
	current := s.serve(http.MethodHead, r.Bucket, r.Key, nil, http.Header{}, nil)
	exists := current.Status == http.StatusOK
	matches := match == "*" || strings.Trim(match, `"`) == strings.Trim(current.Header.Get("ETag"), `"`)
	switch {
	case match != "" && !exists:
		return noSuchKey(call), true
	case absent && exists, match != "" && !matches:
		return call.Error(http.StatusPreconditionFailed, "PreconditionFailed", "At least one of the pre-conditions you specified did not hold"), true
	}
	return wire.Response{}, false
}

func noSuchKey(call *wire.Call) wire.Response {
	return call.Error(http.StatusNotFound, "NoSuchKey", "The specified key does not exist.")
}

// copy is a read and a write, since gofakes3 lacks copied parts, versions and the metadata directive.
func (s *Store) copy(r *Request, call *wire.Call) wire.Response {
	bucket, key, version := r.Source()
	if key == "" {
		return call.Error(http.StatusBadRequest, "InvalidArgument", "The copy source must name a bucket and a key.")
	}
	source := s.serve(http.MethodGet, bucket, key, s.versionQuery(version), http.Header{"Range": r.header["X-Amz-Copy-Source-Range"]}, nil)
	if source.Status >= http.StatusBadRequest {
		return source
	}
	header := stored(source.Header)
	if r.header.Get("X-Amz-Metadata-Directive") == "REPLACE" {
		header = stored(r.header)
	}
	written := s.serve(http.MethodPut, r.Bucket, r.Key, r.Query, header, source.Body)
	if written.Status >= http.StatusBadRequest {
		return written
	}
	if r.Operation == "CopyObject" {
		s.tags[objectKey{r.Bucket, r.Key}] = s.tags[objectKey{bucket, key}]
	}
	response := call.Answer(plain.Object{"ETag": written.Header.Get("ETag"), "LastModified": s.now()})
	if version := written.Header.Get(versionHeader); version != "" {
		response.Header.Set(versionHeader, version)
	}
	return response
}

// DeletionResult words the answer to a DeleteObjects in which some entries failed.
func (r *Request) DeletionResult(failed []int) plain.Object {
	var deleted, errors []any
	for i, d := range r.Deletions {
		if slices.Contains(failed, i) {
			errors = append(errors, plain.Object{"Key": d.Key, "Code": "InternalError", "Message": "Aftermath failed this entry."})
		} else if !r.quiet {
			deleted = append(deleted, plain.Object{"Key": d.Key})
		}
	}
	return plain.Object{"Deleted": deleted, "Error": errors}
}

// setting serves tags, and accepts the settings that change nothing that a handler could see here. The
// object need not exist: an event often names one that was uploaded before the run.
func (s *Store) setting(r *Request, call *wire.Call) wire.Response {
	at := objectKey{r.Bucket, r.Key}
	switch r.Operation {
	case "GetObjectTagging":
		return call.Answer(plain.Object{"TagSet": plain.Object{"Tag": s.tags[at]}})
	case "PutObjectTagging":
		s.tags[at] = plain.List(r.Setting(), "TagSet.Tag")
		if only, ok := plain.At(r.Setting(), "TagSet.Tag").(plain.Object); ok {
			s.tags[at] = []any{only}
		}
	case "DeleteObjectTagging":
		delete(s.tags, at)
		return wire.Response{Status: http.StatusNoContent}
	}
	return wire.Response{Status: http.StatusOK}
}

func tagSet(header string) []any {
	values, _ := url.ParseQuery(header)
	var tags []any
	for _, key := range slices.Sorted(maps.Keys(values)) {
		tags = append(tags, plain.Object{"Key": key, "Value": values.Get(key)})
	}
	return tags
}
