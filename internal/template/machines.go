package template

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/aftermath/aftermath/internal/yamlfile"
	"github.com/aftermath/aftermath/stack"
)

// stateMachines returns those that the template declares. What cannot be read of one is no error, since it is not run.
func (t *Template) stateMachines() (all []stack.StateMachine) {
	for _, r := range t.resources {
		if r.typ != typeStateMachine || r.absent || r.scope == nil {
			continue
		}
		t.within(&trace{}, func() {
			p := r.props()
			express := p.first("StateMachineType", "Type").Scalar() == "EXPRESS"
			all = append(all, stack.StateMachine{Resource: p.base(), Express: express, Waits: leastWait(p.definition())})
		})
	}
	return all
}

func (p props) definition() (definition *node) {
	if path := p.get("DefinitionUri").Scalar(); path != "" && !strings.Contains(path, "://") {
		definition, _ = yamlfile.Read(filepath.Join(filepath.Dir(p.at.File), path))
		return definition
	}
	if definition = p.first("Definition", "DefinitionString"); definition.Is(yamlfile.String) {
		definition, _ = yamlfile.Parse(".json", []byte(definition.Scalar()))
	}
	return definition
}

// leastWait returns how long the Wait states hold an execution on its quickest way to an end.
func leastWait(definition *node) time.Duration {
	type arrival struct {
		state   string
		seconds int
	}
	states, seen := index(definition.Get("States")), map[string]bool{}
	for queue := []arrival{{state: definition.Get("StartAt").Scalar()}}; len(queue) > 0; queue = queue[1:] {
		slices.SortFunc(queue, func(a, b arrival) int { return cmp.Compare(a.seconds, b.seconds) })
		here, state := queue[0], states[queue[0].state]
		if state == nil { // an end
			if timeout, ok := definition.Get("TimeoutSeconds").Int(); ok {
				here.seconds = min(here.seconds, timeout)
			}
			return time.Duration(here.seconds) * time.Second
		}
		if seen[here.state] {
			continue
		}
		seen[here.state] = true
		const year = 366 * 24 * 60 * 60
		waits, _ := state.Get("Seconds").Int()
		next := []*node{cmp.Or(state.Get("Next"), state.Get("Default"))}
		for _, branch := range slices.Concat(state.Get("Choices").Elements(), state.Get("Catch").Elements()) {
			next = append(next, branch.Get("Next"))
		}
		for _, name := range next {
			queue = append(queue, arrival{name.Scalar(), min(here.seconds+min(max(waits, 0), year), year)})
		}
	}
	return 0
}
