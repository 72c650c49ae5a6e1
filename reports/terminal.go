package reports

import (
	"fmt"
	"io"
	"os"
	"strings"
	"unicode/utf8"

	"golang.org/x/term"

	"github.com/aftermath/aftermath/internal/draw"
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
	if len(o.Failures)+len(o.Asked)+len(o.Unsettled) > 0 {
		s.verdict(o)
	}
	for _, failure := range o.Failures {
		s.gap()
		s.story(failure)
	}
	for _, q := range o.Asked {
		s.gap()
		s.question(q)
	}
	for _, other := range o.Others {
		s.gap()
		s.briefly(other)
	}
	s.unsettled(o.Unsettled)
	s.list(o.BaselineTitle(), normal, o.SinceBaseline())
	s.scenarios(o)
	s.effects(o.Effects)
	s.list("Notes", dim, o.Asides())
	s.list("Lines that no run reached", normal, o.missedLines())
	s.scope(o.Clauses())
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

func (s *screen) scope(clauses []clause) {
	if len(clauses) == 0 {
		return
	}
	s.gap()
	s.line(0, piece{bold, "Scope"})
	for _, c := range clauses {
		label, look := c.Label, dim
		if c.Narrows {
			look = yellow
		}
		for _, line := range c.Lines {
			s.line(2, piece{normal, pad(label, len("Not tested  "))}, piece{look, line})
			label = ""
		}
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
		cells := []piece{{normal, "  " + line.Title()}, {styles[string(line.Counted)], string(line.Counted)}}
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
