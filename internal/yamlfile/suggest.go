package yamlfile

import (
	"fmt"
	"regexp"
	"strings"
)

// Hint ends a message about an unknown word: it suggests the nearest known one, or else lists some.
func Hint(word string, known []string) string {
	const listed = 12
	switch near := Nearest(word, known); {
	case near != "":
		return fmt.Sprintf("; did you mean %q?", near)
	case len(known) == 0:
		return ""
	case len(known) > listed:
		return fmt.Sprintf("; choose from %s and %d more", strings.Join(known[:listed], ", "), len(known)-listed)
	}
	return "; choose from " + strings.Join(known, ", ")
}

// cdkHash is what CDK appends to a construct's id to make a logical id.
var cdkHash = regexp.MustCompile(`[0-9A-F]{8}$`)

// Nearest returns the known word that the given one is likeliest a slip for, or "" when none is close.
// It overlooks case, a CDK hash, and the stack before a slash.
func Nearest(word string, known []string) string {
	const longest = 300
	if len(word) > longest {
		return ""
	}
	typed := []rune(strings.ToLower(word))
	best, least := "", max(1, len(typed)/3)+1
	for _, k := range known {
		short := k[strings.LastIndex(k, "/")+1:]
		for _, form := range []string{k, short, cdkHash.ReplaceAllString(short, "")} {
			if len(form) > longest {
				continue
			}
			if d := distance(typed, []rune(strings.ToLower(form))); d < least {
				best, least = k, d
			}
		}
	}
	return best
}

// distance counts insertions, deletions, changes and swaps of neighbours.
func distance(a, b []rune) int {
	older, last, row := make([]int, len(b)+1), make([]int, len(b)+1), make([]int, len(b)+1)
	for j := range last {
		last[j] = j
	}
	for i := range a {
		row[0] = i + 1
		for j := range b {
			change := last[j]
			if a[i] != b[j] {
				change++
			}
			row[j+1] = min(change, last[j+1]+1, row[j]+1)
			if i > 0 && j > 0 && a[i] == b[j-1] && a[i-1] == b[j] {
				row[j+1] = min(row[j+1], older[j-1]+1)
			}
		}
		older, last, row = last, row, older
	}
	return last[len(b)]
}

// Distance counts the slips that turn one word into the other, overlooking case.
func Distance(a, b string) int {
	return distance([]rune(strings.ToLower(a)), []rune(strings.ToLower(b)))
}
