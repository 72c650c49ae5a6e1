package reports

import (
	"regexp"

	"github.com/aftermath/aftermath/internal/draw"
	"github.com/aftermath/aftermath/ledger"
)

// focus clips two long values so that the place where they first differ stays in view.
func focus(a, b string, limit int) (string, string) {
	first, second := []rune(a), []rune(b)
	if before, _ := commonEnds(first, second); max(len(first), len(second)) > limit && before > limit/3 {
		a, b = "…"+string(first[before-limit/3:]), "…"+string(second[before-limit/3:])
	}
	return draw.Clip(a, limit), draw.Clip(b, limit)
}

// commonEnds returns how many elements start both a and b, and how many of the rest end both.
func commonEnds[T comparable](a, b []T) (before, after int) {
	shorter := min(len(a), len(b))
	for before < shorter && a[before] == b[before] {
		before++
	}
	for after < shorter-before && a[len(a)-1-after] == b[len(b)-1-after] {
		after++
	}
	return before, after
}

// A stretch is part of a value that the other side of a difference has too, or not.
type stretch struct {
	Text    string
	Changed bool
}

// Whole words are marked: 1250 against 2500, and not 125 against 250.
var wordOrSign = regexp.MustCompile(`(?s)[\pL\pN._-]+|.`)

// sides splits the clean and the faulty value of a difference. Values of one shape are compared word
// by word. In others, all is marked from the first change to the last.
func sides(d ledger.Difference) (both [2][]stretch) {
	clean, faulty := focus(d.Clean, d.Faulty, maxPageValueLength)
	words := [2][]string{wordOrSign.FindAllString(clean, -1), wordOrSign.FindAllString(faulty, -1)}
	before, after := commonEnds(words[0], words[1])
	for side, own := range words {
		other := words[1-side]
		var all []stretch
		for i, word := range own {
			changed := i >= before && i < len(own)-after && (len(own) != len(other) || word != other[i])
			if len(all) == 0 || all[len(all)-1].Changed != changed {
				all = append(all, stretch{Changed: changed})
			}
			all[len(all)-1].Text += word
		}
		if all == nil {
			all = []stretch{{"(absent)", true}}
		}
		both[side] = all
	}
	return both
}
