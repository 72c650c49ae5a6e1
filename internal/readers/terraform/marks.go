package terraform

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/aftermath/aftermath/internal/yamlfile"
)

var null = cty.NullVal(cty.DynamicPseudoType)

// The marks that a value may carry.
type (
	// failure is an error, on an unknown value. Only the try or can that it arose in may catch it.
	failure struct {
		err    *yamlfile.Error
		within *tryArgument
	}
	// assumption is a sentence for the report, on everything that an open value went into or decided.
	assumption string
	// open is on an open value itself, whose type is unknown: it is text until it is used as something else.
	open struct{ name, text string }
	// doubt says in what way a value may differ from the deployed one.
	doubt int
)

const (
	// madeUp is on what was computed from an invented value, and not on what that only chose.
	madeUp doubt = iota
	// madeUpNumber is beside it where a number was invented, since that cannot be told from a real one in JSON text.
	madeUpNumber
	// partial is on a collection that may have more elements, and on text made from one.
	partial
)

// tryArgument stands for one argument of try or can.
type tryArgument struct{ at hcl.Range }

func failed(err *yamlfile.Error) cty.Value { return cty.DynamicVal.Mark(failure{err: err}) }

// failureIn returns the error that comes first in the files, so that it is the same every time.
func failureIn(marks cty.ValueMarks) *yamlfile.Error {
	var first *yamlfile.Error
	for mark := range marks {
		if f, ok := mark.(failure); ok && (first == nil || f.err.Error() < first.Error()) {
			first = f.err
		}
	}
	return first
}

func isFailed(v cty.Value) bool { return !v.IsKnown() }

func assumptionsIn(marks cty.ValueMarks) []string {
	var all []string
	for mark := range marks {
		if a, ok := mark.(assumption); ok {
			all = append(all, string(a))
		}
	}
	slices.Sort(all)
	return all
}

// deciding returns the marks that pass from a condition or a key to what it chooses.
func deciding(marks cty.ValueMarks) cty.ValueMarks {
	kept := cty.ValueMarks{}
	for mark := range marks {
		if _, ok := mark.(assumption); ok {
			kept[mark] = struct{}{}
		}
	}
	return kept
}

func has(marks cty.ValueMarks, d doubt) bool {
	_, ok := marks[d]
	return ok
}

// openName returns the name of an open value that has not been changed in any way.
func openName(v cty.Value) (string, bool) {
	plain, marks := v.Unmark()
	if !plain.IsKnown() || plain.IsNull() || plain.Type() != cty.String {
		return "", false
	}
	name := ""
	for mark := range marks {
		if o, ok := mark.(open); ok && o.text == plain.AsString() && (name == "" || o.name < name) {
			name = o.name
		}
	}
	return name, name != ""
}

// open returns what the user gave for a value that only a deployment knows, or else invents it.
func (r *reader) open(at hcl.Range, name string) cty.Value {
	if given, ok := r.values.Given(name); ok {
		return r.given(at, name, given, strings.HasPrefix(given, "[") || strings.HasPrefix(given, "{"))
	}
	text, err := r.values.Invent(name)
	if err != nil {
		r.stop(errorAt(at, "%v", err))
	}
	return cty.StringVal(text).WithMarks(cty.NewValueMarks(open{name, text}, madeUp, takenToBe(name, fmt.Sprintf("%q", text))))
}

func takenToBe(name, what string) assumption {
	noun := "the variable"
	if strings.ContainsAny(name, ". ") {
		noun = "the open value"
	}
	return assumption(fmt.Sprintf("%s %s is taken to be %s", noun, name, what))
}

// shaped gives an open value a primitive type. Any other value is returned as it is.
func shaped(v cty.Value, ty cty.Type) cty.Value {
	name, isOpen := openName(v)
	switch {
	case isOpen && ty == cty.Number:
		return cty.NumberIntVal(1).WithMarks(cty.NewValueMarks(madeUp, madeUpNumber, takenToBe(name, "1")))
	case isOpen && ty == cty.Bool:
		return cty.False.WithMarks(cty.NewValueMarks(madeUp, takenToBe(name, "false")))
	}
	return v
}

// unknownElements marks a collection that stands for an open one.
func unknownElements(name string) cty.ValueMarks {
	return cty.NewValueMarks(partial, takenToBe(name, "empty"))
}

// lazy is a resource, a nested block or a module, whose attributes are evaluated when they are asked for.
type lazy interface {
	attribute(at hcl.Range, name string) (v cty.Value, ok bool)
	attributeNames() []string
}

var lazyType = cty.Capsule("object", reflect.TypeFor[lazy]())

func lazyValue(l lazy) cty.Value { return cty.CapsuleVal(lazyType, &l) }

func asLazy(v cty.Value) (lazy, bool) {
	if v, _ = v.Unmark(); v.Type() == lazyType && v.IsKnown() && !v.IsNull() {
		return *v.EncapsulatedValue().(*lazy), true
	}
	return nil, false
}

