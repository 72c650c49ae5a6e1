package expr

import (
	"slices"
	"strings"

	"github.com/aftermath/aftermath/internal/dynamo/attr"
)

// KeyTest is what a query asks of one key attribute.
type KeyTest struct {
	// Operator is =, <, <=, >, >=, BETWEEN or begins_with.
	Operator string
	Values   []attr.Value
}

// KeyCondition holds a query's tests by attribute name.
type KeyCondition map[string]KeyTest

// KeyCondition parses a KeyConditionExpression. The caller checks it against the key schema.
func (s *Placeholders) KeyCondition(text *string) KeyCondition {
	tests := KeyCondition{}
	parse(s, "KeyConditionExpression", text, func(p *parser) *Condition {
		c := p.condition()
		p.collectKeyTests(c.root, tests)
		return c
	})
	return tests
}

var mirror = strings.NewReplacer("<", ">", ">", "<")

func (p *parser) collectKeyTests(n *node, tests KeyCondition) {
	if p.err != nil {
		return
	}
	op, args := n.op, n.args
	switch op {
	case "AND":
		p.collectKeyTests(args[0], tests)
		p.collectKeyTests(args[1], tests)
		return
	case "=", "<", "<=", ">", ">=":
		if args[0].isValue() {
			op, args = mirror.Replace(op), []*node{args[1], args[0]}
		}
	case "BETWEEN", "begins_with":
	default:
		p.fail("Invalid operator used in KeyConditionExpression: %s", op)
		return
	}
	subject, bounds := args[0].path, args[1:]
	switch {
	case subject == nil || slices.ContainsFunc(bounds, func(bound *node) bool { return !bound.isValue() }):
		p.fail("A key condition must compare one key attribute with values")
	case len(subject) > 1:
		p.fail("KeyConditionExpressions cannot have conditions on nested attributes")
	case tests[subject[0].name].Operator != "":
		p.fail("KeyConditionExpressions must only contain one condition per key")
	default:
		test := KeyTest{Operator: op}
		for _, bound := range bounds {
			test.Values = append(test.Values, bound.value)
		}
		tests[subject[0].name] = test
	}
}
