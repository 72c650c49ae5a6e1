package template

import (
	"slices"
	"strings"
)

const useKey = "kms:GenerateDataKey"

// keyOf returns the key that encrypts a queue or topic. It is nil for one that is not in the template, and then
// managed says whether it is the service's own.
func (t *Template) keyOf(r *resource) (key *resource, managed bool) {
	reference := r.props().text("KmsMasterKeyId")
	if reference == "" || strings.Contains(reference, "alias/aws/") {
		return nil, reference != ""
	}
	for _, alias := range t.resources {
		if alias.typ == "AWS::KMS::Alias" && (reference == alias.name() || reference == alias.props().text("AliasName")) {
			reference = alias.props().text("TargetKeyId")
		}
	}
	for _, key := range t.resources {
		if key.typ == typeKey && !key.absent && key.name() == parseName(reference).name {
			return key, false
		}
	}
	return nil, false
}

// keyLocksOut reports whether a queue or topic is under a key that a sender certainly cannot use (KMS-1). The sender
// is a service, or else the function.
func (t *Template) keyLocksOut(service string, function, to *resource) (locked bool) {
	if to.scope == nil || to.typ != typeQueue && to.typ != typeTopic {
		return false
	}
	var read trace
	t.within(&read, func() {
		key, managed := t.keyOf(to)
		if key == nil {
			locked = managed && service != "" // its policy admits the account's roles, and cannot be changed
			return
		}
		admitted := slices.ContainsFunc(key.props().in("KeyPolicy").statements(), func(s statement) bool {
			return !s.deny && s.covers(useKey) && slices.ContainsFunc(s.principals, func(principal string) bool {
				return principal == "*" || principal == service || t.holdsInvented(principal) ||
					service == "" && strings.Contains(principal, ":role/")
			})
		})
		locked = !admitted && (service != "" || t.roleDenies(function, useKey, key) && !t.roleNamesKey(function))
	})
	return locked && read.err == nil
}

// roleNamesKey reports whether a role may use some key, which may be this one under an alias or an id that we do not know.
func (t *Template) roleNamesKey(function *resource) bool {
	statements := t.policies.statements[t.policies.roles[function]]
	return slices.ContainsFunc(statements, func(s statement) bool {
		return !s.deny && s.covers(useKey) && (len(s.resources) == 0 || slices.ContainsFunc(s.resources, func(pattern string) bool {
			return parseName(pattern).typ == typeKey || parseName(pattern).typ == "kms"
		}))
	})
}
