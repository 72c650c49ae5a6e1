package providers

import (
	"net/http"

	"github.com/aftermath/aftermath/internal/plain"
)

// Source: https://resend.com/docs/dashboard/emails/idempotency-keys.
func resend() Profile {
	sends := calls("POST /emails", "POST /emails/batch")
	return Profile{
		Name: "Resend", Hosts: []string{"api.resend.com"},
		Keys: []Key{{On: sends, Headers: header("Idempotency-Key"), For: day,
			Changed: refusal(http.StatusConflict, "invalid_idempotent_request", "This idempotency key was first used with another payload.")}},
		Notices: sends,
		Answer:  func(x Exchange) Answer { return ok(plain.Object{"id": x.ID}) },
		Error:   func(r Refusal) any { return plain.Object{"statusCode": r.Status, "name": r.Code, "message": r.Message} },
	}
}
