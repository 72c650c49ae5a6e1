package reconcile

import (
	"encoding/json"
	"maps"
	"math/big"
	"slices"
	"strings"

	"github.com/aftermath/aftermath/internal/plain"
)

// A document is decoded JSON in which strings that hold JSON, or several lines, are opened up, so
// that noise can be masked inside them.
const (
	embeddedJSON = "$json"
	textLines    = "$lines"
	setMembers   = "$set"
	// anyIndex stands for every position of a list in a path.
	anyIndex = "*"
)

// parse returns nil for empty text, which stands for an absent value.
func parse(text string) any {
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
	if strings.HasPrefix(text, "{") || strings.HasPrefix(text, "[") {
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

// canonical is equal for equal documents.
func canonical(v any) string {
	if v == nil {
		return ""
	}
	return plain.Encode(v)
}

func child(path, name string) string {
	if path == "" {
		return name
	}
	return path + "." + name
}

// eachLeaf visits the scalars of a document.
func eachLeaf(v any, path string, visit func(path string, leaf any)) {
	switch v := v.(type) {
	case map[string]any:
		for k, member := range v {
			eachLeaf(member, child(path, k), visit)
		}
	case []any:
		for _, element := range v {
			eachLeaf(element, child(path, anyIndex), visit)
		}
	default:
		visit(path, v)
	}
}

// fields flattens the objects of a document. A list is one field, since its length and order matter.
func fields(v any) map[string]any {
	all := map[string]any{}
	var walk func(any, string)
	walk = func(v any, path string) {
		object, ok := v.(map[string]any)
		if !ok {
			all[path] = v
			return
		}
		for k, member := range object {
			walk(member, child(path, k))
		}
	}
	if v != nil {
		walk(v, "")
	}
	return all
}

// leafSet holds a document's scalars with their paths, to measure how alike two documents are.
type leafSet map[string]bool

func leavesOf(v any) leafSet {
	set := leafSet{}
	eachLeaf(v, "", func(path string, leaf any) { set[path+"="+scalarText(leaf)] = true })
	return set
}

func (s leafSet) likeness(other leafSet) int {
	shared := 0
	for leaf := range s {
		if other[leaf] {
			shared++
		}
	}
	return 3*shared - len(s) - len(other)
}

func scalarText(leaf any) string {
	switch leaf := leaf.(type) {
	case string:
		return leaf
	case json.Number:
		return string(leaf)
	}
	return canonical(leaf)
}

// number reads a field as an exact number. An absent field is 0.
func number(v any) (*big.Rat, bool) {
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

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }
