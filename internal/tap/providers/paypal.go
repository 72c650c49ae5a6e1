package providers

import (
	"net/http"
	"strings"
	"time"

	"github.com/aftermath/aftermath/internal/plain"
)

// Source: the descriptions of PayPal-Request-Id and sender_batch_id in https://github.com/paypal/paypal-rest-api-specifications.
func payPal() Profile {
	requestID := header("PayPal-Request-Id")
	return Profile{
		Name: "PayPal", Hosts: []string{"api-m.paypal.com", "api.paypal.com", "api-m.sandbox.paypal.com", "api.sandbox.paypal.com"},
		Keys: []Key{
			{On: calls("POST /v2/checkout/orders*"), Headers: requestID, For: 6 * time.Hour},
			{On: calls("POST /v2/payments/*"), Headers: requestID, For: 45 * day},
			{On: calls("POST /v1/payments/payouts"), Headers: requestID, For: 30 * day},
			{On: calls("POST /v1/payments/payouts"), Field: "sender_batch_header.sender_batch_id", For: 30 * day,
				Repeated: refusal(http.StatusBadRequest, "USER_BUSINESS_ERROR", "A batch with this sender_batch_id exists.")},
			{On: calls("POST /v1/billing/*", "POST /v1/catalogs/*"), Headers: requestID, For: 72 * time.Hour},
			{On: calls("POST /v3/vault/*"), Headers: requestID, For: 3 * time.Hour},
			{Headers: requestID, Assumed: true},
		},
		Reads:  calls("POST /v1/notifications/verify-webhook-signature", "POST /v2/invoicing/search-invoices"),
		Answer: answerPayPal,
		Error: func(r Refusal) any {
			return plain.Object{"name": r.Code, "message": r.Message, "debug_id": "aftermath"}
		},
	}
}

func answerPayPal(x Exchange) Answer {
	id := strings.ToUpper(x.ID[:17])
	body := plain.Object{"id": id, "status": "COMPLETED"}
	switch {
	case x.Method != http.MethodPost:
		return ok(plain.Object{})
	case x.URL.Path == "/v1/notifications/verify-webhook-signature":
		return ok(plain.Object{"verification_status": "SUCCESS"})
	case x.URL.Path == "/v1/payments/payouts":
		body = plain.Object{"batch_header": plain.Object{"payout_batch_id": id, "batch_status": "PENDING"}}
	case x.URL.Path == "/v2/checkout/orders":
		body["status"] = "CREATED"
	}
	return Answer{Status: http.StatusCreated, Body: body}
}
