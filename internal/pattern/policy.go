package pattern

import "errors"

// The limits of an SNS filter policy (SNS-9).
const (
	maxPolicyKeys         = 5
	maxPolicyCombinations = 150
)

// CheckPolicy says why SNS refuses the pattern as a filter policy on a message's body or attributes, in SNS's words.
//
//nolint:staticcheck // SNS capitalises them.
func (p *Pattern) CheckPolicy(onBody bool) error {
	switch size := p.root.size(); {
	case size.nested && !onBody:
		return errors.New("Filter policy scope MessageAttributes does not support nested filter policy")
	case size.keys > maxPolicyKeys:
		return errors.New("FilterPolicy: Filter policy can not have more than 5 keys")
	case size.combinations > maxPolicyCombinations:
		return errors.New("FilterPolicy: Filter policy is too complex")
	}
	return nil
}

type policySize struct {
	nested             bool
	keys, combinations int
}

// size takes the least that SNS may count, which for $or is the keys of its largest alternative.
func (n *node) size() policySize {
	total := policySize{nested: n.nests, combinations: 1}
	include := func(part policySize) {
		total.nested, total.keys = total.nested || part.nested, total.keys+part.keys
		total.combinations = min(total.combinations*part.combinations, maxPolicyCombinations+1)
	}
	for _, l := range n.lists {
		include(policySize{keys: 1, combinations: max(len(l.tests), 1)})
	}
	for _, field := range n.fields {
		include(field.size())
	}
	for _, or := range n.ors {
		var either policySize
		for _, alternative := range or {
			part := alternative.size()
			either = policySize{either.nested || part.nested, max(either.keys, part.keys), either.combinations + part.combinations}
		}
		include(either)
	}
	return total
}
