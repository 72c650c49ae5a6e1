package bench

import (
	"errors"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

// cost is what something took, with all the processes that it started.
type cost struct{ cpu, wall time.Duration }

func (c *cost) add(more cost) { c.cpu, c.wall = c.cpu+more.cpu, c.wall+more.wall }

// measure needs do to end every process that it starts. A handler that is killed with its parent is counted too,
// since this process adopts it.
func measure(b *testing.B, do func()) cost {
	if err := unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0); err != nil {
		b.Fatal(err)
	}
	before, began := cpuSoFar(), time.Now()
	do()
	wall := time.Since(began)
	for {
		if _, err := unix.Wait4(-1, nil, 0, nil); errors.Is(err, unix.ECHILD) {
			return cost{cpuSoFar() - before, wall}
		}
	}
}

func cpuSoFar() (total time.Duration) {
	for _, who := range []int{unix.RUSAGE_SELF, unix.RUSAGE_CHILDREN} {
		var usage unix.Rusage
		_ = unix.Getrusage(who, &usage) // It fails only for another who.
		total += time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	return total
}
