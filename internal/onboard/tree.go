package onboard

import (
	"encoding/json"
	"slices"
	"strconv"

	"github.com/aftermath/aftermath/internal/yamlfile"
)

// node is a JSON value that keeps the order of its members. It is never changed, so plans can share it.
type node = yamlfile.Node

const (
	// asText tags a map or list that travels as JSON text, as the Message of a topic does.
	asText = "!json"
	// computed tags a value in a literal that only the running program knows.
	computed = "!computed"
)

var nowhere = &node{}

func text(s string) *node   { return yamlfile.NewText(nowhere, s) }
func number(s string) *node { return &node{Kind: yamlfile.Number, Text: s} }
func boolean(b bool) *node  { return yamlfile.NewBool(nowhere, b) }
func list(items ...*node) *node {
	return yamlfile.NewList(nowhere, items...)
}

// object makes a map from keys and values in turn. A value is a string or a node; a nil node is left out.
func object(pairs ...any) *node { return yamlfile.NewMap(nowhere, pairs...) }

// optional is nil for "", which leaves it out of an object.
func optional(s string) *node {
	if s == "" {
		return nil
	}
	return text(s)
}

func tagged(tag string, n *node) *node {
	copied := *n
	copied.Tag = tag
	return &copied
}

// parse returns nil for what is not JSON.
func parse(data string) *node {
	if !json.Valid([]byte(data)) {
		return nil
	}
	n, _ := yamlfile.Parse(".json", []byte(data))
	return n
}

func encode(n *node) string {
	if n == nil {
		return ""
	}
	data, _ := sealed(n).JSON()
	return string(data)
}

// sealed returns a value as it travels.
func sealed(n *node) *node {
	out := tagged("", yamlfile.MapChildren(n, sealed))
	if n.Tag == asText {
		data, _ := out.JSON()
		return text(string(data))
	}
	return out
}

// with returns a copy of root that has the value at a path. A nil value takes the member out.
func with(root *node, path []string, value *node) *node {
	if len(path) == 0 {
		return value
	}
	if !root.Is(yamlfile.Map) && !root.Is(yamlfile.List) {
		root = object()
	}
	out, child := *root, with(root.Get(path[0]), path[1:], value)
	if index, err := strconv.Atoi(path[0]); root.Is(yamlfile.List) {
		if out.Items = slices.Clone(root.Items); err == nil && index < len(out.Items) {
			out.Items[index] = child
		}
		out.Items = slices.DeleteFunc(out.Items, func(item *node) bool { return item == nil })
		return &out
	}
	out.Fields = slices.Clone(root.Fields)
	switch i := slices.Index(root.Keys(), path[0]); {
	case i >= 0 && child == nil:
		out.Fields = slices.Delete(out.Fields, i, i+1)
	case i >= 0:
		out.Fields[i].Value = child
	case child != nil:
		out.Fields = append(out.Fields, yamlfile.Field{Key: path[0], Value: child})
	}
	return &out
}

// overlaid returns base with the members of top, which win. Maps are merged.
func overlaid(base, top *node) *node {
	if top == nil {
		return base
	}
	if !base.Is(yamlfile.Map) || !top.Is(yamlfile.Map) {
		return top
	}
	for _, f := range top.Fields {
		base = with(base, []string{f.Key}, overlaid(base.Get(f.Key), f.Value))
	}
	return base
}

// rebuilt has change replace each value, from the leaves up. It is given the value's path.
func rebuilt(n *node, path []string, change func(n *node, path []string) *node) *node {
	if n == nil {
		return nil
	}
	out := *n
	out.Items, out.Fields = slices.Clone(n.Items), slices.Clone(n.Fields)
	for i, item := range out.Items {
		out.Items[i] = rebuilt(item, extended(path, strconv.Itoa(i)), change)
	}
	for i, f := range out.Fields {
		out.Fields[i].Value = rebuilt(f.Value, extended(path, f.Key), change)
	}
	return change(&out, path)
}

// leaves returns the path of each scalar.
func leaves(n *node) (paths [][]string) {
	rebuilt(n, nil, func(n *node, path []string) *node {
		if n.IsScalar() {
			paths = append(paths, path)
		}
		return n
	})
	return paths
}

func extended(path []string, step string) []string { return append(slices.Clone(path), step) }

// nameAt is the last step of a path that is no index.
func nameAt(path []string) string {
	for _, step := range slices.Backward(path) {
		if _, err := strconv.Atoi(step); err != nil {
			return step
		}
	}
	return ""
}
