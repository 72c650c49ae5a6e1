package document

import (
	"encoding/json"
	"math/big"
	"regexp"
	"strings"
)

var (
	// A comma parts two words, unless it stands in a sum of money.
	word = regexp.MustCompile(`[^\s,;|]*\p{Sc}\d{1,3}(,\d{3})+\b[^\s,;|]*|[^\s,;|]+`)
	// Where semicolons part the fields, 1.250,00 is one number.
	decimalComma = regexp.MustCompile(`[\d.]*\d,\d\d?\b`)
	figure       = regexp.MustCompile(`^\D*?(-?\d(?:[\d,.]*\d)?)\D*$`)
	// identifier is a word such as a-1, whose number means nothing.
	identifier = regexp.MustCompile(`\pL-\d`)
)

// Words reads a sentence or a line of CSV as a list, or as its only word. A word that is a plain number becomes one.
func Words(text string) any {
	if strings.Contains(text, ";") {
		text = decimalComma.ReplaceAllStringFunc(text, strings.NewReplacer(".", "", ",", ".").Replace)
	}
	var words []any
	for _, w := range word.FindAllString(text, -1) {
		if number, isNumber := Parse(w).(json.Number); isNumber {
			words = append(words, number)
		} else {
			words = append(words, w)
		}
	}
	if len(words) == 1 {
		return words[0]
	}
	return words
}

// Figure is like Number, but also reads the one number in a word, such as total=12, "$1,250.00", +0001250 or 12.50EUR.
func Figure(v any) (*big.Rat, bool) {
	text, isText := v.(string)
	if !isText {
		return Number(v)
	}
	parts := figure.FindStringSubmatch(text)
	if parts == nil || identifier.MatchString(text) {
		return nil, false
	}
	return new(big.Rat).SetString(strings.ReplaceAll(parts[1], ",", ""))
}
