package engine

import (
	"slices"
	"strings"
	"time"

	"github.com/aftermath/aftermath/faults"
	"github.com/aftermath/aftermath/internal/tap"
	"github.com/aftermath/aftermath/internal/wildcard"
	"github.com/aftermath/aftermath/ledger"
)

// strike is a fault hitting an item. One that names no item hits the whole invocation.
type strike struct {
	fault *injection
	item  string
}

// ruling is what the faults have decided for one call.
type ruling struct {
	answer faults.Answer
	// by gave the answer, for the entries at these indexes.
	by        []*injection
	entries   []int
	delay     time.Duration
	delayedBy []*injection
}

// ruleOn asks each active fault about each entry that it is aimed at. Delays add up. The first
// answer stands, and other faults with the same answer add their entries to it.
func (in *injector) ruleOn(inv *invocation, call *tap.Call) ruling {
	var v ruling
	in.aims.survey(inv, call)
	for _, f := range in.injected {
		if !f.active() || f.behaviour.OnCall == nil || !f.covers(inv.Function) || !matches(f.Operation, call.Operation) {
			continue
		}
		f.busyUntil = slices.DeleteFunc(f.busyUntil, func(t time.Time) bool { return !t.After(in.Now()) })
		for i := range call.Entries {
			s, aimed := f.aimedAt(inv, &call.Entries[i])
			if !aimed || f.exhausted() && (!f.behaviour.PerAttempt || !inv.struck[s]) {
				continue
			}
			seen := in.aims.describe(call, i)
			seen.Struck, seen.Waiting = inv.struck[s], len(f.busyUntil)
			reaction := f.behaviour.OnCall(f.Fault, seen)
			again := slices.Contains(v.by, f) || slices.Contains(v.delayedBy, f)
			if !v.add(f, reaction, i) {
				continue
			}
			if f.behaviour.PerAttempt && !inv.struck[s] || !f.behaviour.PerAttempt && !again {
				f.fired++
			}
			if inv.struck == nil {
				inv.struck = map[strike]bool{}
			}
			inv.struck[s] = true
		}
	}
	if all := append(slices.Clip(v.by), v.delayedBy...); len(all) > 0 {
		call.Fault = all[0].Kind
		// A refusal is not retried, so a handler that then runs out of time has only itself to blame.
		if v.answer != faults.Refused && v.answer != faults.Hung {
			inv.slowedBy = all[0]
		}
	}
	return v
}

// add reports whether the reaction takes effect.
func (v *ruling) add(f *injection, reaction faults.Reaction, entry int) bool {
	took := false
	if reaction.Delay > 0 && !slices.Contains(v.delayedBy, f) {
		v.delay, v.delayedBy, took = v.delay+reaction.Delay, append(v.delayedBy, f), true
	}
	if reaction.Answer == faults.Usual || v.answer != faults.Usual && v.answer != reaction.Answer {
		return took
	}
	v.answer = reaction.Answer
	if !slices.Contains(v.by, f) {
		v.by = append(v.by, f)
	}
	if !slices.Contains(v.entries, entry) {
		v.entries = append(v.entries, entry)
	}
	return true
}

func (f *injection) aimedAt(inv *invocation, e *ledger.Entry) (strike, bool) {
	// Telemetry is left alone, unless the fault names the URL of a third party's intake.
	spared := e.Class == ledger.Telemetry && !strings.Contains(f.Resource, "://")
	if spared || !matches(f.Resource, e.Resource) || f.Occurrence != 0 && f.Occurrence != e.Occurrence {
		return strike{}, false
	}
	if len(f.Items) == 0 && f.Attempt == 0 {
		return strike{fault: f}, true
	}
	for _, id := range e.Items {
		if f.aimedAtItem(inv, id) {
			return strike{f, id}, true
		}
	}
	return strike{}, false
}

func (f *injection) aimedAtItem(inv *invocation, item string) bool {
	return (len(f.Items) == 0 || slices.Contains(f.Items, item)) && (f.Attempt == 0 || f.Attempt == inv.attempts[item])
}

// matches takes an empty pattern for anything.
func matches(pattern, text string) bool { return pattern == "" || wildcard.Match(pattern, text) }

// recordHits says which items a faulted call touched: those of the entries that failed singly, else
// of the whole call, or every item of an invocation that ends here.
func (r *recorder) recordHits(inv *invocation, call *tap.Call, v ruling) {
	if call.Fault == "" {
		return
	}
	var items []string
	singly := call.Status < 300 && (v.answer == faults.Refused || v.answer == faults.EntryFailed)
	for i, e := range call.Entries {
		if !singly || slices.Contains(v.entries, i) {
			items = append(items, e.Items...)
		}
	}
	if v.answer == faults.KilledBefore || v.answer == faults.KilledAfter || v.answer == faults.Hung {
		items = append(items, inv.items...)
	}
	slices.Sort(items)
	items = slices.Compact(items)
	for _, f := range append(slices.Clip(v.by), v.delayedBy...) {
		r.hit(f.Fault, inv.Function, items)
	}
}
