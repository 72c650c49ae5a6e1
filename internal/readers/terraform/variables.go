package terraform

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/ext/typeexpr"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"

	"github.com/aftermath/aftermath/internal/yamlfile"
)

// isAutomatic reports whether Terraform loads a file of variables by itself.
func isAutomatic(name string) bool {
	name = strings.TrimSuffix(name, ".json")
	return name == "terraform.tfvars" || strings.HasSuffix(name, ".auto.tfvars")
}

// readVarFiles returns each variable's last assignment, in Terraform's order of precedence.
func (r *reader) readVarFiles() (hclsyntax.Attributes, error) {
	var first, later []string
	entries, _ := os.ReadDir(r.dir)
	for _, e := range entries {
		if path := filepath.Join(r.dir, e.Name()); strings.Contains(e.Name(), ".auto.") && isAutomatic(e.Name()) {
			later = append(later, path)
		} else if isAutomatic(e.Name()) {
			first = append(first, path)
		}
	}
	all := hclsyntax.Attributes{}
	for _, path := range slices.Concat(first, later, r.options.VarFiles) {
		body, err := parseFile(path, variablesFromJSON)
		if err != nil {
			return nil, err
		}
		for _, b := range body.Blocks {
			return nil, errorAt(b.TypeRange, "a file of variables holds no blocks: write %s = {...}", b.Type)
		}
		maps.Copy(all, body.Attributes)
	}
	return all, nil
}

func (m *module) variable(name string) cty.Value {
	block := m.blocks["var."+name]
	if block == nil {
		return m.caller.get(name) // a likeness declares only the variables that have a default
	}
	ty, defaults, err := variableType(block.Body)
	if err != nil {
		return failed(err)
	}
	declaration := object{body: block.Body, scope: m.scope(), at: block.TypeRange}
	v, at, assigned := m.assigned(name, block.TypeRange, ty)
	nullable := !declaration.get("nullable").RawEquals(cty.False)
	switch {
	case assigned && (nullable || !v.IsNull()):
	case block.Body.Attributes["default"] != nil:
		v, at = declaration.get("default"), block.TypeRange
	case m.caller == nil:
		v = m.open(at, name)
	default:
		return failed(errorAt(m.caller.at, "%s needs a value for %s", m.caller.address, name))
	}
	if m.weigh(at, v); m.fatal != nil {
		return cty.DynamicVal
	}
	if defaults != nil {
		v = defaults.Apply(v)
	}
	v = m.scope().conform(at, name, v, ty)
	if declaration.get("sensitive").RawEquals(cty.True) {
		m.keepSecret(v)
	}
	return v
}

// assigned returns the value that a variable was given, and where.
func (m *module) assigned(name string, declared hcl.Range, ty cty.Type) (cty.Value, hcl.Range, bool) {
	if m.caller != nil {
		return m.caller.get(name), m.caller.placeOf(name), m.caller.body.Attributes[name] != nil
	}
	if text, ok := m.values.Given(name); ok {
		bracketed := strings.HasPrefix(text, "[") || strings.HasPrefix(text, "{")
		if (ty.IsListType() || ty.IsSetType() || ty.IsTupleType()) && !bracketed {
			var items []cty.Value
			for item := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == ',' }) {
				items = append(items, cty.StringVal(item))
			}
			return cty.TupleVal(items), declared, true
		}
		return m.given(declared, name, text, bracketed && !ty.IsPrimitiveType()), declared, true
	}
	if a := m.varFiles[name]; a != nil {
		return m.constants().eval(a.Expr), a.NameRange, true
	}
	return null, declared, false
}

// constants is a scope in which nothing is declared.
func (r *reader) constants() scope {
	return r.newModule(&module{config: newConfig(), path: "."}).scope()
}

