package faults

var loseReply = Define("lose-reply", Behaviour{
	Story: "the write was applied, and its reply was lost", Rarity: 3, Swept: true,
	OnCall: answer(ReplyLost, isWrite),
})

// LoseReply applies a write and loses its reply, once (DDB-3). An SDK then sends it again.
func LoseReply() Fault { return loseReply.once() }
