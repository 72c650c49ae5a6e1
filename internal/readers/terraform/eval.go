package terraform

import (
	"fmt"
	"maps"
	"path/filepath"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"
)

// scope is where an expression stands: in a module, inside loops, and perhaps inside try or can.
type scope struct {
	*module
	bound  *binding
	trying *tryArgument
}

// binding is a name such as each, count or a loop's variable.
type binding struct {
	name  string
	value cty.Value
	outer *binding
}

// splatItem is the name that a splat's element is bound to. No file can spell it.
const splatItem = "*"

func (s scope) with(name string, value cty.Value) scope {
	s.bound = &binding{name, value, s.bound}
	return s
}

func (s scope) lookup(name string) (cty.Value, bool) {
	for b := s.bound; b != nil; b = b.outer {
		if b.name == name {
			return b.value, true
		}
	}
	return cty.NilVal, false
}

// fail is an error that try may catch.
func (s scope) fail(at hcl.Range, format string, args ...any) cty.Value {
	return cty.DynamicVal.Mark(failure{errorAt(at, format, args...), s.trying})
}

// failUnlessMadeUp blames an operation only if its operands are the real ones. Otherwise its result is open too.
func (s scope) failUnlessMadeUp(at hcl.Range, marks cty.ValueMarks, format string, args ...any) cty.Value {
	if has(marks, madeUp) || has(marks, partial) {
		return s.openResult(at, "the expression")
	}
	return s.fail(at, format, args...)
}

func (s scope) openResult(at hcl.Range, of string) cty.Value {
	name := fmt.Sprintf("%s at %s:%d:%d", of, filepath.Base(at.Filename), at.Start.Line, at.Start.Column)
	if s.address != "" {
		name += " in " + strings.TrimSuffix(s.address, ".")
	}
	return s.open(at, name)
}

// eval is our own walk over HCL's syntax, since HCL's evaluates both branches of a condition, needs every
// reference beforehand and has no limits.
func (s scope) eval(e hclsyntax.Expression) cty.Value {
	if !s.enter(e.Range()) {
		return cty.DynamicVal
	}
	defer s.leave()
	switch e := e.(type) {
	case *hclsyntax.LiteralValueExpr:
		return e.Val
	case *hclsyntax.ParenthesesExpr:
		return s.eval(e.Expression)
	case *hclsyntax.TemplateWrapExpr:
		return s.eval(e.Wrapped)
	case *hclsyntax.TemplateExpr:
		return s.concatenate(e.Range(), s.evalAll(e.Parts))
	case *hclsyntax.TemplateJoinExpr:
		parts, marks := s.eval(e.Tuple).Unmark()
		if !isSequence(parts) {
			return parts.WithMarks(marks)
		}
		return s.concatenate(e.Range(), parts.AsValueSlice()).WithMarks(marks)
	case *hclsyntax.TupleConsExpr:
		return cty.TupleVal(s.evalAll(e.Exprs))
	case *hclsyntax.ObjectConsExpr:
		return s.object(e)
	case *hclsyntax.ObjectConsKeyExpr:
		if name := hcl.ExprAsKeyword(e.Wrapped); name != "" && !e.ForceNonLiteral {
			return cty.StringVal(name)
		}
		return s.eval(e.Wrapped)
	case *hclsyntax.ScopeTraversalExpr:
		return s.reference(e.Traversal)
	case *hclsyntax.RelativeTraversalExpr:
		return s.traverse(s.eval(e.Source), e.Traversal)
	case *hclsyntax.IndexExpr:
		return s.index(e.BracketRange, s.eval(e.Collection), s.eval(e.Key))
	case *hclsyntax.SplatExpr:
		return s.splat(e)
	case *hclsyntax.AnonSymbolExpr:
		item, _ := s.lookup(splatItem)
		return item
	case *hclsyntax.ForExpr:
		return s.loop(e)
	case *hclsyntax.ConditionalExpr:
		return s.choose(e)
	case *hclsyntax.UnaryOpExpr:
		return s.operate(e.Range(), e.Op, s.eval(e.Val))
	case *hclsyntax.BinaryOpExpr:
		return s.binary(e)
	case *hclsyntax.FunctionCallExpr:
		return s.call(e)
	}
	return s.fail(e.Range(), "this kind of expression cannot be read")
}

func (s scope) evalAll(expressions []hclsyntax.Expression) []cty.Value {
	var values []cty.Value
	for _, e := range expressions {
		values = append(values, s.eval(e))
	}
	return values
}

