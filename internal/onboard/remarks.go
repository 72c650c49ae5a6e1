package onboard

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/aftermath/aftermath/internal/config"
	"github.com/aftermath/aftermath/stack"
)

// finish writes a plan with all that its reader should know, and checks that `aftermath run` would take it.
func (a *app) finish(p plan, ready []string, left []setAside) draft {
	d := draft{Result: Result{Ready: ready}}
	var told []string
	for _, s := range left {
		// Code that cannot start fails alike at each entrance that leads to it.
		if e := s.last(); s.ran || !e.coveredBy(told) {
			d.Obstacles = appendNew(d.Obstacles, strings.Join(e.consumers, ", ")+": "+strings.TrimSpace(s.obstacle))
			told = append(told, e.consumers...)
		}
	}
	if len(a.untried) > 0 {
		d.Obstacles = append(d.Obstacles, fmt.Sprintf("%s: not tried within %s. For these too, remove the config and run `aftermath init --budget 0`.",
			strings.Join(a.untried, ", "), a.budget))
	}
	if len(p.work) == 0 {
		// A config needs work, and the gate will say again what this lacks.
		i := max(0, slices.IndexFunc(left, func(s setAside) bool { return a.check(s.plan) == nil }))
		if len(left) == 0 {
			return draft{err: errors.New("interrupted")}
		}
		p = left[i].plan
		left = slices.Delete(left, i, i+1)
	}
	d.text = a.write(p, func(w *writer) { a.leftOut(w, p, ready, left) })
	loaded, err := config.Parse(a.dir, []byte(d.text))
	if err != nil {
		return draft{err: err}
	}
	d.text, d.Guesses = d.text+a.hints(p, loaded), a.guesses(p)
	return d
}

func (a *app) check(p plan) error {
	_, err := config.Parse(a.dir, []byte(a.write(p, nil)))
	return err
}

func (a *app) guesses(p plan) (all []string) {
	if a.choice != "" {
		all = append(all, a.choice)
	}
	for _, e := range p.work {
		if len(e.earlier) == 0 {
			all = append(all, fmt.Sprintf("%s: %s The work id is %s.", e.to, e.origin(), e.identified().paths.ID))
			continue
		}
		var files []string
		for _, step := range e.steps() {
			files = append(files, step.from)
		}
		all = append(all, fmt.Sprintf("steps: %s share their %s, and are taken to come in that order.", strings.Join(files, ", "), e.paths.Group))
	}
	for _, id := range slices.Sorted(maps.Keys(p.functions)) {
		all = append(all, id+": "+p.functions[id].why)
	}
	for _, t := range p.tables {
		all = append(all, t.id+": "+t.why)
	}
	for _, s := range p.seeds {
		all = appendNew(all, strings.Join(s.section, ".")+": "+s.why)
	}
	return all
}

// leftOut names the consumers that got no work, and the saved events that were not used.
func (a *app) leftOut(w *writer, p plan, ready []string, left []setAside) {
	covered := slices.Clone(ready)
	var used []string
	for _, e := range p.messages() {
		if used = append(used, e.from); len(ready) == 0 {
			covered = append(covered, e.consumers...)
		}
	}
	for _, s := range left {
		if e := s.last(); !e.coveredBy(covered) {
			reason, _, _ := strings.Cut(strings.TrimSpace(s.obstacle), "\n")
			var entry writer
			entry.entry(0, e.identified())
			w.comment(2, "Not tested, as %.300s\n%s", reason, &entry)
			covered = append(covered, e.consumers...)
		}
	}
	for _, e := range a.entrances {
		if !e.coveredBy(covered) {
			w.comment(2, "Not tested until it has an entry with a sample: the %s %s (%s).", e.noun, e.to, strings.Join(e.consumers, ", "))
			covered = append(covered, e.consumers...)
		}
	}
	var unused []string
	for _, event := range a.events {
		if bad, ok := errors.AsType[*config.Error](event.err); ok && !event.stray {
			w.comment(2, "Could not read %v", &config.Error{File: event.path, Line: bad.Line, Msg: bad.Msg})
		} else if !event.stray && !slices.Contains(used, event.path) {
			unused = append(unused, event.path)
		}
	}
	if len(unused) > 0 {
		w.comment(2, "Saved events that were not used: %s", shortened(unused))
	}
}

// hints shows, commented out, the settings that the plan lacks and this stack is likeliest to need.
func (a *app) hints(p plan, loaded stack.App) string {
	var w writer
	section := func(lines ...string) {
		w.WriteString("\n")
		w.comment(0, "%s", strings.Join(lines, "\n"))
	}
	var roots []string
	for _, e := range p.messages() {
		roots = append(roots, e.to)
	}
	if part, _ := a.Reach(roots...); len(part.Assumptions) > 0 {
		section("The template leaves some values open. Give any that matter under `parameters`:", "  "+strings.Join(part.Assumptions, "\n  "))
	}
	for _, f := range loaded.Stack.Functions {
		if a.lacksCode(f.Code) {
			section(fmt.Sprintf("The code of %s was not found: %s.", f.ID, a.buildStep(f)))
		}
	}
	has := func(name string) bool {
		return slices.ContainsFunc(p.seeds, func(s seed) bool { return s.section[0] == name })
	}
	if tables := loaded.Stack.Tables; len(tables) > 0 && !has("tables") {
		row := tables[0].Key.Partition.Name + ": ..."
		if sort := tables[0].Key.Sort.Name; sort != "" {
			row += ", " + sort + ": ..."
		}
		section("Rows that a handler expects to find:", "tables:", "  "+tables[0].ID+": [{"+row+"}]")
	}
	if !has("stubs") {
		section("Answers to a handler's calls. An HTTP call without one gets 200 and {}.",
			"stubs:", "  - match: POST https://api.example.com/*", "    body: {ok: true}")
	}
	return w.String()
}
