// Package lint finds what is wrong with a stack's configuration, without running it.
package lint

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/aftermath/aftermath/ledger"
	"github.com/aftermath/aftermath/stack"
)

// Check returns the app's configuration findings, errors first. An error is what AWS would refuse to deploy.
func Check(app stack.App) []ledger.Finding {
	c := &checker{app: app, Stack: app.Stack}
	for _, m := range c.Mappings {
		c.checkMapping(m)
	}
	for _, m := range c.StreamMappings {
		c.checkStreamMapping(m)
	}
	for _, b := range c.Buckets {
		c.checkBucket(b)
	}
	for _, q := range c.Queues {
		c.checkQueue(q)
	}
	for _, f := range c.Functions {
		c.checkFunction(f)
	}
	for _, r := range c.Rules {
		c.checkRule(r)
	}
	for _, t := range c.Topics {
		c.checkTopic(t)
	}
	slices.SortStableFunc(c.findings, func(a, b ledger.Finding) int {
		return cmp.Or(cmp.Compare(a.Severity, b.Severity), cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line))
	})
	return c.findings
}

type checker struct {
	stack.Stack
	app      stack.App
	findings []ledger.Finding
}

// subject is what a finding is about.
type subject struct {
	function string
	resource stack.Resource
	// properties give the line: the first that was set, or else the resource's own.
	properties []string
	// part tells apart two findings of one rule on one resource.
	part string
}

func about(function string, resource stack.Resource, properties ...string) subject {
	return subject{function: function, resource: resource, properties: properties}
}

func (s subject) at(part string) subject {
	s.part = part
	return s
}

func (c *checker) report(severity ledger.Severity, rule string, s subject, summary, fix string) {
	f := ledger.Finding{
		Kind: ledger.KindConfig, Severity: severity, Rule: rule, Scenario: "lint", Items: []string{},
		Function: s.function, Resource: s.resource.ID, Operation: s.part, Summary: summary, Fix: fix,
	}.Identify()
	position, set := s.resource.Position, ""
	if i := slices.IndexFunc(s.properties, func(property string) bool { return position.Properties[property] > 0 }); i >= 0 {
		set = s.properties[i]
	}
	_, f.File, f.Line = position.Setting(set)
	if !slices.ContainsFunc(c.findings, func(other ledger.Finding) bool { return other.ID == f.ID }) {
		c.findings = append(c.findings, f)
	}
}

// known reports whether a setting is the template's own, and not one that was made up for it.
func known(r stack.Resource, property string) bool {
	return !r.External && !slices.Contains(r.Assumed, property)
}

// consumer returns the function that work sent to a queue or function goes to, or "".
func (c *checker) consumer(id string) string {
	if m := c.Consumer(id); m != nil {
		return m.Function
	}
	if c.Function(id) != nil {
		return id
	}
	return ""
}

// checkRange reports a setting outside what AWS takes.
func (c *checker) checkRange(function string, r stack.Resource, property string, value, least, most int, source string) {
	if known(r, property) && (value < least || value > most) {
		c.report(ledger.Error, "setting-out-of-range", about(function, r, property).at(property),
			fmt.Sprintf("%s of %s is %d, and AWS takes only %d to %d (%s).", word(r, property), r.ID, value, least, most, source),
			fmt.Sprintf("Set %s to a value from %d to %d.", word(r, property), least, most))
	}
}

// word returns what the user's tool calls a property, or a path of them, that CloudFormation calls so.
func word(r stack.Resource, path ...string) string {
	words := make([]string, len(path))
	for i, property := range path {
		words[i], _, _ = r.Position.Setting(property)
	}
	return strings.Join(words, ".")
}

func seconds(d time.Duration) int { return int(d / time.Second) }
