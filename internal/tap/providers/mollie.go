package providers

import (
	"net/http"
	"time"

	"github.com/aftermath/aftermath/internal/plain"
)

// Source: https://docs.mollie.com/reference/api-idempotency.
func mollie() Profile {
	return Profile{
		Name: "Mollie", Hosts: []string{"api.mollie.com"},
		Keys: []Key{{
			Headers: header("Idempotency-Key"), For: time.Hour, Shared: true, ReplayHeader: "Idempotent-Replayed",
			Changed: refusal(http.StatusBadRequest, "Bad Request", "This idempotency key was first used for another request."),
		}},
		Answer: func(x Exchange) Answer {
			if x.Method != http.MethodPost || x.URL.Path != "/v2/payments" {
				return ok(plain.Object{})
			}
			return Answer{Status: http.StatusCreated, Body: plain.Object{"resource": "payment", "id": "tr_" + x.ID[:10], "status": "open"}}
		},
		Error: func(r Refusal) any { return plain.Object{"status": r.Status, "title": r.Code, "detail": r.Message} },
	}
}
