package engine

import (
	"context"
	"slices"

	"github.com/aftermath/aftermath/internal/backend"
	"github.com/aftermath/aftermath/internal/tap"
	"github.com/aftermath/aftermath/ledger"
)

// maxDeferred bounds how many other deliveries are set aside in search of an overlap's partner.
const maxDeferred = 16

// beginOverlap starts a second delivery when an item makes its first call, so that the two run side by side.
func (iv *invoker) beginOverlap(ctx context.Context, inv *invocation, call *tap.Call) error {
	for _, f := range iv.injector.injected {
		if !f.active() || !f.overlaps() || f.exhausted() || f.missed || !f.covers(inv.Function) || len(iv.running) > max(1, iv.settings.Parallel) {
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
		message := iv.messageOf(inv, item)
		if inv.Messages[message].Group != "" && item == other {
			continue // FIFO-8
		}
		if inv.struck == nil {
			inv.struck = map[strike]bool{}
		}
		inv.struck[strike{f, item}] = true
		if item == other {
			if err := iv.deployment.Repeat(ctx, inv.Invocation, message, iv.Now()); err != nil {
				return err
			}
		}
		partner, err := iv.findDelivery(ctx, inv.Function, other)
		if err == nil && partner == nil && iv.areSteps(item, other) {
			partner, err = iv.findDelivery(ctx, "", other)
		}
		if err != nil || partner == nil {
			f.missed = item == other
			return err
		}
		f.fired++
		iv.hit(f.Fault, inv.Function, f.Items)
		return iv.begin(ctx, partner)
	}
	return nil
}

// findDelivery returns a delivery of the item that is due now, to the function or to any. It defers those that come before it.
func (iv *invoker) findDelivery(ctx context.Context, function, item string) (*backend.Invocation, error) {
	defer iv.flush()
	for i := range maxDeferred {
		if i == len(iv.deferred) {
			next, err := iv.deployment.Next(ctx, iv.Now())
			if err != nil || next == nil {
				return nil, err
			}
			iv.deferred = append(iv.deferred, next)
		}
		candidate := iv.deferred[i]
		carries := func(m backend.Message) bool { return slices.Contains(iv.itemsOf(m), item) }
		if (function == "" || candidate.Function == function) && slices.ContainsFunc(candidate.Messages, carries) {
			iv.deferred = slices.Delete(iv.deferred, i, i+1)
			return candidate, nil
		}
	}
	return nil, nil
}
