package deploy

import (
	"context"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/eventbridge"
	eventtypes "github.com/aws/aws-sdk-go-v2/service/eventbridge/types"
	"github.com/aws/aws-sdk-go-v2/service/lambda"
	lambdatypes "github.com/aws/aws-sdk-go-v2/service/lambda/types"
	"github.com/aws/aws-sdk-go-v2/service/sns"
	"github.com/aws/aws-sdk-go-v2/service/sqs"

	"github.com/aftermath/aftermath/stack"
)

func (d *deployment) create(ctx context.Context) error {
	s := d.stack
	opening := d.request()
	opening.Lease, opening.Topics, opening.Buses = d.conn.Lease, len(s.Topics) > 0, len(s.Rules)+len(s.Archives) > 0
	if err := d.conn.Call(ctx, "open", opening, &reply{}); err != nil {
		return err
	}
	for _, step := range []func(context.Context) error{
		each(s.Queues, d.createQueue),
		each(s.Functions, d.createFunction),
		each(s.Functions, d.configureAsync),
		each(s.Mappings, d.createMapping),
		each(s.Topics, d.createTopic),
		each(s.Buses, d.createBus),
		each(s.Rules, d.createRule),
		each(s.Archives, d.createArchive),
		d.sendDenials,
	} {
		if err := step(ctx); err != nil {
			return err
		}
	}
	return nil
}

func each[T any](all []T, create func(context.Context, T) error) func(context.Context) error {
	return func(ctx context.Context) error {
		for _, resource := range all {
			if err := create(ctx, resource); err != nil {
				return err
			}
		}
		return nil
	}
}

func seconds(duration time.Duration) int32 { return int32((duration + time.Second - 1) / time.Second) }

// optional leaves a zero value out of a call.
func optional[T comparable](value T) *T {
	var zero T
	if value == zero {
		return nil
	}
	return &value
}

func (d *deployment) createQueue(ctx context.Context, q stack.Queue) error {
	attributes := map[string]string{
		"VisibilityTimeout":      fmt.Sprint(seconds(q.Visibility)),
		"MessageRetentionPeriod": fmt.Sprint(seconds(q.Retention)),
		"DelaySeconds":           fmt.Sprint(seconds(q.Delay)),
	}
	if q.MaxMessageBytes > 0 {
		attributes["MaximumMessageSize"] = strconv.Itoa(q.MaxMessageBytes)
	}
	if q.FIFO {
		attributes["FifoQueue"] = "true"
		attributes["ContentBasedDeduplication"] = strconv.FormatBool(q.ContentDeduplication)
	}
	if q.DeduplicatePerGroup {
		attributes["DeduplicationScope"] = "messageGroup"
	}
	if q.DeadLetter != "" {
		attributes["RedrivePolicy"] = fmt.Sprintf(`{"deadLetterTargetArn":%q,"maxReceiveCount":%d}`, d.names.arn(q.DeadLetter), q.MaxReceiveCount)
	}
	_, err := d.clients.sqs.CreateQueue(ctx, &sqs.CreateQueueInput{QueueName: &q.Name, Attributes: attributes})
	return err
}

func (d *deployment) createFunction(ctx context.Context, f stack.Function) error {
	input := &lambda.CreateFunctionInput{
		FunctionName: &f.Name,
		Role:         aws.String("arn:aws:iam::" + d.names.account + ":role/aftermath"),
		Timeout:      optional(seconds(f.Timeout)),
		// The host runs the real code. This bucket name tells LocalStack to store none, so it need not load S3.
		Runtime: lambdatypes.RuntimeProvidedal2023,
		Handler: aws.String("bootstrap"),
		Code:    &lambdatypes.FunctionCode{S3Bucket: aws.String("hot-reload"), S3Key: aws.String("/unused")},
	}
	if to := f.Async.DeadLetter.To; to != "" {
		input.DeadLetterConfig = &lambdatypes.DeadLetterConfig{TargetArn: aws.String(d.names.arn(to))}
	}
	if _, err := d.clients.lambda.CreateFunction(ctx, input); err != nil {
		return err
	}
	// LAMBDA_SYNCHRONOUS_CREATE would do this, but looks only twice a second.
	active := lambda.NewFunctionActiveWaiter(d.clients.lambda, func(o *lambda.FunctionActiveWaiterOptions) {
		o.MinDelay, o.MaxDelay = 2*time.Millisecond, 50*time.Millisecond
	})
	err := active.Wait(ctx, &lambda.GetFunctionConfigurationInput{FunctionName: &f.Name}, time.Minute)
	if err != nil || f.ReservedConcurrency == nil {
		return err
	}
	return d.SetConcurrency(ctx, f.ID, f.ReservedConcurrency)
}

// configureAsync comes after every function exists, because one may be another's destination.
func (d *deployment) configureAsync(ctx context.Context, f stack.Function) error {
	_, err := d.clients.lambda.PutFunctionEventInvokeConfig(ctx, &lambda.PutFunctionEventInvokeConfigInput{
		FunctionName:             &f.Name,
		MaximumRetryAttempts:     aws.Int32(int32(f.Async.Retries)),
		MaximumEventAgeInSeconds: optional(seconds(f.Async.MaxAge)),
		DestinationConfig: &lambdatypes.DestinationConfig{
			OnFailure: &lambdatypes.OnFailure{Destination: optional(d.names.arn(f.Async.OnFailure.To))},
			OnSuccess: &lambdatypes.OnSuccess{Destination: optional(d.names.arn(f.Async.OnSuccess.To))},
		},
	})
	return err
}

