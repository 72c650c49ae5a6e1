package engine

import (
	"slices"

	"github.com/aftermath/aftermath/ledger"
)

// toldItems is how many items of a clean run keep their whole story.
const toldItems = 100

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
