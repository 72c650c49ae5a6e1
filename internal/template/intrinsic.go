package template

import (
	"encoding/base64"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/aftermath/aftermath/internal/yamlfile"
	"github.com/aftermath/aftermath/stack"
)

// value evaluates a node fully. It returns nil for AWS::NoValue, and after an error.
func (s *scope) value(n *node) *node { return s.resolveDynamic(s.eval(n)) }

// choose evaluates no more than is needed to learn a node's shape, so that an error or an invented
// value counts only if the part that holds it is read.
func (s *scope) choose(n *node) *node {
	switch name, argument := call(n); name {
	case "":
		return n
	case "Fn::If":
		return s.choose(s.branch(argument))
	}
	return s.eval(n)
}

func (s *scope) branch(arguments *node) *node {
	if len(arguments.Items) != 3 {
		return s.t.fail(arguments, "Fn::If takes a condition and two values")
	}
	if s.holds(arguments.Items[0]) {
		return arguments.Items[1]
	}
	return arguments.Items[2]
}

// holds evaluates a condition, given by name or as an expression.
func (s *scope) holds(condition *node) bool {
	if name := condition.Get("Condition"); name != nil {
		condition = name
	}
	var result *node
	if definition, ok := s.conditions[condition.Scalar()]; ok {
		result = s.once("the condition "+condition.Text, condition, func() *node {
			holds := s.holds(definition)
			s.t.Decided(s.t.trace.assumptions...)
			return boolean(definition, holds)
		})
	} else {
		result = s.eval(condition)
	}
	b, ok := result.Bool()
	if !ok {
		s.t.fail(condition, "%s is not a condition%s", condition.Describe(), yamlfile.Hint(condition.Scalar(), s.root.Get("Conditions").Keys()))
	}
	return b
}

// arity is the length of the list that a function takes, where it is fixed.
var arity = map[string]int{"Fn::Equals": 2, "Fn::Join": 2, "Fn::Select": 2, "Fn::Split": 2, "Fn::Cidr": 3, "Fn::Contains": 2}

func (s *scope) eval(n *node) *node {
	if n == nil || !s.t.step(n, 1) {
		return nil
	}
	name, argument := call(n)
	if name == "" {
		return mapChildren(n, s.eval)
	}
	if want, fixed := arity[name]; fixed && len(argument.Items) != want {
		return s.t.fail(n, "%s takes a list of %d values", name, want)
	}
	v := s.apply(n, name, argument)
	if v == nil || !s.t.step(n, len(v.Text)/64+len(v.Items)) {
		return nil
	}
	// A result belongs to the line that asked for it.
	placed := *v
	placed.File, placed.Line = n.File, n.Line
	return &placed
}

func (s *scope) apply(at *node, name string, argument *node) *node {
	arg := func(i int) *node { return s.eval(argument.Get(strconv.Itoa(i))) }
	switch name {
	case "Ref":
		return s.ref(at, s.eval(argument).Scalar())
	case fnAssumed:
		return s.assumed(argument)
	case fnFailed:
		return s.t.fail(argument, "%s", argument.Text)
	case "Fn::GetAtt":
		id, attribute, ok := strings.Cut(strings.Join(scalars(s.eval(argument)), "."), ".")
		if !ok {
			return s.t.fail(at, "Fn::GetAtt takes a logical id and an attribute, as in Queue.Arn")
		}
		return s.getAtt(at, id, attribute)
	case "Fn::Sub":
		return s.sub(at, argument)
	case "Fn::If":
		return s.eval(s.branch(argument))
	case "Fn::Equals":
		return boolean(at, comparisonForm(arg(0)) == comparisonForm(arg(1)))
	case "Fn::Contains":
		wanted, found := comparisonForm(arg(1)), false
		for _, item := range arg(0).Elements() {
			found = found || comparisonForm(item) == wanted
		}
		return boolean(at, found)
	case "Fn::And", "Fn::Or", "Fn::Not":
		held := 0
		for _, condition := range argument.Elements() {
			if s.holds(condition) {
				held++
			}
		}
		return boolean(at, name == "Fn::And" && held == len(argument.Elements()) || name == "Fn::Or" && held > 0 || name == "Fn::Not" && held == 0)
	case "Fn::Join":
		return s.join(at, arg(0).Scalar(), scalars(arg(1)))
	case "Fn::Split":
		return s.split(at, arg(0).Scalar(), arg(1))
	case "Fn::Select":
		return s.pick(at, arg(0), arg(1))
	case "Fn::FindInMap":
		return s.findInMap(at, argument)
	case "Fn::ImportValue":
		return s.t.importValue(at, s.eval(argument).Scalar())
	case "Fn::Base64":
		return text(at, base64.StdEncoding.EncodeToString([]byte(s.eval(argument).Scalar())))
	case "Fn::GetAZs":
		return list(at, text(at, stack.Region+"a"), text(at, stack.Region+"b"), text(at, stack.Region+"c"))
	case "Fn::Length":
		return &node{Kind: yamlfile.Number, Text: strconv.Itoa(len(s.eval(argument).Elements()))}
	case "Fn::ToJsonString":
		return text(at, s.t.json(s.eval(argument)))
	}
	return s.unknownFunction(at, name)
}