func (d *deployment) createMapping(ctx context.Context, m stack.Mapping) error {
	input := &lambda.CreateEventSourceMappingInput{
		FunctionName:                   aws.String(d.names.arn(m.Function)),
		EventSourceArn:                 aws.String(d.names.arn(m.Queue)),
		BatchSize:                      optional(int32(m.BatchSize)),
		MaximumBatchingWindowInSeconds: aws.Int32(seconds(m.Window)),
		Enabled:                        aws.Bool(!m.Disabled),
	}
	if m.MaxConcurrency > 0 {
		input.ScalingConfig = &lambdatypes.ScalingConfig{MaximumConcurrency: aws.Int32(int32(m.MaxConcurrency))}
	}
	if m.PartialResponses {
		input.FunctionResponseTypes = []lambdatypes.FunctionResponseType{lambdatypes.FunctionResponseTypeReportBatchItemFailures}
	}
	if len(m.Filters) > 0 {
		input.FilterCriteria = &lambdatypes.FilterCriteria{}
		for _, pattern := range m.Filters {
			input.FilterCriteria.Filters = append(input.FilterCriteria.Filters, lambdatypes.Filter{Pattern: &pattern})
		}
	}
	_, err := d.clients.lambda.CreateEventSourceMapping(ctx, input)
	return err
}

func (d *deployment) createTopic(ctx context.Context, t stack.Topic) error {
	input := &sns.CreateTopicInput{Name: &t.Name}
	if t.FIFO {
		input.Attributes = map[string]string{"FifoTopic": "true", "ContentBasedDeduplication": strconv.FormatBool(t.ContentDeduplication)}
	}
	topic, err := d.clients.sns.CreateTopic(ctx, input)
	if err != nil {
		return err
	}
	for _, subscription := range t.Subscriptions {
		protocol, attributes := "lambda", map[string]string{}
		if d.stack.Queue(subscription.To) != nil {
			protocol, attributes["RawMessageDelivery"] = "sqs", strconv.FormatBool(subscription.Raw)
		}
		if subscription.Filter != "" {
			attributes["FilterPolicy"] = subscription.Filter
			if subscription.FilterBody {
				attributes["FilterPolicyScope"] = "MessageBody"
			}
		}
		if to := subscription.DeadLetter.To; to != "" {
			attributes["RedrivePolicy"] = fmt.Sprintf(`{"deadLetterTargetArn":%q}`, d.names.arn(to))
		}
		created, err := d.clients.sns.Subscribe(ctx, &sns.SubscribeInput{
			TopicArn: topic.TopicArn, Protocol: &protocol, Endpoint: aws.String(d.names.arn(subscription.To)),
			Attributes: attributes, ReturnSubscriptionArn: true,
		})
		if err != nil {
			return err
		}
		d.subscriptions[*created.SubscriptionArn] = subscription
	}
	return nil
}

func (d *deployment) createBus(ctx context.Context, b stack.Bus) error {
	if b.Name == stack.DefaultBus {
		return nil
	}
	_, err := d.clients.events.CreateEventBus(ctx, &eventbridge.CreateEventBusInput{Name: &b.Name})
	return err
}

// pattern fits an event pattern to the run: an event's account field is the only place where a rule
// meets the run's account.
func (d *deployment) pattern(pattern string) *string {
	var fields map[string]json.RawMessage
	if json.Unmarshal([]byte(pattern), &fields) != nil || fields["account"] == nil {
		return optional(pattern)
	}
	fields["account"] = json.RawMessage(strings.ReplaceAll(string(fields["account"]), stack.Account, d.names.account))
	fitted, _ := json.Marshal(fields)
	return aws.String(string(fitted))
}

// createRule leaves out the targets' retries and DLQs, which LocalStack ignores. A run that would
// need them is refused when a delivery fails.
func (d *deployment) createRule(ctx context.Context, r stack.Rule) error {
	bus, state := busOf(d.stack, r.Bus).Name, eventtypes.RuleStateEnabled
	if r.Disabled {
		state = eventtypes.RuleStateDisabled
	}
	_, err := d.clients.events.PutRule(ctx, &eventbridge.PutRuleInput{
		Name: &r.Name, EventBusName: &bus, EventPattern: d.pattern(r.Pattern), State: state,
	})
	// LocalStack fires a disabled rule all the same, so it gets no targets.
	if err != nil || r.Disabled || len(r.Targets) == 0 {
		return err
	}
	var targets []eventtypes.Target
	for i, t := range r.Targets {
		target := eventtypes.Target{
			Id: aws.String(fmt.Sprint("target-", i)), Arn: aws.String(d.names.arn(t.To)), Input: optional(t.Input), InputPath: optional(t.InputPath),
		}
		if t.InputTemplate != "" {
			target.InputTransformer = &eventtypes.InputTransformer{InputPathsMap: t.InputPaths, InputTemplate: &t.InputTemplate}
		}
		if t.Group != "" {
			target.SqsParameters = &eventtypes.SqsParameters{MessageGroupId: &t.Group}
		}
		targets = append(targets, target)
	}
	added, err := d.clients.events.PutTargets(ctx, &eventbridge.PutTargetsInput{Rule: &r.Name, EventBusName: &bus, Targets: targets})
	if err == nil && len(added.FailedEntries) > 0 {
		return unsupported("LocalStack refuses a target of %s: %s", r.ID, d.names.outward(aws.ToString(added.FailedEntries[0].ErrorMessage)))
	}
	return err
}

func (d *deployment) createArchive(ctx context.Context, a stack.Archive) error {
	_, err := d.clients.events.CreateArchive(ctx, &eventbridge.CreateArchiveInput{
		ArchiveName:    &a.Name,
		EventSourceArn: aws.String(d.names.arn(a.Bus)),
		EventPattern:   d.pattern(a.Pattern),
		RetentionDays:  aws.Int32(int32(a.Retention / (24 * time.Hour))),
	})
	return err
}
