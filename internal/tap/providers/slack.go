package providers

import (
	"fmt"
	"net/http"
	"strings"

	"github.com/aftermath/aftermath/internal/plain"
)

// Source: the web client of https://github.com/slackapi/python-slack-sdk, which sends every method by POST and
// has no key for any.
func slack() Profile {
	return Profile{
		Name: "Slack", Hosts: []string{"slack.com", "*.slack.com"},
		Notices: calls("POST /services/*", "POST /workflows/*", "POST /triggers/*", "POST /actions/*", "POST /commands/*",
			"* /api/chat.postMessage", "* /api/chat.postEphemeral", "* /api/chat.meMessage", "* /api/chat.scheduleMessage"),
		Reads: calls("* /api/*.list", "* /api/*.info", "* /api/*.history", "* /api/*.replies", "* /api/*.members", "* /api/*.get*",
			"* /api/*.lookup*", "* /api/*.test", "* /api/search.*", "* /api/users.conversations", "* /api/users.identity",
			"* /api/conversations.open"), // which gives the same conversation each time
		Upserts: calls("POST /api/chat.update", "POST /api/conversations.setTopic", "POST /api/conversations.setPurpose",
			"POST /api/users.profile.set", "POST /api/usergroups.users.update", "POST /api/views.publish"),
		Subject: []string{"channel", "ts", "user", "user_id", "usergroup"},
		Answer: func(x Exchange) Answer {
			switch {
			case !strings.HasPrefix(x.URL.Path, "/api/"):
				return ok("ok")
			case strings.HasPrefix(x.URL.Path, "/api/chat."):
				stamp := fmt.Sprintf("%d.%06d", x.Now.Unix(), x.Now.Nanosecond()/1000)
				return ok(plain.Object{"ok": true, "channel": plain.Text(x.Body, "channel"), "ts": stamp})
			}
			return ok(plain.Object{"ok": true})
		},
		Error: func(r Refusal) any {
			if r.Status == http.StatusTooManyRequests {
				return plain.Object{"ok": false, "error": "ratelimited"}
			}
			return plain.Object{"ok": false, "error": "service_unavailable"}
		},
	}
}
