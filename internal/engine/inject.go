package engine

import (
	"cmp"
	"context"
	"fmt"
	"reflect"
	"slices"
	"time"

	"github.com/aftermath/aftermath/faults"
	"github.com/aftermath/aftermath/internal/backend"
	"github.com/aftermath/aftermath/ledger"
	"github.com/aftermath/aftermath/stack"
)

// injector holds a run's faults, and the state of the stack that they and recovery steps have changed.
type injector struct {
	*scene
	producer *producer
	aims     *aims
	retries  *retries

	injected []*injection
	// reserved holds the reservations that steps have set, and applied those that the backend has.
	reserved, applied    map[string]*int
	denying, interrupted map[string]bool
	choices              backend.Choices
	// newestSeen is the latest item, in the order of sending, that each function has been given.
	newestSeen map[string]int
}

func newInjector(s *scene, p *producer, a *aims, r *retries) *injector {
	in := &injector{
		scene: s, producer: p, aims: a, retries: r,
		reserved: map[string]*int{}, applied: map[string]*int{}, newestSeen: map[string]int{},
		denying: map[string]bool{}, interrupted: map[string]bool{},
	}
	for _, function := range s.app.Stack.Functions {
		in.applied[function.ID] = function.ReservedConcurrency
	}
	return in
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
	// missed is set when an overlap repeated a delivery that then could not run beside the first. Trying again on that
	// repeat would go on without end.
	missed bool
}

func (f *injection) active() bool { return f.started && !f.ended }

func (f *injection) exhausted() bool { return f.Limit > 0 && f.fired >= f.Limit }

func (f *injection) covers(function string) bool {
	return (f.Function == "" || f.Function == function) && !slices.Contains(f.lifted, function)
}

// Inject adds faults. One that the backend cannot form is a *backend.UnsupportedError.
func (r *Run) Inject(ctx context.Context, all ...faults.Fault) error {
	for _, fault := range all {
		if err := r.injector.add(ctx, fault); err != nil {
			return err
		}
	}
	return r.injector.applyConditions(ctx)
}

func (in *injector) add(ctx context.Context, fault faults.Fault) error {
	if err := in.checkFault(ctx, fault); err != nil {
		return err
	}
	f := &injection{Fault: fault, behaviour: fault.Behaviour(), started: fault.Wait == 0}
	in.injected = append(in.injected, f)
	if f.Wait > 0 {
		in.timers.add(timer{at: in.Now().Add(f.Wait), fire: func(ctx context.Context) error {
			f.started = true
			return in.applyConditions(ctx)
		}})
	}
	if f.Period > 0 {
		in.timers.add(timer{at: in.Now().Add(f.Wait + f.Period), fire: func(ctx context.Context) error {
			f.ended = true
			in.retries.forgetReturns()
			return in.applyConditions(ctx)
		}})
	}
	return nil
}

func (in *injector) endAll() {
	for _, f := range in.injected {
		f.ended = true
	}
	in.timers = slices.DeleteFunc(in.timers, func(t timer) bool { return !t.survivesHealing })
	in.retries.forgetReturns()
}

var capabilities = map[faults.Disturbance]backend.Capability{
	faults.Repeated: backend.DuplicateDelivery, faults.Overlapped: backend.Overlap, faults.InvokeThrottled: backend.InvokeThrottling,
}

func (in *injector) checkFault(ctx context.Context, f faults.Fault) error {
	if err := f.Validate(); err != nil {
		return err
	}
	if f.Function != "" && in.app.Stack.Function(f.Function) == nil {
		return fmt.Errorf("%s: the stack has no function %s", f.Kind, f.Function)
	}
	if disturb := f.Behaviour().OnDelivery; disturb != nil && capabilities[disturb(f)] != "" {
		if reason := in.subject.engine.Lacks(capabilities[disturb(f)]); reason != "" {
			return &backend.UnsupportedError{Reason: reason}
		}
	}
	if f.Behaviour().While == faults.Unreachable {
		return in.deployment.Interrupt(ctx, f.Resource, in.interrupted[f.Resource]) // changes nothing, but refuses what cannot be
	}
	return nil
}

// Heal ends every fault, and lifts the reservations that steps have set. A duplicate or a resend
// that is already under way still arrives.
func (r *Run) Heal(ctx context.Context) error {
	r.injector.endAll()
	clear(r.injector.reserved)
	r.Note("all faults ended")
	return r.injector.applyConditions(ctx)
}

