package reports

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/aftermath/aftermath/internal/draw"
	"github.com/aftermath/aftermath/ledger"
)

// maxNamed is how many items or shards a sentence names.
const maxNamed = 8

// An outline is what every format says, in the order in which it says it.
type outline struct {
	*Report
	// Failures fail the gate. Others do not: warnings, and what is accepted or known.
	Failures, Others []story
	Rows             []row
	// Unsettled says what is inconclusive or has regressed, and why.
	Unsettled []string
}

// A story is the findings that one schedule shows.
type story struct {
	Findings    []told
	Cause       string
	Scenario    string
	Faults      []string
	Beats       []beat
	Differences []ledger.Difference
	Fixes       []string
	// Repro is the whole command.
	Repro string
}

type beat struct {
	ledger.Beat
	// Culprit marks a call that makes the effect that a finding is about.
	Culprit bool
}

// told is a finding with its standing in this report.
type told struct {
	ledger.Finding
	Fails bool
	// Label is "error", "warning", "accepted" or "known".
	Label   string
	Remarks []string
}

// A row is a scenario with its standing in this report.
type row struct {
	Scenario
	Counted ledger.Verdict
	Remark  string
}

func outlineOf(r *Report) outline {
	o := outline{Report: r}
	var stories []story
	// A story is led by a finding that fails, if it has one.
	for _, failing := range []bool{true, false} {
		for _, f := range r.Findings {
			if r.fails(f) != failing {
				continue
			}
			i := slices.IndexFunc(stories, func(s story) bool { return f.Cause != "" && s.Cause == f.Cause })
			if i < 0 {
				i, stories = len(stories), append(stories, story{Cause: f.Cause, Scenario: f.Scenario})
			}
			stories[i].add(r.tell(f))
			stories[i].Repro = cmp.Or(stories[i].Repro, r.reproCommand(f))
		}
	}
	for _, s := range stories {
		if s.Findings[0].Fails {
			o.Failures = append(o.Failures, s)
		} else {
			o.Others = append(o.Others, s)
		}
	}
	o.Unsettled = slices.Clone(r.doubts())
	for _, s := range r.Scenarios {
		line := r.rowOf(s)
		o.Rows = append(o.Rows, line)
		if r.regression(s) != "" || line.Counted == ledger.Inconclusive || line.Counted == ledger.Fail && s.Reason != "" {
			o.Unsettled = append(o.Unsettled, s.Name+": "+cmp.Or(join(": ", r.regression(s), s.Reason), "no reason was recorded"))
		}
	}
	return o
}

func (s *story) add(f told) {
	s.Findings = append(s.Findings, f)
	s.Faults = union(s.Faults, f.Faults)
	s.Differences = union(s.Differences, f.Differences)
	if f.Fix != "" {
		s.Fixes = union(s.Fixes, []string{f.Fix})
	}
	// Two findings of one cause tell the same beats about the items that they share.
	toldOf := map[string]bool{}
	for _, b := range s.Beats {
		toldOf[b.Item] = true
	}
	for _, b := range f.Story {
		if !toldOf[b.Item] {
			s.Beats = append(s.Beats, beat{Beat: b})
		}
	}
	if len(toldOf) > 0 {
		slices.SortStableFunc(s.Beats, func(a, b beat) int { return cmp.Compare(a.Seconds, b.Seconds) })
	}
	// The beat of a call starts with its operation and its resource.
	for i, b := range s.Beats {
		rest, ok := strings.CutPrefix(b.Text, f.Operation+" "+f.Resource)
		if ok && f.Operation != "" && (strings.HasPrefix(rest, " ") || strings.HasPrefix(rest, ":")) {
			s.Beats[i].Culprit = true
		}
	}
}

var shellWord = regexp.MustCompile(`^[\w./-]+$`)

