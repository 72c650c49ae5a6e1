package terraform

import (
	"github.com/zclconf/go-cty/cty"

	"github.com/aftermath/aftermath/internal/yamlfile"
)

const (
	typeBucket     = "AWS::S3::Bucket"
	typeBus        = "AWS::Events::EventBus"
	typeFunction   = "AWS::Lambda::Function"
	typeLayer      = "AWS::Lambda::LayerVersion"
	typePermission = "AWS::Lambda::Permission"
	typeQueue      = "AWS::SQS::Queue"
	typeRole       = "AWS::IAM::Role"
	typeRule       = "AWS::Events::Rule"
	typeStream     = "AWS::Kinesis::Stream"
	typeTable      = "AWS::DynamoDB::Table"
	typeTopic      = "AWS::SNS::Topic"
)

// kind says how one of the provider's resource types is restated. Its physical name is set for it.
type kind struct {
	// schemaType is empty for a type that only adds to another resource.
	schemaType string
	lower      func(*settings)
}

var kinds map[string]kind

// The table is filled here because evaluating an attribute consults it.
func init() {
	nameOnly := func(*settings) {}
	kinds = map[string]kind{
		"aws_sqs_queue":                {typeQueue, lowerQueue},
		"aws_sqs_queue_redrive_policy": {"", lowerRedrivePolicy},
		"aws_sqs_queue_policy":         {"AWS::SQS::QueuePolicy", policyOn("Queues", "queue_url")},

		"aws_sns_topic":              {typeTopic, lowerTopic},
		"aws_sns_topic_subscription": {"AWS::SNS::Subscription", lowerSubscription},
		"aws_sns_topic_policy":       {"AWS::SNS::TopicPolicy", policyOn("Topics", "arn")},

		"aws_cloudwatch_event_bus":        {typeBus, nameOnly},
		"aws_cloudwatch_event_rule":       {typeRule, lowerRule},
		"aws_cloudwatch_event_target":     {"", lowerTarget},
		"aws_cloudwatch_event_archive":    {"AWS::Events::Archive", lowerArchive},
		"aws_cloudwatch_event_bus_policy": {"AWS::Events::EventBusPolicy", lowerBusPolicy},
		"aws_scheduler_schedule":          {typePermission, lowerSchedule},
		"aws_pipes_pipe":                  {"AWS::Pipes::Pipe", func(p *settings) { p.copy("source", "target") }},

		"aws_lambda_function":                     {typeFunction, lowerFunction},
		"aws_lambda_layer_version":                {typeLayer, lowerLayer},
		"aws_lambda_event_source_mapping":         {"AWS::Lambda::EventSourceMapping", lowerMapping},
		"aws_lambda_function_event_invoke_config": {"AWS::Lambda::EventInvokeConfig", lowerInvokeConfig},
		"aws_lambda_permission":                   {typePermission, lowerPermission},

		"aws_dynamodb_table":                         {typeTable, lowerTable},
		"aws_dynamodb_global_secondary_index":        {"", lowerSeparateIndex},
		"aws_dynamodb_kinesis_streaming_destination": {"", lowerStreamingDestination},
		"aws_dynamodb_resource_policy":               {"", unreadPolicy},
		"aws_s3_bucket":                              {typeBucket, lowerBucket},
		"aws_s3_bucket_versioning":                   {"", lowerVersioning},
		"aws_s3_bucket_notification":                 {"", lowerNotification},
		"aws_s3_bucket_policy":                       {"AWS::S3::BucketPolicy", policyOn("Bucket", "bucket")},
		"aws_kinesis_stream":                         {typeStream, lowerStream},
		"aws_kinesis_firehose_delivery_stream":       {"AWS::KinesisFirehose::DeliveryStream", nameOnly},
		"aws_sfn_state_machine":                      {"AWS::StepFunctions::StateMachine", lowerStateMachine},
		"aws_cloudwatch_metric_alarm":                {"AWS::CloudWatch::Alarm", lowerAlarm},

		"aws_iam_role":                              {typeRole, lowerRole},
		"aws_iam_policy":                            {"AWS::IAM::ManagedPolicy", func(p *settings) { p.policy("PolicyDocument", "policy") }},
		"aws_iam_role_policy":                       {"AWS::IAM::RolePolicy", policyOn("RoleName", "role")},
		"aws_iam_role_policy_attachment":            {"", attachPolicies("role", "policy_arn")},
		"aws_iam_policy_attachment":                 {"", attachPolicies("roles", "policy_arn")},
		"aws_iam_role_policy_attachments_exclusive": {"", attachPolicies("role_name", "policy_arns")},
	}
}

