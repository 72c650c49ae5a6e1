package template

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/aftermath/aftermath/internal/yamlfile"
	"github.com/aftermath/aftermath/stack"
)

const (
	typeAlarm         = "AWS::CloudWatch::Alarm"
	typeAlias         = "AWS::Lambda::Alias"
	typeArchive       = "AWS::Events::Archive"
	typeBucket        = "AWS::S3::Bucket"
	typeBus           = "AWS::Events::EventBus"
	typeConnector     = "AWS::Serverless::Connector"
	typeConsumer      = "AWS::Kinesis::StreamConsumer"
	typeFirehose      = "AWS::KinesisFirehose::DeliveryStream"
	typeFunction      = "AWS::Lambda::Function"
	typeInvokeConfig  = "AWS::Lambda::EventInvokeConfig"
	typeKey           = "AWS::KMS::Key"
	typeLayer         = "AWS::Lambda::LayerVersion"
	typeManagedPolicy = "AWS::IAM::ManagedPolicy"
	typeMapping       = "AWS::Lambda::EventSourceMapping"
	typePermission    = "AWS::Lambda::Permission"
	typePipe          = "AWS::Pipes::Pipe"
	typeQueue         = "AWS::SQS::Queue"
	typeQueuePolicy   = "AWS::SQS::QueuePolicy"
	typeRole          = "AWS::IAM::Role"
	typeRule          = "AWS::Events::Rule"
	typeSecret        = "AWS::SecretsManager::Secret"
	typeStack         = "AWS::CloudFormation::Stack"
	typeStateMachine  = "AWS::StepFunctions::StateMachine"
	typeStream        = "AWS::Kinesis::Stream"
	typeSubscription  = "AWS::SNS::Subscription"
	typeTable         = "AWS::DynamoDB::Table"
	typeTopic         = "AWS::SNS::Topic"
	typeVersion       = "AWS::Lambda::Version"
)

// nameProperty gives the property that sets the physical name, for the types that we look up by name.
var nameProperty = map[string]string{
	typeAlarm: "AlarmName", typeArchive: "ArchiveName", typeBucket: "BucketName", typeBus: "Name",
	typeFirehose: "DeliveryStreamName", typeFunction: "FunctionName", typeLayer: "",
	typeManagedPolicy: "ManagedPolicyName", typeQueue: "QueueName", typeRole: "RoleName", typeRule: "Name",
	typeSecret: "Name", typeStateMachine: "StateMachineName", typeStream: "Name", typeTable: "TableName",
	typeTopic: "TopicName",
}

// arnForms gives each type's service, and what comes before the name in its ARN.
var arnForms = map[string]struct{ service, prefix string }{
	typeAlarm: {"cloudwatch", "alarm:"}, typeArchive: {"events", "archive/"}, typeBucket: {"s3", ""},
	typeBus: {"events", "event-bus/"}, typeFirehose: {"firehose", "deliverystream/"},
	typeFunction: {"lambda", "function:"}, typeKey: {"kms", "key/"}, typeLayer: {"lambda", "layer:"},
	typeManagedPolicy: {"iam", "policy/"}, typeQueue: {"sqs", ""}, typeRole: {"iam", "role/"},
	typeRule: {"events", "rule/"}, typeSecret: {"secretsmanager", "secret:"},
	typeStateMachine: {"states", "stateMachine:"}, typeStream: {"kinesis", "stream/"},
	typeTable: {"dynamodb", "table/"}, typeTopic: {"sns", ""},
}

// unknownService is the service of an invented ARN whose name does not tell what it is for.
const unknownService = "unknown"

func arnOf(typ, name string) string {
	form, known := arnForms[typ]
	if !known {
		form.service = unknownService
		if parts := strings.Split(typ, "::"); len(parts) == 3 {
			form.service = strings.ToLower(parts[1])
		}
	}
	region, account := stack.Region, stack.Account
	switch form.service {
	case "s3":
		region, account = "", ""
	case "iam":
		region = ""
	}
	return strings.Join([]string{"arn:aws", form.service, region, account, form.prefix + name}, ":")
}

