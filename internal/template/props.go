package template

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/aftermath/aftermath/internal/yamlfile"
	"github.com/aftermath/aftermath/stack"
)

// props reads a map of a resource's properties, and evaluates only those that are asked for.
type props struct {
	*resource
	t    *Template
	node *node
}

func (r *resource) props() props {
	return props{resource: r, t: r.scope.t}.view(r.properties)
}

func (p props) view(n *node) props {
	p.node = p.scope.choose(n)
	// A property of CloudFormation's type Json may be written as text.
	if p.node.Is(yamlfile.String) {
		if parsed, err := yamlfile.Parse(".json", []byte(p.scope.value(p.node).Scalar())); err == nil {
			p.node = placed(parsed, p.node)
		}
	}
	return p
}

func placed(n, at *node) *node {
	out := mapChildren(n, func(child *node) *node { return placed(child, at) })
	out.File, out.Line = at.File, at.Line
	for i := range out.Fields {
		out.Fields[i].Line = at.Line
	}
	return out
}

func (p props) present() bool { return !p.node.Is(yamlfile.Null) }

// in returns the map under a key.
func (p props) in(key string) props {
	inner := p.view(p.node.Get(key))
	if inner.present() && !inner.node.Is(yamlfile.Map) && !isInvented(inner.node) {
		p.t.fail(inner.node, "%s of %s must be a map, not %s", p.word(key), p.local, inner.node.Describe())
	}
	return inner
}

// each returns the entries of the list under a key.
func (p props) each(key string) []props {
	var all []props
	for _, item := range p.scope.choose(p.node.Get(key)).Elements() {
		if entry := p.view(item); entry.present() {
			all = append(all, entry)
		}
	}
	return all
}

// get returns a value, or nil when it is not set.
func (p props) get(key string) *node {
	if v := p.scope.value(p.node.Get(key)); !v.Is(yamlfile.Null) {
		return v
	}
	return nil
}

func (p props) first(keys ...string) *node {
	for _, key := range keys {
		if v := p.get(key); v != nil {
			return v
		}
	}
	return nil
}

func (p props) text(key string) string {
	v := p.get(key)
	if v != nil && !v.IsScalar() {
		p.t.fail(v, "%s of %s must be text, not %s", p.word(key), p.local, v.Describe())
	}
	return v.Scalar()
}

func (p props) required(key string) string {
	value := p.text(key)
	if value == "" {
		p.t.fail(cmp.Or(p.node, p.at), "%s needs %s", p.local, p.word(key))
	}
	return value
}

func (p props) texts(key string) []string { return scalars(p.get(key)) }

func (p props) json(key string) string { return p.t.json(p.get(key)) }

func (p props) textMap(key string) map[string]string {
	var m map[string]string
	for _, f := range p.get(key).Entries() {
		if m == nil {
			m = map[string]string{}
		}
		m[f.Key] = f.Value.Scalar()
	}
	return m
}

func (p props) flag(key string, fallback bool) bool {
	v := p.get(key)
	b, ok := v.Bool()
	if ok {
		return b
	}
	if v != nil && !p.t.holdsInvented(v.Scalar()) {
		p.t.fail(v, "%s of %s must be true or false, not %s", p.word(key), p.local, v.Describe())
	}
	return fallback
}

// number reads a whole number. An invented value gives the fallback, and is noted on the stack value of,
// so that lint does not judge it.
func (p props) number(of *stack.Resource, key string, fallback int) int {
	var read trace
	var v *node
	p.t.within(&read, func() { v = p.get(key) })
	i, ok := v.Int()
	if isInvented(v) || !ok && v != nil && p.t.holdsInvented(v.Scalar()) {
		of.Assumed = append(of.Assumed, key)
		assumption := fmt.Sprintf("%s of %s comes from a value that was not given, so a safe one is used", p.word(key), of.ID)
		if names := p.t.inventedIn(v.Scalar()); names != nil {
			assumption += ": give " + strings.Join(names, " and ") + " under parameters"
		}
		p.t.trace.assume(assumption)
		return fallback
	}
	p.t.trace.add(&read)
	const largest = 1 << 31
	switch {
	case v == nil:
		return fallback
	case !ok || i > largest || i < -largest:
		p.t.fail(v, "%s of %s must be a whole number, not %s", p.word(key), p.local, v.Describe())
		return fallback
	}
	p.mark(of, key)
	return i
}

func (p props) seconds(of *stack.Resource, key string, fallback time.Duration) time.Duration {
	return time.Duration(p.number(of, key, int(fallback/time.Second))) * time.Second
}

// word returns what the user's tool calls a property.
func (p props) word(key string) string { return cmp.Or(p.scope.words[p.local][key], key) }

// mark records where a property is set, if it is.
func (p props) mark(of *stack.Resource, key string) {
	for _, f := range p.node.Entries() {
		if f.Key == key && of.Position.Properties != nil {
			p.place(&of.Position, f)
		}
	}
}

func (p props) place(position *stack.Position, f yamlfile.Field) {
	file, line := p.node.File, f.Line
	if f.Value.File != file {
		file, line = f.Value.File, f.Value.Line
	}
	position.Properties[f.Key] = line
	if file != position.File {
		if position.Files == nil {
			position.Files = map[string]string{}
		}
		position.Files[f.Key] = file
	}
}

// position returns where the resource and its properties are written, and in what words.
func (p props) position() stack.Position {
	position := stack.Position{File: p.at.File, Line: p.at.Line, Properties: map[string]int{}, Words: p.scope.words[p.local]}
	for _, f := range p.node.Entries() {
		p.place(&position, f)
	}
	return position
}

// base starts the resource's stack value.
func (p props) base() stack.Resource {
	return stack.Resource{ID: p.id, Name: p.name(), Position: p.position()}
}
