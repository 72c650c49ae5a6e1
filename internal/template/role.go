package template

import (
	"slices"
	"strings"

	"github.com/aftermath/aftermath/stack"
)

// roleOf returns all that a function may do, by its role and by the policies of the resources, or nil if that is not known.
func (t *Template) roleOf(function *resource) *stack.Role {
	p := t.policies
	role := p.roles[function]
	if role == nil || p.blind || p.unsure[role] {
		return nil
	}
	read := &stack.Role{}
	for _, s := range p.statements[role] {
		if names := t.namesIn(s); len(names) > 0 {
			read.Statements = append(read.Statements, stack.Statement{Deny: s.deny, Actions: s.actions, Resources: names})
		}
	}
	for _, r := range t.resources {
		if r.absent || r.scope == nil || sendAction[r.typ] == "" {
			continue
		}
		var actions []string
		if p.unsure[r] || p.joined(function, r) || p.joined(role, r) || r.properties.Get("ResourcePolicy") != nil {
			actions = []string{arnForms[r.typ].service + ":*"}
		}
		for _, s := range p.statements[r] {
			if !s.deny && s.forRoles() {
				actions = append(actions, s.actions...)
			}
		}
		if len(actions) > 0 {
			read.Statements = append(read.Statements, stack.Statement{Actions: actions, Resources: []string{parseName(r.knownARN()).name}})
		}
	}
	// A connector to something outside the template may allow anything.
	if p.joined(function, nil) || p.joined(role, nil) {
		return nil
	}
	return read
}

// forRoles reports whether a statement in a resource's policy may be meant for a role, and not for a service.
func (s statement) forRoles() bool {
	isRole := func(principal string) bool { return !strings.HasSuffix(principal, ".amazonaws.com") }
	return len(s.sources) == 0 && slices.ContainsFunc(s.principals, isRole)
}

// namesIn returns the physical names that a statement is about: all that an Allow may mean, and those that a Deny must.
func (t *Template) namesIn(s statement) (names []string) {
	if s.deny && s.vague {
		return nil
	}
	if len(s.resources) == 0 {
		return []string{"*"}
	}
	for _, pattern := range s.resources {
		named := parseName(pattern)
		// Of a bucket, the name says nothing about its objects.
		whole := strings.HasSuffix(pattern, named.name) && named.typ != typeBucket && !strings.Contains(pattern, "?")
		_, readable := arnForms[named.typ]
		switch {
		case pattern == "*", !s.deny && (!readable || t.holdsInvented(pattern) || strings.Contains(pattern, "${")):
			names = append(names, "*")
		case !s.deny, whole && readable:
			names = append(names, strings.ReplaceAll(named.name, "?", "*"))
		}
	}
	return names
}
