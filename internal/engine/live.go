package engine

import (
	"context"
	"net/http"
	"slices"
	"time"

	"github.com/aftermath/aftermath/faults"
	"github.com/aftermath/aftermath/ledger"
)

// This file serves runs that are watched and steered while they go on.

// Sighting is a copy that the transport holds, and when it came to its place.
type Sighting struct {
	ledger.Copy
	Since time.Time
}

// Look lists the copies that the transport holds, and leaves no inventory in the journal.
func (r *Run) Look(ctx context.Context) ([]Sighting, error) {
	held, err := r.Held(ctx)
	seen := make([]Sighting, len(held))
	for i, h := range held {
		seen[i] = Sighting{r.copyOf(h), h.Since}
	}
	return seen, err
}

// TablesFor serves the run's DynamoDB to a person, and enters their writes in the journal.
func (r *Run) TablesFor(who string) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		for _, e := range r.world.Tables().Serve(w, request) {
			if e.Class == ledger.State && e.Outcome == ledger.Landed {
				r.journal.Edits = append(r.journal.Edits, ledger.Edit{
					Seq: r.nextSeq(), At: r.Now(), Who: who, Resource: e.Resource, Key: e.Key, Before: e.Before, After: e.After,
				})
			}
		}
		r.flush()
	})
}

// Checkpoint lets the running invocations end, starts no other, and takes an inventory. A busy run
// can then be judged.
func (r *Run) Checkpoint(ctx context.Context) error {
	if err := r.scheduler.finishRunning(ctx); err != nil {
		return err
	}
	return r.takeInventory(ctx)
}

// EndFaults ends every fault. Unlike Heal, it keeps the reservations that steps have set.
func (r *Run) EndFaults(ctx context.Context) error {
	r.injector.endAll()
	return r.injector.applyConditions(ctx)
}

// InForce lists the faults that can still fire.
func (r *Run) InForce() []faults.Fault {
	var all []faults.Fault
	for _, f := range r.injector.injected {
		if f.active() && !f.exhausted() {
			all = append(all, f.Fault)
		}
	}
	return all
}

// AwaitsResend reports whether a fault has yet to send an item again.
func (r *Run) AwaitsResend() bool {
	return slices.ContainsFunc(r.timers, func(t timer) bool { return t.survivesHealing })
}

// Reserved returns the reserved concurrency that steps and faults have left a function with.
func (r *Run) Reserved(function string) *int { return r.injector.applied[function] }

// CallsTo counts the handlers' calls to a resource after a time, failed ones too. The resource is
// written as a fault's is.
func (r *Run) CallsTo(resource string, after time.Time) (n int) {
	for _, call := range slices.Backward(r.journal.Calls) {
		if !call.At.After(after) {
			break
		}
		if slices.ContainsFunc(call.Entries, func(e ledger.Entry) bool { return matches(resource, e.Resource) }) {
			n++
		}
	}
	return n
}
