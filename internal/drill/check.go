package drill

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/aftermath/aftermath/internal/signals"
	"github.com/aftermath/aftermath/internal/yamlfile"
	"github.com/aftermath/aftermath/stack"
)

func (d *Drill) checkSizes(top keyPath) error {
	if d.Hypothesis == "" {
		return top.at("hypothesis").errorf("say what the team believes will happen")
	}
	for _, key := range []string{"traffic", "faults", "containment", "recovery"} {
		if n := len(top.at(key).node().Elements()); n > maxEntries {
			return top.at(key).errorf("%s has %d entries, and the limit is %d", key, n, maxEntries)
		}
	}
	if top.has("parallel") {
		return top.between("parallel", d.Parallel, 1, maxParallel)
	}
	d.Parallel = defaultParallel
	return nil
}

func (d *Drill) checkLimits(top keyPath) error {
	p, stop := top.at("stopWhen"), d.StopWhen
	if err := p.period("backlogAge", stop.BacklogAge); err != nil {
		return err
	}
	if stop.DeadLetters != nil {
		if err := p.atLeast("deadLetters", *stop.DeadLetters, 0); err != nil {
			return err
		}
	}
	for _, resource := range slices.Sorted(maps.Keys(stop.Pressure)) {
		in := p.at("pressure")
		if err := cmp.Or(in.at(resource).callee(d.app.Stack, resource), in.atLeast(resource, stop.Pressure[resource], 1)); err != nil {
			return err
		}
	}
	for i, id := range stop.Alarms {
		if err := p.entry("alarms", i).alarm(d.app.Stack, id); err != nil {
			return err
		}
	}
	return nil
}

func (d *Drill) checkCriteria(top keyPath) error {
	p, c := top.at("close"), &d.Close
	err := cmp.Or(p.period("by", c.By), p.period("stableFor", c.StableFor), p.period("detectWithin", c.DetectWithin),
		p.period("recoverWithin", c.RecoverWithin), p.atLeast("quarantined", c.Quarantined, 0))
	if err == nil && c.Repeated != nil {
		err = p.atLeast("repeated", *c.Repeated, 0)
	}
	if err != nil {
		return err
	}
	if c.DetectWithin > 0 && len(d.app.Stack.Alarms) == 0 {
		return p.at("detectWithin").errorf("detectWithin needs an alarm, and the template has none")
	}
	for _, key := range []string{"detectWithin", "recoverWithin"} {
		if p.has(key) && len(d.injections) == 0 && !slices.ContainsFunc(d.arrivals, func(a arrival) bool { return a.item.Malformed }) {
			return p.at(key).errorf("%s counts from the first fault or malformed item, and the drill has neither", key)
		}
	}
	end := d.scriptEnd()
	switch {
	case end > maxLength:
		return top.errorf("the script ends at %s, and the limit is %s", span(end), span(maxLength))
	case c.By > 0 && c.By < end:
		return p.at("by").errorf("by is %s, but the script goes on until %s", span(c.By), span(end))
	}
	c.By, c.StableFor = cmp.Or(c.By, end+defaultGrace), cmp.Or(c.StableFor, defaultWindow)
	return nil
}

// scriptEnd takes an alarm to fire as soon as the last fault begins.
func (d *Drill) scriptEnd() time.Duration {
	end, lastFault := d.arrivals[len(d.arrivals)-1].at, time.Duration(0)
	for _, f := range d.injections {
		end, lastFault = max(end, f.at+f.Period), f.at
	}
	var at time.Duration
	for _, s := range d.steps {
		if s.At != nil {
			at = max(at, *s.At)
		} else if s.OnAlarm != "" {
			at = max(at, lastFault)
		}
		at += s.After
	}
	return max(end, at)
}

// moment checks a time from the start of the drill.
func (p keyPath) moment(key string, d time.Duration) error {
	if d < 0 || d > maxLength {
		return p.at(key).errorf("%s must be between 0s and %s", key, span(maxLength))
	}
	return nil
}

// period checks a length of time, which may be left out but cannot be zero.
func (p keyPath) period(key string, d time.Duration) error {
	if p.has(key) && (d <= 0 || d > maxLength) {
		return p.at(key).errorf("%s must be above 0s and at most %s", key, span(maxLength))
	}
	return nil
}

func (p keyPath) atLeast(key string, n, least int) error {
	if p.has(key) && n < least {
		return p.at(key).errorf("%s must be at least %d", key, least)
	}
	return nil
}

func (p keyPath) between(key string, n, least, most int) error {
	if n < least || n > most {
		return p.at(key).errorf("%s must be between %d and %d", key, least, most)
	}
	return nil
}

func ids[T interface{ LogicalID() string }](resources []T) []string {
	all := make([]string, len(resources))
	for i, r := range resources {
		all[i] = r.LogicalID()
	}
	return all
}

func (p keyPath) oneOf(noun, id string, known []string) error {
	if !slices.Contains(known, id) {
		return p.errorf("there is no %s %q%s", noun, id, yamlfile.Hint(id, known))
	}
	return nil
}

func (p keyPath) function(s stack.Stack, id string) error {
	return p.oneOf("function", id, ids(s.Functions))
}

func (p keyPath) queue(s stack.Stack, id string) error { return p.oneOf("queue", id, ids(s.Queues)) }

// resources lists all that a handler can call, or that can hold work.
func resources(s stack.Stack) []string {
	return slices.Concat(ids(s.Tables), ids(s.Queues), ids(s.Topics), ids(s.Buses), ids(s.Buckets), ids(s.Streams), ids(s.Functions))
}

// callee lets a URL, an ARN or a pattern pass, as only the run can tell whether a handler calls it.
func (p keyPath) callee(s stack.Stack, resource string) error {
	if strings.ContainsAny(resource, ":*/") {
		return nil
	}
	return p.oneOf("resource", resource, resources(s))
}

func (p keyPath) alarm(s stack.Stack, id string) error {
	if err := p.oneOf("alarm", id, ids(s.Alarms)); err != nil {
		return err
	}
	if reason := signals.Unsupported(s, s.Alarms[slices.Index(ids(s.Alarms), id)]); reason != "" {
		return p.errorf("the alarm %s cannot be evaluated: %s", id, reason)
	}
	return nil
}
