package faults

var throttle = Define("throttle", Behaviour{
	Story: "the call was throttled", Rarity: 2, Swept: true,
	OnCall: answer(Throttled, anyCall), PerAttempt: true,
})

// Throttle throttles calls for a whole attempt, which is longer than the SDK retries (SDK-5).
func Throttle() Fault { return throttle.once() }
