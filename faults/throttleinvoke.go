package faults

var throttleInvoke = Define("throttle-invoke", Behaviour{
	Story: "Lambda throttled the invocation", Rarity: 3,
	OnDelivery: disturb(InvokeThrottled),
})

// ThrottleInvoke keeps a delivery from reaching the handler, once (ESM-22, ASYNC-5).
func ThrottleInvoke() Fault { return throttleInvoke.once() }
