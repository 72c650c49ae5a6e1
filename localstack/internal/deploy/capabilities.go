package deploy

import (
	"fmt"
	"slices"

	"github.com/aftermath/aftermath/internal/backend"
	"github.com/aftermath/aftermath/stack"
)

// Capabilities gives the reason why LocalStack lacks a capability, or "" when it has it.
var Capabilities = map[backend.Capability]string{
	backend.DuplicateDelivery:    "",
	backend.Overlap:              "",
	backend.ZeroConcurrencyQueue: "",

	backend.ArchiveReplay:             "LocalStack's StartReplay fails once the archive holds an event",
	backend.DeadLetterRequestID:       "LocalStack puts a random RequestID on a function's DLQ message",
	backend.DeliveryChoices:           "LocalStack always delivers the oldest message first, and has one reading of each rule",
	backend.InvokeThrottling:          "LocalStack retries a throttled event each second, where AWS backs off",
	backend.LongWaits:                 "LocalStack never expires a message in flight, and sends no record for an event that ages out unrun",
	backend.Management:                "a run on LocalStack cannot follow changes to its queues, mappings and rules",
	backend.Metrics:                   "LocalStack publishes no Lambda metric but Invocations and Errors",
	backend.MixedGroups:               "LocalStack splits a FIFO batch by group",
	backend.MoveTask:                  "LocalStack's move task keeps each message's id, where SQS gives a new one",
	backend.ResponseShapes:            "LocalStack takes a batch response that is not JSON for a success",
	backend.Scaling:                   "LocalStack does not scale a mapping's pollers up or down",
	backend.Interruptions:             "LocalStack does not retry the deliveries of a rule or a topic",
	backend.Search:                    "runs on LocalStack are too slow for sweep and search, and their ids do not repeat",
	backend.Streams:                   "LocalStack's streams need DynamoDB Local and a Kinesis server, which it downloads and Aftermath does not run",
	backend.Notifications:             "a run's objects are not in LocalStack's S3, so it sends no notifications for them",
	backend.ZeroConcurrencyDeadLetter: "LocalStack sends nothing to a function's DLQ at zero concurrency",
}

// Lacks takes a capability that nobody has tried on LocalStack to be missing.
func Lacks(capability backend.Capability) string {
	if reason, known := Capabilities[capability]; known {
		return reason
	}
	return fmt.Sprintf("%s has not been tried on LocalStack", capability)
}

func lacking(capability backend.Capability) error { return unsupported("%s", Lacks(capability)) }

func unsupported(format string, arguments ...any) error {
	return &backend.UnsupportedError{Reason: fmt.Sprintf(format, arguments...)}
}

// checkSupport refuses the settings that LocalStack would ignore in every run. A gap that only some
// runs meet is refused when they do.
func checkSupport(s stack.Stack) error {
	if len(s.StreamMappings) > 0 {
		return lacking(backend.Streams)
	}
	if slices.ContainsFunc(s.Buckets, stack.Bucket.Notifies) {
		return lacking(backend.Notifications)
	}
	for _, f := range s.Functions {
		if s.Bucket(f.Async.OnFailure.To) != nil {
			return unsupported("LocalStack has no S3 destinations, and %s sends its failures to %s", f.ID, f.Async.OnFailure.To)
		}
		if err := checkConcurrency(s, f, f.ReservedConcurrency); err != nil {
			return err
		}
	}
	for _, m := range s.Mappings {
		if m.Denied {
			return unsupported("LocalStack enforces no IAM, and would run the mapping %s, which AWS refuses (ESM-28)", m.ID)
		}
	}
	for _, topic := range s.Topics {
		for _, subscription := range topic.Subscriptions {
			if queue := s.Queue(subscription.To); topic.FIFO && queue != nil && !queue.FIFO {
				return unsupported("LocalStack's FIFO topics leave deduplication to their queues, and %s is a standard queue", queue.ID)
			}
		}
	}
	return nil
}

func checkConcurrency(s stack.Stack, f stack.Function, reserved *int) error {
	if reserved == nil || *reserved > 0 || f.Async.DeadLetter.To == "" || f.Async.OnFailure.To != "" {
		return nil
	}
	for _, mapping := range s.Mappings {
		if mapping.Function == f.ID {
			return nil // Its DLQ does nothing for a queue's messages anyway (ESM-27).
		}
	}
	return lacking(backend.ZeroConcurrencyDeadLetter)
}
