// Package template builds a stack from resources that are declared in the terms of AWS's resource schema. It reads
// SAM, CloudFormation and CDK templates itself, and takes a Document from the readers of other tools.
//
// There are three steps. Each file is declared as a scope, with SAM's resources rewritten as
// CloudFormation's. Each resource that we model is then built, and keeps to itself its error, what was
// invented for it and where work goes from it. Only Reach, which follows the work, lets those out.
package template

import (
	"maps"
	"slices"

	"github.com/aftermath/aftermath/internal/yamlfile"
	"github.com/aftermath/aftermath/stack"
)

type node = yamlfile.Node

// The limits on a template with all its nested stacks.
const (
	maxStacks    = 200
	maxResources = 10_000
	maxInvented  = 5_000
	// maxSteps and maxText bound what loops and substitutions can make of a small file.
	maxSteps = 5_000_000
	maxText  = 1 << 20
)

// Template is a deployment: one file with its nested stacks, or the stacks of a CDK app.
type Template struct {
	scopes    []*scope
	resources []*resource
	byID      map[string]*resource
	byName    map[physical]*resource

	*Values
	// These are a Document's.
	edges, assumptions, unsure []string

	policies policies
	// trace collects for the evaluation under way.
	trace *trace
	steps int
	// slips counts the references to nothing.
	slips int
}

// physical is how an ARN names a resource.
type physical struct{ typ, name string }

// Read reads a template file or a CDK output folder. Values are for parameters, and for imports and
// dynamic references by their names. Every error is a *yamlfile.Error.
func Read(path string, values map[string]string) (*Template, error) {
	t := newTemplate(NewValues(values))
	files, err := stackFiles(path)
	if err != nil {
		return nil, err
	}
	for _, f := range files {
		if err := t.declareFile(&scope{name: f.stack, path: f.stack + "/"}, f.path); err != nil {
			return nil, err
		}
	}
	return t.finish(path)
}

func newTemplate(values *Values) *Template {
	return &Template{byID: map[string]*resource{}, byName: map[physical]*resource{}, Values: values, trace: &trace{}}
}

// finish builds what was declared.
func (t *Template) finish(path string) (*Template, error) {
	t.identify()
	t.build()
	if t.steps > maxSteps {
		return nil, &yamlfile.Error{File: path, Msg: tooManySteps}
	}
	return t, nil
}

// identify gives each resource its logical id, with its stack's path before it where two stacks use the same.
func (t *Template) identify() {
	uses := map[string]int{}
	for _, r := range t.resources {
		uses[r.local]++
	}
	for _, r := range t.resources {
		r.id = r.local
		if uses[r.local] > 1 {
			r.id = r.scope.path + r.local
		}
		t.byID[r.id] = r
	}
}

// builders is ordered so that a resource is built before whatever attaches to it.
var builders = []struct {
	typ   string
	build func(props)
}{
	{typeQueue, buildQueue}, {typeBus, buildBus}, {typeTable, buildTable}, {typeBucket, buildBucket},
	{typeTopic, buildTopic}, {typeFunction, buildFunction},
	{typeMapping, buildMapping}, {typeTopic, buildInlineSubscriptions}, {typeSubscription, buildSubscription},
	{typeBucket, buildOwnNotifications}, {typeNotifications, buildNotifications}, {typeBucket, noteUnseenNotifications},
	{typeRule, buildRule}, {typeInvokeConfig, buildInvokeConfig},
	{typeArchive, buildArchive}, {typePipe, buildPipe}, {typeAlarm, buildAlarm},
}

func (t *Template) build() {
	var present []*resource
	for _, r := range t.resources {
		t.within(&r.trace, func() {
			if r.absent = !r.exists(); !r.absent {
				present = append(present, r)
				t.register(r)
			}
		})
	}
	t.readPolicies(present)
	for _, b := range builders {
		for _, r := range present {
			if r.typ == b.typ {
				t.within(&r.trace, func() {
					r.props().checkDeclaration()
					b.build(r.props())
				})
			}
		}
	}
	t.fitAssumedTimes()
}

func (t *Template) register(r *resource) {
	if _, named := nameProperty[r.typ]; !named {
		return
	}
	key := physical{r.typ, r.name()}
	if first := t.byName[key]; first == nil {
		t.byName[key] = r
	} else if r.typ != typeRule { // a rule's name is its own only on its bus
		remedy := ""
		if r.scope != nil && first.scope != nil && r.scope != first.scope && r.scope.parent == nil {
			remedy = ": if their stacks are alternatives, such as dev and prod, name the file of one under `template`"
		}
		t.fail(r.at, "%s has the same name as %s, %q%s", r.id, first.id, key.name, remedy)
		// What refers to the second now finds the first.
		if !t.holdsInvented(key.name) {
			first.leadsTo(r)
		}
	}
}

// Names returns the parameters, imports and dynamic references that can be given a value.
func (t *Template) Names() []string {
	for _, s := range t.scopes {
		for name := range s.parameters {
			t.asked[name] = true
		}
	}
	t.within(&trace{}, func() {
		for _, r := range t.resources {
			if r.scope != nil {
				r.scope.value(r.properties)
			}
		}
	})
	return slices.Sorted(maps.Keys(t.asked))
}

// ValueOf returns the value that was given or invented for a parameter, import or dynamic reference.
func (t *Template) ValueOf(name string) (string, bool) {
	for value, of := range t.invented {
		if of == name {
			return value, true
		}
	}
	value, ok := t.given[name]
	return value, ok
}

// Absent reports whether the template declares the resource under a condition that is false.
func (t *Template) Absent(id string) bool { return t.byID[id] != nil && t.byID[id].absent }

// ReadsStream reports whether a function polls a stream, or a source such as Kafka whose delivery is not modelled.
func (t *Template) ReadsStream(function string) bool {
	return t.byID[function] != nil && t.byID[function].readsStream
}

// SetEnv overrides a function's variables, and so what the function is taken to reach.
func (t *Template) SetEnv(function string, env map[string]string) {
	r := t.byID[function]
	for key, value := range env {
		r.built.(*stack.Function).Env[key] = value
		delete(r.variables, key)
	}
}
