package faults

var failEntry = Define("fail-entry", Behaviour{
	Story: "one entry failed inside a 200", Rarity: 3, Swept: true,
	OnCall: answer(EntryFailed, func(c Call) bool { return c.FailsSingly }),
})

// FailEntry fails one entry of a batch call, once, while the call itself succeeds (SQS-19, EB-2, DDB-9).
func FailEntry() Fault { return failEntry.once() }
