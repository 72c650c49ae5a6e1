package reconcile

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/aftermath/aftermath/stack"
)

// A text that holds a time is noise as a whole, but it may hold an amount too, as a statement or an
// XML payment order does. Such a number is known by its caption, the word or sign just before it.

var captioned = regexp.MustCompile(`(\b\pL[\pL_]*[^\pL\pN]{1,4}|\p{Sc} ?-?)(\d+(?:[.,]\d+)*)\b`)

// leastFigureDigits keeps out attempts and positions, which count from 1.
const leastFigureDigits = 3

// figure is what clean runs wrote after one caption.
type figure struct {
	noisy bool
	// steady holds the texts that were the same in two runs.
	steady []string
}

// figuresIn gives the numbers after each caption, joined by spaces.
func figuresIn(text string) map[string]string {
	all := map[string]string{}
	for _, match := range captioned.FindAllStringSubmatch(text, -1) {
		// Part of a UUID can look like a word.
		if caption := match[1]; strings.Trim(caption, "abcdefABCDEF-") != "" {
			all[caption] = strings.TrimSpace(all[caption] + " " + match[2])
		}
	}
	return all
}

func (n *noise) learnFigures(path, a, b string) {
	if n.figures[path] == nil {
		n.figures[path] = map[string]*figure{}
	}
	left, right := figuresIn(a), figuresIn(b)
	for caption, numbers := range left {
		known := cmp.Or(n.figures[path][caption], &figure{})
		n.figures[path][caption] = known
		if right[caption] != numbers {
			known.noisy = true
		} else if !slices.Contains(known.steady, numbers) {
			known.steady = append(known.steady, numbers)
		}
	}
}

// keepItemFigures forgets all but the steady figures that are an item's amount or version, or differ from item to item.
func (n *noise) keepItemFigures(items []stack.Item) {
	own := map[string]bool{}
	for _, item := range items {
		own[scalarText(parse(item.Amount))], own[item.Version] = true, true
	}
	for _, figures := range n.figures {
		maps.DeleteFunc(figures, func(_ string, f *figure) bool {
			return f.noisy || !slices.ContainsFunc(f.steady, func(numbers string) bool {
				return own[numbers] || len(f.steady) > 1 && len(numbers) >= leastFigureDigits
			})
		})
	}
}

// steadyFigures returns the numbers in a noisy text that must not be masked.
func (n *noise) steadyFigures(path, text string) (kept string) {
	if len(n.figures[path]) == 0 {
		return ""
	}
	found := figuresIn(text)
	for _, caption := range sortedKeys(found) {
		if n.figures[path][caption] != nil {
			kept += " " + caption + found[caption]
		}
	}
	return kept
}
