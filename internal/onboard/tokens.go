package onboard

import (
	"path"
	"regexp"
	"slices"
	"strings"
)

// token is a piece of Python, JavaScript, TypeScript or Go. One rough reader serves them all, and documents too,
// since init only gathers evidence from them, which a run then tests.
type token struct {
	kind tokenKind
	// text is a string's content, without its quotes.
	text string
	line int
}

type tokenKind int

const (
	punctuation tokenKind = iota
	word
	quoted
	numeral
)

var (
	wordPattern    = regexp.MustCompile(`^[\p{L}_$][\p{L}\d_$]*`)
	numeralPattern = regexp.MustCompile(`^\d[\d_]*(\.\d+)?`)
	operator       = regexp.MustCompile(`^(?s:[=!]==?|=>|[<>]=|:=|\.\.\.|\?\.|.)`)
	escapes        = strings.NewReplacer(`\\`, `\`, `\"`, `"`, `\'`, `'`, `\n`, "\n", `\t`, "\t", `\r`, "\r", `\/`, "/")
)

type tokens []token

func tokenize(name, source string) (all tokens) {
	line, extension := 1, path.Ext(name)
	lineComment, quotes := "//", []string{`"`, `'`, "`"}
	switch extension {
	case ".py":
		lineComment, quotes = "#", []string{`"""`, `'''`, `"`, `'`}
	case ".md", ".sh", ".json", ".http":
		lineComment, quotes = "\x00", []string{`"`, `'`}
	}
	for rest := source; rest != ""; {
		t, size := token{line: line}, 0
		quote := slices.IndexFunc(quotes, func(q string) bool { return strings.HasPrefix(rest, q) })
		switch {
		case strings.IndexByte(" \t\r\n", rest[0]) >= 0:
			size = 1
		case strings.HasPrefix(rest, lineComment):
			size = through(rest, "\n")
		case lineComment == "//" && strings.HasPrefix(rest, "/*"):
			size = through(rest, "*/")
		case quote >= 0 && quotedLength(rest, quotes[quote]) > 0:
			size = quotedLength(rest, quotes[quote])
			t.kind, t.text = quoted, escapes.Replace(rest[len(quotes[quote]):size-len(quotes[quote])])
			all = append(all, t)
		default:
			t.kind, t.text = classify(rest)
			all, size = append(all, t), len(t.text)
		}
		line += strings.Count(rest[:size], "\n")
		rest = rest[size:]
	}
	return all
}

func classify(rest string) (tokenKind, string) {
	rest = rest[:min(len(rest), 200)]
	if found := wordPattern.FindString(rest); found != "" {
		return word, found
	}
	if found := numeralPattern.FindString(rest); found != "" {
		return numeral, found
	}
	return punctuation, operator.FindString(rest)
}

func through(text, end string) int {
	if i := strings.Index(text, end); i >= 0 {
		return i + len(end)
	}
	return len(text)
}

// quotedLength is 0 for a quote that its line does not close, such as an apostrophe or one in a regular expression.
func quotedLength(rest, quote string) int {
	for i := len(quote); i < len(rest); i++ {
		switch {
		case rest[i] == '\\':
			i++
		case rest[i] == '\n' && (quote == `"` || quote == `'`):
			return 0
		case strings.HasPrefix(rest[i:], quote):
			return i + len(quote)
		}
	}
	return 0
}

// at is the zero token out of range.
func (ts tokens) at(i int) token {
	if i < 0 || i >= len(ts) {
		return token{}
	}
	return ts[i]
}

// is reports whether a token is one of some words or signs, and no string.
func (t token) is(texts ...string) bool { return t.kind != quoted && slices.Contains(texts, t.text) }

func (t token) isName() bool { return t.kind == word || t.kind == quoted }

func (ts tokens) has(texts ...string) bool {
	return slices.ContainsFunc(ts, func(t token) bool { return t.is(texts...) })
}

// around returns the tokens from before to after an index, as far as there are any.
func (ts tokens) around(i, before, after int) tokens {
	within := func(i int) int { return min(max(i, 0), len(ts)) }
	return ts[within(i-before):within(i+after+1)]
}

// inside returns what the bracket at an index encloses.
func (ts tokens) inside(open int) tokens {
	depth := 0
	for i := open; i < len(ts); i++ {
		if depth += ts[i].nesting(); depth == 0 {
			return ts[min(open+1, i):i]
		}
	}
	return nil
}

func (t token) nesting() int {
	switch {
	case t.is("(", "[", "{"):
		return 1
	case t.is(")", "]", "}"):
		return -1
	}
	return 0
}

// split cuts a list at its commas and semicolons, and where startsPart says so, outside brackets.
func (ts tokens) split(startsPart func(i int) bool) (parts []tokens) {
	depth, start := 0, 0
	for i, t := range ts {
		if depth == 0 && t.is(",", ";") {
			parts, start = append(parts, ts[start:i]), i+1
		} else if depth == 0 && i > start && startsPart != nil && startsPart(i) {
			parts, start = append(parts, ts[start:i]), i
		}
		depth += t.nesting()
	}
	return slices.DeleteFunc(append(parts, ts[start:]), func(part tokens) bool { return len(part) == 0 })
}

// statement returns the tokens from an index to the end of their expression.
func (ts tokens) statement(from int) tokens {
	depth := 0
	for i := from; i < len(ts); i++ {
		continued := ts[i].is("|", "&", ".") || ts.at(i-1).is("|", "&")
		newLine := i > from && ts[i].line > ts[i-1].line && !continued
		if depth == 0 && (ts[i].is(";") || newLine) || depth+ts[i].nesting() < 0 {
			return ts[from:i]
		}
		depth += ts[i].nesting()
	}
	return ts[min(from, len(ts)):]
}
