package serverless

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/aftermath/aftermath/internal/yamlfile"
)

// pieces is text with variables in it.
type pieces []piece

// piece is plain text, or else a variable: its sources, of which the first that has a value counts.
type piece struct {
	text    string
	sources []variableSource
}

// variableSource is a place to look, as in file(argument):address. One with no kind is a fallback that is written out.
type variableSource struct {
	kind              string
	argument, address pieces
	// bare marks a fallback with no quotes, which may be a number, a boolean or null.
	bare bool
}

// A variable starts with the name of a source. Anything else in ${} is CloudFormation's or IAM's, and stays text.
var (
	variableStart = regexp.MustCompile(`^\$\{ *[a-z][a-zA-Z0-9]{0,40}(\(|:[^:])`)
	sourceStart   = regexp.MustCompile(`^([a-z][a-zA-Z0-9]{0,40})[:(]`)
)

type parser struct {
	rest  string
	depth int
	err   error
}

func parse(text string) (pieces, error) {
	p := parser{rest: text}
	return p.until(""), p.err
}

func (p *parser) fail(err error) {
	if p.err == nil {
		p.err, p.rest = err, ""
	}
}

func (p *parser) take(prefix string) bool {
	rest, ok := strings.CutPrefix(p.rest, prefix)
	p.rest = rest
	return ok
}

func (p *parser) skipSpace() { p.rest = strings.TrimLeft(p.rest, " \t\n") }

// until reads up to one of the characters in ends, or to the end of the text.
func (p *parser) until(ends string) pieces {
	var all pieces
	var plain strings.Builder
	flush := func() {
		if plain.Len() > 0 {
			all = append(all, piece{text: plain.String()})
			plain.Reset()
		}
	}
	for p.rest != "" && strings.IndexByte(ends, p.rest[0]) < 0 {
		switch {
		case p.take(`\${`):
			plain.WriteString("${")
		case p.rest[0] == '$' && variableStart.MatchString(p.rest):
			flush()
			all = append(all, p.variable())
		default:
			plain.WriteByte(p.rest[0])
			p.rest = p.rest[1:]
		}
	}
	flush()
	return all
}

func (p *parser) variable() piece {
	if p.depth++; p.depth > yamlfile.MaxDepth {
		p.fail(fmt.Errorf("variables are nested deeper than the limit of %d levels", yamlfile.MaxDepth))
	}
	defer func() { p.depth-- }()
	var v piece
	for more := p.take("${"); more; more = p.take(",") {
		p.skipSpace()
		v.sources = append(v.sources, p.source())
		p.skipSpace()
	}
	if !p.take("}") {
		p.fail(errors.New("a variable is not closed with }"))
	}
	return v
}

func (p *parser) source() variableSource {
	m := sourceStart.FindStringSubmatch(p.rest)
	if m == nil {
		written, quoted := p.word(",}")
		return variableSource{address: written, bare: !quoted}
	}
	s := variableSource{kind: m[1]}
	if p.take(m[1]); p.take("(") {
		s.argument, _ = p.word(",)")
		for p.take(",") {
			p.word(",)") // further arguments choose a region or a format, which we do not model
		}
		if !p.take(")") {
			p.fail(fmt.Errorf("%s( is not closed with )", s.kind))
		}
	}
	if p.take(":") {
		s.address, _ = p.word(",}")
	}
	return s
}

// word reads text in quotes, or else up to one of ends, without the spaces around it.
func (p *parser) word(ends string) (word pieces, quoted bool) {
	p.skipSpace()
	for _, quote := range []string{"'", `"`} {
		if p.take(quote) {
			if word = p.until(quote); !p.take(quote) {
				p.fail(errors.New("a quote in a variable is not closed"))
			}
			p.skipSpace()
			return word, true
		}
	}
	word = p.until(ends)
	if last := len(word) - 1; last >= 0 && word[last].sources == nil {
		if word[last].text = strings.TrimRight(word[last].text, " \t\n"); word[last].text == "" {
			word = word[:last]
		}
	}
	return word, false
}
