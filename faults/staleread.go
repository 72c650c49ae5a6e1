package faults

var staleRead = Define("stale-read", Behaviour{
	Story: "the read missed the latest write", Rarity: 5, Swept: true,
	OnCall: answer(Stale, func(c Call) bool { return c.CanBeStale }),
})

// StaleRead lets an eventually consistent read miss a write that has only just landed, once (DDB-10).
func StaleRead() Fault { return staleRead.once() }
