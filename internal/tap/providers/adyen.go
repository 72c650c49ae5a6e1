package providers

import (
	"net/http"
	"strings"

	"github.com/aftermath/aftermath/internal/plain"
)

// Source: https://docs.adyen.com/development-resources/api-idempotency. Keys belong to the company account.
func adyen() Profile {
	return Profile{
		Name: "Adyen", Hosts: []string{"*.adyen.com", "*.adyenpayments.com"},
		Keys:  []Key{{On: calls("POST *"), Headers: header("Idempotency-Key"), For: 7 * day}},
		Reads: calls("POST */paymentMethods", "POST */paymentMethods/balance", "POST */cardDetails", "POST */listRecurringDetails"),
		Answer: func(x Exchange) Answer {
			reference := strings.ToUpper(x.ID[:16])
			switch {
			case x.Method != http.MethodPost:
				return ok(plain.Object{})
			case strings.Contains(x.URL.Path, "/payments/") && !strings.HasSuffix(x.URL.Path, "/details"):
				return Answer{Status: http.StatusCreated, Body: plain.Object{"pspReference": reference, "status": "received"}}
			}
			return ok(plain.Object{"pspReference": reference, "resultCode": "Authorised"})
		},
		Error: func(r Refusal) any {
			return plain.Object{"status": r.Status, "errorCode": "000", "errorType": "internal", "message": r.Message}
		},
	}
}
