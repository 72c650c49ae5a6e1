package providers

import (
	"github.com/aftermath/aftermath/internal/plain"
)

// Source: the discovery document of Google Chat, chat.v1.json in https://github.com/googleapis/google-api-python-client.
func googleChat() Profile {
	return Profile{
		Name: "Google Chat", Hosts: []string{"chat.googleapis.com"},
		Keys:    []Key{{Parameter: "requestId"}},
		Notices: calls("POST /v1/spaces/{id}/messages"),
		Answer:  func(x Exchange) Answer { return ok(plain.Object{"name": "spaces/aftermath/messages/" + x.ID[:11]}) },
	}
}
