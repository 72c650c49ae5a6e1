// Package excerpt reads the user's own files, for reports to quote.
package excerpt

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/aftermath/aftermath/internal/draw"
	"github.com/aftermath/aftermath/ledger"
	"github.com/aftermath/aftermath/reports"
)

// What an excerpt holds at the most.
const (
	maxLines      = 8
	maxLineLength = 400
)

// Folder is the folder at which the paths of sites start.
type Folder struct{ dir string }

// In returns the folder, which is the working directory if dir is empty.
func In(dir string) Folder { return Folder{realPath(dir)} }

func realPath(path string) string {
	path, _ = filepath.Abs(path)
	if real, err := filepath.EvalSymlinks(path); err == nil {
		return real
	}
	return path
}

// Site names a line of a file whose path starts at the working directory.
func (f Folder) Site(file string, line int) ledger.Site {
	path, _ := filepath.Rel(f.dir, filepath.Join(realPath(filepath.Dir(file)), filepath.Base(file)))
	return ledger.Site{File: filepath.ToSlash(path), Line: line}
}

// InRepository returns the folder's path within its git repository, or "" if it is in none.
func (f Folder) InRepository() string {
	for top := f.dir; top != filepath.Dir(top); top = filepath.Dir(top) {
		if _, err := os.Stat(filepath.Join(top, ".git")); err == nil {
			path, _ := filepath.Rel(top, f.dir)
			return filepath.ToSlash(path)
		}
	}
	return ""
}

func (f Folder) read(file string) []string {
	content, _ := os.ReadFile(filepath.Join(f.dir, file)) // a file that is gone has no lines to quote
	text := strings.ReplaceAll(strings.TrimPrefix(string(content), "\uFEFF"), "\r\n", "\n")
	return strings.Split(strings.ToValidUTF8(text, "\uFFFD"), "\n")
}

// quotedOrComment matches the parts of a line whose brackets do not count.
var quotedOrComment = regexp.MustCompile(`"(\\.|[^"\\])*"|'(\\.|[^'\\])*'|` + "`[^`]*`" + `|(^|\s)(#|//).*`)

// Statement quotes code from a site's line until the brackets that it opens are closed.
func (f Folder) Statement(site ledger.Site) reports.Excerpt {
	depth := 0
	return f.excerpt(site, func(line string) (goesOn bool) {
		for _, sign := range quotedOrComment.ReplaceAllString(line, "") {
			if strings.ContainsRune("([{", sign) {
				depth++
			} else if strings.ContainsRune(")]}", sign) {
				depth--
			}
		}
		return depth > 0
	})
}

// Setting quotes one line of a template.
func (f Folder) Setting(site ledger.Site) reports.Excerpt {
	return f.excerpt(site, func(string) bool { return false })
}

func (f Folder) excerpt(site ledger.Site, goesOn func(line string) bool) reports.Excerpt {
	e, lines := reports.Excerpt{Site: site}, f.read(site.File)
	if site.Line < 1 || site.Line > len(lines) {
		return e
	}
	lines = lines[site.Line-1:]
	for _, line := range lines[:min(len(lines), maxLines)] {
		e.Lines = append(e.Lines, shown(line, indentOf(lines[0])))
		if !goesOn(line) {
			break
		}
	}
	return e
}

// shown leaves out a line that is too long, since a cut could hide a secret in it from redaction.
func shown(line string, indent int) string {
	if line = strings.TrimRight(line[min(indent, indentOf(line)):], " \t"); len(line) > maxLineLength {
		return "… a line of " + draw.Count(len(line), "byte")
	}
	return line
}

func indentOf(line string) int { return len(line) - len(strings.TrimLeft(line, " \t")) }
