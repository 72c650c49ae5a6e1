package providers

// Source: https://github.com/HubSpot/HubSpot-public-api-spec-collection, in which no CRM call takes a key.
func hubSpot() Profile {
	return Profile{
		Name: "HubSpot", Hosts: []string{"api.hubapi.com"},
		Reads:   calls("POST /crm/*/search", "POST /crm/*/batch/read"),
		Notices: calls("POST /marketing/*/single-email/send", "POST /marketing/*/email/single-send"),
		Upserts: calls("PATCH /crm/*", "POST /crm/*/batch/upsert", "POST /crm/*/batch/update"),
		Subject: []string{"inputs[].id"},
	}
}
