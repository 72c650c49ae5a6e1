package journals

import (
	"slices"

	"github.com/aftermath/aftermath/ledger"
	"github.com/aftermath/aftermath/reports"
	"github.com/aftermath/aftermath/stack"
)

// scrubber redacts each text once, since runs repeat most of theirs.
type scrubber struct {
	secrets []string
	done    map[string]string
}

func (s scrubber) scrub(texts ...*string) {
	for _, text := range texts {
		clean, known := s.done[*text]
		if !known {
			clean = reports.Redact(*text, s.secrets...)
			s.done[*text] = clean
		}
		*text = clean
	}
}

// each returns a copy with every element changed.
func each[T any](all []T, change func(*T)) []T {
	all = slices.Clone(all)
	for i := range all {
		change(&all[i])
	}
	return all
}

// redacted keeps only the parts of the app that judging reads.
func (f File) redacted(secrets []string) File {
	s := scrubber{secrets, map[string]string{}}
	f.App = stack.App{Name: f.App.Name, Stack: f.App.Stack, Totals: f.App.Totals, Quarantine: f.App.Quarantine, RetryHorizon: f.App.RetryHorizon}
	f.App.Stack.Functions = each(f.App.Stack.Functions, func(function *stack.Function) { function.Env, function.Code = nil, stack.Code{} })
	f.App.Stack.Rules = each(f.App.Stack.Rules, func(rule *stack.Rule) {
		rule.Targets = each(rule.Targets, func(t *stack.Target) { s.scrub(&t.Input, &t.InputTemplate) })
	})
	f.Clean = each(f.Clean, func(c *Clean) { c.Journal = s.journal(*c.Journal) })
	f.Runs = each(f.Runs, func(run *Run) { run.Studied, run.Journal = s.items(run.Studied), s.journal(*run.Journal) })
	return f
}

func (s scrubber) items(all []stack.Item) []stack.Item {
	return each(all, func(item *stack.Item) { s.scrub(&item.Body) })
}

func (s scrubber) journal(j ledger.Journal) *ledger.Journal {
	j.Items = s.items(j.Items)
	j.Invocations = each(j.Invocations, func(inv *ledger.Invocation) {
		s.scrub(&inv.Response)
		inv.Logs = each(inv.Logs, func(line *string) { s.scrub(line) })
	})
	j.Calls = each(j.Calls, func(call *ledger.Call) {
		call.Entries = each(call.Entries, func(e *ledger.Entry) { s.scrub(&e.Resource, &e.Content, &e.Key, &e.Before, &e.After, &e.Token) })
	})
	j.Events = each(j.Events, func(e *ledger.Event) { s.scrub(&e.Detail) })
	j.Faults = each(j.Faults, func(use *ledger.FaultUse) { s.scrub(&use.Description) })
	return &j
}
