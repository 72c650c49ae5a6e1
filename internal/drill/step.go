package drill

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/aftermath/aftermath/stack"
)

// action is what a step does.
type action interface {
	// String words it as an order: "purge Orders".
	fmt.Stringer
	// check is given the action's own place in the file.
	check(keyPath, stack.App) error
	// plan says where work will land, and what would bring it back.
	plan(*planner)
	// do returns a refusal when AWS would have turned it down.
	do(context.Context, *Game) error
}

const actionKeys = "setConcurrency, restoreConcurrency, updateMapping, setDeadLetter, purge, endFaults, moveTask, redrive, replay or note"

// actions returns those that the step sets, by their keys.
func (s runbookStep) actions() map[string]action {
	all := map[string]action{}
	add := func(key string, a action, set bool) {
		if set {
			all[key] = a
		}
	}
	add("setConcurrency", s.SetConcurrency, s.SetConcurrency != nil)
	add("restoreConcurrency", s.RestoreConcurrency, s.RestoreConcurrency != "")
	add("updateMapping", s.UpdateMapping, s.UpdateMapping != nil)
	add("setDeadLetter", s.SetDeadLetter, s.SetDeadLetter != nil)
	add("purge", s.Purge, s.Purge != "")
	add("endFaults", s.EndFaults, bool(s.EndFaults))
	add("moveTask", s.MoveTask, s.MoveTask != "")
	add("redrive", s.Redrive, len(s.Redrive) > 0)
	add("replay", s.Replay, s.Replay != nil)
	add("note", s.Note, s.Note != "")
	return all
}

// action returns the one action of a step that has been checked.
func (s runbookStep) action() (key string, a action) {
	for key, a = range s.actions() {
		break
	}
	return key, a
}

func (s runbookStep) who() string { return cmp.Or(s.By, "the runbook") }

// when words the step's trigger.
func (s runbookStep) when() string {
	switch {
	case s.At != nil:
		return span(*s.At)
	case s.OnAlarm != "" && s.After > 0:
		return span(s.After) + " after " + s.OnAlarm
	case s.OnAlarm != "":
		return "on " + s.OnAlarm
	case s.After > 0:
		return span(s.After) + " later"
	}
	return "then"
}

func (d *Drill) readSteps(top keyPath) error {
	var latest time.Duration
	for _, list := range []struct {
		key   string
		steps []runbookStep
	}{{"containment", d.Containment}, {"recovery", d.Recovery}} {
		for i, s := range list.steps {
			p := top.entry(list.key, i)
			if err := s.check(p, d.app); err != nil {
				return err
			}
			if s.At != nil {
				if *s.At < latest {
					return p.at("at").errorf("steps are taken in order, and this one at %s follows one at %s", span(*s.At), span(latest))
				}
				latest = *s.At
			}
			d.steps = append(d.steps, s)
		}
	}
	return nil
}

func (s runbookStep) check(p keyPath, app stack.App) error {
	if n := len(s.actions()); n != 1 {
		return p.errorf("a step does one thing, and this does %d: give it one of %s", n, actionKeys)
	}
	if s.At != nil && (p.has("onAlarm") || p.has("after")) {
		return p.at("at").errorf("at cannot go with onAlarm or after")
	}
	err := cmp.Or(p.moment("at", *cmp.Or(s.At, new(time.Duration))), p.moment("after", s.After))
	if err == nil && p.has("onAlarm") {
		err = p.at("onAlarm").alarm(app.Stack, s.OnAlarm)
	}
	key, a := s.action()
	return cmp.Or(err, a.check(p.at(key), app))
}

// span writes a duration as people do: 1h30m, 20m, 45s.
func span(d time.Duration) string {
	text := d.Round(time.Second).String()
	if strings.HasSuffix(text, "m0s") {
		text = strings.TrimSuffix(text, "0s")
	}
	if strings.HasSuffix(text, "h0m") {
		text = strings.TrimSuffix(text, "0m")
	}
	return text
}
