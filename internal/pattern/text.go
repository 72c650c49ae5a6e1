package pattern

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
)

const ignoreCase = "equals-ignore-case"

// AWS refuses a wildcard as too complex when the same text follows many of its stars. It does not
// publish the measure; this is the smallest count that it is known to refuse.
const tooManyRepeats = 4

func onText(matches func(string) bool) test {
	return func(value any) bool {
		text, ok := value.(string)
		return ok && matches(text)
	}
}

// compileText compiles the operators that take one string.
func compileText(operator string, operand any, foldCase bool) (test, error) {
	want, ok := operand.(string)
	if !ok {
		return nil, errors.New("must be a string")
	}
	var expression string
	switch operator {
	case "prefix":
		expression = "^" + regexp.QuoteMeta(want)
	case "suffix":
		expression = regexp.QuoteMeta(want) + "$"
	case ignoreCase:
		expression, foldCase = "^"+regexp.QuoteMeta(want)+"$", true
	case "wildcard":
		parts, err := splitWildcard(want)
		if err != nil {
			return nil, err
		}
		expression = "(?s)^" + strings.Join(parts, ".*") + "$"
	default:
		return nil, fmt.Errorf("cannot be combined with %q", operator)
	}
	if foldCase {
		expression = "(?i)" + expression
	}
	compiled, err := regexp.Compile(expression)
	if err != nil {
		return nil, err
	}
	return onText(compiled.MatchString), nil
}

// splitWildcard returns the text around the stars, quoted for a regular expression.
func splitWildcard(wildcard string) ([]string, error) {
	var parts []string
	var part strings.Builder
	repeats := map[string]int{}
	for i := 0; i < len(wildcard); i++ {
		switch wildcard[i] {
		case '*':
			if len(parts) > 0 && part.Len() == 0 {
				return nil, errors.New("consecutive stars are not allowed")
			}
			if repeats[part.String()]++; repeats[part.String()] == tooManyRepeats {
				return nil, errors.New("too complex: use fewer stars or fewer repeated parts")
			}
			parts = append(parts, regexp.QuoteMeta(part.String()))
			part.Reset()
			continue
		case '\\':
			if i++; i == len(wildcard) || (wildcard[i] != '*' && wildcard[i] != '\\') {
				return nil, errors.New("a backslash can escape only a star or a backslash")
			}
		}
		part.WriteByte(wildcard[i])
	}
	return append(parts, regexp.QuoteMeta(part.String())), nil
}
