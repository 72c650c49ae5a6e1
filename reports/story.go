package reports

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/aftermath/aftermath/ledger"
)

// A story is the findings of one cause. It tells the run that showed the first of them.
type story struct {
	Findings    []told
	Cause       string
	Scenario    string
	Sites       []shownSite
	Faults      []string
	Beats       []ledger.Beat
	Differences []ledger.Difference
	Fixes       []string
	Answers     []answer
	// Repro is the whole command.
	Repro string
}

// told is a finding with its standing in this report.
type told struct {
	ledger.Finding
	Fails bool
	// New is set when the baseline lacks it.
	New bool
	// Label is "error", "warning", "accepted" or "known".
	Label   string
	Remarks []string
}

// stories keeps the findings' order, but has those that fail the gate lead.
func (r *Report) stories() []story {
	var causes [][]told
	for _, failing := range []bool{true, false} {
		for _, f := range r.Findings {
			if r.fails(f) != failing {
				continue
			}
			i := slices.IndexFunc(causes, func(c []told) bool { return f.Cause != "" && c[0].Cause == f.Cause })
			if i < 0 {
				i, causes = len(causes), append(causes, nil)
			}
			causes[i] = append(causes[i], r.tell(f))
		}
	}
	stories := make([]story, len(causes))
	for i, findings := range causes {
		stories[i] = r.storyOf(findings)
	}
	return stories
}

func (r *Report) storyOf(findings []told) story {
	lead := findings[0]
	// A lint error has no run of its own, but a warning of its cause may.
	run := findings[max(slices.IndexFunc(findings, func(f told) bool { return f.Kind != ledger.KindConfig }), 0)]
	s := story{
		Findings: findings, Cause: lead.Cause, Scenario: run.Scenario,
		Sites: r.sitesOf(findings), Repro: r.reproCommand(run.Repro),
	}
	for _, f := range findings {
		// In a report from before there were sites, a cause was one run, and could need several fixes.
		if f.Fix != "" && (len(s.Fixes) == 0 || len(lead.Sites)+len(f.Sites) == 0) {
			s.Fixes = union(s.Fixes, []string{f.Fix})
		}
		for _, a := range answersOf(f.Suggestion) {
			if !slices.ContainsFunc(s.Answers, func(known answer) bool { return slices.Equal(known.Lines, a.Lines) }) {
				s.Answers = append(s.Answers, a)
			}
		}
		if f.Repro == run.Repro {
			s.Faults, s.Differences = union(s.Faults, f.Faults), union(s.Differences, f.Differences)
			s.addBeats(f.Story)
		}
	}
	return s
}

// addBeats joins the beats of another finding of the same run, which tells the same of the items that they share.
func (s *story) addBeats(beats []ledger.Beat) {
	known := len(s.Beats)
	for _, b := range beats {
		if !slices.ContainsFunc(s.Beats[:known], func(shown ledger.Beat) bool { return shown.Item == b.Item }) {
			s.Beats = append(s.Beats, b)
			continue
		}
		for i, shown := range s.Beats[:known] {
			if b.Culprit && shown.Item == b.Item && shown.Seconds == b.Seconds && shown.Text == b.Text {
				s.Beats[i].Culprit = true
			}
		}
	}
	if known > 0 {
		slices.SortStableFunc(s.Beats, func(a, b ledger.Beat) int { return cmp.Compare(a.Seconds, b.Seconds) })
	}
}

var shellWord = regexp.MustCompile(`^[\w./-]+$`)

func (r *Report) reproCommand(token string) string {
	if token == "" {
		return ""
	}
	words := []string{"aftermath", "repro", token}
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
	if r.acceptance(f) != nil {
		t.Label, t.Remarks = "accepted", []string{r.excuse(f)}
	} else if r.excuse(f) != "" {
		t.Label = "known"
	}
	for _, a := range r.Acceptances {
		if a.ID == f.ID && a.Expired {
			t.Remarks = append(t.Remarks, "its acceptance ran out on "+a.Expires)
		}
	}
	if r.Baseline != nil {
		var remark Remark
		if remark, t.New = findRemark(r.Baseline.New, f.ID); remark.Text != "" {
			t.Remarks = append(t.Remarks, remark.Text)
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

// Standing is the label, and says if the finding is new.
func (t told) Standing() string {
	if t.New {
		return "new " + t.Label
	}
	return t.Label
}

// Subject names the items, or the line of the template if no site does.
func (t told) Subject() string {
	var items, place string
	switch {
	case len(t.Items) == 1:
		items = "item " + t.Items[0]
	case len(t.Items) > 1:
		items = "items " + listed(t.Items, maxNamed)
	}
	if len(t.Sites) == 0 {
		if place = t.File; place != "" && t.Line > 0 {
			place = fmt.Sprintf("%s:%d", t.File, t.Line)
		}
	}
	return join(", ", items, place)
}
