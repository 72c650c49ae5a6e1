package faults

import "github.com/aftermath/aftermath/ledger"

var denyDestination = Define(ledger.DenialFault, Behaviour{
	Story: "permission to send to the destination was gone", Rarity: 5,
	While: CaptureDenied,
})

// DenyDestination takes away the permission to send to a function's DLQ and on-failure destination
// (ASYNC-15). It fires when a record is refused, so something must fail too.
func DenyDestination() Fault { return denyDestination }