// wiringTypes decide where work goes, so one that may be missing is an edge.
var wiringTypes = []string{
	"aws_sqs_queue", "aws_sqs_queue_redrive_policy", "aws_sns_topic", "aws_sns_topic_subscription", "aws_cloudwatch_event_bus",
	"aws_cloudwatch_event_rule", "aws_cloudwatch_event_target", "aws_lambda_function", "aws_lambda_event_source_mapping",
	"aws_lambda_function_event_invoke_config", "aws_dynamodb_table", "aws_s3_bucket_notification", "aws_kinesis_stream", "aws_pipes_pipe",
}

func lowerQueue(p *settings) {
	p.copy("fifo_queue", "content_based_deduplication", "deduplication_scope", "delay_seconds", "kms_master_key_id")
	p.set("VisibilityTimeout", "visibility_timeout_seconds")
	p.set("MessageRetentionPeriod", "message_retention_seconds")
	// The provider always sends its own default, which is below SQS's.
	const providersLargest = 256 << 10
	if p.set("MaximumMessageSize", "max_message_size"); p.into.Get("MaximumMessageSize") == nil {
		p.put("MaximumMessageSize", p.node(p.into, cty.NumberIntVal(providersLargest)))
	}
	p.redrivePolicy()
	p.ownPolicy("AWS::SQS::QueuePolicy", "Queues")
}

func lowerRedrivePolicy(p *settings) {
	if p.addTo(typeQueue, p.block.get("queue_url")) {
		p.redrivePolicy()
	}
}

func lowerTopic(p *settings) {
	p.copy("fifo_topic", "content_based_deduplication", "fifo_throughput_scope", "kms_master_key_id")
	p.ownPolicy("AWS::SNS::TopicPolicy", "Topics")
}

func lowerSubscription(p *settings) {
	p.copy("topic_arn", "protocol", "endpoint", "raw_message_delivery", "filter_policy_scope")
	p.pattern("FilterPolicy", "filter_policy")
	p.redrivePolicy()
}

func lowerRule(p *settings) {
	p.copy("event_bus_name", "state", "role_arn")
	p.set("Enabled", "is_enabled")
	p.pattern("EventPattern", "event_pattern")
	p.words["Targets"] = "aws_cloudwatch_event_target"
}

func lowerTarget(p *settings) {
	if !p.addTo(typeRule, p.block.get("rule")) {
		return
	}
	_, at := p.from.site(p.block, "")
	t := p.inner(p.block, nodeAt(at))
	t.read = p.read
	t.copy("arn", "role_arn", "input", "input_path")
	if t.set("Id", "target_id"); t.into.Get("Id") == nil {
		t.put("Id", yamlfile.NewText(t.into, p.from.address))
	}
	if t.into.Get("RoleArn") == nil {
		t.put("RoleArn", p.into.Get("RoleArn"))
	}
	t.in("InputTransformer", "input_transformer", func(p *settings) {
		p.set("InputPathsMap", "input_paths")
		p.copy("input_template")
	})
	t.in("SqsParameters", "sqs_target", func(p *settings) { p.copy("message_group_id") })
	t.in("RetryPolicy", "retry_policy", retryLimits)
	t.in("DeadLetterConfig", "dead_letter_config", func(p *settings) { p.copy("arn") })
	p.add("Targets", t.into)
}

func retryLimits(p *settings) { p.copy("maximum_retry_attempts", "maximum_event_age_in_seconds") }

func lowerArchive(p *settings) {
	p.set("SourceArn", "event_source_arn")
	p.copy("retention_days")
	p.pattern("EventPattern", "event_pattern")
}

// lowerSchedule tells only that its target is invoked asynchronously.
func lowerSchedule(p *settings) {
	targets, _ := p.block.blocks("target")
	for _, target := range targets {
		p.setValue("FunctionName", "target", target.get("arn"))
	}
	p.put("Principal", yamlfile.NewText(p.into, "scheduler.amazonaws.com"))
}

