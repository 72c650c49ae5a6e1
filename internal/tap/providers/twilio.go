package providers

import (
	"net/http"
	"strings"

	"github.com/aftermath/aftermath/internal/plain"
)

// Source: https://github.com/twilio/twilio-oai. I-Twilio-Idempotency-Token is a header of Twilio's own webhooks,
// which its API does not take.
func twilio() Profile {
	return Profile{
		Name: "Twilio", Hosts: []string{"*.twilio.com"},
		Keys: []Key{{On: calls("POST */Calls/{id}/Payments*", "POST */Calls/{id}/UserDefinedMessage*"), Field: "IdempotencyKey"}},
		Notices: calls("POST */Messages.json", "POST */Messages", "POST */Calls.json", "POST */Notifications",
			"POST */Verifications"),
		Answer: func(x Exchange) Answer {
			if x.Method != http.MethodPost {
				return ok(plain.Object{})
			}
			prefix := "SM"
			if strings.HasSuffix(x.URL.Path, "/Calls.json") {
				prefix = "CA"
			}
			return Answer{Status: http.StatusCreated, Body: plain.Object{
				"sid": prefix + x.ID, "status": "queued",
				"to": plain.At(x.Body, "To"), "from": plain.At(x.Body, "From"), "body": plain.At(x.Body, "Body"),
			}}
		},
		Error: func(r Refusal) any {
			return plain.Object{"code": 20000 + r.Status, "status": r.Status, "message": r.Message}
		},
	}
}
