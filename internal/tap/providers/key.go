package providers

import (
	"maps"
	"strings"
	"time"

	"github.com/aftermath/aftermath/internal/plain"
	"github.com/aftermath/aftermath/ledger"
)

// Key is a provider's idempotency key.
type Key struct {
	// On lists the calls that take it, and nil is every write, but for those in Except.
	On, Except Calls
	// It travels in one of the Headers, at the dotted path Field of the body, or in the query's Parameter.
	Headers          []string
	Field, Parameter string
	// Assumed is set when nothing says that the host honours the key.
	Assumed bool
	// For is how long it holds; 0 is for ever.
	For time.Duration
	// Shared is set when all endpoints draw on one set of keys. Then AccountHeader may name the account whose set it is.
	Shared        bool
	AccountHeader string
	// Changed answers a known key with other parameters, and Repeated any other known key. Without them,
	// that is the first answer.
	Changed, Repeated Refusal
	// SavedErrors lists the statuses of the errors that use the key up, as a success does.
	SavedErrors []int
	// ReplayHeader is set to true on an answer that is given again.
	ReplayHeader string
}

func header(name string) []string { return []string{name} }

func (k Key) takes(r Request) bool { return (k.On == nil || k.On.have(r)) && !k.Except.have(r) }

// Take returns the key that a request carries, and its body without it.
func (k Key) Take(r Request) (token string, body any) {
	for _, name := range k.Headers {
		if token := r.Header.Get(name); token != "" {
			return token, r.Body
		}
	}
	switch {
	case k.Field != "":
		return takeField(r.Body, k.Field)
	case k.Parameter != "":
		return r.URL.Query().Get(k.Parameter), r.Body
	}
	return "", r.Body
}

func takeField(body any, path string) (token string, rest any) {
	object, ok := body.(plain.Object)
	if !ok {
		return "", body
	}
	object = maps.Clone(object)
	if value := object[path]; value != nil {
		delete(object, path)
		if text, ok := value.(string); ok {
			return text, object
		}
		return plain.Encode(value), object
	}
	if name, deeper, ok := strings.Cut(path, "."); ok && object[name] != nil {
		token, object[name] = takeField(object[name], deeper)
	}
	return token, object
}

// Remedy says where the key goes, as ledger.Entry has it.
func (k Key) Remedy() string {
	switch {
	case k.Assumed:
		return ""
	case len(k.Headers) > 0:
		return "the " + k.Headers[0] + " header"
	case k.Field != "":
		return "the " + k.Field + " field"
	case k.Parameter != "":
		return "the " + k.Parameter + " parameter"
	}
	return ledger.NoRemedy
}
