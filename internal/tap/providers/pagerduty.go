package providers

import (
	"cmp"
	"net/http"

	"github.com/aftermath/aftermath/internal/plain"
)

// Source: https://github.com/PagerDuty/api-schema. An event's dedup_key is no idempotency key: the trigger and the
// resolve of one alert share it.
func pagerDuty() Profile {
	return Profile{
		Name: "PagerDuty", Hosts: []string{"events.pagerduty.com", "events.eu.pagerduty.com", "api.pagerduty.com", "api.eu.pagerduty.com"},
		Notices: calls("POST /v2/enqueue", "POST /v2/change/enqueue", "POST /generic/*", "POST /incidents"),
		Answer: func(x Exchange) Answer {
			if x.URL.Path != "/v2/enqueue" {
				return ok(plain.Object{})
			}
			return Answer{Status: http.StatusAccepted, Body: plain.Object{
				"status": "success", "message": "Event processed", "dedup_key": cmp.Or(plain.Text(x.Body, "dedup_key"), x.ID),
			}}
		},
	}
}
