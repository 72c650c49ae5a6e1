package terraform

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/aftermath/aftermath/internal/template"
	"github.com/aftermath/aftermath/stack"
)

// instance is one resource, data source or module call.
type instance struct {
	object
	block   *hclsyntax.Block
	address string
	// typ is the provider's, with data. before it for a data source.
	typ string
	// exists holds the assumptions that its count or for_each rests on.
	exists cty.ValueMarks
	called *module
	memos  memos
}

func newInstance(block *hclsyntax.Block, address string, s scope, exists cty.ValueMarks) *instance {
	i := &instance{object: object{body: block.Body, scope: s, at: block.TypeRange}, block: block, address: address, exists: exists}
	i.typ, i.memos = typeOf(block), memos{}
	return i
}

func typeOf(block *hclsyntax.Block) string {
	if block.Type == "resource" {
		return block.Labels[0]
	}
	return block.Type + "." + block.Labels[0]
}

// naming says how one of the provider's types is named, and what its attributes hold.
type naming struct {
	// schemaType is its type in AWS's resource schema, and word the attribute that names it.
	schemaType, word string
	// id is the attribute that id equals, where that is not the name.
	id string
}

var namings = map[string]naming{
	"aws_cloudwatch_event_archive":         {"AWS::Events::Archive", "name", ""},
	"aws_cloudwatch_event_bus":             {typeBus, "name", ""},
	"aws_cloudwatch_event_rule":            {typeRule, "name", ""},
	"aws_cloudwatch_log_group":             {"AWS::Logs::LogGroup", "name", ""},
	"aws_cloudwatch_metric_alarm":          {"AWS::CloudWatch::Alarm", "alarm_name", ""},
	"aws_dynamodb_table":                   {typeTable, "name", ""},
	"aws_iam_policy":                       {"AWS::IAM::ManagedPolicy", "name", "arn"},
	"aws_iam_role":                         {typeRole, "name", ""},
	"aws_kinesis_firehose_delivery_stream": {"AWS::KinesisFirehose::DeliveryStream", "name", "arn"},
	"aws_kinesis_stream":                   {typeStream, "name", "arn"},
	"aws_kms_key":                          {"AWS::KMS::Key", "key_id", ""},
	"aws_lambda_function":                  {typeFunction, "function_name", ""},
	"aws_lambda_layer_version":             {typeLayer, "layer_name", "arn"},
	"aws_s3_bucket":                        {typeBucket, "bucket", ""},
	"aws_secretsmanager_secret":            {"AWS::SecretsManager::Secret", "name", "arn"},
	"aws_sfn_state_machine":                {"AWS::StepFunctions::StateMachine", "name", "arn"},
	"aws_sns_topic":                        {typeTopic, "name", "arn"},
	"aws_sqs_queue":                        {typeQueue, "name", "url"},
}

// physical is how an ARN names a resource.
type physical struct{ schemaType, name string }

// naming serves a data source too, which looks up what a resource would make.
func (i *instance) naming() (naming, bool) {
	n, ok := namings[strings.TrimPrefix(i.typ, "data.")]
	return n, ok
}

func (i *instance) attribute(at hcl.Range, name string) (cty.Value, bool) {
	return i.memos.once(i.scope.reader, at, i.address+"."+name, func() cty.Value { return i.evaluate(at, name) }), true
}

func (i *instance) attr(name string) cty.Value {
	v, _ := i.attribute(i.at, name)
	return v
}

func (i *instance) evaluate(at hcl.Range, name string) cty.Value {
	if compute := i.computed()[name]; compute != nil {
		return compute()
	}
	v, written := i.object.attribute(at, name)
	if written && !v.IsNull() {
		return v
	}
	if fallback, ok := defaults[i.typ][name]; ok {
		return fallback
	}
	if written {
		return v
	}
	if near := slipFor(name, slices.Sorted(maps.Keys(i.computed()))); near != "" && kinds[i.typ].lower != nil {
		return failed(errorAt(at, "%s has no attribute %q; did you mean %q?", i.address, name, near))
	}
	return i.scope.open(at, i.address+"."+name)
}

func (i *instance) attributeNames() []string {
	computed, defaulted := slices.Collect(maps.Keys(i.computed())), slices.Collect(maps.Keys(defaults[i.typ]))
	names := slices.Concat(i.object.attributeNames(), computed, defaulted)
	names = slices.DeleteFunc(names, func(name string) bool { return metaArguments[name] || name == "lifecycle" || name == "provisioner" })
	slices.Sort(names)
	return slices.Compact(names)
}

