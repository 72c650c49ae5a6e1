package drill

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/aftermath/aftermath/faults"
	"github.com/aftermath/aftermath/internal/draw"
	"github.com/aftermath/aftermath/stack"
)

// What a fault or a step can leave behind. Those that end in a space take a logical id.
const (
	heldIn      = "work in "
	mappingOff  = "the disabled mapping of "
	functionOff = "zero concurrency on "
	lostWork    = "work that only an archive holds"
	faultsOn    = "a fault with no end"
)

// planner follows the script on a copy of the stack, and runs nothing.
type planner struct {
	stack stack.Stack
	// reached holds what the traffic can come to.
	reached map[string]bool
	out     strings.Builder
	// said holds the lines of the present entry, and left what no step has yet undone, with its remedy.
	said []string
	left map[string]string
}

// WritePlan says where work will land under each fault and step, and what would bring it back.
func (d *Drill) WritePlan(w io.Writer) error {
	p := &planner{stack: d.app.Stack, reached: map[string]bool{}, left: map[string]string{}}
	p.stack.Queues = slices.Clone(p.stack.Queues)
	p.line("%s: a plan. Nothing has been run.", d.Name)
	p.line("Hypothesis: %s", d.Hypothesis)

	p.heading("Traffic")
	for _, t := range d.Traffic {
		p.reach(t.To)
	}
	for _, t := range d.Traffic {
		p.traffic(t)
	}
	p.heading("Faults and steps")
	d.planScript(p)
	p.heading("The drill stops, rolls back and fails when")
	for _, limit := range d.StopWhen.describe() {
		p.line("  %s", limit)
	}
	p.heading("The incident closes when")
	for _, criterion := range d.Close.describe() {
		p.line("  %s", criterion)
	}
	if len(p.left) > 0 {
		p.heading("No later step deals with")
		for _, what := range slices.Sorted(maps.Keys(p.left)) {
			p.line("  %s. That takes %s.", what, p.left[what])
		}
	}
	_, err := io.WriteString(w, p.out.String())
	return err
}

// planScript puts a step that waits for an alarm after the first fault, which is the soonest it can come.
func (d *Drill) planScript(p *planner) {
	waiting := d.injections
	faultsUntil := func(at time.Duration) {
		for ; len(waiting) > 0 && waiting[0].at <= at; waiting = waiting[1:] {
			p.entry(span(waiting[0].at), "fault: "+describe(waiting[0].Fault))
			p.fault(waiting[0].Fault)
		}
	}
	var at time.Duration
	for _, s := range d.steps {
		if s.At != nil {
			at = max(at, *s.At)
		} else if s.OnAlarm != "" && len(d.injections) > 0 {
			at = max(at, d.injections[0].at)
		}
		at += s.After
		faultsUntil(at)
		_, a := s.action()
		p.entry(s.when(), s.who()+": "+a.String())
		a.plan(p)
	}
	faultsUntil(maxLength)
}

func (p *planner) line(format string, args ...any) {
	p.out.WriteString(draw.Plain(fmt.Sprintf(format, args...)) + "\n")
}

func (p *planner) heading(text string) { p.out.WriteString("\n" + text + "\n") }

func (p *planner) entry(when, what string) {
	p.said = nil
	p.line("  [%s] %s", when, what)
}

func (p *planner) say(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !slices.Contains(p.said, text) {
		p.said = append(p.said, text)
		p.line("      %s", text)
	}
}

func (p *planner) strand(what, remedy string) {
	p.left[what] = remedy
	p.say("Back by: %s.", remedy)
}

func (p *planner) collect(what string) { delete(p.left, what) }

// lose words work that goes nowhere.
func (p *planner) lose(how string) {
	archives := slices.DeleteFunc(slices.Clone(p.stack.Archives), func(a stack.Archive) bool { return !p.reached[a.Bus] })
	if len(archives) == 0 {
		p.say("%s, and is LOST: nothing brings it back.", how)
		return
	}
	p.say("%s, and is LOST unless it came through an archive's bus.", how)
	p.strand(lostWork, "a replay of "+strings.Join(ids(archives), " or "))
}

