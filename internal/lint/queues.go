package lint

import (
	"fmt"
	"strings"

	"github.com/aftermath/aftermath/ledger"
	"github.com/aftermath/aftermath/stack"
)

// What ESM-25 advises, and the limits of SQS-1.
const (
	advisedMargin     = 6
	advisedReceives   = 5
	longestVisibility = 43_200
	longestRetention  = 1_209_600
)

func (c *checker) checkMapping(m stack.Mapping) {
	q, f := c.Queue(m.Queue), c.Function(m.Function)
	if q == nil || f == nil {
		return
	}
	c.checkBatching(m, *q)
	c.checkVisibility(m, *q, *f)
	if m.Denied {
		c.report(ledger.Error, "mapping-permission", about(f.ID, m.Resource),
			fmt.Sprintf("The role of %s may not receive from %s, so AWS refuses to create the mapping (ESM-28).", f.ID, q.ID),
			fmt.Sprintf("Allow sqs:ReceiveMessage, sqs:DeleteMessage and sqs:GetQueueAttributes on %s.", q.ID))
	}
	if m.Disabled {
		return
	}
	if !m.PartialResponses && m.BatchSize > 1 && known(m.Resource, "BatchSize") {
		c.report(ledger.Warning, "no-partial-responses", about(f.ID, m.Resource, "FunctionResponseTypes"),
			fmt.Sprintf("%s takes up to %d messages of %s at once without ReportBatchItemFailures. One error returns them all, "+
				"and any that the handler names as failed are deleted (ESM-8, ESM-9).", f.ID, m.BatchSize, q.ID),
			fmt.Sprintf("Put ReportBatchItemFailures in %s and return the failed messages in batchItemFailures, or set %s to 1.",
				word(m.Resource, "FunctionResponseTypes"), word(m.Resource, "BatchSize")))
	}
	switch {
	case q.External:
	case q.DeadLetter == "":
		c.report(ledger.Warning, "no-dead-letter-queue", about(f.ID, q.Resource),
			fmt.Sprintf("%s has no dead-letter queue. A message that %s cannot handle returns every %d s, about %d times, until retention deletes it (SQS-16).",
				q.ID, f.ID, seconds(q.Visibility), seconds(q.Retention)/max(seconds(q.Visibility), 1)),
			fmt.Sprintf("Give %s a %s with a dead-letter queue and a maxReceiveCount of at least %d.",
				q.ID, word(q.Resource, "RedrivePolicy"), advisedReceives))
	case q.MaxReceiveCount >= 1 && q.MaxReceiveCount < advisedReceives && known(q.Resource, "maxReceiveCount"):
		c.report(ledger.Warning, "low-max-receive-count", about(f.ID, q.Resource, "maxReceiveCount", "RedrivePolicy"),
			fmt.Sprintf("%s of %s is %d, so an outage or throttle of about %d s sends healthy messages to %s (SQS-12, ESM-25).",
				word(q.Resource, "maxReceiveCount"), q.ID, q.MaxReceiveCount, max((q.MaxReceiveCount-1)*seconds(q.Visibility), 1), q.DeadLetter),
			fmt.Sprintf("Raise %s to at least %d.", word(q.Resource, "maxReceiveCount"), advisedReceives))
	}
}

// checkVisibility keeps apart what AWS refuses (ESM-24) and what it only advises (ESM-25).
func (c *checker) checkVisibility(m stack.Mapping, q stack.Queue, f stack.Function) {
	if !known(q.Resource, "VisibilityTimeout") || !known(f.Resource, "Timeout") {
		return
	}
	visibility, timeout, window := seconds(q.Visibility), seconds(f.Timeout), seconds(m.Window)
	advised := advisedMargin*timeout + window
	s := about(f.ID, q.Resource, "VisibilityTimeout")
	fix := fmt.Sprintf("Set %s of %s to at least %d, or lower %s of %s.",
		word(q.Resource, "VisibilityTimeout"), q.ID, advised, word(f.Resource, "Timeout"), f.ID)
	switch {
	case visibility < timeout:
		c.report(ledger.Error, "visibility-below-timeout", s,
			fmt.Sprintf("The visibility timeout of %s is %d s, below the %d s timeout of %s, so AWS refuses to create the mapping (ESM-24).",
				q.ID, visibility, timeout, f.ID), fix)
	case visibility < advised && !m.Disabled:
		c.report(ledger.Warning, "visibility-margin", s,
			fmt.Sprintf("The visibility timeout of %s is %d s. AWS accepts that, but advises %d s (%d × the %d s timeout of %s + a %d s window), "+
				"so that a throttled batch is not delivered again while it runs (ESM-25).", q.ID, visibility, advised, advisedMargin, timeout, f.ID, window), fix)
	}
}

