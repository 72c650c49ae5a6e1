package providers

import (
	"net/http"

	"github.com/aftermath/aftermath/internal/plain"
)

// Sources: https://docs.stripe.com/api/idempotent_requests, and for /v2 https://docs.stripe.com/api-v2-overview.
func stripe() Profile {
	reused := refusal(http.StatusBadRequest, "idempotency_error",
		"This idempotency key was first used with other parameters, or for another endpoint.")
	return Profile{
		Name: "Stripe", Hosts: []string{"api.stripe.com", "files.stripe.com", "meter-events.stripe.com"},
		Keys: []Key{
			{On: calls("* /v2/*"), Headers: header("Idempotency-Key"), For: 30 * day, Changed: reused},
			{
				On: calls("POST /v1/*"), Headers: header("Idempotency-Key"), For: day, Changed: reused,
				Shared: true, AccountHeader: "Stripe-Account", ReplayHeader: "Idempotent-Replayed",
				SavedErrors: []int{http.StatusPaymentRequired, http.StatusInternalServerError},
			},
		},
		Reads: calls("POST /v1/invoices/create_preview", "POST /v1/tax/calculations"),
		// Not subscriptions: an update of one can add an item or bill a proration.
		Upserts: calls("POST /v1/customers/{id}", "POST /v1/payment_intents/{id}", "POST /v1/charges/{id}",
			"POST /v1/invoices/{id}", "POST /v1/refunds/{id}", "POST /v1/products/{id}", "POST /v1/prices/{id}"),
		Answer: answerStripe,
		Error: func(r Refusal) any {
			detail := plain.Object{"type": "api_error", "message": r.Message}
			switch {
			case r.Code == reused.Code:
				detail["type"] = reused.Code
			case r.Status == http.StatusTooManyRequests:
				detail["type"], detail["code"] = "invalid_request_error", "rate_limit"
			}
			return plain.Object{"error": detail}
		},
	}
}
