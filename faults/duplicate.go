package faults

import "time"

var duplicate = Define("duplicate-delivery", Behaviour{
	Story: "the message will be delivered again", Rarity: 1,
	OnDelivery: disturb(Repeated),
})

// DuplicateDelivery delivers an item's message a second time, that long after the first (SQS-8,
// ESM-7, ASYNC-6).
func DuplicateDelivery(item string, after time.Duration) Fault {
	f := duplicate.Of(item).once()
	f.Delay = after
	return f
}
