package onboard

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/aftermath/aftermath/internal/config"
	"github.com/aftermath/aftermath/internal/template"
	"github.com/aftermath/aftermath/internal/yamlfile"
	"github.com/aftermath/aftermath/stack"
)

// guesser invents a field's value from its name, and from what the handler's source does with it.
type guesser struct {
	*source
	// serial sets one entry's invented ids apart from another's, whose rows would get in its way.
	serial int
	stack  stack.Stack
}

const inventedTime = "2024-05-06T07:08:09Z"

var (
	moneyWords = []string{"amount", "price", "total", "cents", "pence", "cost", "balance", "fee", "subtotal"}
	countWords = []string{
		"count", "quantity", "qty", "age", "size", "minutes", "seconds", "hours", "days", "score", "points", "rating", "weight", "stock",
		"temperature", "latitude", "longitude", "lat", "lng", "version", "sequence", "seq", "limit", "units", "duration", "priority",
	}
	flagWords = []string{"is", "has", "should", "enabled", "active", "dry", "force", "skip", "deleted", "cancelled"}
	kindWords = []string{"type", "kind", "action", "operation", "op", "status", "state", "method", "event", "command", "channel", "mode"}
	// fixedTexts are for the words that call for a value from a known set.
	fixedTexts = map[string]string{
		"currency": "USD", "country": "US", "language": "en", "lang": "en", "locale": "en-US", "region": stack.Region,
		"phone": "+15555550123", "mobile": "+15555550123", "ip": "192.0.2.1", "zip": "10001", "timezone": "UTC",
	}
)

func wordsAt(at []string) (words []string, last string) {
	if words = config.Words(nameAt(at)); len(words) == 0 {
		words = []string{"value"}
	}
	return words, words[len(words)-1]
}

// valueFor is the first guess at a value of unknown type.
func (g guesser) valueFor(at []string) *node {
	words, last := wordsAt(at)
	switch kind := g.checkedKind(nameAt(at)); {
	case kind == yamlfile.Number:
		return g.numberFor(at)
	case kind == yamlfile.List && nameAt(at) == at[len(at)-1]:
		return list(g.textFor(at))
	case kind == yamlfile.String || len(g.comparedWith(nameAt(at))) > 0:
		return g.textFor(at)
	case kind == yamlfile.Bool || slices.Contains(flagWords, words[0]):
		return flagFor(at)
	case slices.Contains(moneyWords, last) || slices.Contains(countWords, last):
		return g.numberFor(at)
	}
	return g.textFor(at)
}

// flagFor is false, as for a dry run or a deletion, unless the name says that all went well.
func flagFor(at []string) *node {
	words, _ := wordsAt(at)
	return boolean(shared(words, []string{"ok", "success", "successful", "succeeded", "valid", "approved", "accepted", "verified"}) > 0)
}

func (g guesser) numberFor(at []string) *node {
	switch words, last := wordsAt(at); {
	case last == "id" || last == "number":
		return number(strconv.Itoa(4000 + g.serial))
	case shared(words, []string{"timestamp", "time", "at", "ts", "epoch"}) > 0:
		return number("1714979289")
	case shared(words, moneyWords) > 0:
		return number("125")
	}
	return number("3")
}

func (g guesser) textFor(at []string) *node {
	if compared := g.comparedWith(nameAt(at)); len(compared) > 0 {
		return text(compared[0])
	}
	words, last := wordsAt(at)
	parent := ""
	if len(at) > 1 {
		parent = strings.ToLower(at[len(at)-2])
	}
	for _, word := range slices.Backward(words) {
		if n := cmp.Or(g.formatted(word), optional(fixedTexts[word])); n != nil && (last != "id" || word == "uuid") {
			return n
		}
	}
	switch {
	case last == "arn":
		arn, _ := template.NewValues(nil).Invent(nameAt(at))
		return text(arn)
	case slices.Contains(words, "bucket") || parent == "bucket":
		return text(g.bucketName())
	case slices.Contains([]string{"to", "from", "recipient", "sender"}, last):
		return g.formatted("email")
	case last == "at" || last == "timestamp":
		return text(inventedTime)
	case last == "on" || last == "dob":
		return g.formatted("date")
	case last == "key" && (len(words) == 1 || shared(words, []string{"s3", "object", "file"}) > 0), last == "filename", last == "path":
		return text(fmt.Sprintf("file-%d.json", g.serial))
	case last == "id" && len(words) > 1:
		words = words[:len(words)-1]
	case last == "id":
		words = config.Words(cmp.Or(nameAt(at[:len(at)-1]), "item"))
	}
	return text(fmt.Sprintf("%s-%d", strings.Join(words, "-"), g.serial))
}

