package serverless

import (
	"cmp"
	"crypto/md5"
	"fmt"
	"slices"
	"strings"

	"github.com/aftermath/aftermath/internal/template"
	"github.com/aftermath/aftermath/internal/yamlfile"
)

// apiResources are what an API's events make that other resources often refer to.
var apiResources = map[string]struct{ id, typ string }{
	"http":      {"ApiGatewayRestApi", "AWS::ApiGateway::RestApi"},
	"httpApi":   {"HttpApi", "AWS::ApiGatewayV2::Api"},
	"websocket": {"WebsocketsApi", "AWS::ApiGatewayV2::Api"},
}

var followedEvents = []string{"sqs", "sns", "stream", "s3", "eventBridge", "cloudwatchEvent"}

func (f *function) compileEvents() {
	cloudWatchEvents := 0
	for i, event := range append(f.settings.get("events").items("the events of "+f.key), f.extraEvents...) {
		if event.node.IsScalar() && event.open == "" && !slices.Contains(followedEvents, event.node.Text) {
			continue // an event with no settings, such as alexaSkill
		}
		entries := event.entries("an event of " + f.key)
		for _, e := range entries {
			if !e.isSet() && slices.Contains(followedEvents, e.key) && len(entries) > 1 {
				f.stop(e.at.Errorf("the settings of this %s event must be indented below it", e.key))
			}
			if e.isSet() {
				if e.key == "cloudwatchEvent" {
					cloudWatchEvents++
				}
				f.compileEvent(e, i+1, cloudWatchEvents)
			}
		}
	}
}

func (f *function) compileEvent(e mapEntry, position, cloudWatchEvents int) {
	switch e.key {
	case "sqs":
		f.sqsEvent(e.value)
	case "stream":
		f.streamEvent(e.value)
	case "sns":
		f.snsEvent(e.value)
	case "s3":
		f.s3Event(e.value)
	case "eventBridge":
		f.eventBridgeEvent(e.value, position)
	case "cloudwatchEvent":
		id := fmt.Sprintf("%sEventsRuleCloudWatchEvent%d", f.stem, cloudWatchEvents)
		f.rule(id, e.value, object(e.at, "Id", f.key+"CloudWatchEvent"), setting{"EventPattern", "event"}, setting{"Name", "name"})
		f.permit(fmt.Sprintf("LambdaPermissionEventsRuleCloudWatchEvent%d", cloudWatchEvents), e.at, "events", arnOf(e.at, id))
	case "schedule", "cloudwatchLog", "iot":
		f.permit("LambdaPermissionAsynchronous", e.at, "scheduler", nil)
	case "kafka", "msk", "activemq", "rabbitmq":
		f.add(f.stem+"EventSourceMapping"+upperFirst(e.key), typeMapping,
			object(e.at, "FunctionName", f.target, "EventSourceArn", template.ARN("AWS::Kafka::Cluster", e.key)))
	case "http", "httpApi", "websocket":
		f.add(apiResources[e.key].id, apiResources[e.key].typ, object(e.at))
	default:
		if near := yamlfile.Nearest(e.key, followedEvents); near != "" {
			f.edges = append(f.edges, fmt.Sprintf("%s:%d: %s has an event of the unknown type %s, so it is not followed; did you mean %q?",
				e.at.File, e.at.Line, f.key, e.key, near))
		}
	}
}

func (f *function) permit(suffix string, at *node, service string, source *node) {
	f.add(f.stem+suffix, "AWS::Lambda::Permission", object(at,
		"FunctionName", f.target, "Action", "lambda:InvokeFunction", "Principal", service+".amazonaws.com", "SourceArn", source))
}

// chief returns the setting that an event may be written as alone, such as an arn.
func chief(event value, word string) value {
	if event.open == "" && event.err == nil && event.isSettings() {
		return event.get(word)
	}
	return event
}

// settingsOf returns an event's settings, which are none if it is written as text.
func settingsOf(event value) value {
	if event.open == "" && event.err == nil && event.isSettings() {
		return event
	}
	return value{r: event.r, at: event.at}
}

