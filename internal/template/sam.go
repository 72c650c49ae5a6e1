package template

import (
	"cmp"
	"slices"
	"strings"

	"github.com/aftermath/aftermath/internal/yamlfile"
)

// samGenerated maps the X of `!Ref Function.X` to the end of the logical id that we generate for it.
var samGenerated = map[string]string{
	"Alias": "Alias", "Version": "Version",
	"DestinationQueue": "EventInvokeConfigOnFailureQueue", "DestinationTopic": "EventInvokeConfigOnFailureTopic",
}

// sam rewrites one SAM resource as the CloudFormation resources that the transform would make.
type sam struct {
	*resource
	// statements are what SAM adds to the role that it generates.
	statements []*node
}

func (s *scope) rewriteSAM(r *resource, declaration *node) {
	m := &sam{resource: r}
	for _, c := range declaration.Get("Connectors").Entries() {
		m.generate(c.Key, typeConnector, r.at, with(r.at, c.Value.Get("Properties"), "Source", object(r.at, "Id", r.local)))
	}
	if r.typ == "AWS::DynamoDB::GlobalTable" {
		r.typ = typeTable
	}
	kind, ok := strings.CutPrefix(r.typ, "AWS::Serverless::")
	if !ok {
		return
	}
	r.properties = mergeGlobals(m.globals(kind, declaration.Get("IgnoreGlobals")), r.properties)
	p, at := r.properties, r.at
	switch kind {
	case "Function":
		r.typ = typeFunction
		m.function()
	case "LayerVersion":
		r.typ, r.properties = typeLayer, with(at, p, "Content", p.Get("ContentUri"))
	case "Application":
		r.typ, r.properties = typeStack, with(at, p, "TemplateURL", p.Get("Location"))
	case "StateMachine":
		r.typ, r.properties = typeStateMachine, with(at, p, "StateMachineName", p.Get("Name"))
		m.events()
	case "SimpleTable":
		name := cmp.Or(p.Get("PrimaryKey", "Name"), text(at, "id"))
		typ := cmp.Or(p.Get("PrimaryKey", "Type"), text(at, "String"))
		r.typ, r.properties = typeTable, with(at, p,
			"KeySchema", list(at, object(at, "AttributeName", name, "KeyType", "HASH")),
			"AttributeDefinitions", list(at, object(at, "AttributeName", name, "AttributeType", typ)))
	}
}

func (m *sam) globals(kind string, ignore *node) *node {
	globals := m.scope.root.Get("Globals", kind)
	if globals == nil || ignore.Scalar() == "*" {
		return nil
	}
	kept, ignored := object(globals), scalars(ignore)
	for _, f := range globals.Fields {
		if !slices.Contains(ignored, f.Key) {
			kept.Fields = append(kept.Fields, f)
		}
	}
	return kept
}

// mergeGlobals follows SAM: maps merge, lists add up, and anything else, a function call too, is replaced.
func mergeGlobals(global, own *node) *node {
	globalCall, _ := call(global)
	ownCall, _ := call(own)
	switch {
	case own.Is(yamlfile.Null):
		return global
	case global.Is(yamlfile.List) && own.Is(yamlfile.List):
		return list(own, slices.Concat(global.Items, own.Items)...)
	case !global.Is(yamlfile.Map) || !own.Is(yamlfile.Map) || globalCall != "" || ownCall != "":
		return own
	}
	merged, inherited := object(own), index(global)
	for _, f := range own.Fields {
		f.Value = cmp.Or(mergeGlobals(inherited[f.Key], f.Value), f.Value)
		merged.Fields = append(merged.Fields, f)
		delete(inherited, f.Key)
	}
	for _, f := range global.Fields {
		if inherited[f.Key] != nil {
			merged.Fields = append(merged.Fields, f)
		}
	}
	return merged
}

// generate adds a resource named after this one, under the same condition.
func (m *sam) generate(suffix, typ string, at, properties *node) *resource {
	id := m.local + suffix
	for m.scope.resources[id] != nil || m.scope.root.Get("Resources", id) != nil {
		id += "Generated"
	}
	r := m.scope.add(id, typ, properties, at)
	r.condition = m.condition
	return r
}

