// Package document reads the values in a journal: decoded JSON in which strings that hold JSON, or several lines,
// are opened up, so that what is inside them can be compared and masked.
package document

import (
	"encoding/json"
	"maps"
	"math/big"
	"slices"
	"strings"

	"github.com/aftermath/aftermath/internal/plain"
)

// The members that stand for what JSON has no form of.
const (
	embeddedJSON = "$json"
	textLines    = "$lines"
	SetMembers   = "$set"
	// AnyIndex stands for every position of a list in a path.
	AnyIndex = "*"
)

// Path is a list of member names. It is held as text so that it can be a map key, with a separator that
// no name has: a dot is part of many.
type Path string

const separator = "\x00"

// Child is the path of a member.
func (p Path) Child(name string) Path { return p + separator + Path(name) }

// Names lists the names, outermost first.
func (p Path) Names() []string { return strings.Split(string(p), separator)[1:] }

// Head is the outermost name, which in a row is the attribute.
func (p Path) Head() string {
	if p == "" {
		return ""
	}
	return p.Names()[0]
}

// Last is the innermost name.
func (p Path) Last() string { return string(p[strings.LastIndex(string(p), separator)+1:]) }

// Inner leaves out the root, which is what a path has before its first name.
func (p Path) Inner() Path { return p[strings.Index(string(p)+separator, separator):] }

// String is the dotted form, as people and the config write it.
func (p Path) String() string {
	return strings.Join(slices.DeleteFunc(p.Names(), func(name string) bool {
		return name == embeddedJSON || name == textLines || name == SetMembers
	}), ".")
}

// Parse returns nil for empty text, which stands for an absent value.
func Parse(text string) any {
	if text == "" {
		return nil
	}
	v, ok := plain.Decode([]byte(text))
	if !ok {
		v = text
	}
	return open(v)
}

func open(v any) any {
	switch v := v.(type) {
	case map[string]any:
		for k, member := range v {
			v[k] = open(member)
		}
	case []any:
		for i, element := range v {
			v[i] = open(element)
		}
	case json.Number:
		return normalNumber(v)
	case string:
		return openText(v)
	}
	return v
}

func openText(text string) any {
	// A file with one line of JSON must read as one with many does.
	oneLine := strings.Index(text, "\n") == len(text)-1
	if !oneLine && (strings.HasPrefix(text, "{") || strings.HasPrefix(text, "[")) {
		if inner, ok := plain.Decode([]byte(text)); ok {
			return map[string]any{embeddedJSON: open(inner)}
		}
	}
	if !strings.Contains(text, "\n") {
		return text
	}
	var lines []any
	for line := range strings.SplitSeq(text, "\n") {
		lines = append(lines, openText(line))
	}
	return map[string]any{textLines: lines}
}

// normalNumber makes 1.10 and 1.1 the same text.
func normalNumber(n json.Number) json.Number {
	text := string(n)
	if strings.Contains(text, ".") && !strings.ContainsAny(text, "eE") {
		text = strings.TrimSuffix(strings.TrimRight(text, "0"), ".")
	}
	return json.Number(text)
}

// Canonical is equal for equal documents.
func Canonical(v any) string {
	if v == nil {
		return ""
	}
	return plain.Encode(v)
}

// Equal compares two documents.
func Equal(a, b any) bool {
	switch a.(type) {
	case map[string]any, []any:
		return Canonical(a) == Canonical(b)
	}
	return a == b
}

// EachLeaf visits the scalars of a document.
func EachLeaf(v any, at Path, visit func(at Path, leaf any)) {
	switch v := v.(type) {
	case map[string]any:
		for k, member := range v {
			EachLeaf(member, at.Child(k), visit)
		}
	case []any:
		for _, element := range v {
			EachLeaf(element, at.Child(AnyIndex), visit)
		}
	default:
		visit(at, v)
	}
}

// Fields is a document with its objects flattened. A list is one field, since its length and order matter.
type Fields map[Path]any