func (g guesser) bucketName() string {
	if len(g.stack.Buckets) > 0 {
		return g.stack.Buckets[0].Name
	}
	return "test-bucket"
}

// formatted returns a text of the format that a word names, or nil.
func (g guesser) formatted(word string) *node {
	switch word {
	case "uuid", "uuid4", "guid":
		return text(fmt.Sprintf("3f2b8c1e-7d4a-4e6b-9a51-%012d", g.serial))
	case "email", "emailstr":
		return text(fmt.Sprintf("user%d@example.com", g.serial))
	case "url", "uri", "httpurl", "anyurl", "webhook", "endpoint", "link":
		return text(fmt.Sprintf("https://example.com/%d", g.serial))
	case "datetime", "time", "isodate":
		return text(inventedTime)
	case "date", "day":
		return text(inventedTime[:len("2006-01-02")])
	}
	return nil
}

// checkedKind returns the type that the source tests a field for, or Null.
func (s *source) checkedKind(field string) yamlfile.Kind {
	kind, known := s.kinds[field]
	if known {
		return kind
	}
	s.mentions(field, func(ts tokens, i int) {
		start := i
		for ts.at(start-1).is(".", "?.", "[") {
			start -= 2
		}
		before, after := ts.around(start-1, 1, 0), ts.around(i+1, 0, 3)
		var named string
		for _, t := range after {
			if t.kind == quoted && ts.at(start-1).is("typeof") || t.kind == word && before.has("isinstance") {
				named = cmp.Or(named, t.text)
			}
		}
		switch {
		case numericType.MatchString(named) || before.has("isInteger", "isFinite", "isSafeInteger", "isNaN", "Number", "int", "float", "parseInt"):
			kind = yamlfile.Number
		case named == "string" || named == "str":
			kind = yamlfile.String
		case named == "boolean" || named == "bool":
			kind = yamlfile.Bool
		case named == "list" || before.has("isArray"):
			kind = yamlfile.List
		}
	})
	s.kinds[field] = kind
	return kind
}

// comparedWith returns the texts that the source compares a field with. Those of a guard come first.
func (s *source) comparedWith(field string) []string {
	values, known := s.compared[field]
	if known {
		return values
	}
	s.mentions(field, func(ts tokens, i int) {
		if ts.around(i, 5, 0).has("typeof") {
			return
		}
		next := i + 1
		for ts.at(next).is("]", ")") {
			next++
		}
		switch t := ts.at(next); {
		case t.is("!=", "!==") && ts.at(next+1).kind == quoted:
			values = appendNew([]string{ts[next+1].text}, values...)
		case t.is("==", "===") && ts.at(next+1).kind == quoted:
			values = appendNew(values, ts[next+1].text)
		case t.is(".", "?.") && ts.at(next+1).is("startswith", "startsWith"), t.is(",") && ts.around(i, 6, 0).has("HasPrefix"):
			values = appendNew(values, affixed("%sx-1", s.choicesIn(argument(ts, next)))...)
		case t.is(".", "?.") && ts.at(next+1).is("endswith", "endsWith"), t.is(",") && ts.around(i, 6, 0).has("HasSuffix"):
			values = appendNew(values, affixed("x-1%s", s.choicesIn(argument(ts, next)))...)
		case t.is("==", "===", "!=", "!==", "in", "not"):
			values = appendNew(values, s.choicesIn(ts.around(next+1, 0, 40))...)
		case t.is("{", ":") && ts.around(i, 8, 0).has("switch", "match"):
			for j, t := range ts.around(next, 0, 600) {
				if t.is("case") {
					values = appendNew(values, s.choicesIn(ts.around(next+j+1, 0, 3))...)
				}
			}
		case ts.at(i-1).is("[", "(") && ts[i].kind == word, ts.at(i-3).is("[", "(") && ts.at(i-1).is("."):
			// It is looked up in a table of choices.
			open := i - 1
			if ts.at(i - 1).is(".") {
				open = i - 3
			}
			if ts.at(open-1).is("includes", "has", "get") {
				open -= 2
			} else if ts.at(open).is("(") {
				return
			}
			values = appendNew(values, s.choicesIn(ts.around(open-1, 0, 0))...)
		}
	})
	s.compared[field] = slices.Clip(slices.DeleteFunc(values, func(value string) bool { return value == "" }))
	return s.compared[field]
}

