package terraform

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/aftermath/aftermath/internal/template"
	"github.com/aftermath/aftermath/internal/yamlfile"
	"github.com/aftermath/aftermath/stack"
)

type node = yamlfile.Node

// settings copies the attributes of one block into a map of properties. A word is Terraform's name for a property.
type settings struct {
	l *lowering
	*declaration
	from  *instance
	block object
	into  *node
	// read gives the property of each word that was asked for.
	read map[string]string
}

func (l *lowering) settingsOf(i *instance) *settings {
	p := &settings{l: l, from: i, block: i.object, read: map[string]string{}}
	_, at := i.site(i.object, "")
	p.into = yamlfile.NewMap(nodeAt(at))
	p.declaration = &declaration{properties: p.into, words: map[string]string{}, marks: cty.ValueMarks{}}
	maps.Copy(p.marks, i.exists)
	for m := i.scope.module; m.caller != nil; m = m.caller.scope.module {
		maps.Copy(p.marks, m.caller.exists)
	}
	return p
}

func (p *settings) declare(id, schemaType string) {
	p.id, p.schemaType = id, schemaType
	p.l.declared = append(p.l.declared, p.declaration)
}

// beside declares a second resource for the same block.
func (p *settings) beside(suffix, schemaType string) *settings {
	second := p.l.settingsOf(p.from)
	second.declare(p.from.address+"."+suffix, schemaType)
	return second
}

// physical sets a rule apart by its bus, since its name is its own only there.
func (p *settings) physical(schemaType, name string) physical {
	if schemaType == typeRule {
		bus, _ := textOf(p.block.get("event_bus_name"))
		name = cmp.Or(template.NameIn(bus), stack.DefaultBus) + "/" + name
	}
	return physical{schemaType, name}
}

// addTo sends what is set from now on to the resource that a reference names. It reports false, with an edge,
// if that one is not in the stack.
func (p *settings) addTo(schemaType string, reference cty.Value) bool {
	text, _ := textOf(reference)
	target := p.l.byName[p.physical(schemaType, template.NameIn(text))]
	switch err := failureIn(reference.Marks()); {
	case err != nil:
		p.from.scope.stop(err)
	case target == nil:
		p.l.Edges = append(p.l.Edges, fmt.Sprintf("%s is set on %s, which is not in the stack, so it is not followed", p.from.address, text))
	default:
		maps.Copy(target.marks, p.marks)
		p.declaration, p.into = target, target.properties
	}
	return target != nil
}

func nodeAt(at hcl.Range) *node { return &node{File: at.Filename, Line: at.Start.Line} }

func put(into *node, key string, value *node) {
	if value != nil {
		into.Fields = append(into.Fields, yamlfile.Field{Key: key, Line: value.Line, Value: value})
	}
}

// put sets a property, in place of an earlier value.
func (p *settings) put(property string, value *node) {
	if value != nil {
		p.into.Fields = slices.DeleteFunc(p.into.Fields, func(f yamlfile.Field) bool { return f.Key == property })
		put(p.into, property, value)
	}
}

// add appends to a list.
func (p *settings) add(property string, items ...*node) {
	items = slices.DeleteFunc(items, func(n *node) bool { return n == nil })
	if len(items) > 0 {
		earlier := p.into.Get(property)
		p.put(property, yamlfile.NewList(cmp.Or(earlier, items[0]), slices.Concat(earlier.Elements(), items)...))
	}
}

// at notes the user's word for a property, and returns where it is written.
func (p *settings) at(property, word string) *node {
	own, at := p.from.site(p.block, word)
	p.read[word] = property
	if p.words[property] == "" || p.block.body != nil && p.block.body.Attributes[word] != nil {
		p.words[property] = own
	}
	return nodeAt(at)
}

func camel(word string) string {
	parts := strings.Split(word, "_")
	for i, part := range parts {
		parts[i] = strings.ToUpper(part[:1]) + part[1:]
	}
	return strings.Join(parts, "")
}

// copy sets the properties that are named as their words are.
func (p *settings) copy(words ...string) {
	for _, word := range words {
		p.set(camel(word), word)
	}
}

func (p *settings) set(property, word string) { p.setValue(property, word, p.block.get(word)) }

func (p *settings) setValue(property, word string, v cty.Value) {
	p.put(property, p.node(p.at(property, word), v))
}

// inner returns settings for a map that is made from a block.
func (p *settings) inner(block object, at *node) *settings {
	return &settings{l: p.l, declaration: p.declaration, from: p.from, block: block, into: yamlfile.NewMap(at), read: map[string]string{}}
}

// group sets a map that is made from attributes of the same block.
func (p *settings) group(property, word string, fill func(*settings)) {
	inner := p.inner(p.block, p.at(property, word))
	inner.read = p.read
	if fill(inner); len(inner.into.Fields) > 0 {
		p.put(property, inner.into)
	}
}

// nested returns a map for each nested block of a type.
func (p *settings) nested(property, word string, fill func(*settings)) []*node {
	at := p.at(property, word)
	blocks, marks := p.block.blocks(word)
	if err := failureIn(marks); err != nil {
		return []*node{template.Failed(err)}
	}
	maps.Copy(p.marks, marks)
	if len(blocks) == 0 {
		fill(p.inner(object{at: p.block.at, scope: p.block.scope}, at)) // for the words, since advice names what is not set
	}
	var all []*node
	for _, b := range blocks {
		if !p.from.scope.foreign {
			at = nodeAt(b.at)
		}
		inner := p.inner(b, at)
		fill(inner)
		inner.checkWords()
		all = append(all, inner.into)
	}
	return all
}

