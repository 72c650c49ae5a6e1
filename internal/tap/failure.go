package tap

import (
	"net/http"

	"github.com/aftermath/aftermath/internal/plain"
	"github.com/aftermath/aftermath/internal/tap/providers"
	"github.com/aftermath/aftermath/internal/wire"
	"github.com/aftermath/aftermath/internal/wire/model"
	"github.com/aftermath/aftermath/ledger"
)

// Failure is a way in which a whole call fails.
type Failure int

// The failures. SDKs retry all but a Refusal (SDK-5).
const (
	// Refusal is an access denial, or a 503 for plain HTTP.
	Refusal Failure = iota
	// Unavailable is the service's own 500 or 503.
	Unavailable
	// Throttling is the service's own throttling error, or a 429 for plain HTTP.
	Throttling
)

type errorCode struct {
	status int
	code   string
}

func errorOf(e model.Error) errorCode { return errorCode{e.Status, e.Code} }

// errorCodes holds an error for each Failure.
type errorCodes [3]errorCode

var (
	failureMessages = [3]string{
		Refusal:     "Aftermath refused this call.",
		Unavailable: "Aftermath made the service unavailable.",
		Throttling:  "Rate exceeded: Aftermath throttled this call.",
	}
	httpErrors    = errorCodes{{503, "ServiceUnavailable"}, {503, "ServiceUnavailable"}, {429, "TooManyRequests"}}
	jsonErrors    = errorCodes{{400, "AccessDeniedException"}, {503, "ServiceUnavailable"}, {400, "ThrottlingException"}}
	restErrors    = errorCodes{{403, "AccessDeniedException"}, {503, "ServiceUnavailableException"}, {429, "ThrottlingException"}}
	xmlErrors     = errorCodes{{403, "AccessDenied"}, {503, "ServiceUnavailable"}, {400, "Throttling"}}
	serviceErrors = map[string]errorCodes{
		"dynamodb": {{400, "AccessDeniedException"}, {500, "InternalServerError"}, {400, "ProvisionedThroughputExceededException"}},
		"kinesis":  {{400, "AccessDeniedException"}, {500, "InternalFailure"}, {400, "ProvisionedThroughputExceededException"}},
		"events":   {{400, "AccessDeniedException"}, {500, "InternalException"}, {400, "ThrottlingException"}},
		"sqs":      {{403, "AccessDenied"}, {503, "ServiceUnavailable"}, {403, "RequestThrottled"}},
		"sns":      {{403, "AuthorizationError"}, {500, "InternalError"}, {400, "Throttling"}},
		"lambda":   {{403, "AccessDeniedException"}, {500, "ServiceException"}, {429, "TooManyRequestsException"}},
		"s3":       {{403, "AccessDenied"}, {500, "InternalError"}, {503, "SlowDown"}},
		"ec2":      {{403, "UnauthorizedOperation"}, {503, "Unavailable"}, {503, "RequestLimitExceeded"}},
	}
)

// Fail answers with an error and applies nothing. Entries keep the outcome that they have, so Apply
// and then Fail is a lost reply.
func (c *Call) Fail(failure Failure) Response {
	if c.Entries[0].Outcome == "" {
		c.noteStub()
		c.noteUses()
	}
	c.Stubbed = false
	c.conclude(ledger.Faulted)
	e := c.errorCodes()[failure]
	return c.finish(c.errorResponse(e.status, e.code, failureMessages[failure]))
}

func (c *Call) errorCodes() errorCodes {
	if c.aws == nil {
		return httpErrors
	}
	if codes, ok := serviceErrors[c.aws.Service]; ok {
		return codes
	}
	switch c.aws.Protocol {
	case wire.RESTJSON:
		return restErrors
	case wire.Query, wire.RESTXML:
		return xmlErrors
	default:
		return jsonErrors
	}
}

func (c *Call) errorResponse(status int, code, message string) Response {
	if c.aws == nil {
		return c.refuseHTTP(providers.Refusal{Status: status, Code: code, Message: message})
	}
	c.Error = code
	return c.aws.Error(status, code, message)
}

func (c *Call) refuseHTTP(r providers.Refusal) Response {
	c.Error = r.Code
	return jsonResponse(r.Status, plain.Marshal(c.web.provider.Refuse(r)))
}

func textResponse(status int, text string) Response {
	return Response{Status: status, Header: http.Header{"Content-Type": {"text/plain; charset=utf-8"}}, Body: []byte(text)}
}

func jsonResponse(status int, body []byte) Response {
	return Response{Status: status, Header: http.Header{"Content-Type": {"application/json"}}, Body: body}
}
