package backend

import (
	"sync/atomic"
	"time"
)

// Clock is a run's virtual time. It only moves forward, and is safe to read from any goroutine.
type Clock struct {
	nanos atomic.Int64
}

// NewClock returns a clock that stands at start.
func NewClock(start time.Time) *Clock {
	c := &Clock{}
	c.nanos.Store(start.UnixNano())
	return c
}

// Now returns the virtual time, in UTC.
func (c *Clock) Now() time.Time { return time.Unix(0, c.nanos.Load()).UTC() }

// AdvanceTo moves the clock to t, unless it is there or later already.
func (c *Clock) AdvanceTo(t time.Time) {
	if t.After(c.Now()) {
		c.nanos.Store(t.UnixNano())
	}
}

// Sooner returns the earlier of two times, taking the zero time for never.
func Sooner(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}