func arnNode(r *resource) *node { return object(r.at, "Fn::GetAtt", r.local+".Arn") }

func (m *sam) allow(action string, resource *node) {
	m.statements = append(m.statements, object(m.at, "Effect", "Allow", "Action", action, "Resource", resource))
}

func (m *sam) function() {
	p, at := m.properties, m.at
	if alias := p.Get("AutoPublishAlias"); alias != nil {
		m.generate("Alias", typeAlias, at, object(at, "FunctionName", arnNode(m.resource), "Name", alias))
		m.generate("Version", typeVersion, at, object(at, "FunctionName", arnNode(m.resource)))
	}
	deadLetter := p.Get("DeadLetterQueue")
	if deadLetter != nil {
		m.allow("*", inBranches(deadLetter, "TargetArn"))
	}
	if config := p.Get("EventInvokeConfig"); config != nil {
		m.invokeConfig(config)
	}
	m.events()

	role := p.Get("Role")
	// SAM adds permissions only to a role of its own making, which a Role that evaluates to nothing also gets.
	if name, _ := call(role); role == nil || name == "Fn::If" {
		own := arnNode(m.generate("Role", typeRole, at, object(at,
			"SAMPolicies", p.Get("Policies"),
			"Policies", list(at, object(at, "PolicyDocument", object(at, "Statement", list(at, m.statements...)))))))
		p = with(at, p, "SAMRole", own)
	}
	code := cmp.Or(p.Get("CodeUri"), text(at, "."))
	if inline := p.Get("InlineCode"); inline != nil {
		code = object(inline, "ZipFile", inline)
	}
	m.properties = with(at, p, "Code", code, "DeadLetterConfig", deadLetter)
}

// inBranches takes a key from a map, or from each map that an Fn::If may give.
func inBranches(n *node, key string) *node {
	if name, arguments := call(n); name == "Fn::If" && len(arguments.Items) == 3 {
		return object(n, name, list(n, arguments.Items[0], inBranches(arguments.Items[1], key), inBranches(arguments.Items[2], key)))
	}
	return cmp.Or(n.Get(key), object(n, "Ref", "AWS::NoValue"))
}

func (m *sam) invokeConfig(config *node) {
	destinations := config.Get("DestinationConfig")
	for _, f := range destinations.Entries() {
		if f.Key != "OnSuccess" && f.Key != "OnFailure" {
			continue
		}
		to := f.Value.Get("Destination")
		switch typ := f.Value.Get("Type").Scalar(); {
		case to == nil && typ == "SQS":
			to = arnNode(m.generate("EventInvokeConfig"+f.Key+"Queue", typeQueue, f.Value, nil))
		case to == nil && typ == "SNS":
			to = arnNode(m.generate("EventInvokeConfig"+f.Key+"Topic", typeTopic, f.Value, nil))
		case to == nil:
			continue
		}
		destinations = with(config, destinations, f.Key, object(f.Value, "Destination", to))
	}
	if destinations != nil {
		m.allow("*", inBranches(inBranches(destinations, "OnSuccess"), "Destination"))
		m.allow("*", inBranches(inBranches(destinations, "OnFailure"), "Destination"))
	}
	m.generate("EventInvokeConfig", typeInvokeConfig, config,
		with(config, config, "FunctionName", arnNode(m.resource), "DestinationConfig", destinations))
}

func (m *sam) events() {
	for _, f := range m.properties.Get("Events").Entries() {
		name, p, self := f.Key, f.Value.Get("Properties"), arnNode(m.resource)
		at := &node{File: f.Value.File, Line: f.Line}
		switch typ := f.Value.Get("Type").Scalar(); typ {
		case "SQS":
			m.poll(name, at, p, p.Get("Queue"))
		case "DynamoDB", "Kinesis":
			m.generate(name, typeMapping, at, with(at, p, "FunctionName", self, "EventSourceArn", p.Get("Stream"), "SAMEventType", typ))
			if destinations := p.Get("DestinationConfig"); destinations != nil {
				m.allow("*", inBranches(inBranches(destinations, "OnFailure"), "Destination"))
			}
		case "SNS":
			m.snsEvent(name, at, p)
		case "EventBridgeRule", "CloudWatchEvent":
			m.ruleEvent(name, at, p)
		case "S3":
			m.s3Event(name, at, p)
		case "Schedule", "ScheduleV2", "CloudWatchLogs", "IoTRule":
			m.permit(name, at, "scheduler.amazonaws.com", nil)
		default:
			m.checkEventType(name, f.Value.Get("Type"))
		}
	}
}

