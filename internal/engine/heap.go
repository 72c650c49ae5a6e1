package engine

import (
	"os"
	"runtime/debug"
	"runtime/metrics"
	"sync"
	"time"
)

const (
	// manyItems is where a run's journal becomes most of the heap.
	manyItems = 20_000
	// heapBudget leaves a process of 1 GiB room for what is not heap.
	heapBudget = 800 << 20
	// Below leastHeadroom, in percent, the collector would take most of the time.
	leastHeadroom, usualHeadroom = 25, 100
)

// collector is shared by all large runs, since its setting belongs to the whole process.
var collector struct {
	sync.Mutex
	runs int
	stop chan struct{}
}

// tightenGC trades time for memory as the heap nears its budget, until it is released. A memory limit
// would do the same, but would stall a run that really needs more. The user's GOGC wins.
func tightenGC() (release func()) {
	if os.Getenv("GOGC") != "" {
		return func() {}
	}
	collector.Lock()
	defer collector.Unlock()
	if collector.runs++; collector.runs == 1 {
		collector.stop = make(chan struct{})
		go steerGC(collector.stop)
	}
	return func() {
		collector.Lock()
		defer collector.Unlock()
		if collector.runs--; collector.runs == 0 {
			collector.stop <- struct{}{}
			<-collector.stop
		}
	}
}

// steerGC closes stop once it has been told to, and has put the setting back.
func steerGC(stop chan struct{}) {
	defer close(stop)
	defer debug.SetGCPercent(debug.SetGCPercent(usualHeadroom))
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	for tick := time.Tick(100 * time.Millisecond); ; {
		select {
		case <-stop:
			return
		case <-tick:
			metrics.Read(live)
			debug.SetGCPercent(headroom(int64(live[0].Value.Uint64())))
		}
	}
}

func headroom(live int64) int {
	return int(min(max(100*(heapBudget-live)/max(live, 1), leastHeadroom), usualHeadroom))
}
