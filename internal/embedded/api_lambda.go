package embedded

import (
	"cmp"
	"net/http"
	"strings"

	"github.com/aftermath/aftermath/internal/plain"
	"github.com/aftermath/aftermath/stack"
)

var lambdaOperations = map[string]operation{
	"Invoke":                          (*apiCall).invoke,
	"ListFunctions":                   with((*apiCall).listFunctions),
	"GetFunction":                     onFunction((*function).getFunction),
	"GetFunctionConfiguration":        onFunction((*function).getConfiguration),
	"GetFunctionConcurrency":          onFunction((*function).getConcurrency),
	"PutFunctionConcurrency":          onFunction((*function).putConcurrency),
	"DeleteFunctionConcurrency":       answering(http.StatusNoContent, onFunction((*function).deleteConcurrency)),
	"GetFunctionEventInvokeConfig":    onFunction((*function).getInvokeConfig),
	"PutFunctionEventInvokeConfig":    onFunction((*function).putInvokeConfig),
	"UpdateFunctionEventInvokeConfig": onFunction((*function).updateInvokeConfig),
	"DeleteFunctionEventInvokeConfig": answering(http.StatusNoContent, onFunction((*function).deleteInvokeConfig)),
	"ListEventSourceMappings":         with((*apiCall).listMappings),
	"GetEventSourceMapping":           with((*apiCall).getMapping),
	"CreateEventSourceMapping":        answering(http.StatusAccepted, with((*apiCall).createMapping)),
	"UpdateEventSourceMapping":        answering(http.StatusAccepted, with((*apiCall).updateMapping)),
	"DeleteEventSourceMapping":        answering(http.StatusAccepted, with((*apiCall).deleteMapping)),
}

func answering(status int, run operation) operation {
	return func(c *apiCall) (object, error) {
		c.status = status
		return run(c)
	}
}

// functionInput is embedded in the input of an operation on a function.
type functionInput struct{ FunctionName, Qualifier string }

func (in functionInput) functionName() string { return in.FunctionName }

func onFunction[Input interface{ functionName() string }](run func(*function, Input) (object, error)) operation {
	return with(func(c *apiCall, in Input) (object, error) {
		f, err := c.functionNamed(in.functionName())
		if err != nil {
			return nil, err
		}
		return run(f, in)
	})
}

// functionARN takes a name or an ARN. An alias or a version is the same function here.
func functionARN(reference string) string {
	if _, after, ok := strings.Cut(reference, ":function:"); ok {
		reference = after
	}
	name, _, _ := strings.Cut(reference, ":")
	return stack.Function{Resource: stack.Resource{Name: name}}.ARN()
}

// routeAt is the route for an ARN that a caller gave.
func routeAt(arn string) route {
	if serviceOf(arn) == "lambda" {
		arn = functionARN(arn)
	}
	return route{arn: arn}
}

func (d *deployment) functionNamed(reference string) (*function, error) {
	if f, ok := d.byARN[functionARN(reference)].(*function); ok {
		return f, nil
	}
	return nil, notFound("ResourceNotFoundException", "Function not found: %s", functionARN(reference))
}

func (c *apiCall) invoke() (object, error) {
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

// markerInput is embedded in the input of every list. It comes from the query string, as text.
type markerInput struct {
	Marker   string
	MaxItems int `json:",string"`
}

func (c *apiCall) listFunctions(in struct {
	markerInput
	FunctionVersion string
},
) (object, error) {
	describe := func(f *function) any { return when(!f.External, f.configuration()) }
	shown, next := page(c.functions, nameOf, in.Marker, in.MaxItems, describe)
	return withoutEmpty(object{"Functions": shown, "NextMarker": next}), nil
}

func (f *function) configuration() object {
	return withoutEmpty(object{
		"FunctionName": f.name, "FunctionArn": f.arn, "Version": "$LATEST", "State": "Active", "LastUpdateStatus": "Successful",
		"Runtime": f.Code.Runtime, "Handler": f.Code.Handler, "Timeout": wholeSeconds(f.Timeout), "MemorySize": when(f.MemoryMB > 0, f.MemoryMB),
		"LastModified":     f.created.Format("2006-01-02T15:04:05.000-0700"),
		"Environment":      when(len(f.Env) > 0, object{"Variables": f.Env}),
		"DeadLetterConfig": when(!f.deadLetter.none(), object{"TargetArn": f.deadLetter.arn}),
	})
}

func (f *function) getConfiguration(functionInput) (object, error) { return f.configuration(), nil }

func (f *function) getFunction(functionInput) (object, error) {
	return withoutEmpty(object{"Configuration": f.configuration(), "Concurrency": when(f.ReservedConcurrency != nil, f.concurrency())}), nil
}

func (f *function) concurrency() object {
	if f.ReservedConcurrency == nil {
		return nil
	}
	return object{"ReservedConcurrentExecutions": *f.ReservedConcurrency}
}

func (f *function) getConcurrency(functionInput) (object, error) { return f.concurrency(), nil }

func (f *function) putConcurrency(in struct {
	functionInput
	ReservedConcurrentExecutions *int
},
) (object, error) {
	switch wanted := in.ReservedConcurrentExecutions; {
	case wanted == nil:
		return nil, validation("ReservedConcurrentExecutions is required.")
	case *wanted > 0 && f.unreservedByOthers()-*wanted < leastUnreserved: // CONC-1
		return nil, invalidValue("Specified ReservedConcurrentExecutions for function decreases account's UnreservedConcurrentExecution below its minimum value of [%d].", leastUnreserved)
	}
	err := f.reserve(in.ReservedConcurrentExecutions)
	return f.concurrency(), err
}

func (f *function) deleteConcurrency(functionInput) (object, error) { return nil, f.reserve(nil) }