// SetConcurrency changes a function's reserved concurrency, and ends a zero-concurrency fault on it.
// Nil removes the reservation.
func (r *Run) SetConcurrency(ctx context.Context, function string, reserved *int) error {
	if r.app.Stack.Function(function) == nil {
		return fmt.Errorf("the stack has no function %s", function)
	}
	r.injector.reserved[function] = reserved
	for _, f := range r.injector.injected {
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
	return r.injector.applyConditions(ctx)
}

func (in *injector) holding(condition faults.Condition, function string) *injection {
	for _, f := range in.injected {
		if f.behaviour.While == condition && f.active() && (function == "" || f.covers(function)) {
			return f
		}
	}
	return nil
}

// applyConditions brings the deployment into the state that the active faults and the steps ask for.
func (in *injector) applyConditions(ctx context.Context) error {
	defer in.flush()
	for _, function := range in.app.Stack.Functions {
		reserved, set := in.reserved[function.ID]
		if !set {
			reserved = function.ReservedConcurrency
		}
		if in.holding(faults.NoConcurrency, function.ID) != nil {
			reserved = new(int)
		}
		if was := in.applied[function.ID]; (was == nil) != (reserved == nil) || was != nil && *was != *reserved {
			if err := in.deployment.SetConcurrency(ctx, function.ID, reserved); err != nil {
				return err
			}
			in.applied[function.ID] = reserved
		}
		if deny := in.holding(faults.CaptureDenied, function.ID) != nil; deny != in.denying[function.ID] {
			if err := in.deployment.Deny(ctx, function.ID, deny); err != nil {
				return err
			}
			in.denying[function.ID] = deny
		}
	}
	if err := cmp.Or(in.applyInterruptions(ctx), in.sendTestEvents(ctx)); err != nil {
		return err
	}
	return in.applyChoices()
}

func (in *injector) interrupting(resource string) *injection {
	for _, f := range in.injected {
		if f.behaviour.While == faults.Unreachable && f.active() && f.Resource == resource {
			return f
		}
	}
	return nil
}

func (in *injector) applyInterruptions(ctx context.Context) error {
	for _, f := range in.injected {
		if down := in.interrupting(f.Resource) != nil; down != in.interrupted[f.Resource] {
			if err := in.deployment.Interrupt(ctx, f.Resource, down); err != nil {
				return err
			}
			in.interrupted[f.Resource] = down
		}
	}
	return nil
}

// undelivered counts a delivery that an interruption failed.
func (in *injector) undelivered(resource string) {
	if f := in.interrupting(resource); f != nil {
		f.fired++
	}
}

func (in *injector) applyChoices() error {
	choices := in.settings.Choices
	choices.Reverse = choices.Reverse || in.holding(faults.NewestFirst, "") != nil
	for _, f := range in.injected {
		// Two items can overlap only in batches of their own.
		if f.overlaps() && len(f.Items) == 2 && !f.ended {
			choices.MaxBatch, choices.Spread = 1, true
		}
	}
	if reflect.DeepEqual(choices, in.choices) {
		return nil
	}
	in.choices = choices
	return in.deployment.Choose(choices)
}

// turnedAway notes that work met a function at zero concurrency, if it is there.
func (in *injector) turnedAway(function string, items []string) {
	if reserved := in.applied[function]; reserved == nil || *reserved > 0 {
		return
	}
	if f := in.holding(faults.NoConcurrency, function); f != nil {
		f.fired++
	}
	if items != nil {
		in.hit(faults.ZeroConcurrency(), function, items)
	}
}

// denied counts a record that an injected denial refused. Its items failed for another reason, so it is no hit.
func (in *injector) denied(function string) {
	if f := in.holding(faults.CaptureDenied, function); f != nil {
		f.fired++
	}
}

// sendTestEvents fires the faults that ask for S3's test event, each once.
func (in *injector) sendTestEvents(ctx context.Context) error {
	for _, f := range in.injected {
		if f.behaviour.While != faults.JustConfigured || !f.active() || f.fired > 0 {
			continue
		}
		for _, b := range in.app.Stack.Buckets {
			if !in.app.Stack.SendsTestEvent(b) {
				continue
			}
			if _, err := in.deployment.Send(ctx, []backend.Submission{{To: b.ID, TestEvent: true}}); err != nil {
				return err
			}
			f.fired++
			in.record(ledger.Event{Kind: ledger.Step, Resource: b.ID, Fault: f.Kind, Detail: b.ID + " sent its test event", Rule: "S3N-7"})
		}
	}
	return nil
}
