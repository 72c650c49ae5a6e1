package providers

import (
	"net/http"
	"strings"

	"github.com/aftermath/aftermath/internal/plain"
)

// Source: https://developer.gocardless.com/api-reference/#making-requests-idempotency-keys.
func goCardless() Profile {
	conflict := refusal(http.StatusConflict, "idempotent_creation_conflict", "A resource was created with this idempotency key.")
	return Profile{
		Name: "GoCardless", Hosts: []string{"api.gocardless.com", "api-sandbox.gocardless.com"},
		Keys:  []Key{{On: calls("POST /{id}"), Headers: header("Idempotency-Key"), For: 30 * day, Repeated: conflict}},
		Reads: calls("POST /bank_details_lookups"),
		Answer: func(x Exchange) Answer {
			collection, id, _ := strings.Cut(strings.Trim(x.URL.Path, "/"), "/")
			switch id, _, _ = strings.Cut(id, "/"); {
			case id != "":
				return ok(plain.Object{collection: plain.Object{"id": id}})
			case x.Method == http.MethodPost:
				return Answer{Status: http.StatusCreated, Body: plain.Object{collection: plain.Object{"id": strings.ToUpper(x.ID[:14])}}}
			}
			return ok(plain.Object{collection: []any{}, "meta": plain.Object{"cursors": plain.Object{"after": nil, "before": nil}}})
		},
		Error: func(r Refusal) any {
			cause := plain.Object{"reason": r.Code, "message": r.Message}
			kind := "gocardless"
			if r.Status == conflict.Status {
				// The libraries fetch the first resource by this id, and return it.
				first, _ := r.First.(plain.Object)
				for _, resource := range first {
					cause["links"] = plain.Object{"conflicting_resource_id": plain.Text(resource, "id")}
				}
				kind = "invalid_state"
			}
			return plain.Object{"error": plain.Object{"type": kind, "code": r.Status, "message": r.Message, "errors": []any{cause}}}
		},
	}
}
