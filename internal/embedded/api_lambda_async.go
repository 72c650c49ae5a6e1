package embedded

import (
	"cmp"
	"slices"
	"time"

	"github.com/aftermath/aftermath/stack"
)

type destinationInput struct{ Destination string }

type invokeConfigInput struct {
	functionInput
	MaximumRetryAttempts, MaximumEventAgeInSeconds *int
	DestinationConfig                              *struct{ OnSuccess, OnFailure *destinationInput }
}

// invokeConfig is the part of a function's settings that these operations change. The DLQ is not in it.
type invokeConfig struct {
	retries, maxAge      int
	onSuccess, onFailure route
}

var defaultInvokeConfig = invokeConfig{retries: stack.DefaultAsyncRetries, maxAge: wholeSeconds(stack.DefaultAsyncMaxAge)}

func (f *function) invokeConfig() invokeConfig {
	return invokeConfig{f.Async.Retries, wholeSeconds(f.Async.MaxAge), f.onSuccess, f.onFailure}
}

func (f *function) setInvokeConfig(c invokeConfig) {
	f.Async.Retries, f.Async.MaxAge, f.onSuccess, f.onFailure = c.retries, seconds(c.maxAge), c.onSuccess, c.onFailure
	f.asyncChanged = f.d.now
}

func (f *function) getInvokeConfig(functionInput) (object, error) {
	c := f.invokeConfig()
	if c == defaultInvokeConfig && f.asyncChanged.IsZero() {
		return nil, notFound("ResourceNotFoundException", "The function %s:$LATEST doesn't have an EventInvokeConfig", f.arn)
	}
	return object{
		"FunctionArn": f.arn + ":$LATEST", "LastModified": epochOf(later(f.created, f.asyncChanged)),
		"MaximumRetryAttempts": c.retries, "MaximumEventAgeInSeconds": c.maxAge,
		"DestinationConfig": object{
			"OnSuccess": withoutEmpty(object{"Destination": c.onSuccess.arn}),
			"OnFailure": withoutEmpty(object{"Destination": c.onFailure.arn}),
		},
	}, nil
}

// putInvokeConfig follows ASYNC-21.
func (f *function) putInvokeConfig(in invokeConfigInput) (object, error) {
	return f.changeInvokeConfig(defaultInvokeConfig, in)
}

func (f *function) updateInvokeConfig(in invokeConfigInput) (object, error) {
	return f.changeInvokeConfig(f.invokeConfig(), in)
}

func (f *function) deleteInvokeConfig(in functionInput) (object, error) {
	if _, err := f.getInvokeConfig(in); err != nil {
		return nil, err
	}
	f.setInvokeConfig(defaultInvokeConfig)
	f.asyncChanged = time.Time{}
	return nil, nil
}

func (f *function) changeInvokeConfig(c invokeConfig, in invokeConfigInput) (object, error) {
	if in == (invokeConfigInput{functionInput: in.functionInput}) {
		return nil, invalidValue("You must specify at least one of error handling or destination setting.")
	}
	c.retries, c.maxAge = valueOr(in.MaximumRetryAttempts, c.retries), valueOr(in.MaximumEventAgeInSeconds, c.maxAge)
	var successErr, failureErr error
	if given := in.DestinationConfig; given != nil {
		c.onSuccess, successErr = f.destination(given.OnSuccess, c.onSuccess)
		c.onFailure, failureErr = f.destination(given.OnFailure, c.onFailure)
	}
	if err := cmp.Or( // ASYNC-2
		between("MaximumRetryAttempts", c.retries, 0, defaultInvokeConfig.retries),
		between("MaximumEventAgeInSeconds", c.maxAge, 60, defaultInvokeConfig.maxAge), successErr, failureErr,
	); err != nil {
		return nil, err
	}
	f.setInvokeConfig(c)
	return f.getInvokeConfig(in.functionInput)
}

// destination follows ASYNC-16 and ASYNC-18. Without one given, the old one stays.
func (f *function) destination(given *destinationInput, old route) (route, error) {
	if given == nil {
		return old, nil
	}
	to := routeAt(given.Destination)
	_, exists := f.d.byARN[to.arn]
	switch denied := (route{arn: to.arn, denied: true}); {
	case to.none():
	case to.arn == f.arn:
		return old, invalidValue("You can't specify the function as a destination for itself.")
	case !exists:
		return old, invalidValue("The destination ARN %s is invalid.", given.Destination)
	case f.captureDenied && to.arn == f.onFailure.arn, slices.Contains([]route{f.onSuccess, f.onFailure, f.deadLetter}, denied):
		return old, invalidValue("The function execution role does not have permissions to call %s", given.Destination)
	}
	return to, nil
}
