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
