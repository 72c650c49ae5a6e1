package faults

import "time"

var resend = Define("resend", Behaviour{
	Story: "the producer will send it again", Rarity: 2,
	OnDelivery: disturb(Resent),
})

// Resend sends an item again, that long after its first delivery, as a producer that missed the
// confirmation would: under a new message id, and on FIFO a new deduplication id.
func Resend(item string, after time.Duration) Fault {
	f := resend.Of(item).once()
	f.Delay = after
	return f
}
