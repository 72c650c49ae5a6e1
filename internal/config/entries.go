package config

import (
	"cmp"
	"slices"

	"github.com/aftermath/aftermath/internal/template"
	"github.com/aftermath/aftermath/stack"
)

// entry is a place where work can be sent so that a function gets it.
type entry struct {
	to, noun string
	// rule is set for a bus, which has one entry for each of its rules.
	rule      *stack.Rule
	consumers []string
	// inner marks an entry that a topic or rule of the stack delivers to.
	inner bool
}

// entries returns the stack's entries, the outermost first.
func entries(t *template.Template) []entry {
	s := t.Outline()
	var all []entry
	delivered, captures := deliveredTo(s), capturesOf(s)
	add := func(e entry, targets ...string) {
		e.consumers, e.inner = consumers(s, targets), delivered[e.to]
		if len(e.consumers) > 0 && !captures[e.to] {
			all = append(all, e)
		}
	}
	for _, q := range s.Queues {
		add(entry{to: q.ID, noun: "queue"}, q.ID)
	}
	for _, t := range s.Topics {
		add(entry{to: t.ID, noun: "topic"}, t.ID)
	}
	for _, r := range s.Rules {
		add(entry{to: r.Bus, noun: "bus", rule: &r}, targets(r)...)
	}
	// A function with no sign of asynchronous use likely serves an API, so it is the last resort.
	lastResort := len(all) == 0 && !slices.ContainsFunc(s.Functions, func(f stack.Function) bool { return isAsync(f) && !t.ReadsStream(f.ID) })
	for _, f := range s.Functions {
		polls := slices.ContainsFunc(s.Mappings, func(m stack.Mapping) bool { return m.Function == f.ID })
		if !polls && !t.ReadsStream(f.ID) && !delivered[f.ID] && (isAsync(f) || lastResort) {
			add(entry{to: f.ID, noun: "function"}, f.ID)
		}
	}
	inner := slices.DeleteFunc(slices.Clone(all), func(e entry) bool { return !e.inner })
	return append(slices.DeleteFunc(all, func(e entry) bool { return e.inner }), inner...)
}

func isAsync(f stack.Function) bool {
	return f.InvokedAsync || f.Async != stack.Async{Retries: stack.DefaultAsyncRetries, MaxAge: stack.DefaultAsyncMaxAge}
}

func targets(r stack.Rule) []string {
	var ids []string
	for _, t := range r.Targets {
		if !r.Disabled {
			ids = append(ids, t.To)
		}
	}
	return ids
}

// forwards returns where AWS itself takes what is sent to a resource.
func forwards(s stack.Stack, id string) []string {
	var next []string
	for _, m := range s.Mappings {
		if m.Queue == id && !m.Disabled {
			next = append(next, m.Function)
		}
	}
	for _, subscription := range cmp.Or(s.Topic(id), &stack.Topic{}).Subscriptions {
		next = append(next, subscription.To)
	}
	for _, r := range s.Rules {
		if r.Bus == id {
			next = append(next, targets(r)...)
		}
	}
	return next
}

// consumers returns the first functions that get what is sent to the resources.
func consumers(s stack.Stack, pending []string) []string {
	var functions []string
	seen := map[string]bool{}
	for ; len(pending) > 0; pending = pending[1:] {
		if id := pending[0]; !seen[id] {
			if seen[id] = true; s.Function(id) != nil {
				functions = append(functions, id)
			}
			pending = append(pending, forwards(s, id)...)
		}
	}
	return functions
}

func deliveredTo(s stack.Stack) map[string]bool {
	delivered := map[string]bool{}
	for _, source := range slices.Concat(ids(s.Topics), ids(s.Buses)) {
		for _, id := range forwards(s, source) {
			delivered[id] = true
		}
	}
	return delivered
}

// capturesOf returns the dead-letter queues and on-failure destinations, where no producer sends.
func capturesOf(s stack.Stack) map[string]bool {
	captures := map[string]bool{}
	for _, q := range s.Queues {
		captures[q.DeadLetter] = true
	}
	for _, f := range s.Functions {
		captures[f.Async.DeadLetter.To], captures[f.Async.OnFailure.To] = true, true
	}
	// A bus carries other events beside the failures.
	for _, b := range s.Buses {
		delete(captures, b.ID)
	}
	return captures
}
