package providers

import (
	"net/http"

	"github.com/aftermath/aftermath/internal/plain"
)

// Source: https://www.checkout.com/docs/payments/manage-payments/idempotency.
func checkout() Profile {
	return Profile{
		Name: "Checkout.com", Hosts: []string{"*api.checkout.com", "*api.sandbox.checkout.com"},
		Keys:  []Key{{Headers: header("Cko-Idempotency-Key"), For: day}},
		Reads: calls("POST /payments/search"),
		Answer: func(x Exchange) Answer {
			if x.Method != http.MethodPost || x.URL.Path != "/payments" {
				return ok(plain.Object{})
			}
			return Answer{Status: http.StatusCreated, Body: plain.Object{"id": "pay_" + x.ID[:26], "approved": true, "status": "Authorized"}}
		},
	}
}
