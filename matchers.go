package aftermath

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/onsi/gomega/types"

	"github.com/aftermath/aftermath/ledger"
	"github.com/aftermath/aftermath/reports"
)

// Hold succeeds when no guarantee is broken: there is no error finding, apart from those of a search
// that the app accepts. Like the other matchers of findings, it takes an outcome, or what Search or
// Lint returns.
func Hold() types.GomegaMatcher {
	return haveNone("hold", func(all findings, f ledger.Finding) bool { return isError(f) && !all.accepts(f) })
}

// HaveNoFindings is Hold, and refuses warnings and accepted findings too.
func HaveNoFindings() types.GomegaMatcher {
	return haveNone("have no findings", func(findings, ledger.Finding) bool { return true })
}

func haveNone(expectation string, counts func(findings, ledger.Finding) bool) types.GomegaMatcher {
	return matcher[findings]{expectation, asFindings, func(all findings) (matchResult, error) {
		found := where(all.list, func(f ledger.Finding) bool { return counts(all, f) })
		if len(found) == 0 {
			return matchResult{true, "no finding stands against that", nil}, all.undecided()
		}
		return matchResult{false, "there is " + headlines(found), itemsOf(found)}, nil
	}}
}

var kinds = []ledger.Kind{
	ledger.KindLost, ledger.KindDuplicate, ledger.KindRepeat, ledger.KindOrder, ledger.KindDiverged,
	ledger.KindRetrySet, ledger.KindCollateral, ledger.KindSnowball, ledger.KindCapture, ledger.KindConfig,
	ledger.KindInvariant,
}

// HaveFinding succeeds when there is a finding of that kind, of any severity, and the findings of that
// kind name at least these items.
func HaveFinding(kind ledger.Kind, ids ...string) types.GomegaMatcher {
	return haveFinding(kind, "", ids)
}

// HaveWarning is HaveFinding for findings that do not fail the gate.
func HaveWarning(kind ledger.Kind, ids ...string) types.GomegaMatcher {
	return haveFinding(kind, ledger.Warning, ids)
}

func haveFinding(kind ledger.Kind, severity ledger.Severity, ids []string) types.GomegaMatcher {
	expectation := "have " + headline(ledger.Finding{Kind: kind, Severity: severity, Items: ids})
	return matcher[findings]{expectation, asFindings, func(all findings) (matchResult, error) {
		if !slices.Contains(kinds, kind) {
			return matchResult{}, misuse("there is no kind of finding %q: choose from %v", kind, kinds)
		}
		if outcome, ok := all.evidence.(*Outcome); ok {
			if err := checkItems(outcome.Journal, ids); err != nil {
				return matchResult{}, err
			}
		}
		found := where(all.list, func(f ledger.Finding) bool {
			return f.Kind == kind && (severity == "" || f.Severity == severity)
		})
		named := itemsOf(found)
		unnamed := where(ids, func(id string) bool { return !slices.Contains(named, id) })
		return matchResult{len(found) > 0 && len(unnamed) == 0, "there is " + headlines(all.list), slices.Concat(ids, named)}, nil
	}}
}

// BreakRule succeeds when there is a finding under that rule: one of lint's, such as
// visibility-margin, or an unspecified rule of AWS's that a finding rests on, such as ESM-15.
func BreakRule(rule string) types.GomegaMatcher {
	return matcher[findings]{"break the rule " + rule, asFindings, func(all findings) (matchResult, error) {
		if rule == "" {
			return matchResult{}, misuse("BreakRule needs the name of a rule")
		}
		found := where(all.list, func(f ledger.Finding) bool { return f.Rule == rule })
		return matchResult{len(found) > 0, "there is " + headlines(all.list), itemsOf(found)}, nil
	}}
}

// findings are those of an outcome, a search or lint.
type findings struct {
	evidence
	list     []ledger.Finding
	accepted []reports.Acceptance
}

func (all findings) accepts(f ledger.Finding) bool {
	return slices.ContainsFunc(all.accepted, func(a reports.Acceptance) bool { return a.ID == f.ID && !a.Expired })
}

// undecided keeps a run from holding while one of its invariants may yet be broken.
func (all findings) undecided() error {
	if o, ok := all.evidence.(*Outcome); ok && o.undecided != nil {
		return errors.New(refusal(fmt.Errorf("%w\n\n%s", o.undecided, o.explain(nil)), o.secrets()))
	}
	return nil
}

func asFindings(actual any) (findings, error) {
	switch actual := actual.(type) {
	case []ledger.Finding:
		return findings{evidence: told{&reports.Report{Findings: actual}}, list: actual}, nil
	case *reports.Report:
		if actual != nil && actual.Verdict != "" {
			return findings{told{actual}, actual.Findings, actual.Acceptances}, nil
		}
	case *Outcome:
		if outcome, err := asOutcome(actual); err == nil {
			return findings{evidence: outcome, list: outcome.Findings}, outcome.checkSent()
		}
	}
	return findings{}, misuse("this matcher takes an outcome, or what Search or Lint returns, and got %T", actual)
}

// told is a report, whose findings carry their own stories.
type told struct{ *reports.Report }

func (t told) secrets() []string { return t.Secrets }

func (t told) explain([]string) string {
	text := describe(t.Findings, true)
	for _, scenario := range t.Scenarios {
		if scenario.Verdict == ledger.Fail && scenario.Ledger != nil {
			return text + "In the scenario " + scenario.Name + ":\n" + table(*scenario.Ledger, itemsOf(t.Findings))
		}
	}
	return text
}

func (t told) doubt() error {
	doubts := slices.Clone(t.Doubts)
	for _, scenario := range t.Scenarios {
		// A scenario that failed keeps its doubts in its reason.
		if (scenario.Verdict == ledger.Inconclusive || scenario.Verdict == ledger.Fail) && scenario.Reason != "" {
			doubts = append(doubts, scenario.Name+": "+scenario.Reason)
		}
	}
	if t.Verdict == ledger.Inconclusive {
		doubts = append(doubts, asked(t.Questions)...)
	}
	if len(doubts) == 0 && t.Verdict == ledger.Inconclusive {
		doubts = []string{"the search could not judge the app"}
	}
	if len(doubts) == 0 {
		return nil
	}
	return errors.New(strings.Join(doubts, "; ") + "\n\n" + t.explain(nil))
}

func isError(f ledger.Finding) bool { return f.Severity == ledger.Error }

func itemsOf(all []ledger.Finding) []string {
	var items []string
	for _, f := range all {
		items = append(items, f.Items...)
	}
	slices.Sort(items)
	return slices.Compact(items)
}

// headline reads "the finding duplicate for A, B".
func headline(f ledger.Finding) string {
	text := fmt.Sprintf("the finding %s", f.Kind)
	if f.Severity == ledger.Warning {
		text = fmt.Sprintf("the warning %s", f.Kind)
	}
	if f.Rule != "" {
		text += " (" + f.Rule + ")"
	}
	if len(f.Items) > 0 {
		text += " for " + list(f.Items)
	}
	return text
}

func headlines(all []ledger.Finding) string {
	if len(all) == 0 {
		return "no finding"
	}
	var texts []string
	for _, f := range all {
		texts = append(texts, headline(f))
	}
	return strings.Join(texts, " and ")
}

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
