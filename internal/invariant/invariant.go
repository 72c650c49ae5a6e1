// Package invariant holds the end of a run against the team's own rules, written in CEL or in Go. It reads
// journals only.
package invariant

import (
	"fmt"
	"slices"

	"github.com/aftermath/aftermath/ledger"
)

// Rule is a compiled invariant.
type Rule struct {
	Name string
	// Site is where it is written, if that is known.
	Site ledger.Site
	// InGo is set for a rule that only its suite can check.
	InGo bool
	// Check returns nil when the rule holds, and an error when it cannot tell. Runs call it side by side.
	Check func(*End) (*Breach, error)
}

// Breach is how a rule is broken.
type Breach struct {
	// Detail is the expression that is false, or the assertion that failed.
	Detail string
	// Rows, Writes and Items are those that break it, where the rule's form tells.
	Rows   []*Row
	Writes []*Write
	Items  []string
	// Tables are those that the rule reads. Nil stands for all.
	Tables []string
}

// Clean gives the ends of runs with no fault. They are asked for only once a rule is broken.
type Clean struct {
	// Same is of the run's own items.
	Same func() (*End, error)
	// Whole is of all the items, when the run has only some. It may be nil.
	Whole func() (*End, error)
}

// Judge returns the run's result with a finding for each broken rule, and a doubt for each that cannot tell.
func Judge(rules []Rule, end *End, clean Clean) (ledger.Result, error) {
	result := end.Result
	result.Findings, result.Doubts, result.Notes = slices.Clip(result.Findings), slices.Clip(result.Doubts), slices.Clip(result.Notes)
	for _, rule := range rules {
		breach, unknown := rule.Check(end)
		if breach == nil && unknown == nil {
			continue
		}
		same, err := clean.Same()
		if err != nil {
			return result, err
		}
		holdsClean := rule.holds(same)
		if !holdsClean && clean.Whole != nil {
			whole, err := clean.Whole()
			if err != nil {
				return result, err
			}
			// Such a rule is broken by what was left out, so it says nothing of the faults.
			if rule.holds(whole) {
				result.Notes = append(result.Notes,
					fmt.Sprintf("The invariant %q holds only when all the items are sent, so runs of fewer do not check it.", rule.Name))
				continue
			}
		}
		if unknown != nil {
			result.Doubts = append(result.Doubts, fmt.Sprintf("the invariant %q could not be checked: %v", rule.Name, unknown))
			continue
		}
		result.Findings = append(result.Findings, rule.finding(breach, end, same, holdsClean))
	}
	return result, nil
}

func (r Rule) holds(end *End) bool {
	breach, err := r.Check(end)
	return breach == nil && err == nil
}
