package expr

import (
	"maps"
	"slices"

	"github.com/aftermath/aftermath/internal/dynamo/attr"
)

// Update is a set of changes to one item. A nil Update changes nothing.
type Update struct {
	targets tree
	// adds is set if there is a SET or an ADD.
	adds       bool
	increments []string
}

type action struct {
	verb    string
	operand *node
}

// Update parses an UpdateExpression.
func (s *Placeholders) Update(text *string) *Update {
	return parse(s, "UpdateExpression", text, (*parser).update)
}

func (p *parser) update() *Update {
	var u Update
	var seen []string
	for p.token != "" {
		verb := p.accept("SET", "REMOVE", "ADD", "DELETE")
		if verb == "" {
			p.failSyntax()
		} else if slices.Contains(seen, verb) {
			p.fail("The %q section can only be used once in an update expression;", verb)
		}
		seen, u.adds = append(seen, verb), u.adds || verb == "SET" || verb == "ADD"
		for more := true; more; more = p.accept(",") != "" {
			target := p.path()
			a := p.action(verb)
			p.insert(&u.targets, target).action = a
			if p.err == nil && a.increments(target) {
				u.increments = append(u.increments, target.dotted())
			}
		}
	}
	slices.Sort(u.increments)
	return &u
}

func (p *parser) action(verb string) *action {
	a := &action{verb: verb}
	switch verb {
	case "SET":
		p.expect("=")
		if a.operand = p.sum(); !a.operand.isSum() {
			p.checkOperand(a.operand, inUpdate)
		}
	case "ADD", "DELETE":
		a.operand = p.value()
		if t := a.operand.value.Type; !t.IsSet() && (verb == "DELETE" || t != attr.Number) {
			p.fail("Incorrect operand type for operator or function; operator: %s, operand type: %s", verb, t)
		}
	}
	return a
}

func (n *node) isSum() bool { return n.op == "+" || n.op == "-" }

func (p *parser) sum() *node {
	n := p.term(p.sum)
	if op := p.accept("+", "-"); op != "" {
		n = &node{op: op, args: []*node{n, p.term(p.sum)}}
		p.checkOperands(n, inUpdate, attr.Number)
		p.countOperator()
	}
	return n
}

func (a *action) increments(target path) bool {
	switch a.verb {
	case "ADD":
		return a.operand.value.Type == attr.Number
	case "SET":
		n := a.operand
		return n.isSum() && n.args[0].yields(target) || n.op == "+" && n.args[1].yields(target)
	}
	return false
}

// yields reports whether n is the value at target, or a default for it.
func (n *node) yields(target path) bool {
	if n.op == "if_not_exists" {
		n = n.args[0]
	}
	return slices.Equal(n.path, target)
}

// Increments lists the dotted paths of the numbers that the update adds to or subtracts from.
func (u *Update) Increments() []string {
	if u == nil {
		return nil
	}
	return u.increments
}

// Changes reports whether the update writes to or removes any part of a top-level attribute.
func (u *Update) Changes(attribute string) bool {
	return u != nil && slices.Contains(u.targets.attributes(), attribute)
}

// OnlyRemoves reports whether the update has nothing but REMOVE and DELETE actions.
func (u *Update) OnlyRemoves() bool { return u != nil && !u.adds }

// Targets returns what an item holds at the update's paths. Like DynamoDB, it takes a list index as
// written, so it misses an element that SET appended and finds one that REMOVE moved down.
func (u *Update) Targets(item attr.Item) attr.Item {
	if u == nil {
		return nil
	}
	return u.targets.pick(item.Value()).Fields
}

const (
	errInvalidPath    = invalid("The document path provided in the update expression is invalid for update")
	errMissingOperand = invalid("The provided expression refers to an attribute that does not exist in the item")
	errOperandType    = invalid("An operand in the update expression has an incorrect data type")
)

// Apply returns the updated item. Every operand and list index refers to the item as it was, which
// is left alone. The caller validates the result.
func (u *Update) Apply(item attr.Item) (attr.Item, error) {
	if u == nil {
		return item, nil
	}
	updated, err := u.targets.rewrite(item.Value(), item)
	return updated.Fields, err
}

// rewrite returns what v, a part of item, becomes.
func (t *tree) rewrite(v attr.Value, item attr.Item) (attr.Value, error) {
	if t.action != nil {
		return t.action.apply(v, item)
	}
	if v.Type != t.branches[0].segment.container() {
		return v, errInvalidPath
	}
	fields, elements := maps.Clone(v.Fields), slices.Clone(v.Elements)
	for _, branch := range t.branches {
		part, err := branch.rewrite(branch.segment.in(v), item)
		switch s := branch.segment; {
		case err != nil:
			return v, err
		case v.Type == attr.Map && part.Type == attr.Missing:
			delete(fields, s.name)
		case v.Type == attr.Map:
			fields[s.name] = part
		case s.index < len(v.Elements):
			elements[s.index] = part
		default:
			elements = append(elements, part)
		}
	}
	elements = slices.DeleteFunc(elements, func(element attr.Value) bool { return element.Type == attr.Missing })
	return attr.Value{Type: v.Type, Fields: fields, Elements: elements}, nil
}

func (a *action) apply(old attr.Value, item attr.Item) (attr.Value, error) {
	switch a.verb {
	case "SET":
		return a.operand.compute(item)
	case "REMOVE":
		return attr.Value{}, nil
	}
	switch operand := a.operand.value; {
	case old.Type != attr.Missing && old.Type != operand.Type:
		return old, errOperandType
	case a.verb == "DELETE":
		return attr.Without(old, operand), nil
	case old.Type == attr.Number:
		return attr.Add(old, operand), nil
	case old.Type == attr.Missing:
		return operand, nil
	default:
		return attr.Union(old, operand), nil
	}
}

func (n *node) compute(item attr.Item) (attr.Value, error) {
	if n.op == "" {
		v := n.operand(item)
		if v.Type == attr.Missing {
			return v, errMissingOperand
		}
		return v, nil
	}
	a, err := n.args[0].compute(item)
	if n.op == "if_not_exists" && err != nil {
		return n.args[1].compute(item)
	}
	if n.op == "if_not_exists" || err != nil {
		return a, err
	}
	switch b, err := n.args[1].compute(item); {
	case err != nil:
		return b, err
	case n.op == "list_append" && a.Type == attr.List && b.Type == attr.List:
		return attr.Value{Type: attr.List, Elements: slices.Concat(a.Elements, b.Elements)}, nil
	case n.op == "+" && a.Type == attr.Number && b.Type == attr.Number:
		return attr.Add(a, b), nil
	case n.op == "-" && a.Type == attr.Number && b.Type == attr.Number:
		return attr.Subtract(a, b), nil
	}
	return a, errOperandType
}
