package faults

var (
	crashBefore = Define("crash-before", Behaviour{
		Story: "the process died before the call was applied", Rarity: 4, Swept: true,
		OnCall: answer(KilledBefore, anyCall),
	})
	crashAfter = Define("crash-after", Behaviour{
		Story: "the call was applied, and then the process died", Rarity: 4, Swept: true,
		OnCall: answer(KilledAfter, anyCall),
	})
)

// CrashBefore kills the handler's process at a call, once, before the call is applied (RT-7).
func CrashBefore() Fault { return crashBefore.once() }

// CrashAfter kills the handler's process at a call, once, after the call is applied (RT-7).
func CrashAfter() Fault { return crashAfter.once() }
