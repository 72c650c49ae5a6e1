package faults

import "github.com/aftermath/aftermath/ledger"

var outage = Define(ledger.OutageFault, Behaviour{
	Story: "the dependency was down", Rarity: 4,
	OnCall: answer(Unavailable, anyCall), PerAttempt: true,
})

// Outage answers every call to a resource with a server error. Bound it with For.
func Outage(resource string) Fault { return outage.On("", resource) }
