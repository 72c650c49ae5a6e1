package reconcile

import (
	"math/big"
	"slices"

	"github.com/aftermath/aftermath/internal/names"
	"github.com/aftermath/aftermath/internal/reconcile/document"
	"github.com/aftermath/aftermath/ledger"
	"github.com/aftermath/aftermath/stack"
)

// Attribution gives the entries of one invocation their items and occurrences, as the calls arrive.
type Attribution struct {
	// model is nil in a clean run.
	model    *Model
	names    *names.Index
	sent     func(id string) stack.Item
	function string
	batch    []string
	inBatch  map[string]bool
	// entities holds the steps in the batch.
	entities [][]stack.Item
	// current is the item that the handler seems to be on. named is set once a call has named it.
	current string
	named   bool
	// failed holds the items whose last call a fault kept from its service.
	failed map[string]bool
	// used marks the occurrences that each item has made.
	used map[itemEffect][]bool
	// unsettled are the entries that a fault hit, which the handler or its SDK may send again.
	unsettled map[request]ledger.Entry
}

type request struct{ operation, resource, content string }

// Attribute starts on an invocation. The model may be nil, as in a clean run.
func Attribute(m *Model, index *names.Index, sent func(id string) stack.Item, function string, batch []string) *Attribution {
	var steps []stack.Item
	for _, id := range batch {
		if item := sent(id); item.Step > 0 {
			steps = appendNew(steps, item)
		}
	}
	return &Attribution{
		model: m, names: index, sent: sent, function: function, batch: batch, inBatch: setOf(batch), entities: byEntity(steps),
		failed: map[string]bool{}, used: map[itemEffect][]bool{}, unsettled: map[request]ledger.Entry{},
	}
}

// Assign sets Items, Guessed and Occurrence on a call's entries. firstTry is set when an SDK says that it is no retry.
func (a *Attribution) Assign(call *ledger.Call, firstTry bool) {
	var anonymous []*ledger.Entry
	var named []string
	for i := range call.Entries {
		e := &call.Entries[i]
		if e.Class == ledger.Telemetry && e.Expect == "" {
			continue
		}
		earlier, again := a.unsettled[request{call.Operation, e.Resource, e.Content}]
		if again && a.stillOn(earlier) && (!firstTry || !earlier.Guessed) {
			e.Items, e.Guessed, e.Occurrence = earlier.Items, earlier.Guessed, earlier.Occurrence
			continue
		}
		if e.Items, e.Guessed = a.stepsNamedBy(call.Operation, e); e.Items == nil {
			e.Items = a.namedBy(e)
		}
		if e.Items == nil {
			anonymous = append(anonymous, e)
			continue
		}
		a.current, a.named = e.Items[len(e.Items)-1], true
		named = append(named, e.Items...)
		e.Occurrence = a.occurrence(call.Operation, e)
	}
	slices.Sort(named)
	named = slices.Compact(named)
	for _, e := range anonymous {
		e.Items, e.Guessed = named, len(named) != 1
		if named == nil {
			e.Items = a.guess(call.Operation, e)
		}
		e.Occurrence = a.occurrence(call.Operation, e)
	}
}

// stillOn is false when a nameless entry only looks like a retry, and the handler has gone on to another item.
func (a *Attribution) stillOn(earlier ledger.Entry) bool {
	return len(a.batch) == 1 || !earlier.Guessed && a.names.In(earlier.Content) != nil ||
		a.current == "" || slices.Contains(earlier.Items, a.current)
}

// Answered notes how a call ended, so that a retry keeps the address of the call that it repeats.
func (a *Attribution) Answered(call *ledger.Call, retryable bool) {
	for _, e := range call.Entries {
		for _, id := range e.Items {
			a.failed[id] = e.Outcome == ledger.Faulted
		}
		// A refused entry that names no item may be followed by just the same one for the next item.
		if key := (request{call.Operation, e.Resource, e.Content}); call.Fault == "" || e.Guessed && !retryable {
			delete(a.unsettled, key)
		} else {
			a.unsettled[key] = e
		}
	}
}

