package draw

import (
	"regexp"
	"slices"
	"strings"

	"github.com/aftermath/aftermath/docs"
)

var (
	ruleID       = regexp.MustCompile(`\b[A-Z][A-Z0-9]+-\d+\b`)
	markdownLink = regexp.MustCompile(`\[([^\]]+)\]\([^)]+\)`)
)

// A Rule is something that AWS does, under the id by which findings cite it.
type Rule struct{ ID, Text string }

// RulesIn looks up, in the manual, the rules that a text cites.
func RulesIn(text string) []Rule {
	cited := ruleID.FindAllString(text, -1)
	var rules []Rule
	for row := range strings.Lines(docs.AWSRules) {
		cells := strings.Split(row, " | ")
		if len(cells) < 2 {
			continue
		}
		for _, id := range ruleID.FindAllString(cells[0], -1) {
			if !slices.Contains(cited, id) {
				continue
			}
			// The table of other readings comes before the rules themselves.
			rules = slices.DeleteFunc(rules, func(r Rule) bool { return r.ID == id })
			sentence := markdownLink.ReplaceAllString(strings.TrimRight(cells[1], " |\n"), "$1")
			rules = append(rules, Rule{id, strings.ReplaceAll(sentence, "`", "")})
		}
	}
	return rules
}
