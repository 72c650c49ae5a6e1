package tap

import (
	"cmp"
	"net/http"
	"strings"

	"github.com/aftermath/aftermath/internal/plain"
	"github.com/aftermath/aftermath/ledger"
)

const maxAsyncPayload = 1 << 20 // ASYNC-1

func (c *Call) decodeLambda() {
	given := plain.Text(c.aws.Input(), "FunctionName")
	name := given
	if _, after, ok := strings.Cut(name, ":function:"); ok {
		name = after
	}
	name, _, _ = strings.Cut(name, ":") // an alias or a version is the same code here
	to := outside(cmp.Or(name, "lambda"), given)
	for _, f := range c.world.app.Stack.Functions {
		if f.Name == name {
			to = destination{resource: f.ID, names: []string{name, given}, inStack: true}
		}
	}

	kind := c.request.Header.Get("X-Amz-Invocation-Type")
	switch c.aws.Operation {
	case "Invoke":
		c.Operation = "lambda:InvokeFunction"
	case "InvokeAsync":
		kind = "Event"
	default:
		c.decodeAdministration(to, func() Response {
			header := http.Header{"Content-Type": {"application/json"}}
			return c.forward(c.request.Method, strings.Replace(c.request.URL.Path, "/functions/"+given, "/functions/"+name, 1), header, c.body)
		})
		return
	}

	entry := ledger.Entry{Resource: to.resource, Content: plain.Encode(plain.Object{"body": plain.Bytes(c.body)})}
	switch kind {
	case "Event":
		entry.Class, entry.Remedy = ledger.Message, ledger.NoRemedy
		c.carry = func(Options) Response { return c.invokeAsync(name, to.inStack) }
	case "DryRun":
		entry.Class = ledger.Read
		c.carry = func(Options) Response { return c.relay(Response{Status: http.StatusNoContent}) }
	default:
		// The function is not run, in the stack or not, so its effects are counted as one action.
		entry.Class = ledger.Action
		entry.Content = plain.Encode(plain.Object{"body": c.world.redact(readBody("", c.body))})
		c.carry = func(Options) Response {
			c.Canned = true
			response := jsonResponse(http.StatusOK, []byte("{}"))
			response.Header.Set("X-Amz-Executed-Version", "$LATEST")
			return c.relay(response)
		}
	}
	c.add(entry, entryDetails{names: to.names})
}

func (c *Call) invokeAsync(name string, inStack bool) Response {
	const requestID = "X-Amzn-Requestid"
	if !inStack {
		if len(c.body) > maxAsyncPayload {
			return c.reject(http.StatusRequestEntityTooLarge, "RequestTooLargeException", "An event may have at most 1048576 bytes.")
		}
		return Response{Status: http.StatusAccepted, Header: http.Header{requestID: {c.accept(0, "").id}}}
	}
	response := c.forward(http.MethodPost, "/2015-03-31/functions/"+name+"/invocations", http.Header{"X-Amz-Invocation-Type": {"Event"}}, c.body)
	if response.Status < http.StatusBadRequest {
		c.accept(0, response.Header.Get(requestID))
	}
	return c.relay(response)
}
