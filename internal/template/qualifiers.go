package template

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// A run has one version of a function, for which its aliases and versions stand. But asynchronous settings are made
// on one of them, and hold only for the events that invoke that one.

const unqualified = "$LATEST"

// noteQualifier records by which alias or version a service invokes a function.
func (p props) noteQualifier(function *resource, reference string) {
	qualifier := ""
	// SAM points what it generates at the alias that it generates, so there any qualifier may be meant.
	if p.declaration != nil && !p.t.holdsInvented(reference) {
		_, name, isARN := strings.Cut(reference, ":function:")
		if !isARN {
			name = reference
		}
		_, qualifier, _ = strings.Cut(name, ":")
		qualifier = cmp.Or(qualifier, unqualified)
	}
	function.invokedAs = append(function.invokedAs, qualifier)
}

// appliesTo reports whether an EventInvokeConfig holds for the events that reach its function.
func (p props) appliesTo(function *resource) bool {
	own := p.text("Qualifier")
	reached := slices.Compact(slices.Sorted(slices.Values(function.invokedAs)))
	if own == "" || p.t.holdsInvented(own) || len(reached) == 0 || slices.Contains(reached, "") {
		return true
	}
	isVersion := func(qualifier string) bool {
		_, err := strconv.Atoi(qualifier)
		return err == nil
	}
	// An alias may point at the version.
	covered := func(q string) bool { return q == own || isVersion(own) && q != unqualified }
	others := slices.DeleteFunc(slices.Clone(reached), covered)
	switch {
	case len(others) == len(reached):
		function.trace.assume(fmt.Sprintf("%s is set on %s of %s, and its events invoke %s, so it does not apply",
			p.id, own, function.id, strings.Join(reached, " and ")))
		return false
	case len(others) > 0:
		p.t.trace.assume(fmt.Sprintf("%s is set on %s of %s, and is taken to hold for the events that invoke %s too",
			p.id, own, function.id, strings.Join(others, " and ")))
	}
	return true
}
