package terraform

import (
	"github.com/zclconf/go-cty/cty"

	"github.com/aftermath/aftermath/internal/template"
)

// ownPolicy reads the policy that is written inside a queue, topic or bucket.
func (p *settings) ownPolicy(schemaType, holder string) {
	if !p.block.get("policy").IsNull() {
		policy := p.beside("policy", schemaType)
		policy.setValue(holder, "policy", p.from.attr("arn"))
		policy.policy("PolicyDocument", "policy")
	}
}

func policyOn(holder, word string) func(*settings) {
	return func(p *settings) {
		p.set(holder, word)
		p.policy("PolicyDocument", "policy")
	}
}

func lowerBusPolicy(p *settings) {
	bus := p.from.scope.coalesce(p.block.at, []cty.Value{p.block.get("event_bus_name"), cty.StringVal("default")})
	p.setValue("EventBusName", "event_bus_name", bus)
	p.policy("Statement", "policy")
	if statements := p.into.Get("Statement", "Statement"); statements != nil {
		p.put("Statement", statements)
	}
}

func unreadPolicy(p *settings) {
	reference, _ := textOf(p.block.get("resource_arn"))
	if table := p.l.byName[physical{typeTable, template.NameIn(reference)}]; table != nil {
		p.l.Unsure = append(p.l.Unsure, table.id)
	}
}

func lowerRole(p *settings) {
	p.add("ManagedPolicyArns", p.node(p.at("ManagedPolicyArns", "managed_policy_arns"), p.block.get("managed_policy_arns")))
	p.each("Policies", "inline_policy", func(p *settings) { p.policy("PolicyDocument", "policy") })
	if has(p.marks, partial) {
		p.l.Unsure = append(p.l.Unsure, p.id)
	}
}

func attachPolicies(rolesWord, policiesWord string) func(*settings) {
	return func(p *settings) {
		roles, marks := p.from.scope.settle(p.block.at, p.block.get(rolesWord))
		p.l.blind = p.l.blind || failureIn(marks) != nil
		names := []cty.Value{roles}
		if isSequence(roles) {
			names = roles.AsValueSlice()
		}
		for _, name := range names {
			text, _ := textOf(name)
			if role := p.l.byName[physical{typeRole, text}]; role != nil {
				p.declaration, p.into = role, role.properties
				p.add("ManagedPolicyArns", p.node(p.at("ManagedPolicyArns", policiesWord), p.block.get(policiesWord)))
			}
		}
	}
}
