package expr

import (
	"slices"
	"strconv"
	"strings"

	"github.com/aftermath/aftermath/internal/dynamo/attr"
)

// segment leads to a map's field or, when it has no name, to a list's element.
type segment struct {
	name  string
	index int
}

func (s segment) container() attr.Type {
	if s.name == "" {
		return attr.List
	}
	return attr.Map
}

func (s segment) in(v attr.Value) attr.Value {
	if s.name == "" && v.Type == attr.List && s.index < len(v.Elements) {
		return v.Elements[s.index]
	}
	return v.Fields[s.name]
}

type path []segment

func (p path) in(item attr.Item) attr.Value {
	v := item.Value()
	for _, s := range p {
		v = s.in(v)
	}
	return v
}

func (p path) join(separator, indexOpen, indexClose string) string {
	parts := make([]string, len(p))
	for i, s := range p {
		if parts[i] = s.name; s.name == "" {
			parts[i] = indexOpen + strconv.Itoa(s.index) + indexClose
		}
	}
	return strings.Join(parts, separator)
}

// String is the form that DynamoDB's messages use.
func (p path) String() string { return "[" + p.join(", ", "[", "]") + "]" }

func (p path) dotted() string { return p.join(".", "", "") }

// tree is a set of paths of which none leads through another. A list's branches are in index order.
type tree struct {
	segment segment
	// first is the first path that came through here.
	first    path
	branches []*tree
	// action is set on the leaves of an update.
	action *action
}

// insert adds a path to the tree and returns its leaf.
func (p *parser) insert(t *tree, added path) *tree {
	const advice = "with each other; must remove or rewrite one of these paths; path one: %s, path two: %s"
	for depth, s := range added {
		if len(t.branches) > 0 && t.branches[0].segment.container() != s.container() {
			p.fail("Two document paths conflict "+advice, t.branches[0].first, added)
		}
		if at := slices.IndexFunc(t.branches, func(b *tree) bool { return b.segment == s }); at >= 0 {
			if t = t.branches[at]; t.branches == nil || depth == len(added)-1 {
				p.fail("Two document paths overlap "+advice, t.first, added)
			}
			continue
		}
		branch := &tree{segment: s, first: added}
		at, _ := slices.BinarySearchFunc(t.branches, s.index+1, func(b *tree, index int) int { return b.segment.index - index })
		t.branches, t = slices.Insert(t.branches, at, branch), branch
	}
	return t
}

// pick returns the parts of v that the tree's paths lead to. Lists close up.
func (t *tree) pick(v attr.Value) attr.Value {
	if t.branches == nil {
		return v
	}
	var picked attr.Value
	for _, branch := range t.branches {
		part := branch.pick(branch.segment.in(v))
		switch {
		case part.Type == attr.Missing:
		case v.Type == attr.List:
			picked = attr.Value{Type: attr.List, Elements: append(picked.Elements, part)}
		case picked.Fields == nil:
			picked = attr.Item{branch.segment.name: part}.Value()
		default:
			picked.Fields[branch.segment.name] = part
		}
	}
	return picked
}

func (t *tree) attributes() []string {
	names := make([]string, len(t.branches))
	for i, branch := range t.branches {
		names[i] = branch.segment.name
	}
	return names
}
