package engine

import (
	"os"
	"runtime/debug"
	"slices"
	"sync"

	"github.com/aftermath/aftermath/ledger"
)

const (
	// toldItems is how many items of a clean run keep their whole story.
	toldItems = 100
	// manyItems is where a run's journal becomes most of the heap.
	manyItems = 20_000
	// tightGC is the collector's headroom then, in percent. The usual 100 would double the memory.
	tightGC = 25
)

// mark is a place in a journal.
type mark struct{ invocations, calls, events int }

func (r *Run) mark() mark {
	return mark{len(r.journal.Invocations), len(r.journal.Calls), len(r.journal.Events)}
}

// abridge cuts a clean run's journal, from a mark on, down to what the judge reads: the writes, who
// made them, and whatever went wrong. The stack must be at rest.
func (r *Run) abridge(from mark) {
	j := &r.journal
	clear(r.tries)
	j.Events = j.Events[:from.events+len(slices.DeleteFunc(j.Events[from.events:], func(e ledger.Event) bool { return e.Kind == ledger.Sent }))]
	for i := range j.Calls[from.calls:] {
		call := &j.Calls[from.calls+i]
		for e := range call.Entries {
			if entry := &call.Entries[e]; entry.Class == ledger.State && entry.Expect == "" && entry.Outcome == ledger.Landed {
				entry.Content, entry.Token = entry.After, ""
			}
		}
	}
	// A lone success needs no record of its own. With more, the judge follows messages between them.
	own := j.Invocations[from.invocations:]
	if len(own) != 1 || own[0].Ending != ledger.Succeeded || own[0].Attempts[0].Returned {
		return
	}
	like := slices.IndexFunc(j.Invocations[:min(from.invocations, toldItems)], func(inv ledger.Invocation) bool { return inv.Function == own[0].Function })
	if like < 0 {
		return
	}
	for i := range j.Calls[from.calls:] {
		j.Calls[from.calls+i].Invocation = like
	}
	j.Invocations = slices.Delete(j.Invocations, from.invocations, len(j.Invocations))
}

// collector is shared by all large runs, since its setting belongs to the whole process.
var collector struct {
	sync.Mutex
	runs, usual int
}

// tightenGC trades some time for memory until it is released, unless the user has set GOGC.
func tightenGC() (release func()) {
	if os.Getenv("GOGC") != "" {
		return func() {}
	}
	collector.Lock()
	defer collector.Unlock()
	if collector.runs++; collector.runs == 1 {
		collector.usual = debug.SetGCPercent(tightGC)
	}
	return func() {
		collector.Lock()
		defer collector.Unlock()
		if collector.runs--; collector.runs == 0 {
			debug.SetGCPercent(collector.usual)
		}
	}
}
