package template

import (
	"slices"
	"strconv"
	"strings"

	"github.com/aftermath/aftermath/internal/yamlfile"
)

// These make nodes at the position of another, so that what is derived can be traced to its line.

func text(at *node, s string) *node {
	return &node{Kind: yamlfile.String, Text: s, File: at.File, Line: at.Line}
}

func boolean(at *node, b bool) *node {
	return &node{Kind: yamlfile.Bool, Text: strconv.FormatBool(b), File: at.File, Line: at.Line}
}

func list(at *node, items ...*node) *node {
	return &node{Kind: yamlfile.List, Items: items, File: at.File, Line: at.Line}
}

// object makes a map from keys and values in turn. A value is a string or a node; a nil node is left out.
func object(at *node, pairs ...any) *node {
	n := &node{Kind: yamlfile.Map, File: at.File, Line: at.Line}
	for pair := range slices.Chunk(pairs, 2) {
		value, isNode := pair[1].(*node)
		if !isNode {
			value = text(at, pair[1].(string))
		}
		if value != nil {
			n.Fields = append(n.Fields, yamlfile.Field{Key: pair[0].(string), Line: value.Line, Value: value})
		}
	}
	return n
}

// with returns a map's fields and some more, which win.
func with(at, base *node, pairs ...any) *node {
	n := object(at, pairs...)
	added := n.Keys()
	for _, f := range base.Entries() {
		if !slices.Contains(added, f.Key) {
			n.Fields = append(n.Fields, f)
		}
	}
	return n
}

func index(n *node) map[string]*node {
	m := map[string]*node{}
	for _, f := range n.Entries() {
		m[f.Key] = f.Value
	}
	return m
}

// mapChildren copies a node with each child replaced. A child that becomes nil is dropped, as AWS::NoValue is.
func mapChildren(n *node, replace func(*node) *node) *node {
	if !n.Is(yamlfile.List) && !n.Is(yamlfile.Map) {
		return n
	}
	out := &node{Kind: n.Kind, Tag: n.Tag, File: n.File, Line: n.Line}
	for _, item := range n.Items {
		if v := replace(item); v != nil {
			out.Items = append(out.Items, v)
		}
	}
	for _, f := range n.Fields {
		if v := replace(f.Value); v != nil {
			out.Fields = append(out.Fields, yamlfile.Field{Key: f.Key, Line: f.Line, Value: v})
		}
	}
	return out
}

// scalars returns all the text below a node.
func scalars(n *node) []string {
	if n.IsScalar() {
		return []string{n.Text}
	}
	var all []string
	mapChildren(n, func(child *node) *node {
		all = append(all, scalars(child)...)
		return nil
	})
	return all
}

// call returns the intrinsic function that a node calls, if it does.
func call(n *node) (name string, argument *node) {
	if len(n.Entries()) != 1 {
		return "", nil
	}
	if f := n.Fields[0]; f.Key == "Ref" || strings.HasPrefix(f.Key, "Fn::") {
		return f.Key, f.Value
	}
	return "", nil
}
