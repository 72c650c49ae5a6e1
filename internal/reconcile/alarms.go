package reconcile

import (
	"strings"
	"time"

	"github.com/aftermath/aftermath/internal/signals"
	"github.com/aftermath/aftermath/ledger"
)

// alarmWait is how long after a run an alarm may still fire for it.
const alarmWait = time.Hour

// safetyNets says whether anyone would hear of a loss, and whether an archive could make it good.
func (h *history) safetyNets(t *trail) string {
	if archived := t.lastEvent(ledger.Archived); archived != nil {
		return h.alarms() + "; " + archived.Resource + " holds a copy to replay"
	}
	return h.alarms() + ", and no archive holds a copy"
}

func (h *history) describeAlarms() string {
	if len(h.app.Stack.Alarms) == 0 {
		return "No alarm fired, as the stack has none"
	}
	if h.journal.PartialMetrics {
		return "This backend cannot tell whether an alarm fired"
	}
	var fired []string
	for _, change := range signals.Alarms(h.app.Stack, h.journal, h.journal.End.Add(alarmWait)) {
		if change.State == "ALARM" {
			fired = appendNew(fired, change.Alarm)
		}
	}
	if len(fired) == 0 {
		return "No alarm fired"
	}
	return "Alarms fired: " + strings.Join(fired, ", ")
}
