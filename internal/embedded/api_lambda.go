package embedded

import (
	"cmp"
	"net/http"
	"strings"

	"github.com/aftermath/aftermath/internal/tap/plain"
	"github.com/aftermath/aftermath/stack"
)

var lambdaOperations = map[string]operation{
	"Invoke": (*call).invoke,
}

// functionARN takes a name or an ARN. An alias or a version is the same function here.
func functionARN(reference string) string {
	if _, after, ok := strings.Cut(reference, ":function:"); ok {
		reference = after
	}
	name, _, _ := strings.Cut(reference, ":")
	return stack.Function{Resource: stack.Resource{Name: name}}.ARN()
}

// addressAt is the address for an ARN that a caller gave.
func addressAt(arn string) address {
	if serviceOf(arn) == "lambda" {
		arn = functionARN(arn)
	}
	return address{arn: arn}
}

func (d *deployment) functionNamed(reference string) (*function, error) {
	if f, ok := d.byARN[functionARN(reference)].(*function); ok {
		return f, nil
	}
	return nil, notFound("ResourceNotFoundException", "Function not found: %s", functionARN(reference))
}

func (c *call) invoke() (object, error) {
	f, err := c.functionNamed(plain.Text(c.aws.Input(), "FunctionName"))
	if err != nil {
		return nil, err
	}
	switch kind := c.request.Header.Get("X-Amz-Invocation-Type"); {
	case kind == "DryRun":
		c.status = http.StatusNoContent
		return nil, nil
	case kind == "Event": // ASYNC-1
		id, err := f.accept(parcel{body: cmp.Or(string(c.body), "{}")})
		c.status = http.StatusAccepted
		c.header.Set("X-Amzn-Requestid", id)
		return nil, err
	case f.saturated(): // CONC-2
		c.measure(lambdaMetrics, "Throttles", f.id, 1)
		reason := "ConcurrentInvocationLimitExceeded"
		if f.ReservedConcurrency != nil {
			reason = "ReservedFunction" + reason
		}
		return nil, &apiError{http.StatusTooManyRequests, "TooManyRequestsException", "Rate Exceeded.", reason}
	}
	return nil, unsupported("a synchronous lambda:Invoke: use the invocation type Event")
}
