package faults

import (
	"errors"
	"time"
)

var slow = Define("slow", Behaviour{
	Story: "the call was slow", Rarity: 3,
	OnCall: func(f Fault, _ Call) Reaction { return Reaction{Delay: f.Delay} },
	Check: func(f Fault) error {
		if f.Delay == 0 {
			return errors.New("needs a delay")
		}
		return nil
	},
})

// Slow makes calls take that much longer, in simulated time. The function's timeout counts it; a
// client's own request timeout does not.
func Slow(delay time.Duration) Fault {
	f := slow
	f.Delay = delay
	return f
}
