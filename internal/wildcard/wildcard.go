// Package wildcard matches the patterns that aim faults, stubs and effect rules.
package wildcard

import "strings"

// Match reports whether text fits a pattern in which * is any text. Unlike in path.Match, * crosses
// slashes, and ? and [ are ordinary, as a URL needs.
func Match(pattern, text string) bool {
	literal, rest, starred := strings.Cut(pattern, "*")
	if !starred {
		return pattern == text
	}
	text, ok := strings.CutPrefix(text, literal)
	for ok {
		if literal, rest, starred = strings.Cut(rest, "*"); !starred {
			return strings.HasSuffix(text, literal)
		}
		_, text, ok = strings.Cut(text, literal)
	}
	return false
}
