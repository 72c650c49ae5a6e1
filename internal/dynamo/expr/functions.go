package expr

import (
	"slices"

	"github.com/aftermath/aftermath/internal/dynamo/attr"
)

// role is where a function may stand.
type role int

const (
	asCondition role = iota + 1
	inCondition
	inUpdate
)

var functions = map[string]struct {
	role  role
	arity int
	// needsPath is set when the first argument cannot be a value.
	needsPath bool
	// types are those that an argument may have, if there is a limit.
	types []attr.Type
}{
	"attribute_exists":     {role: asCondition, arity: 1, needsPath: true},
	"attribute_not_exists": {role: asCondition, arity: 1, needsPath: true},
	"attribute_type":       {role: asCondition, arity: 2, needsPath: true, types: []attr.Type{attr.String}},
	"begins_with":          {role: asCondition, arity: 2, types: []attr.Type{attr.String, attr.Binary}},
	"contains":             {role: asCondition, arity: 2},
	"size": {role: inCondition, arity: 1, types: []attr.Type{
		attr.String, attr.Binary, attr.List, attr.Map, attr.StringSet, attr.NumberSet, attr.BinarySet}},
	"if_not_exists": {role: inUpdate, arity: 2, needsPath: true},
	"list_append":   {role: inUpdate, arity: 2, types: []attr.Type{attr.List}},
}

func (p *parser) checkCall(call *node) {
	f := functions[call.op]
	if len(call.args) != f.arity {
		p.fail("Incorrect number of operands for operator or function; operator or function: %s, number of operands: %d", call.op, len(call.args))
		return
	}
	if f.needsPath && !call.args[0].isPath() {
		p.fail("Operator or function requires a document path; operator or function: %s", call.op)
	}
	if f.role == inUpdate {
		p.checkOperands(call, inUpdate, f.types...)
		p.countOperator()
		return
	}
	p.checkOperands(call, inCondition, f.types...)
	p.checkDistinct(call)
	if name := call.args[f.arity-1]; call.op == "attribute_type" && name.isValue() && !slices.Contains(attr.Types, attr.Type(name.value.Text)) {
		p.fail("Invalid attribute type name found; type: %s, valid types: %v", name.value.Text, attr.Types)
	}
}

// checkOperands requires n's arguments to yield values, of the given types where those are known.
func (p *parser) checkOperands(n *node, where role, types ...attr.Type) {
	for _, arg := range n.args {
		p.checkOperand(arg, where)
		known := arg.value.Type
		switch arg.op {
		case "size":
			known = attr.Number
		case "list_append":
			known = attr.List
		}
		if types != nil && known != attr.Missing && !slices.Contains(types, known) {
			p.fail("Incorrect operand type for operator or function; operator or function: %s, operand type: %s", n.op, known)
		}
	}
}

func (p *parser) checkOperand(n *node, where role) {
	switch f, isCall := functions[n.op]; {
	case n.op == "" || f.role == where:
	case isCall:
		p.failMisplaced(n)
	default:
		p.fail("Syntax error; token: %q", n.op)
	}
}

func (p *parser) failMisplaced(call *node) {
	p.fail("The function is not allowed to be used this way in an expression; function: %s", call.op)
}

func (p *parser) checkDistinct(n *node) {
	if len(n.args) == 2 && n.args[0].isPath() && slices.Equal(n.args[0].path, n.args[1].path) {
		p.fail("The first operand must be distinct from the remaining operands for this operator or function; operator: %s, first operand: %s", n.op, n.args[0].path)
	}
}

const maxUpdateOperators = 300

func (p *parser) countOperator() {
	if p.operators++; p.operators > maxUpdateOperators {
		p.fail("The expression contains too many operators; operator count: %d", p.operators)
	}
}
