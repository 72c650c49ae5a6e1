package template

import (
	"cmp"
	"slices"

	"github.com/aftermath/aftermath/internal/yamlfile"
)

// Document is a stack as a reader hands it over. It speaks of resources by the types and properties of AWS's
// resource schema, so what is built from one property is built alike for every tool.
type Document struct {
	// File is where paths start, and Name the stack's name.
	File, Name string
	// Root is shaped as a CloudFormation template. Each node has the file and line of the user's own text.
	Root *node
	// Words gives, by logical id, what the user's tool calls each property.
	Words map[string]map[string]string
	// Edges says what the reader could not follow. Any of it may hold a consumer, so it is told for any work.
	Edges []string
	// Assumptions hold for the whole stack, such as its stage.
	Assumptions []string
	// Unsure names the resources that may have policies beside those in Root.
	Unsure []string
}

// Build makes a template of a reader's document, with the values that the reader asked for.
func Build(d Document, values *Values) (*Template, error) {
	t := newTemplate(values)
	t.edges, t.assumptions, t.unsure = d.Edges, d.Assumptions, d.Unsure
	s := &scope{name: cmp.Or(d.Name, defaultStackName), file: d.File, words: d.Words}
	if err := t.declare(s, d.Root); err != nil {
		return nil, err
	}
	return t.finish(d.File)
}

// Elsewhere is a function's Code when its files are not on this machine. The reason starts a sentence to the user.
func Elsewhere(at *node, reason string) *node { return object(at, codeElsewhere, reason) }

const codeElsewhere = "\x00Elsewhere"

// ARN returns the ARN of the resource of that type and physical name.
func ARN(typ, name string) string { return arnOf(typ, name) }

// NameProperty returns the property that holds the physical name of a type of resource, if one does.
func NameProperty(typ string) string { return nameProperty[typ] }

// IsInertPolicy reports whether one of AWS's managed policies allows nothing that is judged.
func IsInertPolicy(name string) bool { return slices.Contains(inertPolicies, name) }

// LongForm rewrites the short forms of CloudFormation's functions: !Sub x becomes {Fn::Sub: x}.
func LongForm(n *node) *node { return longForm(n) }

// NameIn returns the physical name in an ARN or a queue's URL. Other text is a name already.
func NameIn(reference string) string { return parseName(reference).name }

// A reader's doubts about a value travel with it, as functions that no template can spell, so that they count
// only where work reaches the value.
const (
	fnAssumed = "Fn::\x00Assumed"
	fnFailed  = "Fn::\x00Failed"
)

// Assumed returns a value that rests on assumptions. An invented one is not judged as a setting.
func Assumed(value *node, invented bool, assumptions ...string) *node {
	arguments := list(value, value, boolean(value, invented))
	for _, a := range assumptions {
		arguments.Items = append(arguments.Items, text(value, a))
	}
	return object(value, fnAssumed, arguments)
}

// Failed stands for a value that could not be evaluated.
func Failed(err *yamlfile.Error) *node {
	at := &node{File: err.File, Line: err.Line}
	return object(at, fnFailed, err.Msg)
}

func (s *scope) assumed(arguments *node) *node {
	s.t.trace.assume(scalars(list(arguments, arguments.Items[2:]...))...)
	value := s.eval(arguments.Items[0])
	if invented, _ := arguments.Items[1].Bool(); !invented || value == nil {
		return value
	}
	tagged := *value
	tagged.Tag = inventedTag
	return &tagged
}
