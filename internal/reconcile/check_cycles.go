package reconcile

import (
	"fmt"
	"time"

	"github.com/aftermath/aftermath/ledger"
)

// checkCycles finds endless retries. Other pending work has no finding: the ledger shows it.
func checkCycles(h *history, _ *comparison) []breach {
	var all []breach
	for i, e := range h.journal.Events {
		if e.Kind != ledger.Cycling {
			continue
		}
		summary := "failing work is retried without end"
		if q := h.app.Stack.Queue(e.Resource); q != nil && q.DeadLetter == "" {
			period := max(q.Visibility, time.Second)
			summary = fmt.Sprintf("failing work comes back from %s every %s with no end: about %d invocations for each message, "+
				"until retention deletes it in silence after %s (SQS-16)", q.ID, inWords(period), q.Retention/period, inWords(q.Retention))
		}
		all = append(all, breach{
			kind: ledger.KindSnowball, how: endless, effect: effect{function: e.Function, resource: e.Resource},
			items: e.Items, event: &h.journal.Events[i], summary: summary,
		})
	}
	return all
}

// inWords gives a duration in the largest unit that it is a whole number of. One day is "24 hours".
func inWords(d time.Duration) string {
	for _, unit := range []struct {
		name string
		size time.Duration
	}{{"days", 24 * time.Hour}, {"hours", time.Hour}, {"minutes", time.Minute}, {"seconds", time.Second}} {
		if d > unit.size && d%unit.size == 0 {
			return fmt.Sprintf("%d %s", d/unit.size, unit.name)
		}
	}
	return d.String()
}
