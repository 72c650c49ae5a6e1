package reconcile

import (
	"fmt"
	"slices"

	"github.com/aftermath/aftermath/ledger"
)

// check finds one sort of breach. It changes nothing, so their order does not matter.
type check func(*history, *comparison) []breach

var checks = []check{
	checkLosses, checkExtras, checkChanges, checkLinks, checkAnswers, checkStragglers, checkGroupOrder, checkVersions,
	checkTotals, checkSkippedSteps, checkLateSteps, checkRetrySets, checkCollateral, checkPointers, checkUnheardParks, checkCycles,
}

// Reconcile judges a run of the reference's items, as it stands at its last inventory.
func (r *Reference) Reconcile(j *ledger.Journal) (ledger.Result, error) {
	h := r.historyOf(j)
	if !r.Sound() {
		return h.unjudged(r.check), nil
	}
	if doubt := unsupportedIn(j); doubt != "" {
		return h.unjudged(ledger.Result{Doubts: []string{doubt}}), nil
	}
	c, breaches, err := h.examine()
	if err != nil {
		return ledger.Result{}, err
	}
	result := ledger.Result{Ledger: h.ledger(breaches), Doubts: strays(j), Notes: captureFailures(j), Excused: excused(c)}
	result.CompletionOrder = h.completionOrder(result.Ledger)
	breaches, doubts := h.setAsideSkew(explain(breaches))
	result.Doubts = append(result.Doubts, doubts...)
	result.Findings, result.Questions = h.report(breaches)
	result.Findings = append(result.Findings, forbiddenCalls(j)...)
	result.Questions = append(result.Questions, r.check.Questions...)
	return result, nil
}

// examine compares the run with the nearest clean one, and runs every check.
func (h *history) examine() (*comparison, []breach, error) {
	c, err := h.nearest()
	if err == nil {
		err = h.excuseReordering(c)
	}
	if err != nil {
		return nil, nil, err
	}
	breaches := h.runChecks(c)
	if !h.journal.Overnight || breaches == nil {
		return c, breaches, nil
	}
	keepsHours, err := h.excuseHour(c)
	if keepsHours {
		breaches = filter(breaches, func(b breach) bool { return b.kind == ledger.KindDuplicate })
	}
	return c, breaches, err
}

func (h *history) runChecks(c *comparison) (all []breach) {
	for _, check := range checks {
		all = append(all, check(h, c)...)
	}
	return all
}

func excused(c *comparison) []ledger.Excuse {
	var all []ledger.Excuse
	for _, d := range c.differences {
		if e := d.effect(); d.excuse != nil {
			all = appendNew(all, ledger.Excuse{Rule: d.excuse.name, Function: e.function, Operation: e.operation, Resource: e.resource, Runs: 1})
		}
	}
	return all
}

// unjudged gives a result that claims no item as completed.
func (h *history) unjudged(result ledger.Result) ledger.Result {
	var breaches []breach
	for _, f := range result.Findings {
		breaches = append(breaches, breach{kind: f.Kind, items: f.Items})
	}
	lines := h.ledger(breaches).Items
	for i, line := range lines {
		if line.Fate == ledger.Completed {
			lines[i].Fate = ledger.Pending
		}
	}
	result.Ledger = tally(lines)
	return result
}

// strays keeps work that could not be traced to an item from passing unseen.
func strays(j *ledger.Journal) []string {
	if len(j.Inventories) == 0 {
		return []string{"the run never came to rest"}
	}
	for _, held := range j.Inventories[len(j.Inventories)-1].Copies {
		if len(held.Items) == 0 && !held.Unasked {
			return []string{held.Place + " holds a message that could not be traced to any item"}
		}
	}
	return nil
}

func captureFailures(j *ledger.Journal) (notes []string) {
	for _, e := range j.Events {
		if e.Kind == ledger.CaptureFailed {
			notes = appendNew(notes, fmt.Sprintf("The capture path failed: %s did not take a record from %s.", e.Resource, e.Function))
		}
	}
	return notes
}

const skewNote = "The handler's clock does not follow the run's, as with a prebuilt binary. " +
	"Locks and leases do not lapse for it; run with --real-time to settle that."

func isSkewed(j *ledger.Journal) bool {
	return slices.ContainsFunc(j.Calls, func(c ledger.Call) bool { return c.Skewed })
}

// setAsideSkew turns into doubts what a lock that never lapses would explain.
func (h *history) setAsideSkew(breaches []breach) (kept []breach, doubts []string) {
	if !isSkewed(h.journal) {
		return breaches, nil
	}
	for _, b := range breaches {
		// Only an item that wrote something and came back can have met its own lock.
		metLock := !slices.ContainsFunc(b.items, func(id string) bool { return !h.retriedAfterWriting(id) })
		stuck := []ledger.Kind{ledger.KindCollateral, ledger.KindSnowball, ledger.KindLost, ledger.KindRetrySet}
		if !b.warning && (b.kind == ledger.KindDiverged || metLock && slices.Contains(stuck, b.kind)) {
			doubts = appendNew(doubts, b.summary+". "+skewNote)
		} else {
			kept = append(kept, b)
		}
	}
	return kept, doubts
}

func (h *history) retriedAfterWriting(item string) bool {
	t := h.trails[item]
	if t == nil || len(t.deliveries) < 2 {
		return false
	}
	for e := range entries(h.journal) {
		if e.isOf(item) && e.Outcome == ledger.Landed && e.Class != ledger.Read && e.call.Seq < t.deliveries[len(t.deliveries)-1].in.Seq {
			return true
		}
	}
	return false
}
