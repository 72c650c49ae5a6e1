package onboard

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/aftermath/aftermath/internal/yamlfile"
)

// shaper makes a value of a type.
type shaper struct {
	guesser
	// whole takes in the optional members too, and happy leaves out again those that tell of an error.
	whole, happy bool
	// asRow names the members as a table does.
	asRow bool
	// open holds the types under way, since one may hold itself, and dir is the folder of the last.
	open []string
	dir  string
}

// named takes, of the types with a name, the one in the folder that its qualifier names, or else the nearest.
func (s shaper) named(qualifier, name string, at []string) *node {
	for _, fits := range []func(dir string) bool{
		func(dir string) bool { return path.Base(dir) == qualifier },
		func(dir string) bool { return dir == s.dir },
		func(string) bool { return true },
	} {
		if i := slices.IndexFunc(s.declarations(), func(d declaration) bool { return d.name == name && fits(d.dir) }); i >= 0 {
			return s.of(s.declared[i], at)
		}
	}
	return nil
}

func (s shaper) of(d declaration, at []string) *node {
	const deepest = 8
	if slices.Contains(s.open, d.place+d.name) || len(s.open) > deepest {
		return nil
	}
	s.open, s.dir = extended(s.open, d.place+d.name), d.dir
	if d.alias != nil {
		return s.value(d.alias, at)
	}
	n := object()
	for _, base := range d.bases {
		n = overlaid(n, s.named("", base, at))
	}
	return overlaid(n, s.object(d.members, at))
}

func (s shaper) object(members []member, at []string) *node {
	n := object()
	for _, m := range members {
		if s.asRow {
			m.name = cmp.Or(m.stored, m.name)
		}
		if !m.optional || s.whole && (!s.happy || !unhappyName.MatchString(strings.Join(stems(m.name), " "))) {
			n = with(n, []string{m.name}, limited(s.value(m.typ, extended(at, m.name)), m.rules))
		}
	}
	return n
}

func (s shaper) value(typ tokens, at []string) *node {
	open := slices.IndexFunc(typ, func(t token) bool { return t.is("{") })
	head := typ
	if open >= 0 {
		head = typ[:open]
	}
	switch last := len(typ) - 1; {
	case typ.at(last-1).is("[") && typ.at(last).is("]"):
		return list(s.value(typ[:last-1], extended(at, "0")))
	case typ.at(0).is("[") && typ.at(1).is("]") && !typ.has("byte"):
		return list(s.value(typ[2:], extended(at, "0")))
	}
	for i, t := range head {
		if t.is("Array", "ReadonlyArray", "array", "List", "list", "Sequence", "Set", "conlist") {
			return list(s.value(typ[i+1:], extended(at, "0")))
		}
		if t.is("Record", "record", "Dict", "dict", "map", "Mapping") {
			return object()
		}
	}
	if open < 0 {
		return limited(s.scalar(typ, at), typ)
	}
	members := scriptMembers(typ.inside(open))
	if head.has("struct") {
		members, _ = goMembers(typ.inside(open))
	}
	if len(members) == 0 && !head.has("object") || head.has("string", "number", "enum") {
		return limited(s.scalar(head, at), typ)
	}
	n := object()
	for _, t := range head {
		if base := s.named("", t.text, at); base.Is(yamlfile.Map) {
			n = overlaid(n, base)
		}
	}
	return overlaid(n, s.object(members, at))
}

var numericType = regexp.MustCompile(`^(number|bigint|u?int\d*|float\d*|Decimal|con(int|float|decimal)|(Positive|NonNegative)(Int|Float))$`)

func (s shaper) scalar(typ tokens, at []string) *node {
	isText := typ.has("string", "str", "constr")
	isNumber := slices.ContainsFunc(typ, func(t token) bool { return numericType.MatchString(t.text) })
	isFlag := typ.has("boolean", "bool")
	for i, t := range typ {
		// Beside a plain type, a text is a description or an error's message.
		isChoice := !isText && !isNumber && !isFlag && !typ.at(i-2).is("discriminatedUnion") || typ.has("valid", "oneOf")
		if t.kind == quoted && isChoice {
			return cmp.Or(s.named("", t.text, at), text(t.text))
		}
		if typ.at(i-2).is("literal", "Literal") && t.kind != quoted && parse(strings.ToLower(t.text)) != nil {
			return parse(strings.ToLower(t.text))
		}
		if t.kind != word {
			continue
		}
		if n := s.named(typ.at(i-2).text, t.text, at); n != nil {
			return n
		}
		if format := s.formatted(strings.ToLower(t.text)); format != nil {
			return format
		}
	}
	switch {
	case isText:
		return s.textFor(at)
	case isNumber:
		return s.numberFor(at)
	case isFlag:
		return flagFor(at)
	}
	return s.valueFor(at)
}

// declaredValue returns a value of the type that the source declares for a member, or nil. A validator only turns down a
// value of another type, and so does not show which it wants. Of several types, the one most like the member's object counts.
func (s *search) declaredValue(p plan, at slot) (value *node) {
	if s.shapes == nil {
		s.shapes = []*node{}
		for _, d := range s.declarations() {
			rebuilt(shaper{guesser: s.guesser, whole: true}.of(d, nil), nil, func(n *node, _ []string) *node {
				s.shapes = append(s.shapes, n)
				return n
			})
		}
	}
	last := len(at.path) - 1
	siblings, most := p.get(slot{at.document, at.path[:last]}).Keys(), -1
	for _, shape := range s.shapes {
		if n := shape.Get(at.path[last]); n != nil && shape.Is(yamlfile.Map) && shared(shape.Keys(), siblings) > most {
			value, most = n, shared(shape.Keys(), siblings)
		}
	}
	return value
}

// fromSchema makes a value that a JSON Schema allows.
func (g guesser) fromSchema(schema, root *node, at []string) *node {
	const deepest = 10
	if reference, ok := strings.CutPrefix(schema.Get("$ref").Scalar(), "#/"); ok {
		schema = root.Get(strings.Split(reference, "/")...)
	}
	schema = cmp.Or(schema.Get("oneOf", "0"), schema.Get("anyOf", "0"), schema)
	given := cmp.Or(schema.Get("const"), schema.Get("enum", "0"), schema.Get("examples", "0"), schema.Get("example"), schema.Get("default"))
	switch kind := cmp.Or(schema.Get("type", "0"), schema.Get("type")).Scalar(); {
	case given != nil && given.Tag != computed:
		return given
	case len(at) > deepest:
		return object()
	case kind == "object" || schema.Get("properties") != nil:
		n := object()
		for _, f := range schema.Get("properties").Entries() {
			n = with(n, []string{f.Key}, g.fromSchema(f.Value, root, extended(at, f.Key)))
		}
		return n
	case kind == "array":
		return list(g.fromSchema(schema.Get("items"), root, extended(at, "0")))
	case kind == "number" || kind == "integer":
		return limitsOfSchema(schema).apply(g.numberFor(at))
	case kind == "boolean":
		return flagFor(at)
	}
	return limitsOfSchema(schema).apply(cmp.Or(g.formatted(strings.ReplaceAll(schema.Get("format").Scalar(), "-", "")), g.textFor(at)))
}
