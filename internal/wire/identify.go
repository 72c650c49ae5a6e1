// Package wire reads and writes the AWS wire protocols: it tells which
// operation a request is, decodes its input, and words an answer as the caller's SDK expects it.
package wire

import (
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"time"

	"github.com/aftermath/aftermath/internal/plain"
	"github.com/aftermath/aftermath/internal/wire/model"
)

// Protocol is one of the ways in which AWS services are spoken to.
type Protocol int

// The protocols (SDK-8).
const (
	JSON Protocol = iota
	Query
	CBOR
	RESTJSON
	RESTXML
)

// Call is a request to an AWS service.
type Call struct {
	// Service is the IAM prefix, and Operation the API's name for the call. S3's is left empty.
	Service, Operation string
	Protocol           Protocol
	// SignedAt is zero unless the caller itself signed the request.
	SignedAt time.Time
	// ByURL is set when the request is presigned or unsigned: the handler knows it as a URL.
	ByURL bool
	// Form holds the parameters of a Query call.
	Form url.Values

	header http.Header
	url    *url.URL
	body   []byte
	// routed is the operation of a REST call, and labels the values in its path.
	routed *model.Operation
	labels plain.Object
	input  plain.Object
}

// targetServices tells the service of an unsigned call from its X-Amz-Target.
var targetServices = map[string]string{
	"AmazonSQS": "sqs", "DynamoDB_20120810": "dynamodb", "AWSEvents": "events",
	"AWSCognitoIdentityProviderService": "cognito-idp", "AWSCognitoIdentityService": "cognito-identity",
}

var (
	s3Host    = regexp.MustCompile(`^(?:(.+)\.)?s3(?:express)?(?:[.-][a-z0-9-]+){0,3}\.amazonaws\.com(?:\.cn)?$`)
	queryHost = regexp.MustCompile(`^(sts|sqs|sns)\.(?:[a-z0-9-]+\.)?amazonaws\.com$`)
	cborPath  = regexp.MustCompile(`/service/[^/]+/operation/([^/]+)$`)
)

// Identify returns the AWS call that a request is, or nil for plain HTTP.
func Identify(method string, u *url.URL, header http.Header, body []byte) *Call {
	c := &Call{header: header, url: u, body: body}
	prefix, target, _ := cutLast(header.Get("X-Amz-Target"), ".")
	if _, credential, ok := strings.Cut(header.Get("Authorization"), "Credential="); ok {
		c.Service = scopeService(credential)
	}
	if c.Service != "" {
		c.SignedAt, _ = time.Parse("20060102T150405Z", header.Get("X-Amz-Date"))
	} else {
		c.Service, c.ByURL = unsignedService(u, prefix), target == ""
	}
	c.Service = model.IAMPrefix(c.Service)
	if c.Service == "" || target == "" && isCustomerEndpoint(c.Service, u) {
		return nil
	}

	contentType := header.Get("Content-Type")
	switch {
	case c.Service == "s3":
		c.Protocol = RESTXML
	case target != "" && strings.Contains(contentType, "cbor"):
		c.Protocol, c.Operation = CBOR, target
	case target != "":
		c.Protocol, c.Operation = JSON, target
	case header.Get("Smithy-Protocol") != "" && cborPath.MatchString(u.Path):
		c.Protocol, c.Operation = CBOR, cborPath.FindStringSubmatch(u.Path)[1]
	default:
		form := u.Query()
		if strings.HasPrefix(contentType, "application/x-www-form-urlencoded") {
			form, _ = url.ParseQuery(string(body))
		}
		if form.Has("Action") {
			c.Protocol, c.Operation, c.Form = Query, form.Get("Action"), form
		} else {
			c.identifyREST(method)
		}
	}
	return c
}

// scopeService reads the service from key/date/region/service/aws4_request. SigV4a has no region.
func scopeService(credential string) string {
	scope, _, ok := strings.Cut(credential, "/aws4_request")
	if !ok {
		return ""
	}
	_, service, _ := cutLast(scope, "/")
	return service
}

func unsignedService(u *url.URL, targetPrefix string) string {
	query := u.Query()
	if service := scopeService(query.Get("X-Amz-Credential")); service != "" {
		return service
	}
	if service, ok := targetServices[targetPrefix]; ok {
		return service
	}
	// boto3 still presigns S3 URLs with SigV2.
	if s3Host.MatchString(u.Hostname()) || query.Has("AWSAccessKeyId") && query.Has("Expires") {
		return "s3"
	}
	if match := queryHost.FindStringSubmatch(u.Hostname()); match != nil {
		return match[1]
	}
	return ""
}

// isCustomerEndpoint tells the APIs that merely use SigV4 as their authentication.
func isCustomerEndpoint(service string, u *url.URL) bool {
	switch service {
	case "execute-api", "appsync", "es", "aoss", "osis", "aps", "neptune-db", "vpc-lattice-svcs":
		return true
	case "lambda":
		return strings.Contains(u.Host, ".lambda-url.") || !versionedPath.MatchString(u.Path)
	}
	return false
}

// HostBucket returns the bucket that a virtual-host URL names, or "" for path style.
func HostBucket(u *url.URL) string {
	if match := s3Host.FindStringSubmatch(u.Hostname()); match != nil {
		return match[1]
	}
	for _, base := range []string{".s3.localhost.localstack.cloud", ".localhost", ".127.0.0.1"} {
		if bucket, ok := strings.CutSuffix(u.Hostname(), base); ok && bucket != "s3" {
			return bucket
		}
	}
	return ""
}

func cutLast(text, separator string) (before, after string, found bool) {
	i := strings.LastIndex(text, separator)
	if i < 0 {
		return "", text, false
	}
	return text[:i], text[i+len(separator):], true
}