// parseName reads an ARN or a queue URL, whatever its region and account. Other text, and an invented ARN
// of no known service, has no type.
func parseName(reference string) physical {
	if host, path, ok := strings.Cut(strings.TrimPrefix(reference, "https://"), "/"); ok && strings.HasSuffix(host, ".amazonaws.com") &&
		(strings.HasPrefix(host, "sqs.") || strings.Contains(host, "queue.")) {
		return physical{typeQueue, path[strings.LastIndex(path, "/")+1:]}
	}
	parts := strings.SplitN(reference, ":", 6)
	if len(parts) < 6 || parts[0] != "arn" {
		return physical{name: reference}
	}
	if parts[2] == unknownService {
		return physical{name: parts[5]}
	}
	for typ, form := range arnForms {
		name, ok := strings.CutPrefix(parts[5], form.prefix)
		if !ok || form.service != parts[2] {
			continue
		}
		switch typ {
		case typeFunction, typeLayer:
			name, _, _ = strings.Cut(name, ":")
		case typeTable, typeBucket, typeStream:
			name, _, _ = strings.Cut(name, "/")
		case typeRole, typeManagedPolicy, typeRule:
			name = name[strings.LastIndex(name, "/")+1:]
		}
		return physical{typ, name}
	}
	return physical{parts[2], parts[5]}
}

// shorten fits a name into a service's limit, and keeps it unique.
func shorten(name string, limit int) string {
	if len(name) <= limit {
		return name
	}
	return fmt.Sprintf("%s-%.4x", name[:limit-9], sha256.Sum256([]byte(name)))
}

// name returns the physical name. A generated one is the same on every machine.
func (r *resource) name() string {
	if r.scope == nil {
		return r.standIn
	}
	return r.scope.once("the name of "+r.local, r.at, func() *node {
		p := r.props()
		name := p.text(nameProperty[r.typ])
		fifo := p.flag("FifoQueue", false) || p.flag("FifoTopic", false)
		generated := name == ""
		if generated {
			name = shorten(r.scope.name+"-"+r.local, 58)
		}
		if generated && r.typ == typeBucket {
			name = strings.ToLower(name)
		}
		if fifo && (generated || r.scope.t.holdsInvented(name)) && !strings.HasSuffix(name, ".fifo") {
			name += ".fifo"
		}
		return text(r.at, name)
	}).Scalar()
}

func (r *resource) arn() string {
	switch r.typ {
	case typeAlias, typeVersion:
		return r.scope.once("the ARN of "+r.local, r.at, func() *node {
			p, qualifier := r.props(), "1"
			if r.typ == typeAlias {
				qualifier = p.text("Name")
			}
			return text(r.at, arnOf(typeFunction, parseName(p.text("FunctionName")).name)+":"+qualifier)
		}).Scalar()
	case typeConsumer:
		return r.scope.once("the ARN of "+r.local, r.at, func() *node {
			return text(r.at, r.props().text("StreamARN")+"/consumer/"+r.local+":946684800")
		}).Scalar()
	case typeLayer:
		return arnOf(r.typ, r.name()) + ":1"
	case typeRule:
		return arnOf(r.typ, r.ruleName("/"))
	}
	return arnOf(r.typ, r.name())
}

// ruleName puts the bus before the name, unless it is the default bus.
func (r *resource) ruleName(separator string) string {
	bus := r.scope.once("the bus of "+r.local, r.at, func() *node { return r.props().get("EventBusName") })
	if name := parseName(bus.Scalar()).name; name != "" && name != stack.DefaultBus {
		return name + separator + r.name()
	}
	return r.name()
}

