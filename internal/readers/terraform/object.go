package terraform

import (
	"cmp"
	"maps"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
)

// object is the body of a block, or a value that was written in a block's place. The zero value is an empty one.
type object struct {
	body  *hclsyntax.Body
	scope scope
	value cty.Value
	at    hcl.Range
}

// get returns an attribute, or null if it is not set.
func (o object) get(name string) cty.Value {
	switch {
	case o.body != nil && o.body.Attributes[name] != nil:
		return o.scope.eval(o.body.Attributes[name].Expr)
	case o.body == nil && o.value != cty.NilVal:
		if v, ok := o.scope.element(o.at, o.value, cty.StringVal(name)); ok {
			return v
		}
	}
	return null
}

// placeOf returns where an attribute or a nested block is written, or else the object itself.
func (o object) placeOf(name string) hcl.Range {
	if o.body == nil {
		return o.at
	}
	if a := o.body.Attributes[name]; a != nil {
		return a.NameRange
	}
	for _, b := range o.body.Blocks {
		if blockName(b) == name {
			return b.TypeRange
		}
	}
	return o.at
}

// blocks returns the nested blocks of a type, with dynamic ones expanded. The marks tell what their number rests on,
// or why it could not be told.
func (o object) blocks(name string) ([]object, cty.ValueMarks) {
	all, marks := o.valuesAsBlocks(name)
	if o.body == nil {
		return all, marks
	}
	for _, b := range o.body.Blocks {
		if b.Type == name {
			all = append(all, object{body: b.Body, scope: o.scope, at: b.TypeRange})
		} else if blockName(b) == name {
			made, more := o.scope.dynamic(b)
			all = append(all, made...)
			maps.Copy(marks, more)
		}
	}
	return all, marks
}

func (o object) valuesAsBlocks(name string) (all []object, marks cty.ValueMarks) {
	v, at := o.get(name), o.placeOf(name)
	if v.IsNull() {
		return nil, deciding(v.Marks())
	}
	if _, isLazy := asLazy(v); isMapping(v) || isLazy {
		v = cty.TupleVal([]cty.Value{v})
	}
	_, values, marks := o.scope.repetitions(at, v)
	for _, value := range values {
		if isFailed(value) {
			maps.Copy(marks, value.Marks())
		} else {
			all = append(all, object{value: value, scope: o.scope, at: at})
		}
	}
	return all, marks
}

// repetitions is entries for blocks, where an open collection makes none.
func (s scope) repetitions(at hcl.Range, collection cty.Value) (keys, values []cty.Value, marks cty.ValueMarks) {
	if name, isOpen := openName(collection); isOpen {
		return nil, nil, unknownElements(name)
	}
	keys, values, problem := s.entries(at, collection)
	if problem == cty.NilVal {
		return keys, values, shapeMarks(collection)
	}
	if name, isOpen := openName(problem); isOpen {
		return nil, nil, unknownElements(name)
	}
	return nil, nil, cty.NewValueMarks(problem.Marks(), partial)
}

func (s scope) dynamic(b *hclsyntax.Block) ([]object, cty.ValueMarks) {
	content := slices.IndexFunc(b.Body.Blocks, func(inner *hclsyntax.Block) bool { return inner.Type == "content" })
	forEach := b.Body.Attributes["for_each"]
	if content < 0 || forEach == nil {
		return nil, failed(errorAt(b.TypeRange, "a dynamic block needs for_each and content")).Marks()
	}
	keys, values, marks := s.repetitions(forEach.NameRange, s.eval(forEach.Expr))
	var all []object
	for i := range keys {
		inner := s.with(cmp.Or(spelt(b.Body, "iterator"), b.Labels[0]), iterator(keys[i], values[i]))
		all = append(all, object{body: b.Body.Blocks[content].Body, scope: inner, at: b.TypeRange})
	}
	return all, marks
}

// attribute reads an object as an expression does, which sees nested blocks as a list.
func (o object) attribute(_ hcl.Range, name string) (cty.Value, bool) {
	if !slices.Contains(o.attributeNames(), name) {
		return cty.NilVal, false
	}
	if o.body == nil || o.body.Attributes[name] != nil {
		return o.get(name), true
	}
	blocks, marks := o.blocks(name)
	if err := failureIn(marks); err != nil {
		return failed(err), true
	}
	var items []cty.Value
	for _, b := range blocks {
		items = append(items, lazyValue(b))
	}
	return cty.TupleVal(items).WithMarks(marks), true
}

func (o object) attributeNames() []string {
	if o.body == nil {
		if o.value == cty.NilVal {
			return nil
		}
		plain, _ := o.value.Unmark()
		return keysOf(plain)
	}
	names := slices.Collect(maps.Keys(o.body.Attributes))
	for _, b := range o.body.Blocks {
		names = append(names, blockName(b))
	}
	slices.Sort(names)
	return slices.Compact(names)
}
