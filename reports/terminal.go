package reports

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/term"

	"github.com/aftermath/aftermath/internal/draw"
	"github.com/aftermath/aftermath/ledger"
)

// What a terminal shows of a long story. The HTML and JSON reports have the rest.
const (
	maxBeats       = 30
	maxLogLines    = 6
	maxDifferences = 5
	maxValueLength = 300
)

// A style is the parameter of an ANSI escape sequence.
type style string

const (
	normal style = ""
	bold   style = "1"
	dim    style = "2"
	red    style = "31"
	green  style = "32"
	yellow style = "33"
	cyan   style = "36"
)

var styles = map[string]style{
	"pass": green, "fail": red, "inconclusive": yellow, "skipped": dim,
	"error": red, "warning": yellow, "accepted": cyan, "known": cyan,
}

// A piece is text in one style. Nothing reaches the screen but through one, so that all is made plain.
type piece struct {
	style style
	text  string
}

type screen struct {
	strings.Builder
	colour bool
}

func showsColour(w io.Writer) bool {
	file, ok := w.(*os.File)
	return ok && term.IsTerminal(int(file.Fd())) && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"
}

// WriteTerminal tells the report for a person at a terminal or reading a CI log, with secrets redacted.
// It uses colour when w is a terminal that can show it, and NO_COLOR is unset or empty.
func WriteTerminal(w io.Writer, r *Report) error {
	_, err := io.WriteString(w, terminalText(r, showsColour(w)))
	return err
}

func terminalText(r *Report, colour bool) string {
	o := outlineOf(r.public())
	s := &screen{colour: colour}
	if len(o.Failures)+len(o.Unsettled) > 0 {
		s.verdict(o)
	}
	for _, failure := range o.Failures {
		s.gap()
		s.story(failure)
	}
	for _, other := range o.Others {
		s.gap()
		s.briefly(other)
	}
	s.unsettled(o.Unsettled)
	s.list("Since the baseline", normal, o.SinceBaseline())
	s.scenarios(o)
	s.effects(o.Effects)
	s.list("Notes", dim, o.Asides())
	s.list("Limits", dim, o.Limits)
	// The end of a log is where people look first.
	s.gap()
	s.verdict(o)
	if cost := o.Cost(); cost != "" {
		s.line(0, piece{dim, cost})
	}
	return s.String()
}

func (s *screen) line(indent int, pieces ...piece) {
	text := strings.Repeat(" ", indent)
	for _, p := range pieces {
		if s.colour && p.style != normal && p.text != "" {
			text += "\x1b[" + string(p.style) + "m" + draw.Plain(p.text) + "\x1b[0m"
		} else {
			text += draw.Plain(p.text)
		}
	}
	// A CI runner takes a line that starts with two colons for a command.
	if strings.HasPrefix(strings.TrimSpace(text), "::") {
		text = strings.Replace(text, ":", `\x3a`, 1)
	}
	s.WriteString(strings.TrimRight(text, " ") + "\n")
}

func (s *screen) gap() {
	if s.Len() > 0 {
		s.WriteString("\n")
	}
}

func (s *screen) verdict(o outline) {
	s.line(0, piece{bold + ";" + styles[string(o.Verdict)], strings.ToUpper(string(o.Verdict))},
		piece{normal, "  " + join(": ", o.App, o.Headline())})
}

func (s *screen) heading(f told) {
	s.line(0, piece{bold + ";" + styles[f.Label], f.Label}, piece{bold, " " + join(", ", f.Title(), f.Subject())}, piece{dim, "  [" + f.ID + "]"})
	s.line(2, piece{normal, f.Summary})
	for _, remark := range f.Remarks {
		s.line(2, piece{yellow, "(" + remark + ")"})
	}
}

func (s *screen) labelled(label string, look style, texts ...string) {
	for _, text := range texts {
		s.line(2, piece{bold, fmt.Sprintf("%-8s", label)}, piece{look, text})
		label = ""
	}
}

func (s *screen) story(st story) {
	for _, f := range st.Findings {
		s.heading(f)
	}
	s.evidence(st)
	if len(st.Beats)+len(st.Differences) > 0 {
		s.gap()
	}
	s.advice(st)
}

// briefly leaves the evidence to the repro command.
func (s *screen) briefly(st story) {
	for _, f := range st.Findings {
		s.heading(f)
	}
	if slices.ContainsFunc(st.Findings, func(f told) bool { return f.Label == "warning" }) {
		s.advice(st)
	}
}

func (s *screen) advice(st story) {
	s.labelled("Fix", normal, st.Fixes...)
	if st.Repro != "" {
		s.labelled("Repro", cyan, st.Repro)
	}
}

