package expr

import (
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/aftermath/aftermath/internal/dynamo/attr"
)

// parser reads tokens, paths and operands. After its first error it sees only the end of the text,
// so every rule unwinds without checking for one.
type parser struct {
	placeholders *Placeholders
	text         string
	// token is empty at the end. It starts at start, and the one before it at previous.
	token           string
	start, previous int
	operators       int
	err             error
}

// node is a path, a value, or an operator or function with its arguments.
type node struct {
	op            string
	args          []*node
	path          path
	value         attr.Value
	parenthesised bool
}

func (n *node) isPath() bool  { return n.path != nil }
func (n *node) isValue() bool { return n.value.Type != attr.Missing }

func isDigit(c byte) bool  { return '0' <= c && c <= '9' }
func isLetter(c byte) bool { return 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' }

func (p *parser) advance() {
	if p.err != nil {
		return
	}
	rest := strings.TrimLeft(p.text[p.start+len(p.token):], " \t\r\n")
	_, length := utf8.DecodeRuneInString(rest)
	switch {
	case rest == "":
	case strings.HasPrefix(rest, "<>"), strings.HasPrefix(rest, "<="), strings.HasPrefix(rest, ">="):
		length = 2
	case isLetter(rest[0]), isDigit(rest[0]), rest[0] == '#', rest[0] == ':':
		for length < len(rest) && (isLetter(rest[length]) || isDigit(rest[length]) || rest[length] == '_') {
			length++
		}
	}
	p.previous, p.start, p.token = p.start, len(p.text)-len(rest), rest[:length]
}

func (p *parser) fail(format string, args ...any) {
	if p.err == nil {
		p.err, p.token = invalidf(format, args...), ""
	}
}

func (p *parser) failSyntax() {
	token := p.token
	if token == "" {
		token = "<EOF>"
	}
	p.fail("Syntax error; token: %q, near: %q", token, p.text[p.previous:p.start+len(p.token)])
}

// accept takes the next token if it is one of those given, in any case, and says which.
func (p *parser) accept(tokens ...string) string {
	for _, token := range tokens {
		if strings.EqualFold(p.token, token) {
			p.advance()
			return token
		}
	}
	return ""
}

func (p *parser) expect(token string) {
	if p.accept(token) == "" {
		p.failSyntax()
	}
}

const maxPathDepth = 32

func (p *parser) path() path {
	segments := path{p.name()}
	for {
		switch p.accept(".", "[") {
		case ".":
			segments = append(segments, p.name())
		case "[":
			index, err := strconv.ParseInt(p.token, 10, 32)
			if err != nil {
				p.failSyntax()
			}
			p.advance()
			p.expect("]")
			segments = append(segments, segment{index: int(index)})
		default:
			if len(segments) > maxPathDepth {
				p.fail("The document path has too many nesting levels; nesting levels: %d", len(segments))
			}
			return segments
		}
	}
}

var keywords = []string{"AND", "OR", "NOT", "BETWEEN", "IN", "SET", "ADD", "DELETE"}

func (p *parser) name() segment {
	name := p.token
	switch upper := strings.ToUpper(name); {
	case len(name) > 1 && name[0] == '#':
		resolved, defined := p.placeholders.names[name]
		if !defined {
			p.fail("An expression attribute name used in the document path is not defined; attribute name: %s", name)
		} else if resolved == "" {
			p.fail("ExpressionAttributeNames contains invalid value: Empty attribute name for key %s", name)
		}
		p.placeholders.used[name], name = true, resolved
	case name == "" || !isLetter(name[0]) || slices.Contains(keywords, upper):
		p.failSyntax()
	case isReserved(upper):
		p.fail("Attribute name is a reserved keyword; reserved keyword: %s", name)
	}
	p.advance()
	return segment{name: name}
}

func (p *parser) value() *node {
	value, defined := p.placeholders.values[p.token]
	if len(p.token) < 2 || p.token[0] != ':' {
		p.failSyntax()
	} else if !defined {
		p.fail("An expression attribute value used in expression is not defined; attribute value: %s", p.token)
	}
	p.placeholders.used[p.token] = true
	p.advance()
	return &node{value: value}
}

// term reads a value, a path, a call, or whatever inner reads between parentheses.
func (p *parser) term(inner func() *node) *node {
	switch {
	case p.accept("(") != "":
		n := inner()
		p.expect(")")
		if n.parenthesised {
			p.fail("The expression has redundant parentheses;")
		}
		n.parenthesised = true
		return n
	case strings.HasPrefix(p.token, ":"):
		return p.value()
	case p.atCall():
		call := &node{op: p.token}
		if _, known := functions[call.op]; !known {
			p.fail("Invalid function name; function: %s", call.op)
		}
		p.advance()
		call.args = p.arguments(inner)
		p.checkCall(call)
		return call
	}
	return &node{path: p.path()}
}

func (p *parser) atCall() bool {
	return p.token != "" && isLetter(p.token[0]) &&
		strings.HasPrefix(strings.TrimSpace(p.text[p.start+len(p.token):]), "(")
}

func (p *parser) arguments(inner func() *node) []*node {
	p.expect("(")
	args := []*node{p.term(inner)}
	for p.accept(",") != "" {
		args = append(args, p.term(inner))
	}
	p.expect(")")
	return args
}
