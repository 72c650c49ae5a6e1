package onboard

import (
	"cmp"
	"context"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/aftermath/aftermath/internal/config"
	"github.com/aftermath/aftermath/stack"
)

// maxSteps is as many as a workflow holds.
const maxSteps = 12

// withWorkflow adds the saved events that share an entity as its steps, leaving out each that has no effect after those before it.
func (a *app) withWorkflow(ctx context.Context, base plan) (_ plan, ready []string) {
	var kept trial
	var steps []entry
	for _, step := range a.stepsOfOneEntity() {
		// Sending what an earlier step's handler sends would do that work twice.
		isFed := step.coveredBy(kept.invoked) && !slices.ContainsFunc(steps, func(e entry) bool { return step.coveredBy(e.consumers) })
		if isFed || len(steps) == maxSteps {
			continue
		}
		a.progress("trying the step in " + step.from)
		next := base.withEntry(entry{entrance: step.entrance, candidate: step.candidate})
		if len(steps) > 0 {
			last := step
			last.earlier = steps
			next = kept.withLast(last)
		}
		s := a.searching(ctx, a.guesserFor(step.entrance, 0))
		if t := s.explore(next); t.sound() {
			kept, steps = t, append(slices.Clone(steps), step)
		}
	}
	if len(steps) < 2 {
		return base, nil
	}
	if p, ready, obstacle := a.confirm(ctx, kept); obstacle == "" {
		return p, ready
	}
	return base, nil
}

// stepsOfOneEntity returns the most saved events of unlike kinds that hold one id under one name, in their likeliest order.
func (a *app) stepsOfOneEntity() (steps []entry) {
	byEntity := map[string][]entry{}
	var taken []string
	for _, e := range a.entrances {
		for _, c := range a.savedFor(e) {
			if c.doubtful || slices.Contains(taken, c.from) || unhappyName.MatchString(path.Base(c.from)) {
				continue
			}
			taken = append(taken, c.from)
			for _, paths := range config.ProposeSteps(c.sample) {
				step := entry{entrance: e, candidate: c, paths: paths}
				entity := strings.Join(config.Words(nameAt(strings.Split(paths.Group, "."))), " ") + "=" + step.valueAt(paths.Group)
				if !slices.ContainsFunc(byEntity[entity], func(other entry) bool { return other.kind() == step.kind() }) {
					byEntity[entity] = append(byEntity[entity], step)
				}
			}
		}
	}
	// An order's id makes a closer entity than its customer's.
	closeness := func(steps []entry) int {
		if len(steps) > 0 && slices.Contains(config.OperationIDs(steps[0].sample), steps[0].paths.Group) {
			return 2*len(steps) + 1
		}
		return 2 * len(steps)
	}
	for _, entity := range slices.Sorted(maps.Keys(byEntity)) {
		if found := inOrder(byEntity[entity]); len(found) > 1 && closeness(found) > closeness(steps) {
			steps = found
		}
	}
	return steps
}

// kind is where an event goes, and what it calls itself.
func (e entry) kind() string {
	kind := []string{e.to, encode(e.attributes)}
	for _, path := range config.Paths(e.sample) {
		if _, last := wordsAt(strings.Split(path, ".")); slices.Contains(kindWords, last) || strings.HasSuffix(strings.ToLower(path), "eventname") {
			kind = append(kind, e.valueAt(path))
		}
	}
	return strings.Join(kind, " ")
}

// stages holds the starts of the words for what happens to an entity, from first to last. Others happen in between.
var stages = [][]string{
	{"creat", "new", "open", "plac", "regist", "request", "submit", "start", "draft", "pending", "insert"},
	nil,
	{"ship", "dispatch"},
	{"cancel", "reject", "declin", "fail", "expir", "complet", "deliver", "clos", "finish"},
	{"refund", "delet", "remov"},
}

const (
	inBetween = 1
	// ending is the stage whose events are alternatives to each other.
	ending = 3
)

func (e entry) stage() int {
	for _, clue := range []string{strings.TrimPrefix(e.kind(), e.to), path.Base(e.from), e.to} {
		for _, word := range slices.Backward(config.Words(clue)) {
			starts := func(stem string) bool { return strings.HasPrefix(word, stem) }
			if i := slices.IndexFunc(stages, func(stems []string) bool { return slices.ContainsFunc(stems, starts) }); i >= 0 {
				return i
			}
		}
	}
	return inBetween
}

// moment returns when an event says that it happened, or "".
func (e entry) moment() (latest string) {
	for _, path := range config.Paths(e.sample) {
		if value := e.valueAt(path); isDate(value) && happened.MatchString(nameAt(strings.Split(path, "."))) {
			latest = max(latest, value)
		}
	}
	return latest
}

var happened = regexp.MustCompile(`(?i)^(event_?)?(at|time|timestamp)$|(ed|sent|paid)_?at$`)

// inOrder goes by the events' own moments if those tell them all apart, and otherwise by their kinds and their files' names.
func inOrder(steps []entry) []entry {
	moments := map[string]bool{"": true}
	for _, step := range steps {
		moments[step.moment()] = true
	}
	if len(moments) > len(steps) {
		return slices.SortedFunc(slices.Values(steps), func(a, b entry) int { return cmp.Compare(a.moment(), b.moment()) })
	}
	steps = slices.SortedFunc(slices.Values(steps), func(a, b entry) int { return cmp.Or(a.stage()-b.stage(), cmp.Compare(a.from, b.from)) })
	return slices.CompactFunc(steps, func(a, b entry) bool { return a.stage() == ending && b.stage() == ending })
}

// steps returns those of a workflow, or the entry alone.
func (e entry) steps() []entry {
	last := e
	last.earlier = nil
	return append(slices.Clone(e.earlier), last)
}

// items returns what a trial sends, with the sample's own values.
func (e entry) items() (items []stack.Item) {
	if len(e.earlier) == 0 {
		return []stack.Item{{ID: e.valueAt(e.paths.ID), To: e.to}}
	}
	for i := range e.steps() {
		items = append(items, stack.Item{Group: e.valueAt(e.paths.Group), Step: i + 1})
	}
	return items
}
