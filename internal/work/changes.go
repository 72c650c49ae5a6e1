package work

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// changes are the ways in which a copy differs from its sample. Its body, rows and objects all follow them.
type changes struct{ names, amounts []swap }

// swap is the value at one path, in the sample and in the copy.
type swap struct {
	path, from, to string
	// own is set when no other copy shares the value.
	own bool
}

func (s swap) applies() bool { return s.from != "" && s.to != "" }

// at returns the copy's value for a leaf that holds the sample's value, at its path.
func (c changes) at(path string, leaf any) (string, bool) {
	for _, swaps := range [][]swap{c.names, c.amounts} {
		for _, s := range swaps {
			if s.path == path && s.applies() && s.from == fmt.Sprint(leaf) {
				return s.to, true
			}
		}
	}
	return "", false
}

// follow replaces the names in a text, and reports whether one is the copy's own. A value such as 1 may be
// there by chance, so it is replaced only where it is expected.
func (c changes) follow(text string, expected func(swap) bool) (string, bool) {
	swaps := slices.DeleteFunc(slices.Clone(c.names), func(s swap) bool {
		return !s.applies() || !strings.Contains(text, s.from) || !isDistinctive(s.from) && !expected(s)
	})
	return replaceWords(text, swaps)
}

func replaceWord(text, from, to string) string {
	if from == "" || !strings.Contains(text, from) {
		return text
	}
	text, _ = replaceWords(text, []swap{{from: from, to: to}})
	return text
}

// replaceWords makes all the swaps at once, the longest first, where no letter or digit joins the word.
func replaceWords(text string, swaps []swap) (replaced string, own bool) {
	if len(swaps) == 0 {
		return text, false
	}
	slices.SortStableFunc(swaps, func(a, b swap) int { return len(b.from) - len(a.from) })
	joins := func(r rune, _ int) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }
	var out strings.Builder
	for at := 0; at < len(text); {
		i := slices.IndexFunc(swaps, func(s swap) bool {
			rest, found := strings.CutPrefix(text[at:], s.from)
			return found && !joins(utf8.DecodeLastRuneInString(text[:at])) && !joins(utf8.DecodeRuneInString(rest))
		})
		if i < 0 {
			out.WriteByte(text[at])
			at++
			continue
		}
		out.WriteString(swaps[i].to)
		at += len(swaps[i].from)
		own = own || swaps[i].own && swaps[i].to != swaps[i].from
	}
	return out.String(), own
}
