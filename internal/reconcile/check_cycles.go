package reconcile

import (
	"fmt"
	"slices"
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
		if !e.Expires.IsZero() {
			summary = fmt.Sprintf("a failing record blocks its shard of %s until it expires. The records behind it wait %s, "+
				"and what has expired by then is dropped with no copy kept (STREAM-11)", e.Resource, roughly(e.Expires.Sub(e.At)))
		}
		all = append(all, breach{
			kind: ledger.KindSnowball, how: endless, effect: effect{function: e.Function, resource: e.Resource},
			items: e.Items, event: &h.journal.Events[i], summary: summary,
		})
	}
	return all
}

// checkOwnTrigger finds a clean run that never ends, because handlers write to the table or bucket that invokes them.
func checkOwnTrigger(h *history) (all []breach) {
	// A loop through a queue may be a wait that no stub ends. With fewer such writes than this, it is that.
	const leastRounds = 16
	for _, b := range checkCycles(h, nil) {
		h.each(b.items, func(t *trail) {
			feeding := filter(t.writes, func(w *write) bool { return w.landed() && w.Class == ledger.State && w.MessageID != "" })
			failed := slices.ContainsFunc(t.deliveries, func(d delivery) bool { return d.Returned })
			if failed || len(feeding) < leastRounds {
				return
			}
			b.how, b.at = feedsItself, feeding[len(feeding)-1]
			b.summary = fmt.Sprintf("with no fault injected, %s invokes %s again, without end", b.at.effect(), b.function)
			all = append(all, b)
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