func comparisonForm(n *node) string {
	if n.Is(yamlfile.Bool) {
		return strings.ToLower(n.Text)
	}
	return strings.Join(scalars(n), ",")
}

func (s *scope) join(at *node, separator string, parts []string) *node {
	size := 0
	for _, part := range parts {
		size += len(part) + len(separator)
	}
	if size > maxText {
		return s.t.fail(at, "this makes text longer than the limit of 1 MiB")
	}
	return text(at, strings.Join(parts, separator))
}

func (s *scope) split(at *node, separator string, source *node) *node {
	parts := list(at)
	if isInvented(source) {
		parts.Tag = inventedTag
	}
	for part := range strings.SplitSeq(source.Scalar(), separator) {
		parts.Items = append(parts.Items, text(at, part))
	}
	return parts
}

func (s *scope) pick(at, position, from *node) *node {
	items := from.Elements()
	i, ok := position.Int()
	switch {
	case ok && i >= 0 && i < len(items):
		return items[i]
	case len(items) > 0 && (isInvented(from) || isInvented(position)):
		return items[len(items)-1]
	}
	return s.t.fail(at, "Fn::Select cannot take item %s of a list of %d", position.Describe(), len(items))
}

var placeholder = regexp.MustCompile(`\$\{([^}]*)\}`)

func (s *scope) sub(at, argument *node) *node {
	format, variables := argument, (*node)(nil)
	if argument.Is(yamlfile.List) {
		format, variables = argument.Get("0"), argument.Get("1")
	}
	if format = s.eval(format); !format.IsScalar() {
		return s.t.fail(at, "Fn::Sub takes text, not %s", format.Describe())
	}
	var parts []string
	end, values := 0, map[string]*node{}
	for _, m := range placeholder.FindAllStringSubmatchIndex(format.Text, -1) {
		name := strings.TrimSpace(format.Text[m[2]:m[3]])
		v, seen := values[name]
		switch {
		case seen:
		case strings.HasPrefix(name, "!"):
			v = text(at, "${"+name[1:]+"}")
		case variables.Get(name) != nil:
			v = s.eval(variables.Get(name))
		default:
			v = s.ref(at, name)
		}
		values[name] = v
		parts, end = append(parts, format.Text[end:m[0]], strings.Join(scalars(v), ",")), m[1]
	}
	return s.join(at, "", append(parts, format.Text[end:]))
}

func (s *scope) findInMap(at, arguments *node) *node {
	if len(arguments.Items) < 3 {
		return s.t.fail(at, "Fn::FindInMap takes the name of a map and two keys")
	}
	found := s.root.Get("Mappings")
	for _, step := range arguments.Items[:3] {
		key := s.eval(step)
		next := found.Get(key.Scalar())
		if fallback := arguments.Get("3", "DefaultValue"); next == nil && fallback != nil {
			return s.eval(fallback)
		}
		// The region, the account and an invented value are ours, so the map cannot be expected to know them.
		ours := s.t.holdsInvented(key.Scalar()) || key.Scalar() == stack.Region || key.Scalar() == stack.Account
		if next == nil && ours && len(found.Entries()) > 0 {
			next = found.Fields[0].Value
			s.t.trace.assume(fmt.Sprintf("Mappings has no key %q, so %q is used", key.Scalar(), found.Fields[0].Key))
		}
		if next == nil {
			return s.t.fail(at, "Fn::FindInMap finds no key %s%s", key.Describe(), yamlfile.Hint(key.Scalar(), found.Keys()))
		}
		found = next
	}
	if found.Is(yamlfile.Null) {
		return s.t.fail(found, "this entry of Mappings has no value")
	}
	// A map holds plain values, so there is nothing more to evaluate.
	if !s.t.step(at, len(scalars(found))) {
		return nil
	}
	return found
}

// json returns an evaluated value as JSON. Text is taken to be JSON already.
func (t *Template) json(n *node) string {
	if n.Is(yamlfile.Null) || n.Is(yamlfile.String) {
		return n.Scalar()
	}
	data, err := untagged(n).JSON()
	t.trace.add(&trace{err: err})
	return string(data)
}

func untagged(n *node) *node {
	plain := *mapChildren(n, untagged)
	plain.Tag = ""
	return &plain
}
