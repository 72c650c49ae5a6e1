package wire

import (
	"cmp"
	"maps"
	"net/http"
	"strings"
	"time"

	"github.com/aws/smithy-go/encoding/cbor"

	"github.com/aftermath/aftermath/internal/plain"
)

// UnsupportedCode is the code of the error for an operation or setting that AWS has and Aftermath lacks.
const UnsupportedCode = "AftermathUnsupported"

// Response is an HTTP answer.
type Response struct {
	Status int
	Header http.Header
	Body   []byte
}

// Answer words a success, given as the SDKs show it. Besides what JSON decodes to, output may hold int, []byte and
// time.Time.
func (c *Call) Answer(output plain.Object) Response {
	switch {
	case c.Protocol == JSON, c.Protocol == CBOR:
		return c.respond(http.StatusOK, c.encode(output))
	case c.Service == "s3":
		return c.respond(http.StatusOK, xmlStyle{}.document(c.Operation+"Result", output))
	case c.Service == "sqs": // whose model no longer has the Query protocol
		result := plain.Object{c.Operation + "Result": legacySQS(c.Operation, output)}
		return c.respond(http.StatusOK, xmlStyle{}.document(c.Operation+"Response", result))
	}
	output, header := c.shape(output)
	var body []byte
	switch {
	case c.Protocol == RESTJSON:
		body = c.encode(output)
	case c.Protocol == RESTXML:
		body = xmlStyle{}.document(c.Operation+"Result", output)
	case c.Service == "ec2":
		body = xmlStyle{member: "item"}.document(c.Operation+"Response", output)
	default:
		body = xmlStyle{member: "member"}.document(c.Operation+"Response", plain.Object{c.Operation + "Result": output})
	}
	response := c.respond(http.StatusOK, body)
	maps.Copy(response.Header, header)
	return response
}

// Error words an error.
func (c *Call) Error(status int, code, message string) Response {
	blame := "Sender"
	if status >= http.StatusInternalServerError {
		blame = "Receiver"
	}
	detail := plain.Object{"Code": code, "Message": message}
	switch {
	case c.Service == "s3":
		return c.respond(status, xmlStyle{}.document("Error", detail))
	case c.Service == "ec2":
		return c.respond(status, xmlStyle{}.document("Response", plain.Object{"Errors": plain.Object{"Error": detail}}))
	case c.Protocol == Query, c.Protocol == RESTXML:
		detail["Type"] = blame
		return c.respond(status, xmlStyle{}.document("ErrorResponse", plain.Object{"Error": detail}))
	}
	response := c.respond(status, c.encode(plain.Object{"__type": code, "message": message}))
	if c.Protocol == RESTJSON {
		response.Header.Set("X-Amzn-Errortype", code)
	}
	if c.Service == "sqs" {
		response.Header.Set("X-Amzn-Query-Error", code+";"+blame) // SQS-22
	}
	return response
}

func (c *Call) encode(output plain.Object) []byte {
	if c.Protocol == CBOR {
		return cbor.Encode(toCBOR(output))
	}
	return []byte(plain.Encode(withEpochs(output)))
}

// withEpochs copies a value, with its times as the JSON protocols write them.
func withEpochs(value any) any {
	switch v := value.(type) {
	case time.Time:
		return v.Unix()
	case plain.Object:
		object := make(plain.Object, len(v))
		for name, child := range v {
			object[name] = withEpochs(child)
		}
		return object
	case []any:
		list := make([]any, len(v))
		for i, child := range v {
			list[i] = withEpochs(child)
		}
		return list
	}
	return value
}

func (c *Call) respond(status int, body []byte) Response {
	header := http.Header{}
	switch c.Protocol {
	case JSON:
		header.Set("Content-Type", cmp.Or(c.header.Get("Content-Type"), "application/x-amz-json-1.1"))
	case CBOR:
		header.Set("Content-Type", cmp.Or(c.header.Get("Content-Type"), "application/cbor"))
		if protocol := c.header.Get("Smithy-Protocol"); protocol != "" {
			header.Set("Smithy-Protocol", protocol)
		}
	case RESTJSON:
		header.Set("Content-Type", "application/json")
	default:
		header.Set("Content-Type", "text/xml")
	}
	return Response{Status: status, Header: header, Body: body}
}

// ReadError returns the code and message of an error in any of the text protocols.
func ReadError(r Response) (code, message string) {
	body := plain.DecodeObject(r.Body)
	if len(body) == 0 {
		body = DecodeXML(r.Body)
	}
	if inner, ok := body["Error"].(plain.Object); ok {
		body = inner
	}
	legacy, _, _ := strings.Cut(r.Header.Get("X-Amzn-Query-Error"), ";") // SQS-22: the code that SDKs show
	code = cmp.Or(legacy, r.Header.Get("X-Amzn-Errortype"), plain.Text(body, "__type"), plain.Text(body, "Code"), plain.Text(body, "code"))
	code, _, _ = strings.Cut(code, ":")
	_, code, _ = cutLast(code, "#")
	return code, cmp.Or(plain.Text(body, "message"), plain.Text(body, "Message"))
}
