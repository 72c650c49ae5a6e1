package onboard

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/aftermath/aftermath/internal/config"
	"github.com/aftermath/aftermath/internal/engine"
	"github.com/aftermath/aftermath/internal/readers"
	"github.com/aftermath/aftermath/internal/template"
	"github.com/aftermath/aftermath/stack"
)

// maxEntries is as many as a config holds.
const maxEntries = 100

// app is a project with one of its templates.
type app struct {
	*project
	*template.Template
	// templateKey is what the config must say for templateName, which is nothing for the usual one.
	templateName, templateKey string
	// choice says why this template and this deployment of it were taken, if there are others.
	choice string
	// stack is the template's outline, with the sources that were found for its functions.
	stack     stack.Stack
	entrances []entrance
	events    []savedEvent
	sources   map[string]*source

	engine   *engine.Engine
	progress func(string)
	budget   time.Duration
	// hasRivals is set if another template is tried when this one has no consumer ready.
	hasRivals bool
	// untried are the consumers that the budget did not reach.
	untried []string
}

// draft is a config for one template, or why there can be none.
type draft struct {
	Result
	text string
	err  error
}

// setAside is an entry that does not give a verdict yet.
type setAside struct {
	plan
	obstacle string
	// ran is set if its handlers got as far as a sample.
	ran bool
}

func (p *project) draftFor(ctx context.Context, name string, alternatives []string, o Options) draft {
	a, err := p.open(name, alternatives, o)
	if err != nil {
		return draft{err: err}
	}
	base := a.locateCode(plan{tables: a.importedTables()})
	if a.engine == nil {
		return a.finish(a.withoutRunning(base), nil, nil)
	}
	found, ready, left := a.byRunning(ctx, base)
	if len(ready) == 0 && !slices.ContainsFunc(left, func(s setAside) bool { return s.ran }) {
		// Nothing was learnt, as when there is no interpreter, so no consumer is held back.
		found = a.withoutRunning(base)
	}
	return a.finish(found, ready, left)
}

func (p *project) open(name string, alternatives []string, o Options) (*app, error) {
	t := p.template(name)
	if t.err != nil {
		return nil, t.err
	}
	a := &app{
		project: p, Template: t.Template, templateName: name, templateKey: name,
		choice: strings.TrimSpace(choiceRemark(name, alternatives) + " " + t.why),
		stack:  t.Outline(), entrances: entrances(t.Template), events: p.savedEvents(),
		sources: map[string]*source{}, engine: o.Engine, progress: o.Progress, budget: o.Budget,
	}
	a.hasRivals = slices.Index(alternatives, name) < min(len(alternatives), maxTemplates)-1
	if o.Template == "" {
		a.choice = strings.TrimSpace(a.choice + " " + p.unsynthesized())
	}
	if a.progress == nil {
		a.progress = func(string) {}
	}
	if usual, err := readers.Find(p.dir); err == nil && p.name(usual) == name && o.Template == "" {
		a.templateKey = ""
	}
	return a, a.checkEntrances()
}

func (a *app) checkEntrances() error {
	// A slip in the template may be why no source was found.
	unplaced, err := a.Reach()
	if err != nil && (len(a.entrances) == 0 || a.entrances[0].noun == "function") {
		return err
	}
	if len(a.entrances) == 0 {
		const none = "the template has no function that a queue, topic, bus, stream or asynchronous invocation feeds"
		return &config.Error{File: a.dir, Msg: strings.Join(append([]string{none}, unplaced.Edges...), "; ")}
	}
	return nil
}

// locateCode finds the sources of the functions that work can reach and whose code is not where the template says.
func (a *app) locateCode(p plan) plan {
	var roots []string
	for _, e := range a.entrances {
		roots = append(roots, e.to)
	}
	reached, _ := a.Reach(roots...) // an entry's own error is told when it is tried
	for i, f := range a.stack.Functions {
		if reached.Stack.Function(f.ID) == nil || !a.lacksCode(f.Code) {
			continue
		}
		if l, ok := a.findSources(f, len(a.stack.Functions) == 1); ok {
			a.stack.Functions[i].Code = l.apply(a.project, f.Code)
			settings := object("code", optional(l.code), "handler", optional(l.handler), "runtime", optional(l.runtime), "package", optional(l.goPackage))
			p = p.withSetting(f.ID, settings, fmt.Sprintf("The template does not lead to its sources. They are taken to be %s.", l.file))
		}
	}
	return p
}

func (a *app) guesserFor(e entrance, serial int) guesser {
	part, _ := a.Reach(e.to)
	// What comes later may read the same message, and needs rows of its own.
	return guesser{source: a.sourceOf(appendNew(slices.Clone(e.consumers), ids(part.Stack.Functions)...)), serial: 100*serial + 1, stack: a.stack}
}

// withoutRunning gives each consumer the likeliest sample that there is evidence for. With none at all, it writes one placeholder.
func (a *app) withoutRunning(p plan) plan {
	var all []entry
	for i, e := range a.entrances {
		all = append(all, entry{entrance: e, candidate: likeliest(a.candidates(e, a.guesserFor(e, i)))})
	}
	var covered []string
	for _, e := range all {
		if e.evidence != "" && !e.coveredBy(covered) && len(p.work) < maxEntries {
			p, covered = p.withEntry(a.withPaths(trial{plan: p.only(e)})), append(covered, e.consumers...)
		}
	}
	if len(p.work) == 0 {
		return p.withEntry(all[0])
	}
	return p
}

