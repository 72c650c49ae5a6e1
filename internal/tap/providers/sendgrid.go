package providers

import (
	"net/http"

	"github.com/aftermath/aftermath/internal/plain"
)

// Source: https://github.com/twilio/sendgrid-oai, in which no operation takes a key.
func sendGrid() Profile {
	return Profile{
		Name: "SendGrid", Hosts: []string{"api.sendgrid.com", "api.eu.sendgrid.com"},
		Notices: calls("POST /v3/mail/send"),
		Reads:   calls("POST /v3/*/search", "POST /v3/*/search/emails", "POST /v3/marketing/contacts/batch", "POST /v3/validations/email"),
		Answer: func(x Exchange) Answer {
			if x.URL.Path != "/v3/mail/send" {
				return ok(plain.Object{})
			}
			return Answer{Status: http.StatusAccepted, Header: map[string]string{"X-Message-Id": x.ID[:22]}}
		},
		Error: func(r Refusal) any {
			return plain.Object{"errors": []any{plain.Object{"message": r.Message, "field": nil}}}
		},
	}
}
