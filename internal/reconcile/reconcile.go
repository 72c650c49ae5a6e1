package reconcile

import (
	"fmt"
	"slices"

	"github.com/aftermath/aftermath/ledger"
)

// maxStoryItems bounds how many items one finding's story follows.
const maxStoryItems = 4

const skewNote = "The handler's clock does not follow the run's, as with a prebuilt binary. Locks and leases do not lapse for it; run with --real-time to settle that."

// judgement is the work on one journal.
type judgement struct {
	*Reference
	journal *ledger.Journal
	trails  map[string]*trail
	found   findings
	doubts  []string
	notes   []string
	// overtakers are the deliveries that broke a FIFO group's order.
	overtakers []delivery
	// alarms describes the alarms that fired, once a finding has asked.
	alarms string
	// fifo holds the lanes, once they have been asked for.
	fifo []*lane
	// faulted holds the Seq of each invocation with a faulted call, once asked for.
	faulted map[int]bool
}

// Reconcile judges a run of the reference's items, as it stands at its last inventory.
func (r *Reference) Reconcile(j *ledger.Journal) (ledger.Result, error) {
	g := &judgement{Reference: r, journal: j, trails: r.trails(j), found: findings{}}
	if unsound := r.check; unsound.Verdict() != ledger.Pass {
		return g.unjudged(unsound), nil
	}
	if doubt := unsupportedIn(j); doubt != "" {
		return g.unjudged(ledger.Result{Doubts: []string{doubt}}), nil
	}

	g.findAbandoned()
	g.findStragglers()
	g.checkGroupOrder()
	if err := g.checkState(); err != nil {
		return ledger.Result{}, err
	}
	g.checkUndone()
	g.checkRetrySets()
	g.checkCollateral()
	g.checkPending()
	g.checkStrays()
	g.noteCaptureFailures()

	result := ledger.Result{Ledger: g.ledger(), Doubts: g.doubts, Notes: g.notes}
	result.CompletionOrder = g.completionOrder(result.Ledger)
	skewed := isSkewed(j)
	for _, f := range g.found.list() {
		if skewed && g.mayComeFromSkew(f) {
			result.Doubts = append(result.Doubts, fmt.Sprintf("%s. %s", f.Summary, skewNote))
			continue
		}
		f.Story = j.Story(g.cast(f)...)
		result.Findings = append(result.Findings, f)
	}
	return result, nil
}

// unjudged gives a result that claims no item as completed.
func (g *judgement) unjudged(result ledger.Result) ledger.Result {
	lost := map[string]bool{}
	for _, f := range result.Findings {
		for _, id := range f.Items {
			lost[id] = lost[id] || f.Kind == ledger.KindLost
		}
	}
	lines := g.ledger().Items
	for i, line := range lines {
		switch {
		case lost[line.ID]:
			lines[i].Fate = ledger.Lost
		case line.Fate == ledger.Completed:
			lines[i].Fate = ledger.Pending
		}
	}
	result.Ledger = tally(lines)
	return result
}

// cast returns the items that a finding's story must follow: its own, and those whose faults set it off.
func (g *judgement) cast(f ledger.Finding) []string {
	cast := slices.Clone(f.Items[:min(len(f.Items), maxStoryItems-1)])
	if len(cast) == 0 || f.Kind == ledger.KindOrder || g.trails[cast[0]] == nil || g.trails[cast[0]].lastEvent(ledger.Hit) == nil {
		for _, item := range g.journal.Items {
			troubled := item.Malformed || g.trails[item.ID].lastEvent(ledger.Hit) != nil
			if troubled && len(cast) < maxStoryItems && !slices.Contains(cast, item.ID) {
				cast = append(cast, item.ID)
			}
		}
	}
	return cast
}

func isSkewed(j *ledger.Journal) bool {
	return slices.ContainsFunc(j.Calls, func(c ledger.Call) bool { return c.Skewed })
}

// mayComeFromSkew is true for what a lock that never lapses would explain.
func (g *judgement) mayComeFromSkew(f ledger.Finding) bool {
	if f.Severity != ledger.Error {
		return false
	}
	switch f.Kind {
	case ledger.KindDiverged:
		return true
	case ledger.KindCollateral, ledger.KindSnowball, ledger.KindLost, ledger.KindRetrySet:
		// Only an item that wrote something and came back can have met its own lock.
		return !slices.ContainsFunc(f.Items, func(id string) bool { return !g.retriedAfterWriting(id) })
	}
	return false
}

func (g *judgement) retriedAfterWriting(item string) bool {
	t := g.trails[item]
	if t == nil || len(t.deliveries) < 2 {
		return false
	}
	for w := range entries(g.journal) {
		if w.isOf(item) && w.Outcome == ledger.Landed && w.Class != ledger.Read && w.call.Seq < t.deliveries[len(t.deliveries)-1].in.Seq {
			return true
		}
	}
	return false
}

func (g *judgement) note(format string, args ...any) {
	if note := fmt.Sprintf(format, args...); !slices.Contains(g.notes, note) {
		g.notes = append(g.notes, note)
	}
}

// checkStrays keeps work that could not be traced to an item from passing unseen.
func (g *judgement) checkStrays() {
	if len(g.journal.Inventories) == 0 {
		g.doubts = append(g.doubts, "the run never came to rest")
		return
	}
	for _, held := range g.journal.Inventories[len(g.journal.Inventories)-1].Copies {
		if len(held.Items) == 0 {
			g.doubts = append(g.doubts, fmt.Sprintf("%s holds a message that could not be traced to any item", held.Place))
			return
		}
	}
}
