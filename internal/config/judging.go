package config

import (
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/aftermath/aftermath/internal/yamlfile"
	"github.com/aftermath/aftermath/stack"
)

var expectations = []string{string(stack.Once), string(stack.AtLeastOnce), string(stack.Ignore)}

func (l *loader) readQuarantine() error {
	s := l.outline
	known := slices.Concat(ids(s.Queues), ids(s.Tables), ids(s.Buckets), ids(s.Topics), ids(s.Buses))
	for i, id := range l.file.Quarantine {
		if err := l.checkID(at("quarantine", i), id, "queue, table, bucket, topic or bus", known); err != nil {
			return err
		}
	}
	l.app.Quarantine = l.file.Quarantine
	return nil
}

func (l *loader) readHorizon() error {
	const longest = 14 * 24 * time.Hour // SQS-1: no message lives longer
	if h := l.file.RetryHorizon; !l.root.Get("retryHorizon").Is(yamlfile.Null) && (h < time.Second || h > longest) {
		return l.errorAt(keyPath{"retryHorizon"}, "retryHorizon must be from 1s to 336h, not %s", h)
	}
	l.app.RetryHorizon = l.file.RetryHorizon
	return nil
}

func (l *loader) readEffects() error {
	for i, e := range l.file.Effects {
		if err := l.checkMatch(at("effects", i).and("match"), e.Match); err != nil {
			return err
		}
		if expect := string(e.Expect); !slices.Contains(expectations, expect) {
			return l.errorAt(at("effects", i).and("expect"), "expect cannot be %q%s", expect, yamlfile.Hint(expect, expectations))
		}
		if err := l.checkMatchedTable(at("effects", i).and("match"), e.Match); err != nil {
			return err
		}
		if e.Fields == nil {
			l.app.Effects = append(l.app.Effects, stack.EffectRule{Match: e.Match, Expect: stack.Expectation(e.Expect)})
			continue
		}
		if stack.Expectation(e.Expect) != stack.Ignore || len(e.Fields) == 0 || slices.Contains(e.Fields, "") {
			return l.errorAt(at("effects", i).and("fields"), "fields lists what `expect: ignore` is to leave out, as in fields: [attempts]")
		}
		for _, field := range e.Fields {
			l.app.IgnoredFields = append(l.app.IgnoredFields, stack.IgnoredField{Match: strings.Join(strings.Fields(e.Match), " "), Field: field})
		}
	}
	return nil
}

// checkMatchedTable refuses a rule on a table that does not exist, where no write could land.
func (l *loader) checkMatchedTable(p keyPath, match string) error {
	words := strings.Fields(match)
	if len(words) != 2 || !strings.HasPrefix(words[0], "dynamodb:") || strings.Contains(words[1], "*") {
		return nil
	}
	if slices.ContainsFunc(l.outline.Tables, func(t stack.Table) bool { return t.Name == words[1] }) {
		return nil
	}
	return l.checkID(p, words[1], "table", ids(l.outline.Tables))
}

var findingID = regexp.MustCompile(`^[a-z-]+-[0-9a-f]{8}$`)

func (l *loader) readAccept() error {
	for i, a := range l.file.Accept {
		if !findingID.MatchString(a.ID) {
			return l.errorAt(at("accept", i).and("id"), "id must be a finding's id as a report gives it, such as duplicate-1a2b3c4d, not %q", a.ID)
		}
		if strings.TrimSpace(a.Reason) == "" {
			return l.errorAt(at("accept", i).and("reason"), "say why %s is accepted", a.ID)
		}
		l.app.Accept = append(l.app.Accept, stack.Acceptance(a))
	}
	return nil
}
