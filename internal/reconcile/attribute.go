package reconcile

import (
	"cmp"
	"math/big"
	"slices"

	"github.com/aftermath/aftermath/ledger"
)

// slot is one entry in an item's footprint.
type slot struct {
	key    string
	leaves leafSet
	// leading is set when the entry comes before any that names the item.
	leading bool
}

// itemCalls holds an item's slots by function, operation and resource. A slot's index gives its occurrence.
type itemCalls struct {
	slots map[[3]string][]slot
}

func (f *Footprints) learnCalls() {
	f.calls, f.owners = map[string]*itemCalls{}, map[string]string{}
	for id, j := range f.alone {
		calls := &itemCalls{slots: map[[3]string][]slot{}}
		f.calls[id] = calls
		named := map[int]bool{}
		for w := range entries(j) {
			if w.Class == ledger.Telemetry {
				continue
			}
			named[w.call.Invocation] = named[w.call.Invocation] || len(f.names.In(w.Content)) > 0
			content := parse(w.Content)
			eachLeaf(content, "", func(path string, leaf any) {
				value := path + "=" + scalarText(leaf)
				if owner, seen := f.owners[value]; !seen {
					f.owners[value] = id
				} else if owner != id {
					f.owners[value] = ""
				}
			})
			address := [3]string{w.function, w.call.Operation, w.Resource}
			calls.slots[address] = append(calls.slots[address], slot{f.sortKey(w.Entry), leavesOf(content), !named[w.call.Invocation]})
		}
		// Concurrent calls arrive in any order, so arrival only orders those with one key.
		for _, slots := range calls.slots {
			slices.SortStableFunc(slots, func(a, b slot) int { return cmp.Compare(a.key, b.key) })
		}
	}
	if len(f.alone) < 2 {
		clear(f.owners)
	}
}

func (f *Footprints) sortKey(e *ledger.Entry) string {
	if e.Key != "" {
		return f.key(e)
	}
	return canonical(f.content(e))
}

// Attribution gives the entries of one invocation their items and occurrences, as the calls arrive.
type Attribution struct {
	footprints *Footprints
	names      *Names
	function   string
	batch      []string
	inBatch    map[string]bool
	lastNamed  string
	// used marks the occurrences that an item has made, by item, operation and resource.
	used map[[3]string][]bool
	// unsettled are the entries that a fault hit, which the handler or its SDK may send again.
	unsettled map[[2]string]ledger.Entry
}

// Attribute starts on an invocation. Footprints may be nil, as in a clean run.
func Attribute(f *Footprints, names *Names, function string, batch []string) *Attribution {
	return &Attribution{footprints: f, names: names, function: function, batch: batch, inBatch: setOf(batch)}
}

// Assign sets Items, Guessed and Occurrence on a call's entries.
func (a *Attribution) Assign(call *ledger.Call) {
	var anonymous []*ledger.Entry
	var named []string
	for i := range call.Entries {
		e := &call.Entries[i]
		if e.Class == ledger.Telemetry && e.Expect == "" {
			continue
		}
		if earlier, again := a.unsettled[[2]string{call.Operation, e.Resource + e.Content}]; again && a.stillOn(earlier) {
			e.Items, e.Guessed, e.Occurrence = earlier.Items, earlier.Guessed, earlier.Occurrence
			continue
		}
		if e.Items = a.namedBy(e); e.Items == nil {
			anonymous = append(anonymous, e)
			continue
		}
		a.lastNamed = e.Items[len(e.Items)-1]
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
	return len(a.batch) == 1 || len(a.names.In(earlier.Content)) > 0 ||
		a.lastNamed == "" || slices.Contains(earlier.Items, a.lastNamed)
}

// Answered notes how a call ended, so that a retry keeps the address of the call that it repeats.
func (a *Attribution) Answered(call *ledger.Call, retryable bool) {
	for _, e := range call.Entries {
		key := [2]string{call.Operation, e.Resource + e.Content}
		// A refused entry that names no item may be followed by just the same one for the next item.
		if call.Fault == "" || e.Guessed && !retryable {
			delete(a.unsettled, key)
			continue
		}
		if a.unsettled == nil {
			a.unsettled = map[[2]string]ledger.Entry{}
		}
		a.unsettled[key] = e
	}
}

// namedBy returns the items whose work id, or whose own value, the entry holds.
func (a *Attribution) namedBy(e *ledger.Entry) []string {
	named := a.names.In(e.Content + " " + e.Key + " " + e.Token)
	// A write may carry earlier ids along, as a rewritten list does.
	if here := slices.DeleteFunc(slices.Clone(named), func(id string) bool { return !a.inBatch[id] }); len(here) > 0 {
		return here
	}
	// One that is keyed on another item is background work, left over from an earlier invocation.
	if len(named) == 1 && (e.Key == "" || len(a.names.In(e.Key)) > 0) {
		return named
	}
	if len(a.batch) == 1 {
		return a.batch
	}
	if a.footprints == nil {
		return nil
	}
	var owners []string
	eachLeaf(parse(e.Content), "", func(path string, leaf any) {
		if owner := a.footprints.owners[path+"="+scalarText(leaf)]; a.inBatch[owner] && !slices.Contains(owners, owner) {
			owners = append(owners, owner)
		}
	})
	if len(owners) != 1 {
		return nil
	}
	return owners
}

// guess returns the item last named, or all. A write that footprints make before naming their item
// goes to the next item that has not made it.
func (a *Attribution) guess(operation string, e *ledger.Entry) []string {
	if a.footprints != nil && a.footprints.IsEffect(operation, e) {
		if a.footprints.tallies[a.footprints.kind(operation, e)] != nil || a.addsUpBatch(e) {
			return a.batch
		}
		for _, id := range a.batch[slices.Index(a.batch, a.lastNamed)+1:] {
			slots, used := a.slots(id, operation, e), a.used[[3]string{id, operation, e.Resource}]
			for i, s := range slots {
				if s.leading && (i >= len(used) || !used[i]) && s.key == a.footprints.sortKey(e) {
					return []string{id}
				}
			}
		}
	}
	if a.lastNamed != "" {
		return []string{a.lastNamed}
	}
	return a.batch
}

// addsUpBatch is true for an increment by the amounts of the whole batch.
func (a *Attribution) addsUpBatch(e *ledger.Entry) bool {
	if len(e.Increments) == 0 {
		return false
	}
	sum, holds := new(big.Rat), false
	for _, item := range a.footprints.items {
		if amount, ok := number(parse(item.Amount)); ok && a.inBatch[item.ID] {
			sum.Add(sum, amount)
		}
	}
	eachLeaf(parse(e.Content), "", func(_ string, leaf any) { holds = holds || scalarText(leaf) == decimal(sum) })
	return holds && sum.Sign() != 0
}

func (a *Attribution) slots(item, operation string, e *ledger.Entry) []slot {
	if a.footprints == nil || a.footprints.calls[item] == nil {
		return nil
	}
	return a.footprints.calls[item].slots[[3]string{a.function, operation, e.Resource}]
}

// occurrence is that of the footprint's most alike entry not yet made. Any other entry is numbered
// after the footprint's.
func (a *Attribution) occurrence(operation string, e *ledger.Entry) int {
	if len(e.Items) == 0 {
		return 1
	}
	if a.used == nil {
		a.used = map[[3]string][]bool{}
	}
	address := [3]string{e.Items[0], operation, e.Resource}
	slots := a.slots(e.Items[0], operation, e)
	used := a.used[address]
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
		index = free[mostAlike(e.Content, len(free), func(i int) leafSet { return slots[free[i]].leaves })]
		used[index] = true
	} else {
		used = append(used, true)
	}
	a.used[address] = used
	return index + 1
}