// byRunning works on each entrance in turn, until all its consumers have an effect or a try brings no more of them to one.
func (a *app) byRunning(ctx context.Context, p plan) (_ plan, ready []string, left []setAside) {
	start := time.Now()
	p, ready = a.withWorkflow(ctx, p)
	for pending, serial := a.upstreamFirst(), 0; len(pending) > 0 && len(p.work) < maxEntries; pending, serial = pending[1:], serial+1 {
		e := pending[0].without(ready)
		if len(e.consumers) == 0 || ctx.Err() != nil {
			continue
		}
		// With no consumer ready it goes on, unless another template may do better.
		if (len(ready) > 0 || a.hasRivals && len(left) > 0) && a.budget > 0 && time.Since(start) > a.budget {
			a.untried = appendNew(a.untried, e.consumers...)
			continue
		}
		switch next, gained := a.workFor(ctx, p, e, serial); {
		case next.obstacle != "":
			left = append(left, next)
		case shared(gained, e.consumers) > 0:
			p, ready, pending = next.plan, appendNew(ready, gained...), append(pending, e)
		default:
			// A destination may have an effect where the consumer has none.
			if shared(gained, ready) < len(gained) {
				p, ready = next.plan, appendNew(ready, gained...)
			}
			next.obstacle = "it changes nothing with any sample that was tried, so the gate cannot test it." + a.whereToLook(e)
			left = append(left, next)
		}
	}
	return p, ready, slices.DeleteFunc(left, func(s setAside) bool { return s.last().coveredBy(ready) })
}

// workFor adds the best entry for an entrance to a plan. With no obstacle, ready are the functions that it gives an effect.
func (a *app) workFor(ctx context.Context, p plan, e entrance, serial int) (_ setAside, ready []string) {
	t := a.bestSample(ctx, p, e, serial)
	for next, found := a.withModule(p, t); found; next, found = a.withModule(p, t) {
		p, t = next, a.bestSample(ctx, next, e, serial)
	}
	t.plan = t.withLast(a.withPaths(t))
	if t.ignoresItsEvent() {
		const why = "nothing of its event shows in its calls, as with a scheduled job. Each item would do the same work again, and look like " +
			"a duplicate. If it does take work, give it a real message as its `sample`."
		return setAside{t.plan, why, true}, nil
	}
	next, ready, obstacle := a.confirm(ctx, t)
	if obstacle == "" {
		obstacle = a.clash(ctx, p, next)
	} else if len(t.invoked) > 0 && !t.failed && len(t.effects) == 0 {
		obstacle += a.whereToLook(e)
	}
	if obstacle != "" {
		obstacle = a.withBuildStep(e, obstacle+a.packageToAdd(t))
	}
	return setAside{next, obstacle, !t.hopeless()}, ready
}

// whereToLook is for consumers that ran well and changed nothing.
func (a *app) whereToLook(e entrance) (lines string) {
	for _, id := range e.consumers {
		code := a.stack.Function(id).Code
		for _, file := range a.firstFiles(code) {
			ts := a.tokens(file)
			if i := slices.IndexFunc(ts, func(t token) bool { return t.is(strings.TrimPrefix(path.Ext(code.Handler), "."), "Start") }); i >= 0 {
				lines += fmt.Sprintf("\nThe handler is at %s:%d. If it only logs, there is nothing to test. "+
					"If not, give %s a `sample` that takes it to a write.", file, ts[i].line, e.to)
			}
		}
	}
	return lines
}

// upstreamFirst puts an entrance after those whose consumers send to it, since what they really send is the best sample.
func (a *app) upstreamFirst() []entrance {
	feeders := map[string]int{}
	for _, e := range a.entrances {
		part, _ := a.Reach(e.to)
		for _, other := range a.entrances {
			if other.to != e.to && other.coveredBy(ids(part.Stack.Functions)) {
				feeders[other.to]++
			}
		}
	}
	return slices.SortedStableFunc(slices.Values(a.entrances), func(a, b entrance) int { return feeders[a.to] - feeders[b.to] })
}

// clash says if the seeds for a new entry keep an earlier one from its effects, as a row that it must be the first to write.
func (a *app) clash(ctx context.Context, before, after plan) string {
	if len(after.seeds) == len(before.seeds) {
		return ""
	}
	for _, e := range before.work {
		if a.try(ctx, after.only(e), false).compare(a.try(ctx, before.only(e), false)) < 0 {
			return "what it needs to find gets in the way of the work for " + e.to + ": give their samples different ids"
		}
	}
	return ""
}

func (a *app) withBuildStep(e entrance, obstacle string) string {
	for _, id := range e.consumers {
		if f := a.stack.Function(id); a.lacksCode(f.Code) {
			return fmt.Sprintf("the code of %s was not found: %s", id, a.buildStep(*f))
		}
	}
	return obstacle
}