// whole turns a lazy value into an object.
func whole(at hcl.Range, v cty.Value) cty.Value {
	l, ok := asLazy(v)
	if !ok {
		return v
	}
	attributes := map[string]cty.Value{}
	for _, name := range l.attributeNames() {
		if attribute, ok := l.attribute(at, name); ok {
			attributes[name] = attribute
		}
	}
	return cty.ObjectVal(attributes).WithSameMarks(v)
}

func isCollection(v cty.Value) bool { return isSequence(v) || isMapping(v) }

func isSequence(v cty.Value) bool {
	ty := v.Type()
	return v.IsKnown() && !v.IsNull() && (ty.IsListType() || ty.IsTupleType() || ty.IsSetType())
}

func isMapping(v cty.Value) bool {
	return v.IsKnown() && !v.IsNull() && (v.Type().IsMapType() || v.Type().IsObjectType())
}

// weigh counts a value against the limits, and returns all the marks in it. Values share their parts, so a
// small file can make one that would take for ever to walk: nothing walks a value that has not been weighed.
func (r *reader) weigh(at hcl.Range, v cty.Value) cty.ValueMarks {
	all := cty.ValueMarks{}
	var walk func(cty.Value, int)
	walk = func(v cty.Value, depth int) {
		v, marks := v.Unmark()
		maps.Copy(all, marks)
		switch {
		case !r.step(at, 1+len(marks)) || !v.IsKnown() || v.IsNull():
		case depth > yamlfile.MaxDepth:
			r.stop(errorAt(at, "values are nested deeper than the limit of %d levels", yamlfile.MaxDepth))
		case v.Type() == cty.String:
			r.step(at, len(v.AsString())/64)
		case v.Type() == cty.Number:
			const largestExponent = 1024
			if n := v.AsBigFloat(); max(n.MantExp(nil), -n.MantExp(nil)) > largestExponent {
				r.stop(errorAt(at, "this number is out of range"))
			}
		case isCollection(v):
			for it := v.ElementIterator(); r.fatal == nil && it.Next(); {
				_, element := it.Element()
				walk(element, depth+1)
			}
		}
	}
	walk(v, 0)
	return all
}

// settle returns a value with no marks and nothing lazy in it, and the marks that it had.
func (r *reader) settle(at hcl.Range, v cty.Value) (cty.Value, cty.ValueMarks) {
	marks := r.weigh(at, v)
	if r.fatal != nil {
		return cty.DynamicVal, marks
	}
	if v, _ = v.UnmarkDeep(); !holdsLazy(v.Type()) || !v.IsKnown() || v.IsNull() {
		return v, marks
	}
	if !r.enter(at) {
		return cty.DynamicVal, marks
	}
	defer r.leave()
	inner := func(element cty.Value) cty.Value {
		element, more := r.settle(at, element)
		maps.Copy(marks, more)
		return element
	}
	if _, ok := asLazy(v); ok {
		return inner(whole(at, v)), marks
	}
	return mapElements(v, inner), marks
}

func holdsLazy(ty cty.Type) bool {
	switch {
	case ty.IsCollectionType():
		return holdsLazy(ty.ElementType())
	case ty.IsTupleType():
		return slices.ContainsFunc(ty.TupleElementTypes(), holdsLazy)
	case ty.IsObjectType():
		for _, attribute := range ty.AttributeTypes() {
			if holdsLazy(attribute) {
				return true
			}
		}
	}
	return ty == lazyType
}

// mapElements returns a tuple or an object with each element of an unmarked collection replaced.
func mapElements(v cty.Value, replace func(cty.Value) cty.Value) cty.Value {
	items, fields := []cty.Value{}, map[string]cty.Value{}
	for key, element := range v.Elements() {
		if isMapping(v) {
			fields[key.AsString()] = replace(element)
		} else {
			items = append(items, replace(element))
		}
	}
	if isMapping(v) {
		return cty.ObjectVal(fields)
	}
	return cty.TupleVal(items)
}

// enter goes one level deeper into an evaluation, unless that is too deep.
func (r *reader) enter(at hcl.Range) bool {
	if r.depth >= maxDepth {
		r.stop(errorAt(at, "expressions and references are nested deeper than the limit of %d levels", maxDepth))
	}
	if !r.step(at, 1) {
		return false
	}
	r.depth++
	return true
}

func (r *reader) leave() { r.depth-- }

// memos evaluates each named value at most once.
type memos map[string]*cty.Value

func (m memos) once(r *reader, at hcl.Range, name string, evaluate func() cty.Value) cty.Value {
	v, started := m[name]
	if started && v == nil {
		return failed(errorAt(at, "%s depends on itself", name))
	}
	if !started {
		m[name] = nil
		v = new(evaluate())
		if r.weigh(at, *v); r.fatal != nil {
			v = new(cty.DynamicVal)
		}
		m[name] = v
	}
	return *v
}
