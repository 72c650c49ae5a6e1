package terraform

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"
	"github.com/zclconf/go-cty/cty/function"
)

func (s scope) call(e *hclsyntax.FunctionCallExpr) cty.Value {
	at, name := e.NameRange, strings.TrimPrefix(e.Name, "core::")
	switch {
	case name == "try" && len(e.Args) > 0:
		return s.try(e.Args)
	case name == "can" && len(e.Args) == 1:
		v, caught := s.attemptTo(e.Args[0])
		if !caught && isFailed(v) {
			return v
		}
		return cty.BoolVal(!caught).WithMarks(deciding(v.Marks()))
	}
	args := s.evalAll(e.Args)
	if last := len(args) - 1; e.ExpandFinal {
		if _, isOpen := openName(args[last]); !isOpen {
			_, items, problem := s.entries(at, args[last])
			if problem != cty.NilVal {
				return problem
			}
			return s.callWith(at, name, append(args[:last:last], items...)...).WithMarks(shapeMarks(args[last]))
		}
	}
	return s.callWith(at, name, args...)
}

// attemptTo evaluates an argument of try or can. As in Terraform, an error that comes from a local or an
// attribute that it refers to is not caught.
func (s scope) attemptTo(e hclsyntax.Expression) (v cty.Value, caught bool) {
	s.trying = &tryArgument{e.Range()}
	v = s.eval(e)
	for mark := range s.weigh(e.Range(), v) {
		if f, ok := mark.(failure); ok && f.within == s.trying {
			return v, true
		}
	}
	return v, false
}

func (s scope) try(candidates []hclsyntax.Expression) cty.Value {
	marks, last := cty.ValueMarks{}, len(candidates)-1
	for _, e := range candidates[:last] {
		v, caught := s.attemptTo(e)
		if !caught {
			return v.WithMarks(marks)
		}
		maps.Copy(marks, deciding(v.Marks()))
	}
	return s.eval(candidates[last]).WithMarks(marks)
}

func (s scope) callWith(at hcl.Range, name string, args ...cty.Value) cty.Value {
	if own := ownFunction(name); own != nil {
		return own(s, at, args)
	}
	f, known := library[name]
	if !known {
		f, known = s.fileFunction(name)
	}
	switch {
	case known && slices.Contains(rearranging, name):
		return s.rearrange(at, name, f, args)
	case known:
		return s.apply(at, name, f, args)
	}
	// Providers bring functions of their own, and Terraform adds more, so only a near miss is an error.
	if near := slipFor(name, slices.Concat(slices.Sorted(maps.Keys(library)), ownNames)); near != "" {
		return failed(errorAt(at, "there is no function %s; did you mean %q?", name, near))
	}
	return s.openResult(at, "the result of "+name)
}

// apply calls a function on plain values. Its result has the marks of all that went into it.
func (s scope) apply(at hcl.Range, name string, f function.Function, args []cty.Value) cty.Value {
	all, plain := cty.ValueMarks{}, make([]cty.Value, len(args))
	for i, arg := range args {
		var marks cty.ValueMarks
		plain[i], marks = s.settle(at, shaped(arg, parameterType(f, i)))
		maps.Copy(all, marks)
	}
	if failureIn(all) != nil || s.fatal != nil {
		return cty.DynamicVal.WithMarks(all)
	}
	if grows := growth[name]; grows != nil && grows(plain) > maxText {
		s.stop(errorAt(at, "%s would make more than the limit of 1 MiB", name))
		return cty.DynamicVal
	}
	result, err := s.invoke(at, f, plain)
	if err != nil {
		// What is decoded from an open value, or picked from it, goes by the same name.
		for _, arg := range args {
			if _, isOpen := openName(arg); isOpen {
				return arg
			}
		}
		return s.failUnlessMadeUp(at, all, "%s fails: %v", name, err)
	}
	return result.WithMarks(all)
}

// rearrange calls a function that only moves elements about, so that each keeps its own marks and stays lazy.
func (s scope) rearrange(at hcl.Range, name string, f function.Function, args []cty.Value) cty.Value {
	shape := cty.ValueMarks{}
	for i, arg := range args {
		args[i] = whole(at, shaped(arg, parameterType(f, i)))
		openAs, isOpen := openName(args[i])
		switch {
		case isFailed(arg):
			return arg
		case isOpen && name == "merge":
			args[i] = cty.EmptyObjectVal
			maps.Copy(shape, unknownElements(openAs))
		case isOpen && name == "concat":
			// One element, and not none, since a policy with no resources would deny what the real one allows.
			args[i] = cty.TupleVal([]cty.Value{arg})
			shape[partial] = struct{}{}
		case isOpen:
			return arg
		case name == "concat" && arg.Type().IsSetType() && !arg.IsNull():
			plain, marks := arg.Unmark()
			args[i] = cty.TupleVal(plain.AsValueSlice()).WithMarks(marks)
		}
	}
	all := s.weigh(at, cty.TupleVal(args))
	if s.fatal != nil {
		return cty.DynamicVal
	}
	result, err := s.invoke(at, f, args)
	if (err != nil || isFailed(result)) && failureIn(all) != nil {
		return cty.DynamicVal.WithMarks(all)
	}
	if err != nil {
		return s.failUnlessMadeUp(at, all, "%s fails: %v", name, err)
	}
	return result.WithMarks(shape)
}

func parameterType(f function.Function, i int) cty.Type {
	if parameters := f.Params(); i < len(parameters) {
		return parameters[i].Type
	}
	if rest := f.VarParam(); rest != nil {
		return rest.Type
	}
	return cty.DynamicPseudoType
}

func (r *reader) invoke(at hcl.Range, f function.Function, args []cty.Value) (cty.Value, error) {
	for i, arg := range args {
		converted, err := convert.Convert(arg, parameterType(f, i))
		if err != nil {
			return cty.NilVal, err
		}
		if args[i] = converted; converted.Type() == cty.Number {
			r.weigh(at, converted)
		}
	}
	if r.fatal != nil {
		return cty.DynamicVal, nil
	}
	result, err := f.Call(args)
	if _, panicked := errors.AsType[function.PanicError](err); panicked {
		err = errors.New("it cannot take these arguments")
	}
	if err != nil {
		return cty.NilVal, err
	}
	if text, _ := textOf(result); len(text) > maxText {
		return r.tooLong(at), nil
	}
	if r.weigh(at, result); r.fatal != nil {
		return cty.DynamicVal, nil
	}
	return result, nil
}
