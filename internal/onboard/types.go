package onboard

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/aftermath/aftermath/internal/yamlfile"
)

// declaration is a named type: a TypeScript interface, alias or enum, a Zod or Joi schema, a Python class or a Go struct.
type declaration struct {
	name, place string
	// bases are the types that it extends.
	bases   []string
	members []member
	// alias is what it stands for, if it has no members of its own.
	alias tokens
}

type member struct {
	name     string
	typ      tokens
	optional bool
}

var goTag = regexp.MustCompile(`json:"([^",]+)`)

func (s *source) declarations() (all []declaration) {
	for n, ts := range s.tokens {
		for i := range ts {
			var d declaration
			switch path.Ext(s.files[n]) {
			case ".py":
				d = pythonClass(ts, i)
			case ".go":
				d = goType(ts, i)
			default:
				d = scriptType(ts, i)
			}
			if d.name != "" {
				d.place = fmt.Sprintf("%s:%d", s.files[n], ts[i].line)
				all = append(all, d)
			}
		}
	}
	return all
}

func scriptType(ts tokens, i int) declaration {
	d := declaration{name: ts.at(i + 1).text}
	head := ts.around(i, 0, 20)
	open := slices.IndexFunc(head, func(t token) bool { return t.is("{") })
	switch {
	case ts.at(i+1).kind != word:
		return declaration{}
	case ts[i].is("interface", "class") && open > 0:
		for _, t := range head[2:open] {
			d.bases = append(d.bases, t.text)
		}
		d.members = scriptMembers(ts.inside(i + open))
	case ts[i].is("enum") && open > 0:
		d.alias = ts.inside(i + open)
	case ts[i].is("type") && ts.at(i+2).is("="), ts[i].is("const") && ts.at(i+2).is("=") && ts.statement(i+3).has("z", "Joi", "yup", "extend"):
		d.alias = ts.statement(i + 3)
	default:
		return declaration{}
	}
	return d
}

func scriptMembers(body tokens) (members []member) {
	startsMember := func(i int) bool {
		return body[i].line > body[i-1].line && (body[i].isName() || body[i].is("@")) && !body[i-1].is(":", "|", "&", "<")
	}
	for _, part := range body.split(startsMember) {
		for len(part) > 2 && part[0].is("readonly", "public") && part[1].isName() {
			part = part[1:]
		}
		colon := slices.IndexFunc(part, func(t token) bool { return t.is(":") })
		if part[0].isName() && (colon == 1 || colon == 2 && part[1].is("?", "!")) {
			typ := part[colon+1:]
			last := typ.at(len(typ) - 3)
			members = append(members, member{part[0].text, typ, part[1].is("?") || last.is("optional", "nullish")})
		}
	}
	return members
}

func pythonClass(ts tokens, i int) declaration {
	if !ts[i].is("class") || ts.at(i+1).kind != word {
		return declaration{}
	}
	header := ts.statement(i)
	d := declaration{name: ts[i+1].text}
	for _, t := range header[min(2, len(header)):] {
		d.bases = append(d.bases, t.text)
	}
	// The members come first. What is no member, docstring or setting starts a method, or follows the class.
	for i += len(header); i < len(ts); {
		line := ts.statement(i)
		switch {
		case line.at(0).kind == word && line.at(1).is(":") && len(line) > 2:
			m := member{name: line[0].text, typ: line[2:]}
			if equals := slices.IndexFunc(line, func(t token) bool { return t.is("=") }); equals > 0 && line.at(equals+1).is("Field") {
				m.typ, m.optional = line[2:equals], line.has("default", "default_factory", "None")
			} else if equals > 0 {
				m.typ, m.optional = line[2:equals], true
			}
			if alias := slices.IndexFunc(line, func(t token) bool { return t.is("alias") }); alias > 0 {
				m.name = line.at(alias + 2).text
			}
			m.optional = m.optional || line.has("NotRequired")
			d.members = append(d.members, m)
		case line.at(1).is("=") && header.has("Enum", "StrEnum"):
			d.alias = append(d.alias, line[2:]...)
		case line.at(0).kind != quoted && !line.at(0).is("model_config"):
			return d
		}
		i += max(1, len(line))
	}
	return d
}

func goType(ts tokens, i int) declaration {
	isUnnamed := ts[i].is("var") && ts.at(i+2).is("struct")
	if !ts[i].is("type") && !isUnnamed || ts.at(i+1).kind != word {
		return declaration{}
	}
	d := declaration{name: ts[i+1].text}
	if !ts.at(i + 2).is("struct") {
		d.alias = ts.statement(i + 2)
		return d
	}
	d.members, d.bases = goMembers(ts.inside(i + 3))
	return d
}

