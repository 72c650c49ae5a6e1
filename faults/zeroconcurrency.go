package faults

import "github.com/aftermath/aftermath/ledger"

var zeroConcurrency = Define(ledger.ZeroConcurrencyFault, Behaviour{
	Story: "reserved concurrency was 0", Rarity: 3,
	While: NoConcurrency,
})

// ZeroConcurrency sets reserved concurrency to 0, for every function or the one given to In, until it
// ends or the run is healed (CONC-3). It fires when it turns work away.
func ZeroConcurrency() Fault { return zeroConcurrency }
