package expr

import (
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"

	"github.com/aftermath/aftermath/internal/dynamo/attr"
)

// Condition is a test of one item. A nil Condition always holds.
type Condition struct{ root *node }

// Condition parses a ConditionExpression.
func (s *Placeholders) Condition(text *string) *Condition {
	return parse(s, "ConditionExpression", text, (*parser).condition)
}

// Filter parses a FilterExpression.
func (s *Placeholders) Filter(text *string) *Condition {
	return parse(s, "FilterExpression", text, (*parser).condition)
}

func (p *parser) condition() *Condition { return &Condition{p.test(p.disjunction())} }

// test requires n to be true or false, not a value. Only the token after a closing parenthesis
// tells which of the two it enclosed, so both are read by one rule and told apart afterwards.
func (p *parser) test(n *node) *node {
	if f, isCall := functions[n.op]; isCall && f.role != asCondition {
		p.failMisplaced(n)
	} else if n.op == "" {
		p.failSyntax()
	}
	return n
}

func (p *parser) disjunction() *node { return p.chain("OR", p.conjunction) }
func (p *parser) conjunction() *node { return p.chain("AND", p.negation) }

func (p *parser) chain(op string, part func() *node) *node {
	n := part()
	for p.accept(op) != "" {
		n = &node{op: op, args: []*node{p.test(n), p.test(part())}}
	}
	return n
}

func (p *parser) negation() *node {
	if p.accept("NOT") != "" {
		return &node{op: "NOT", args: []*node{p.test(p.negation())}}
	}
	return p.comparison()
}

const maxInOperands = 100

func (p *parser) comparison() *node {
	left := p.term(p.disjunction)
	op := p.accept("=", "<>", "<", "<=", ">", ">=", "BETWEEN", "IN")
	if op == "" {
		return left
	}
	n := &node{op: op, args: []*node{left}}
	if op == "IN" {
		n.args = append(n.args, p.arguments(p.disjunction)...)
		if count := len(n.args) - 1; count > maxInOperands {
			p.fail("The IN operator is provided with too many operands; number of operands: %d", count)
		}
	} else {
		n.args = append(n.args, p.term(p.disjunction))
	}
	if op == "BETWEEN" {
		p.expect("AND")
		n.args = append(n.args, p.term(p.disjunction))
		p.checkBounds(n.args[1], n.args[2])
	}
	if op == "=" || op == "<>" || op == "IN" {
		p.checkOperands(n, inCondition)
	} else {
		p.checkOperands(n, inCondition, attr.String, attr.Number, attr.Binary)
	}
	p.checkDistinct(n)
	return n
}

func (p *parser) checkBounds(low, high *node) {
	switch {
	case !low.isValue() || !high.isValue():
	case low.value.Type != high.value.Type:
		p.fail("The BETWEEN operator requires same data type for lower and upper bounds")
	case attr.Compare(low.value, high.value) > 0:
		p.fail("The BETWEEN operator requires upper bound to be greater than or equal to lower bound")
	}
}

// Holds evaluates the condition on an item, which is nil if the row does not exist.
func (c *Condition) Holds(item attr.Item) bool { return c == nil || c.root.holds(item) }

// Reads reports whether the condition looks at a top-level attribute.
func (c *Condition) Reads(attribute string) bool { return c != nil && c.root.reads(attribute) }

func (n *node) reads(attribute string) bool {
	return n.isPath() && n.path[0].name == attribute ||
		slices.ContainsFunc(n.args, func(arg *node) bool { return arg.reads(attribute) })
}

func (n *node) holds(item attr.Item) bool {
	switch n.op {
	case "OR":
		return n.args[0].holds(item) || n.args[1].holds(item)
	case "AND":
		return n.args[0].holds(item) && n.args[1].holds(item)
	case "NOT":
		return !n.args[0].holds(item)
	}
	subject := n.args[0].operand(item)
	switch n.op {
	case "attribute_exists":
		return subject.Type != attr.Missing
	case "attribute_not_exists":
		return subject.Type == attr.Missing
	case "BETWEEN":
		return relates(subject, ">=", n.args[1].operand(item)) && relates(subject, "<=", n.args[2].operand(item))
	case "IN":
		return slices.ContainsFunc(n.args[1:], func(arg *node) bool { return relates(subject, "=", arg.operand(item)) })
	}
	return relates(subject, n.op, n.args[1].operand(item))
}

// relates is false, not an error, when an attribute is missing or of another type. So <> is true.
func relates(a attr.Value, op string, b attr.Value) bool {
	if a.Type == attr.Missing || b.Type == attr.Missing {
		return op == "<>"
	}
	sameText := a.Type == b.Type && (a.Type == attr.String || a.Type == attr.Binary)
	switch op {
	case "=":
		return attr.Equal(a, b)
	case "<>":
		return !attr.Equal(a, b)
	case "attribute_type":
		return b.Type == attr.String && a.Type == attr.Type(b.Text)
	case "begins_with":
		return sameText && strings.HasPrefix(a.Text, b.Text)
	case "contains":
		return sameText && strings.Contains(a.Text, b.Text) ||
			slices.ContainsFunc(a.Elements, func(element attr.Value) bool { return attr.Equal(element, b) })
	}
	if a.Type != b.Type || !a.Type.IsOrdered() {
		return false
	}
	// The operator spells out the orders that satisfy it.
	return strings.IndexByte(op, "<=>"[attr.Compare(a, b)+1]) >= 0
}

func (n *node) operand(item attr.Item) attr.Value {
	switch {
	case n.isPath():
		return n.path.in(item)
	case n.op == "size":
		return sizeOf(n.args[0].operand(item))
	}
	return n.value
}

func sizeOf(v attr.Value) attr.Value {
	size := len(v.Text) + len(v.Elements) + len(v.Fields)
	switch v.Type {
	case attr.Missing, attr.Number, attr.Bool, attr.Null:
		return attr.Value{}
	case attr.String:
		size = len(utf16.Encode([]rune(v.Text)))
	}
	return attr.Value{Type: attr.Number, Text: strconv.Itoa(size)}
}
