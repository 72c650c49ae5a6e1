package lint

import (
	"fmt"
	"slices"
	"strings"

	"github.com/aftermath/aftermath/ledger"
	"github.com/aftermath/aftermath/stack"
)

const maxStreamFilters = 5

func (c *checker) checkStreamMapping(m stack.StreamMapping) {
	c.checkStreamRanges(m)
	on := func(properties ...string) subject { return about(m.Function, m.Resource, properties...) }

	if !c.GivesUp(m) {
		c.report(ledger.Warning, "stream-unlimited-retries", on("MaximumRetryAttempts", "MaximumRecordAgeInSeconds"),
			fmt.Sprintf("%s does not give up on a record of %s, so one that always fails blocks its shard for %d hours (STREAM-11).",
				m.Function, m.Stream, int(c.StreamRetention(m.Stream).Hours())),
			fmt.Sprintf("Set %s to about 5, or set %s, and give the mapping an on-failure destination.",
				word(m.Resource, "MaximumRetryAttempts"), word(m.Resource, "MaximumRecordAgeInSeconds")))
	}
	if m.BatchSize > 1 && !m.Bisect && !m.PartialResponses {
		c.report(ledger.Warning, "stream-whole-batch", on("BisectBatchOnFunctionError", "BatchSize"),
			fmt.Sprintf("One bad record of %s fails a whole batch of up to %d, which is retried and discarded together (STREAM-11).",
				m.Stream, m.BatchSize),
			fmt.Sprintf("Set %s to true, or put ReportBatchItemFailures in %s and name the first record that fails.",
				word(m.Resource, "BisectBatchOnFunctionError"), word(m.Resource, "FunctionResponseTypes")))
	}
	if m.MayFeedItself && len(m.Filters) == 0 {
		c.report(ledger.Warning, "feeds-own-trigger", on("FilterCriteria"),
			fmt.Sprintf("%s may write to %s, whose stream invokes it for every change, its own too (STREAM-3).", m.Function, m.Stream),
			fmt.Sprintf("Write elsewhere, or set %s to pass over the function's own changes. If it only reads, narrow its role.",
				word(m.Resource, "FilterCriteria")))
	}

	switch to, s := m.OnFailure.To, on("DestinationConfig"); {
	case to == "":
		c.report(ledger.Warning, "stream-no-destination", s,
			fmt.Sprintf("The mapping from %s to %s has no on-failure destination, so nothing tells of a record that it discards (STREAM-15).",
				m.Stream, m.Function),
			fmt.Sprintf("Give it one in %s. A bucket keeps the records, and a queue or topic only a pointer to them.", word(m.Resource, "DestinationConfig")))
	case c.isFIFO(to) || c.Function(to) != nil || c.Bus(to) != nil || c.Stream(to) != nil:
		c.report(ledger.Error, "capture-type", s,
			fmt.Sprintf("The on-failure destination of %s is %s, which a stream's mapping cannot deliver to (STREAM-19).", m.ID, to),
			"Use a standard queue, a standard topic or a bucket.")
	case c.deniedByPolicy(s, "the role of "+m.Function, m.OnFailure):
		c.report(ledger.Warning, "capture-permission", s,
			fmt.Sprintf("The role of %s may not write to %s, so what its mapping discards is lost (STREAM-19).", m.Function, to),
			fmt.Sprintf("Allow the role %s on %s.", c.sendAction(to), to))
	}
}

