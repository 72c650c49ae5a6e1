// Package expr parses and evaluates DynamoDB's expressions: conditions, key conditions, updates and
// projections. Its errors are the messages of ValidationExceptions, in DynamoDB's words.
package expr

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/aftermath/aftermath/internal/dynamo/attr"
)

// invalid is an error in DynamoDB's wording, which is not Go's.
type invalid string

func (e invalid) Error() string { return string(e) }

func invalidf(format string, args ...any) error { return invalid(fmt.Sprintf(format, args...)) }

// Placeholders holds the names and values that the expressions of one request share. Parse each expression
// through it, and then call Err before using any of them. An absent expression parses to nil.
type Placeholders struct {
	names  map[string]string
	values attr.Item
	used   map[string]bool
	parsed bool
	err    error
}

// NewPlaceholders takes a request's ExpressionAttributeNames and ExpressionAttributeValues.
func NewPlaceholders(names map[string]string, values attr.Item) *Placeholders {
	return &Placeholders{names: names, values: values, used: map[string]bool{}}
}

// Err returns the first thing wrong with the expressions or their placeholders.
func (s *Placeholders) Err() error {
	if err := s.values.Validate(); err != nil {
		return invalidf("ExpressionAttributeValues contains invalid value: %s", err)
	}
	if s.err != nil {
		return s.err
	}
	if err := checkPlaceholders(s, "ExpressionAttributeNames", '#', s.names); err != nil {
		return err
	}
	return checkPlaceholders(s, "ExpressionAttributeValues", ':', s.values)
}

var placeholder = regexp.MustCompile(`^[#:]\w{1,254}$`)

func checkPlaceholders[V any](s *Placeholders, parameter string, sign byte, defined map[string]V) error {
	switch {
	case defined == nil:
		return nil
	case !s.parsed:
		return invalidf("%s can only be specified when using expressions", parameter)
	case len(defined) == 0:
		return invalidf("%s must not be empty", parameter)
	}
	var unused []string
	for _, key := range slices.Sorted(maps.Keys(defined)) {
		if !placeholder.MatchString(key) || key[0] != sign {
			return invalidf("%s contains invalid key: Syntax error; key: %q", parameter, key)
		}
		if !s.used[key] {
			unused = append(unused, key)
		}
	}
	if unused != nil {
		return invalidf("Value provided in %s unused in expressions: keys: {%s}", parameter, strings.Join(unused, ", "))
	}
	return nil
}

const maxExpressionBytes = 4096

// parse reads all of text by one rule of the grammar.
func parse[T any](s *Placeholders, parameter string, text *string, rule func(*parser) *T) *T {
	if text == nil || s.err != nil {
		return nil
	}
	s.parsed = true
	p := &parser{placeholders: s, text: *text}
	var result *T
	switch {
	case strings.TrimSpace(*text) == "":
		p.fail("The expression can not be empty;")
	case len(*text) > maxExpressionBytes:
		p.fail("Expression size has exceeded the maximum allowed size; expression size: %d", len(*text))
	default:
		p.advance()
		result = rule(p)
		if p.token != "" {
			p.failSyntax()
		}
	}
	if p.err != nil {
		s.err = invalidf("Invalid %s: %s", parameter, p.err)
		return nil
	}
	return result
}
