package gate

import (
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

// address names a call in a way that holds for every item.
type address struct {
	function, operation, resource string
	occurrence                    int
}

func addressOf(site engine.Site) address {
	return address{site.Function, site.Operation, site.Entry.Resource, site.Entry.Occurrence}
}

// probe is a fault at one call, behind the fault that leads there, if any.
type probe struct {
	address
	behind []faults.Fault
	fault  faults.Fault
}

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
	for i, p := range st.probeSecondDeliveries() {
		if st.mine(i) {
			second = append(second, p)
		}
	}
	st.runProbes(append(second, st.probeRecoveryCalls(mine, trials, clean)...))
	return "no call of this work falls to this shard"
}

// probeCleanCalls aims at the victims' calls, and at those that only other items make, such as the
// one that creates a group's row.
func (st *stage) probeCleanCalls() ([]probe, map[address]bool) {
	var probes []probe
	clean := map[address]bool{}
	victims := st.victims()
	order := slices.Clone(victims)
	for _, item := range st.items {
		order = appendNew(order, item.ID)
	}
	for _, item := range order {
		own := map[address]bool{}
		for _, site := range st.sites {
			at := addressOf(site)
			if !slices.Contains(site.Entry.Items, item) || own[at] || clean[at] && !slices.Contains(victims, item) {
				continue
			}
			own[at], clean[at] = true, true
			if st.passesOver(at) {
				continue
			}
			for _, f := range faultsAt(site, item) {
				probes = append(probes, probe{address: at, fault: f})
			}
		}
	}
	return probes, clean
}

// passesOver leaves out the middle of a long run of like calls.
func (st *stage) passesOver(at address) bool {
	followed := at
	followed.occurrence++
	if at.occurrence < maxOccurrences || !slices.ContainsFunc(st.sites, func(s engine.Site) bool { return addressOf(s) == followed }) {
		return false
	}
	st.notes = appendNew(st.notes, fmt.Sprintf("Of an item's calls to %s %s, the sweep faults the first %d and the last.", at.operation, at.resource, maxOccurrences-1))
	return true
}

// probeSecondDeliveries refuses each call of a repeat. An error path that is right for a first
// attempt may undo finished work, or take it for new.
func (st *stage) probeSecondDeliveries() []probe {
	var probes []probe
	item := st.victims()[len(st.victims())-1]
	for _, c := range st.consumers {
		var known []address
		for _, site := range st.sites {
			at := addressOf(site)
			if site.Function != c.ID || !slices.Contains(site.Entry.Items, item) || slices.Contains(known, at) || st.passesOver(at) {
				continue
			}
			known = append(known, at)
			repeat := faults.DuplicateDelivery(item, time.Second).In(c.ID)
			probes = append(probes, probe{at, []faults.Fault{repeat}, aimed(faults.Refuse(), site, item).OnAttempt(2)})
		}
	}
	return probes
}

// probeRecoveryCalls aims a second fault at each call that only a first one brought about.
func (st *stage) probeRecoveryCalls(first []probe, trials []*trial, clean map[address]bool) []probe {
	var probes []probe
	waysIn := map[address][]address{}
	for i, t := range trials {
		item := first[i].fault.Items[0]
		for _, site := range t.sites {
			at := addressOf(site)
			// A handler's own retry of a call is the same call, under the next number.
			again := at
			again.occurrence = first[i].occurrence
			if clean[at] || again == first[i].address && at.occurrence > again.occurrence+1 || at.occurrence > maxOccurrences ||
				!slices.Contains(site.Entry.Items, item) || len(waysIn[at]) >= maxWaysIn || slices.Contains(waysIn[at], first[i].address) {
				continue
			}
			waysIn[at] = append(waysIn[at], first[i].address)
			for _, f := range faultsAt(site, item) {
				probes = append(probes, probe{at, []faults.Fault{first[i].fault}, f})
			}
		}
	}
	return probes
}

func (st *stage) runProbes(probes []probe) []*trial {
	all := make([]schedule, len(probes))
	for i, p := range probes {
		all[i] = st.schedule(append(slices.Clone(p.behind), p.fault)...)
	}
	trials := st.attempt(all...)
	for i, t := range trials {
		verdict := t.verdict()
		if len(t.unfired()) > 0 {
			verdict = ledger.Skipped
		}
		st.cover(probes[i], verdict)
	}
	return trials
}

func (st *stage) cover(p probe, verdict ledger.Verdict) {
	st.coverage = withCoverage(st.coverage, reports.Coverage{
		Function: p.function, Operation: p.operation, Resource: p.resource, Occurrence: p.occurrence,
		Recovery: p.behind != nil, Faults: map[string]ledger.Verdict{p.fault.Kind: verdict},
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
