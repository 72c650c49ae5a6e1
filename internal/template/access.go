package template

import (
	"path"
	"slices"
	"strings"
)

// sendAction is what it takes to put work into each type.
var sendAction = map[string]string{
	typeQueue: "sqs:SendMessage", typeTopic: "sns:Publish", typeBus: "events:PutEvents", typeFunction: "lambda:InvokeFunction",
	typeBucket: "s3:PutObject", typeTable: "dynamodb:PutItem", typeStateMachine: "states:StartExecution",
	typeStream: "kinesis:PutRecord", typeFirehose: "firehose:PutRecord",
}

// globText readies text for path.Match, which, unlike IAM, gives /, [ and \ a meaning.
var globText = strings.NewReplacer("/", "\x00", "[", "\x01", `\`, "\x02")

func glob(pattern, text string) bool {
	ok, _ := path.Match(globText.Replace(pattern), globText.Replace(text))
	return ok
}

func (s statement) covers(action string) bool {
	return slices.ContainsFunc(s.actions, func(pattern string) bool { return glob(strings.ToLower(pattern), strings.ToLower(action)) })
}

// matches reports whether an ARN in a policy takes in the resource. Region, account and qualifier are
// overlooked, since a template that spells them out means its own.
func matches(pattern string, r *resource) bool {
	p := parseName(pattern)
	return glob(pattern, r.knownARN()) || p.typ == r.typ && glob(p.name, parseName(r.knownARN()).name)
}

// knownARN is the ARN of a resource whose errors and assumptions are already on its own trace.
func (r *resource) knownARN() (arn string) {
	if r.scope == nil {
		return r.arn()
	}
	r.scope.t.within(&trace{}, func() { arn = r.arn() })
	return arn
}

// mayMatch also counts a pattern with an invented part, which could be anything when deployed.
func (t *Template) mayMatch(patterns []string, r *resource) bool {
	return len(patterns) == 0 || slices.ContainsFunc(patterns, func(pattern string) bool {
		return matches(pattern, r) || t.holdsInvented(pattern)
	})
}

// allows reports whether some statement may allow the action on the resource.
func (t *Template) allows(statements []statement, action string, on *resource) bool {
	return slices.ContainsFunc(statements, func(s statement) bool { return !s.deny && s.covers(action) && t.mayMatch(s.resources, on) })
}

func forbids(statements []statement, action string, on *resource) bool {
	return slices.ContainsFunc(statements, func(s statement) bool {
		return s.deny && !s.vague && s.covers(action) &&
			slices.ContainsFunc(s.resources, func(pattern string) bool { return matches(pattern, on) })
	})
}

// joined reports whether a connector joins the two, in either direction. A nil end is one that we cannot see.
func (p policies) joined(a, b *resource) bool {
	return slices.ContainsFunc(p.connected, func(ends [2]*resource) bool {
		return slices.Contains(ends[:], b) && (slices.Contains(ends[:], a) || slices.Contains(ends[:], nil))
	})
}

// roleDenies reports whether a function certainly may not do something to a resource.
func (t *Template) roleDenies(function *resource, action string, on *resource) bool {
	p := t.policies
	role := p.roles[function]
	if role == nil {
		return false
	}
	if forbids(p.statements[role], action, on) {
		return true
	}
	if p.blind || p.unsure[role] || p.unsure[on] || on.scope == nil || p.joined(function, on) || p.joined(role, on) {
		return false
	}
	// Within an account, the resource's own policy is enough.
	for _, s := range p.statements[on] {
		if s.forRoles() && t.allows([]statement{s}, action, on) {
			return false
		}
	}
	return !t.allows(p.statements[role], action, on)
}

// serviceDenied reports whether SNS or EventBridge certainly may not deliver from source (SNS-5, EB-8).
func (t *Template) serviceDenied(service string, source, to *resource) bool {
	p := t.policies
	if p.blind || p.unsure[to] || to.scope == nil || to.typ == typeBus || p.joined(source, to) {
		return false
	}
	var applying []statement
	for _, s := range p.statements[to] {
		named := slices.ContainsFunc(s.principals, func(principal string) bool {
			return principal == "*" || principal == service || t.holdsInvented(principal)
		})
		// A stand-in's real ARN is not known, so any source may be it.
		if named && (source.scope == nil || t.mayMatch(s.sources, source)) {
			applying = append(applying, s)
		}
	}
	return forbids(applying, sendAction[to.typ], to) || !t.allows(applying, sendAction[to.typ], to)
}
