package reconcile

import (
	"fmt"

	"github.com/aftermath/aftermath/ledger"
)

// Assumptions lists what was taken for granted about other services in judging a run.
func Assumptions(j *ledger.Journal) (all []string) {
	for e := range entries(j) {
		switch {
		case e.call.Canned && e.Class == ledger.Read:
			all = appendNew(all, madeUpAnswer(e))
		case isAWS(e.call.Operation):
		case e.Outcome == ledger.Deduplicated && e.Class != ledger.State && e.Remedy == "":
			all = appendNew(all, fmt.Sprintf("%s is taken to ignore a repeat with the same idempotency key. "+
				"If it does not, say so under `services`.", e.effect()))
		case e.Outcome == ledger.Landed && e.Class == ledger.State && e.Before != "" && e.Expect == "":
			all = appendNew(all, fmt.Sprintf("%s is taken to be safe to repeat. If it is not, give it `expect: once` under `effects`.", e.effect()))
		}
	}
	return all
}

// EarlyExits lists where a clean run's handlers stopped on what a store or service told them, as for a row that is not there.
func EarlyExits(clean *ledger.Journal) (all []string) {
	last := make([]*entry, len(clean.Invocations))
	for e := range entries(clean) {
		if e.Class != ledger.Telemetry && e.Class != ledger.Bookkeeping {
			last[e.call.Invocation] = &e
		}
	}
	for _, e := range last {
		if e != nil && (e.Class == ledger.Read || e.Outcome == ledger.Declined) {
			all = appendNew(all, fmt.Sprintf("In a clean run %s ends at %s. If real work goes further, the rest is not tested: "+
				"add what it looks for under `tables`, `objects` or `stubs`.", e.function, e.effect()))
		}
	}
	return all
}

func madeUpAnswer(e entry) string {
	return fmt.Sprintf("%s has no stub, and got a made-up answer.", e.effect())
}

// Changers says, of each function that ran in a journal, whether it changed anything.
func (m *Model) Changers(j *ledger.Journal) map[string]bool {
	changes := map[string]bool{}
	for _, inv := range j.Invocations {
		changes[inv.Function] = false
	}
	for e := range entries(j) {
		if e.landed() && mayBeEffect(e.Entry) && !m.deletesNothing(e) {
			changes[e.function] = true
		}
	}
	return changes
}