func (s *scope) ref(at *node, name string) *node {
	switch name {
	case "AWS::NoValue":
		return nil
	case "AWS::AccountId":
		return text(at, stack.Account)
	case "AWS::Region":
		return text(at, stack.Region)
	case "AWS::Partition":
		return text(at, "aws")
	case "AWS::URLSuffix":
		return text(at, "amazonaws.com")
	case "AWS::StackName":
		return text(at, s.name)
	case "AWS::StackId":
		return text(at, arnOf(typeStack, "stack/"+s.name+"/00000000-0000-0000-0000-000000000000"))
	case "AWS::NotificationARNs":
		return list(at)
	}
	if _, ok := s.parameters[name]; ok {
		return s.parameter(at, name)
	}
	r := s.resources[name]
	if r == nil {
		// Fn::Sub writes an attribute this way, and SAM the resources that it generates.
		if id, attribute, ok := strings.Cut(name, "."); ok {
			return s.getAtt(at, id, attribute)
		}
		return s.undeclared(at, name, name)
	}
	switch r.typ {
	case typeQueue:
		return text(at, stack.Queue{Resource: stack.Resource{Name: r.name()}}.URL())
	case typeTopic, typeAlias, typeVersion, typeLayer, typeManagedPolicy, typeSecret, typeStateMachine, typeConsumer:
		return text(at, r.arn())
	case typeRule:
		return text(at, r.ruleName("|"))
	case "AWS::SSM::Parameter", "AWS::Logs::LogGroup":
		if own := s.once("the Ref of "+name, at, func() *node { return r.props().first("Name", "LogGroupName") }); own != nil {
			return own
		}
	}
	return text(at, r.name())
}

func (s *scope) getAtt(at *node, id, attribute string) *node {
	r := s.resources[id]
	if r == nil {
		return s.undeclared(at, id, id+"."+attribute)
	}
	if generated := s.resources[id+samGenerated[attribute]]; generated != nil && generated != r {
		return s.ref(at, generated.local)
	}
	if output, ok := strings.CutPrefix(attribute, "Outputs."); ok && r.nested != nil {
		return r.nested.output(at, output)
	}
	_, named := nameProperty[r.typ]
	switch {
	case attribute == "Arn", attribute == "TopicArn", attribute == "AliasArn", attribute == "PolicyArn", attribute == "LayerVersionArn",
		attribute == "ConsumerARN", attribute == "FunctionArn" && r.typ == typeVersion:
		return text(at, r.arn())
	case attribute == "QueueUrl" && r.typ == typeQueue:
		return s.ref(at, id)
	case attribute == "StreamArn" && r.typ == typeTable:
		return text(at, r.arn()+"/stream/2000-01-01T00:00:00.000")
	case attribute == "Version" && r.typ == typeVersion:
		return text(at, "1")
	case attribute == "Value" && r.typ == "AWS::SSM::Parameter":
		return s.once("the value of "+id, at, func() *node { return r.props().get("Value") })
	case named && (attribute == "Name" || attribute == nameProperty[r.typ]):
		return text(at, r.name())
	case r.typ == typeQueue:
		return s.t.fail(at, "the queue %s has no attribute %q%s", id, attribute, yamlfile.Hint(attribute, []string{"Arn", "QueueName", "QueueUrl"}))
	}
	return s.t.invent(at, "the attribute", id+"."+attribute)
}

// undeclared is an error, unless a transform may have made the resource: SAM names what it generates for
// APIs and functions after them, and a macro can make anything.
func (s *scope) undeclared(at *node, id, reference string) *node {
	// Each search below reads every id, so a template that is all slips must not repeat it.
	const searched = 100
	if s.t.slips >= searched {
		return s.t.fail(at, "there is no resource or parameter %q", id)
	}
	generated := strings.HasPrefix(id, "Serverless")
	for _, transform := range scalars(s.root.Get("Transform")) {
		generated = generated || !strings.HasPrefix(transform, "AWS::")
	}
	for _, f := range s.root.Get("Resources").Entries() {
		suffix, ok := strings.CutPrefix(id, f.Key)
		generated = generated || ok && len(suffix) > 2 && strings.HasPrefix(f.Value.Get("Type").Scalar(), "AWS::Serverless::")
	}
	if generated {
		return s.t.invent(at, "the generated resource", reference)
	}
	s.t.slips++
	known := slices.Sorted(maps.Keys(s.resources))
	return s.t.fail(at, "there is no resource or parameter %q%s", id, yamlfile.Hint(id, append(known, s.root.Get("Parameters").Keys()...)))
}
