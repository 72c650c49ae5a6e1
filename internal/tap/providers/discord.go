package providers

import (
	"net/http"
	"strings"

	"github.com/aftermath/aftermath/internal/plain"
)

// Source: https://github.com/discord/discord-api-spec.
func discord() Profile {
	return Profile{
		Name: "Discord", Hosts: []string{"discord.com", "*.discord.com", "discordapp.com"},
		Notices: calls("POST /api*/webhooks/{id}/*", "POST /api*/channels/{id}/messages"),
		Answer: func(x Exchange) Answer {
			if x.Method == http.MethodPost && strings.Contains(x.URL.Path, "/webhooks/") && x.URL.Query().Get("wait") != "true" {
				return Answer{Status: http.StatusNoContent}
			}
			return ok(plain.Object{"id": x.digits(18)})
		},
	}
}
