package excerpt

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/aftermath/aftermath/ledger"
	"github.com/aftermath/aftermath/reports"
)

// These tell error paths in Python, JavaScript and Go.
var (
	catches = regexp.MustCompile(`^\s*except\b|\bcatch\s*[({]|\bif\b.*\b(\w*[eE]rr(or)?\d* != nil|errors\.(Is|As)\w*|recover\(\))|\bif \(err(or)?\)`)
	raises  = regexp.MustCompile(`^\s*(raise|throw)\b|\bpanic\(|\breturn\b.*\b(errors\.New|fmt\.Errorf)\(`)
)

// Lines sorts by file the lines that runs did and did not reach, and quotes the latter.
func (f Folder) Lines(reached map[ledger.Site]bool) []reports.FileLines {
	sites := slices.SortedFunc(maps.Keys(reached), func(a, b ledger.Site) int {
		return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line))
	})
	var files []reports.FileLines
	var lines []string
	for _, site := range sites {
		if len(files) == 0 || files[len(files)-1].File != site.File {
			files, lines = append(files, reports.FileLines{File: site.File}), f.read(site.File)
		}
		switch file := &files[len(files)-1]; {
		case reached[site]:
			file.Reached = append(file.Reached, site.Line)
		case site.Line <= len(lines):
			missed := reports.MissedLine{Line: site.Line, Text: shown(lines[site.Line-1], 0), ErrorPath: isErrorPath(lines[:site.Line])}
			file.Missed = append(file.Missed, missed)
		}
	}
	return files
}

// isErrorPath says whether the last of the lines raises an error, or lies in a block that catches one.
func isErrorPath(lines []string) bool {
	last := lines[len(lines)-1]
	if raises.MatchString(last) || catches.MatchString(last) && !strings.HasPrefix(strings.TrimSpace(last), "if ") {
		return true
	}
	indent := indentOf(last)
	for _, line := range slices.Backward(lines) {
		if strings.TrimSpace(line) == "" || indentOf(line) >= indent {
			continue
		}
		if catches.MatchString(line) {
			return true
		}
		indent = indentOf(line)
	}
	return false
}
