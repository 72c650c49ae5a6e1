package template

import (
	"regexp"
	"strings"

	"github.com/aftermath/aftermath/internal/yamlfile"
)

const tooManySteps = "the template expands to more than the limit of 5000000 values"

// step counts work, and reports whether there is room for it.
func (t *Template) step(at *node, n int) bool {
	if t.steps += n; t.steps > maxSteps {
		t.fail(at, tooManySteps)
		return false
	}
	return true
}

// longForm rewrites YAML's short forms: !Sub x becomes {Fn::Sub: x}.
func longForm(n *node) *node {
	n = mapChildren(n, longForm)
	if n.Tag == "" {
		return n
	}
	name, argument := n.Tag[1:], *n
	argument.Tag = ""
	if name != "Ref" && name != "Condition" {
		name = "Fn::" + name
	}
	return object(n, name, &argument)
}

// expand applies the transforms that change a template's shape: Fn::ForEach, and AWS::Include of a local file.
func (s *scope) expand(n *node, depth int) *node {
	if !s.t.step(n, 1) {
		return n
	}
	if depth > 2*yamlfile.MaxDepth {
		s.t.steps = maxSteps
		return s.t.fail(n, "AWS::Include is nested too deeply: does a file include itself?")
	}
	if !n.Is(yamlfile.Map) {
		return mapChildren(n, func(item *node) *node { return s.expand(item, depth+1) })
	}
	out := object(n)
	for _, f := range n.Fields {
		if strings.HasPrefix(f.Key, "Fn::ForEach::") {
			for _, body := range s.loop(f.Value) {
				out.Fields = append(out.Fields, s.expand(body, depth+1).Entries()...)
			}
		} else if included := s.include(f); included != nil {
			if included = s.expand(included, depth+1); !included.Is(yamlfile.Map) {
				return included
			}
			out.Fields = append(out.Fields, included.Fields...)
		} else if f.Value = s.expand(f.Value, depth+1); f.Value != nil {
			out.Fields = append(out.Fields, f)
		}
	}
	return out
}

func (s *scope) include(f yamlfile.Field) *node {
	if f.Key != "Fn::Transform" || f.Value.Get("Name").Scalar() != "AWS::Include" {
		return nil
	}
	location := f.Value.Get("Parameters", "Location").Scalar()
	if location == "" || !exists(s.local(location)) {
		return nil
	}
	included, err := yamlfile.Read(s.local(location))
	if err != nil {
		s.t.trace.add(&trace{err: err})
		return nil
	}
	return longForm(included)
}

var notAlphanumeric = regexp.MustCompile(`[^A-Za-z0-9]+`)

// loop returns the body of an Fn::ForEach once for each element.
func (s *scope) loop(arguments *node) []*node {
	if len(arguments.Items) != 3 {
		s.t.fail(arguments, "Fn::ForEach takes a name, a list and a body")
		return nil
	}
	var bodies []*node
	for _, element := range s.value(arguments.Items[1]).Elements() {
		const stepsToBind = 20
		if !s.t.step(arguments, stepsToBind) {
			return nil
		}
		bodies = append(bodies, s.bind(arguments.Items[2], arguments.Items[0].Scalar(), element.Scalar()))
	}
	return bodies
}

func (s *scope) bind(body *node, name, value string) *node {
	fill := strings.NewReplacer("${"+name+"}", value, "&{"+name+"}", notAlphanumeric.ReplaceAllString(value, ""))
	replace := func(at *node, in string) string {
		if !s.t.step(at, 1+(len(in)+strings.Count(in, "{"+name+"}")*len(value))/64) {
			return in
		}
		return fill.Replace(in)
	}
	var walk func(*node) *node
	walk = func(n *node) *node {
		if fn, argument := call(n); fn == "Ref" && argument.Scalar() == name {
			return text(n, value)
		}
		if !s.t.step(n, 1) {
			return n
		}
		if n.Is(yamlfile.String) {
			return text(n, replace(n, n.Text))
		}
		n = mapChildren(n, walk)
		for i := range n.Fields {
			n.Fields[i].Key = replace(n, n.Fields[i].Key)
		}
		return n
	}
	return walk(body)
}
