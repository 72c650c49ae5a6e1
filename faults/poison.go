package faults

var poison = Define("poison", Behaviour{
	Story: "the write was refused, as it always is for this item", Rarity: 2,
	OnCall: answer(Refused, isEffect), PerAttempt: true,
})

// Poison refuses every effect of these items, on every attempt, until the run is healed.
func Poison(items ...string) Fault { return poison.Of(items...) }
