package document

import (
	"encoding/json"
	"regexp"
	"strings"
)

var (
	// A comma parts two words, as in CSV, unless it stands in a sum of money.
	word = regexp.MustCompile(`[^\s,;|]*\p{Sc}\d{1,3}(,\d{3})+\b[^\s,;|]*|[^\s,;|]+`)
	// figure is a number as files and sentences write it: total=12, $1,250.00, 0001250, or 12.50€ at a sentence's end.
	figure = regexp.MustCompile(`^((?:\pL+[=:])?(?:-?\p{Sc})?)(-?)0*(\d[\d,]*(?:\.\d+)?)(\p{Sc}?)\.?$`)
)

// Words reads a sentence or a line of CSV as a list, or as its only word. A figure becomes a number, with its name or
// currency as a word beside it.
func Words(text string) any {
	var words []any
	for _, w := range word.FindAllString(text, -1) {
		parts := figure.FindStringSubmatch(w)
		if parts == nil {
			words = append(words, w)
			continue
		}
		if unit := parts[1] + parts[4]; unit != "" {
			words = append(words, unit)
		}
		words = append(words, normalNumber(json.Number(parts[2]+strings.ReplaceAll(parts[3], ",", ""))))
	}
	if len(words) == 1 {
		return words[0]
	}
	return words
}
