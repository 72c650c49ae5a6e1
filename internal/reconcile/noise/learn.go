// Package noise knows which parts of a value mean nothing, by where they came from. Two clean runs differ only in what
// Aftermath owns: the clock, the ids and the random seed. Whatever moves between them came from those, and only that
// stretch of a value is masked.
package noise

import (
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/aftermath/aftermath/internal/reconcile/document"
)

// memberNames stands, in a path, for the names of an object's members, which can be noise too.
const memberNames = "$name"

// model holds what moved, by path.
type model struct {
	holes map[document.Path][]*hole
	// steady is true for a value that only ever stayed, and false for one that moved. In a table that mixes
	// kinds of row, that keeps a constant apart from a time at the same path.
	steady map[document.Leaf]bool
	// counters are incremented numbers, which are never masked.
	counters map[document.Path]bool
}

// Count marks a path as that of an incremented number.
func (n *model) Count(at document.Path) { n.counters[at] = true }

// IsCounter is true for a path that Count has marked.
func (n *model) IsCounter(at document.Path) bool { return n.counters[at] }

// Moves is true for a path at which noise has been seen.
func (n *model) Moves(at document.Path) bool { return n.holes[at] != nil }

// Contrast is a comparison of two runs, which teaches a masker.
type Contrast struct {
	Masker
	admit func(a, b string) bool
	// pinned are the words of the items' versions, amounts and groups.
	pinned map[string]bool
}

// Contrast starts one. Admit says which movements can come from what the runs differ in. Nil admits all, and then a value
// that stays is known to be steady.
func (m Masker) Contrast(admit func(a, b string) bool) Contrast {
	c := Contrast{Masker: m, admit: admit, pinned: map[string]bool{}}
	for _, item := range m.items {
		for _, token := range m.tokens(item.Version + " " + item.Amount + " " + item.Group) {
			c.pinned[token] = true
		}
	}
	return c
}

// Learn compares the same document from the two runs.
func (c Contrast) Learn(at document.Path, a, b any) {
	switch a := a.(type) {
	case nil:
	case map[string]any:
		if b, ok := b.(map[string]any); ok {
			c.learnObject(at, a, b)
		}
	case []any:
		if b, ok := b.([]any); ok && len(a) == len(b) {
			for i := range a {
				c.Learn(at.Child(document.AnyIndex), a[i], b[i])
			}
		}
	default:
		if b != nil {
			_, isNumber := a.(json.Number)
			c.learnText(at, document.ScalarText(a), document.ScalarText(b), isNumber)
		}
	}
}

func (c Contrast) learnObject(at document.Path, a, b map[string]any) {
	onlyA, onlyB := onlyIn(a, b), onlyIn(b, a)
	renamed := len(onlyA) > 0 && len(onlyA) == len(onlyB)
	for name, member := range a {
		if other, shared := b[name]; shared {
			c.Learn(at.Child(name), member, other)
			if c.admit == nil {
				c.steady[document.Leaf{At: at.Child(memberNames), Text: name}] = true
			}
		}
	}
	for i := 0; renamed && i < len(onlyA); i++ {
		c.learnText(at.Child(memberNames), onlyA[i], onlyB[i], false)
		c.Learn(at.Child(Members), a[onlyA[i]], b[onlyB[i]])
	}
}

func onlyIn(object, other map[string]any) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(object)), func(name string) bool { _, shared := other[name]; return shared })
}

func (c Contrast) learnText(at document.Path, a, b string, isNumber bool) {
	if a == b {
		// A short number, such as a random shard, may have stayed by chance.
		telling := !hasDigit(a) || len(a) >= wide || c.IsAmount(a)
		if _, seen := c.steady[document.Leaf{At: at, Text: a}]; !seen && telling && c.admit == nil {
			c.steady[document.Leaf{At: at, Text: a}] = true
		}
		return
	}
	left, right := []string{a}, []string{b}
	if !isNumber {
		left, right = c.tokens(a), c.tokens(b)
	}
	for _, moved := range c.align(left, right) {
		x, y := strings.Join(moved.left.of(left), ""), strings.Join(moved.right.of(right), "")
		if x == "" || y == "" || c.admit != nil && !c.admit(x, y) {
			continue
		}
		h := c.holeAt(at, c.surroundings(left, moved.left), isNumber)
		h.admit(x)
		h.admit(y)
		c.steady[document.Leaf{At: at, Text: a}], c.steady[document.Leaf{At: at, Text: b}] = false, false
	}
}

func (n *model) holeAt(at document.Path, around surroundings, isNumber bool) *hole {
	for _, h := range n.holes[at] {
		if h.surroundings == around && h.isNumber == isNumber {
			return h
		}
	}
	h := &hole{surroundings: around, isNumber: isNumber}
	n.holes[at] = append(n.holes[at], h)
	return h
}

// CountsReceives is true for two values that differ only as a first and a second receive do. A handler that
// does anything else on a second receive must not have that taken for noise.
func CountsReceives(first, second string) bool {
	if first == "true" || first == "false" {
		return second == "true" || second == "false"
	}
	x, y := strings.TrimFunc(first, isNotDigit), strings.TrimFunc(second, isNotDigit)
	a, errA := strconv.Atoi(x)
	b, errB := strconv.Atoi(y)
	return errA == nil && errB == nil && a <= 1 && b == a+1 && strings.Replace(first, x, y, 1) == second
}

func isNotDigit(r rune) bool { return r < '0' || r > '9' }

func hasDigit(text string) bool { return strings.ContainsAny(text, "0123456789") }
