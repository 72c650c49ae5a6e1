package serverless

import (
	"cmp"
	"maps"
	"slices"
	"strconv"

	"github.com/aftermath/aftermath/internal/yamlfile"
)

// function is one entry of functions.
type function struct {
	*compiler
	settings value
	// key is its name in the service, stem how its logical ids start, and name its physical name.
	key, stem, name string
	role            *role
	// target is what its events invoke, and qualifier that one's.
	target    *node
	qualifier string
	// extraEvents are a plugin's.
	extraEvents []value
}

func (f *function) id() string { return f.stem + "LambdaFunction" }

func (c *compiler) listFunctions() {
	for _, fragment := range c.root.get("functions").fragments("functions") {
		for _, e := range fragment.entries("functions") {
			if e.collection("the function "+e.key, yamlfile.Map) {
				c.addFunction(e.key, e.value)
			}
		}
	}
}

func (c *compiler) addFunction(key string, settings value) *function {
	f := &function{compiler: c, settings: settings, key: key, stem: spelledOut(key)}
	if c.function(key) != nil {
		c.stop(settings.at.Errorf("the function %s is declared twice", key))
	}
	f.name = cmp.Or(settings.get("name").text(), c.prefix+"-"+key)
	c.functions = append(c.functions, f)
	return f
}

func (c *compiler) function(key string) *function {
	c.step(c.root.at, len(c.functions)/16)
	if i := slices.IndexFunc(c.functions, func(f *function) bool { return f.key == key }); i >= 0 {
		return c.functions[i]
	}
	return nil
}

// inherited returns a function's setting, or else the provider's.
func (f *function) inherited(word string) value { return f.settings.get(word).or(f.provider.get(word)) }

func number(at *node, n int) *node {
	return &node{Kind: yamlfile.Number, Text: strconv.Itoa(n), File: at.File, Line: at.Line}
}

const (
	defaultTimeout = 6
	defaultMemory  = 1024
)

func (f *function) compile() {
	s, at := f.settings, f.settings.at
	f.checkKeys(s, "the function "+f.key, "handler", "timeout", "runtime", "environment", "events", "destinations", "onError",
		"reservedConcurrency", "maximumRetryAttempts", "maximumEventAge", "layers")
	if !s.get("handler").isSet() && !s.get("image").isSet() {
		f.stop(at.Errorf("the function %s needs a handler or an image", f.key))
	}
	defaultRuntime := "nodejs16.x"
	if f.isVersion4() {
		defaultRuntime = "nodejs20.x"
	}
	p := f.copySettings(f.id(), s, setting{"Handler", "handler"}, setting{"ReservedConcurrentExecutions", "reservedConcurrency"})
	p = f.add(f.id(), typeFunction, with(at, p,
		"FunctionName", f.name, "Role", f.compileRole(),
		"Runtime", cmp.Or(f.inherited("runtime").out(), text(at, defaultRuntime)),
		"Timeout", cmp.Or(f.inherited("timeout").out(), number(at, defaultTimeout)),
		"MemorySize", cmp.Or(f.inherited("memorySize").out(), number(at, defaultMemory)),
		"Environment", f.environment(), "VpcConfig", f.vpc(), "Layers", f.layers(),
		"DeadLetterConfig", holding("TargetArn", s.get("onError").out()),
		"DurableConfig", s.get("durableConfig").out(), "CapacityProviderConfig", s.get("capacityProvider").out()))
	f.calls(f.id(), "Runtime", "runtime", "Timeout", "timeout", "MemorySize", "memorySize", "Environment", "environment",
		"VpcConfig", "vpc", "Layers", "layers", "DeadLetterConfig", "onError", "Role", "iam.role.statements")
	set(f.byID[f.id()], "Condition", s.get("condition").plain())
	// The framework allows this for a topic only, and only when its ARN is written out.
	if onError := s.get("onError"); onError.node.IsScalar() {
		f.role.allow(onError.out(), "sns:Publish")
	}
	f.compileCode(p)

	f.add(f.stem+"LogGroup", "AWS::Logs::LogGroup", object(at, "LogGroupName", "/aws/lambda/"+f.name))
	if s.get("url").isSet() {
		f.add(f.stem+"LambdaFunctionUrl", "AWS::Lambda::Url", object(at))
	}
	f.compileTarget()
	f.compileInvokeConfig()
	f.compileEvents()
}

