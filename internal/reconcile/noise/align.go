package noise

import (
	"slices"
	"strings"
	"unicode"
)

// span is a stretch of tokens.
type span struct{ from, to int }

func (s span) of(tokens []string) []string { return tokens[s.from:s.to] }

type movedSpan struct{ left, right span }

// anchor is the position, in each of two texts, of a token that they share.
type anchor struct{ left, right int }

// align returns the stretches in which two texts differ. Signs between two stretches join them, as in a time.
func (c Contrast) align(left, right []string) []movedSpan {
	var all []movedSpan
	i, j := 0, 0
	for _, next := range append(anchors(left, right), anchor{len(left), len(right)}) {
		if next.left > i || next.right > j {
			moved := movedSpan{span{i, next.left}, span{j, next.right}}
			if n := len(all); n > 0 && !slices.ContainsFunc(left[all[n-1].left.to:i], isWord) {
				moved.left.from, moved.right.from, all = all[n-1].left.from, all[n-1].right.from, all[:n-1]
			}
			all = append(all, moved)
		}
		i, j = next.left+1, next.right+1
	}
	for k := range all {
		c.takeInLargerUnits(&all[k], left, right)
	}
	return all
}

// takeInLargerUnits widens a stretch over the parts of a date before it. They stay when the two runs are only a
// day or a second apart, and move when a later run crosses a month or a minute.
func (c Contrast) takeInLargerUnits(moved *movedSpan, left, right []string) {
	const longestUnit = len("31T23")
	for i, j := moved.left.from, moved.right.from; i >= 2 && j >= 2; i, j = i-2, j-2 {
		sign, unit := left[i-1], left[i-2]
		joined := len(sign) == 1 && strings.Contains("-/:.", sign) && sign == right[j-1] && unit == right[j-2]
		if !joined || !unicode.IsDigit(rune(unit[0])) || len(unit) > longestUnit || c.pinned[unit] || c.names.Of(unit) != nil {
			return
		}
		moved.left.from, moved.right.from = i-2, j-2
	}
}

// anchors lists the tokens that two texts share, in order.
func anchors(left, right []string) []anchor {
	var pairs []anchor
	if len(left) == len(right) {
		for i := range left {
			if left[i] == right[i] {
				pairs = append(pairs, anchor{i, i})
			}
		}
		return pairs
	}
	// Noise that splits into more or fewer tokens is short, so the texts soon agree again.
	const reach, agreement = 64, 2
	for i, j := 0, 0; i < len(left) && j < len(right); {
		if left[i] == right[j] {
			pairs, i, j = append(pairs, anchor{i, j}), i+1, j+1
			continue
		}
		skipLeft, skipRight := len(left)-i, len(right)-j
		for x := 0; x < reach && i+x < len(left); x++ {
			for y := 0; y < reach && j+y < len(right) && x+y < skipLeft+skipRight; y++ {
				a, b := left[i+x:], right[j+y:]
				if slices.Equal(a[:min(len(a), agreement)], b[:min(len(b), agreement)]) {
					skipLeft, skipRight = x, y
				}
			}
		}
		i, j = i+skipLeft, j+skipRight
	}
	return pairs
}