// given reads a value from the config's parameters. As with -var, a list or a map is written in HCL.
func (r *reader) given(at hcl.Range, name, text string, structured bool) cty.Value {
	if !structured {
		return cty.StringVal(text)
	}
	expression, err := parseExpression(text, at)
	if err != nil {
		return failed(errorAt(at, "the value of %s under `parameters` is %s", name, err.Msg))
	}
	return r.constants().eval(expression)
}

func variableType(body *hclsyntax.Body) (cty.Type, *typeexpr.Defaults, *yamlfile.Error) {
	a := body.Attributes["type"]
	if a == nil {
		return cty.DynamicPseudoType, nil, nil
	}
	expression := a.Expr
	switch text := spelling(expression); text {
	case "":
	case "list", "map":
		return cty.DynamicPseudoType, nil, nil
	default: // JSON and old modules put it in quotes
		var err *yamlfile.Error
		if expression, err = parseExpression(text, a.NameRange); err != nil {
			return cty.NilType, nil, err
		}
	}
	// HCL evaluates the defaults of optional attributes itself, so they must not be able to expand.
	expands := false
	_ = hclsyntax.VisitAll(expression, func(n hclsyntax.Node) hcl.Diagnostics {
		_, loops := n.(*hclsyntax.ForExpr)
		expands = expands || loops
		return nil
	})
	if expands {
		return cty.NilType, nil, errorAt(a.NameRange, "a loop in a variable's type cannot be read")
	}
	ty, defaults, diagnostics := typeexpr.TypeConstraintWithDefaults(expression)
	if d := firstError(diagnostics); d != nil {
		return cty.NilType, nil, errorAt(a.NameRange, "%s", sentence(d))
	}
	return ty, defaults, nil
}

// conform converts a value to a type part by part, so that what is open or failed in it leaves the rest sound.
func (s scope) conform(at hcl.Range, name string, v cty.Value, ty cty.Type) cty.Value {
	_, isOpen := openName(v)
	_, isLazy := asLazy(v)
	switch {
	case isFailed(v) || ty == cty.DynamicPseudoType:
		return v
	case v.IsNull():
		return cty.NullVal(ty.WithoutOptionalAttributesDeep()).WithSameMarks(v)
	case ty.IsPrimitiveType():
		return s.primitive(at, v, ty)
	case ty.IsObjectType() && (isOpen || isLazy || isMapping(v)):
		fields := map[string]cty.Value{}
		for _, key := range slices.Sorted(maps.Keys(ty.AttributeTypes())) {
			field, ok := s.element(at, v, cty.StringVal(key))
			if !ok {
				if field = null; !ty.AttributeOptional(key) {
					field = s.failUnlessMadeUp(at, v.Marks(), "%s needs the attribute %q", name, key)
				}
			}
			fields[key] = s.conform(at, name, field, ty.AttributeType(key))
		}
		return cty.ObjectVal(fields)
	case isOpen:
		return v
	}
	plain, marks := whole(at, v).Unmark()
	if !isCollection(plain) || isMapping(plain) != ty.IsMapType() {
		return s.failUnlessMadeUp(at, marks, "%s must be of type %s, not %s", name, typeexpr.TypeString(ty), describe(plain))
	}
	if ty.IsCollectionType() {
		plain = mapElements(plain, func(element cty.Value) cty.Value { return s.conform(at, name, element, ty.ElementType()) })
	}
	// Where the elements will not make one type, a tuple or an object serves as well.
	if sound := failureIn(s.weigh(at, plain)) == nil && s.fatal == nil; sound && !holdsLazy(plain.Type()) {
		if converted, err := convert.Convert(plain, ty); err == nil {
			plain = converted
		}
	}
	return plain.WithMarks(marks)
}

// keepSecret has the text in a value hidden from reports.
func (r *reader) keepSecret(v cty.Value) {
	if plain, _ := v.Unmark(); isCollection(plain) {
		for _, element := range plain.Elements() {
			r.keepSecret(element)
		}
	} else if text, ok := textOf(v); ok && !v.HasMark(madeUp) {
		r.values.Hide(text)
	}
}
