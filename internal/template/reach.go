package template

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/aftermath/aftermath/stack"
)

// Part is some of a template, with what was assumed for it and where work leaves it.
type Part struct {
	Stack              stack.Stack
	Assumptions, Edges []string
}

// Outline returns every resource, read as well as it could be. It is for looking up and suggesting ids.
func (t *Template) Outline() stack.Stack {
	t.resolve(stack.DefaultBus, typeBus)
	for _, r := range t.resources {
		if r.typ == typeFunction && r.built != nil {
			t.namedBy(r)
		}
	}
	return assemble(t.resources)
}

// Whole returns every resource that the template declares, or the first error in any.
func (t *Template) Whole() (Part, error) {
	var ids []string
	for _, r := range t.resources {
		if r.scope != nil && (r.built != nil || r.loose) {
			ids = append(ids, r.id)
		}
	}
	return t.Reach(ids...)
}

// Reach returns what work sent to the given resources can reach, or the first error on its way. It adds
// every sound table and bucket, whose names a handler may hold in its code, and the alarms on all these.
func (t *Template) Reach(ids ...string) (Part, error) {
	var queue []*resource
	for _, id := range ids {
		if r := t.byID[id]; r != nil {
			queue = append(queue, r)
		}
	}
	reached := map[*resource]bool{}
	all, edges := trace{assumptions: slices.Clone(t.assumptions)}, slices.Clone(t.edges)
	for ; len(queue) > 0; queue = queue[1:] {
		r := queue[0]
		if reached[r] || r.absent {
			continue
		}
		reached[r] = true
		all.add(&r.trace)
		edges, queue = append(edges, r.edges...), append(queue, r.next...)
		switch r.typ {
		case typeFunction:
			for _, key := range slices.Sorted(maps.Keys(r.variables)) {
				all.add(r.variables[key])
			}
			queue = append(append(queue, t.namedBy(r)...), t.watchedStores(r)...)
		case typeStateMachine, typeStream, typeFirehose:
			if r.built == nil {
				edges = append(edges, "work may go on in the "+nouns[r.typ]+" "+r.id)
			}
		}
	}

	var kept []*resource
	names := map[string]bool{}
	for _, r := range t.resources {
		if reached[r] && r.typ != typeAlarm || (r.typ == typeTable || r.typ == typeBucket) && r.trace.err == nil {
			kept, names[parseName(r.knownARN()).name] = append(kept, r), true
		}
	}
	for _, r := range t.resources {
		if a, ok := r.built.(*stack.Alarm); ok && (reached[r] || watches(a, names)) {
			kept = append(kept, r)
		}
	}
	for _, r := range kept {
		if r.built != nil {
			all.assume(r.trace.assumptions...)
		}
	}
	all.assume(t.decisive.assumptions...)
	part := Part{Stack: assemble(kept), Assumptions: all.assumptions}
	part.Stack.StateMachines = t.stateMachines()
	for i, b := range part.Stack.Buckets {
		if !reached[t.byID[b.ID]] { // Nothing here writes to it, and its targets are left out.
			part.Stack.Buckets[i].Notifications, part.Stack.Buckets[i].EventBridge = nil, false
		}
	}

	// What could not be placed may be a consumer of this work, so it is never passed over in silence.
	for _, r := range t.resources {
		switch {
		case r.absent:
		case r.loose && r.trace.err != nil && len(part.Stack.Functions) == 0:
			all.add(&r.trace)
		case r.loose && r.trace.err != nil:
			edges = append(edges, r.id+" could not be read, so it is not followed: "+r.trace.err.Error())
		case r.unfollowed:
			edges = append(edges, r.edges...)
		}
	}
	slices.Sort(part.Assumptions)
	slices.Sort(edges)
	part.Edges = slices.Compact(edges)
	return part, all.err
}

// watches reports whether an alarm is on a custom metric, on all functions, or on one of the names.
func watches(a *stack.Alarm, names map[string]bool) bool {
	if !strings.HasPrefix(a.Namespace, "AWS/") || a.Namespace == "AWS/Lambda" && len(a.Dimensions) == 0 {
		return true
	}
	for _, value := range a.Dimensions {
		if names[value] {
			return true
		}
	}
	return false
}

// mention matches an ARN, a URL or a name, also inside a list or JSON.
var mention = regexp.MustCompile(`[\w.:/$-]+`)

// namedBy returns what a function can send to, going by its variables and its policies.
func (t *Template) namedBy(function *resource) []*resource {
	var named []*resource
	add := func(r *resource) {
		if r != nil && sendAction[r.typ] != "" {
			named = append(named, r)
		}
	}
	env := function.built.(*stack.Function).Env
	for _, key := range slices.Sorted(maps.Keys(env)) {
		for _, reference := range mention.FindAllString(env[key], -1) {
			add(t.resolve(reference, ""))
			for typ := range sendAction {
				add(t.lookup(reference, typ))
			}
		}
	}
	for _, ends := range t.policies.connected {
		if ends[0] == function {
			add(ends[1])
		}
	}
	for _, s := range t.policies.statements[t.policies.roles[function]] {
		for _, pattern := range s.resources {
			typ := parseName(pattern).typ
			switch {
			case s.deny:
			case pattern == "*" && s.covers(sendAction[typeBus]):
				add(t.resolve(stack.DefaultBus, typeBus))
			// Leave to poll a queue does not bring that queue's other consumers in.
			case typ == "" || typ == typeQueue && !s.covers(sendAction[typeQueue]):
			case !strings.ContainsAny(parseName(pattern).name, "*?"):
				add(t.resolve(pattern, ""))
				add(t.lookup(pattern, ""))
			case parseName(pattern).name != "*":
				for _, r := range t.resources {
					if r.typ == typ && !r.absent && matches(pattern, r) {
						add(r)
					}
				}
			}
		}
	}
	slices.SortStableFunc(named, func(a, b *resource) int { return strings.Compare(a.id, b.id) })
	return named
}

func assemble(resources []*resource) stack.Stack {
	var s stack.Stack
	for _, r := range resources {
		switch v := r.built.(type) {
		case *stack.Queue:
			s.Queues = append(s.Queues, *v)
		case *stack.Function:
			s.Functions = append(s.Functions, *v)
		case *stack.Mapping:
			s.Mappings = append(s.Mappings, *v)
		case *stack.Stream:
			s.Streams = append(s.Streams, *v)
		case *stack.StreamMapping:
			s.StreamMappings = append(s.StreamMappings, *v)
		case *stack.Table:
			s.Tables = append(s.Tables, *v)
		case *stack.Bucket:
			s.Buckets = append(s.Buckets, *v)
		case *stack.Topic:
			s.Topics = append(s.Topics, *v)
		case *stack.Bus:
			s.Buses = append(s.Buses, *v)
		case *stack.Rule:
			s.Rules = append(s.Rules, *v)
		case *stack.Archive:
			s.Archives = append(s.Archives, *v)
		case *stack.Alarm:
			s.Alarms = append(s.Alarms, *v)
		}
	}
	return s
}
