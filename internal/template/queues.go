package template

import (
	"cmp"
	"slices"
	"strings"

	"github.com/aftermath/aftermath/stack"
)

func buildQueue(p props) {
	q := &stack.Queue{Resource: p.base()}
	p.built = q
	p.checkKeys("ContentBasedDeduplication", "DeduplicationScope", "DelaySeconds", "FifoQueue", "MaximumMessageSize",
		"MessageRetentionPeriod", "RedrivePolicy", "VisibilityTimeout", "QueueName")
	q.FIFO = p.flag("FifoQueue", false)
	q.ContentDeduplication = p.flag("ContentBasedDeduplication", false)
	q.DeduplicatePerGroup = p.text("DeduplicationScope") == "messageGroup"
	q.Visibility = p.seconds(&q.Resource, "VisibilityTimeout", stack.DefaultVisibility)
	q.Retention = p.seconds(&q.Resource, "MessageRetentionPeriod", stack.DefaultRetention)
	q.Delay = p.seconds(&q.Resource, "DelaySeconds", 0)
	q.MaxMessageBytes = p.number(&q.Resource, "MaximumMessageSize", 0)

	redrive := p.in("RedrivePolicy")
	if len(redrive.node.Entries()) == 0 {
		return
	}
	redrive.checkKeys("deadLetterTargetArn", "maxReceiveCount")
	target := redrive.required("deadLetterTargetArn")
	deadLetter := p.t.resolve(target, typeQueue)
	if deadLetter == nil || deadLetter.typ != typeQueue {
		p.t.fail(redrive.node, "deadLetterTargetArn of %s must be a queue, not %s", p.id, p.t.describe(target))
		return
	}
	const defaultReceives = 10
	q.DeadLetter, q.MaxReceiveCount = deadLetter.id, redrive.number(&q.Resource, "maxReceiveCount", defaultReceives)
	p.leadsTo(deadLetter)
	// SQS-17: a real dead-letter queue is of its source's type, whatever name we gave it.
	if standIn, ok := deadLetter.built.(*stack.Queue); ok && standIn.External && q.FIFO && !standIn.FIFO {
		standIn.FIFO, standIn.Name = true, standIn.Name+".fifo"
	}
}

func buildMapping(p props) {
	if p.node.Get("EventSourceArn") == nil && p.node.Get("SelfManagedEventSource") != nil {
		return
	}
	p.checkKeys("BatchSize", "Enabled", "EventSourceArn", "FilterCriteria", "FunctionResponseTypes", "MaximumBatchingWindowInSeconds",
		"Queue", "Queues", "ScalingConfig")
	reference, consumer := p.required("EventSourceArn"), p.required("FunctionName")
	function := p.t.lookup(consumer, typeFunction)
	if function != nil && function.typ != typeFunction {
		function = nil
	}
	if function != nil {
		consumer = function.id
	}
	if typ := p.streamType(reference); typ != "" && function != nil {
		function.readsStream = true
		buildStreamMapping(p, p.t.streamOf(reference, typ), function)
		return
	}
	if typ := cmp.Or(parseName(reference).typ, typeQueue); typ != typeQueue || p.node.Get("StartingPosition") != nil {
		if function != nil {
			function.readsStream = true
		}
		if source := p.t.lookup(reference, ""); source != nil {
			source.edges = append(source.edges, "the stream of "+source.id+" goes on to the function "+consumer)
		}
		return
	}
	source := p.t.resolve(reference, typeQueue)
	if p.loose = source == nil; p.loose {
		return
	}
	source.leadsTo(p.resource)
	if function == nil {
		p.edges = append(p.edges, "the queue "+source.id+" is read by the function "+consumer+", which is not in the template")
		return
	}
	p.leadsTo(source, function)

	m := &stack.Mapping{Resource: p.base(), Queue: source.id, Function: function.id}
	p.built = m
	if source.scope != nil && strings.HasPrefix(reference, "https://") {
		p.t.fail(p.get("EventSourceArn"), "the source of %s must be the queue's ARN, not its URL: use !GetAtt %s.Arn", p.id, source.local)
	}
	m.BatchSize = p.number(&m.Resource, "BatchSize", stack.DefaultBatchSize)
	m.Window = p.seconds(&m.Resource, "MaximumBatchingWindowInSeconds", 0)
	m.PartialResponses, m.Filters = p.partialResponses(), p.filters()
	m.MaxConcurrency = p.in("ScalingConfig").number(&m.Resource, "MaximumConcurrency", 0)
	m.Disabled = !p.flag("Enabled", true)
	m.Denied = p.t.roleDenies(function, "sqs:ReceiveMessage", source)
	if p.get("ProvisionedPollerConfig") != nil {
		p.t.trace.assume("the provisioned pollers of " + p.id + " are taken to scale as ordinary ones do")
	}
}

func (p props) partialResponses() bool {
	const partial = "ReportBatchItemFailures"
	for _, typ := range p.get("FunctionResponseTypes").Elements() {
		if slipFor(typ.Scalar(), 3, partial) != "" {
			p.t.fail(typ, "FunctionResponseTypes of %s cannot hold %q; did you mean %q?", p.id, typ.Text, partial)
		}
	}
	return slices.Contains(p.texts("FunctionResponseTypes"), partial)
}

func (p props) filters() (patterns []string) {
	for _, filter := range p.in("FilterCriteria").each("Filters") {
		patterns = append(patterns, filter.json("Pattern"))
	}
	return patterns
}

func buildPipe(p props) {
	if source := p.t.lookup(p.text("Source"), ""); source != nil {
		source.edges = append(source.edges, "the pipe "+p.id+" takes work from "+source.id+" to "+p.t.describe(p.text("Target")))
	}
}
