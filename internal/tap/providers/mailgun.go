package providers

import (
	"github.com/aftermath/aftermath/internal/plain"
)

// Source: https://github.com/mailgun/mailgun.js, in which no call takes a key.
func mailgun() Profile {
	return Profile{
		Name: "Mailgun", Hosts: []string{"api.mailgun.net", "api.eu.mailgun.net"},
		Notices: calls("POST /v3/{id}/messages", "POST /v3/{id}/messages.mime"),
		Reads:   calls("POST /v4/address/validate", "POST /v1/analytics/*"),
		Answer: func(x Exchange) Answer {
			return ok(plain.Object{"id": "<" + x.ID + "@example.com>", "message": "Queued."})
		},
	}
}
