package reports

import (
	"time"

	"github.com/aftermath/aftermath/stack"
)

// Acceptance is an entry of the accept list, as it stood on the day of the run.
type Acceptance struct {
	ID     string `json:"id"`
	Reason string `json:"reason"`
	// Expires is the last day on which it holds, as YYYY-MM-DD.
	Expires string `json:"expires,omitempty"`
	Expired bool   `json:"expired,omitempty"`
}

// Accept lets the listed findings pass, in place of any earlier list, and concludes the report again.
func (r *Report) Accept(list []stack.Acceptance, today time.Time) {
	r.Acceptances = nil
	for _, a := range list {
		entry := Acceptance{ID: a.ID, Reason: a.Reason}
		if !a.Expires.IsZero() {
			// Calendar days are compared, each in its own zone, so the last day holds to its end.
			entry.Expires = a.Expires.Format(time.DateOnly)
			entry.Expired = today.Format(time.DateOnly) > entry.Expires
		}
		r.Acceptances = append(r.Acceptances, entry)
	}
	r.Conclude()
}

// unusedAcceptances points out entries that may be mistyped, or no longer needed.
func (r *Report) unusedAcceptances() []string {
	var notes []string
	for _, a := range r.Acceptances {
		if r.finding(a.ID) == nil && r.Shard == "" {
			notes = append(notes, "The accept list names "+a.ID+", which this run did not find.")
		}
	}
	return notes
}
