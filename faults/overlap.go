package faults

import "errors"

var overlap = Define("overlap", Behaviour{
	Story: "two deliveries ran at the same time", Rarity: 3,
	OnDelivery: disturb(Overlapped),
	Check: func(f Fault) error {
		if len(f.Items) < 1 || len(f.Items) > 2 {
			return errors.New("takes one item or two")
		}
		return nil
	},
})

// Overlap runs two deliveries at once, alternating call by call: two of one item, or one each of two
// items that are sent together. A FIFO group never overlaps (FIFO-8).
func Overlap(items ...string) Fault { return overlap.Of(items...).once() }
