package template

import (
	"slices"
	"strings"
	"time"

	"github.com/aftermath/aftermath/internal/yamlfile"
	"github.com/aftermath/aftermath/stack"
)

func buildFunction(p props) {
	f := &stack.Function{Resource: p.base(), Env: map[string]string{}}
	p.built = f
	p.checkKeys("CodeUri", "DeadLetterConfig", "DeadLetterQueue", "Environment", "EventInvokeConfig", "Events", "Handler", "Layers",
		"Policies", "ReservedConcurrentExecutions", "Runtime", "Timeout", "VpcConfig")
	const defaultMemory, generousTimeout = 128, 30 * time.Second
	f.Code = p.code()
	f.MemoryMB = p.number(&f.Resource, "MemorySize", defaultMemory)
	if f.Timeout = p.seconds(&f.Resource, "Timeout", stack.DefaultTimeout); slices.Contains(f.Assumed, "Timeout") {
		f.Timeout = generousTimeout
	}
	if reserved := p.number(&f.Resource, "ReservedConcurrentExecutions", -1); reserved != -1 {
		f.ReservedConcurrency = &reserved
	}
	// Only its presence matters, so its subnets are not evaluated, or listed as assumptions.
	subnets := p.scope.choose(p.node.Get("VpcConfig")).Get("SubnetIds")
	f.InVPC = subnets != nil && (!subnets.Is(yamlfile.List) || len(subnets.Items) > 0)
	f.InvokedAsync = p.t.policies.invokedAsync[p.resource]
	f.AllowsRecursion = p.text("RecursiveLoop") == "Allow"
	f.Durable = p.in("DurableConfig").present()
	f.ManagedInstances = p.in("CapacityProviderConfig").present()
	f.Role = p.t.roleOf(p.resource)
	f.Async = stack.Async{Retries: stack.DefaultAsyncRetries, MaxAge: stack.DefaultAsyncMaxAge}
	f.Async.DeadLetter = p.destination(p.in("DeadLetterConfig").text("TargetArn"), typeQueue, "", p.resource)

	p.in("Environment").checkKeys("Variables")
	p.variables = map[string]*trace{}
	for _, variable := range p.in("Environment").in("Variables").node.Entries() {
		p.variables[variable.Key] = &trace{}
		p.t.within(p.variables[variable.Key], func() {
			switch v := p.scope.value(variable.Value); {
			case v.Is(yamlfile.Map):
				p.t.fail(v, "the variable %s of %s must be text, not a map", variable.Key, p.id)
			case v.Is(yamlfile.Bool):
				f.Env[variable.Key] = strings.ToLower(v.Text)
			case v != nil:
				f.Env[variable.Key] = strings.Join(scalars(v), ",")
			}
		})
	}
}

func buildInvokeConfig(p props) {
	function := p.t.lookup(p.required("FunctionName"), typeFunction)
	if function == nil || function.typ != typeFunction {
		p.loose = p.trace.err != nil
		return
	}
	function.leadsTo(p.resource)
	if !p.appliesTo(function) {
		return
	}
	f := function.built.(*stack.Function)
	p.checkKeys("DestinationConfig", "MaximumEventAgeInSeconds", "MaximumRetryAttempts")
	f.Async.Retries = p.number(&f.Resource, "MaximumRetryAttempts", stack.DefaultAsyncRetries)
	f.Async.MaxAge = p.seconds(&f.Resource, "MaximumEventAgeInSeconds", stack.DefaultAsyncMaxAge)
	destinations := p.in("DestinationConfig")
	destinations.checkKeys("OnFailure", "OnSuccess")
	destination := func(when string) stack.Destination {
		destinations.mark(&f.Resource, when)
		return p.destination(destinations.in(when).text("Destination"), typeQueue, "", function)
	}
	f.Async.OnFailure, f.Async.OnSuccess = destination("OnFailure"), destination("OnSuccess")
}
