package sites

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/aftermath/aftermath/ledger"
)

var (
	pythonFrame = regexp.MustCompile(`^([ |]+File ")(.+)", line (\d+)(.*)$`)
	nodeFrame   = regexp.MustCompile(`^(\s+at (?:async )?(?:[^(]* \()?)(.+?):(\d+):(\d+)(\)?(?: \{|,)?)$`)
	// nodeBuiltIn is a frame with no file, such as that of Promise.all.
	nodeBuiltIn = regexp.MustCompile(`^\s+at .*\((<anonymous>|index \d+|native)\)( \{|,)?$`)
	goFrame     = regexp.MustCompile(`^\t(.+\.(?:go|s)):(\d+)( \+0x[0-9a-f]+)?$`)
)

// InLogs rewrites the tracebacks in a handler's output to name the user's own source files. The frames of
// libraries are left out, unless whole is set.
func (f *Finder) InLogs(lines []string, whole bool) []string {
	kept := make([]string, 0, len(lines))
	// quoted starts the lines in which Python quotes the source of a frame that was left out.
	quoted := ""
	for _, line := range lines {
		if quoted != "" && strings.HasPrefix(line, quoted) {
			continue
		}
		quoted = ""
		rewritten, own := f.rewrite(line)
		switch {
		case own:
			kept = append(kept, rewritten)
		case whole:
			kept = append(kept, line)
		case pythonFrame.MatchString(line):
			quoted = line[:strings.Index(line, "File")] + "  "
		case goFrame.MatchString(line) && len(kept) > 0:
			kept = kept[:len(kept)-1] // the name of the frame's function
		case strings.HasSuffix(line, " {") && len(kept) > 0:
			kept[len(kept)-1] += " {" // Node prints an error's properties after its last frame
		}
	}
	return slices.Clip(kept)
}

// rewrite returns false for a library's frame.
func (f *Finder) rewrite(line string) (string, bool) {
	if _, rewritten, own := f.frameIn(line); rewritten != "" {
		return rewritten, own
	}
	return line, !nodeBuiltIn.MatchString(line)
}

// frameIn reads one line of a traceback. For any other line, rewritten is empty.
func (f *Finder) frameIn(line string) (site ledger.Site, rewritten string, own bool) {
	if !strings.HasPrefix(line, " ") && !strings.HasPrefix(line, "\t") {
		return site, "", false
	}
	number := func(digits string) int {
		n, _ := strconv.Atoi(digits)
		return n
	}
	if m := pythonFrame.FindStringSubmatch(line); m != nil {
		site, own = f.At(m[2], number(m[3]), 0)
		rewritten = fmt.Sprintf(`%s%s", line %d%s`, m[1], site.File, site.Line, m[4])
	} else if m := nodeFrame.FindStringSubmatch(line); m != nil {
		site, own = f.At(m[2], number(m[3]), number(m[4]))
		rewritten = fmt.Sprintf("%s%s:%d%s", m[1], site.File, site.Line, m[5])
	} else if m := goFrame.FindStringSubmatch(line); m != nil {
		site, own = f.At(m[1], number(m[2]), 0)
		rewritten = fmt.Sprintf("\t%s:%d", site.File, site.Line)
	}
	return site, rewritten, own
}

// Raised returns the user's frames in the last traceback of a handler's output that has any, innermost first.
func (f *Finder) Raised(lines []string) (last []ledger.Site) {
	var frames []ledger.Site
	for _, line := range lines {
		switch site, _, own := f.frameIn(line); {
		case own && pythonFrame.MatchString(line):
			frames = slices.Insert(frames, 0, site)
		case own:
			frames = append(frames, site)
		case strings.Contains(line, "Traceback (") || strings.HasPrefix(line, "goroutine ") || strings.Contains(line, "Error: ") && line[0] != ' ':
			frames = nil
		}
		if frames != nil {
			last = frames
		}
	}
	return last
}