func (s *screen) evidence(st story) {
	if len(st.Faults)+len(st.Beats) > 0 {
		s.gap()
		s.labelled("Found", normal, "in "+cmp.Or(st.Scenario, "a run"))
		s.labelled("Fault", red, st.Faults...)
	}
	if len(st.Beats) > 0 {
		s.gap()
		s.beats(st.Beats)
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

// abridged keeps the start and the end of a long story.
func abridged(beats []beat, limit int) []beat {
	if len(beats) <= limit {
		return beats
	}
	head, tail := limit*2/3, len(beats)-limit/3
	cut := ledger.Beat{Seconds: beats[head].Seconds, Text: "… " + draw.Count(tail-head, "more step") + " …"}
	return slices.Concat(beats[:head], []beat{{Beat: cut}}, beats[tail:])
}

// clipItem keeps the end of a long work id, since that is where items differ.
func clipItem(id string) string {
	const head, tail = 28, 12
	if runes := []rune(id); len(runes) > head+tail {
		return draw.Clip(id, head) + string(runes[len(runes)-tail:])
	}
	return id
}

func (s *screen) beats(beats []beat) {
	beats = abridged(beats, maxBeats)
	itemWidth := 0
	for _, b := range beats {
		itemWidth = max(itemWidth, width(clipItem(b.Item)))
	}
	for _, b := range beats {
		mark, look := "  ", normal
		if b.Fault {
			mark, look = "! ", red
		} else if b.Culprit {
			mark, look = "> ", bold
		}
		s.line(2, piece{dim, fmt.Sprintf("%7s  ", draw.Span(b.Seconds))}, piece{cyan, pad(clipItem(b.Item), itemWidth+1)},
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

func (s *screen) list(title string, look style, lines []string) {
	if len(lines) == 0 {
		return
	}
	s.gap()
	s.line(0, piece{bold, title})
	for _, line := range lines {
		s.line(2, piece{look, "- " + line})
	}
}

func (s *screen) unsettled(doubts []doubt) {
	if len(doubts) == 0 {
		return
	}
	s.gap()
	s.line(0, piece{bold, "Not settled"})
	for _, d := range doubts {
		s.line(2, piece{yellow, "- " + d.Heading()})
		s.details(d)
	}
}

func (s *screen) details(d doubt) {
	for _, line := range d.Details() {
		s.line(4, piece{dim, "│ "}, piece{normal, line})
	}
}

func (s *screen) scenarios(o outline) {
	if len(o.Rows) == 0 || o.lintOnly() {
		return
	}
	header := []piece{{bold, "Scenarios"}, {}}
	for _, f := range o.Figures(nil) {
		header = append(header, piece{dim, f.Name})
	}
	table := [][]piece{header}
	for _, line := range o.Rows {
		cells := []piece{{normal, "  " + line.Name}, {styles[string(line.Counted)], string(line.Counted)}}
		for _, f := range o.Figures(line.Ledger) {
			look := normal
			if f.Name == "lost" && f.Count > 0 {
				look = red
			}
			cells = append(cells, piece{look, figure(f)})
		}
		if line.Ledger == nil {
			cells = cells[:2]
		}
		table = append(table, append(cells, piece{dim, draw.Clip(line.Remark, 100)}))
	}
	table[0] = append(header, piece{})
	s.gap()
	s.table(table)
}

func (s *screen) effects(effects []Effect) {
	if len(effects) == 0 {
		return
	}
	s.gap()
	s.line(0, piece{bold, "Effects judged, for each item"})
	var table [][]piece
	for _, e := range effects {
		table = append(table, []piece{
			{normal, "  " + e.Function}, {normal, fmt.Sprintf("%d × %s %s", e.Count, e.Operation, e.Resource)}, {dim, e.Judged},
		})
	}
	s.table(table)
}

// table aligns all but the last cell of each row. Escape sequences would mislead text/tabwriter.
func (s *screen) table(rows [][]piece) {
	widths := map[int]int{}
	for _, cells := range rows {
		for i, cell := range cells[:len(cells)-1] {
			widths[i] = max(widths[i], width(cell.text))
		}
	}
	for _, cells := range rows {
		for i, cell := range cells[:len(cells)-1] {
			cells[i].text = pad(cell.text, widths[i]+2)
		}
		s.line(0, cells...)
	}
}

func width(text string) int { return utf8.RuneCountInString(draw.Plain(text)) }

func pad(text string, to int) string { return text + strings.Repeat(" ", max(to-width(text), 0)) }
