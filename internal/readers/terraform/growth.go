package terraform

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function/stdlib"
)

var formatVerb = regexp.MustCompile(`%[^a-zA-Z%]*`)
var digits = regexp.MustCompile(`\d+`)

// growth bounds, before it runs, how much a function adds that could make much from little.
var growth = map[string]func(args []cty.Value) float64{
	"format": formatGrowth,
	"formatlist": func(args []cty.Value) float64 {
		longest := 1.0
		for _, arg := range args {
			longest = max(longest, elementCount(arg))
		}
		return longest * formatGrowth(args)
	},
	"indent": func(args []cty.Value) float64 {
		spaces, _ := strconv.ParseFloat(argumentText(args, 0), 64)
		return spaces * float64(1+strings.Count(argumentText(args, 1), "\n"))
	},
	"join": func(args []cty.Value) (n float64) {
		for _, arg := range args {
			n += float64(len(argumentText(args, 0))) * elementCount(arg)
		}
		return n
	},
	"replace": func(args []cty.Value) float64 {
		text, old, replacement := argumentText(args, 0), argumentText(args, 1), argumentText(args, 2)
		matches := strings.Count(text, old)
		if pattern, ok := betweenSlashes(old); ok {
			if re, err := regexp.Compile(pattern); err == nil {
				matches = len(re.FindAllStringIndex(text, -1))
			}
		}
		return float64(matches*len(replacement) + len(text)*strings.Count(replacement, "$"))
	},
	"setproduct": func(args []cty.Value) float64 {
		n := float64(len(args))
		for _, arg := range args {
			n *= elementCount(arg)
		}
		return n
	},
	// It compares each element with every other.
	"distinct": func(args []cty.Value) (n float64) {
		for _, arg := range args {
			n += elementCount(arg) * elementCount(arg) / 4
		}
		return n
	},
}

func formatGrowth(args []cty.Value) float64 {
	format, longest := argumentText(args, 0), 0
	for i := 1; i < len(args); i++ {
		longest = max(longest, len(argumentText(args, i)))
	}
	n := float64(len(format))
	for _, verb := range formatVerb.FindAllString(format, -1) {
		n += float64(longest)
		for _, width := range digits.FindAllString(verb, -1) {
			padding, _ := strconv.ParseFloat(width, 64)
			n += padding
		}
	}
	return n
}

func elementCount(v cty.Value) float64 {
	if !isCollection(v) {
		return 0
	}
	return float64(v.LengthInt())
}

// argumentText writes a plain argument out, or gives "" if there is none.
func argumentText(args []cty.Value, i int) string {
	if i >= len(args) {
		return ""
	}
	if text, ok := textOf(args[i]); ok {
		return text
	}
	encoded, err := stdlib.JSONEncode(args[i])
	if err != nil {
		return ""
	}
	text, _ := textOf(encoded)
	return text
}
