package serverless

import (
	"crypto/md5"
	"fmt"
	"strings"

	"github.com/aftermath/aftermath/internal/template"
	"github.com/aftermath/aftermath/stack"
)

// liftQueue returns the queue of one of Lift's constructs, or its dead-letter queue.
func (r *resolver) liftQueue(key string, deadLetter bool) stack.Queue {
	name, part := r.stackName()+"-"+key, "Queue"
	if deadLetter {
		name, part = name+"-dlq", "Dlq"
	}
	if r.root.get("constructs", key, "fifo").isTrue() {
		name += ".fifo"
	}
	// Lift is built on the CDK, whose logical ids end in a hash of the construct's path.
	id := fmt.Sprintf("%s%s%.4X", notAlphanumeric.ReplaceAllString(key, ""), part, md5.Sum([]byte(key+"/"+part+"/Resource")))
	return stack.Queue{Resource: stack.Resource{ID: id, Name: name}}
}

// construct resolves ${construct:KEY.VARIABLE} for a queue.
func (r *resolver) construct(at *node, address string) value {
	key, variable, _ := strings.Cut(address, ".")
	if r.root.get("constructs", key, "type").text() == "queue" {
		switch q := r.liftQueue(key, strings.HasPrefix(variable, "dlq")); variable {
		case "queueUrl", "dlqUrl":
			return r.constant(at, q.URL())
		case "queueArn", "dlqArn":
			return r.constant(at, q.ARN())
		}
	}
	return value{r: r, at: at}
}

func (c *compiler) compileConstructs() {
	for _, construct := range c.root.get("constructs").entries("constructs") {
		if kind := construct.get("type").text(); kind == "queue" {
			c.compileLiftQueue(construct)
		} else {
			c.edges, c.unsure = append(c.edges, fmt.Sprintf("the construct %s, of type %s, is not followed", construct.key, kind)), true
		}
	}
}

func (c *compiler) compileLiftQueue(construct mapEntry) {
	const defaultReceives, margin, fortnight = 3, 6, 14 * 24 * 60 * 60
	at, settings := construct.at, construct.get("worker")
	worker := c.function(settings.node.Scalar())
	if settings.isSettings() {
		worker = c.addFunction(construct.key+"Worker", settings)
	}
	if worker == nil {
		c.stop(settings.at.Errorf("the queue %s needs a worker", construct.key))
		return
	}
	// Lift does not see the provider's timeout.
	timeout, window := worker.settings.get("timeout").shaping(), construct.get("maxBatchingWindow").shaping()
	seconds, known := timeout.node.Int()
	if !known {
		seconds = defaultTimeout
	}
	waited, _ := window.node.Int()
	visibility := number(timeout.at, margin*seconds+waited)
	if timeout.invented || window.invented {
		visibility = template.Assumed(visibility, true)
	}

	q, deadLetter, fifo := c.liftQueue(construct.key, false), c.liftQueue(construct.key, true), construct.get("fifo").out()
	receives := construct.get("maxRetries").or(value{r: c.resolver, node: number(at, defaultReceives), at: at})
	c.add(deadLetter.ID, typeQueue, object(at, "QueueName", deadLetter.Name, "FifoQueue", fifo, "MessageRetentionPeriod", number(at, fortnight)))
	c.add(q.ID, typeQueue, object(at, "QueueName", q.Name, "FifoQueue", fifo, "ContentBasedDeduplication", fifo,
		"VisibilityTimeout", visibility, "DelaySeconds", construct.get("delay").out(),
		"RedrivePolicy", object(receives.at, "deadLetterTargetArn", deadLetter.ARN(), "maxReceiveCount", receives.out())))
	c.calls(q.ID, "maxReceiveCount", "maxRetries", "DelaySeconds", "delay", "FifoQueue", "fifo",
		"VisibilityTimeout", "extensions.queue.Properties.VisibilityTimeout")
	for part, id := range map[string]string{"queue": q.ID, "dlq": deadLetter.ID} {
		*c.byID[id] = *merge(c.byID[id], construct.get("extensions", part).out())
	}
	if construct.get("alarm").isSet() {
		c.add(notAlphanumeric.ReplaceAllString(construct.key, "")+"Alarm", "AWS::CloudWatch::Alarm", object(at,
			"AlarmName", strings.TrimSuffix(deadLetter.Name, ".fifo")+"-alarm", "Namespace", "AWS/SQS",
			"MetricName", "ApproximateNumberOfMessagesVisible", "Dimensions", list(at, object(at, "Name", "QueueName", "Value", deadLetter.Name)),
			"Statistic", "Sum", "Period", "60", "Threshold", "0", "ComparisonOperator", "GreaterThanThreshold", "TreatMissingData", "notBreaching"))
	}
	if !c.root.get("lift", "automaticPermissions").isFalse() {
		c.sharedRole.allow(text(at, q.ARN()), "sqs:SendMessage", "sqs:ChangeMessageVisibility")
	}
	event := object(at, "arn", arnOf(at, q.ID), "functionResponseType", "ReportBatchItemFailures",
		"batchSize", construct.get("batchSize").or(value{r: c.resolver, node: number(at, 1), at: at}).out(),
		"maximumBatchingWindow", window.out(), "maximumConcurrency", construct.get("maxConcurrency").out())
	worker.extraEvents = append(worker.extraEvents, value{r: c.resolver, node: object(at, "sqs", event), at: at})
}
