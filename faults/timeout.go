package faults

var timeout = Define("timeout", Behaviour{
	Story: "the call was applied, and hung until the function timed out", Rarity: 4, Swept: true,
	OnCall: answer(Hung, anyCall),
})

// Timeout applies a call and withholds its reply until the function times out, once (RT-6).
func Timeout() Fault { return timeout.once() }
