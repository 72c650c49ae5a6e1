package gate

import (
	"fmt"
	"slices"

	"github.com/aftermath/aftermath/internal/engine"
)

// A fault at one entry of a transaction fails the whole call, so the sweep need not run it again for each other entry.

// leaders gives, for each probe, the index of the first one that has the same faults and is aimed at the same request.
func leaders(probes []probe) []int {
	type aim struct {
		request         int
		kind, item, way string
	}
	first, leader := map[aim]int{}, make([]int, len(probes))
	for i, p := range probes {
		at := aim{p.request, p.fault.Kind, p.item(), fmt.Sprint(p.way.faults, p.way.items)}
		if _, known := first[at]; !known {
			first[at] = i
		}
		leader[i] = first[at]
	}
	return leader
}

// wouldRepeat is true when p matches just the requests that the leader did in its run, so that it would give that run
// again. It is false when the handler went on to write one entry without the other, or the API fails entries singly.
func (p probe) wouldRepeat(leader probe, sites []engine.Site) bool {
	own := p.requestsIn(sites)
	singly := func(s engine.Site) bool { return s.FailsSingly && slices.Contains(own, s.Request) }
	return len(own) > 0 && slices.Equal(own, leader.requestsIn(sites)) && !slices.ContainsFunc(sites, singly)
}

func (p probe) requestsIn(sites []engine.Site) (requests []int) {
	for _, site := range sites {
		if callAt(site) == p.callName && slices.Contains(site.Entry.Items, p.item()) {
			requests = append(requests, site.Request)
		}
	}
	return slices.Compact(requests)
}
