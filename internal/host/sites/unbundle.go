package sites

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

const (
	// nearby is how many lines on each side help to tell alike lines apart.
	nearby = 3
	// minifiedLine is longer than any line that a person writes.
	minifiedLine = 2000
)

var (
	// moduleComment is what esbuild puts before each file in a bundle.
	moduleComment = regexp.MustCompile(`^// (\S+\.[cm]?[jt]sx?)$`)
	// bundlerHelper starts the bundles of esbuild, as CommonJS and as a module.
	bundlerHelper = regexp.MustCompile(`^(var __(create|defProp|getOwnPropNames|require) = |export \{$)`)
	word          = regexp.MustCompile(`[A-Za-z_$]+`)
)

// unbundle finds the source of a place in a bundle that has no source map, as CDK builds them by default.
// The line is 0 in a library's part, and wherever the source cannot be told.
func (f *Finder) unbundle(at position) (source position, isBundle bool) {
	if !slices.Contains([]string{".js", ".cjs", ".mjs"}, filepath.Ext(at.file)) {
		return at, false
	}
	bundle := f.linesOf(at.file)
	if at.line > len(bundle) || len(bundle[at.line-1]) > minifiedLine {
		return position{}, true
	}
	if !slices.ContainsFunc(bundle, bundlerHelper.MatchString) {
		return at, false
	}
	for _, line := range slices.Backward(bundle[:at.line]) {
		module := moduleComment.FindStringSubmatch(line)
		switch {
		case module == nil:
		case libraryPath.MatchString("/" + module[1]):
			return position{}, true
		default:
			file := f.endingLike("/" + module[1])
			return position{file: file, line: mostAlike(f.linesOf(file), bundle, at.line-1)}, true
		}
	}
	return at, false
}

// mostAlike returns the number of the source's line that a bundler printed as bundle[index], or 0.
// The line's own words count most, and those around it settle ties.
func mostAlike(source, bundle []string, index int) (number int) {
	best := 0.0
	for i := range source {
		own := likeness(source[i:i+1], bundle[index:index+1])
		after := likeness(source[i:min(i+nearby+1, len(source))], bundle[index:min(index+nearby+1, len(bundle))])
		before := likeness(source[max(i-nearby, 0):i], bundle[max(index-nearby, 0):index])
		if score := 2*own + after + before/2; own >= 0.3 && score > best {
			number, best = i+1, score
		}
	}
	return number
}

// likeness is the share of words that two passages have in common.
func likeness(a, b []string) float64 {
	sides := map[string]int{}
	for side, lines := range [][]string{a, b} {
		for _, name := range word.FindAllString(strings.Join(lines, "\n"), -1) {
			sides[name] |= 1 << side
		}
	}
	shared := 0
	for _, side := range sides {
		if side == 0b11 {
			shared++
		}
	}
	return float64(shared) / float64(max(len(sides), 1))
}