func (r *Report) reproCommand(f ledger.Finding) string {
	if f.Repro == "" {
		return ""
	}
	words := []string{"aftermath", "repro", f.Repro}
	if strings.HasPrefix(r.Dir, "-") {
		words = append(words, "--")
	}
	if r.Dir != "" && r.Dir != "." {
		words = append(words, r.Dir)
	}
	for i, word := range words {
		if !shellWord.MatchString(word) {
			words[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return strings.Join(words, " ")
}

func (r *Report) tell(f ledger.Finding) told {
	t := told{Finding: f, Fails: r.fails(f), Label: string(f.Severity)}
	if excuse := r.excuse(f); strings.HasPrefix(excuse, "accepted") {
		t.Label, t.Remarks = "accepted", []string{excuse}
	} else if excuse != "" {
		t.Label = "known"
	}
	for _, a := range r.Acceptances {
		if a.ID == f.ID && a.Expired {
			t.Remarks = append(t.Remarks, "its acceptance ran out on "+a.Expires)
		}
	}
	if r.Baseline != nil {
		if remark, isNew := findRemark(r.Baseline.New, f.ID); isNew {
			t.Remarks = append(t.Remarks, join(": ", "new", remark.Text))
		}
	}
	if t.Fails && isWarning(f) {
		t.Remarks = append(t.Remarks, "warnings fail under --strict")
	}
	if f.Flaky {
		t.Remarks = append(t.Remarks, "flaky: the same schedule did not show it again")
	}
	if f.Rule != "" && f.Kind != ledger.KindConfig {
		t.Remarks = append(t.Remarks, "rests on "+f.Rule+", which AWS leaves unspecified")
	}
	return t
}

// Title is the kind and the place: "duplicate in Consumer".
func (t told) Title() string {
	if t.Kind == ledger.KindConfig {
		return join(" on ", cmp.Or(t.Rule, string(t.Kind)), cmp.Or(t.Resource, t.Function))
	}
	return join(" in ", string(t.Kind), t.Function)
}

// Subject names the items, or the line of the template.
func (t told) Subject() string {
	place := t.File
	if place != "" && t.Line > 0 {
		place = fmt.Sprintf("%s:%d", t.File, t.Line)
	}
	switch n := len(t.Items); {
	case n == 0:
		return place
	case n == 1:
		return join(", ", "item "+t.Items[0], place)
	case n > maxNamed:
		return join(", ", fmt.Sprintf("items %s and %d more", strings.Join(t.Items[:maxNamed], ", "), n-maxNamed), place)
	}
	return join(", ", "items "+strings.Join(t.Items, ", "), place)
}

func (r *Report) rowOf(s Scenario) row {
	var kinds []string
	for _, f := range r.shownBy(s) {
		if s.Verdict == ledger.Fail && r.grave(f) {
			kinds = union(kinds, []string{string(f.Kind)})
		}
	}
	shown := strings.Join(kinds, ", ")
	if s.Verdict == ledger.Fail && r.excused(s) {
		shown += " (accepted or known)"
	}
	return row{s, r.counted(s), join("; ", r.regression(s), shown, s.Reason)}
}

// Headline counts what the verdict rests on.
func (o outline) Headline() string {
	labels := map[string]int{}
	for _, f := range o.Findings {
		labels[o.tell(f).Label]++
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
	note(&scenarios, regressions, fmt.Sprintf("%d regressed", regressions))
	note(&scenarios, verdicts[ledger.Fail], fmt.Sprintf("%d failed", verdicts[ledger.Fail]))
	note(&scenarios, verdicts[ledger.Inconclusive], fmt.Sprintf("%d inconclusive", verdicts[ledger.Inconclusive]))
	note(&scenarios, verdicts[ledger.Pass], fmt.Sprintf("%d passed", verdicts[ledger.Pass]))
	note(&scenarios, verdicts[ledger.Skipped], fmt.Sprintf("%d skipped", verdicts[ledger.Skipped]))
	headline := cmp.Or(strings.Join(findings, ", "), "no findings")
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

// SinceBaseline lists what differs from the baseline, new findings and regressions apart.
func (o outline) SinceBaseline() []string {
	if o.Baseline == nil {
		return nil
	}
	var lines []string
	for _, m := range o.Baseline.Fixed {
		lines = append(lines, "fixed "+m.ID+": "+m.Summary)
	}
	for _, m := range o.Baseline.Unchecked {
		lines = append(lines, "not checked by this run "+m.ID+": "+m.Summary)
	}
	return append(lines, o.Baseline.Changes...)
}

// Asides are the notes, and remarks on the accept list.
func (o outline) Asides() []string { return slices.Concat(o.Notes, o.unusedAcceptances()) }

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
		if slices.ContainsFunc(o.Rows, func(r row) bool { return r.Ledger != nil && (!rare || draw.Figures(r.Ledger)[i].Count > 0) }) {
			used = append(used, f)
		}
	}
	return used
}