// sourceName is what the framework takes from a source's ARN for a logical id.
func sourceName(arn value, fromText func(string) string) string {
	if !isCall(arn.node) {
		return fromText(arn.node.Scalar())
	}
	argument := arn.get(arn.node.Fields[0].Key)
	switch arn.node.Fields[0].Key {
	case "Fn::GetAtt":
		id, _, _ := strings.Cut(cmp.Or(argument.node.Scalar(), argument.get("0").node.Scalar()), ".")
		return id
	case "Fn::Join":
		parts := argument.get("1")
		last := parts.get(fmt.Sprint(len(parts.node.Elements()) - 1)).node.Scalar()
		return last[strings.LastIndex(last, "/")+1:]
	case "Fn::Sub":
		return fromText(argument.node.Scalar())
	}
	return argument.node.Scalar()
}

func lastPart(arn string) string { return arn[strings.LastIndex(arn, ":")+1:] }

// mapping makes what the events of queues and of streams have in common.
func (f *function) mapping(id string, event value, settings ...setting) *node {
	s, arn := settingsOf(event), chief(event, "arn")
	if !arn.isSet() {
		f.stop(event.at.Errorf("this event of %s needs an arn", f.key))
	}
	settings = append(settings, setting{"BatchSize", "batchSize"}, setting{"Enabled", "enabled"})
	known := []string{"arn", "functionResponseType", "filterPatterns", "maximumConcurrency", "destinations"}
	for _, one := range settings {
		known = append(known, one.word)
	}
	f.checkKeys(s, "this event", known...)
	p := f.copySettings(id, s, settings...)
	f.calls(id, "EventSourceArn", "arn", "FunctionResponseTypes", "functionResponseType", "FilterCriteria", "filterPatterns")

	var filters []*node
	for _, pattern := range s.get("filterPatterns").items("filterPatterns") {
		filters = append(filters, object(pattern.at, "Pattern", pattern.out()))
	}
	if len(filters) > 0 {
		at := s.get("filterPatterns").at
		set(p, "FilterCriteria", object(at, "Filters", list(at, filters...)))
	}
	if response := s.get("functionResponseType"); response.node.Is(yamlfile.List) {
		f.stop(response.at.Errorf("functionResponseType takes one value, not a list: write ReportBatchItemFailures"))
	}
	const defaultBatch = 10 // for streams too, where AWS's own is 100
	return f.add(id, typeMapping, with(p, p, "EventSourceArn", arn.out(), "FunctionName", f.target,
		"BatchSize", cmp.Or(p.Get("BatchSize"), number(p, defaultBatch)), "FunctionResponseTypes", listOf(s.get("functionResponseType").out())))
}

func (f *function) sqsEvent(event value) {
	arn := chief(event, "arn")
	id := f.stem + "EventSourceMappingSQS" + alphanumeric(sourceName(arn, lastPart))
	p := f.mapping(id, event, setting{"MaximumBatchingWindowInSeconds", "maximumBatchingWindow"})
	set(p, "ScalingConfig", holding("MaximumConcurrency", settingsOf(event).get("maximumConcurrency").out()))
	f.calls(id, "ScalingConfig", "sqs", "MaximumConcurrency", "maximumConcurrency")
	// The framework lets the shared role receive even where the function has its own.
	for _, role := range slices.Compact([]*role{f.role, f.sharedRole}) {
		role.allow(arn.out(), "sqs:ReceiveMessage", "sqs:DeleteMessage", "sqs:GetQueueAttributes")
	}
}

