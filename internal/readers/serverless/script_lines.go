package serverless

import (
	"regexp"
	"strings"

	"github.com/aftermath/aftermath/internal/yamlfile"
)

// A script's result has no lines, so each key is looked for in the sources: after its parent where that is written
// out, and else in the file that has the most of what it holds.

type scriptSource struct{ file, text string }

type scriptSources []scriptSource

type spot struct {
	source *scriptSource
	offset int
}

func (s spot) line() int { return 1 + strings.Count(s.source.text[:s.offset], "\n") }

// afterKey matches what follows a key in an object, and captures the start of a value that is written out.
var afterKey = regexp.MustCompile(`^['"]?\s*(?::\s*([{\[])?|[,}])`)

// find returns the next place where a key is written, and whether its value is written out there.
func (s spot) find(key string) (at spot, inline, ok bool) {
	text := s.source.text
	for from := s.offset; key != ""; {
		i := strings.Index(text[from:], key)
		if i < 0 {
			break
		}
		start := from + i
		from = start + len(key)
		if m := afterKey.FindStringSubmatch(text[from:]); m != nil && start > 0 && strings.Contains(" \t\n{,'\"", text[start-1:start]) {
			return spot{s.source, from}, m[1] != "", true
		}
	}
	return s, false, false
}

// locate gives a node, whose key is at a spot, and all below it their places.
func (all scriptSources) locate(n *node, at spot, inline bool) *node {
	placed := &node{Kind: n.Kind, Text: n.Text, File: at.source.file, Line: at.line()}
	if !inline && !n.IsScalar() {
		at = all.likeliest(n, at)
	}
	for _, item := range n.Items {
		if len(item.Fields) > 0 {
			if start, _, found := at.find(item.Fields[0].Key); found {
				start.offset -= len(item.Fields[0].Key)
				placed.Items = append(placed.Items, all.locate(item, start, true))
				at.offset = start.offset + 1
				continue
			}
		}
		placed.Items = append(placed.Items, all.locate(item, at, true))
	}
	for _, f := range n.Fields {
		key, written, _ := at.find(f.Key)
		placed.Fields = append(placed.Fields, yamlfile.Field{Key: f.Key, Line: key.line(), Value: all.locate(f.Value, key, written)})
		// A value that is written out ends before the next key, which may have a namesake inside it.
		if written {
			at.offset = key.endOfValue()
		}
	}
	return placed
}

// endOfValue returns the offset after the brackets that open next.
func (s spot) endOfValue() int {
	depth := 0
	for i, c := range s.source.text[s.offset:] {
		switch c {
		case '{', '[':
			depth++
		case '}', ']':
			if depth--; depth == 0 {
				return s.offset + i
			}
		}
	}
	return s.offset
}

func (all scriptSources) likeliest(n *node, from spot) spot {
	var words []string
	var collect func(n *node, depth int)
	collect = func(n *node, depth int) {
		const deepest = 4
		if n.Is(yamlfile.String) {
			words = append(words, n.Text)
		}
		for _, f := range n.Fields {
			if words = append(words, f.Key); depth < deepest {
				collect(f.Value, depth+1)
			}
		}
		for _, item := range n.Items {
			collect(item, depth+1)
		}
	}
	collect(n, 0)
	best, most := from, 0
	for i := range all {
		held := 0
		for _, word := range words {
			if strings.Contains(all[i].text, word) {
				held++
			}
		}
		if held > most {
			best, most = spot{source: &all[i]}, held
		}
	}
	return best
}
