package aftermath

import (
	"fmt"
	"slices"
	"strings"

	"github.com/onsi/gomega/types"

	"github.com/aftermath/aftermath/ledger"
)

// HaveRetrySet succeeds when a batch returned items to its queue, and every batch that did returned
// exactly these. With no ids, it succeeds when none did.
func HaveRetrySet(ids ...string) types.GomegaMatcher {
	return matchOutcome("retry "+list(ids), func(o *Outcome) (matchResult, error) {
		if len(o.stack.Mappings) == 0 {
			return matchResult{}, misuse("a retry set is part of a queue's batch, and no function here reads a queue")
		}
		sets := o.Journal.RetrySets()
		v := matchResult{len(sets) > 0 || len(ids) == 0, "no batch returned anything", ids}
		for _, set := range sets {
			v.found = "a batch returned " + list(set)
			if !sameItems(set, ids) {
				v.matched, v.items = false, differing(ids, set)
				break
			}
		}
		return v, checkItems(o.Journal, ids)
	})
}

// HaveNoLostWork succeeds when every item completed, was filtered out, or still has a copy somewhere.
func HaveNoLostWork() types.GomegaMatcher {
	return matchOutcome("have no lost work", func(o *Outcome) (matchResult, error) {
		lost := o.itemsWhere(fated(ledger.Lost))
		return matchResult{len(lost) == 0, "the run lost " + list(lost), lost}, o.checkSent()
	})
}

// HaveNoDuplicateEffects succeeds when there is no finding of the kind duplicate. An extra message that
// leaves the stack is a repeat, which AWS gives no way to rule out; HaveNoFindings refuses that too.
func HaveNoDuplicateEffects() types.GomegaMatcher {
	return matchOutcome("have no duplicate effects", func(o *Outcome) (matchResult, error) {
		duplicates := where(o.Findings, func(f ledger.Finding) bool { return f.Kind == ledger.KindDuplicate })
		items := itemsOf(duplicates)
		return matchResult{len(duplicates) == 0, "the run duplicated the effects of " + list(items), items}, o.checkSent()
	})
}

// HaveCompletedInOrder succeeds when these items all completed, in this order. Others may come between.
func HaveCompletedInOrder(ids ...string) types.GomegaMatcher {
	return matchOutcome("complete "+list(ids)+" in that order", func(o *Outcome) (matchResult, error) {
		if len(ids) == 0 {
			return matchResult{}, misuse("HaveCompletedInOrder needs the ids of the items")
		}
		order := where(o.CompletionOrder, func(id string) bool { return slices.Contains(ids, id) })
		return matchResult{slices.Equal(order, ids), "the run completed " + list(order), ids}, checkItems(o.Journal, ids)
	})
}

// HaveCompleted succeeds when exactly these items completed.
func HaveCompleted(ids ...string) types.GomegaMatcher { return haveFate(ledger.Completed, ids) }

// HaveQuarantined succeeds when exactly these items lie in a DLQ or destination, or were parked.
func HaveQuarantined(ids ...string) types.GomegaMatcher { return haveFate(ledger.Quarantined, ids) }

// HavePending succeeds when exactly these items are still waiting or being retried.
func HavePending(ids ...string) types.GomegaMatcher { return haveFate(ledger.Pending, ids) }

// HaveLost succeeds when exactly these items were lost.
func HaveLost(ids ...string) types.GomegaMatcher { return haveFate(ledger.Lost, ids) }

func haveFate(fate ledger.Fate, ids []string) types.GomegaMatcher {
	return matchOutcome(fmt.Sprintf("have %s %s", list(ids), fate), func(o *Outcome) (matchResult, error) {
		have := o.itemsWhere(fated(fate))
		found := fmt.Sprintf("the ledger has %s %s", list(have), fate)
		return matchResult{sameItems(have, ids), found, differing(ids, have)}, checkItems(o.Journal, ids)
	})
}

func fated(fate ledger.Fate) func(ledger.Line) bool {
	return func(line ledger.Line) bool { return line.Fate == fate }
}

// HaveDelivered succeeds when an item was delivered exactly that many times, over all its consumers.
func HaveDelivered(id string, times int) types.GomegaMatcher {
	return matchOutcome(fmt.Sprintf("deliver %s %d times", id, times), func(o *Outcome) (matchResult, error) {
		if err := checkItems(o.Journal, []string{id}); err != nil {
			return matchResult{}, err
		}
		n := len(o.Attempts(id))
		return matchResult{n == times, fmt.Sprintf("its deliveries came to %d", n), []string{id}}, nil
	})
}

// HaveLedger succeeds when the ledger has the counts of want, and its amounts if it has any.
func HaveLedger(want ledger.Ledger) types.GomegaMatcher {
	return matchOutcome("have the ledger "+totals(want), func(o *Outcome) (matchResult, error) {
		if want.Expected != want.Completed+want.Quarantined+want.Pending+want.Filtered+want.Lost {
			return matchResult{}, misuse("no ledger can be %s: the fates must add up to Expected", totals(want))
		}
		if want.Items != nil {
			return matchResult{}, misuse("HaveLedger compares counts and amounts, not Items")
		}
		have := o.Ledger
		if want.Amounts == nil {
			have.Amounts = nil
		}
		return matchResult{matched: totals(have) == totals(want), found: "it is " + totals(have)}, nil
	})
}

// CloseTheLedger succeeds on the outcome of Watch when the incident is over: there is no error finding,
// every well-formed item completed or was filtered out, and nothing moved within the window.
func CloseTheLedger() types.GomegaMatcher {
	return matchOutcome("close the ledger", func(o *Outcome) (matchResult, error) {
		if !o.watched {
			return matchResult{}, misuse("a ledger closes only after a stability window: pass the outcome of Watch")
		}
		open := o.itemsWhere(func(line ledger.Line) bool {
			failed := line.Fate == ledger.Lost || line.Fate == ledger.Quarantined
			return line.Fate == ledger.Pending || failed && !o.isMalformed(line.ID)
		})
		broken := where(o.Findings, isError)

		var reasons []string
		if len(open) > 0 {
			reasons = append(reasons, list(open)+" did not complete")
		}
		if len(broken) > 0 {
			reasons = append(reasons, "there is "+headlines(broken))
		}
		if len(o.moved) > 0 {
			reasons = append(reasons, list(o.moved)+" moved within the window")
		}
		if o.rowsChanged {
			reasons = append(reasons, "rows changed within the window")
		}
		if len(reasons) == 0 {
			return matchResult{matched: true, found: "it closes"}, o.checkSent()
		}
		return matchResult{false, strings.Join(reasons, ", and "), slices.Concat(open, itemsOf(broken), o.moved)}, nil
	})
}

func where[T any](all []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(all), func(v T) bool { return !keep(v) })
}
