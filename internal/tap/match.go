package tap

import (
	"strings"

	"github.com/aftermath/aftermath/internal/wildcard"
	"github.com/aftermath/aftermath/internal/wire"
	"github.com/aftermath/aftermath/ledger"
)

// applyConfig finds the call's stubs and each entry's effect rule. The first that matches wins.
func (c *Call) applyConfig() {
	w := c.world
	if len(w.stubs) == 0 && len(w.app.Effects) == 0 {
		return
	}
	var all []string
	for i := range c.Entries {
		subjects := c.subjects(i)
		all = append(all, subjects...)
		for _, rule := range w.app.Effects {
			if matchesAny(rule.Match, subjects) {
				c.Entries[i].Expect, c.Entries[i].Rule = rule.Expect, rule.Match
				break
			}
		}
	}
	for i := range w.stubs {
		if s := &w.stubs[i]; matchesAny(s.Match, all) && (s.when == nil || s.when.MatchValue(c.parameters())) {
			c.stubs = append(c.stubs, s)
		}
	}
	for i := range c.Entries {
		// With no row to add to, only the number of increments shows a duplicate.
		if e := &c.Entries[i]; len(c.stubs) > 0 && e.Class == ledger.State && len(e.Increments) > 0 {
			e.Class = ledger.Action
		}
	}
}

// subjects lists the texts that name an entry.
func (c *Call) subjects(i int) []string {
	operations := []string{c.Operation}
	if c.aws != nil {
		if api := c.aws.Service + ":" + c.aws.Operation; api != c.Operation {
			operations = append(operations, api)
		}
		if c.aws.Protocol == wire.RESTJSON || c.aws.Protocol == wire.RESTXML && c.aws.Service != "s3" {
			operations = append(operations, c.aws.Service+":"+c.request.Method)
		}
	}
	var subjects []string
	for _, operation := range operations {
		subjects = append(subjects, operation, operation+" "+c.Entries[i].Resource)
		for _, name := range c.details[i].names {
			subjects = append(subjects, operation+" "+name)
		}
	}
	// An SDK's calls are left out, or "POST *" would take over DynamoDB.
	if c.aws == nil || c.aws.ByURL {
		u := c.request.URL
		origin := c.request.Method + " " + u.Scheme + "://" + u.Host
		subjects = append(subjects, origin+u.RequestURI(), origin+u.EscapedPath(), origin+u.Path, origin+strings.TrimSuffix(u.Path, "/"))
	}
	return subjects
}

func matchesAny(pattern string, subjects []string) bool {
	pattern = strings.Join(strings.Fields(pattern), " ")
	for _, subject := range subjects {
		if wildcard.Match(pattern, subject) {
			return true
		}
	}
	return false
}
