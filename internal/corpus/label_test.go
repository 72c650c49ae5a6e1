package corpus

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/aftermath/aftermath/ledger"
)

// Label is what the judge should say of an app. Labels are model-labelled, by reading the handler.
type Label struct {
	Why string
	// Verdict may give several that are right, as in "fail|inconclusive".
	Verdict string
	// Errors and Warnings must be reported. Any other error must be in MayAlso. Never rules out a warning.
	Errors, Warnings, Never []ledger.Kind
	MayAlso                 []ledger.Kind `yaml:"mayAlso"`
	// Resources must each have an error of their own.
	Resources []string
	// Excused are rules that must have let a difference pass.
	Excused []string
	// Mentions must each be in a summary, fix or doubt, and Omits in none.
	Mentions, Omits []string
	// Settles is set when the gate must pass once its suggestions are in the config. Only a live run tries that.
	Settles bool
	// ids were given to its errors by a release.
	ids []string
}

// outcome is what the judge did say.
type outcome struct {
	verdict  ledger.Verdict
	findings []ledger.Finding
	doubts   []string
	excused  []ledger.Excuse
}

func (o outcome) has(severity ledger.Severity, kind ledger.Kind) bool {
	return slices.ContainsFunc(o.findings, func(f ledger.Finding) bool { return f.Severity == severity && f.Kind == kind })
}

func (o outcome) String() string {
	var lines []string
	for _, f := range o.findings {
		lines = append(lines, fmt.Sprintf("\n  %s %s: %s. %s", f.Severity, f.ID, f.Summary, f.Fix))
	}
	for _, doubt := range o.doubts {
		lines = append(lines, "\n  doubt: "+doubt)
	}
	for _, e := range o.excused {
		lines = append(lines, "\n  excused as "+e.Rule+": "+e.Resource)
	}
	slices.Sort(lines)
	// Other runs say the same of other items.
	sameStart := func(a, b string) bool { return strings.Split(a, ": ")[0] == strings.Split(b, ": ")[0] }
	return string(o.verdict) + strings.Join(slices.CompactFunc(lines, sameStart), "")
}

// misses lists the ways in which an outcome departs from the label.
func (l Label) misses(o outcome) []string {
	var all []string
	miss := func(when bool, format string, args ...any) {
		if text := fmt.Sprintf(format, args...); when && !slices.Contains(all, text) {
			all = append(all, text)
		}
	}
	miss(!slices.Contains(strings.Split(l.Verdict, "|"), string(o.verdict)), "the verdict should be %s", l.Verdict)
	for _, kind := range l.Errors {
		miss(!o.has(ledger.Error, kind), "no %s error", kind)
	}
	for _, kind := range l.Warnings {
		miss(!o.has(ledger.Warning, kind), "no %s warning", kind)
	}
	allowed := slices.Concat(l.Errors, l.MayAlso)
	if slices.Contains(allowed, ledger.KindLost) {
		// A response that lets lost work be deleted returns too few.
		allowed = append(allowed, ledger.KindRetrySet)
	}
	var blamed []string
	for _, f := range o.findings {
		miss(slices.Contains(l.Never, f.Kind) || f.Severity == ledger.Error && !slices.Contains(allowed, f.Kind),
			"a false %s %s", f.Kind, f.Severity)
		if f.Severity == ledger.Error {
			blamed = append(blamed, f.Resource)
		}
	}
	for _, resource := range l.Resources {
		miss(!slices.Contains(blamed, resource), "no error on %s", resource)
	}
	for _, rule := range l.Excused {
		miss(!slices.ContainsFunc(o.excused, func(e ledger.Excuse) bool { return e.Rule == rule }), "nothing is excused as %s", rule)
	}
	said := strings.Join(o.doubts, "\n")
	for _, f := range o.findings {
		said += "\n" + f.Summary + "\n" + f.Fix
	}
	for _, text := range l.Mentions {
		miss(!strings.Contains(said, text), "nothing says %q", text)
	}
	for _, text := range l.Omits {
		miss(strings.Contains(said, text), "something says %q", text)
	}
	for _, id := range l.ids {
		miss(!slices.ContainsFunc(o.findings, func(f ledger.Finding) bool { return f.ID == id }), "no finding has the released id %s", id)
	}
	return all
}

func TestALabelCatchesEachKindOfMiss(t *testing.T) {
	got := outcome{verdict: ledger.Fail, findings: []ledger.Finding{
		{Kind: ledger.KindDuplicate, Severity: ledger.Error, Resource: "Orders"},
		{Kind: ledger.KindRepeat, Severity: ledger.Warning, Fix: "Send a key."},
	}}
	duplicate, repeat := []ledger.Kind{ledger.KindDuplicate}, []ledger.Kind{ledger.KindRepeat}
	g := NewWithT(t)
	right := Label{Verdict: "fail|inconclusive", Errors: duplicate, Warnings: repeat, Resources: []string{"Orders"}}
	right.Mentions, right.Omits = []string{"key"}, []string{"lock"}
	g.Expect(right.misses(got)).To(BeEmpty())
	wrong := Label{Verdict: "pass", Errors: repeat, Warnings: duplicate, Never: repeat, Resources: []string{"Log"}, ids: []string{"lost-1"}}
	wrong.Mentions, wrong.Omits, wrong.Excused = right.Omits, right.Mentions, []string{"lock"}
	g.Expect(wrong.misses(got)).To(ConsistOf("the verdict should be pass", "no repeat error", "no duplicate warning",
		"a false duplicate error", "a false repeat warning", "no error on Log", `nothing says "lock"`, `something says "key"`, "nothing is excused as lock",
		"no finding has the released id lost-1"))
}
