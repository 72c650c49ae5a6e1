package drill

import (
	"cmp"
	"slices"

	"github.com/aftermath/aftermath/internal/engine"
	"github.com/aftermath/aftermath/internal/reconcile"
	"github.com/aftermath/aftermath/ledger"
)

// tally is the running ledger. It reads only what is new in the journal, so it can be kept each
// minute, but it takes an acknowledgement for a completion. Only reconciliation can close a drill.
type tally struct {
	trails map[string]*trail
	// events and invocations count those that have been read, and running holds any that had not ended.
	events, invocations int
	running             []int
	// reconciled holds the items that the last reconciliation found lost or completed.
	reconciled map[string]ledger.Line
}

type trail struct {
	// tries, acknowledged and dropped are by function. The last two hold the latest Seq.
	tries, acknowledged, dropped map[string]int
	unmatched                    bool
	// captured is the item's first way into quarantine, and firstRun the Seq of its first invocation, by function.
	captured *ledger.Event
	firstRun map[string]int
}

// capturedUntried returns the event that quarantined the item, if its consumer had never run on it.
func (t *trail) capturedUntried() *ledger.Event {
	if t.captured == nil {
		return nil
	}
	if seq, ran := t.firstRun[t.captured.Function]; ran && seq < t.captured.Seq {
		return nil
	}
	return t.captured
}

func (t *tally) of(item string) *trail {
	if t.trails[item] == nil {
		if t.trails == nil {
			t.trails = map[string]*trail{}
		}
		t.trails[item] = &trail{
			tries: map[string]int{}, acknowledged: map[string]int{}, dropped: map[string]int{}, firstRun: map[string]int{},
		}
	}
	return t.trails[item]
}

func (t *tally) read(j *ledger.Journal) {
	for _, e := range j.Events[t.events:] {
		for _, item := range e.Items {
			switch e.Kind {
			case ledger.Dropped, ledger.CaptureFailed:
				t.of(item).dropped[e.Function] = e.Seq
			case ledger.Captured:
				t.of(item).captured = cmp.Or(t.of(item).captured, &e)
			case ledger.Unmatched:
				t.of(item).unmatched = true
			}
		}
	}
	t.events = len(j.Events)
	for ; t.invocations < len(j.Invocations); t.invocations++ {
		t.running = append(t.running, t.invocations)
	}
	t.running = slices.DeleteFunc(t.running, func(i int) bool {
		inv := &j.Invocations[i]
		if inv.EndSeq == 0 {
			return false
		}
		for _, a := range inv.Attempts {
			for _, item := range a.Items {
				trail := t.of(item)
				if inv.Ending != ledger.Throttled {
					trail.firstRun[inv.Function] = cmp.Or(trail.firstRun[inv.Function], inv.Seq)
				}
				if trail.tries[inv.Function]++; !a.Returned {
					trail.acknowledged[inv.Function], trail.acknowledged[""] = inv.EndSeq, inv.EndSeq
				}
			}
		}
		return true
	})
}

// fate is for an item of which the transport holds no copy.
func (t *trail) fate() ledger.Fate {
	for function, seq := range t.dropped {
		if t.acknowledged[function] < seq {
			return ledger.Lost
		}
	}
	switch {
	case len(t.acknowledged) > 0:
		return ledger.Completed
	case t.unmatched && len(t.tries) == 0:
		return ledger.Filtered
	}
	return ledger.Lost
}

// lines returns each item's fate as of the last read.
func (t *tally) lines(j *ledger.Journal, seen []engine.Sighting) []ledger.Line {
	held := map[string]*ledger.Copy{}
	for i, s := range seen {
		for _, item := range s.Items {
			if held[item] == nil || !s.Quarantined {
				held[item] = &seen[i].Copy
			}
		}
	}
	lines := make([]ledger.Line, len(j.Items))
	for i, item := range j.Items {
		trail, line := t.of(item.ID), ledger.Line{ID: item.ID, Amount: item.Amount}
		for _, tries := range trail.tries {
			line.Attempts, line.Repeated = line.Attempts+tries, line.Repeated || tries > 1
		}
		judged, known := t.reconciled[item.ID]
		switch c := held[item.ID]; {
		case c == nil && known && judged.Attempts == line.Attempts:
			line.Fate = judged.Fate
		case c == nil:
			line.Fate = trail.fate()
		case c.Quarantined:
			line.Fate, line.Place = ledger.Quarantined, c.Place
		default:
			line.Fate, line.Place = ledger.Pending, c.Place
		}
		lines[i] = line
	}
	return lines
}

// correct makes the running ledger agree with a reconciled one, for each item until it is delivered again.
func (t *tally) correct(j *ledger.Journal, running, reconciled []ledger.Line) {
	t.reconciled = map[string]ledger.Line{}
	for i, line := range running {
		if fate := reconciled[i].Fate; !j.Items[i].Malformed && (fate == ledger.Lost || fate == ledger.Completed) {
			line.Fate = fate
			t.reconciled[line.ID] = line
		}
	}
}

// total adds up lines, and their amounts.
func total(lines []ledger.Line) ledger.Ledger {
	return reconcile.AsOf(ledger.Ledger{Items: lines}, ledger.Inventory{}, nil)
}
