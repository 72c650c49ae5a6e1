package backend

// Capability is something that a scenario may need from a backend.
type Capability string

// The capabilities. The embedded backend has them all.
const (
	// DuplicateDelivery is Deployment.Repeat.
	DuplicateDelivery Capability = "duplicate-delivery"
	// Overlap is two invocations from one source at the same time.
	Overlap Capability = "overlap"
	// ArchiveReplay is Deployment.Replay.
	ArchiveReplay Capability = "replay"
	// MoveTask is SQS's StartMessageMoveTask, with new message ids (SQS-25).
	MoveTask Capability = "move-task"
	// Management is changing queues, mappings, rules and functions through the AWS APIs, during a run.
	Management Capability = "management"
	// DeliveryChoices is Deployment.Choose.
	DeliveryChoices Capability = "delivery-choices"
	// InvokeThrottling is a Result whose ending is Throttled.
	InvokeThrottling Capability = "invoke-throttling"
	// LongWaits is time passing for retention and event age.
	LongWaits Capability = "long-waits"
	// Metrics is Observer.Metric.
	Metrics Capability = "metrics"
	// Scaling is a mapping's concurrency, and its MaximumConcurrency.
	Scaling Capability = "scaling"
	// MixedGroups is a FIFO batch that holds several groups (ESM-17).
	MixedGroups Capability = "mixed-groups"
	// ResponseShapes is every response of ESM-10 to ESM-13, read as Lambda reads it.
	ResponseShapes Capability = "response-shapes"
	// ZeroConcurrencyDeadLetter is a function's DLQ taking events at zero concurrency (CONC-3).
	ZeroConcurrencyDeadLetter Capability = "zero-concurrency-dead-letter"
	// DeadLetterRequestID is a function's DLQ message naming the request that failed (ASYNC-11).
	DeadLetterRequestID Capability = "dead-letter-request-id"
	// ZeroConcurrencyQueue is a mapping whose function has zero concurrency (CONC-5).
	ZeroConcurrencyQueue Capability = "zero-concurrency-queue"
	// Streams is Kinesis and tables' streams.
	Streams Capability = "streams"
	// Notifications is a bucket's notifications.
	Notifications Capability = "notifications"
	// Interruptions is Deployment.Interrupt.
	Interruptions Capability = "interruptions"
	// Search is runs that are cheap and repeatable enough for sweep and search.
	Search Capability = "search"
)

// UnsupportedError says that a backend cannot do what was asked. It skips a scenario, and is never
// a finding.
type UnsupportedError struct {
	Reason string
}

func (e *UnsupportedError) Error() string { return e.Reason }
