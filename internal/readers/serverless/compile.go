package serverless

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/aftermath/aftermath/internal/template"
	"github.com/aftermath/aftermath/internal/yamlfile"
)

const (
	typeFunction = "AWS::Lambda::Function"
	typeMapping  = "AWS::Lambda::EventSourceMapping"
	typeQueue    = "AWS::SQS::Queue"
	typeRule     = "AWS::Events::Rule"
)

// compiler makes the template that the framework would deploy.
type compiler struct {
	*resolver
	provider value
	// prefix is the service and the stage, which generated names start with.
	prefix    string
	plugins   []string
	functions []*function
	// resources holds what is generated. Its nodes are our own, so they may be changed.
	resources *node
	byID      map[string]*node
	words     map[string]map[string]string
	// sharedRole is that of the functions which have none of their own.
	sharedRole *role
}

func compile(r *resolver) template.Document {
	at := r.root.at
	c := &compiler{resolver: r, provider: r.root.get("provider"), plugins: r.pluginNames(), resources: object(at)}
	c.byID, c.words = map[string]*node{}, map[string]map[string]string{}
	r.pseudoParameters = c.uses("serverless-pseudo-parameters")
	service, stage := r.serviceName().text(), r.stage(at).text()
	if service == "" {
		r.stop(at.Errorf("a service needs a name, as in `service: orders`"))
	}
	if name := c.provider.get("name"); name.text() != "aws" && name.isSet() {
		r.stop(name.at.Errorf("the provider is %s, and only aws can be read", name.node.Describe()))
	}
	if !r.given(at, "stage").isSet() {
		r.assume(fmt.Sprintf("the stage is taken to be %q", stage))
	}
	c.prefix = service + "-" + stage
	c.checkKeys(r.root, "the service", "service", "provider", "functions", "resources", "plugins", "params", "layers")
	c.checkKeys(c.provider, "provider", "runtime", "timeout", "environment", "stage", "iamRoleStatements")

	c.listFunctions()
	c.compileLayers()
	c.compileSharedRole()
	c.compileConstructs()
	for _, f := range c.functions {
		f.compile()
	}
	c.compileStateMachines()
	root := c.mergeResources(object(at, "Resources", c.resources))

	unknown := c.noteUnknownPlugins()
	if len(unknown) > 0 {
		// As a macro may, a plugin may make any resource that is referred to.
		root = with(at, root, "Transform", list(at, unknown...))
	}
	d := template.Document{Name: c.stackName(), Root: root, Words: c.words, Edges: r.edges}
	if r.unsure {
		d.Unsure = root.Get("Resources").Keys()
	}
	return d
}

func (r *resolver) stackName() string {
	return cmp.Or(r.root.get("provider", "stackName").text(), r.serviceName().text()+"-"+r.stage(r.root.at).text())
}

// add generates a resource, or returns the properties of the one that has that id already.
func (c *compiler) add(id, typ string, properties *node) *node {
	if c.byID[id] == nil {
		c.byID[id] = object(properties, "Type", typ, "Properties", properties)
		c.resources.Fields = append(c.resources.Fields, yamlfile.Field{Key: id, Line: properties.Line, Value: c.byID[id]})
	}
	return c.byID[id].Get("Properties")
}

// set changes a generated map.
func set(generated *node, key string, value *node) {
	*generated = *with(generated, generated, key, value)
}

// appendTo adds to a list in a generated map.
func appendTo(generated *node, key string, items ...*node) {
	set(generated, key, list(generated, slices.Concat(generated.Get(key).Elements(), items)...))
}

// setting pairs a property with the framework's word for it.
type setting struct{ property, word string }

// copySettings returns the properties that a map of settings gives, and notes the words of the resource.
func (c *compiler) copySettings(id string, from value, settings ...setting) *node {
	properties := object(from.at)
	for _, s := range settings {
		c.calls(id, s.property, s.word)
		if from.isSettings() {
			set(properties, s.property, from.get(s.word).out())
		}
	}
	return properties
}

// calls notes the framework's words for properties, given in pairs.
func (c *compiler) calls(id string, pairs ...string) {
	if c.words[id] == nil {
		c.words[id] = map[string]string{}
	}
	for pair := range slices.Chunk(pairs, 2) {
		c.words[id][pair[0]] = pair[1]
	}
}

// checkKeys tells of a near miss of a setting. The framework only warns of it and deploys without it, unless the
// service asks for an error, so we read it the same way.
func (c *compiler) checkKeys(v value, of string, known ...string) {
	for _, f := range v.node.Entries() {
		if slices.Contains(known, f.Key) || slices.Contains(otherKeys, f.Key) {
			continue
		}
		near := yamlfile.Nearest(f.Key, known)
		misspelt := near != "" && v.node.Get(near) == nil && yamlfile.Distance(f.Key, near) <= min(2, len(near)/4)
		if !misspelt {
			continue
		}
		if c.root.get("configValidationMode").text() == "error" {
			c.stop(v.field(f).at.Errorf("%s has no setting %q; did you mean %q?", of, f.Key, near))
		}
		c.assume(fmt.Sprintf("%s (%s:%d) is no setting of %s, so it is ignored, as the framework does; did you mean %q?",
			f.Key, v.node.File, f.Line, of, near))
	}
}

// otherKeys are real settings that look like slips for those that we read.
var otherKeys = []string{"tags", "stages", "services"}

var notAlphanumeric = regexp.MustCompile(`[^0-9A-Za-z]`)

func upperFirst(name string) string {
	if name == "" {
		return ""
	}
	return strings.ToUpper(name[:1]) + name[1:]
}

// The framework has two ways to make a name part of a logical id.
func spelledOut(name string) string {
	return upperFirst(strings.NewReplacer("-", "Dash", "_", "Underscore").Replace(name))
}

func alphanumeric(name string) string { return upperFirst(notAlphanumeric.ReplaceAllString(name, "")) }

func ref(at *node, id string) *node { return object(at, "Ref", id) }

func arnOf(at *node, id string) *node {
	return object(at, "Fn::GetAtt", list(at, text(at, id), text(at, "Arn")))
}

// listOf makes a list of a value, or gives nil for none.
func listOf(n *node) *node {
	if n == nil {
		return nil
	}
	return list(n, n)
}

// holding makes a map of one value, or gives nil for none.
func holding(key string, n *node) *node {
	if n == nil {
		return nil
	}
	return object(n, key, n)
}