// reach follows the routes of the template. A handler may send to any queue, topic, bus or function
// that its environment names.
func (p *planner) reach(id string) {
	if id == "" || p.reached[id] {
		return
	}
	p.reached[id] = true
	for _, m := range p.stack.Mappings {
		if m.Queue == id {
			p.reach(m.Function)
		}
	}
	if t := p.stack.Topic(id); t != nil {
		for _, s := range t.Subscriptions {
			p.reach(s.To)
		}
	}
	for _, r := range p.stack.Rules {
		for _, t := range r.Targets {
			if r.Bus == id {
				p.reach(t.To)
			}
		}
	}
	if f := p.stack.Function(id); f != nil {
		p.reach(f.Async.OnSuccess.To)
		for _, r := range named(p.stack) {
			if slices.ContainsFunc(slices.Collect(maps.Values(f.Env)), func(v string) bool { return v[strings.LastIndexAny(v, "/:")+1:] == r.Name }) {
				p.reach(r.ID)
			}
		}
	}
}

func named(s stack.Stack) (all []stack.Resource) {
	for _, q := range s.Queues {
		all = append(all, q.Resource)
	}
	for _, t := range s.Topics {
		all = append(all, t.Resource)
	}
	for _, b := range s.Buses {
		all = append(all, b.Resource)
	}
	for _, f := range s.Functions {
		all = append(all, f.Resource)
	}
	return all
}

func (p *planner) traffic(t traffic) {
	what := draw.Count(int(t.count()), "item") + " to " + t.To
	if t.Burst > 0 {
		p.entry(span(t.At), what+", at once")
	} else {
		p.entry(span(t.At), fmt.Sprintf("%s, %g a minute for %s", what, t.PerMinute, span(t.For)))
	}
	if t.MalformedEvery > 0 {
		p.say("One in %d is malformed.", t.MalformedEvery)
		// Malformed work belongs in quarantine, so no step needs to bring it back.
		left := maps.Clone(p.left)
		p.eachConsumer("", p.failure)
		p.left = left
	}
}

// eachConsumer visits one function, or all that the traffic reaches.
func (p *planner) eachConsumer(only string, visit func(*stack.Function)) {
	for i, f := range p.stack.Functions {
		if f.ID == only || only == "" && p.reached[f.ID] && !f.External {
			visit(&p.stack.Functions[i])
		}
	}
}

func (p *planner) fault(f faults.Fault) {
	switch b := f.Behaviour(); {
	case b.While == faults.NoConcurrency:
		p.eachConsumer(f.Function, p.switchedOff)
	case b.While == faults.CaptureDenied:
		p.eachConsumer(f.Function, func(fn *stack.Function) {
			if places := captures(fn); len(places) > 0 {
				p.lose(fmt.Sprintf("An event that %s gives up on is refused by %s (ASYNC-15)", fn.ID, strings.Join(places, " and ")))
			} else {
				p.say("%s has no DLQ or on-failure destination to deny.", fn.ID)
			}
		})
	case b.While == faults.NewestFirst:
		p.say("Work lands where it did, newest first. A FIFO queue keeps its order.")
	case b.OnDelivery != nil && b.OnDelivery(f) != faults.InvokeThrottled:
		p.say("Work lands where it did. The handler must keep a second delivery from having a second effect.")
	default:
		p.eachConsumer(f.Function, p.failure)
	}
	if f.Period == 0 && f.Limit == 0 && len(f.Items) == 0 {
		p.left[faultsOn] = "an endFaults step, or for on the fault"
	}
}

// sources returns the queues that feed a function, and whether it is invoked asynchronously too.
func (p *planner) sources(f *stack.Function) (queues []*stack.Queue, async bool) {
	for _, m := range p.stack.Mappings {
		if m.Function == f.ID {
			queues = append(queues, p.stack.Queue(m.Queue))
		}
	}
	async = len(queues) == 0 || f.InvokedAsync
	for _, r := range p.stack.Rules {
		async = async || slices.ContainsFunc(r.Targets, func(t stack.Target) bool { return t.To == f.ID })
	}
	for _, t := range p.stack.Topics {
		async = async || slices.ContainsFunc(t.Subscriptions, func(s stack.Subscription) bool { return s.To == f.ID })
	}
	return queues, async
}

func (p *planner) failure(f *stack.Function) {
	queues, async := p.sources(f)
	for _, q := range queues {
		p.queueFailure(q, "A message that "+f.ID+" fails")
	}
	if async {
		p.abandoned(f, fmt.Sprintf("An event that %s fails is tried %s", f.ID, draw.Count(f.Async.Retries+1, "time")))
	}
}

