package gate

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/aftermath/aftermath/faults"
	"github.com/aftermath/aftermath/internal/engine"
	"github.com/aftermath/aftermath/ledger"
	"github.com/aftermath/aftermath/reports"
)

const (
	// maxOccurrences bounds how many of an item's calls to one operation and resource are swept, so
	// that a loop over a hundred lines is not swept a hundred times.
	maxOccurrences = 6
	// maxWaysIn bounds the first faults behind which one recovery call is swept.
	maxWaysIn = 2
)

// callName tells a call from the others in a way that holds for every item.
type callName struct {
	function, operation, resource string
	occurrence                    int
}

func callAt(site engine.Site) callName {
	return callName{site.Function, site.Operation, site.Entry.Resource, site.Entry.Occurrence}
}

// probe is a fault at one call.
type probe struct {
	callName
	// request is that of the site at which it was aimed.
	request int
	fault   faults.Fault
	way     way
}

// way is what a run needs to reach a call. It is zero for the calls of the clean run.
type way struct {
	faults []faults.Fault
	// items are set for another order of the steps.
	items []int
}

func (w way) isClean() bool { return w.faults == nil && w.items == nil }

func probeAt(site engine.Site, f faults.Fault, behind ...faults.Fault) probe {
	return probe{callName: callAt(site), request: site.Request, fault: f, way: way{faults: behind}}
}

func (p probe) item() string { return p.fault.Items[0] }

func aimed(f faults.Fault, site engine.Site, item string) faults.Fault {
	return f.Times(1).Of(item).In(site.Function).On(site.Operation, site.Entry.Resource).Nth(site.Entry.Occurrence)
}

// faultsAt returns every fault that applies to a call, aimed at it, the most ordinary first.
func faultsAt(site engine.Site, item string) []faults.Fault {
	var all []faults.Fault
	for _, kind := range faults.Kinds() {
		f := aimed(faults.Fault{Kind: kind}, site, item)
		if b := f.Behaviour(); b.Swept && b.OnCall != nil && b.OnCall(f, site.Call) != (faults.Reaction{}) {
			all = append(all, f)
		}
	}
	slices.SortStableFunc(all, func(a, b faults.Fault) int { return a.Behaviour().Rarity - b.Behaviour().Rarity })
	return all
}

func playSweep(st *stage) string {
	probes, clean := st.probeCleanCalls()
	var mine []probe
	for i, p := range probes {
		st.cover(p, ledger.Skipped)
		if st.mine(i) {
			mine = append(mine, p)
		}
	}
	trials := st.runProbes(mine)
	var second []probe
	for i, p := range append(st.probeSecondDeliveries(), st.probeEarlyCalls()...) {
		if st.mine(i) {
			second = append(second, p)
		}
	}
	st.runProbes(append(second, st.probeRecoveryCalls(mine, trials, clean)...))
	return "no call of this work falls to this shard"
}

// probeCleanCalls aims at the victims' calls, and at those that only other items make, such as the
// one that creates a group's row.
func (st *stage) probeCleanCalls() ([]probe, map[callName]bool) {
	var probes []probe
	clean := map[callName]bool{}
	victims := appendNew(st.victims(), st.reference.FirstComers()...)
	order := slices.Clone(victims)
	for _, item := range st.items {
		order = appendNew(order, item.ID)
	}
	for _, item := range order {
		own := map[callName]bool{}
		for _, site := range st.sites {
			at := callAt(site)
			if !slices.Contains(site.Entry.Items, item) || own[at] || clean[at] && !slices.Contains(victims, item) {
				continue
			}
			own[at], clean[at] = true, true
			if st.passesOver(at) {
				continue
			}
			for _, f := range faultsAt(site, item) {
				probes = append(probes, probeAt(site, f))
			}
		}
	}
	return probes, clean
}

// passesOver leaves out the middle of a long run of like calls.
func (st *stage) passesOver(at callName) bool {
	followed := at
	followed.occurrence++
	if at.occurrence < maxOccurrences || !slices.ContainsFunc(st.sites, func(s engine.Site) bool { return callAt(s) == followed }) {
		return false
	}
	st.notes = appendNew(st.notes, fmt.Sprintf("Of an item's calls to %s %s, the sweep faults the first %d and the last.", at.operation, at.resource, maxOccurrences-1))
	return true
}

