package providers

import (
	"github.com/aftermath/aftermath/internal/plain"
)

// Source: https://core.telegram.org/bots/api. Every method can be called by GET as well as by POST.
func telegram() Profile {
	return Profile{
		Name: "Telegram", Hosts: []string{"api.telegram.org"},
		Notices: calls("* /bot*/send*", "* /bot*/forwardMessage*", "* /bot*/copyMessage*"),
		Reads:   calls("* /bot*/get*"),
		Answer: func(x Exchange) Answer {
			return ok(plain.Object{"ok": true, "result": plain.Object{"message_id": x.Now.UnixMilli() % 1e9, "date": x.Now.Unix()}})
		},
		Error: func(r Refusal) any {
			return plain.Object{"ok": false, "error_code": r.Status, "description": r.Message}
		},
	}
}
