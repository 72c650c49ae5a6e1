package engine

import (
	"slices"

	"github.com/aftermath/aftermath/faults"
	"github.com/aftermath/aftermath/internal/reconcile"
	"github.com/aftermath/aftermath/internal/tap"
	"github.com/aftermath/aftermath/ledger"
	"github.com/aftermath/aftermath/stack"
)

// aims knows where a run's faults can strike.
type aims struct {
	*scene
	// footprints are those of a few studied items.
	footprints *reconcile.Model
	studied    int
	// seenItems and seenFaults are how many the run had when it was last studied.
	seenItems, seenFaults int
	sites                 []Site
}

// Site is an entry of a call as the faults saw it: a place where one could strike.
type Site struct {
	Function string
	// Request is the same for the entries of one call, and differs from call to call.
	Request int
	faults.Call
}

// Sites returns the entries that the run's handlers sent, in order. Only a run of a few items keeps them.
func (r *Run) Sites() []Site { return r.aims.sites }

func (a *aims) survey(inv *invocation, call *tap.Call) {
	if a.variant != "" || a.footprints == nil || len(a.journal.Items) > reconcile.MaxFootprints {
		return
	}
	request := len(a.sites)
	for i, e := range call.Entries {
		if e.Class != ledger.Telemetry {
			a.sites = append(a.sites, Site{inv.Function, request, a.describe(call, i)})
		}
	}
}

func (a *aims) describe(call *tap.Call, entry int) faults.Call {
	return faults.Call{
		Operation: call.Operation, Entry: call.Entries[entry], Effect: a.footprints.IsEffect(call.Operation, &call.Entries[entry]),
		FailsSingly: call.FailsSingly(), CanBeStale: call.CanBeStale(), CanConflict: call.CanConflict(),
	}
}

// study learns the footprints that aim the faults: those of the items that they name, and then of
// the first that were sent.
func (a *aims) study(injected []*injection) error {
	if a.variant != "" || len(a.journal.Items) == a.seenItems && len(injected) == a.seenFaults {
		return nil
	}
	a.seenItems, a.seenFaults = len(a.journal.Items), len(injected)
	var indexes []int
	for _, f := range injected {
		for _, id := range f.Items {
			if index, sent := a.sendOrder[id]; sent && !slices.Contains(indexes, index) {
				indexes = append(indexes, index)
			}
		}
	}
	indexes = indexes[:min(len(indexes), reconcile.MaxFootprints)]
	for index := 0; index < len(a.journal.Items) && len(indexes) < reconcile.MaxFootprints; index++ {
		if !slices.Contains(indexes, index) {
			indexes = append(indexes, index)
		}
	}
	slices.Sort(indexes)
	var items []stack.Item
	for _, index := range indexes {
		if item := a.journal.Items[index]; !item.Malformed {
			items = append(items, item)
		}
	}
	// Steady traffic would otherwise be studied afresh for each of its first items.
	named := func(item stack.Item) bool {
		namesIt := func(f *injection) bool { return slices.Contains(f.Items, item.ID) }
		return a.footprints.Alone(item.ID) == nil && slices.ContainsFunc(injected, namesIt)
	}
	if a.footprints != nil && a.studied >= 2 && (len(a.journal.Items) > reconcile.MaxFootprints || !slices.ContainsFunc(items, named)) {
		return nil
	}
	var err error
	a.footprints, err = a.subject.learn(items)
	a.studied = len(items)
	return err
}
