package gate

import (
	"fmt"
	"sync"
)

// progress counts the runs of a gate. The total grows, since some runs are aimed by what others showed.
type progress struct {
	mu            sync.Mutex
	tell          func(string)
	phase         string
	done, planned int
}

// begin names what the runs from now on are for.
func (p *progress) begin(phase string) {
	p.change(func() { p.phase = phase })
}

func (p *progress) plan(runs int) { p.change(func() { p.planned += runs }) }

func (p *progress) finishOne() { p.change(func() { p.done++ }) }

func (p *progress) change(apply func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	apply()
	switch {
	case p.tell == nil:
	case p.done == p.planned:
		p.tell(p.phase)
	default:
		p.tell(fmt.Sprintf("%s: %d of %d runs", p.phase, p.done, p.planned))
	}
}
