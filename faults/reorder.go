package faults

var reorder = Define("reorder", Behaviour{
	Story: "it was delivered after work that was sent later", Rarity: 2,
	While: NewestFirst,
})

// Reorder delivers the newest waiting work first (SQS-8, ASYNC-6). It leaves a FIFO queue alone, and
// fires when an item is overtaken.
func Reorder() Fault { return reorder }