// primitive converts to text, a number or a boolean. The result is failed, or else it is not null.
func (s scope) primitive(at hcl.Range, v cty.Value, ty cty.Type) cty.Value {
	plain, marks := shaped(v, ty).Unmark()
	switch {
	case isFailed(plain):
		return v
	case plain.IsNull():
		return s.fail(at, "this must be a %s, and it is null", ty.FriendlyName())
	case !plain.Type().IsPrimitiveType():
		return s.fail(at, "this must be a %s, not %s", ty.FriendlyName(), describe(plain))
	}
	if s.weigh(at, plain); s.fatal != nil {
		return cty.DynamicVal
	}
	converted, err := convert.Convert(plain, ty)
	switch {
	case err != nil && has(marks, madeUp):
		return s.primitive(at, s.openResult(at, "the expression"), ty)
	case err != nil:
		return s.fail(at, "this must be a %s, not %s", ty.FriendlyName(), describe(plain))
	}
	if s.weigh(at, converted); s.fatal != nil {
		return cty.DynamicVal
	}
	return converted.WithMarks(marks)
}

func describe(v cty.Value) string {
	switch v, _ = v.Unmark(); {
	case v.IsNull():
		return "null"
	case isSequence(v):
		return "a list"
	case v.Type() == cty.String && v.IsKnown():
		return fmt.Sprintf("%.60q", v.AsString())
	case v.Type().IsPrimitiveType():
		return "a " + v.Type().FriendlyName()
	}
	return "an object"
}

func (s scope) concatenate(at hcl.Range, parts []cty.Value) cty.Value {
	var text strings.Builder
	all := cty.ValueMarks{}
	for _, part := range parts {
		if part = s.primitive(at, part, cty.String); isFailed(part) {
			return part
		}
		plain, marks := part.Unmark()
		maps.Copy(all, marks)
		if text.WriteString(plain.AsString()); text.Len() > maxText {
			return s.tooLong(at)
		}
	}
	return cty.StringVal(text.String()).WithMarks(all)
}

func (r *reader) tooLong(at hcl.Range) cty.Value {
	r.stop(errorAt(at, "this makes text longer than the limit of 1 MiB"))
	return cty.DynamicVal
}

func (s scope) object(e *hclsyntax.ObjectConsExpr) cty.Value {
	fields, all := map[string]cty.Value{}, cty.ValueMarks{}
	for _, item := range e.Items {
		key := s.primitive(item.KeyExpr.Range(), s.eval(item.KeyExpr), cty.String)
		if isFailed(key) {
			return key
		}
		name, marks := key.Unmark()
		fields[name.AsString()] = s.eval(item.ValueExpr).WithMarks(deciding(marks))
		if has(marks, madeUp) {
			all[partial] = struct{}{}
		}
	}
	return cty.ObjectVal(fields).WithMarks(all)
}

// holds evaluates a condition. When it fails, the verdict is the failed value.
func (s scope) holds(e hclsyntax.Expression) (held bool, verdict cty.Value) {
	verdict = s.primitive(e.Range(), s.eval(e), cty.Bool)
	plain, _ := verdict.Unmark()
	return !isFailed(plain) && plain.True(), verdict
}

func (s scope) choose(e *hclsyntax.ConditionalExpr) cty.Value {
	held, verdict := s.holds(e.Condition)
	if isFailed(verdict) {
		return verdict
	}
	branch := e.FalseResult
	if held {
		branch = e.TrueResult
	}
	return s.eval(branch).WithMarks(deciding(verdict.Marks()))
}

func (s scope) binary(e *hclsyntax.BinaryOpExpr) cty.Value {
	switch e.Op {
	case hclsyntax.OpLogicalAnd, hclsyntax.OpLogicalOr:
		// An operand that settles the result by itself is enough, whatever is open or wrong in the other.
		settles := func(held bool, verdict cty.Value) bool {
			return !isFailed(verdict) && held == (e.Op == hclsyntax.OpLogicalOr)
		}
		leftHeld, left := s.holds(e.LHS)
		if settles(leftHeld, left) && !left.IsMarked() {
			return left
		}
		rightHeld, right := s.holds(e.RHS)
		switch {
		case settles(rightHeld, right) && (!right.IsMarked() || !settles(leftHeld, left)):
			return right
		case settles(leftHeld, left):
			return left
		}
		return s.operate(e.Range(), e.Op, left, right)
	case hclsyntax.OpEqual, hclsyntax.OpNotEqual:
		left, right := s.eval(e.LHS), s.eval(e.RHS)
		if !isFailed(left) && !isFailed(right) && (left.IsNull() || right.IsNull()) {
			equal := left.IsNull() == right.IsNull()
			return cty.BoolVal(equal == (e.Op == hclsyntax.OpEqual)).WithSameMarks(left, right)
		}
		return s.operate(e.Range(), e.Op, shaped(left, right.Type()), shaped(right, left.Type()))
	}
	return s.operate(e.Range(), e.Op, s.eval(e.LHS), s.eval(e.RHS))
}

