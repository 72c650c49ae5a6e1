package onboard

import (
	"slices"
	"strings"

	"github.com/aftermath/aftermath/internal/host"
	"github.com/aftermath/aftermath/internal/yamlfile"
)

// missing returns the members that the handlers asked for in vain. Libraries ask for others, which the source never names.
func (s *search) missing(t trial) (places []slot) {
	for _, r := range t.reads {
		at := r.and(r.Name)
		known := slices.ContainsFunc(places, at.equal) || slices.ContainsFunc(t.omitted, at.equal)
		if r.Use == host.UsedMember && s.names[r.Name] && t.get(at) == nil && !known {
			places = append(places, at)
		}
	}
	return places
}

// fill adds each member that is asked for, unless the handlers stop sooner with it, as they do for an error or a dry run.
func (s *search) fill(t trial) trial {
	for len(s.missing(t)) > 0 && !s.spent(t) {
		at := s.missing(t)[0]
		if next := s.run(s.add(t.plan, at)); next.err != nil || s.stopsSooner(next, t) {
			t.plan = t.omitting(at)
		} else {
			t = next
		}
	}
	return t
}

// stopsSooner is true if a trial with one more member did less than the one before, and nothing new.
func (s *search) stopsSooner(t, before trial) bool {
	asked, askedBefore := s.missing(t), s.missing(before)
	asksAnew := slices.ContainsFunc(asked, func(at slot) bool { return !slices.ContainsFunc(askedBefore, at.equal) })
	if asksAnew || shared(t.calls, before.calls) < len(t.calls) || t.compare(before) > 0 {
		return false
	}
	return t.compare(before) < 0 || len(asked) < len(askedBefore)-1
}

// add gives a member the kind of value that the handler takes it for.
func (s *search) add(p plan, at slot) plan {
	if e := p.last(); at.document == inSample {
		e.watched = appendNew(slices.Clone(e.watched), strings.Join(at.path, "."))
		p = p.withLast(e)
	}
	return s.shape(p, at)
}

// shape learns what a value is taken for by putting an empty object in its place, which reports each use.
func (s *search) shape(p plan, at slot) plan {
	const deepest = 10
	var uses []host.Use
	var compared string
	for _, r := range s.run(p.set(at, object())).reads {
		if r.equal(at) && (r.Use != host.UsedMember || s.names[r.Name]) {
			uses = append(uses, r.Use)
		}
		if r.equal(at) && r.Use == host.UsedEqual && compared == "" {
			compared = r.Name
		}
	}
	value, declared := s.valueFor(at.path), s.declaredValue(p, at)
	switch {
	case len(at.path) > deepest:
	case len(uses) == 0 && declared != nil && len(s.comparedWith(nameAt(at.path))) == 0:
		return p.set(at, declared).inventingAll(at)
	case slices.Contains(uses, host.UsedAsJSON):
		return p.set(at, tagged(asText, object()))
	case slices.Contains(uses, host.UsedMember):
		return p.set(at, object())
	case slices.Contains(uses, host.UsedAsNumber):
		value = s.numberFor(at.path)
	case slices.Contains(uses, host.UsedAsText):
		value = s.textFor(at.path)
	case compared != "":
		value = text(compared)
	case slices.Contains(uses, host.UsedAsList) || value.Is(yamlfile.List):
		return s.shape(p.set(at, list(object())), at.and("0"))
	}
	return p.set(at, value).inventing(guess{at, len(uses) == 0})
}
