package faults

var conflict = Define("conflict", Behaviour{
	Story: "the write met another transaction", Rarity: 3, Swept: true,
	OnCall: answer(Conflicted, func(c Call) bool { return c.CanConflict }),
})

// Conflict fails a DynamoDB write, once, as if another transaction held its row (DDB-5, DDB-8).
func Conflict() Fault { return conflict.once() }