// naming is the text in which an entry may name its item.
func naming(e *ledger.Entry) string { return e.Content + " " + e.Key + " " + e.Token }

// namedBy returns the items whose work id, or whose own value, the entry holds.
func (a *Attribution) namedBy(e *ledger.Entry) []string {
	named := a.names.In(naming(e))
	// A write may carry earlier ids along, as a rewritten list does.
	if here := filter(named, func(id string) bool { return a.inBatch[id] }); here != nil {
		return here
	}
	// One that is keyed on another item is background work, left over from an earlier invocation.
	if len(named) == 1 && (e.Key == "" || a.names.In(e.Key) != nil) {
		return named
	}
	if len(a.batch) == 1 {
		return a.batch
	}
	if a.model == nil {
		return nil
	}
	var owners []string
	for value := range document.LeavesOf(document.Parse(e.Content)) {
		if owner := a.model.owners[value]; a.inBatch[owner] {
			owners = appendNew(owners, owner)
		}
	}
	if len(owners) != 1 {
		return nil
	}
	return owners
}

// guess gives an entry that names no item to the first that is due to make it, else to the current one, else to all.
func (a *Attribution) guess(operation string, e *ledger.Entry) []string {
	if m := a.model; m != nil {
		isEffect := m.IsEffect(operation, e)
		if isEffect && (m.isTally(m.identify(operation, e).kind) || a.addsUpBatch(e)) {
			return a.batch
		}
		of := effect{a.function, operation, e.Resource}
		if how := m.habits[of]; isEffect || how != forTheBatch {
			if id := a.dueToMake(of, m.slotKey(e), how); id != "" {
				a.current, a.named = id, a.named && id == a.current
				return []string{id}
			}
		}
	}
	if a.current != "" {
		return []string{a.current}
	}
	return a.batch
}

func (a *Attribution) dueToMake(of effect, key string, how habit) string {
	from := 0
	if how != inARow {
		if from = max(slices.Index(a.batch, a.current), 0); a.named {
			from = slices.Index(a.batch, a.current) + 1
		}
	}
	for _, id := range a.batch[from:] {
		used := a.used[itemEffect{id, of}]
		for i, s := range a.model.slots[itemEffect{id, of}] {
			inReach := how == inARow && !a.failed[id] || how != inARow && s.leading
			if inReach && (i >= len(used) || !used[i]) && s.key == key {
				return id
			}
		}
	}
	return ""
}

// addsUpBatch is true for an increment by the amounts of the whole batch.
func (a *Attribution) addsUpBatch(e *ledger.Entry) bool {
	if len(e.Increments) == 0 {
		return false
	}
	sum, holds := new(big.Rat), false
	for _, item := range a.model.items {
		if amount, ok := document.Number(document.Parse(item.Amount)); ok && a.inBatch[item.ID] {
			sum.Add(sum, amount)
		}
	}
	document.EachLeaf(document.Parse(e.Content), "", func(_ document.Path, leaf any) {
		holds = holds || document.ScalarText(leaf) == document.Decimal(sum)
	})
	return holds && sum.Sign() != 0
}

// occurrence is that of the footprint's most alike entry not yet made. Any other entry is numbered
// after the footprint's.
func (a *Attribution) occurrence(operation string, e *ledger.Entry) int {
	if len(e.Items) == 0 {
		return 1
	}
	at := itemEffect{e.Items[0], effect{a.function, operation, e.Resource}}
	var slots []slot
	if a.model != nil {
		slots = a.model.slots[at]
	}
	used := a.used[at]
	if used == nil {
		used = make([]bool, len(slots))
	}
	var free []int
	for i := range slots {
		if !used[i] {
			free = append(free, i)
		}
	}
	index := len(used)
	if len(free) > 0 {
		index = free[document.MostAlike(e.Content, free, func(i int) document.Leaves { return slots[i].leaves })]
		used[index] = true
	} else {
		used = append(used, true)
	}
	a.used[at] = used
	return index + 1
}