// FieldsOf flattens a document.
func FieldsOf(v any) Fields {
	all := Fields{}
	var walk func(any, Path)
	walk = func(v any, at Path) {
		object, isObject := v.(map[string]any)
		if !isObject {
			all[at] = v
		}
		for k, member := range object {
			walk(member, at.Child(k))
		}
	}
	if v != nil {
		walk(v, "")
	}
	return all
}

// Document puts the fields back into objects.
func (f Fields) Document() any {
	if v, isScalar := f[""]; isScalar {
		return v
	}
	root := map[string]any{}
	for at, v := range f {
		object, names := root, at.Names()
		for _, name := range names[:len(names)-1] {
			inner, isObject := object[name].(map[string]any)
			if !isObject {
				inner = map[string]any{}
				object[name] = inner
			}
			object = inner
		}
		object[at.Last()] = v
	}
	return root
}

// Multiline lists the paths of the texts that have several lines.
func (f Fields) Multiline() (all []Path) {
	for at := range f {
		if text, isLines := strings.CutSuffix(string(at), separator+textLines); isLines {
			all = append(all, Path(text))
		}
	}
	return all
}

// AsLines makes the text at a path read as a list of lines, though it has only one.
func (f Fields) AsLines(text Path) {
	if f[text.Child(textLines)] != nil {
		return
	}
	line := Fields{}
	for at, v := range f {
		if at == text || strings.HasPrefix(string(at), string(text)+separator) {
			line[at[len(text):]] = v
			delete(f, at)
		}
	}
	if len(line) > 0 {
		f[text.Child(textLines)] = []any{line.Document()}
	}
}

// Differing lists the fields that have another value in the other document, or are in only one.
func (f Fields) Differing(other Fields) []Path {
	both := slices.AppendSeq(slices.Collect(maps.Keys(f)), maps.Keys(other))
	slices.Sort(both)
	return slices.DeleteFunc(slices.Compact(both), func(at Path) bool { return Equal(f[at], other[at]) })
}

// Leaf is a scalar with its path.
type Leaf struct {
	At   Path
	Text string
}

// Leaves holds a document's scalars, to measure how alike two documents are.
type Leaves map[Leaf]bool

// LeavesOf lists a document's scalars.
func LeavesOf(v any) Leaves {
	set := Leaves{}
	EachLeaf(v, "", func(at Path, v any) { set[Leaf{at, ScalarText(v)}] = true })
	return set
}

// likeness rewards a shared leaf, and counts against each that only one side has.
func (s Leaves) likeness(other Leaves) int {
	shared := 0
	for one := range s {
		if other[one] {
			shared++
		}
	}
	return shared - (len(s) - shared) - (len(other) - shared)
}

// MostAlike returns the index of the first candidate that is most like the text.
func MostAlike[T any](text string, candidates []T, leavesOfCandidate func(T) Leaves) int {
	if len(candidates) == 1 {
		return 0
	}
	leaves := LeavesOf(Parse(text))
	best, bestScore := 0, 0
	for i, candidate := range candidates {
		if score := leaves.likeness(leavesOfCandidate(candidate)); i == 0 || score > bestScore {
			best, bestScore = i, score
		}
	}
	return best
}

// ScalarText gives a string or a number without quotes.
func ScalarText(leaf any) string {
	switch leaf := leaf.(type) {
	case string:
		return leaf
	case json.Number:
		return string(leaf)
	}
	return Canonical(leaf)
}

// Number reads a field as an exact number. An absent field is 0.
func Number(v any) (*big.Rat, bool) {
	if v == nil {
		return new(big.Rat), true
	}
	n, ok := v.(json.Number)
	// A huge exponent would make a huge number.
	if _, exponent, _ := strings.Cut(strings.ToLower(string(n)), "e"); !ok || len(exponent) > 4 {
		return nil, false
	}
	return new(big.Rat).SetString(string(n))
}

// Movement is how far a number has moved, or nil when either side is no number.
func Movement(from, to any) *big.Rat {
	start, okStart := Number(from)
	end, okEnd := Number(to)
	if !okStart || !okEnd {
		return nil
	}
	return end.Sub(end, start)
}

// Decimal writes an exact number.
func Decimal(n *big.Rat) string {
	digits, _ := n.FloatPrec()
	return n.FloatString(digits)
}