func (f *function) environment() *node {
	variables := object(f.settings.at)
	if f.uses("serverless-dotenv-plugin") {
		for _, name := range slices.Sorted(maps.Keys(f.env)) {
			set(variables, name, f.env[name])
		}
	}
	for _, from := range []value{f.provider.get("environment"), f.settings.get("environment")} {
		if from.open != "" {
			f.assume("the environment from " + from.open + " is taken to be empty: functions.ID.env in aftermath.yaml adds to it")
			continue
		}
		own, inherited := from.entries("environment"), variables.Fields
		variables.Fields = nil
		seen := map[string]bool{}
		for _, e := range own {
			if n := e.out(); n != nil {
				variables.Fields = append(variables.Fields, yamlfile.Field{Key: e.key, Line: n.Line, Value: n})
			}
			seen[e.key] = true
		}
		variables.Fields = append(variables.Fields, slices.DeleteFunc(inherited, func(f yamlfile.Field) bool { return seen[f.Key] })...)
	}
	return holding("Variables", variables)
}

func (f *function) vpc() *node {
	own := f.settings.get("vpc")
	if written := f.settings.node.Get("vpc"); written != nil && (!own.isSet() || own.node.Is(yamlfile.Bool)) {
		return nil // null or false keeps a function out of the provider's
	}
	subnets := own.get("subnetIds").or(f.provider.get("vpc", "subnetIds"))
	if !own.get("securityGroupIds").or(f.provider.get("vpc", "securityGroupIds")).isSet() {
		return nil
	}
	return holding("SubnetIds", subnets.out())
}

// compileTarget makes the alias that events go to when a function has provisioned concurrency or SnapStart.
func (f *function) compileTarget() {
	at, id := f.settings.at, ""
	f.target, f.qualifier = arnOf(at, f.id()), "$LATEST"
	if provisioned := f.settings.get("provisionedConcurrency"); provisioned.isSet() && provisioned.node.Scalar() != "0" {
		id, f.qualifier = f.stem+"ProvConcLambdaAlias", "provisioned"
	} else if f.settings.get("snapStart").isTrue() {
		id, f.qualifier = f.stem+"SnapStartLambdaAlias", "snapstart"
	} else {
		return
	}
	f.add(id, "AWS::Lambda::Alias", object(at, "FunctionName", ref(at, f.id()), "Name", f.qualifier))
	f.target = ref(at, id)
}

func (f *function) compileInvokeConfig() {
	p := f.copySettings(f.id(), f.settings,
		setting{"MaximumRetryAttempts", "maximumRetryAttempts"}, setting{"MaximumEventAgeInSeconds", "maximumEventAge"})
	f.calls(f.id(), "EventInvokeConfig", "functions."+f.key, "DestinationConfig", "destinations", "OnFailure", "onFailure", "OnSuccess", "onSuccess")
	destinations := f.settings.get("destinations")
	if len(p.Fields) == 0 && !destinations.isSet() {
		return
	}
	f.checkKeys(destinations, "destinations", "onFailure", "onSuccess")
	id := f.stem + "LambdaEvConf"
	f.words[id] = f.words[f.id()]
	f.add(id, "AWS::Lambda::EventInvokeConfig", with(p, p, "FunctionName", ref(p, f.id()), "Qualifier", f.qualifier,
		"DestinationConfig", object(destinations.at,
			"OnFailure", f.destination(destinations.get("onFailure")), "OnSuccess", f.destination(destinations.get("onSuccess")))))
}

// destination reads an ARN, a function's key, or a map of type and arn, and lets the generated role send there.
func (f *function) destination(v value) *node {
	if !v.isSet() {
		return nil
	}
	arn := v.out()
	switch name := v.node.Scalar(); {
	case v.err == nil && v.isSettings():
		arn = v.get("arn").out()
	case f.function(name) != nil:
		arn = arnOf(v.at, f.function(name).id())
	case name != "" && !v.invented && !isARN(name):
		var keys []string
		for _, other := range f.functions {
			keys = append(keys, other.key)
		}
		f.stop(v.at.Errorf("a destination must be an ARN or a function of the service, not %q%s", name, yamlfile.Hint(name, keys)))
	}
	if arn == nil {
		f.stop(v.at.Errorf("a destination of %s needs an arn", f.key))
		return nil
	}
	actions := map[string]string{
		"sqs": "sqs:SendMessage", "sns": "sns:Publish", "eventBus": "events:PutEvents", "function": "lambda:InvokeFunction", "s3": "s3:PutObject",
	}
	if v.node.Get("type") != nil && actions[v.get("type").text()] != "" {
		f.role.allow(arn, actions[v.get("type").text()])
	} else {
		f.role.allow(arn, slices.Sorted(maps.Values(actions))...)
	}
	return object(v.at, "Destination", arn)
}
