package engine

import (
	"github.com/aftermath/aftermath/faults"
	"github.com/aftermath/aftermath/internal/reconcile"
	"github.com/aftermath/aftermath/internal/tap"
	"github.com/aftermath/aftermath/ledger"
)

// Site is an entry of a call as the faults saw it: a place where one could strike.
type Site struct {
	Function string
	// Request is the same for the entries of one call, and differs from call to call.
	Request int
	faults.Call
}

// Sites returns the entries that the run's handlers sent, in order. Only a run of a few items keeps them.
func (r *Run) Sites() []Site { return r.sites }

func (r *Run) survey(inv *invocation, call *tap.Call) {
	if r.variant != "" || r.footprints == nil || len(r.journal.Items) > reconcile.MaxFootprints {
		return
	}
	request := len(r.sites)
	for i, e := range call.Entries {
		if e.Class != ledger.Telemetry {
			r.sites = append(r.sites, Site{inv.Function, request, r.describe(call, i)})
		}
	}
}

func (r *Run) describe(call *tap.Call, entry int) faults.Call {
	return faults.Call{
		Operation: call.Operation, Entry: call.Entries[entry], Effect: r.footprints.IsEffect(call.Operation, &call.Entries[entry]),
		FailsSingly: call.FailsSingly(), CanBeStale: call.CanBeStale(), CanConflict: call.CanConflict(),
	}
}
