package faults

var loseConnection = Define("lose-connection", Behaviour{
	Story: "the write was applied, but neither it nor its retries were answered", Rarity: 5, Swept: true, PerAttempt: true,
	OnCall: func(_ Fault, c Call) Reaction {
		switch {
		case !isWrite(c):
			return Reaction{}
		case c.Struck:
			return Reaction{Answer: Unavailable}
		}
		return Reaction{Answer: ReplyLost}
	},
})

// LoseConnection applies a write, loses its reply and fails the SDK's retries too, for one attempt.
// The handler sees an error for a write that happened (DDB-3).
func LoseConnection() Fault { return loseConnection.once() }
