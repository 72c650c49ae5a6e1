package template

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/aftermath/aftermath/internal/yamlfile"
)

// scope is one template file, as one stack.
type scope struct {
	t *Template
	// name is the stack's name, and path what sets its logical ids apart from another stack's.
	name, path string
	file       string
	root       *node
	// parent is the resource that nests this stack.
	parent                 *resource
	parameters, conditions map[string]*node
	resources              map[string]*resource
	memos                  map[string]*memo
	assets                 map[string]string
	// words is a Document's Words.
	words map[string]map[string]string
}

// resource is one entry of Resources, or a stand-in, which has no scope.
type resource struct {
	scope                           *scope
	id, local, typ                  string
	properties, metadata, condition *node
	// at is where it was declared, and declaration what was written there, unless SAM generates it.
	at, declaration *node
	absent          bool
	nested          *scope
	// standIn is the physical name of a resource from outside.
	standIn string

	// built points to its stack value, if it has one.
	built any
	trace trace
	// variables holds the trace of each variable of a function, since the config may replace it.
	variables map[string]*trace
	// next holds the resources that come with it, and edges what follows it out of the verdict.
	next  []*resource
	edges []string
	// readsStream marks a function that polls something other than a queue.
	// mayInvoke are the functions that have given a bucket permission to invoke them.
	mayInvoke   []*resource
	readsStream bool
	// invokedAs holds the qualifiers by which services invoke a function, with "" for one that is not known.
	invokedAs []string
	// loose marks a mapping, subscription or rule whose source could not be read.
	loose bool
	// unfollowed marks a resource that could hold a consumer of any work, so its edges are always told.
	unfollowed bool
}

// trace is what an evaluation leaves beside its value.
type trace struct {
	err         error
	assumptions []string
}

func (tr *trace) assume(assumptions ...string) {
	for _, a := range assumptions {
		if !slices.Contains(tr.assumptions, a) {
			tr.assumptions = append(tr.assumptions, a)
		}
	}
}

func (tr *trace) add(other *trace) {
	if tr.err == nil {
		tr.err = other.err
	}
	tr.assume(other.assumptions...)
}

func (t *Template) within(tr *trace, evaluate func()) {
	outer := t.trace
	t.trace = tr
	evaluate()
	t.trace = outer
}

// fail records the first error of the evaluation under way, which goes on with no value.
func (t *Template) fail(at *node, format string, args ...any) *node {
	if t.trace.err == nil {
		t.trace.err = at.Errorf(format, args...)
	}
	return nil
}

type memo struct {
	value *node
	trace trace
	done  bool
}

// once evaluates something at most once, and passes its trace to everyone who asks.
func (s *scope) once(what string, at *node, evaluate func() *node) *node {
	m := s.memos[what]
	if m == nil {
		m = &memo{}
		s.memos[what] = m
		s.t.within(&m.trace, func() { m.value = evaluate() })
		m.done = true
	}
	if !m.done {
		return s.t.fail(at, "%s depends on itself", what)
	}
	s.t.trace.add(&m.trace)
	return m.value
}

func (t *Template) declareFile(s *scope, file string) error {
	if len(t.scopes) >= maxStacks {
		return &yamlfile.Error{File: file, Msg: "there are more than the limit of 200 stacks: does one nest itself?"}
	}
	root, err := yamlfile.Read(file)
	if err != nil {
		return err
	}
	s.file = file
	return t.declare(s, root)
}

// declare takes in a stack's resources, and those of the stacks that it nests.
func (t *Template) declare(s *scope, root *node) error {
	s.t, s.root = t, longForm(root)
	s.parameters, s.conditions = index(s.root.Get("Parameters")), index(s.root.Get("Conditions"))
	s.resources, s.memos = map[string]*resource{}, map[string]*memo{}
	t.scopes = append(t.scopes, s)

	var macros trace
	t.within(&macros, func() { s.root = s.expand(s.root, 0) })
	if macros.err != nil {
		return macros.err
	}
	s.conditions = index(s.root.Get("Conditions"))
	if !s.root.Get("Resources").Is(yamlfile.Map) {
		return root.ErrorAt([]string{"Resources"}, "a SAM or CloudFormation template needs a map of Resources")
	}

	first := len(t.resources)
	for _, f := range s.root.Get("Resources").Fields {
		r := s.add(f.Key, f.Value.Get("Type").Scalar(), f.Value.Get("Properties"), &node{File: f.Value.File, Line: f.Line})
		r.declaration, r.metadata, r.condition = f.Value, f.Value.Get("Metadata"), f.Value.Get("Condition")
		r.checkType()
		s.rewriteSAM(r, f.Value)
		if len(t.resources) > maxResources {
			return r.at.Errorf("there are more than the limit of %d resources", maxResources)
		}
	}
	for _, r := range t.resources[first:] {
		if r.typ == typeStack {
			if err := s.nest(r); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *scope) add(id, typ string, properties, at *node) *resource {
	r := &resource{scope: s, local: id, typ: typ, properties: properties, at: at}
	s.resources[id] = r
	s.t.resources = append(s.t.resources, r)
	return r
}

// nest declares a nested stack whose template is on this machine. Any other has invented outputs.
func (s *scope) nest(r *resource) error {
	location := r.metadata.Get("aws:asset:path").Scalar()
	if location == "" {
		s.t.within(&trace{}, func() { location = r.props().get("TemplateURL").Scalar() })
	}
	if asset := s.asset(location); asset != "" {
		location = asset
	}
	if location == "" || !exists(s.local(location)) {
		r.unfollowed = true
		r.edges = append(r.edges, "the template of the nested stack "+r.local+" is not on this machine, so its resources are not followed")
		return nil
	}
	r.nested = &scope{name: s.name + "-" + r.local, path: s.path + r.local + "/", parent: r}
	return s.t.declareFile(r.nested, s.local(location))
}

// local resolves a path that the template gives, which may have been written on Windows.
func (s *scope) local(path string) string {
	path = filepath.FromSlash(strings.ReplaceAll(path, `\`, "/"))
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(filepath.Dir(s.file), path)
}

func (r *resource) exists() bool {
	if parent := r.scope.parent; parent != nil && !parent.exists() {
		return false
	}
	return r.condition.Is(yamlfile.Null) || r.scope.holds(r.condition)
}

func (r *resource) leadsTo(others ...*resource) {
	for _, other := range others {
		if other != nil {
			r.next = append(r.next, other)
		}
	}
}