// defaults holds what the provider gives an unset attribute that other resources are often made to depend on.
var defaults = map[string]map[string]cty.Value{
	"aws_sqs_queue": {
		"visibility_timeout_seconds": cty.NumberFloatVal(stack.DefaultVisibility.Seconds()),
		"message_retention_seconds":  cty.NumberFloatVal(stack.DefaultRetention.Seconds()),
		"delay_seconds":              cty.Zero, "fifo_queue": cty.False, "content_based_deduplication": cty.False,
	},
	"aws_sns_topic": {"fifo_topic": cty.False},
	"aws_lambda_function": {
		"timeout": cty.NumberFloatVal(stack.DefaultTimeout.Seconds()), "memory_size": cty.NumberIntVal(128),
		"reserved_concurrent_executions": cty.NumberIntVal(-1),
	},
	"aws_cloudwatch_event_rule": {"event_bus_name": cty.StringVal(stack.DefaultBus)},
	"aws_dynamodb_table":        {"stream_enabled": cty.False},
}

type computedAttributes map[string]func() cty.Value

// computed returns the attributes that the provider would fill in, and that we can.
func (i *instance) computed() computedAttributes {
	n, named := i.naming()
	if !named || i.typ == "data.aws_iam_policy" && i.body.Attributes["arn"] != nil {
		return i.otherAttributes()
	}
	from := func(attribute string, derive func(string) string) func() cty.Value {
		return func() cty.Value { return i.derive(i.attr(attribute), derive) }
	}
	suffixed := func(attribute, suffix string) func() cty.Value {
		return from(attribute, func(text string) string { return text + suffix })
	}
	c := computedAttributes{
		n.word: i.name,
		"id":   suffixed(cmp.Or(n.id, n.word), ""),
		"arn":  from(n.word, func(name string) string { return template.ARN(n.schemaType, name) }),
	}
	switch n.schemaType {
	case typeQueue:
		c["url"] = from("name", func(name string) string { return stack.Queue{Resource: stack.Resource{Name: name}}.URL() })
	case typeTable:
		c["stream_arn"] = from("name", func(name string) string { return stack.Table{Resource: stack.Resource{Name: name}}.StreamARN() })
	case typeBucket:
		c["bucket_domain_name"] = suffixed("bucket", ".s3.amazonaws.com")
		c["bucket_regional_domain_name"] = suffixed("bucket", ".s3."+stack.Region+".amazonaws.com")
	case typeFunction:
		c["version"], c["qualified_arn"] = i.version, func() cty.Value { return i.joined(i.attr("arn"), ":", i.version()) }
	case typeLayer:
		c["layer_arn"], c["arn"] = c["arn"], suffixed("layer_arn", ":1")
	case typeRule:
		c["arn"] = i.ruleARN
	}
	return c
}

// derive makes text from text, and keeps its marks.
func (i *instance) derive(v cty.Value, derive func(string) string) cty.Value {
	if v = i.scope.primitive(i.at, v, cty.String); isFailed(v) {
		return v
	}
	text, _ := textOf(v)
	return cty.StringVal(derive(text)).WithSameMarks(v)
}

func (i *instance) joined(first cty.Value, separator string, second cty.Value) cty.Value {
	return i.scope.concatenate(i.at, []cty.Value{first, cty.StringVal(separator), second})
}

func (i *instance) flag(name string) bool {
	v, _ := i.scope.primitive(i.at, i.get(name), cty.Bool).Unmark()
	return v.RawEquals(cty.True)
}

func (i *instance) version() cty.Value {
	if i.flag("publish") {
		return cty.StringVal("1")
	}
	return cty.StringVal("$LATEST")
}

func (i *instance) ruleARN() cty.Value {
	name := i.attr("name")
	if bus := i.derive(i.attr("event_bus_name"), template.NameIn); !bus.RawEquals(cty.StringVal(stack.DefaultBus)) {
		name = i.joined(bus, "/", name)
	}
	return i.derive(name, func(name string) string { return template.ARN(typeRule, name) })
}

var notInName = regexp.MustCompile(`[^a-z0-9]+`)

// name returns the physical name. A generated one is the same on every machine.
func (i *instance) name() cty.Value {
	n, _ := i.naming()
	name := i.get(n.word)
	text, _ := textOf(name)
	generated := name.IsNull() || text == "" && name.Type() == cty.String
	if generated {
		prefix := i.get(n.word + "_prefix")
		if prefix.IsNull() {
			label := notInName.ReplaceAllString(strings.ToLower(i.block.Labels[1]), "-")
			prefix = cty.StringVal(fmt.Sprintf("terraform-%.30s-", label))
		}
		name = i.joined(prefix, "", cty.StringVal(fmt.Sprintf("%.4x", sha256.Sum256([]byte(i.address)))))
	}
	fifo := i.flag("fifo_queue") || i.flag("fifo_topic")
	name = i.derive(name, func(text string) string {
		if fifo && (generated || name.HasMark(madeUp)) && !strings.HasSuffix(text, ".fifo") {
			text += ".fifo"
		}
		if n.schemaType == typeFunction {
			text = template.NameIn(text)
		}
		return i.unclaimed(physical{n.schemaType, text})
	})
	if i.typ == "data.aws_dynamodb_table" {
		return name.Mark(assumption("the table of " + i.address + " is not in the stack: a handler can use it once it is under externalTables"))
	}
	return name
}
