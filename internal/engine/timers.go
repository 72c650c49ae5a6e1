package engine

import (
	"context"
	"slices"
	"time"
)

type timer struct {
	at   time.Time
	fire func(context.Context) error
	// survivesHealing is false for the start or end of a fault.
	survivesHealing bool
}

// timers holds the soonest first.
type timers []timer

func (all *timers) add(t timer) {
	i := slices.IndexFunc(*all, func(other timer) bool { return other.at.After(t.at) })
	if i < 0 {
		i = len(*all)
	}
	*all = slices.Insert(*all, i, t)
}

// next is zero when there is no timer.
func (all *timers) next() time.Time {
	if len(*all) == 0 {
		return time.Time{}
	}
	return (*all)[0].at
}

func (all *timers) dueBy(t time.Time) bool { return len(*all) > 0 && !all.next().After(t) }

func (all *timers) pop() timer {
	first := (*all)[0]
	*all = (*all)[1:]
	return first
}
