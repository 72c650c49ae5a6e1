package reports

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/aftermath/aftermath/ledger"
)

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
