package template

import (
	"slices"
	"strings"
)

// productionWords are the usual names of the deployment that matters most.
var productionWords = []string{"prod", "production", "prd", "live"}

// ProductionAmong returns the name that means production, or "".
func ProductionAmong(names []string) string {
	for _, word := range productionWords {
		if i := slices.IndexFunc(names, func(name string) bool { return strings.EqualFold(name, word) }); i >= 0 {
			return names[i]
		}
	}
	return ""
}

// LikeProduction returns the first name with a word in it that means production, such as env/prod.tfvars, or "".
func LikeProduction(names []string) string {
	for _, name := range names {
		words := notAlphanumeric.Split(strings.ToLower(name), -1)
		if ProductionAmong(words) != "" && !slices.Contains(words, "pre") && !slices.Contains(words, "non") {
			return name
		}
	}
	return ""
}
