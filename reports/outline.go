package reports

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/aftermath/aftermath/internal/draw"
	"github.com/aftermath/aftermath/ledger"
)

const (
	// maxNamed is how many items or shards a sentence names.
	maxNamed = 8
	// maxDetails is how many lines of a reason are shown.
	maxDetails = 40
)

// An outline is what every format says, in the order in which it says it.
type outline struct {
	*Report
	// Failures fail the gate. Others do not: warnings, and what is accepted or known.
	Failures, Others []story
	Asked            []asked
	Rows             []scenarioLine
	// Unsettled says what is inconclusive or has regressed, and why.
	Unsettled []doubt
}

// A doubt is one reason, with all the scenarios that gave it.
type doubt struct {
	scenarios []string
	reason    string
}

// Heading is the scenarios and the first line of the reason.
func (d doubt) Heading() string {
	return join(": ", strings.Join(d.scenarios, ", "), firstLine(d.reason))
}

// Details are the other lines, such as a compiler's.
func (d doubt) Details() []string {
	lines := strings.Split(strings.ReplaceAll(strings.TrimSpace(d.reason), "\r\n", "\n"), "\n")[1:]
	if more := len(lines) - maxDetails; more > 1 {
		lines = append(lines[:maxDetails], "… and "+draw.Count(more, "more line"))
	}
	return lines
}

func firstLine(text string) string {
	line, _, _ := strings.Cut(strings.TrimSpace(text), "\n")
	return strings.TrimSpace(line)
}

// A scenarioLine is a scenario with its standing in this report.
type scenarioLine struct {
	Scenario
	Counted ledger.Verdict
	Remark  string
}

func outlineOf(r *Report) outline {
	o := outline{Report: r}
	for _, s := range r.stories() {
		if s.Findings[0].Fails {
			o.Failures = append(o.Failures, s)
		} else {
			o.Others = append(o.Others, s)
		}
	}
	for _, q := range r.Questions {
		o.Asked = append(o.Asked, r.ask(q))
	}
	for _, reason := range r.doubts() {
		o.Unsettled = append(o.Unsettled, doubt{reason: reason})
	}
	for _, s := range r.Scenarios {
		line := r.lineOf(s)
		o.Rows = append(o.Rows, line)
		onlyAsks := s.Reason == "" && len(r.Questions) > 0
		inDoubt := line.Counted == ledger.Inconclusive && !onlyAsks
		failedWithReason := line.Counted == ledger.Fail && s.Reason != ""
		if inDoubt || failedWithReason || r.regression(s) != "" {
			o.doubt(s.Name, cmp.Or(join(": ", r.regression(s), s.Reason), "no reason was recorded"))
		}
	}
	return o
}

func (o *outline) doubt(scenario, reason string) {
	i := slices.IndexFunc(o.Unsettled, func(d doubt) bool { return d.reason == reason })
	if i < 0 {
		i, o.Unsettled = len(o.Unsettled), append(o.Unsettled, doubt{reason: reason})
	}
	o.Unsettled[i].scenarios = append(o.Unsettled[i].scenarios, scenario)
}

func (r *Report) lineOf(s Scenario) scenarioLine {
	var kinds, warnings []string
	for _, f := range r.shownBy(s) {
		if r.grave(f) {
			kinds = union(kinds, []string{string(f.Kind)})
		} else {
			// A warning explains why a scenario passes with an item lost or quarantined.
			warnings = union(warnings, []string{"warning: " + string(f.Kind)})
		}
	}
	shown := strings.Join(kinds, ", ")
	if s.Verdict == ledger.Fail && r.excused(s) {
		shown += " (accepted or known)"
	}
	return scenarioLine{s, r.counted(s), join("; ", r.regression(s), shown, strings.Join(warnings, "; "), firstLine(s.Reason))}
}

// Title says whose items the row's ledger counts.
func (line scenarioLine) Title() string {
	if line.Work == "" {
		return line.Name
	}
	return line.Name + " (" + line.Work + ")"
}

// Headline says what the verdict rests on, and what it covers.
func (o outline) Headline() string { return join("; ", o.Tally(), o.Covers()) }

// Covers is the scope in a few words.
func (o outline) Covers() string { return join(", ", o.Scope.headline(), o.LinesReached()) }

