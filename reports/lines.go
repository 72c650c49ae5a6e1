package reports

import (
	"cmp"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/aftermath/aftermath/internal/draw"
	"github.com/aftermath/aftermath/ledger"
)

// FileLines says which lines of code in one of the user's files were reached by some run.
type FileLines struct {
	// File starts at the folder of aftermath.yaml.
	File    string       `json:"file"`
	Reached []int        `json:"reached"`
	Missed  []MissedLine `json:"missed"`
}

// MissedLine is a line of code that no run reached.
type MissedLine struct {
	Line int    `json:"line"`
	Text string `json:"text"`
	// ErrorPath is set when it handles or raises an error.
	ErrorPath bool `json:"errorPath,omitempty"`
}

// A missedPassage is lines of code in a row that no run reached.
type missedPassage struct {
	Where     string
	Lines     []sourceLine
	ErrorPath bool
}

// Missed lists the error paths first.
func (o outline) Missed() []missedPassage {
	var errorPaths, others []missedPassage
	for _, file := range o.Lines {
		for _, lines := range passages(file) {
			p := missedPassage{Where: o.where(ledger.Site{File: file.File, Line: lines[0].Line})}
			for _, line := range lines {
				p.Lines, p.ErrorPath = append(p.Lines, sourceLine{line.Line, line.Text}), p.ErrorPath || line.ErrorPath
			}
			if len(lines) > 1 {
				p.Where += fmt.Sprintf("-%d", lines[len(lines)-1].Line)
			}
			if p.ErrorPath {
				errorPaths = append(errorPaths, p)
			} else {
				others = append(others, p)
			}
		}
	}
	return append(errorPaths, others...)
}

// passages splits a file's missed lines wherever a reached one comes between them.
func passages(file FileLines) (all [][]MissedLine) {
	reachedBefore := -1
	for _, line := range file.Missed {
		if before, _ := slices.BinarySearch(file.Reached, line.Line); before != reachedBefore {
			all, reachedBefore = append(all, nil), before
		}
		all[len(all)-1] = append(all[len(all)-1], line)
	}
	return all
}

// Heading says where a passage is and how it starts.
func (p missedPassage) Heading() string {
	kind := ""
	if p.ErrorPath {
		kind = "(error path)"
	}
	return join(" ", p.Where, kind) + ": " + draw.Clip(strings.TrimSpace(p.Lines[0].Text), 100)
}

// LinesReached is empty unless lines were counted.
func (o outline) LinesReached() string {
	reached, all, errorPaths := 0, 0, 0
	for _, file := range o.Lines {
		reached, all = reached+len(file.Reached), all+len(file.Reached)+len(file.Missed)
	}
	for _, p := range o.Missed() {
		if p.ErrorPath {
			errorPaths++
		}
	}
	switch {
	case all == 0:
		return ""
	case errorPaths == 0:
		return fmt.Sprintf("%d of %s reached", reached, draw.Count(all, "line"))
	}
	return fmt.Sprintf("%d of %s reached, %s missed", reached, draw.Count(all, "line"), draw.Count(errorPaths, "error path"))
}

// missedLines lists the first passages, for a format that has only plain lines.
func (o outline) missedLines() []string {
	const most = 20
	var lines []string
	missed := o.Missed()
	for _, p := range missed[:min(len(missed), most)] {
		lines = append(lines, p.Heading())
	}
	if len(missed) > most {
		lines = append(lines, "… and "+draw.Count(len(missed)-most, "more passage"))
	}
	return lines
}

type lineCount struct{ line, hits int }

func (f FileLines) counts() []lineCount {
	var counts []lineCount
	for _, line := range f.Reached {
		counts = append(counts, lineCount{line, 1})
	}
	for _, missed := range f.Missed {
		counts = append(counts, lineCount{missed.Line, 0})
	}
	slices.SortFunc(counts, func(a, b lineCount) int { return cmp.Compare(a.line, b.line) })
	return counts
}

func writeLCOV(w io.Writer, r *Report) error {
	var text strings.Builder
	for _, file := range r.Lines {
		fmt.Fprintf(&text, "SF:%s\n", draw.Plain(r.fromRepository(file.File)))
		for _, count := range file.counts() {
			fmt.Fprintf(&text, "DA:%d,%d\n", count.line, count.hits)
		}
		fmt.Fprintf(&text, "LF:%d\nLH:%d\nend_of_record\n", len(file.Reached)+len(file.Missed), len(file.Reached))
	}
	_, err := io.WriteString(w, text.String())
	return err
}

func isGo(f FileLines) bool { return path.Ext(f.File) == ".go" }

// writeGoProfile makes a block of each line.
func writeGoProfile(w io.Writer, r *Report) error {
	var text strings.Builder
	text.WriteString("mode: set\n")
	for _, file := range r.Lines {
		if !isGo(file) {
			continue
		}
		// `go tool cover` takes any other name for an import path.
		name := r.fromCommand(file.File)
		if !path.IsAbs(name) {
			name = "./" + name
		}
		for _, count := range file.counts() {
			fmt.Fprintf(&text, "%s:%d.1,%d.0 1 %d\n", draw.Plain(name), count.line, count.line+1, count.hits)
		}
	}
	_, err := io.WriteString(w, text.String())
	return err
}

// mergeLines takes a line for reached if any part reached it.
func (r *Report) mergeLines(p *Report) {
	for _, file := range p.Lines {
		i := slices.IndexFunc(r.Lines, func(known FileLines) bool { return known.File == file.File })
		if i < 0 {
			i, r.Lines = len(r.Lines), append(r.Lines, FileLines{File: file.File})
		}
		merged := &r.Lines[i]
		merged.Reached = slices.Sorted(slices.Values(union(merged.Reached, file.Reached)))
		merged.Missed = slices.DeleteFunc(union(merged.Missed, file.Missed), func(m MissedLine) bool {
			return slices.Contains(merged.Reached, m.Line)
		})
		slices.SortFunc(merged.Missed, func(a, b MissedLine) int { return cmp.Compare(a.Line, b.Line) })
	}
}
