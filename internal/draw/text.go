// Package draw renders a journal for a page that opens offline and runs no script: a timeline,
// plots, and the stylesheet for them and the page around them.
package draw

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"unicode"
)

// Plain spells out the characters that would act on a terminal or reorder a line, as Go would
// quote them. The result is one line of valid UTF-8.
func Plain(text string) string {
	var b strings.Builder
	for _, r := range text {
		switch {
		case r == '\t':
			b.WriteString("  ")
		case unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp, unicode.Noncharacter_Code_Point):
			b.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		default:
			b.WriteRune(r)
		}
	}
	return b.String()
}

// Clip shortens text to at most limit characters, and marks the cut.
func Clip(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	if runes := []rune(text); len(runes) > limit {
		return string(runes[:limit-1]) + "…"
	}
	return text
}

// Span writes a number of seconds in its two largest units: 0.25s, 2m05s, 4d00h.
func Span(seconds float64) string {
	whole := int(math.Round(seconds))
	switch {
	case seconds < 59.995:
		return strconv.FormatFloat(math.Round(seconds*100)/100, 'f', -1, 64) + "s"
	case whole < 3600:
		return fmt.Sprintf("%dm%02ds", whole/60, whole%60)
	case whole < 86400:
		return fmt.Sprintf("%dh%02dm", whole/3600, whole/60%60)
	}
	return fmt.Sprintf("%dd%02dh", whole/86400, whole/3600%24)
}

// Count writes a number with its noun, which takes an s in the plural.
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return strconv.Itoa(n) + " " + noun
}
