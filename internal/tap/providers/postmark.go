package providers

import (
	"time"

	"github.com/aftermath/aftermath/internal/plain"
)

// Source: https://github.com/ActiveCampaign/postmark.js, in which no call takes a key.
func postmark() Profile {
	return Profile{
		Name: "Postmark", Hosts: []string{"api.postmarkapp.com"},
		Notices: calls("POST /email", "POST /email/*"),
		Reads:   calls("POST /templates/validate"),
		Answer: func(x Exchange) Answer {
			sent := plain.Object{"ErrorCode": 0, "Message": "OK", "MessageID": x.ID, "SubmittedAt": x.Now.UTC().Format(time.RFC3339)}
			batch, isBatch := x.Body.([]any)
			if !isBatch {
				batch = plain.List(x.Body, "Messages")
			}
			if batch == nil {
				return ok(sent)
			}
			results := make([]any, len(batch))
			for i := range results {
				results[i] = sent
			}
			return ok(results)
		},
		Error: func(r Refusal) any { return plain.Object{"ErrorCode": r.Status, "Message": r.Message} },
	}
}
