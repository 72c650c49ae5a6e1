package reports

import (
	"fmt"
	"slices"
	"strings"

	"github.com/aftermath/aftermath/internal/draw"
)

// Scope is what a verdict covers, and what it does not.
type Scope struct {
	// Tested are the consumers whose effects were judged, and Untested are the stack's others.
	Tested   []string   `json:"tested"`
	Untested []Untested `json:"untested"`
	// Partial is set by Conclude when the report is of one shard, or something was Omitted.
	Partial bool `json:"partial"`
	// Omitted says which parts of a whole gate did not run.
	Omitted []string `json:"omitted,omitempty"`
	// Gaps are what the tested consumers did, or can do, without being judged.
	Gaps []string `json:"gaps,omitempty"`
	// Assumptions are the invented values, and what was taken for granted about other services.
	Assumptions []string `json:"assumptions,omitempty"`
}

// Untested is a consumer of which the verdict says nothing.
type Untested struct {
	Function string `json:"function"`
	Reason   string `json:"reason"`
}

// headline is the scope in a few words.
func (s *Scope) headline() string {
	if s == nil {
		return ""
	}
	var consumers, partial, gaps, assumptions string
	if total := len(s.Tested) + len(s.Untested); total > 0 {
		consumers = fmt.Sprintf("%d of %s tested", len(s.Tested), draw.Count(total, "consumer"))
	}
	if len(s.Untested) > 0 && len(s.Tested) > 0 {
		const most = 3
		var names []string
		for _, u := range s.Untested {
			names = append(names, u.Function)
		}
		consumers += " (not " + listed(names, most) + ")"
	}
	if s.Partial {
		partial = "partial run"
	}
	if len(s.Gaps) > 0 {
		gaps = draw.Count(len(s.Gaps), "gap")
	}
	if len(s.Assumptions) > 0 {
		assumptions = draw.Count(len(s.Assumptions), "assumption")
	}
	return join(", ", consumers, partial, gaps, assumptions)
}

// listed names the first few, and counts the rest.
func listed(names []string, most int) string {
	if len(names) <= most {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
}

// A clause is one heading of the scope, with its sentences.
type clause struct {
	Label string
	Lines []string
	// Narrows is set when it takes something away from the verdict.
	Narrows bool
}

// Clauses tell the scope, the excuses and the limits.
func (o outline) Clauses() []clause {
	s := o.Scope
	if s == nil {
		s = &Scope{}
	}
	var tested, untested, omitted, excused []string
	if len(s.Tested) > 0 {
		tested = []string{strings.Join(s.Tested, ", ")}
	}
	for _, u := range s.Untested {
		untested = append(untested, u.Function+": "+u.Reason)
	}
	if o.Shard != "" {
		omitted = []string{"This is shard " + o.Shard + " of the sweep and the search."}
	}
	for _, e := range o.Excused {
		effect := join(" ", e.Operation, e.Resource)
		excused = append(excused, fmt.Sprintf("%s in %s differed in %s, which the rule %s allows.",
			effect, e.Function, draw.Count(e.Runs, "run"), e.Rule))
	}
	return slices.DeleteFunc([]clause{
		{"Tested", tested, false},
		{"Not tested", untested, true},
		{"Partial", append(omitted, s.Omitted...), true},
		{"Not judged", s.Gaps, true},
		{"Assumed", s.Assumptions, false},
		{"Excused", excused, false},
		{"Limits", slices.DeleteFunc(slices.Clone(o.Limits), func(limit string) bool { return slices.Contains(s.Gaps, limit) }), false},
	}, func(c clause) bool { return len(c.Lines) == 0 })
}

// scopeLines are the clauses, for a format that has only plain lines.
func (o outline) scopeLines() []string {
	var lines []string
	for _, c := range o.Clauses() {
		for _, line := range c.Lines {
			lines = append(lines, c.Label+": "+line)
		}
	}
	return lines
}

// mergeScope takes a consumer for tested if any part tested it.
func (r *Report) mergeScope(other *Scope) {
	if other == nil {
		return
	}
	if r.Scope == nil {
		r.Scope = &Scope{}
	}
	s := r.Scope
	s.Tested = union(s.Tested, other.Tested)
	for _, u := range other.Untested {
		if !slices.ContainsFunc(s.Untested, func(known Untested) bool { return known.Function == u.Function }) {
			s.Untested = append(s.Untested, u)
		}
	}
	s.Untested = slices.DeleteFunc(s.Untested, func(u Untested) bool { return slices.Contains(s.Tested, u.Function) })
	s.Omitted, s.Gaps = union(s.Omitted, other.Omitted), union(s.Gaps, other.Gaps)
	s.Assumptions = union(s.Assumptions, other.Assumptions)
}
