package onboard

import (
	"regexp"
	"regexp/syntax"
	"slices"
	"strconv"
	"strings"

	"github.com/aftermath/aftermath/internal/yamlfile"
)

// limits are what a validator asks of a number or a text beyond its type, by their names in limitNames.
type limits map[string]string

// limitNames has the words of Zod, Joi, Yup, Pydantic and JSON Schema. For a text, the bounds are those of its length.
var limitNames = map[string]string{
	"min": "min", "gte": "min", "ge": "min", "minimum": "min", "min_length": "min", "minLength": "min",
	"max": "max", "lte": "max", "le": "max", "maximum": "max", "max_length": "max", "maxLength": "max",
	"gt": "above", "greater": "above", "exclusiveMinimum": "above", "lt": "below", "less": "below", "exclusiveMaximum": "below",
	"length": "length", "startsWith": "prefix", "endsWith": "suffix", "regex": "pattern", "pattern": "pattern", "matches": "pattern",
}

// limited changes a value to meet the limits among some tokens, such as .min(3) and min_length=3.
func limited(value *node, rules tokens) *node {
	l := limits{}
	for i, t := range rules {
		name := limitNames[t.text]
		if name == "" || t.kind != word || !rules.at(i+1).is("(", "=") {
			continue
		}
		switch argument := rules[i+2:]; {
		case argument.at(0).is("/"):
			// The tokens of a regular expression are its text, but for any spaces.
			for j := 1; j < len(argument) && (!argument[j].is("/") || argument[j-1].is(`\`)); j++ {
				l[name] += argument[j].text
			}
		case argument.at(0).is("r", "-"):
			l[name] = strings.TrimPrefix(argument[0].text, "r") + argument.at(1).text
		case argument.at(0).kind != word:
			l[name] = argument.at(0).text
		}
	}
	return l.apply(value)
}

func limitsOfSchema(schema *node) limits {
	l := limits{}
	for _, f := range schema.Entries() {
		l[limitNames[f.Key]] = f.Value.Scalar()
	}
	return l
}

func (l limits) apply(value *node) *node {
	switch {
	case value.Is(yamlfile.Number):
		n, _ := strconv.ParseFloat(value.Text, 64)
		if within := l.clamp(n); within != n {
			return number(strconv.FormatFloat(within, 'f', -1, 64))
		}
	case value.Is(yamlfile.String):
		return text(l.text(value.Text))
	}
	return value
}

func (l limits) clamp(n float64) float64 {
	bound := func(name string) (float64, bool) {
		value, err := strconv.ParseFloat(strings.ReplaceAll(l[name], "_", ""), 64)
		return value, err == nil
	}
	if exact, ok := bound("length"); ok {
		return exact
	}
	if above, ok := bound("above"); ok && n <= above {
		n = above + 1
	}
	if below, ok := bound("below"); ok && n >= below {
		n = below - 1
	}
	if least, ok := bound("min"); ok {
		n = max(n, least)
	}
	if most, ok := bound("max"); ok {
		n = min(n, most)
	}
	return n
}

func (l limits) text(s string) string {
	const longest = 1000
	if !strings.HasPrefix(s, l["prefix"]) {
		s = l["prefix"] + s
	}
	s = strings.TrimSuffix(s, l["suffix"])
	size := int(min(max(l.clamp(float64(len(s)+len(l["suffix"])))-float64(len(l["suffix"])), 0), longest))
	if size < len(s) && len(s) <= longest {
		// The end of an invented text is what sets it apart.
		s = l["prefix"] + s[len(s)-max(0, size-len(l["prefix"])):]
	}
	s += strings.Repeat("1", max(0, size-len(s))) + l["suffix"]
	if pattern, err := regexp.Compile(l["pattern"]); err == nil && !pattern.MatchString(s) {
		parsed, _ := syntax.Parse(l["pattern"], syntax.Perl)
		return textMatching(parsed.Simplify())
	}
	return s
}

// textMatching returns a short text that a simplified expression matches. It prefers digits, which the gate can count up.
func textMatching(re *syntax.Regexp) (s string) {
	switch re.Op {
	case syntax.OpLiteral:
		return string(re.Rune)
	case syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		return "1"
	case syntax.OpCharClass:
		for _, liked := range "1aA" {
			for span := range slices.Chunk(re.Rune, 2) {
				if span[0] <= liked && liked <= span[1] {
					return string(liked)
				}
			}
		}
		return string(re.Rune[:min(len(re.Rune), 1)])
	case syntax.OpAlternate, syntax.OpPlus, syntax.OpCapture:
		return textMatching(re.Sub[0])
	case syntax.OpConcat:
		for _, part := range re.Sub {
			s += textMatching(part)
		}
	}
	return s
}
