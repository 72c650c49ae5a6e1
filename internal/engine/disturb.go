package engine

import (
	"context"
	"slices"

	"github.com/aftermath/aftermath/faults"
	"github.com/aftermath/aftermath/internal/backend"
	"github.com/aftermath/aftermath/internal/tap"
	"github.com/aftermath/aftermath/internal/work"
	"github.com/aftermath/aftermath/ledger"
)

// maxDeferred bounds how many other deliveries are set aside in search of an overlap's partner.
const maxDeferred = 16

func (f *injection) overlaps() bool {
	return f.behaviour.OnDelivery != nil && f.behaviour.OnDelivery(f.Fault) == faults.Overlapped
}

// disturb applies the faults that are aimed at a delivery, and reports whether it is throttled.
func (r *Run) disturb(ctx context.Context, inv *invocation) (throttled bool, err error) {
	r.noticeOvertaking(inv)
	for _, f := range r.injected {
		if !f.active() || f.behaviour.OnDelivery == nil || !f.covers(inv.Function) || f.overlaps() {
			continue
		}
		for _, id := range inv.items {
			// A copy that the fault itself made must not set it off again.
			if f.exhausted() || !f.aimedAtItem(inv, id) || f.copied[id] {
				continue
			}
			f.fired++
			disturbance := f.behaviour.OnDelivery(f.Fault)
			if disturbance == faults.InvokeThrottled {
				r.hit(f.Fault, inv.Function, inv.items)
				return true, nil
			}
			if f.copied == nil {
				f.copied = map[string]bool{}
			}
			f.copied[id] = true
			r.hit(f.Fault, inv.Function, r.names.Of(id))
			if disturbance == faults.Resent {
				r.resend(id, f)
			} else if err := r.deployment.Repeat(ctx, inv.Invocation, r.messageOf(inv, id), r.Now().Add(f.Delay)); err != nil {
				return false, err
			}
		}
	}
	return false, nil
}

func (r *Run) messageOf(inv *invocation, item string) int {
	return slices.IndexFunc(r.journal.Invocations[inv.index].Attempts, func(a ledger.Attempt) bool { return slices.Contains(a.Items, item) })
}

func (r *Run) resend(id string, f *injection) {
	item := r.journal.Items[r.sendOrder[id]]
	if r.settings.ReorderKeys {
		item.Body = work.WithKeysReversed(item.Body)
	}
	r.after(f.Delay, timer{survivesHealing: true, fire: func(ctx context.Context) error { return r.Send(ctx, item) }})
}

// noticeOvertaking fires a reorder fault when an item first arrives after one that was sent later.
func (r *Run) noticeOvertaking(inv *invocation) {
	f := r.holding(faults.NewestFirst, inv.Function)
	if f == nil {
		return
	}
	if r.newestSeen == nil {
		r.newestSeen = map[string]int{}
	}
	for _, id := range inv.items {
		if inv.attempts[id] == 1 && r.sendOrder[id] < r.newestSeen[inv.Function] {
			f.fired++
			r.hit(f.Fault, inv.Function, r.names.Of(id))
		}
		r.newestSeen[inv.Function] = max(r.newestSeen[inv.Function], r.sendOrder[id])
	}
}

// beginOverlap starts a second delivery when an item makes its first call, so that the two run side by side.
func (r *Run) beginOverlap(ctx context.Context, inv *invocation, call *tap.Call) error {
	for _, f := range r.injected {
		if !f.active() || !f.overlaps() || f.exhausted() || !f.covers(inv.Function) || len(r.running) > max(1, r.settings.Parallel) {
			continue
		}
		i := slices.IndexFunc(f.Items, func(id string) bool {
			return inv.attempts[id] > 0 && f.aimedAtItem(inv, id) && !inv.struck[strike{f, id}] &&
				slices.ContainsFunc(call.Entries, func(e ledger.Entry) bool { return slices.Contains(e.Items, id) })
		})
		if i < 0 {
			continue
		}
		item, other := f.Items[i], f.Items[len(f.Items)-1-i]
		message := r.messageOf(inv, item)
		if inv.Messages[message].Group != "" && item == other {
			continue // FIFO-8
		}
		if inv.struck == nil {
			inv.struck = map[strike]bool{}
		}
		inv.struck[strike{f, item}] = true
		if item == other {
			if err := r.deployment.Repeat(ctx, inv.Invocation, message, r.Now()); err != nil {
				return err
			}
		}
		partner, err := r.findDelivery(ctx, inv.Function, other)
		if err == nil && partner == nil && r.areSteps(item, other) {
			partner, err = r.findDelivery(ctx, "", other)
		}
		if err != nil || partner == nil {
			return err
		}
		f.fired++
		r.hit(f.Fault, inv.Function, f.Items)
		return r.begin(ctx, partner)
	}
	return nil
}

// areSteps is true of two steps of one entity, which may meet in two functions that share its rows.
func (r *Run) areSteps(a, b string) bool {
	second, sent := r.sendOrder[b]
	x, y := r.journal.Items[r.sendOrder[a]], r.journal.Items[second]
	return sent && x.Step != y.Step && x.Group == y.Group
}

// findDelivery returns a delivery of the item that is due now, to the function or to any. It defers those that come before it.
func (r *Run) findDelivery(ctx context.Context, function, item string) (*backend.Invocation, error) {
	defer r.flush()
	for i := range maxDeferred {
		if i == len(r.deferred) {
			next, err := r.deployment.Next(ctx, r.Now())
			if err != nil || next == nil {
				return nil, err
			}
			r.deferred = append(r.deferred, next)
		}
		candidate := r.deferred[i]
		carries := func(m backend.Message) bool { return slices.Contains(r.itemsOf(m), item) }
		if (function == "" || candidate.Function == function) && slices.ContainsFunc(candidate.Messages, carries) {
			r.deferred = slices.Delete(r.deferred, i, i+1)
			return candidate, nil
		}
	}
	return nil, nil
}
