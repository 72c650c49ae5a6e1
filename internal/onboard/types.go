package onboard

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
)

// declaration is a named type: a TypeScript interface, alias or enum, a Zod or Joi schema, a Python class or a Go struct.
type declaration struct {
	name, place string
	// dir is its file's folder, which in Go tells it from others of its name.
	dir string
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
	// rules are the arguments of a Pydantic Field.
	rules tokens
	// stored is its name in a table's row, if a Go tag gives one.
	stored string
}

var (
	goTag       = regexp.MustCompile(`json:"([^",]+)`)
	goStoredTag = regexp.MustCompile(`dynamo(?:dbav)?:"([^",]+)`)
)

func (s *source) declarations() []declaration {
	if s.declared == nil {
		s.declared = append([]declaration{}, s.findDeclarations()...)
	}
	return s.declared
}

func (s *source) findDeclarations() (all []declaration) {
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
				d.place, d.dir = fmt.Sprintf("%s:%d", s.files[n], ts[i].line), path.Dir(s.files[n])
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
			members = append(members, member{name: part[0].text, typ: typ, optional: part[1].is("?") || last.is("optional", "nullish")})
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
			depth := 0
			equals := slices.IndexFunc(line, func(t token) bool {
				depth += t.nesting()
				return depth == 0 && t.is("=")
			})
			if equals > 0 && line.at(equals+1).is("Field") {
				m.typ, m.rules, m.optional = line[2:equals], line[equals:], line.has("default", "default_factory", "None")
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
	body := ts.inside(i + 3)
	d.members, d.bases = goMembers(body)
	// A struct with no tags that decodes itself is text on the wire, as an ARN or a date is.
	isTagged := slices.ContainsFunc(body, func(t token) bool { return t.kind == quoted })
	for j, t := range ts {
		if !isTagged && t.is("UnmarshalJSON", "UnmarshalText") && ts.at(j-2).is(d.name) {
			d.alias = tokens{{kind: word, text: "string"}, ts[i+1]}
		}
	}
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
			if tag := goStoredTag.FindStringSubmatch(last.text); tag != nil {
				m.stored = tag[1]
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

var decoding = regexp.MustCompile(`(?i)^((safe)?parse(Async)?|loads|unmarshal(Map)?|decode|model_?validate(_json)?|parse_(obj|raw)|model|validate|` +
	`body|detail|message|EventBridgeEvent|EventBridgeHandler|plainToInstance|from_(json|dict)|json|event)$`)

// decodedIn returns the files in which a type is named near where something is decoded, those nearest to the handler first.
func (s *source) decodedIn(d declaration) (files []string) {
	for _, n := range s.filesWith[strings.ToLower(d.name)] {
		ts, file := s.tokens[n], s.files[n]
		for i, t := range ts {
			if !t.is(d.name) || ts.at(i-1).is("interface", "type", "class", "const") {
				continue
			}
			decodes := ts.lineHas(i, decoding)
			if path.Ext(file) == ".go" {
				decodes = ts.decodesInGo(i, d, path.Dir(file))
			}
			if decodes {
				files = appendNew(files, file)
			}
		}
	}
	return files
}

// lineHas looks at the other words near a token, on its line.
func (ts tokens) lineHas(i int, pattern *regexp.Regexp) bool {
	return slices.ContainsFunc(ts.around(i, 15, 25), func(t token) bool {
		return t.line == ts[i].line && t.text != ts[i].text && pattern.MatchString(t.text)
	})
}

// decodesInGo follows the variable of a type, since Go declares it before it decodes into it.
func (ts tokens) decodesInGo(i int, d declaration, dir string) bool {
	start, isOwn := i, dir == d.dir
	if ts.at(i - 1).is(".") {
		start, isOwn = i-2, ts.at(i-2).is(path.Base(d.dir))
	}
	for ts.at(start-1).is("&", "*", "[", "]") {
		start--
	}
	variable := ts.at(start - 1)
	switch {
	case !isOwn:
		return false
	case variable.is(":="):
		variable = ts.at(start - 2)
	case variable.is("var"):
		variable = ts[i]
	case !ts.at(start - 2).is("var"):
		return ts.lineHas(i, decoding)
	}
	const reach = 200
	for j := i + 1; j < min(len(ts), i+reach) && !ts[j].is("func"); j++ {
		if ts[j].is(variable.text) && ts.at(j+1).is(")") && ts.lineHas(j, decoding) {
			return true
		}
	}
	return false
}