func (f *function) streamEvent(event value) {
	s, arn := settingsOf(event), chief(event, "arn")
	kind := cmp.Or(s.get("type").text(), strings.Split(arn.node.Scalar()+"::", ":")[2])
	name := sourceName(arn, func(arn string) string { return strings.Split(arn+"/", "/")[1] })
	id := f.stem + "EventSourceMapping" + upperFirst(kind) + alphanumeric(name)
	p := f.mapping(id, event, setting{"MaximumBatchingWindowInSeconds", "batchWindow"}, setting{"StartingPosition", "startingPosition"},
		setting{"MaximumRetryAttempts", "maximumRetryAttempts"}, setting{"MaximumRecordAgeInSeconds", "maximumRecordAgeInSeconds"},
		setting{"BisectBatchOnFunctionError", "bisectBatchOnFunctionError"}, setting{"ParallelizationFactor", "parallelizationFactor"},
		setting{"TumblingWindowInSeconds", "tumblingWindowInSeconds"})
	set(p, "StartingPosition", cmp.Or(p.Get("StartingPosition"), text(p, "TRIM_HORIZON")))
	// An invented ARN does not tell which kind of stream it is.
	set(p, "SAMEventType", text(p, kind))
	f.calls(id, "DestinationConfig", "destinations", "OnFailure", "onFailure")
	set(p, "DestinationConfig", holding("OnFailure", f.destination(s.get("destinations", "onFailure"))))
	actions := []string{"GetRecords", "GetShardIterator", "DescribeStream", "ListStreams"}
	if consumer := s.get("consumer"); consumer.isSet() && !consumer.isFalse() {
		actions = append(actions, "DescribeStreamSummary", "ListShards", "SubscribeToShard")
	}
	for _, action := range actions {
		f.role.allow(arn.out(), kind+":"+action)
	}
}

func (f *function) snsEvent(event value) {
	s, at := settingsOf(event), event.at
	f.checkKeys(s, "this event", "topicName", "filterPolicy", "filterPolicyScope", "redrivePolicy")
	arn, name := s.get("arn"), chief(event, "topicName").node.Scalar()
	if isARN(event.node.Scalar()) || event.open != "" || event.err != nil || isCall(event.node) {
		arn, name = event, ""
	}
	if name = cmp.Or(name, sourceName(arn, lastPart)); name == "" && arn.err == nil {
		f.stop(at.Errorf("this event of %s needs a topicName or an arn", f.key))
	}
	topic := arn.out()
	if topic == nil {
		id := "SNSTopic" + alphanumeric(name)
		f.add(id, "AWS::SNS::Topic", object(at, "TopicName", chief(event, "topicName").out()))
		topic = ref(at, id)
	}
	id := f.stem + "SnsSubscription" + alphanumeric(name)
	p := f.copySettings(id, s, setting{"FilterPolicy", "filterPolicy"}, setting{"FilterPolicyScope", "filterPolicyScope"})
	f.calls(id, "RedrivePolicy", "redrivePolicy")
	deadLetter := subscriptionsDeadLetter(s.get("redrivePolicy"))
	f.add(id, "AWS::SNS::Subscription", with(p, p, "TopicArn", topic, "Protocol", "lambda", "Endpoint", f.target,
		"RedrivePolicy", holding("deadLetterTargetArn", deadLetter)))
	f.permit("LambdaPermission"+alphanumeric(name)+"SNS", at, "sns", topic)
	if deadLetter != nil {
		statement := object(at, "Effect", "Allow", "Action", "sqs:SendMessage", "Principal", object(at, "Service", "sns.amazonaws.com"),
			"Condition", object(at, "ArnEquals", object(at, "aws:SourceArn", topic)))
		f.add(alphanumeric(name)+"To"+f.stem+"DLQPolicy", "AWS::SQS::QueuePolicy",
			object(at, "Queues", deadLetter, "PolicyDocument", object(at, "Statement", statement)))
	}
}

func subscriptionsDeadLetter(policy value) *node {
	if id := policy.get("deadLetterTargetRef"); id.isSet() {
		return arnOf(id.at, id.text())
	}
	return cmp.Or(policy.get("deadLetterTargetArn").out(), holding("Fn::ImportValue", policy.get("deadLetterTargetImport", "arn").out()))
}

