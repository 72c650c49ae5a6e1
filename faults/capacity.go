package faults

import (
	"errors"
	"time"
)

var capacity = Define("capacity", Behaviour{
	Story: "the dependency was degraded", Rarity: 4,
	OnCall: func(f Fault, c Call) Reaction {
		if c.Waiting >= f.Size {
			return Reaction{Answer: Throttled}
		}
		return Reaction{Delay: f.Delay}
	},
	Check: func(f Fault) error {
		if f.Size == 0 || f.Delay == 0 {
			return errors.New("needs a size and a delay")
		}
		return nil
	},
})

// Capacity degrades a resource: it serves so many calls at once, each taking delay, and throttles the rest.
func Capacity(resource string, calls int, delay time.Duration) Fault {
	f := capacity.On("", resource)
	f.Size, f.Delay = calls, delay
	return f
}
