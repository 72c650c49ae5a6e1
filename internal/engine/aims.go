package engine

import (
	"slices"

	"github.com/aftermath/aftermath/faults"
	"github.com/aftermath/aftermath/internal/reconcile"
	"github.com/aftermath/aftermath/internal/tap"
	"github.com/aftermath/aftermath/ledger"
	"github.com/aftermath/aftermath/stack"
)

// fewItems is the most that a run of the gate has: a few entities, with all their steps.
const fewItems = 40

// aims knows where a run's faults can strike.
type aims struct {
	*scene
	// footprints are those of a few studied items.
	footprints *reconcile.Model
	studied    []stack.Item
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
	if a.variant != "" || a.footprints == nil || len(a.journal.Items) > fewItems {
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
	if len(a.studied) >= 2 && a.seenItems > fewItems {
		return nil
	}
	var named []string
	for _, f := range injected {
		named = append(named, f.Items...)
	}
	items := reconcile.Studied(a.journal.Items, named...)
	// Steady traffic would otherwise be studied afresh for each of its first items.
	isNew := func(item stack.Item) bool {
		return slices.Contains(named, item.ID) && !slices.Contains(a.studied, item) ||
			!slices.ContainsFunc(a.studied, func(known stack.Item) bool { return known.Step == item.Step })
	}
	if len(a.studied) >= 2 && !slices.ContainsFunc(items, isNew) {
		return nil
	}
	var err error
	a.footprints, err = a.subject.learn(items)
	a.studied = items
	return err
}