// Tally counts the causes and the scenarios.
func (o outline) Tally() string {
	labels := map[string]int{}
	for _, st := range slices.Concat(o.Failures, o.Others) {
		labels[st.Findings[0].Label]++
	}
	verdicts := map[ledger.Verdict]int{}
	regressions := 0
	for _, line := range o.Rows {
		if o.regression(line.Scenario) != "" {
			regressions++
		} else {
			verdicts[line.Counted]++
		}
	}
	var findings, scenarios []string
	note := func(list *[]string, n int, text string) {
		if n > 0 {
			*list = append(*list, text)
		}
	}
	adjective := ""
	if o.Baseline != nil {
		adjective = "new "
	}
	note(&findings, labels["error"], draw.Count(labels["error"], adjective+"error"))
	note(&findings, labels["warning"], draw.Count(labels["warning"], adjective+"warning"))
	note(&findings, labels["known"], draw.Count(labels["known"], "known finding"))
	note(&findings, labels["accepted"], draw.Count(labels["accepted"], "accepted finding"))
	note(&findings, len(o.Asked), draw.Count(len(o.Asked), "question"))
	note(&scenarios, regressions, fmt.Sprintf("%d regressed", regressions))
	note(&scenarios, verdicts[ledger.Fail], fmt.Sprintf("%d failed", verdicts[ledger.Fail]))
	note(&scenarios, verdicts[ledger.Inconclusive], fmt.Sprintf("%d inconclusive", verdicts[ledger.Inconclusive]))
	note(&scenarios, verdicts[ledger.Pass], fmt.Sprintf("%d passed", verdicts[ledger.Pass]))
	note(&scenarios, verdicts[ledger.Skipped], fmt.Sprintf("%d skipped", verdicts[ledger.Skipped]))
	headline := cmp.Or(strings.Join(findings, ", "), "no findings")
	if o.Baseline != nil && len(o.Baseline.Fixed) > 0 {
		headline += fmt.Sprintf(", %d fixed", len(o.Baseline.Fixed))
	}
	if len(scenarios) > 0 && !o.lintOnly() {
		headline += "; scenarios: " + strings.Join(scenarios, ", ")
	}
	return headline
}

func (o outline) lintOnly() bool { return len(o.Rows) == 1 && o.Rows[0].Name == lintScenario }

// Cost says how the report was made. It is empty when no handler ran.
func (o outline) Cost() string {
	if o.Stats.Runs == 0 {
		return ""
	}
	text := fmt.Sprintf("%s, %s, %s simulated in %s; %s backend, seed %d",
		draw.Count(o.Stats.Runs, "run"), draw.Count(o.Stats.Invocations, "invocation"),
		draw.Span(o.Stats.SimulatedSeconds), draw.Span(o.Stats.WallSeconds), o.Backend, o.Seed)
	if o.Shard != "" {
		text += ", shard " + o.Shard
	}
	return text
}

// BaselineTitle names the baseline.
func (o outline) BaselineTitle() string {
	if o.Baseline == nil {
		return ""
	}
	return join(", ", "Since the baseline", o.Baseline.Name)
}

// SinceBaseline lists what differs from the baseline, apart from regressions.
func (o outline) SinceBaseline() []string {
	if o.Baseline == nil {
		return nil
	}
	var lines []string
	for _, f := range o.NewFindings() {
		lines = append(lines, "new "+f.ID+": "+f.Summary)
	}
	for _, m := range o.Baseline.Fixed {
		lines = append(lines, "fixed "+m.ID+": "+m.Summary)
	}
	for _, m := range o.Baseline.Unchecked {
		lines = append(lines, "not checked by this run "+m.ID+": "+m.Summary)
	}
	return append(lines, o.Baseline.Changes...)
}

// NewFindings returns the first finding of each cause that is new.
func (o outline) NewFindings() []told {
	var leads []told
	for _, st := range slices.Concat(o.Failures, o.Others) {
		if st.Findings[0].New {
			leads = append(leads, st.Findings[0])
		}
	}
	return leads
}

// Asides are the notes that the scope does not repeat, and remarks on the accept list.
func (o outline) Asides() []string {
	return slices.DeleteFunc(slices.Concat(o.Notes, o.unusedAcceptances()), func(note string) bool {
		return o.Scope != nil && slices.Contains(o.Scope.Assumptions, note)
	})
}

// join leaves out the empty parts.
func join(separator string, parts ...string) string {
	return strings.Join(slices.DeleteFunc(slices.Clone(parts), func(part string) bool { return part == "" }), separator)
}

// figure gives a count, with its amount where there is one.
func figure(f draw.Figure) string {
	if f.Count == 0 || f.Amount == "" {
		return fmt.Sprint(f.Count)
	}
	return fmt.Sprintf("%d (%s)", f.Count, f.Amount)
}

// Figures returns those of a ledger, less the rarer fates when no scenario's items met them.
func (o outline) Figures(l *ledger.Ledger) []draw.Figure {
	var used []draw.Figure
	for i, f := range draw.Figures(l) {
		rare := f.Name == "pending" || f.Name == "filtered"
		if slices.ContainsFunc(o.Rows, func(r scenarioLine) bool { return r.Ledger != nil && (!rare || draw.Figures(r.Ledger)[i].Count > 0) }) {
			used = append(used, f)
		}
	}
	return used
}
