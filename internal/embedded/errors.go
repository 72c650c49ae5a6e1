package embedded

import (
	"fmt"
	"net/http"

	"github.com/aftermath/aftermath/internal/wire"
)

// apiError is an error as AWS would answer it.
type apiError struct {
	status  int
	code    string
	message string
	// reason is set on Lambda's throttles (CONC-2).
	reason string
}

func (e *apiError) Error() string { return e.message }

// legacyCode is what SQS called the error before it spoke JSON, and still sends in a header (SQS-22).
func (e *apiError) legacyCode() string {
	switch e.code {
	case "InvalidParameterValueException":
		return "InvalidParameterValue"
	case "MissingRequiredParameterException":
		return "MissingParameter"
	case "QueueNameExists":
		return "QueueAlreadyExists"
	case "QueueDoesNotExist":
		return "AWS.SimpleQueueService.NonExistentQueue"
	case "PurgeQueueInProgress", "EmptyBatchRequest", "TooManyEntriesInBatchRequest", "BatchRequestTooLong", "InvalidBatchEntryId", "BatchEntryIdsNotDistinct":
		return "AWS.SimpleQueueService." + e.code
	}
	return e.code
}

func badRequest(code, format string, args ...any) error {
	return &apiError{status: http.StatusBadRequest, code: code, message: fmt.Sprintf(format, args...)}
}

func notFound(code, format string, args ...any) error {
	return &apiError{status: http.StatusNotFound, code: code, message: fmt.Sprintf(format, args...)}
}

func invalidValue(format string, args ...any) error {
	return badRequest("InvalidParameterValueException", format, args...)
}

func missingParameter(name string) error {
	return badRequest("MissingRequiredParameterException", "The request must contain the parameter %s.", name)
}

func invalidParameter(format string, args ...any) error {
	return badRequest("InvalidParameter", "Invalid parameter: "+format, args...)
}

func validation(format string, args ...any) error {
	return badRequest("ValidationException", format, args...)
}

func unsupported(format string, args ...any) error {
	return badRequest(wire.UnsupportedCode, "Aftermath does not support "+format, args...)
}
