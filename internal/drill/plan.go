package drill

import (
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
	// The present entry acts from now to until. For a step that waits for an alarm, now is the soonest.
	now, until time.Duration
	// faultsEnd is when the last of the faults so far ends, and denials are those that deny a destination.
	faultsEnd time.Duration
	denials   []injection
}

// WritePlan says where work will land under each fault and step, and what would bring it back.
func (d *Drill) WritePlan(w io.Writer) error {
	p := &planner{stack: d.app.Stack, reached: map[string]bool{}, left: map[string]string{}}
	p.stack.Queues = slices.Clone(p.stack.Queues)
	deniesNothing := func(f injection) bool { return f.Behaviour().While != faults.CaptureDenied }
	p.denials = slices.DeleteFunc(slices.Clone(d.injections), deniesNothing)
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
			p.now, p.until = waiting[0].at, waiting[0].end()
			p.faultsEnd = max(p.faultsEnd, p.until)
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
		p.now, p.until = at, never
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
	// Before any fault only malformed work fails, and that belongs in quarantine.
	if !strings.HasPrefix(what, heldIn) || p.faultsEnd > 0 || p.anySwitchedOff() {
		p.left[what] = remedy
	}
	p.say("Back by: %s.", remedy)
}

func (p *planner) anySwitchedOff() bool {
	return slices.ContainsFunc(p.stack.Functions, func(f stack.Function) bool { return p.left[functionOff+f.ID] != "" })
}

// bringBack counts work as brought back, unless it may fail again at once.
func (p *planner) bringBack(what string) {
	if p.now < p.faultsEnd || p.anySwitchedOff() {
		p.say("This may come too soon: a fault or zero concurrency could still turn the work away.")
		return
	}
	p.collect(what)
}

func (p *planner) collect(what string) { delete(p.left, what) }

func (p *planner) traffic(t traffic) {
	p.now, p.until = t.At, t.At+t.For
	what := draw.Count(int(t.count()), "item") + " to " + t.To
	if t.Burst > 0 {
		p.entry(span(t.At), what+", at once")
	} else {
		p.entry(span(t.At), fmt.Sprintf("%s, %g a minute for %s", what, t.PerMinute, span(t.For)))
	}
	if t.MalformedEvery > 0 {
		p.say("One in %d is malformed.", t.MalformedEvery)
		p.eachConsumer("", p.failure)
	}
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
