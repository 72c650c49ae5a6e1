package engine

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"time"

	"github.com/aftermath/aftermath/faults"
	"github.com/aftermath/aftermath/internal/backend"
	"github.com/aftermath/aftermath/internal/reconcile"
	"github.com/aftermath/aftermath/ledger"
	"github.com/aftermath/aftermath/stack"
)

// injector holds a run's faults, and the state of the stack that they and recovery steps have changed.
type injector struct {
	injected []*injection
	// reserved holds the reservations that steps have set, and applied those that the backend has.
	reserved, applied map[string]*int
	denying           map[string]bool
	choices           backend.Choices
	// newestSeen is the latest item, in the order of sending, that each function has been given.
	newestSeen map[string]int
}

// injection is a fault in a run.
type injection struct {
	faults.Fault
	behaviour      faults.Behaviour
	started, ended bool
	fired          int
	// busyUntil holds the ends of the calls that it has delayed.
	busyUntil []time.Time
	// copied holds the items that it has repeated or resent.
	copied map[string]bool
	// lifted holds the functions that a step has taken out of its reach.
	lifted []string
}

func (f *injection) active() bool { return f.started && !f.ended }

func (f *injection) exhausted() bool { return f.Limit > 0 && f.fired >= f.Limit }

func (f *injection) covers(function string) bool {
	return (f.Function == "" || f.Function == function) && !slices.Contains(f.lifted, function)
}

// Inject adds faults. One that the backend cannot form is a *backend.UnsupportedError.
func (r *Run) Inject(ctx context.Context, all ...faults.Fault) error {
	for _, fault := range all {
		if err := r.checkFault(fault); err != nil {
			return err
		}
		f := &injection{Fault: fault, behaviour: fault.Behaviour(), started: fault.Wait == 0}
		r.injected = append(r.injected, f)
		if f.Wait > 0 {
			r.after(f.Wait, timer{fire: func(ctx context.Context) error { f.started = true; return r.applyConditions(ctx) }})
		}
		if f.Period > 0 {
			r.after(f.Wait+f.Period, timer{fire: func(ctx context.Context) error {
				f.ended = true
				r.forgetReturns()
				return r.applyConditions(ctx)
			}})
		}
	}
	return r.applyConditions(ctx)
}

var capabilities = map[faults.Disturbance]backend.Capability{
	faults.Repeated: backend.DuplicateDelivery, faults.Overlapped: backend.Overlap, faults.InvokeThrottled: backend.InvokeThrottling,
}

func (r *Run) checkFault(f faults.Fault) error {
	if err := f.Validate(); err != nil {
		return err
	}
	if f.Function != "" && r.app.Stack.Function(f.Function) == nil {
		return fmt.Errorf("%s: the stack has no function %s", f.Kind, f.Function)
	}
	if disturb := f.Behaviour().OnDelivery; disturb != nil && capabilities[disturb(f)] != "" {
		if reason := r.subject.engine.Lacks(capabilities[disturb(f)]); reason != "" {
			return &backend.UnsupportedError{Reason: reason}
		}
	}
	return nil
}

// Heal ends every fault, and lifts the reservations that steps have set. A duplicate or a resend
// that is already under way still arrives.
func (r *Run) Heal(ctx context.Context) error {
	for _, f := range r.injected {
		f.ended = true
	}
	r.timers = slices.DeleteFunc(r.timers, func(t timer) bool { return !t.survivesHealing })
	r.reserved = nil
	r.forgetReturns()
	r.Note("all faults ended")
	return r.applyConditions(ctx)
}

// SetConcurrency changes a function's reserved concurrency, and ends a zero-concurrency fault on it.
// Nil removes the reservation.
func (r *Run) SetConcurrency(ctx context.Context, function string, reserved *int) error {
	if r.app.Stack.Function(function) == nil {
		return fmt.Errorf("the stack has no function %s", function)
	}
	if r.reserved == nil {
		r.reserved = map[string]*int{}
	}
	r.reserved[function] = reserved
	for _, f := range r.injected {
		if f.behaviour.While == faults.NoConcurrency && f.active() && f.covers(function) {
			f.lifted = append(f.lifted, function)
			f.ended = !slices.ContainsFunc(r.app.Stack.Functions, func(other stack.Function) bool { return f.covers(other.ID) })
		}
	}
	if reserved == nil {
		r.Note("reserved concurrency of " + function + " removed")
	} else {
		r.Note(fmt.Sprintf("reserved concurrency of %s set to %d", function, *reserved))
	}
	return r.applyConditions(ctx)
}

