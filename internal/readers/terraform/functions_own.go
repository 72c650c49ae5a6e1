package terraform

import (
	"maps"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"
)

// ownNames are the functions that must see marks or the scope.
var ownNames = []string{
	"lookup", "length", "coalesce", "coalescelist", "one", "tolist", "toset", "tomap", "tostring", "tonumber", "tobool",
	"sensitive", "nonsensitive", "templatefile", "templatestring",
}

type callable func(s scope, at hcl.Range, args []cty.Value) cty.Value

func ownFunction(name string) callable {
	taking := func(least, most int, f callable) callable {
		return func(s scope, at hcl.Range, args []cty.Value) cty.Value {
			if len(args) < least || len(args) > most {
				return failed(errorAt(at, "%s cannot take %d arguments", name, len(args)))
			}
			if isFailed(args[0]) {
				return args[0]
			}
			return f(s, at, args)
		}
	}
	to := func(ty cty.Type) callable {
		return taking(1, 1, func(s scope, at hcl.Range, args []cty.Value) cty.Value {
			return s.conform(at, "the argument of "+name, args[0], ty)
		})
	}
	switch name {
	case "lookup":
		return taking(2, 3, scope.lookupIn)
	case "length":
		return taking(1, 1, scope.length)
	case "coalesce", "coalescelist":
		return taking(1, maxSteps, scope.coalesce)
	case "one":
		return taking(1, 1, scope.one)
	case "tolist":
		return to(cty.List(cty.DynamicPseudoType))
	case "toset":
		return to(cty.Set(cty.DynamicPseudoType))
	case "tomap":
		return to(cty.Map(cty.DynamicPseudoType))
	case "tostring":
		return to(cty.String)
	case "tonumber":
		return to(cty.Number)
	case "tobool":
		return to(cty.Bool)
	case "nonsensitive":
		return to(cty.DynamicPseudoType)
	case "sensitive":
		return taking(1, 1, func(s scope, at hcl.Range, args []cty.Value) cty.Value {
			if s.weigh(at, args[0]); s.fatal == nil {
				s.keepSecret(args[0])
			}
			return args[0]
		})
	case "templatefile":
		return taking(2, 2, func(s scope, at hcl.Range, args []cty.Value) cty.Value {
			path, _ := textOf(args[0])
			return s.render(at, rangeOf(s.local(path), 1), s.callWith(at, "file", args[0]), args[1])
		})
	case "templatestring":
		return taking(2, 2, func(s scope, at hcl.Range, args []cty.Value) cty.Value { return s.render(at, at, args[0], args[1]) })
	}
	return nil
}

func (s scope) lookupIn(at hcl.Range, args []cty.Value) cty.Value {
	_, isOpen := openName(args[0])
	if _, isLazy := asLazy(args[0]); len(args) == 2 || !isOpen && !isLazy && !isMapping(args[0]) {
		return s.index(at, args[0], args[1])
	}
	key := s.primitive(at, args[1], cty.String)
	if isFailed(key) {
		return key
	}
	plainKey, marks := key.Unmark()
	v, found := s.element(at, args[0], plainKey)
	if !found {
		v = args[2].WithMarks(deciding(args[0].Marks()))
	}
	return v.WithMarks(deciding(marks))
}

func (s scope) length(at hcl.Range, args []cty.Value) cty.Value {
	if name, isOpen := openName(args[0]); isOpen {
		return cty.NumberIntVal(1).WithMarks(cty.NewValueMarks(madeUp, madeUpNumber, partial, takenToBe(name, "of length 1")))
	}
	if plain, _ := whole(at, args[0]).Unmark(); isCollection(plain) {
		return cty.NumberIntVal(int64(plain.LengthInt())).WithMarks(shapeMarks(args[0]))
	}
	return s.apply(at, "length", textLength, args)
}

// coalesce passes over empty text too, unlike cty's.
func (s scope) coalesce(at hcl.Range, args []cty.Value) cty.Value {
	marks := cty.ValueMarks{}
	for _, arg := range args {
		plain, _ := arg.Unmark()
		if !plain.IsNull() && !plain.RawEquals(cty.StringVal("")) && (!isSequence(plain) || plain.LengthInt() > 0) {
			return arg.WithMarks(marks)
		}
		maps.Copy(marks, deciding(arg.Marks()))
	}
	return s.fail(at, "every argument is null or empty").WithMarks(marks)
}

func (s scope) one(at hcl.Range, args []cty.Value) cty.Value {
	if _, isOpen := openName(args[0]); isOpen {
		return args[0]
	}
	switch _, items, problem := s.entries(at, args[0]); {
	case problem != cty.NilVal:
		return problem
	case len(items) > 1:
		return s.fail(at, "one takes a list of at most one element, and this has %d", len(items))
	case len(items) == 1:
		return items[0]
	}
	return null.WithMarks(deciding(args[0].Marks()))
}

// render evaluates a template, which sees only the variables that it is given. Its text starts at source.
func (s scope) render(at, source hcl.Range, template, variables cty.Value) cty.Value {
	if _, isOpen := openName(template); isOpen {
		return template
	}
	if template = s.primitive(at, template, cty.String); isFailed(template) {
		return template
	}
	text, _ := textOf(template)
	if !s.step(at, len(text)) {
		return cty.DynamicVal
	}
	expression, err := parseTemplate(text, source)
	if err != nil {
		return failed(err)
	}
	inner := s.constants()
	inner.trying = s.trying
	if !variables.IsNull() {
		if _, isOpen := openName(variables); isOpen || variables.HasMark(partial) {
			return s.openResult(at, "the template")
		}
		names, values, problem := s.entries(at, variables)
		if problem != cty.NilVal {
			return problem
		}
		for i := range names {
			name, _ := textOf(names[i])
			inner = inner.with(name, values[i])
		}
	}
	return inner.eval(expression).WithSameMarks(template)
}