func goMembers(body tokens) (members []member, embedded []string) {
	for _, line := range body.split(func(i int) bool { return body[i].line > body[i-1].line }) {
		m, last := member{name: line[0].text, typ: line[1:]}, line[len(line)-1]
		if last.kind == quoted && len(line) > 1 {
			m.typ = line[1 : len(line)-1]
			if tag := goTag.FindStringSubmatch(last.text); tag != nil {
				m.name = tag[1]
			}
		}
		if len(m.typ) == 0 || m.typ[0].is(".") {
			embedded = append(embedded, last.text)
		} else if m.name != "-" {
			members = append(members, m)
		}
	}
	return members, embedded
}

// shaper makes a value of a type.
type shaper struct {
	guesser
	declared []declaration
	// open holds the types under way, since one may hold itself.
	open []string
}

func (s shaper) named(name string, at []string) *node {
	i := slices.IndexFunc(s.declared, func(d declaration) bool { return d.name == name })
	const deepest = 8
	if i < 0 || slices.Contains(s.open, name) || len(s.open) > deepest {
		return nil
	}
	d := s.declared[i]
	s.open = extended(s.open, name)
	if d.alias != nil {
		return s.value(d.alias, at)
	}
	n := object()
	for _, base := range d.bases {
		n = overlaid(n, s.named(base, at))
	}
	return overlaid(n, s.object(d.members, at))
}

func (s shaper) object(members []member, at []string) *node {
	n := object()
	for _, m := range members {
		if !m.optional {
			n = with(n, []string{m.name}, s.value(m.typ, extended(at, m.name)))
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
		return s.scalar(typ, at)
	}
	members := scriptMembers(typ.inside(open))
	if head.has("struct") {
		members, _ = goMembers(typ.inside(open))
	}
	if len(members) == 0 && !head.has("object") || head.has("string", "number", "enum") {
		return s.scalar(head, at)
	}
	n := object()
	for _, t := range head {
		if base := s.named(t.text, at); base.Is(yamlfile.Map) {
			n = overlaid(n, base)
		}
	}
	return overlaid(n, s.object(members, at))
}

var numericType = regexp.MustCompile(`^(number|bigint|u?int\d*|float\d*|Decimal|con(int|float|decimal)|(Positive|NonNegative)(Int|Float))$`)

func (s shaper) scalar(typ tokens, at []string) *node {
	isText := typ.has("string", "str")
	for _, t := range typ {
		if t.kind == quoted && !isText || t.kind == quoted && typ.has("valid", "oneOf") {
			return cmp.Or(s.named(t.text, at), text(t.text))
		}
		if t.kind != word {
			continue
		}
		if n := s.named(t.text, at); n != nil {
			return n
		}
		if format := s.formatted(strings.ToLower(t.text)); format != nil {
			return format
		}
	}
	switch {
	case isText:
		return s.textFor(at)
	case slices.ContainsFunc(typ, func(t token) bool { return numericType.MatchString(t.text) }):
		return s.numberFor(at)
	case typ.has("boolean", "bool"):
		return boolean(false)
	}
	return s.valueFor(at)
}

var decoding = regexp.MustCompile(`(?i)^(parse|safeParse|loads|unmarshal|model_?validate(_json)?|parse_(obj|raw)|model|validate|body|detail|` +
	`message|EventBridgeEvent|EventBridgeHandler|plainToInstance|from_(json|dict)|event)$`)

// isDecoded reports whether a type is named near where a message is decoded.
func (s *source) isDecoded(d declaration) bool {
	found := false
	s.mentions(d.name, func(ts tokens, i int) {
		if ts.at(i-1).is("interface", "type", "class", "const") {
			return
		}
		// Go declares the variable on the line before.
		reach := 0
		if ts.at(i-2).is("var") || ts.at(i-1).is(":=") {
			reach = 2
		}
		for _, t := range ts.around(i, 15, 25) {
			found = found || t.line >= ts[i].line && t.line <= ts[i].line+reach && t.text != ts[i].text && decoding.MatchString(t.text)
		}
	})
	return found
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
		return g.numberFor(at)
	case kind == "boolean":
		return boolean(false)
	}
	return cmp.Or(g.formatted(strings.ReplaceAll(schema.Get("format").Scalar(), "-", "")), g.textFor(at))
}
