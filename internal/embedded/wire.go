package embedded

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"maps"
	"net/http"
	"strings"
	"time"

	"github.com/aftermath/aftermath/internal/plain"
	"github.com/aftermath/aftermath/internal/wire"
)

// object is a JSON object that is only written.
type object = map[string]any

// apiCall is one request to an AWS API.
type apiCall struct {
	*deployment
	aws     *wire.Call
	request *http.Request
	body    []byte
	// status and header are for an operation whose answer is not a plain 200.
	status int
	header http.Header
}

type operation func(*apiCall) (object, error)

// operations go by the service's IAM prefix, then by name.
var operations = map[string]map[string]operation{
	"sqs": sqsOperations, "sns": snsOperations, "events": eventsOperations, "lambda": lambdaOperations,
	"kinesis": kinesisOperations, "dynamodb": tableStreamOperations,
}

// with gives an operation its parameters. One that the input type lacks is refused, so that no setting
// is ignored in silence.
func with[Input any](run func(*apiCall, Input) (object, error)) operation {
	return func(c *apiCall) (object, error) {
		text := c.body
		if c.aws.Protocol != wire.JSON {
			text = plain.Marshal(c.aws.Input())
		}
		var input Input
		decoder := json.NewDecoder(bytes.NewReader(text))
		decoder.DisallowUnknownFields()
		if err := decoder.Decode(&input); err != nil {
			if name, unknown := strings.CutPrefix(err.Error(), "json: unknown field "); unknown {
				return nil, unsupported("the parameter %s of %s:%s", name, c.aws.Service, c.aws.Operation)
			}
			return nil, badRequest("SerializationException", "The request cannot be read: %v", err)
		}
		return run(c, input)
	}
}

func (d *deployment) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, err := plain.ReadAll(r.Body)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	aws := wire.Identify(r.Method, r.URL, r.Header, body)
	if aws == nil {
		http.Error(w, "This is not a signed AWS request. Any credentials will do.", http.StatusBadRequest)
		return
	}
	d.enter()
	defer d.publishQueueMetrics()
	c := &apiCall{deployment: d, aws: aws, request: r, body: body, header: w.Header()}
	response := c.answer()
	maps.Copy(w.Header(), response.Header)
	w.WriteHeader(response.Status)
	_, _ = w.Write(response.Body) // a caller that has gone needs no answer
}

func (c *apiCall) answer() wire.Response {
	run, ok := operations[c.aws.Service][c.aws.Operation]
	if !ok {
		name := c.aws.Operation
		if name == c.request.Method {
			name += " " + c.request.URL.Path
		}
		return c.refuse(unsupported("%s:%s", c.aws.Service, name))
	}
	output, err := run(c)
	switch {
	case err != nil:
		return c.refuse(err)
	case c.status != 0 && output == nil:
		return wire.Response{Status: c.status}
	case output == nil:
		output = object{}
	case c.aws.Protocol == wire.Query, c.aws.Protocol == wire.CBOR:
		output = plain.DecodeObject(plain.Marshal(output)) // their encoders know no structs
	}
	response := c.aws.Answer(output)
	response.Status = cmp.Or(c.status, response.Status)
	return response
}

func (c *apiCall) refuse(err error) wire.Response {
	e := asAPIError(err)
	if c.aws.Service != "sqs" {
		response := c.aws.Error(e.status, e.code, e.message)
		if e.reason != "" {
			response.Body = plain.Marshal(object{"Type": "User", "message": e.message, "Reason": e.reason})
		}
		return response
	}
	response := c.aws.Error(e.status, e.legacyCode(), e.message) // SQS-22
	if c.aws.Protocol == wire.JSON {
		response.Body = plain.Marshal(object{"__type": "com.amazonaws.sqs#" + e.code, "message": e.message})
	}
	return response
}

func asAPIError(err error) *apiError {
	if e, ok := errors.AsType[*apiError](err); ok {
		return e
	}
	return &apiError{status: http.StatusBadRequest, code: "ValidationException", message: err.Error()}
}

func seconds(n int) time.Duration { return time.Duration(n) * time.Second }

func wholeSeconds(d time.Duration) int { return int(d / time.Second) }

// epoch is a time as the JSON protocols have it.
type epoch float64

func epochOf(t time.Time) epoch {
	if t.IsZero() {
		return 0
	}
	return epoch(t.UnixMilli()) / 1000
}

func (e epoch) time() time.Time { return time.UnixMilli(int64(e*1000 + 0.5)).UTC() }

// valueOr returns what p points to, or the fallback for nil.
func valueOr[T any](p *T, fallback T) T {
	if p == nil {
		return fallback
	}
	return *p
}

// withoutEmpty leaves out the fields that AWS does not show while they are unset.
func withoutEmpty(o object) object {
	maps.DeleteFunc(o, func(_ string, v any) bool { return v == nil || v == "" || v == epoch(0) })
	return o
}
