package yamlfile

import (
	"slices"
	"strconv"
)

// These make nodes at the position of another, so that what is derived can be traced to its line.

// NewText makes a String.
func NewText(at *Node, s string) *Node {
	return &Node{Kind: String, Text: s, File: at.File, Line: at.Line}
}

// NewBool makes a Bool.
func NewBool(at *Node, b bool) *Node {
	return &Node{Kind: Bool, Text: strconv.FormatBool(b), File: at.File, Line: at.Line}
}

// NewList makes a List.
func NewList(at *Node, items ...*Node) *Node {
	return &Node{Kind: List, Items: items, File: at.File, Line: at.Line}
}

// NewMap makes a map from keys and values in turn. A value is a string or a node; a nil node is left out.
func NewMap(at *Node, pairs ...any) *Node {
	n := &Node{Kind: Map, File: at.File, Line: at.Line}
	for pair := range slices.Chunk(pairs, 2) {
		value, isNode := pair[1].(*Node)
		if !isNode {
			value = NewText(at, pair[1].(string))
		}
		if value != nil {
			n.Fields = append(n.Fields, Field{Key: pair[0].(string), Line: value.Line, Value: value})
		}
	}
	return n
}

// With returns a map's fields and some more, which win.
func With(at, base *Node, pairs ...any) *Node {
	n := NewMap(at, pairs...)
	added := n.Keys()
	for _, f := range base.Entries() {
		if !slices.Contains(added, f.Key) {
			n.Fields = append(n.Fields, f)
		}
	}
	return n
}

// MapChildren copies a node with each child replaced. A child that becomes nil is dropped.
func MapChildren(n *Node, replace func(*Node) *Node) *Node {
	if !n.Is(List) && !n.Is(Map) {
		return n
	}
	out := &Node{Kind: n.Kind, Tag: n.Tag, File: n.File, Line: n.Line}
	for _, item := range n.Items {
		if v := replace(item); v != nil {
			out.Items = append(out.Items, v)
		}
	}
	for _, f := range n.Fields {
		if v := replace(f.Value); v != nil {
			out.Fields = append(out.Fields, Field{Key: f.Key, Line: f.Line, Value: v})
		}
	}
	return out
}