// in sets a map from a nested block, and each a list from several.
func (p *settings) in(property, word string, fill func(*settings)) {
	for _, made := range p.nested(property, word, fill) {
		p.put(property, made)
	}
}

func (p *settings) each(property, word string, fill func(*settings)) {
	p.add(property, p.nested(property, word, fill)...)
}

// checkWords fails a near miss of a word that we read: Terraform would refuse it, and we would read a default.
func (p *settings) checkWords() {
	written, known := p.block.attributeNames(), slices.Sorted(maps.Keys(p.read))
	for _, word := range written {
		if near := slipFor(word, known); near != "" && !slices.Contains(written, near) && !metaArguments[word] {
			p.from.scope.stop(errorAt(p.block.placeOf(word), "%s has no setting %q; did you mean %q?", p.from.address, word, near))
		}
	}
}

// node converts a value. Its marks go to each scalar in it, so that they count only for the parts that are read.
func (p *settings) node(at *node, v cty.Value) *node {
	place := rangeOf(at.File, at.Line)
	if p.from.scope.weigh(place, v); p.from.scope.fatal != nil {
		return nil
	}
	return p.convert(at, v)
}

func (p *settings) convert(at *node, v cty.Value) *node {
	plain, marks := v.Unmark()
	n := &node{File: at.File, Line: at.Line}
	switch ty := plain.Type(); {
	case isFailed(plain):
		return template.Failed(cmp.Or(failureIn(marks), errorAt(rangeOf(at.File, at.Line), "this value cannot be evaluated")))
	case plain.IsNull():
		maps.Copy(p.marks, deciding(marks))
		return nil
	case ty == lazyType:
		return template.Failed(errorAt(rangeOf(at.File, at.Line), "this is a whole resource or module: name one of its attributes, such as arn"))
	case isCollection(plain):
		maps.Copy(p.marks, deciding(marks))
		if n.Kind = yamlfile.List; isMapping(plain) {
			n.Kind = yamlfile.Map
		}
		for key, element := range plain.Elements() {
			if inner := p.convert(at, element.WithMarks(marks)); isMapping(plain) {
				put(n, key.AsString(), inner)
			} else if inner != nil {
				n.Items = append(n.Items, inner)
			}
		}
		return n
	case ty == cty.Bool:
		n = yamlfile.NewBool(at, plain.True())
	case ty == cty.Number:
		n.Kind, n.Text = yamlfile.Number, plain.AsBigFloat().Text('f', -1)
	default:
		n = yamlfile.NewText(at, plain.AsString())
	}
	if len(marks) == 0 {
		return n
	}
	return template.Assumed(n, has(marks, madeUp), assumptionsIn(marks)...)
}

// json returns the text of an attribute that holds JSON. It is failed if all of it is open, and null if it is empty.
func (p *settings) json(word string) cty.Value {
	v, at := p.block.get(word), p.block.placeOf(word)
	text, isText := textOf(v)
	name, isOpen := openName(v)
	switch {
	case isOpen:
		return failed(errorAt(at, "%s of %s is open: give %s under `parameters`", word, p.from.address, name))
	case isText && strings.TrimSpace(text) == "":
		return null.WithSameMarks(v)
	case isText || v.IsNull() || isFailed(v):
		return v
	}
	return failed(errorAt(at, "%s of %s must be JSON text, not %s: use jsonencode", word, p.from.address, describe(v)))
}

func (p *settings) pattern(property, word string) { p.setValue(property, word, p.json(word)) }

// decoded returns the value in an attribute that holds JSON.
func (p *settings) decoded(word string, text cty.Value) cty.Value {
	plain, isText := textOf(text)
	if !isText {
		return text
	}
	root, err := yamlfile.Parse(word+".json", []byte(plain))
	if bad, ok := errors.AsType[*yamlfile.Error](err); ok {
		return failed(errorAt(p.block.placeOf(word), "%s of %s is %s", word, p.from.address, bad.Msg))
	}
	return fromYAML(root)
}

// policy sets a policy document. One that may lack statements is failed, so that it is not taken to deny.
func (p *settings) policy(property, word string) {
	text := p.json(word)
	if text.HasMark(partial) {
		text = failed(errorAt(p.block.placeOf(word), "%s of %s is not wholly known", word, p.from.address))
	}
	p.setValue(property, word, p.decoded(word, text))
}

// openCount matches a receive count that is an open value, put into JSON text without quotes.
var openCount = regexp.MustCompile(`("maxReceiveCount"\s*:\s*)([a-z][\w.-]*)`)

func (p *settings) redrivePolicy() {
	const word, target, count = "redrive_policy", "deadLetterTargetArn", "maxReceiveCount"
	s, policy := p.from.scope, p.block.get(word)
	if _, isOpen := openName(policy); isOpen {
		fields := object{value: policy, scope: s, at: p.block.placeOf(word)}
		p.setValue("RedrivePolicy", word, cty.ObjectVal(map[string]cty.Value{target: fields.get(target), count: fields.get(count)}))
		return
	}
	text := p.json(word)
	if text.HasMark(madeUp) {
		text = p.from.derive(text, func(json string) string { return openCount.ReplaceAllString(json, `$1"$2"`) })
	}
	if policy = p.decoded(word, text); isMapping(policy) && policy.Type().HasAttribute(count) && text.HasMark(madeUpNumber) {
		fields := policy.AsValueMap()
		fields[count] = fields[count].Mark(madeUp)
		policy = cty.ObjectVal(fields)
	}
	maps.Copy(p.marks, deciding(text.Marks()))
	p.setValue("RedrivePolicy", word, policy)
}
