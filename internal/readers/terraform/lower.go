package terraform

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"github.com/aftermath/aftermath/internal/template"
	"github.com/aftermath/aftermath/internal/yamlfile"
)

// lowering restates a deployment's resources in AWS's resource schema.
type lowering struct {
	template.Document
	all      []*instance
	declared []*declaration
	byName   map[physical]*declaration
	// absent holds the modules that are not on this machine.
	absent []*instance
	// blind is set when there may be a policy on we know not what.
	blind bool
	// packages holds each archive and S3 object by the path that it makes, and layers each layer's id by its ARN.
	packages map[string]*instance
	layers   map[string]string
}

// declaration is one resource of the document.
type declaration struct {
	id, schemaType string
	properties     *node
	words          map[string]string
	// marks holds what its existence and its shape rest on.
	marks cty.ValueMarks
}

func lower(root *module) (template.Document, error) {
	l := &lowering{byName: map[physical]*declaration{}, packages: map[string]*instance{}, layers: map[string]string{}}
	l.Words = map[string]map[string]string{}
	if err := l.collect(root); err != nil {
		return template.Document{}, err
	}
	for _, i := range l.all {
		l.notePackage(i)
	}
	// What only adds to another resource comes last, so that it finds that one.
	for _, attaching := range []bool{false, true} {
		for _, i := range l.all {
			if k := kinds[i.typ]; k.lower != nil && attaching == (k.schemaType == "") && root.fatal == nil {
				l.lowerOne(i, k)
			}
		}
	}
	l.noteProviders()
	l.noteUnsure()

	at := &node{File: root.dir}
	resources := yamlfile.NewMap(at)
	for _, d := range l.declared {
		var condition *node
		if assumptions := assumptionsIn(d.marks); len(assumptions) > 0 {
			condition = template.Assumed(yamlfile.NewBool(d.properties, true), false, assumptions...)
		}
		put(resources, d.id, yamlfile.NewMap(d.properties, "Type", d.schemaType, "Properties", d.properties, "Condition", condition))
		l.Words[d.id] = d.words
	}
	l.Root = yamlfile.NewMap(at, "Resources", resources)
	return l.Document, nil
}

// collect finds the instances of the types that we read, in a module and those that it calls.
func (l *lowering) collect(m *module) error {
	for _, key := range m.order {
		block := m.blocks[key]
		if block.Type != "module" && block.Type != "resource" && block.Type != "data" {
			continue
		}
		typ := typeOf(block)
		if block.Type != "module" && kinds[typ].lower == nil && !slices.Contains(packageTypes, typ) {
			if near := misspeltType(typ); near != "" {
				return errorAt(block.TypeRange, "there is no resource type %s; did you mean %q?", typ, near)
			}
			continue
		}
		e := m.expanded(block.TypeRange, key)
		if err := failureIn(e.value.Marks()); err != nil && m.fatal == nil {
			return err
		}
		l.noteMissing(m, key, e)
		for _, i := range e.instances {
			switch {
			case m.fatal != nil:
				return nil
			case i.called == nil:
				l.all = append(l.all, i)
			case i.called.config == nil:
				l.absent = append(l.absent, i)
				l.Edges = append(l.Edges, fmt.Sprintf("%s (%s) is not installed, so its resources are not followed: `terraform get` fetches it",
					m.address+key, withoutCredentials(i.called.source)))
			default:
				if err := l.collect(i.called); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

func misspeltType(typ string) string {
	if near := slipFor(typ, wiringTypes); near != "" && yamlfile.Distance(typ, near) == 1 {
		return near
	}
	return ""
}

// withoutCredentials drops the user and the query from a module's URL, since either may hold a token.
func withoutCredentials(source string) string {
	source, _, _ = strings.Cut(source, "?")
	if scheme, rest, ok := strings.Cut(source, "://"); ok {
		return scheme + "://" + rest[strings.LastIndex(rest, "@")+1:]
	}
	return source
}

// noteMissing tells of the instances that a deployment may have and we have not.
func (l *lowering) noteMissing(m *module, key string, e *expansion) {
	block, marks := m.blocks[key], e.value.Marks()
	isOpen := e.openAs != ""
	if !isOpen && !has(marks, partial) && (len(e.instances) > 0 || len(assumptionsIn(marks)) == 0) {
		return
	}
	typ, reasons := typeOf(block), strings.Join(assumptionsIn(marks), ", and ")
	l.blind = l.blind || block.Type == "module" || strings.Contains(typ, "policy") || typ == "aws_lambda_permission"
	switch {
	case block.Type != "module" && !slices.Contains(wiringTypes, typ):
	case isOpen:
		l.Edges = append(l.Edges, fmt.Sprintf("%s is not followed, since its for_each is open: give %s under `parameters`", m.address+key, e.openAs))
	case len(e.instances) == 0:
		l.Edges = append(l.Edges, fmt.Sprintf("%s is left out, as %s", m.address+key, reasons))
	default:
		l.Edges = append(l.Edges, fmt.Sprintf("there may be more of %s, as %s", m.address+key, reasons))
	}
}

func (l *lowering) lowerOne(i *instance, k kind) {
	p := l.settingsOf(i)
	if k.schemaType != "" {
		p.declare(i.address, k.schemaType)
	}
	if n, named := i.naming(); named {
		if property := template.NameProperty(n.schemaType); property != "" {
			p.setValue(property, n.word, i.attr(n.word))
		}
		if name, ok := textOf(i.attr(n.word)); ok {
			l.byName[p.physical(n.schemaType, name)] = p.declaration
		}
	}
	k.lower(p)
	p.checkWords()
}

// noteProviders tells that a run has one account and region, where the stack has several.
func (l *lowering) noteProviders() {
	providers := map[string]bool{}
	for _, i := range l.all {
		if slices.Contains(wiringTypes, i.typ) {
			providers[i.place()] = true
		}
	}
	if len(providers) > 1 {
		l.Assumptions = append(l.Assumptions, fmt.Sprintf("the providers %s are taken to share one account and region",
			strings.Join(slices.Sorted(maps.Keys(providers)), ", ")))
	}
}

// noteUnsure finds what was handed to a module that is not here, which may add policies to it.
func (l *lowering) noteUnsure() {
	handed := map[string]bool{}
	var visit func(cty.Value)
	visit = func(v cty.Value) {
		v, _ = v.Unmark()
		if inner, ok := asLazy(v); ok {
			if i, ok := inner.(*instance); ok {
				handed[i.address] = true
			}
		} else if text, ok := textOf(v); ok {
			handed[template.NameIn(text)] = true
		} else if isCollection(v) {
			for _, element := range v.Elements() {
				visit(element)
			}
		}
	}
	for _, call := range l.absent {
		for _, a := range inOrder(call.body.Attributes) {
			if metaArguments[a.Name] {
				continue
			}
			v := call.get(a.Name)
			if call.scope.weigh(a.NameRange, v); call.scope.fatal == nil {
				visit(v)
			}
		}
	}
	for p, d := range l.byName {
		if l.blind || handed[p.name] || handed[d.id] {
			l.Unsure = append(l.Unsure, d.id)
		}
	}
	slices.Sort(l.Unsure)
}