// checkStreamRanges follows STREAM-8 and STREAM-10.
func (c *checker) checkStreamRanges(m stack.StreamMapping) {
	c.checkRange(m.Function, m.Resource, "BatchSize", m.BatchSize, 1, 10_000, "STREAM-8")
	c.checkRange(m.Function, m.Resource, "MaximumBatchingWindowInSeconds", seconds(m.Window), 0, 300, "STREAM-8")
	c.checkRange(m.Function, m.Resource, "ParallelizationFactor", max(m.Parallelization, 1), 1, 10, "STREAM-8")
	if m.Retries != nil {
		c.checkRange(m.Function, m.Resource, "MaximumRetryAttempts", *m.Retries, -1, 10_000, "STREAM-8")
	}
	if m.MaxAge != 0 {
		c.checkRange(m.Function, m.Resource, "MaximumRecordAgeInSeconds", seconds(m.MaxAge), 60, 604_800, "STREAM-8")
	}
	filters := about(m.Function, m.Resource, "FilterCriteria")
	for _, text := range m.Filters {
		c.checkPattern(filters, text)
	}
	if len(m.Filters) > maxStreamFilters {
		c.report(ledger.Warning, "setting-out-of-range", filters.at("FilterCriteria"),
			fmt.Sprintf("%s has %d filters, and AWS takes %d unless the quota is raised.", m.ID, len(m.Filters), maxStreamFilters),
			"Merge filters: a field takes a list of values.")
	}
	if m.StartingPosition == "" && m.Position.File != "" {
		position := word(m.Resource, "StartingPosition")
		c.report(ledger.Error, "stream-starting-position", about(m.Function, m.Resource),
			fmt.Sprintf("%s has no %s, without which AWS refuses a stream's mapping (STREAM-10).", m.ID, position),
			fmt.Sprintf("Set %s to TRIM_HORIZON. LATEST can miss records while the mapping is created or updated.", position))
	}
}

func (c *checker) checkBucket(b stack.Bucket) {
	for i, n := range b.Notifications {
		s := about(c.consumer(n.To), b.Resource).at(n.To)
		s.resource.Position = n.Position
		switch {
		case c.isFIFO(n.To):
			c.report(ledger.Error, "notification-target", s,
				fmt.Sprintf("%s notifies %s, which is FIFO, and AWS refuses that (S3N-6).", b.ID, n.To),
				"Notify a standard queue or topic, or go through EventBridge.")
		case c.deniedByPolicy(s, "s3.amazonaws.com", n.Destination):
			c.report(ledger.Error, "notification-target", s,
				fmt.Sprintf("No policy lets %s deliver to %s, so AWS refuses the notification (S3N-6).", b.ID, n.To),
				fmt.Sprintf("Give %s a resource policy that allows %s to s3.amazonaws.com.", n.To, c.sendAction(n.To)))
		}
		if other := slices.IndexFunc(b.Notifications[:i], func(o stack.Notification) bool { return overlap(n, o) }); other >= 0 {
			c.report(ledger.Error, "notification-overlap", s,
				fmt.Sprintf("The notifications of %s to %s and to %s cover some of the same changes, and AWS refuses that (S3N-5).",
					b.ID, b.Notifications[other].To, n.To),
				"Give them prefixes or suffixes that exclude each other, or notify one topic and subscribe both to it.")
		}
		if n.MayFeedItself && n.Prefix+n.Suffix == "" && n.Covers("s3:ObjectCreated:Put", "") {
			c.report(ledger.Warning, "feeds-own-trigger", s,
				fmt.Sprintf("%s may write to %s, which invokes it for every new object, its own too (S3N-5).", n.To, b.ID),
				"Write to another bucket, or give the notification a prefix that the function does not write under. "+
					"If it only reads, narrow its role.")
		}
	}
}

// overlap is true when some change would be covered by both (S3N-5).
func overlap(a, b stack.Notification) bool {
	aPrefix, aSuffix := a.Affixes()
	bPrefix, bSuffix := b.Affixes()
	if !strings.HasPrefix(aPrefix, bPrefix) && !strings.HasPrefix(bPrefix, aPrefix) ||
		!strings.HasSuffix(aSuffix, bSuffix) && !strings.HasSuffix(bSuffix, aSuffix) {
		return false
	}
	covers := func(wide, narrow stack.Notification) bool {
		wide.Prefix, wide.Suffix = "", ""
		return slices.ContainsFunc(narrow.Events, func(event string) bool { return wide.Covers(event, "") })
	}
	return covers(a, b) || covers(b, a)
}
