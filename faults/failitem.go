package faults

var failItem = Define("fail-item", Behaviour{
	Story: "the write was refused", Rarity: 1,
	OnCall: answer(Refused, isEffect), PerAttempt: true,
})

// FailItem refuses an item's effects for one attempt, or for as many as Times says. Aimed at an item
// in the middle of a FIFO batch, it is the mid-batch failure of ESM-14.
func FailItem(item string) Fault { return failItem.Of(item).once() }
