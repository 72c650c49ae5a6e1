package providers

import (
	"github.com/aftermath/aftermath/internal/plain"
)

// Source: the discovery document of Cloud Messaging, fcm.v1.json in https://github.com/googleapis/google-api-python-client.
func firebase() Profile {
	return Profile{
		Name: "Firebase Cloud Messaging", Hosts: []string{"fcm.googleapis.com"},
		Notices: calls("POST /v1/projects/{id}/messages:send"),
		Answer: func(x Exchange) Answer {
			return ok(plain.Object{"name": "projects/aftermath/messages/" + x.digits(18)})
		},
	}
}
