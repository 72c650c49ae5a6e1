package lint

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/aftermath/aftermath/ledger"
	"github.com/aftermath/aftermath/stack"
)

// startingPollers is how many batches a mapping runs at once before it scales (ESM-19).
const startingPollers = 5

func (c *checker) checkFunction(f stack.Function) {
	if f.External {
		return
	}
	longest := 1800
	if f.ManagedInstances {
		longest = 5400
	}
	c.checkRange(f.ID, f.Resource, "Timeout", seconds(f.Timeout), 1, longest, "RT-9")
	c.checkRange(f.ID, f.Resource, "MaximumRetryAttempts", f.Async.Retries, 0, 2, "ASYNC-2")
	c.checkRange(f.ID, f.Resource, "MaximumEventAgeInSeconds", seconds(f.Async.MaxAge), 60, 21_600, "ASYNC-2")
	c.checkCapture(f, "DeadLetterConfig", "dead-letter queue", f.Async.DeadLetter)
	c.checkCapture(f, "OnFailure", "on-failure destination", f.Async.OnFailure)
	c.checkCapture(f, "OnSuccess", "on-success destination", f.Async.OnSuccess)

	pollers, source, mapping := 0, "", stack.Resource{}
	for _, m := range c.Mappings {
		if m.Function == f.ID && !m.Disabled {
			pollers, source, mapping = pollers+cmp.Or(m.MaxConcurrency, startingPollers), m.Queue, m.Resource
			if !known(m.Resource, "MaximumConcurrency") {
				f.ReservedConcurrency = nil
			}
		}
	}
	if reserved := f.ReservedConcurrency; reserved != nil && *reserved < pollers {
		c.report(ledger.Warning, "concurrency-below-pollers", about(f.ID, f.Resource, "ReservedConcurrentExecutions"),
			fmt.Sprintf("%s may run %d at once, and its mappings start %d batches at once. A throttled batch uses up receives, "+
				"and can reach the dead-letter queue without ever running (ESM-22, ESM-23).", f.ID, *reserved, pollers),
			fmt.Sprintf("Raise %s to %d, or keep the sum of the mappings' %s (each at least 2) within it.",
				word(f.Resource, "ReservedConcurrentExecutions"), pollers, word(mapping, "ScalingConfig", "MaximumConcurrency")))
	}

	capture := cmp.Or(f.Async.DeadLetter.To, f.Async.OnFailure.To)
	switch async := c.invokedAsync(f); {
	case async && capture == "":
		c.report(ledger.Warning, "no-async-capture", about(f.ID, f.Resource, "EventInvokeConfig"),
			fmt.Sprintf("%s is invoked asynchronously and has no on-failure destination or dead-letter queue. An event is dropped after "+
				"%d failed attempts or %d s, and a rule's or subscription's dead-letter queue never sees it (ASYNC-3, EB-10).",
				f.ID, f.Async.Retries+1, seconds(f.Async.MaxAge)),
			fmt.Sprintf("Add a standard queue as %s.", word(f.Resource, "EventInvokeConfig", "DestinationConfig", "OnFailure")))
	case !async && capture != "" && source != "":
		q := cmp.Or(c.Queue(source), &stack.Queue{})
		policy := word(q.Resource, "RedrivePolicy")
		fix := fmt.Sprintf("Put the dead-letter queue in the %s of %s, and remove it from the function.", policy, source)
		if q.DeadLetter != "" {
			fix = fmt.Sprintf("Remove it from the function. The %s of %s already takes failed messages to %s.", policy, source, q.DeadLetter)
		}
		c.report(ledger.Warning, "function-dlq-on-queue-source", about(f.ID, f.Resource, "DeadLetterConfig", "OnFailure"),
			fmt.Sprintf("%s sends failed events to %s, but that holds only for asynchronous invocations. It catches nothing from %s (ESM-27).", f.ID, capture, source),
			fix)
	}
}

// invokedAsync reports whether anything but a mapping, which waits for the answer, hands work to a function.
func (c *checker) invokedAsync(f stack.Function) bool {
	unmapped := c.Stack
	unmapped.Mappings, unmapped.StreamMappings = nil, nil
	return slices.Contains(unmapped.Consumers(), f.ID) ||
		slices.ContainsFunc(c.app.Samples(), func(w stack.Work) bool { return w.To == f.ID })
}

// isFIFO reports whether the id is that of a FIFO queue or topic of the template.
func (c *checker) isFIFO(id string) bool {
	q, t := c.Queue(id), c.Topic(id)
	return q != nil && q.FIFO && !q.External || t != nil && t.FIFO && !t.External
}

func (c *checker) checkCapture(f stack.Function, property, noun string, d stack.Destination) {
	if d.To == "" {
		return
	}
	s := about(f.ID, f.Resource, property).at(property)
	is := fmt.Sprintf("The %s of %s is %s", noun, f.ID, d.To)
	const useQueue = "Use a standard queue or topic."
	switch dlq := property == "DeadLetterConfig"; {
	case dlq && (c.isFIFO(d.To) || c.Queue(d.To) == nil && c.Topic(d.To) == nil):
		c.report(ledger.Error, "capture-type", s, is+", and AWS takes only a standard queue or topic there (ASYNC-13).", useQueue)
	case d.To == f.ID:
		c.report(ledger.Error, "capture-type", s, is+" itself, which AWS refuses (ASYNC-18).", useQueue)
	case property == "OnSuccess" && c.Bucket(d.To) != nil:
		c.report(ledger.Error, "capture-type", s, is+", and a bucket can take only failures (ASYNC-13).", useQueue)
	// Sources differ on whether AWS refuses this or fails each delivery, so it is not an error.
	case c.isFIFO(d.To):
		c.report(ledger.Warning, "capture-type", s, is+", which is FIFO. Lambda cannot deliver there, so every record is lost, "+
			"if AWS deploys it at all (ASYNC-13, ASYNC-14).", useQueue)
	}
	if c.deniedByPolicy(s, "the role of "+f.ID, d) {
		c.report(ledger.Error, "capture-permission", s, is+", and the function's role may not send there, so AWS refuses the setting (ASYNC-16).",
			fmt.Sprintf("Allow %s on %s in the role of %s.", c.sendAction(d.To), d.To, f.ID))
	}
}

func (c *checker) sendAction(to string) string {
	switch {
	case c.Queue(to) != nil:
		return "sqs:SendMessage"
	case c.Topic(to) != nil:
		return "sns:Publish"
	case c.Bus(to) != nil:
		return "events:PutEvents"
	case c.Bucket(to) != nil:
		return "s3:PutObject"
	}
	return "lambda:InvokeFunction"
}