func (f *function) s3Event(event value) {
	s, bucket, at := settingsOf(event), chief(event, "bucket"), event.at
	f.checkKeys(s, "this event", "bucket", "event", "rules", "existing")
	if !bucket.isSet() {
		f.stop(at.Errorf("this event of %s needs a bucket", f.key))
		return
	}
	var rules []*node
	for _, rule := range s.get("rules").items("rules") {
		for _, e := range rule.entries("a rule") {
			rules = append(rules, object(e.at, "Name", e.key, "Value", e.out()))
		}
	}
	notification := object(at, "Event", cmp.Or(s.get("event").out(), text(at, "s3:ObjectCreated:*")), "Function", f.target,
		"Filter", object(at, "S3Key", object(at, "Rules", list(at, rules...))))
	if s.get("existing").isTrue() {
		p := f.add(f.stem+"CustomS31", typeNotifications, object(at, "BucketName", bucket.out(), "NotificationConfiguration", object(at)))
		appendTo(p.Get("NotificationConfiguration"), "LambdaConfigurations", notification)
		f.permit("LambdaPermissionExistingS3", at, "s3", nil)
		return
	}
	if isCall(bucket.node) {
		f.stop(bucket.at.Errorf("a bucket that is given by a function needs `existing: true`"))
	}
	// A bucket's name may be a key of provider.s3, which holds its properties.
	key := bucket.text()
	own, properties := f.provider.get("s3", key), object(at, "NotificationConfiguration", object(at))
	for _, e := range own.entries("provider.s3." + key) {
		set(properties, upperFirst(e.key), e.out())
	}
	set(properties, "BucketName", own.get("name").or(bucket).out())
	p := f.add("S3Bucket"+alphanumeric(key), "AWS::S3::Bucket", properties)
	appendTo(p.Get("NotificationConfiguration"), "LambdaConfigurations", notification)
	f.permit("LambdaPermission"+alphanumeric(key)+"S3", at, "s3", nil)
}

// typeNotifications configures a bucket from outside it.
const typeNotifications = "Custom::S3BucketNotifications"

// fitted keeps a rule's or a target's name within AWS's limit, in the framework's way.
func fitted(name, suffix string) string {
	const longest = 64
	if name += "-" + suffix; len(name) <= longest {
		return name
	}
	return fmt.Sprintf("%s%x-%s", name[:longest/2-1-len(suffix)], md5.Sum([]byte(name)), suffix)
}

func (f *function) eventBridgeEvent(event value, position int) {
	at, suffix := event.at, fmt.Sprintf("rule-%d", position)
	if !event.collection("this event of "+f.key, yamlfile.Map) {
		return
	}
	f.checkKeys(event, "this event", "eventBus", "pattern", "enabled", "retryPolicy", "deadLetterQueueArn", "inputPath", "inputTransformer")
	id, name := alphanumeric(f.name+suffix)+"EventBridgeRule", cmp.Or(event.get("name").text(), fitted(f.name, suffix))
	retry := f.copySettings(id, event.get("retryPolicy"),
		setting{"MaximumRetryAttempts", "maximumRetryAttempts"}, setting{"MaximumEventAgeInSeconds", "maximumEventAge"})
	f.calls(id, "RetryPolicy", "retryPolicy", "DeadLetterConfig", "deadLetterQueueArn", "Targets", "eventBridge")
	// The framework gives this dead-letter queue no policy.
	deadLetter := holding("Arn", event.get("deadLetterQueueArn").out())
	target := object(at, "Id", fitted(name, "target"), "RetryPolicy", retry, "DeadLetterConfig", deadLetter)
	set(f.rule(id, event, target, setting{"EventPattern", "pattern"}, setting{"EventBusName", "eventBus"}), "Name", text(at, name))
	bus := event.get("eventBus")
	isName := bus.node.IsScalar() && bus.open == "" && !isARN(bus.node.Text)
	if isName && bus.node.Text != "default" {
		f.add(spelledOut(bus.text())+"EventBridgeEventBus", "AWS::Events::EventBus", object(bus.at, "Name", bus.out()))
	}
	f.permit(fmt.Sprintf("EventBridgeLambdaPermission%d", position), at, "events", arnOf(at, id))
}

func (f *function) rule(id string, event value, target *node, settings ...setting) *node {
	transformer := event.get("inputTransformer")
	target = with(target, target, "Arn", f.target, "Input", event.get("input").out(), "InputPath", event.get("inputPath").out(),
		"InputTransformer", object(transformer.at,
			"InputPathsMap", transformer.get("inputPathsMap").out(), "InputTemplate", transformer.get("inputTemplate").out()))
	p := f.copySettings(id, event, append(settings, setting{"Enabled", "enabled"})...)
	return f.add(id, typeRule, with(p, p, "Targets", list(target, target)))
}
