package faults

var refuse = Define("refuse", Behaviour{
	Story: "the call was refused", Rarity: 2, Swept: true,
	OnCall: answer(Refused, anyCall), PerAttempt: true,
})

// Refuse answers calls, for one attempt, with an error that the SDK does not retry.
func Refuse() Fault { return refuse.once() }