// argument returns what follows the comma at an index, or the bracket of the method after the dot there.
func argument(ts tokens, i int) tokens {
	if !ts.at(i).is(",") {
		i += 2
	}
	return ts.around(i+1, 0, 40)
}

func affixed(format string, affixes []string) (values []string) {
	for _, affix := range affixes {
		values = append(values, fmt.Sprintf(format, affix))
	}
	return values
}

// thresholds returns a number on each side of those that the source compares a field's size with.
func (s *source) thresholds(field string) (values []*node) {
	s.mentions(field, func(ts tokens, i int) {
		for i++; ts.at(i).is("]", ")", ".", "[") || strings.EqualFold(ts.at(i).text, "stringValue"); {
			i++
		}
		if bound, err := strconv.Atoi(ts.at(i + 1).text); err == nil && ts.at(i).is("<", ">", "<=", ">=") {
			values = append(values, number(strconv.Itoa(bound+1)), number(strconv.Itoa(bound-1)))
		}
	})
	return values
}

// choicesIn reads the start of an expression as a text, a collection of texts, or a constant that is either.
func (s *source) choicesIn(ts tokens) (values []string) {
	for ts.at(0).is("in", "new", "Set", "frozenset") || ts.at(0).is("(") && ts.at(1).is("[") {
		ts = ts[1:]
	}
	switch first := ts.at(0); {
	case first.kind == quoted:
		return []string{first.text}
	case first.is("(", "[", "{"):
		for _, part := range ts.inside(0).split(nil) {
			if part[0].kind == quoted || part.at(1).is(":") {
				values = append(values, part[0].text)
			}
		}
	case first.kind == word:
		if ts.at(1).is(".") && ts.at(2).kind == word {
			first = ts[2]
		}
		if _, known := s.constants[first.text]; !known {
			s.constants[first.text] = s.constant(first.text)
		}
		return s.constants[first.text]
	}
	return values
}

// constant returns the texts that a name is first set to.
func (s *source) constant(name string) []string {
	for _, n := range s.filesWith[strings.ToLower(name)] {
		file := s.tokens[n]
		for i, t := range file {
			if !t.is(name) || file.at(i-1).is(".") {
				continue
			}
			line := file.statement(i)
			equals := slices.IndexFunc(line, func(t token) bool { return t.is("=") })
			if equals > 0 && (equals <= 2 || line[1].is(":")) && (line.at(equals+1).kind != word || line.at(equals+1).is("new", "frozenset")) {
				return s.choicesIn(literalPart(line[equals+1:]))
			}
		}
	}
	return nil
}

// literalPart keeps choicesIn from following one constant to another without end.
func literalPart(ts tokens) tokens {
	return ts[max(0, slices.IndexFunc(ts, func(t token) bool { return t.kind != word })):]
}

var choiceLike = regexp.MustCompile(`^[A-Z][A-Z_]{2,}$|^[a-z]+[._][a-z._]+$`)

// choicesFor returns the values that a field may have to have.
func (g guesser) choicesFor(at []string) (choices []*node) {
	const most = 6
	values := g.comparedWith(nameAt(at))
	if _, last := wordsAt(at); len(values) == 0 && slices.Contains(kindWords, last) {
		for _, ts := range g.tokens {
			for _, t := range ts {
				if t.kind == quoted && choiceLike.MatchString(t.text) && !slices.Contains(g.variables(), t.text) {
					values = appendNew(values, t.text)
				}
			}
		}
	}
	choices = append(texts(values).Items, g.thresholds(nameAt(at))...)
	return choices[:min(len(choices), most)]
}

// otherTypes returns values to try for a field whose first guess the handler may have refused.
func (g guesser) otherTypes(at []string) []*node {
	return []*node{g.numberFor(at), g.textFor(at), g.formatted("date"), text(inventedTime), g.formatted("uuid"), list(g.textFor(at)), text(g.numberFor(at).Text)}
}