func (s scope) operate(at hcl.Range, op *hclsyntax.Operation, operands ...cty.Value) cty.Value {
	for i, parameter := range op.Impl.Params() {
		if parameter.Type.IsPrimitiveType() {
			operands[i] = s.primitive(at, operands[i], parameter.Type)
		}
	}
	return s.apply(at, "this operator", op.Impl, operands)
}

// entries returns the elements of what a loop runs over, with the marks of the collection on each.
func (s scope) entries(at hcl.Range, collection cty.Value) (keys, values []cty.Value, problem cty.Value) {
	plain, marks := whole(at, collection).Unmark()
	switch {
	case isFailed(plain):
		return nil, nil, collection
	case !isCollection(plain):
		return nil, nil, s.failUnlessMadeUp(at, marks, "a loop needs a list, set or map, not %s", describe(plain))
	case !s.step(at, plain.LengthInt()):
		return nil, nil, cty.DynamicVal
	}
	for key, value := range plain.Elements() {
		keys, values = append(keys, key), append(values, inherit(value, marks))
	}
	return keys, values, cty.NilVal
}

// inherit gives an element the marks of its collection.
func inherit(element cty.Value, marks cty.ValueMarks) cty.Value {
	if has(marks, partial) {
		marks = maps.Clone(marks)
		delete(marks, partial)
	}
	return element.WithMarks(marks)
}

// shapeMarks returns the marks that pass from a collection to another with as many elements.
func shapeMarks(collection cty.Value) cty.ValueMarks {
	marks := deciding(collection.Marks())
	if collection.HasMark(partial) {
		marks[partial] = struct{}{}
	}
	return marks
}

func (s scope) loop(e *hclsyntax.ForExpr) cty.Value {
	collection := s.eval(e.CollExpr)
	if _, isOpen := openName(collection); isOpen {
		return collection
	}
	keys, values, problem := s.entries(e.CollExpr.Range(), collection)
	if problem != cty.NilVal {
		return problem
	}
	marks := shapeMarks(collection)
	items, groups := []cty.Value{}, map[string][]cty.Value{}
	for i := range keys {
		inner := s.with(e.KeyVar, keys[i]).with(e.ValVar, values[i])
		if e.CondExpr != nil {
			held, verdict := inner.holds(e.CondExpr)
			if isFailed(verdict) {
				return verdict
			}
			if maps.Copy(marks, deciding(verdict.Marks())); !held {
				continue
			}
		}
		value := inner.eval(e.ValExpr)
		if e.KeyExpr == nil {
			items = append(items, value)
			continue
		}
		key := inner.primitive(e.KeyExpr.Range(), inner.eval(e.KeyExpr), cty.String)
		if isFailed(key) {
			return key
		}
		name, keyMarks := key.Unmark()
		if len(groups[name.AsString()]) > 0 && !e.Group && !has(keyMarks, madeUp) {
			return s.fail(e.KeyExpr.Range(), "two elements have the key %q", name.AsString())
		}
		groups[name.AsString()] = append(groups[name.AsString()], value.WithMarks(deciding(keyMarks)))
	}
	if e.KeyExpr == nil {
		return cty.TupleVal(items).WithMarks(marks)
	}
	fields := map[string]cty.Value{}
	for name, group := range groups {
		if fields[name] = group[0]; e.Group {
			fields[name] = cty.TupleVal(group)
		}
	}
	return cty.ObjectVal(fields).WithMarks(marks)
}

func (s scope) splat(e *hclsyntax.SplatExpr) cty.Value {
	source := s.eval(e.Source)
	if isFailed(source) {
		return source
	}
	if _, isOpen := openName(source); isOpen {
		return s.with(splatItem, source).eval(e.Each)
	}
	var items []cty.Value
	if isSequence(source) {
		_, items, _ = s.entries(e.Range(), source)
	} else if !source.IsNull() {
		items = []cty.Value{source}
	}
	for i, item := range items {
		items[i] = s.with(splatItem, item).eval(e.Each)
	}
	return cty.TupleVal(items).WithMarks(shapeMarks(source))
}
