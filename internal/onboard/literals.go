package onboard

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/aftermath/aftermath/internal/yamlfile"
)

// literal is an object that is spelt out in a file of the project.
type literal struct {
	value *node
	file  string
	line  int
	// sent is set if it is passed as a message, or as an event's detail.
	sent bool
}

func (l literal) place() string { return fmt.Sprintf("%s:%d", l.file, l.line) }

var (
	literalFile = regexp.MustCompile(`\.(py|[cm]?[jt]s|go|md|sh|http|json)$`)
	notEvidence = regexp.MustCompile(`(?i)(^|/)(package|[\w.-]*lock|[jt]sconfig[\w.]*|cdk[\w.]*)\.json$|\.min\.js$|(^|/)(dist|build|coverage)/`)
	document    = regexp.MustCompile(`\.(md|sh|http|json)$`)
	// carriers are the parameters that take a message.
	carriers = []string{"MessageBody", "Message", "Detail", "Payload", "Data", "Item", "body"}
	// wrappers stand between a parameter and its literal.
	wrappers = []string{"(", ".", "=", ":", "json", "JSON", "dumps", "stringify", "Buffer", "from", "aws", "String"}
)

func (p *project) allLiterals() []literal {
	if p.literals == nil {
		p.literals = []literal{}
		for _, name := range p.matching(literalFile) {
			if !notEvidence.MatchString(name) {
				p.literals = append(p.literals, literalsIn(name, p.tokens(name))...)
			}
		}
	}
	return p.literals
}

func literalsIn(name string, ts tokens) (found []literal) {
	r := literalReader{variables: map[string]tokens{}}
	var sentVariables []string
	for i, t := range ts {
		if t.kind == word && ts.at(i+1).is("=", ":=") {
			r.variables[t.text] = ts.statement(i + 2)
		}
		if t.kind == word && !t.is(wrappers...) && slices.Contains(carriers, ts.receiver(i)) {
			sentVariables = append(sentVariables, t.text)
		}
	}
	for i, t := range ts {
		var value *node
		if t.kind == quoted && strings.HasPrefix(strings.TrimSpace(t.text), "{") {
			value = parse(t.text)
		} else if t.is("{") && path.Ext(name) != ".json" && !ts.at(i-1).is("import", "export", "type", "const", "let", "var") {
			value = r.object(ts.inside(i))
		}
		if len(value.Entries()) > 0 {
			receiver := ts.receiver(i)
			found = append(found, literal{value, name, t.line, slices.Contains(carriers, receiver) || slices.Contains(sentVariables, receiver)})
		}
	}
	return found
}

// receiver returns the parameter, member or variable that is given the value at an index.
func (ts tokens) receiver(i int) string {
	given := false
	for i--; ts.at(i).is(wrappers...); i-- {
		given = given || ts[i].is("=", ":")
	}
	if ts.at(i-1).is(":") && ts.at(i-3).is("const", "let") {
		i -= 2 // past a type
	}
	if !given {
		return ""
	}
	return ts.at(i).text
}

type literalReader struct {
	variables map[string]tokens
	// followed counts the variables, which may refer to each other without end.
	followed, depth int
}

// object returns nil for a block, a set or a comprehension.
func (r *literalReader) object(body tokens) *node {
	const deepest = 12
	if r.depth++; r.depth == 1 {
		r.followed = 0
	}
	defer func() { r.depth-- }()
	n := object()
	for _, member := range body.split(nil) {
		switch {
		case r.depth > deepest:
			return nil
		case member[0].is("...", "*"):
			if spread := r.value(member[len(member)-1:]); spread.Is(yamlfile.Map) {
				n = overlaid(n, spread)
			}
		case len(member) == 1 && member[0].kind == word:
			n = with(n, []string{member[0].text}, r.value(member))
		case len(member) > 2 && member[0].isName() && member[1].is(":") && !member.has("for"):
			n = with(n, []string{member[0].text}, r.value(member[2:]))
		default:
			return nil
		}
	}
	return n
}

var interpolated = regexp.MustCompile(`\$\{|\{\{`)

func (r *literalReader) value(ts tokens) *node {
	const mostVariables = 50
	first, alone := ts.at(0), len(ts) == 1
	open := slices.IndexFunc(ts, func(t token) bool { return t.is("(") })
	var n *node
	switch {
	case first.is("{"):
		n = r.object(ts.inside(0))
	case first.is("["):
		n = list()
		for _, item := range ts.inside(0).split(nil) {
			n.Items = append(n.Items, r.value(item))
		}
	case alone && first.kind == quoted && !interpolated.MatchString(first.text):
		n = text(first.text)
	case alone && first.kind == numeral:
		n = parse(strings.ReplaceAll(first.text, "_", ""))
	case len(ts) == 2 && first.is("-") && ts[1].kind == numeral:
		n = parse("-" + ts[1].text)
	case alone && first.is("true", "True", "false", "False"):
		n = boolean(first.is("true", "True"))
	case alone && first.is("null", "None"):
		n = &node{}
	case alone && first.kind == word && r.followed < mostVariables && r.variables[first.text] != nil:
		r.followed++
		n = r.value(r.variables[first.text])
	case ts.at(open-1).is("dumps", "stringify", "Decimal"):
		if arguments := ts.inside(open).split(nil); len(arguments) > 0 {
			if n = r.value(arguments[0]); n.Is(yamlfile.Map) || n.Is(yamlfile.List) {
				n = tagged(asText, n)
			}
		}
	}
	if n == nil {
		return tagged(computed, text(""))
	}
	return n
}
