package providers

import (
	"net/http"
	"strings"
	"time"

	"github.com/aftermath/aftermath/internal/plain"
)

// Source: https://developer.squareup.com/docs/working-with-apis/idempotency, which gives a key no lifetime.
func square() Profile {
	return Profile{
		Name: "Square", Hosts: []string{"connect.squareup.com", "connect.squareupsandbox.com"},
		Keys: []Key{{
			Field: "idempotency_key", Except: calls("POST /v2/payments/{id}/complete", "POST /v2/payments/{id}/cancel"),
			Changed: refusal(http.StatusBadRequest, "IDEMPOTENCY_KEY_REUSED", "This key was first used with other parameters."),
		}},
		Reads: calls("POST /v2/*/search", "POST /v2/*/search-*", "POST /v2/*/batch-retrieve", "POST /v2/*/bulk-retrieve",
			"POST /v2/*/calculate"),
		Answer: answerSquare,
		Error: func(r Refusal) any {
			category, code := "INVALID_REQUEST_ERROR", r.Code
			switch {
			case r.Status == http.StatusTooManyRequests:
				category, code = "RATE_LIMIT_ERROR", "RATE_LIMITED"
			case r.Status >= http.StatusInternalServerError:
				category, code = "API_ERROR", "SERVICE_UNAVAILABLE"
			}
			return plain.Object{"errors": []any{plain.Object{"category": category, "code": code, "detail": r.Message}}}
		},
	}
}

func answerSquare(x Exchange) Answer {
	status := map[string]string{"/v2/payments": "COMPLETED", "/v2/refunds": "PENDING"}[x.URL.Path]
	if x.Method != http.MethodPost || status == "" {
		return ok(plain.Object{})
	}
	name := strings.TrimSuffix(strings.TrimPrefix(x.URL.Path, "/v2/"), "s")
	return ok(plain.Object{name: plain.Object{
		"id": x.ID, "status": status, "created_at": x.Now.UTC().Format(time.RFC3339), "amount_money": plain.At(x.Body, "amount_money"),
	}})
}