func (m *sam) permit(event string, at *node, principal string, source *node) {
	m.generate(event+"Permission", typePermission, at,
		object(at, "FunctionName", arnNode(m.resource), "Principal", principal, "SourceArn", source))
}

func (m *sam) poll(suffix string, at, settings, queue *node) {
	m.generate(suffix, typeMapping, at, with(at, settings, "FunctionName", arnNode(m.resource), "EventSourceArn", queue))
	for _, action := range pollActions {
		m.allow(action, text(at, "*"))
	}
}

// openQueue lets a service send to a queue.
func (m *sam) openQueue(event string, at, queue *node, service string) {
	statement := object(at, "Effect", "Allow", "Action", "sqs:SendMessage", "Principal", object(at, "Service", service))
	m.generate(event+"QueuePolicy", typeQueuePolicy, at, object(at, "Queues", queue, "PolicyDocument", object(at, "Statement", statement)))
}

func (m *sam) snsEvent(name string, at, p *node) {
	protocol, endpoint := "lambda", arnNode(m.resource)
	through := p.Get("SqsSubscription")
	if on, _ := through.Bool(); on || through.Is(yamlfile.Map) {
		if protocol, endpoint = "sqs", through.Get("QueueArn"); endpoint == nil {
			endpoint = arnNode(m.generate(name+"Queue", typeQueue, at, object(at, "FifoQueue", m.fifoTopic(p.Get("Topic")))))
		}
		m.openQueue(name, at, endpoint, "sns.amazonaws.com")
		// SAM drops every other setting without a word, FunctionResponseTypes too (SAM-1).
		m.poll(name+"EventSourceMapping", at, object(at, "BatchSize", through.Get("BatchSize")), endpoint)
	} else {
		m.permit(name, at, "sns.amazonaws.com", p.Get("Topic"))
	}
	m.generate(name, typeSubscription, at, with(at, p, "TopicArn", p.Get("Topic"), "Protocol", protocol, "Endpoint", endpoint))
}

// fifoTopic returns the FifoTopic of the topic that a Ref or a GetAtt names. SAM sees no other topic's type (SAM-2).
func (m *sam) fifoTopic(topic *node) *node {
	name, argument := call(topic)
	if name != "Ref" && name != "Fn::GetAtt" || len(argument.Elements()) == 0 {
		return nil
	}
	id, _, _ := strings.Cut(argument.Elements()[0].Scalar(), ".")
	return m.scope.root.Get("Resources", id, "Properties", "FifoTopic")
}

func (m *sam) ruleEvent(name string, at, p *node) {
	deadLetter := p.Get("DeadLetterConfig")
	if deadLetter.Get("Type").Scalar() == "SQS" && deadLetter.Get("Arn") == nil {
		var queue *resource
		if id := deadLetter.Get("QueueLogicalId").Scalar(); id != "" && m.scope.resources[id] == nil && m.scope.root.Get("Resources", id) == nil {
			queue = m.scope.add(id, typeQueue, nil, deadLetter)
			queue.condition = m.condition
		} else {
			queue = m.generate(name+"Queue", typeQueue, deadLetter, nil)
		}
		m.openQueue(name, at, arnNode(queue), "events.amazonaws.com")
		deadLetter = object(deadLetter, "Arn", arnNode(queue))
	}
	id := cmp.Or(p.Get("Target", "Id"), text(at, shorten(m.local+name+"LambdaTarget", 64)))
	target := with(at, p, "Id", id, "Arn", arnNode(m.resource), "DeadLetterConfig", deadLetter)
	rule := m.generate(name, typeRule, at,
		with(at, p, "Name", p.Get("RuleName"), "EventPattern", p.Get("Pattern"), "Targets", list(at, target)))
	m.permit(name, at, "events.amazonaws.com", arnNode(rule))
}
