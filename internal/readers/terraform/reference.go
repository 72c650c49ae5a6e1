package terraform

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/aftermath/aftermath/internal/template"
	"github.com/aftermath/aftermath/internal/yamlfile"
)

// reference evaluates a name with what follows it, such as aws_sqs_queue.jobs[0].arn.
func (s scope) reference(t hcl.Traversal) cty.Value {
	if v, ok := s.lookup(t.RootName()); ok {
		return s.traverse(v, t[1:])
	}
	at, names, length := t.SourceRange(), leadingNames(t), 2
	if names[0] == "data" || names[0] == "ephemeral" {
		length = 3
	}
	if len(names) < length {
		return failed(errorAt(at, "%s refers to nothing: put it in quotes if it is text", strings.Join(names, ".")))
	}
	return s.traverse(s.declared(at, names[0], strings.Join(names[:length], ".")), t[length:])
}

func (m *module) declared(at hcl.Range, kind, key string) cty.Value {
	name := strings.TrimPrefix(key, kind+".")
	switch key {
	case "path.module":
		return cty.StringVal(filepath.ToSlash(m.path))
	case "path.root":
		return cty.StringVal(".")
	case "path.cwd":
		dir, _ := filepath.Abs(m.dir)
		return cty.StringVal(filepath.ToSlash(dir))
	case "terraform.workspace", "tofu.workspace", "terraform.env":
		if m.options.Workspace == "" {
			return cty.StringVal("default").Mark(assumption(`the workspace is taken to be "default": terraform.workspace in aftermath.yaml sets it`))
		}
		return cty.StringVal(m.options.Workspace)
	}
	switch block := m.blocks[key]; {
	case kind == "local" && m.locals[name] != nil:
		return m.memos.once(m.reader, at, key, func() cty.Value { return m.scope().eval(m.locals[name].Expr) })
	case kind == "local":
		return failed(errorAt(at, "there is no %s%s", key, yamlfile.Hint(name, slices.Sorted(maps.Keys(m.locals)))))
	case kind == "var" && (block != nil || m.builtIn):
		return m.memos.once(m.reader, at, key, func() cty.Value { return m.variable(name) })
	case block == nil || kind == "output":
		return failed(errorAt(at, "there is no %s%s", key, yamlfile.Hint(name, m.named(kind))))
	}
	return m.expanded(at, key).value
}

func (s scope) traverse(v cty.Value, t hcl.Traversal) cty.Value {
	for _, step := range t {
		switch step := step.(type) {
		case hcl.TraverseAttr:
			v = s.index(step.SrcRange, v, cty.StringVal(step.Name))
		case hcl.TraverseIndex:
			v = s.index(step.SrcRange, v, step.Key)
		}
	}
	return v
}

// index takes an attribute or an element.
func (s scope) index(at hcl.Range, collection, key cty.Value) cty.Value {
	if isFailed(collection) {
		return collection
	}
	keyType := cty.String
	if isSequence(collection) {
		keyType = cty.Number
	}
	if key = s.primitive(at, key, keyType); isFailed(key) {
		return key
	}
	plain, marks := collection.Unmark()
	plainKey, keyMarks := key.Unmark()
	if element, ok := s.element(at, collection, plainKey); ok {
		return element.WithMarks(deciding(keyMarks))
	}
	known := keysOf(plain)
	// A key that we made up, or the workspace that nobody chose, cannot be expected in the user's map.
	guessed := has(keyMarks, madeUp) || len(keyMarks) > 0 && s.trying == nil
	if guessed && isMapping(plain) && len(known) > 0 {
		chosen := cmp.Or(template.LikeProduction(known), known[0])
		element, _ := s.element(at, collection, cty.StringVal(chosen))
		return element.WithMarks(deciding(keyMarks)).Mark(assumption(
			fmt.Sprintf("the map at %s:%d has no key %s, so %q is used", filepath.Base(at.Filename), at.Start.Line, describe(plainKey), chosen)))
	}
	switch {
	case isSequence(plain):
		if !has(marks, madeUp) && s.trying != nil {
			marks = nil
		}
		return s.failUnlessMadeUp(at, cty.NewValueMarks(marks, keyMarks), "there is no element %s in a list of %d%s",
			plainKey.AsBigFloat().Text('g', -1), plain.LengthInt(), because(collection.Marks())).WithMarks(deciding(collection.Marks()))
	case isMapping(plain) || plain.Type() == lazyType:
		if s.trying != nil {
			marks = nil
		}
		return s.failUnlessMadeUp(at, marks, "there is no attribute %q%s", plainKey.AsString(),
			yamlfile.Hint(plainKey.AsString(), known)).WithMarks(deciding(collection.Marks()))
	}
	return s.failUnlessMadeUp(at, marks, "%s has no attribute or element %s", describe(plain), describe(plainKey))
}

// because tells what a surprising value may rest on.
func because(marks cty.ValueMarks) string {
	if assumptions := assumptionsIn(marks); len(assumptions) > 0 {
		return ", as " + strings.Join(assumptions, ", and ")
	}
	return ""
}

// element takes a key with no marks, which is a number for a sequence and otherwise text.
func (r *reader) element(at hcl.Range, collection, key cty.Value) (cty.Value, bool) {
	if name, isOpen := openName(collection); isOpen {
		return r.open(at, name+"."+key.AsString()), true
	}
	plain, marks := collection.Unmark()
	var element cty.Value
	if l, ok := asLazy(plain); ok {
		if element, ok = l.attribute(at, key.AsString()); !ok {
			return cty.NilVal, false
		}
		return inherit(element, marks), true
	}
	switch ty := plain.Type(); {
	case !isCollection(plain) || ty.IsSetType():
		return cty.NilVal, false
	case ty.IsObjectType():
		if !ty.HasAttribute(key.AsString()) {
			return cty.NilVal, false
		}
		element = plain.GetAttr(key.AsString())
	case plain.HasIndex(key).True():
		element = plain.Index(key)
	default:
		return cty.NilVal, false
	}
	return inherit(element, marks), true
}

func keysOf(plain cty.Value) []string {
	if l, ok := asLazy(plain); ok {
		return l.attributeNames()
	}
	if !isMapping(plain) {
		return nil
	}
	return slices.Sorted(maps.Keys(plain.AsValueMap()))
}
