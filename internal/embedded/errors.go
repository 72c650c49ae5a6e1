package embedded

import (
	"fmt"
	"net/http"
)

// apiError is an error as AWS would answer it.
type apiError struct {
	status  int
	code    string
	message string
}

func (e *apiError) Error() string { return e.message }

func badRequest(code, format string, args ...any) error {
	return &apiError{http.StatusBadRequest, code, fmt.Sprintf(format, args...)}
}

func notFound(code, format string, args ...any) error {
	return &apiError{http.StatusNotFound, code, fmt.Sprintf(format, args...)}
}

func invalidValue(format string, args ...any) error {
	return badRequest("InvalidParameterValueException", format, args...)
}

func invalidParameter(format string, args ...any) error {
	return badRequest("InvalidParameter", "Invalid parameter: "+format, args...)
}

func validation(format string, args ...any) error {
	return badRequest("ValidationException", format, args...)
}

// UnsupportedCode is the code of the error for an operation or setting that AWS has and the simulator lacks.
const UnsupportedCode = "AftermathUnsupported"

func unsupported(format string, args ...any) error {
	return badRequest(UnsupportedCode, "Aftermath does not support "+format, args...)
}
