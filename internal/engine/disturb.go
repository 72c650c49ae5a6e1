package engine

import (
	"context"

	"github.com/aftermath/aftermath/faults"
	"github.com/aftermath/aftermath/internal/work"
)

func (f *injection) overlaps() bool {
	return f.behaviour.OnDelivery != nil && f.behaviour.OnDelivery(f.Fault) == faults.Overlapped
}

// disturb applies the faults that are aimed at a delivery, and reports whether it is throttled.
func (in *injector) disturb(ctx context.Context, inv *invocation) (throttled bool, err error) {
	in.noticeOvertaking(inv)
	for _, f := range in.injected {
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
				in.hit(f.Fault, inv.Function, inv.items)
				return true, nil
			}
			if f.copied == nil {
				f.copied = map[string]bool{}
			}
			f.copied[id] = true
			in.hit(f.Fault, inv.Function, in.names.Of(id))
			if disturbance == faults.Resent {
				in.resend(id, f)
			} else if err := in.deployment.Repeat(ctx, inv.Invocation, in.messageOf(inv, id), in.Now().Add(f.Delay)); err != nil {
				return false, err
			}
		}
	}
	return false, nil
}

func (in *injector) resend(id string, f *injection) {
	item := in.journal.Items[in.sendOrder[id]]
	if in.settings.ReorderKeys {
		item.Body = work.WithKeysReversed(item.Body)
	}
	send := func(ctx context.Context) error { return in.producer.send(ctx, item) }
	in.timers.add(timer{at: in.Now().Add(f.Delay), fire: send, survivesHealing: true})
}

// noticeOvertaking fires a reorder fault when an item first arrives after one that was sent later.
func (in *injector) noticeOvertaking(inv *invocation) {
	f := in.holding(faults.NewestFirst, inv.Function)
	if f == nil {
		return
	}
	for _, id := range inv.items {
		if inv.attempts[id] == 1 && in.sendOrder[id] < in.newestSeen[inv.Function] {
			f.fired++
			in.hit(f.Fault, inv.Function, in.names.Of(id))
		}
		in.newestSeen[inv.Function] = max(in.newestSeen[inv.Function], in.sendOrder[id])
	}
}
