package reconcile

import (
	"fmt"
	"slices"
	"strings"

	"github.com/aftermath/aftermath/internal/wildcard"
	"github.com/aftermath/aftermath/ledger"
	"github.com/aftermath/aftermath/stack"
)

// Unmet gives a finding for each of the rules that asks for a write which none of the runs makes. They must be the clean
// runs of all the app's work, since a rule may be meant for any of it.
func Unmet(rules []stack.EffectRule, runs []*ledger.Journal) []ledger.Finding {
	var functions, made []string
	for _, j := range runs {
		for _, inv := range j.Invocations {
			functions = appendNew(functions, inv.Function)
		}
		for e := range entries(j) {
			// An entry names only the first rule that matched it, and in an older journal none.
			made = appendNew(appendNew(appendNew(made, e.Rule), e.effect().String()), e.call.Operation)
			if e.Expect != "" && e.Rule == "" {
				return nil
			}
		}
	}
	var all []ledger.Finding
	for _, rule := range rules {
		match := strings.Join(strings.Fields(rule.Match), " ")
		if rule.Expect == stack.Ignore || slices.ContainsFunc(made, func(one string) bool { return one == rule.Match || wildcard.Match(match, one) }) {
			continue
		}
		f := ledger.Finding{
			Kind: ledger.KindLost, Severity: ledger.Error, Items: []string{},
			Summary: fmt.Sprintf("the config expects %s (%s), and with no fault injected it never happens", match, rule.Expect),
			Fix:     "Find what keeps the handler from that write, such as a guard that two steps share. If no sample should cause it, remove the rule.",
		}
		if f.Operation, f.Resource, _ = strings.Cut(match, " "); len(functions) == 1 {
			f.Function = functions[0]
		}
		f.Cause = Cause(f.Function, "never made "+match)
		all = append(all, f.Identify())
	}
	return all
}
