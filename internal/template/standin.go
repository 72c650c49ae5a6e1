package template

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/aftermath/aftermath/stack"
)

// nouns names the types that a stack can hold a stand-in for, and those that are edges.
var nouns = map[string]string{
	typeQueue: "queue", typeTopic: "topic", typeBus: "bus", typeFunction: "function", typeBucket: "bucket", typeTable: "table",
	typeStateMachine: "state machine", typeStream: "stream", typeFirehose: "delivery stream",
}

// lookup returns the resource that an ARN, URL or name refers to, or nil. A bare name is of the given type.
func (t *Template) lookup(reference, typ string) *resource {
	p := parseName(reference)
	if p.typ == "" && typ == typeFunction {
		p.name, _, _ = strings.Cut(p.name, ":")
	}
	return t.byName[physical{cmp.Or(p.typ, typ), p.name}]
}

// resolve is lookup for something that work can be sent to. What the template does not define gets a
// stand-in. It returns nil for a kind of resource that a stack cannot hold.
func (t *Template) resolve(reference, typ string) *resource {
	p := parseName(reference)
	p.typ = cmp.Or(p.typ, typ)
	if r := t.lookup(reference, typ); r != nil && r.typ == typeStream && r.built != nil {
		return r
	}
	if p.name == "" || !slices.Contains([]string{typeQueue, typeTopic, typeBus, typeFunction, typeBucket}, p.typ) {
		return nil
	}
	// There is no code to stand in for a function.
	if r := t.lookup(reference, typ); r != nil || p.typ == typeFunction {
		return r
	}
	r := t.addStandIn(reference, p)
	base := stack.Resource{ID: r.id, Name: p.name, External: true}
	fifo := strings.HasSuffix(p.name, ".fifo")
	switch p.typ {
	case typeQueue:
		r.built = &stack.Queue{Resource: base, FIFO: fifo, ContentDeduplication: fifo, Visibility: stack.DefaultVisibility, Retention: longestRetention}
	case typeTopic:
		r.built = &stack.Topic{Resource: base, FIFO: fifo, ContentDeduplication: fifo}
	case typeBus:
		base.External = p.name != stack.DefaultBus
		r.built = &stack.Bus{Resource: base}
	case typeBucket:
		r.built = &stack.Bucket{Resource: base}
	}
	if base.External {
		r.trace.assume(fmt.Sprintf("the %s %s is not in the template, so a stand-in takes its place", nouns[p.typ], r.id))
	}
	return r
}

// addStandIn goes by the parameter or export that names it, which is what the user knows.
func (t *Template) addStandIn(reference string, p physical) *resource {
	id := cmp.Or(t.invented[reference], p.name)
	for t.byID[id] != nil {
		id += "-" + nouns[p.typ]
	}
	r := &resource{id: id, local: id, typ: p.typ, standIn: p.name}
	t.resources, t.byID[id], t.byName[p] = append(t.resources, r), r, r
	return r
}

// describe names what a reference points to, for an edge.
func (t *Template) describe(reference string) string {
	if r := t.lookup(reference, ""); r != nil {
		return "the " + cmp.Or(nouns[r.typ], "resource") + " " + r.id
	}
	return reference
}

const (
	longestRetention = 14 * 24 * time.Hour // SQS-1
	longestTimeout   = 15 * time.Minute    // RT-9
	// What ESM-25 advises.
	advisedMargin   = 6
	advisedReceives = 5
)

// fitAssumedTimes sets what the template does not tell about a polled queue as AWS advises (ESM-25),
// so that no handler is blamed for a setting that we made up.
func (t *Template) fitAssumedTimes() {
	var mappings []*stack.Mapping
	for _, r := range t.resources {
		if m, ok := r.built.(*stack.Mapping); ok {
			mappings = append(mappings, m)
		}
	}
	for _, m := range mappings {
		source := t.byID[m.Queue]
		q, f := source.built.(*stack.Queue), t.byID[m.Function].built.(*stack.Function)
		if q.External || slices.Contains(q.Assumed, "VisibilityTimeout") {
			q.Visibility = max(q.Visibility, advisedMargin*min(f.Timeout, longestTimeout)+m.Window)
		} else if slices.Contains(f.Assumed, "Timeout") {
			f.Timeout = max(time.Second, min(f.Timeout, (q.Visibility/advisedMargin).Truncate(time.Second)))
		}
		if q.External && q.DeadLetter == "" {
			name, suffix := strings.TrimSuffix(q.Name, ".fifo"), ""
			if q.FIFO {
				suffix = ".fifo"
			}
			deadLetter := t.resolve(shorten(name+"-assumed-dlq", 75)+suffix, typeQueue)
			q.DeadLetter, q.MaxReceiveCount = deadLetter.id, advisedReceives
			source.leadsTo(deadLetter)
			source.trace.assume(fmt.Sprintf("the queue %s is taken to have a visibility timeout of %d s and a dead-letter queue after %d receives",
				q.ID, q.Visibility/time.Second, advisedReceives))
		}
	}
}