func (p *planner) queueFailure(q *stack.Queue, subject string) {
	if q.FIFO {
		p.say("The rest of a failing message's group waits behind it in %s.", q.ID)
	}
	if q.DeadLetter == "" {
		p.say("%s returns to %s every %s, until retention deletes it after %s. Then it is LOST (SQS-16).", subject, q.ID, span(q.Visibility), span(q.Retention))
		p.say("Back by: a fix before then, or setDeadLetter to keep it.")
		return
	}
	p.say("%s returns to %s every %s, and after %s lands in %s.", subject, q.ID, span(q.Visibility), draw.Count(q.MaxReceiveCount, "receive"), q.DeadLetter)
	p.strand(heldIn+q.DeadLetter, "a moveTask on "+q.DeadLetter+", or a redrive")
}

// captures lists the places that take a function's failed events.
func captures(f *stack.Function) (places []string) {
	for _, to := range []stack.Destination{f.Async.OnFailure, f.Async.DeadLetter} {
		if to.To != "" && !to.Denied {
			places = append(places, to.To)
		}
	}
	return places
}

func (p *planner) abandoned(f *stack.Function, how string) {
	places := captures(f)
	if len(places) == 0 {
		p.lose(how + ", finds no DLQ or on-failure destination that takes it")
		return
	}
	p.say("%s, and lands in %s.", how, strings.Join(places, " and "))
	for _, place := range places {
		p.strand(heldIn+place, "a redrive of "+place)
	}
}

func (p *planner) switchedOff(f *stack.Function) {
	queues, async := p.sources(f)
	for _, q := range queues {
		p.say("Lambda may go on polling %s, and each throttled receive counts (CONC-5). Disabling the mapping is safer.", q.ID)
		p.queueFailure(q, "A throttled message")
	}
	if async {
		p.abandoned(f, "Each new event for "+f.ID+" gets no try at all (CONC-3)")
	}
}

func (p *planner) reserve(function string, reserved *int) {
	f := p.stack.Function(function)
	switch {
	case reserved != nil && *reserved == 0:
		p.switchedOff(f)
		p.left[functionOff+function] = "restoreConcurrency"
		return
	case reserved != nil:
		p.say("%s runs at most %d at once. Beyond that an event waits, and a queue's message uses up a receive (ASYNC-5, ESM-22).", function, *reserved)
	default:
		p.say("New work reaches %s.", function)
	}
	if places := captures(f); p.left[functionOff+function] != "" {
		p.say("What has landed in %s does not come back by itself (CONC-3).", cmp.Or(strings.Join(places, " or "), "a dead-letter queue"))
	}
	p.collect(functionOff + function)
}

func (l limits) describe() (lines []string) {
	if l.BacklogAge > 0 {
		lines = append(lines, "pending work is older than "+span(l.BacklogAge))
	}
	if l.DeadLetters != nil {
		lines = append(lines, "there are more than "+draw.Count(*l.DeadLetters, "dead letter"))
	}
	for _, resource := range slices.Sorted(maps.Keys(l.Pressure)) {
		lines = append(lines, fmt.Sprintf("%s gets more than %s in a minute", resource, draw.Count(l.Pressure[resource], "call")))
	}
	for _, alarm := range l.Alarms {
		lines = append(lines, alarm+" fires")
	}
	if lines == nil {
		return []string{"(the drill has no stop condition)"}
	}
	return lines
}

func (c criteria) describe() []string {
	lines := []string{"by " + span(c.By) + ", nothing is pending or lost, and every effect is there once"}
	if c.Quarantined > 0 {
		lines = append(lines, "quarantine holds at most "+draw.Count(c.Quarantined, "well-formed item"))
	} else {
		lines = append(lines, "quarantine holds only malformed items")
	}
	if c.Repeated != nil {
		lines = append(lines, "at most "+draw.Count(*c.Repeated, "item")+" had to be delivered again")
	}
	if c.DetectWithin > 0 {
		lines = append(lines, "an alarm fired within "+span(c.DetectWithin))
	}
	if c.RecoverWithin > 0 {
		lines = append(lines, "the work recovered within "+span(c.RecoverWithin))
	}
	return append(lines, "no fault is in force, and no consumer is left switched off", "all that stays so for "+span(c.StableFor))
}