func lowerFunction(p *settings) {
	p.copy("role", "runtime", "handler", "timeout", "memory_size", "reserved_concurrent_executions", "package_type")
	p.in("Environment", "environment", func(p *settings) {
		v := p.block.get("variables")
		if name, isOpen := openName(v); isOpen {
			v = cty.EmptyObjectVal.WithMarks(unknownElements(name))
		}
		p.setValue("Variables", "variables", v)
	})
	p.in("DeadLetterConfig", "dead_letter_config", func(p *settings) { p.copy("target_arn") })
	p.in("VpcConfig", "vpc_config", func(p *settings) {
		// Only whether there are any matters, so what they rest on is not listed.
		subnets, _ := p.block.get("subnet_ids").Unmark()
		if !subnets.IsNull() && (!isSequence(subnets) || subnets.LengthInt() > 0) {
			p.setValue("SubnetIds", "subnet_ids", cty.StringVal("some"))
		}
	})
	p.in("DurableConfig", "durable_config", func(p *settings) { p.copy("execution_timeout") })
	p.in("CapacityProviderConfig", "capacity_provider_config", func(p *settings) {
		p.in("LambdaManagedInstancesCapacityProviderConfig", "lambda_managed_instances_capacity_provider_config",
			func(p *settings) { p.copy("capacity_provider_arn") })
	})
	p.functionCode()
	p.functionLayers()
	p.words["EventInvokeConfig"] = "aws_lambda_function_event_invoke_config"
	asyncSettings(p.inner(object{at: p.block.at}, p.into)) // for the words
}

func asyncSettings(p *settings) {
	retryLimits(p)
	p.in("DestinationConfig", "destination_config", func(p *settings) {
		p.in("OnFailure", "on_failure", func(p *settings) { p.copy("destination") })
		p.in("OnSuccess", "on_success", func(p *settings) { p.copy("destination") })
	})
}

func lowerInvokeConfig(p *settings) {
	p.copy("function_name")
	if p.copy("qualifier"); p.into.Get("Qualifier") == nil {
		p.put("Qualifier", yamlfile.NewText(p.into, "$LATEST"))
	}
	asyncSettings(p)
}

func lowerMapping(p *settings) {
	p.copy("event_source_arn", "function_name", "enabled", "batch_size", "maximum_batching_window_in_seconds",
		"function_response_types", "starting_position", "maximum_retry_attempts", "maximum_record_age_in_seconds",
		"bisect_batch_on_function_error", "parallelization_factor", "tumbling_window_in_seconds")
	p.in("ScalingConfig", "scaling_config", func(p *settings) { p.copy("maximum_concurrency") })
	p.in("ProvisionedPollerConfig", "provisioned_poller_config", func(p *settings) { p.copy("minimum_pollers", "maximum_pollers") })
	p.in("SelfManagedEventSource", "self_managed_event_source", func(*settings) {})
	p.in("FilterCriteria", "filter_criteria", func(p *settings) {
		p.each("Filters", "filter", func(p *settings) { p.pattern("Pattern", "pattern") })
	})
	p.in("DestinationConfig", "destination_config", func(p *settings) {
		p.in("OnFailure", "on_failure", func(p *settings) { p.set("Destination", "destination_arn") })
	})
}

func lowerPermission(p *settings) { p.copy("function_name", "action", "principal", "source_arn") }

func lowerStream(p *settings) {
	p.copy("shard_count")
	p.set("RetentionPeriodHours", "retention_period")
	p.in("StreamModeDetails", "stream_mode_details", func(p *settings) { p.copy("stream_mode") })
}

func lowerAlarm(p *settings) {
	p.copy("statistic", "extended_statistic", "period", "evaluation_periods", "datapoints_to_alarm", "comparison_operator",
		"threshold", "treat_missing_data")
	metric(p)
	p.each("Metrics", "metric_query", func(p *settings) {
		p.copy("expression")
		p.in("MetricStat", "metric", func(p *settings) {
			p.copy("period", "stat")
			p.group("Metric", "metric_name", metric)
		})
	})
}

func metric(p *settings) {
	p.copy("namespace", "metric_name")
	at := p.at("Dimensions", "dimensions")
	dimensions := p.node(at, p.block.get("dimensions"))
	if !isMapping(p.block.get("dimensions")) {
		p.put("Dimensions", dimensions)
		return
	}
	for _, f := range dimensions.Entries() {
		p.add("Dimensions", yamlfile.NewMap(at, "Name", f.Key, "Value", f.Value))
	}
}

func lowerStateMachine(p *settings) {
	p.set("StateMachineType", "type")
	p.set("DefinitionString", "definition")
}
