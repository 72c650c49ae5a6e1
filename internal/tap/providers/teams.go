package providers

import (
	"net/http"
)

// Source: https://learn.microsoft.com/microsoftteams/platform/webhooks-and-connectors/how-to/connectors-using.
// A Power Automate workflow may do anything, so its hosts are not here.
func teams() Profile {
	return Profile{
		Name: "Microsoft Teams", Hosts: []string{"*.webhook.office.com"},
		Notices: calls("POST *"),
		Answer:  always(http.StatusOK, "1"),
	}
}
