package onboard

import (
	"cmp"
	"slices"

	"github.com/aftermath/aftermath/internal/template"
	"github.com/aftermath/aftermath/stack"
)

// entrance is a place where work can be sent so that a function gets it.
type entrance struct {
	to, noun string
	// rule is set for a bus, which has one entrance for each of its rules.
	rule      *stack.Rule
	consumers []string
	// shared is set if it has other consumers as well, which have their work already.
	shared bool
	// inner marks an entrance that the stack itself delivers to.
	inner bool
	// lastResort marks a function with no sign of asynchronous use, which likely serves an API.
	lastResort bool
}

// entrances returns those of a stack, the outermost first.
func entrances(t *template.Template) []entrance {
	s := t.Outline()
	var all []entrance
	delivered, captures := deliveredTo(s), capturesOf(s)
	add := func(e entrance, targets ...string) {
		e.consumers, e.inner = consumers(s, targets), delivered[e.to]
		if len(e.consumers) > 0 && !captures[e.to] {
			all = append(all, e)
		}
	}
	for _, q := range s.Queues {
		add(entrance{to: q.ID, noun: "queue"}, q.ID)
	}
	for _, t := range s.Topics {
		add(entrance{to: t.ID, noun: "topic"}, t.ID)
	}
	for _, r := range s.Rules {
		add(entrance{to: r.Bus, noun: "bus", rule: &r}, targets(r)...)
	}
	for _, stream := range s.Streams {
		add(entrance{to: stream.ID, noun: "stream"}, stream.ID)
	}
	for _, b := range s.Buckets {
		add(entrance{to: b.ID, noun: "bucket"}, b.ID)
	}
	for _, table := range s.Tables {
		add(entrance{to: table.ID, noun: "table"}, table.ID)
	}
	lastResort := len(all) == 0 && !slices.ContainsFunc(s.Functions, func(f stack.Function) bool { return isAsync(f) && !t.ReadsStream(f.ID) })
	for _, f := range s.Functions {
		polls := slices.ContainsFunc(s.Mappings, func(m stack.Mapping) bool { return m.Function == f.ID })
		// Work at a bucket is JSON. For any other object, the function is sent the notification itself.
		if _, n := notificationTo(s, f.ID); n != nil || !polls && !t.ReadsStream(f.ID) && !delivered[f.ID] && (isAsync(f) || lastResort) {
			add(entrance{to: f.ID, noun: "function", lastResort: lastResort}, f.ID)
		}
	}
	inner := slices.DeleteFunc(slices.Clone(all), func(e entrance) bool { return !e.inner })
	return append(slices.DeleteFunc(all, func(e entrance) bool { return e.inner }), inner...)
}

// notificationTo returns the first notification that goes straight to a resource.
func notificationTo(s stack.Stack, id string) (*stack.Bucket, *stack.Notification) {
	for _, b := range s.Buckets {
		for _, n := range b.Notifications {
			if n.To == id {
				return &b, &n
			}
		}
	}
	return nil, nil
}

func isConsumer(t *template.Template, function string) bool {
	return slices.ContainsFunc(entrances(t), func(e entrance) bool { return slices.Contains(e.consumers, function) })
}

// coveredBy reports whether all its consumers are among some functions.
func (e entrance) coveredBy(functions []string) bool {
	return shared(e.consumers, functions) == len(e.consumers)
}

// without leaves out the consumers that are ready, so that a sample is sought for the others.
func (e entrance) without(ready []string) entrance {
	e.shared = e.shared || shared(e.consumers, ready) > 0
	e.consumers = slices.DeleteFunc(slices.Clone(e.consumers), func(id string) bool { return slices.Contains(ready, id) })
	return e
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
	for _, m := range s.StreamMappings {
		if m.Stream == id && !m.Disabled {
			next = append(next, m.Function)
		}
	}
	for _, notification := range cmp.Or(s.Bucket(id), &stack.Bucket{}).Notifications {
		next = append(next, notification.To)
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
	for _, source := range slices.Concat(ids(s.Topics), ids(s.Buses), ids(s.Buckets)) {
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

func ids[T interface{ LogicalID() string }](resources []T) (all []string) {
	for _, r := range resources {
		all = append(all, r.LogicalID())
	}
	return all
}