// probeSecondDeliveries refuses each call of a repeat. An error path that is right for a first
// attempt may undo finished work, or take it for new. It also resends an item whose last write has failed, which
// gets past a guard that is written last.
func (st *stage) probeSecondDeliveries() []probe {
	var probes []probe
	item := st.victims()[len(st.victims())-1]
	for _, c := range st.consumers {
		var known []callName
		var last *engine.Site
		for _, site := range st.sites {
			at := callAt(site)
			if site.Function != c.ID || !slices.Contains(site.Entry.Items, item) || slices.Contains(known, at) || st.passesOver(at) {
				continue
			}
			known = append(known, at)
			repeat := faults.DuplicateDelivery(item, time.Second).In(c.ID)
			probes = append(probes, probeAt(site, aimed(faults.Refuse(), site, item).OnAttempt(2), repeat))
			if site.Effect {
				last = &site
			}
		}
		if last != nil && len(known) > 1 {
			probes = append(probes, probeAt(*last, aimed(faults.Refuse(), *last, item), faults.Resend(item, time.Second)))
		}
	}
	return probes
}

// probeRecoveryCalls aims a second fault at each call that only a first one brought about, or gave something to do.
func (st *stage) probeRecoveryCalls(first []probe, trials []*trial, clean map[callName]bool) []probe {
	var probes []probe
	waysIn, changesAlways := map[callName][]callName{}, changesIn(st.reference.Journal())
	for i, t := range trials {
		if t == nil || t.journal == nil {
			continue
		}
		lead, changes := first[i], changesIn(t.journal)
		for _, site := range t.sites {
			at := callAt(site)
			wakes := changes[at.anyOccurrence()] && !changesAlways[at.anyOccurrence()]
			isNew := (!clean[at] || wakes) && slices.Contains(site.Entry.Items, lead.item())
			tooDeep := at.occurrence > maxOccurrences || at.isLateRetryOf(lead.callName)
			if !isNew || tooDeep || len(waysIn[at]) >= maxWaysIn || slices.Contains(waysIn[at], lead.callName) {
				continue
			}
			waysIn[at] = append(waysIn[at], lead.callName)
			for _, f := range faultsAt(site, lead.item()) {
				probes = append(probes, probeAt(site, f, lead.fault))
			}
		}
	}
	return probes
}

// changesIn finds the calls that change a row or object, unlike a delete that finds nothing.
func changesIn(j *ledger.Journal) map[callName]bool {
	changes := map[callName]bool{}
	for _, call := range j.Calls {
		for _, e := range call.Entries {
			if e.Class == ledger.State && e.Outcome == ledger.Landed && e.Before != e.After {
				changes[callName{function: j.Invocations[call.Invocation].Function, operation: call.Operation, resource: e.Resource}] = true
			}
		}
	}
	return changes
}

func (a callName) anyOccurrence() callName {
	a.occurrence = 0
	return a
}

// isLateRetryOf is true from the handler's second retry of a call on. Each is the same call, under the next number.
func (a callName) isLateRetryOf(call callName) bool {
	return a.anyOccurrence() == call.anyOccurrence() && a.occurrence-call.occurrence > 1
}

// runProbes returns each probe's trial, or nil for one that would only have repeated another's.
func (st *stage) runProbes(probes []probe) []*trial {
	trials, leader := make([]*trial, len(probes)), leaders(probes)
	run := func(wanted func(i int) bool) {
		var indexes []int
		var all []schedule
		for i, p := range probes {
			if wanted(i) {
				indexes, all = append(indexes, i), append(all, st.scheduleOf(p))
			}
		}
		for n, t := range st.attempt(all...) {
			trials[indexes[n]] = t
		}
	}
	run(func(i int) bool { return leader[i] == i })
	run(func(i int) bool {
		return leader[i] != i && !probes[i].wouldRepeat(probes[leader[i]], trials[leader[i]].sites)
	})

	for i, p := range probes {
		t := cmp.Or(trials[i], trials[leader[i]])
		verdict := t.verdict()
		if len(t.unfired()) > 0 {
			verdict = ledger.Skipped
		}
		st.cover(p, verdict)
	}
	return trials
}

func (st *stage) scheduleOf(p probe) schedule {
	s := st.schedule(append(slices.Clone(p.way.faults), p.fault)...)
	if p.way.items != nil {
		s.Items = p.way.items
	}
	return s
}

func (st *stage) cover(p probe, verdict ledger.Verdict) {
	st.coverage = withCoverage(st.coverage, reports.Coverage{
		Function: p.function, Operation: p.operation, Resource: p.resource, Occurrence: p.occurrence,
		Recovery: !p.way.isClean(), Faults: map[string]ledger.Verdict{p.fault.Kind: verdict},
	})
}

func withCoverage(all []reports.Coverage, c reports.Coverage) []reports.Coverage {
	i := slices.IndexFunc(all, func(k reports.Coverage) bool {
		return k.Function == c.Function && k.Operation == c.Operation && k.Resource == c.Resource && k.Occurrence == c.Occurrence
	})
	if i < 0 {
		return append(all, c)
	}
	for kind, verdict := range c.Faults {
		all[i].Faults[kind] = all[i].Faults[kind].Worse(verdict)
	}
	return all
}