func (c *checker) checkBatching(m stack.Mapping, q stack.Queue) {
	largest := 10_000
	if q.FIFO {
		largest = 10
	}
	c.checkRange(m.Function, m.Resource, "BatchSize", m.BatchSize, 1, largest, "ESM-4")
	c.checkRange(m.Function, m.Resource, "MaximumBatchingWindowInSeconds", seconds(m.Window), 0, 300, "ESM-4")
	if m.MaxConcurrency != 0 {
		c.checkRange(m.Function, m.Resource, "MaximumConcurrency", m.MaxConcurrency, 2, 1000, "ESM-23")
	}
	size, window := word(m.Resource, "BatchSize"), word(m.Resource, "MaximumBatchingWindowInSeconds")
	switch {
	case q.FIFO && m.Window > 0:
		c.report(ledger.Error, "batch-window", about(m.Function, m.Resource, "MaximumBatchingWindowInSeconds"),
			fmt.Sprintf("%s has a batching window of %d s, which AWS refuses for the FIFO queue %s (ESM-4).", m.ID, seconds(m.Window), q.ID),
			fmt.Sprintf("Remove %s.", window))
	case !q.FIFO && m.BatchSize > 10 && m.Window == 0 && known(m.Resource, "MaximumBatchingWindowInSeconds"):
		c.report(ledger.Error, "batch-window", about(m.Function, m.Resource, "BatchSize"),
			fmt.Sprintf("%s has a %s of %d and no batching window, which AWS refuses above 10 (ESM-5).", m.ID, size, m.BatchSize),
			fmt.Sprintf("Set %s to at least 1, or %s to at most 10.", window, size))
	}
	for _, filter := range m.Filters {
		c.checkPattern(about(m.Function, m.Resource, "FilterCriteria"), filter)
	}
}

func (c *checker) checkQueue(q stack.Queue) {
	if q.External {
		return
	}
	function := c.consumer(q.ID)
	c.checkRange(function, q.Resource, "VisibilityTimeout", seconds(q.Visibility), 0, longestVisibility, "SQS-1")
	c.checkRange(function, q.Resource, "MessageRetentionPeriod", seconds(q.Retention), 60, longestRetention, "SQS-1")
	c.checkRange(function, q.Resource, "DelaySeconds", seconds(q.Delay), 0, 900, "SQS-1")
	if q.MaxMessageBytes != 0 {
		c.checkRange(function, q.Resource, "MaximumMessageSize", q.MaxMessageBytes, 1024, 1<<20, "SQS-2")
	}
	if q.Name != "" && q.FIFO != strings.HasSuffix(q.Name, ".fifo") {
		c.report(ledger.Error, "fifo-name", about(function, q.Resource, "QueueName"),
			fmt.Sprintf("%s is named %s and %s is %t, but a name ends in .fifo exactly when the queue is FIFO.",
				q.ID, q.Name, word(q.Resource, "FifoQueue"), q.FIFO),
			fmt.Sprintf("Make %s and %s agree.", word(q.Resource, "QueueName"), word(q.Resource, "FifoQueue")))
	}
	deadLetter := c.Queue(q.DeadLetter)
	if deadLetter == nil {
		return
	}
	c.checkRange(function, q.Resource, "maxReceiveCount", q.MaxReceiveCount, 1, 1000, "SQS API")
	kept, waited := seconds(deadLetter.Retention), seconds(q.Retention)
	switch {
	case deadLetter.External:
	case deadLetter.FIFO != q.FIFO:
		c.report(ledger.Error, "dead-letter-type", about(function, q.Resource, "RedrivePolicy"),
			fmt.Sprintf("Only one of %s and its dead-letter queue %s is FIFO, which AWS refuses (SQS-17).", q.ID, deadLetter.ID),
			fmt.Sprintf("Set %s of %s to %t.", word(deadLetter.Resource, "FifoQueue"), deadLetter.ID, q.FIFO))
	// A FIFO message's clock starts again when it is moved (SQS-15).
	case !q.FIFO && kept <= waited && kept < longestRetention &&
		known(q.Resource, "MessageRetentionPeriod") && known(deadLetter.Resource, "MessageRetentionPeriod"):
		c.report(ledger.Warning, "dead-letter-retention", about(function, deadLetter.Resource, "MessageRetentionPeriod"),
			fmt.Sprintf("%s keeps messages for %d s, no longer than the %d s of %s. The time runs from the first send, "+
				"so a message that waited can expire as soon as it is moved (SQS-15).", deadLetter.ID, kept, waited, q.ID),
			fmt.Sprintf("Set %s of %s to %d (14 days).", word(deadLetter.Resource, "MessageRetentionPeriod"), deadLetter.ID, longestRetention))
	}
}