func (r *Run) holding(condition faults.Condition, function string) *injection {
	for _, f := range r.injected {
		if f.behaviour.While == condition && f.active() && (function == "" || f.covers(function)) {
			return f
		}
	}
	return nil
}

// applyConditions brings the deployment into the state that the active faults and the steps ask for.
func (r *Run) applyConditions(ctx context.Context) error {
	if r.applied == nil {
		r.applied, r.denying = map[string]*int{}, map[string]bool{}
		for _, function := range r.app.Stack.Functions {
			r.applied[function.ID] = function.ReservedConcurrency
		}
	}
	defer r.flush()
	for _, function := range r.app.Stack.Functions {
		reserved, set := r.reserved[function.ID]
		if !set {
			reserved = function.ReservedConcurrency
		}
		if r.holding(faults.NoConcurrency, function.ID) != nil {
			reserved = new(int)
		}
		if was := r.applied[function.ID]; (was == nil) != (reserved == nil) || was != nil && *was != *reserved {
			if err := r.deployment.SetConcurrency(ctx, function.ID, reserved); err != nil {
				return err
			}
			r.applied[function.ID] = reserved
		}
		if deny := r.holding(faults.CaptureDenied, function.ID) != nil; deny != r.denying[function.ID] {
			if err := r.deployment.Deny(ctx, function.ID, deny); err != nil {
				return err
			}
			r.denying[function.ID] = deny
		}
	}
	if err := r.sendTestEvents(ctx); err != nil {
		return err
	}
	return r.applyChoices()
}

func (r *Run) applyChoices() error {
	choices := r.settings.Choices
	choices.Reverse = choices.Reverse || r.holding(faults.NewestFirst, "") != nil
	for _, f := range r.injected {
		// Two items can overlap only in batches of their own.
		if f.overlaps() && len(f.Items) == 2 && !f.ended {
			choices.MaxBatch, choices.Spread = 1, true
		}
	}
	if reflect.DeepEqual(choices, r.choices) {
		return nil
	}
	r.choices = choices
	return r.deployment.Choose(choices)
}

// turnedAway notes that work met a function at zero concurrency, if it is there.
func (r *Run) turnedAway(function string, items []string) {
	if reserved := r.applied[function]; reserved == nil || *reserved > 0 {
		return
	}
	if f := r.holding(faults.NoConcurrency, function); f != nil {
		f.fired++
	}
	if items != nil {
		r.hit(faults.ZeroConcurrency(), function, items)
	}
}

// denied counts a record that an injected denial refused. Its items failed for another reason, so it is no hit.
func (r *Run) denied(function string) {
	if f := r.holding(faults.CaptureDenied, function); f != nil {
		f.fired++
	}
}

func (r *Run) hit(f faults.Fault, function string, items []string) {
	r.record(ledger.Event{Kind: ledger.Hit, Items: items, Function: function, Fault: f.Kind, Detail: f.Behaviour().Story})
}

// study learns the footprints that aim the faults: those of the items that they name, and then of
// the first that were sent.
func (r *Run) study() error {
	if r.variant != "" || len(r.journal.Items) == r.studiedAt[0] && len(r.injected) == r.studiedAt[1] {
		return nil
	}
	r.studiedAt = [2]int{len(r.journal.Items), len(r.injected)}
	var indexes []int
	for _, f := range r.injected {
		for _, id := range f.Items {
			if index, sent := r.sendOrder[id]; sent && !slices.Contains(indexes, index) {
				indexes = append(indexes, index)
			}
		}
	}
	indexes = indexes[:min(len(indexes), reconcile.MaxFootprints)]
	for index := 0; index < len(r.journal.Items) && len(indexes) < reconcile.MaxFootprints; index++ {
		if !slices.Contains(indexes, index) {
			indexes = append(indexes, index)
		}
	}
	slices.Sort(indexes)
	var items []stack.Item
	for _, index := range indexes {
		if item := r.journal.Items[index]; !item.Malformed {
			items = append(items, item)
		}
	}
	// Steady traffic would otherwise be studied afresh for each of its first items.
	named := func(item stack.Item) bool {
		return r.footprints.Alone(item.ID) == nil && slices.ContainsFunc(r.injected, func(f *injection) bool { return slices.Contains(f.Items, item.ID) })
	}
	if r.footprints != nil && r.studied >= 2 && (len(r.journal.Items) > reconcile.MaxFootprints || !slices.ContainsFunc(items, named)) {
		return nil
	}
	var err error
	r.footprints, err = r.subject.learn(items)
	r.studied = len(items)
	return err
}
