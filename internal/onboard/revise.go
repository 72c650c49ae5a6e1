package onboard

import (
	"regexp"
	"slices"
	"strings"

	"github.com/aftermath/aftermath/internal/yamlfile"
)

// lackedField finds it in the errors of Python, Pydantic and JSON Schema.
var lackedField = regexp.MustCompile(`KeyError\W+(\w+)|'(\w+)'", "errorType": "KeyError|(\w+)\n\s*(?i:field) required|'(\w+)' is a required`)

// revisions returns other values for those that were invented, the latest first: for those that the handlers' complaint
// names, and for the others.
func (s *search) revisions(t trial) (blamed, others []idea) {
	// A handler that copies a message before it reads it cannot be watched, but says what it lacked.
	for _, found := range lackedField.FindAllStringSubmatch(t.complaint, -1) {
		name := strings.Join(found[1:], "")
		if at := (slot{inSample, extended(t.last().payloadPath(), name)}); s.open && s.names[name] && t.get(at) == nil {
			blamed = append(blamed, func(p plan) plan { return s.add(p, at) })
		}
	}
	// A guard on such a copy says nothing, and just returns.
	if s.open && !t.sound() && !t.failed {
		for _, name := range s.guardedFields() {
			if at := (slot{inSample, extended(t.last().payloadPath(), name)}); t.get(at) == nil && !slices.ContainsFunc(t.omitted, at.equal) {
				others = append(others, func(p plan) plan { return s.add(p, at) })
			}
		}
	}
	var lastResorts []idea
	for _, g := range slices.Backward(t.invented) {
		if !t.get(g.slot).IsScalar() {
			continue
		}
		likely, unlikely := s.revisionsOf(t, g)
		if t.blames(g.slot) {
			blamed, others = append(blamed, likely...), append(others, unlikely...)
		} else {
			others, lastResorts = append(others, likely...), append(lastResorts, unlikely...)
		}
	}
	for _, at := range t.omitted {
		if !t.sound() && t.get(at) == nil {
			lastResorts = append(lastResorts, func(p plan) plan { return s.add(p, at) })
		}
	}
	return blamed, append(others, lastResorts...)
}

// envelopeField is one of AWS's own, or a variable of the environment.
var envelopeField = regexp.MustCompile(`^([A-Z_\d]+|Records|dynamodb|(New|Old)Image|Keys|Items?|Attributes|body|detail|Sns|eventName|messageId)$`)

// guardedFields returns the first few names that the source looks up in a way that does not fail, as in "token" in row.
func (s *source) guardedFields() (names []string) {
	const most = 6
	for _, ts := range s.tokens {
		for i, t := range ts {
			isGuarded := ts.at(i+1).is("in") || ts.at(i+1).is("not") && ts.at(i+2).is("in") || ts.at(i-2).is("get") && ts.at(i-1).is("(")
			if t.kind == quoted && isGuarded && identifierOnly.MatchString(t.text) && !envelopeField.MatchString(t.text) && len(names) < most {
				names = appendNew(names, t.text)
			}
		}
	}
	return names
}

func (s *search) revisionsOf(t trial, g guess) (likely, unlikely []idea) {
	current := t.get(g.slot)
	setting := func(values ...*node) (ideas []idea) {
		for _, value := range values {
			if encode(value) != encode(current) {
				ideas = append(ideas, func(p plan) plan { return p.set(g.slot, value).inventing(guess{slot: g.slot}) })
			}
		}
		return ideas
	}
	// It may be used further on than the handlers got when it was invented.
	if g.blind && (t.failed || t.complaint != "") {
		likely = append(likely, func(p plan) plan { return s.shape(p, g.slot) })
	}
	likely = append(likely, setting(s.choicesFor(g.path)...)...)
	if flag, _ := current.Bool(); current.Is(yamlfile.Bool) {
		likely = append(likely, setting(boolean(!flag))...)
	}
	if t.failed || t.blames(g.slot) {
		unlikely = setting(append(s.otherTypes(g.path), boolean(true))...)
	}
	if !t.sound() {
		unlikely = append(unlikely, func(p plan) plan { return p.set(g.slot, nil).omitting(g.slot) })
	}
	return likely, unlikely
}

// blames reports whether the handlers' complaint names a value or its field.
func (t trial) blames(at slot) bool {
	const shortest = 3
	return slices.ContainsFunc([]string{nameAt(at.path), t.get(at).Scalar()}, func(text string) bool {
		return len(text) >= shortest && strings.Contains(t.complaint, text)
	})
}
