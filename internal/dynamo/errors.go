package dynamo

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"

	"github.com/aftermath/aftermath/internal/dynamo/attr"
	"github.com/aftermath/aftermath/internal/plain"
	"github.com/aftermath/aftermath/ledger"
)

// failure is an error response. Any other error in this package is a ValidationException.
type failure struct {
	code    string
	message string
	// outcome is what the request's entries get, if not Rejected.
	outcome     ledger.Outcome
	unsupported bool
	item        attr.Item
	reasons     []reason
}

// reason is one of a transaction's CancellationReasons.
type reason struct {
	Code    string
	Message string    `json:",omitempty"`
	Item    attr.Item `json:",omitempty"`
}

func (f *failure) Error() string { return f.message }

const (
	validationException = "ValidationException"
	conditionFailed     = "ConditionalCheckFailedException"
	conflictMessage     = "Transaction is ongoing for the item"
)

var (
	errNotFound = &failure{code: "ResourceNotFoundException", message: "Requested resource not found"}
	// DDB-8
	errConflict = &failure{code: "TransactionConflictException", message: conflictMessage, outcome: ledger.Faulted}
	// DDB-9
	errThrottled = &failure{
		code:    "ProvisionedThroughputExceededException",
		message: "The level of configured provisioned throughput for the table was exceeded",
		outcome: ledger.Faulted,
	}
)

func invalid(format string, args ...any) error {
	return &failure{code: validationException, message: fmt.Sprintf(format, args...)}
}

func invalidParameter(format string, args ...any) error {
	return invalid("One or more parameter values were invalid: "+format, args...)
}

func violated(parameter, constraint string, args ...any) error {
	return invalid("1 validation error detected: Value at '%s' failed to satisfy constraint: Member must %s",
		parameter, fmt.Sprintf(constraint, args...))
}

// unsupported refuses what DynamoDB would have done, with an error that no SDK retries.
func unsupported(format string, args ...any) error {
	message := "Aftermath does not support " + fmt.Sprintf(format, args...)
	return &failure{code: validationException, message: message, unsupported: true}
}

func asFailure(err error) *failure {
	if f, ok := errors.AsType[*failure](err); ok {
		return f
	}
	return &failure{code: validationException, message: err.Error()}
}

func (f *failure) response() Response {
	namespace, messageKey := "com.amazonaws.dynamodb.v20120810#", "message"
	switch f.code {
	case validationException:
		namespace = "com.amazon.coral.validate#"
	case "TransactionCanceledException", "IdempotentParameterMismatchException":
		messageKey = "Message"
	}
	body := object{"__type": namespace + f.code, messageKey: f.message}
	if f.item != nil {
		body["Item"] = f.item
	}
	if f.reasons != nil {
		body["CancellationReasons"] = f.reasons
	}
	return Response{Status: http.StatusBadRequest, Body: plain.Marshal(body), Error: f.code, Unsupported: f.unsupported}
}

func decode(body []byte, input any) error {
	if err := json.Unmarshal(body, input); err != nil {
		return &failure{code: "SerializationException", message: err.Error()}
	}
	return nil
}
