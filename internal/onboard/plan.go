package onboard

import (
	"maps"
	"slices"
	"strings"

	"github.com/aftermath/aftermath/internal/config"
	"github.com/aftermath/aftermath/stack"
)

// plan is a config in the making. Its methods return changed copies, so that a try costs nothing to take back.
type plan struct {
	work   []entry
	seeds  []seed
	tables []outsideTable
	// functions holds the settings of each function, and why it has them.
	functions map[string]setting
	// invented are the values of the last entry, and of its seeds, that are mere guesses, the latest last.
	invented []guess
	// omitted are the members that the handlers ask for, and are better off without.
	omitted []slot
}

type setting struct {
	value *node
	why   string
}

// entry is one of the config's work.
type entry struct {
	entrance
	candidate
	// paths holds the id, group, version, amount and unique fields. While ID is "", the sample gets one of ours.
	paths stack.Work
	// watched lists the fields that were added because the handler asked for them.
	watched []string
	// earlier makes it the last step of a workflow.
	earlier []entry
}

// seed is something that a handler expects to find: a row, an object, or a service's answer.
type seed struct {
	// section is the path of its list in the config.
	section []string
	// identity tells it from every other.
	identity string
	// value is what the handler reads, and wrap makes the list's entry of that.
	value *node
	wrap  func(value *node) *node
	why   string
}

// slot is a value of a plan that init may invent, in the last entry's sample or attributes, or in a seed.
type slot struct {
	// document is inSample, inAttributes or a seed's index.
	document int
	path     []string
}

type guess struct {
	slot
	// blind is set if no use of the value has been seen, as when the handler failed before it got that far.
	blind bool
}

const (
	inSample     = -1
	inAttributes = -2
)

func (at slot) and(step string) slot { return slot{at.document, extended(at.path, step)} }

func (at slot) equal(other slot) bool {
	return at.document == other.document && slices.Equal(at.path, other.path)
}

// last is the entry that is being worked on.
func (p plan) last() entry { return p.work[len(p.work)-1] }

// messages returns the entries, with each workflow's steps in its place.
func (p plan) messages() (all []entry) {
	for _, e := range p.work {
		all = append(all, e.steps()...)
	}
	return all
}

func (p plan) withLast(e entry) plan {
	p.work = append(slices.Clone(p.work[:len(p.work)-1]), e)
	return p
}

func (p plan) withEntry(e entry) plan {
	p.work, p.invented, p.omitted = append(slices.Clone(p.work), e), nil, nil
	return p
}

func (p plan) inventing(g guess) plan {
	p.invented = append(slices.DeleteFunc(slices.Clone(p.invented), func(known guess) bool { return known.equal(g.slot) }), g)
	return p
}

// inventingAll takes each value in or below a slot for a guess.
func (p plan) inventingAll(at slot) plan {
	for _, path := range leaves(p.get(at)) {
		p = p.inventing(guess{slot: slot{at.document, slices.Concat(at.path, path)}})
	}
	return p
}

func (p plan) omitting(at slot) plan {
	p.omitted = append(slices.Clone(p.omitted), at)
	return p
}

// only keeps one entry, to try it alone.
func (p plan) only(e entry) plan {
	p.work = []entry{e}
	return p
}

func (p plan) withSeed(s seed) plan {
	p.seeds = append(slices.Clone(p.seeds), s)
	return p
}

func (p plan) hasSeed(identity string) bool {
	return slices.ContainsFunc(p.seeds, func(s seed) bool { return s.identity == identity })
}

func (p plan) withTable(t outsideTable) plan {
	p.tables = append(slices.Clone(p.tables), t)
	return p
}

func (p plan) withSetting(function string, value *node, why string) plan {
	known := p.functions[function]
	if p.functions = maps.Clone(p.functions); p.functions == nil {
		p.functions = map[string]setting{}
	}
	p.functions[function] = setting{overlaid(known.value, value), strings.TrimSpace(known.why + " " + why)}
	return p
}

func (p plan) get(at slot) *node {
	switch at.document {
	case inSample:
		return p.last().sample.Get(at.path...)
	case inAttributes:
		return p.last().attributes.Get(at.path...)
	}
	return p.seeds[at.document].value.Get(at.path...)
}

// set takes the value out if it is nil.
func (p plan) set(at slot, value *node) plan {
	switch e := p.last(); at.document {
	case inSample:
		e.sample, e.file, e.guessed = with(e.sample, at.path, value), "", true
		return p.withLast(e)
	case inAttributes:
		e.attributes = with(e.attributes, at.path, value)
		return p.withLast(e)
	}
	p.seeds = slices.Clone(p.seeds)
	p.seeds[at.document].value = with(p.seeds[at.document].value, at.path, value)
	return p
}

// ownID is the field that a sample gets if none of its own names the operation.
const ownID = "id"

// identified returns the entry as a config can hold it, which needs a work id.
func (e entry) identified() entry {
	if len(e.earlier) > 0 {
		return e
	}
	if e.paths.ID == "" {
		e.paths.ID = config.Propose(sealed(e.sample), "", false).ID
	}
	if e.paths.ID == "" {
		at := append(e.payloadPath(), ownID)
		if e.sample.Get(at...) != nil {
			at = append(e.payloadPath(), "workId")
		}
		e.sample, e.file, e.paths.ID = with(e.sample, at, text("item-1")), "", strings.Join(at, ".")
	}
	return e
}

// valueAt returns the text at a dotted path of the sample.
func (e entry) valueAt(path string) string {
	return config.ValueAt(sealed(e.sample), strings.Split(path, ".")...).Scalar()
}
