package config

import (
	"regexp"
	"strings"
)

var (
	httpMatch = regexp.MustCompile(`^[A-Z*]+\s+(https?://|[a-z]*\*)\S*$`)
	awsMatch  = regexp.MustCompile(`^([a-z0-9*-]+:[A-Za-z0-9*]+|\*)(\s+\S.*)?$`)
)

// checkMatch refuses a pattern that no call could fit.
func (l *loader) checkMatch(p place, match string) error {
	match = strings.TrimSpace(match)
	if httpMatch.MatchString(match) || awsMatch.MatchString(match) {
		return nil
	}
	return l.errorAt(p, "%s is a method and a URL, as in POST https://example.com/*, or an IAM action and "+
		"optionally a resource, as in dynamodb:PutItem Orders; %q is neither", p[len(p)-1], match)
}
