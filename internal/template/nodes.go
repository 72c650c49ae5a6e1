package template

import (
	"strings"

	"github.com/aftermath/aftermath/internal/yamlfile"
)

// Short names, since rewriting a resource takes many of these.
var (
	text        = yamlfile.NewText
	boolean     = yamlfile.NewBool
	list        = yamlfile.NewList
	object      = yamlfile.NewMap
	with        = yamlfile.With
	mapChildren = yamlfile.MapChildren
)

func index(n *node) map[string]*node {
	m := map[string]*node{}
	for _, f := range n.Entries() {
		m[f.Key] = f.Value
	}
	return m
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
