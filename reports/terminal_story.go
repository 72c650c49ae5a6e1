package reports

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/aftermath/aftermath/internal/draw"
	"github.com/aftermath/aftermath/ledger"
)

// What a terminal shows of a long story. The HTML and JSON reports have the rest.
const (
	maxBeats       = 30
	maxLogLines    = 6
	maxDifferences = 5
	maxValueLength = 300
	maxItemLength  = 40
)

// labelWidth is the room for a label such as Fix, after its indent.
const labelWidth = 8

func (s *screen) story(st story) {
	s.headings(st)
	s.evidence(st)
	if len(st.Sites)+len(st.Beats)+len(st.Differences) > 0 {
		s.gap()
	}
	s.advice(st)
}

// briefly leaves the evidence to the repro command.
func (s *screen) briefly(st story) {
	s.headings(st)
	if slices.ContainsFunc(st.Findings, func(f told) bool { return f.Label == "warning" }) {
		s.sites(st.Sites)
		s.advice(st)
	}
}

func (s *screen) question(q asked) {
	s.line(0, piece{bold + ";" + yellow, q.Title()})
	s.line(2, piece{normal, q.Summary})
	s.sites(q.Sites)
	s.advice(story{Answers: q.Answers, Repro: q.Command})
}

// headings sets a cause's further findings under its first.
func (s *screen) headings(st story) {
	s.heading(st.Findings[0])
	for _, f := range st.Findings[1:] {
		s.line(2, piece{dim, "also "}, piece{styles[f.Label], f.Standing()}, piece{normal, " " + join(", ", f.Title(), f.Subject())},
			piece{dim, "  [" + f.ID + "]"})
		s.summary(4, f)
	}
}

func (s *screen) heading(f told) {
	s.line(0, piece{bold + ";" + styles[f.Label], f.Standing()}, piece{bold, " " + join(", ", f.Title(), f.Subject())},
		piece{dim, "  [" + f.ID + "]"})
	s.summary(2, f)
}

func (s *screen) summary(indent int, f told) {
	s.line(indent, piece{normal, f.Summary})
	for _, remark := range f.Remarks {
		s.line(indent, piece{yellow, "(" + remark + ")"})
	}
}

func (s *screen) labelled(label string, look style, texts ...string) {
	for _, text := range texts {
		s.line(2, piece{bold, pad(label, labelWidth)}, piece{look, text})
		label = ""
	}
}

func (s *screen) sites(sites []shownSite) {
	for _, p := range sites {
		s.line(2, piece{bold, pad(p.Label, labelWidth)}, piece{cyan, p.Where},
			piece{dim, strings.Join(prefixed(", from ", p.Callers...), "")})
		for _, line := range p.Lines {
			s.line(2, piece{dim, fmt.Sprintf("%*d │ ", labelWidth-3, line.Number)}, piece{normal, line.Text})
		}
	}
}

func (s *screen) advice(st story) {
	s.labelled("Fix", normal, st.Fixes...)
	s.labelled("Config", normal, answerLines(st.Answers)...)
	if st.Repro != "" {
		s.labelled("Repro", cyan, st.Repro)
	}
}

func (s *screen) evidence(st story) {
	if len(st.Sites) > 0 {
		s.gap()
		s.sites(st.Sites)
	}
	if len(st.Faults)+len(st.Beats) > 0 {
		s.gap()
		s.labelled("Found", normal, "in "+cmp.Or(st.Scenario, "a run"))
		s.labelled("Fault", red, st.Faults...)
	}
	if len(st.Beats) > 0 {
		s.gap()
		s.beats(stepsOf(st.Beats, maxBeats, maxItemLength))
	}
	for i, d := range st.Differences {
		if i == maxDifferences {
			s.line(2, piece{dim, "… and " + draw.Count(len(st.Differences)-i, "more difference")})
			break
		}
		s.gap()
		clean, faulty := focus(d.Clean, d.Faulty, maxValueLength)
		s.labelled("State", normal, draw.Clip(join(" ", d.Resource, d.Key), maxValueLength))
		s.line(4, piece{dim, "clean   "}, piece{green, cmp.Or(clean, "(absent)")})
		s.line(4, piece{dim, "faulty  "}, piece{red, cmp.Or(faulty, "(absent)")})
	}
}

// A labelledBeat is a beat with a short name for its item.
type labelledBeat struct {
	ledger.Beat
	Label string
}

// stepsOf keeps the start and the end of a long story.
func stepsOf(beats []ledger.Beat, limit, labelLength int) []labelledBeat {
	if len(beats) > limit {
		head, tail := limit*2/3, len(beats)-limit/3
		cut := ledger.Beat{Seconds: beats[head].Seconds, Text: "… " + draw.Count(tail-head, "more step") + " …"}
		beats = slices.Concat(beats[:head], []ledger.Beat{cut}, beats[tail:])
	}
	var items []string
	for _, b := range beats {
		items = append(items, b.Item)
	}
	labels := draw.Labels(items, labelLength)
	steps := make([]labelledBeat, len(beats))
	for i, b := range beats {
		steps[i] = labelledBeat{b, labels[b.Item]}
	}
	return steps
}

func (s *screen) beats(steps []labelledBeat) {
	itemWidth := 0
	for _, b := range steps {
		itemWidth = max(itemWidth, width(b.Label))
	}
	for _, b := range steps {
		mark, look := "  ", normal
		if b.Fault {
			mark, look = "! ", red
		} else if b.Culprit {
			mark, look = "> ", bold
		}
		s.line(2, piece{dim, fmt.Sprintf("%7s  ", draw.Span(b.Seconds))}, piece{cyan, pad(b.Label, itemWidth+1)},
			piece{look, mark + draw.Clip(b.Text, maxValueLength)})
		// The last lines are the ones that say why an invocation ended.
		logs := b.Logs
		if hidden := len(logs) - maxLogLines; hidden > 1 {
			logs = append([]string{"… " + draw.Count(hidden, "earlier line")}, logs[hidden:]...)
		}
		for _, log := range logs {
			s.line(itemWidth+14, piece{dim, "│ " + draw.Clip(log, maxValueLength)})
		}
	}
}
