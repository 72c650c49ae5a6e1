package serverless

import (
	"regexp"
	"slices"
)

// readPlugins are those whose effect is read here.
var readPlugins = []string{
	"serverless-esbuild", "serverless-python-requirements", "serverless-iam-roles-per-function", "serverless-dotenv-plugin",
	"serverless-lift", "serverless-step-functions", "serverless-pseudo-parameters",
}

// otherBuilders build code in a way that we replace with our own.
var otherBuilders = []string{
	"serverless-webpack", "serverless-bundle", "serverless-plugin-typescript", "serverless-plugin-optimize", "serverless-go-plugin",
	"serverless-uv-requirements",
}

// harmlessPlugin matches those that run locally, or that deploy nothing which work passes through.
var harmlessPlugin = regexp.MustCompile(`^serverless-(offline.*|localstack|dynamodb|dynamodb-local|s3-local|prune-plugin|domain-manager|` +
	`deployment-bucket|plugin-log-retention|plugin-tracing|plugin-warmup|plugin-include-dependencies|plugin-common-excludes|` +
	`plugin-resource-tagging|plugin-split-stacks|auto-swagger|openapi-documentation|aws-documentation|finch|s3-sync|export-env|` +
	`stack-output|apigw-binary|api-gateway-caching|api-gateway-throttling|associate-waf|jest-plugin|mocha-plugin)$`)

func (r *resolver) pluginList() []value {
	plugins := r.root.get("plugins")
	if plugins.isSettings() {
		plugins = plugins.get("modules")
	}
	return plugins.items("plugins")
}

func (r *resolver) pluginNames() []string {
	var names []string
	for _, plugin := range r.pluginList() {
		names = append(names, plugin.text())
	}
	return names
}

func (c *compiler) uses(plugin string) bool { return slices.Contains(c.plugins, plugin) }

// noteUnknownPlugins returns those that may change the stack in ways that we cannot see.
func (c *compiler) noteUnknownPlugins() (unknown []*node) {
	for _, plugin := range c.pluginList() {
		switch name := plugin.text(); {
		case name == "" || slices.Contains(readPlugins, name) || harmlessPlugin.MatchString(name):
		case slices.Contains(otherBuilders, name):
			c.assume("the plugin " + name + " is not run, so handlers are built from their sources without its settings")
		default:
			c.edges = append(c.edges, "the plugin "+name+" is not run, so what it adds to the stack or changes in it is not followed")
			unknown, c.unsure = append(unknown, plugin.plain()), true
		}
	}
	return unknown
}

var pseudoParameter = regexp.MustCompile(`#\{([^}]+)\}`)

// withPseudoParameters does what serverless-pseudo-parameters does to text.
func (r *resolver) withPseudoParameters(n *node) *node {
	if !r.pseudoParameters || !pseudoParameter.MatchString(n.Text) {
		return n
	}
	return object(n, "Fn::Sub", pseudoParameter.ReplaceAllString(n.Text, "$${$1}"))
}

// compileStateMachines declares those of serverless-step-functions, so that work which goes on in one is an edge.
func (c *compiler) compileStateMachines() {
	if !c.uses("serverless-step-functions") {
		return
	}
	for _, machine := range c.root.get("stepFunctions", "stateMachines").entries("stateMachines") {
		id := spelledOut(machine.key) + "StepFunctionsStateMachine"
		if own := machine.get("id").or(machine.get("name")); own.isSet() {
			id = spelledOut(own.text())
		}
		c.add(id, "AWS::StepFunctions::StateMachine",
			object(machine.at, "StateMachineName", machine.get("name").out(), "StateMachineType", machine.get("type").out(),
				"Definition", machine.get("definition").out()))
		if machine.get("events").isSet() {
			c.edges = append(c.edges, "the events that start the state machine "+id+" are not followed")
		}
	}
}
