package reconcile

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/aftermath/aftermath/internal/reconcile/document"
	"github.com/aftermath/aftermath/ledger"
	"github.com/aftermath/aftermath/stack"
)

// Variant is a way to make a clean run. Each differs from Plain in one thing, so what it changes comes from that.
type Variant string

// The variants. All but Batched deliver one item for each invocation, in the order given.
const (
	Plain Variant = "plain"
	// Thawed lets frozen processes run on afterwards, and records their calls as late.
	Thawed Variant = "thawed"
	// FarDate and NearDate use other dates, ids, random numbers and call durations.
	FarDate  Variant = "far-date"
	NearDate Variant = "near-date"
	// Reseeded uses other ids and random numbers, at the same times.
	Reseeded Variant = "reseeded"
	// Recounted tells the handler that each message is on its second receive.
	Recounted Variant = "recounted"
	// Batched sends the items together.
	Batched Variant = "batched"
	// Cold starts a process for each invocation.
	Cold Variant = "cold"
	// Reordered writes each item's JSON keys in another order.
	Reordered Variant = "reordered"
	// Evening starts just before midnight.
	Evening Variant = "evening"
)

// CleanRuns gives the journal of a run without faults. It is called from several goroutines.
type CleanRuns func(items []stack.Item, v Variant) (*ledger.Journal, error)

// ErrNoSuchRun is what CleanRuns returns for a run that it cannot make, or that was not saved.
var ErrNoSuchRun = errors.New("a clean run that it needs was not saved")

// ifPossible is for a run that only settles a suspicion. It gives nil when there is none.
func (clean CleanRuns) ifPossible(items []stack.Item, v Variant) (*ledger.Journal, error) {
	j, err := clean(items, v)
	if errors.Is(err, ErrNoSuchRun) {
		return nil, nil
	}
	return j, err
}

// RunName identifies a clean run.
func RunName(items []stack.Item, v Variant) string {
	sum := sha256.New()
	for _, item := range items {
		texts := []string{item.ID, item.To, item.Body, item.Group, item.Version, item.Amount}
		fmt.Fprintf(sum, "%q %t %d\n", texts, item.Malformed, item.Sample)
	}
	return fmt.Sprintf("%s-%x", v, sum.Sum(nil)[:12])
}

// inVersionOrder sorts each group's items by step or version, within the places that the group holds.
func inVersionOrder(items []stack.Item) []stack.Item {
	groups := map[string][]stack.Item{}
	for _, item := range items {
		if item.Version != "" || item.Step > 0 {
			groups[item.Group] = append(groups[item.Group], item)
		}
	}
	for _, group := range groups {
		slices.SortStableFunc(group, func(a, b stack.Item) int { return cmp.Or(a.Step-b.Step, compareVersions(a.Version, b.Version)) })
	}
	sorted := slices.Clone(items)
	for i, item := range items {
		if item.Version != "" || item.Step > 0 {
			sorted[i], groups[item.Group] = groups[item.Group][0], groups[item.Group][1:]
		}
	}
	return sorted
}

// compareVersions orders numbers by value, and anything else, such as a timestamp, as text.
func compareVersions(a, b string) int {
	if by := document.Movement(document.Parse(b), document.Parse(a)); by != nil {
		return by.Sign()
	}
	return strings.Compare(a, b)
}

func wellFormed(items []stack.Item) []stack.Item {
	return filter(items, func(item stack.Item) bool { return !item.Malformed })
}
