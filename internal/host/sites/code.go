package sites

import (
	"regexp"
	"slices"
	"strings"

	"github.com/aftermath/aftermath/ledger"
)

// inert matches a line that does nothing of its own: a comment, brackets, or the word that opens another branch.
var inert = regexp.MustCompile(`^([\s()\[\]{},;:]|else|try|finally|default|catch( \(\w*\))?)*(//.*|/\*.*|#.*)?$|^\s*\*[\s/]`)

// CodeIn gives the sites of those lines of a file, as the program ran it, that are the user's own code. With no
// lines, it looks at all.
func (f *Finder) CodeIn(file string, lines []int) map[int]ledger.Site {
	f.mu.Lock()
	defer f.mu.Unlock()
	source, sites := f.linesOf(f.inModule(file)), map[int]ledger.Site{}
	for i, text := range source {
		if lines != nil && !slices.Contains(lines, i+1) || inert.MatchString(text+" ") {
			continue
		}
		indent := len(text) - len(strings.TrimLeft(text, " \t"))
		if site, own := f.locate(position{file, i + 1, indent + 1}); own {
			sites[i+1] = site
		}
	}
	return sites
}
