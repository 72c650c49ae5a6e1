// Package stack describes an event consumer as plain data: its AWS resources, the work that is
// sent to it, and how its effects are to be judged.
//
// Resources refer to each other by logical id. Every value is final: defaults are already filled in.
package stack

import "time"

// Stack is the part of a deployment that work can reach.
type Stack struct {
	Queues    []Queue    `json:"queues,omitempty"`
	Functions []Function `json:"functions,omitempty"`
	Mappings  []Mapping  `json:"mappings,omitempty"`
	Tables    []Table    `json:"tables,omitempty"`
	Buckets   []Bucket   `json:"buckets,omitempty"`
	Topics    []Topic    `json:"topics,omitempty"`
	Buses     []Bus      `json:"buses,omitempty"`
	Rules     []Rule     `json:"rules,omitempty"`
	Archives  []Archive  `json:"archives,omitempty"`
	Alarms    []Alarm    `json:"alarms,omitempty"`

	Streams        []Stream        `json:"streams,omitempty"`
	StreamMappings []StreamMapping `json:"streamMappings,omitempty"`

	StateMachines []StateMachine `json:"stateMachines,omitempty"`
}

// Resource is what every part of a stack has.
type Resource struct {
	// ID is the logical id.
	ID string `json:"id"`
	// Name is the physical name, which handlers use.
	Name string `json:"name,omitempty"`
	// External marks a stand-in for a resource that the template refers to but does not define.
	External bool     `json:"external,omitempty"`
	Position Position `json:"position,omitzero"`
	// Assumed names the numeric properties whose real values the template does not give.
	Assumed []string `json:"assumed,omitempty"`
}

// Queue is an SQS queue.
type Queue struct {
	Resource
	FIFO                 bool          `json:"fifo,omitempty"`
	ContentDeduplication bool          `json:"contentDeduplication,omitempty"`
	DeduplicatePerGroup  bool          `json:"deduplicatePerGroup,omitempty"`
	Visibility           time.Duration `json:"visibility"`
	Retention            time.Duration `json:"retention"`
	Delay                time.Duration `json:"delay,omitempty"`
	// MaxMessageBytes is 0 for the default of SQS-2.
	MaxMessageBytes int `json:"maxMessageBytes,omitempty"`
	// DeadLetter is the queue of the redrive policy, if there is one.
	DeadLetter      string `json:"deadLetter,omitempty"`
	MaxReceiveCount int    `json:"maxReceiveCount,omitempty"`
}

// Function is a Lambda function.
type Function struct {
	Resource
	Code     Code              `json:"code"`
	Timeout  time.Duration     `json:"timeout"`
	MemoryMB int               `json:"memoryMB,omitempty"`
	Env      map[string]string `json:"env,omitempty"`
	// ReservedConcurrency is nil when the function has no reservation.
	ReservedConcurrency *int  `json:"reservedConcurrency,omitempty"`
	Async               Async `json:"async"`
	// InVPC is set by a VpcConfig: the function may use connections that the tap cannot see.
	InVPC       bool `json:"inVPC,omitempty"`
	AllowUnseen bool `json:"allowUnseen,omitempty"`
	// InvokedAsync is set when the template lets a service, such as S3 or a schedule, invoke it asynchronously.
	InvokedAsync bool `json:"invokedAsync,omitempty"`
	// AllowsRecursion is set where Lambda does not stop a chain of invocations that leads back to the function.
	AllowsRecursion bool `json:"allowsRecursion,omitempty"`
	// Durable and ManagedInstances mark the kinds of function that are not modelled, and so not run.
	Durable          bool `json:"durable,omitempty"`
	ManagedInstances bool `json:"managedInstances,omitempty"`
	// Role is nil unless all that the function may do is known.
	Role *Role `json:"role,omitempty"`
}

// Code says how to run a function on this machine.
type Code struct {
	// Runtime is Lambda's name for it, such as python3.13, nodejs22.x or provided.al2023.
	Runtime string `json:"runtime,omitempty"`
	Handler string `json:"handler,omitempty"`
	// Dir is the absolute path of the code's folder or zip file.
	Dir string `json:"dir,omitempty"`
	// Inline is the source of a function that is written in the template.
	Inline string `json:"inline,omitempty"`
	// GoPackage is the main package to build, relative to Dir.
	GoPackage string `json:"goPackage,omitempty"`
	// Command runs any program that speaks the Runtime API, in Dir.
	Command []string `json:"command,omitempty"`
	ESBuild *ESBuild `json:"esbuild,omitempty"`
	Layers  []Layer  `json:"layers,omitempty"`
	// Unavailable says why the code is not on this machine. Such a function cannot run.
	Unavailable string `json:"unavailable,omitempty"`
}

// ESBuild is a template's esbuild metadata.
type ESBuild struct {
	EntryPoints []string          `json:"entryPoints,omitempty"`
	External    []string          `json:"external,omitempty"`
	Format      string            `json:"format,omitempty"`
	Target      string            `json:"target,omitempty"`
	Tsconfig    string            `json:"tsconfig,omitempty"`
	Banner      string            `json:"banner,omitempty"`
	Define      map[string]string `json:"define,omitempty"`
	Loader      map[string]string `json:"loader,omitempty"`
}

// Layer is a Lambda layer.
type Layer struct {
	// Name is its logical id, or its ARN when it comes from elsewhere.
	Name string `json:"name"`
	// Dir is empty when the layer's content is not on this machine.
	Dir string `json:"dir,omitempty"`
	// BuildMethod is set when Dir holds sources that SAM would move under python/ or nodejs/.
	BuildMethod string `json:"buildMethod,omitempty"`
}

// Async is a function's handling of asynchronous invocations.
type Async struct {
	Retries    int           `json:"retries"`
	MaxAge     time.Duration `json:"maxAge"`
	DeadLetter Destination   `json:"deadLetter,omitzero"`
	OnFailure  Destination   `json:"onFailure,omitzero"`
	OnSuccess  Destination   `json:"onSuccess,omitzero"`
}

// Destination is a resource that AWS delivers to. The zero value is none.
type Destination struct {
	To string `json:"to,omitempty"`
	// Denied is set when the template's policies certainly do not allow the delivery.
	Denied bool `json:"denied,omitempty"`
	// Locked is set when what denies it is a key that the sender cannot use (KMS-1).
	Locked bool `json:"locked,omitempty"`
}

// Mapping is an event source mapping from a queue to a function.
type Mapping struct {
	Resource
	Queue     string        `json:"queue"`
	Function  string        `json:"function"`
	BatchSize int           `json:"batchSize"`
	Window    time.Duration `json:"window,omitempty"`
	// PartialResponses is ReportBatchItemFailures.
	PartialResponses bool `json:"partialResponses,omitempty"`
	// Filters are event patterns, as JSON.
	Filters        []string `json:"filters,omitempty"`
	MaxConcurrency int      `json:"maxConcurrency,omitempty"`
	Disabled       bool     `json:"disabled,omitempty"`
	// Denied is set when the function's role certainly may not receive from the queue (ESM-28).
	Denied bool `json:"denied,omitempty"`
}

// Table is a DynamoDB table.
type Table struct {
	Resource
	Key          Key     `json:"key"`
	Indexes      []Index `json:"indexes,omitempty"`
	TTLAttribute string  `json:"ttlAttribute,omitempty"`
	// StreamView is the view type of the table's stream, such as NEW_IMAGE (STREAM-2). It is empty without a stream.
	StreamView string `json:"streamView,omitempty"`
}

// Key is the key schema of a table or index. Sort is zero when there is no sort key.
type Key struct {
	Partition Attribute `json:"partition"`
	Sort      Attribute `json:"sort,omitzero"`
}

// Attribute is a key attribute. Its Type is S, N or B.
type Attribute struct {
	Name string `json:"name"`
	Type string `json:"type"`
}

// Index is a secondary index.
type Index struct {
	Name   string `json:"name"`
	Key    Key    `json:"key"`
	Global bool   `json:"global,omitempty"`
	// Projection is ALL, KEYS_ONLY or INCLUDE.
	Projection string   `json:"projection"`
	Include    []string `json:"include,omitempty"`
}

// Bucket is an S3 bucket.
type Bucket struct {
	Resource
	Versioned     bool           `json:"versioned,omitempty"`
	Notifications []Notification `json:"notifications,omitempty"`
	// EventBridge is set when the bucket sends all its events to the default bus (S3N-8).
	EventBridge bool `json:"eventBridge,omitempty"`
}

// Topic is an SNS topic.
type Topic struct {
	Resource
	FIFO                 bool           `json:"fifo,omitempty"`
	ContentDeduplication bool           `json:"contentDeduplication,omitempty"`
	DeduplicatePerGroup  bool           `json:"deduplicatePerGroup,omitempty"`
	Subscriptions        []Subscription `json:"subscriptions,omitempty"`
	// MaxMessageBytes is 0 for the default of SNS-1.
	MaxMessageBytes int `json:"maxMessageBytes,omitempty"`
}

// Subscription delivers a topic's messages to a queue or a function.
type Subscription struct {
	Destination
	Raw bool `json:"raw,omitempty"`
	// Filter is a filter policy, as JSON. It reads the message's attributes unless FilterBody is set.
	Filter     string      `json:"filter,omitempty"`
	FilterBody bool        `json:"filterBody,omitempty"`
	DeadLetter Destination `json:"deadLetter,omitzero"`
	Position   Position    `json:"position,omitzero"`
}

// Bus is an EventBridge bus. The default bus has the id and name DefaultBus.
type Bus struct {
	Resource
}

// Rule is an EventBridge rule.
type Rule struct {
	Resource
	Bus string `json:"bus"`
	// Pattern is an event pattern, as JSON.
	Pattern  string   `json:"pattern"`
	Disabled bool     `json:"disabled,omitempty"`
	Targets  []Target `json:"targets,omitempty"`
}

// Target delivers a rule's events to a queue, function, topic or bus.
type Target struct {
	Destination
	ID            string            `json:"id"`
	Input         string            `json:"input,omitempty"`
	InputPath     string            `json:"inputPath,omitempty"`
	InputPaths    map[string]string `json:"inputPaths,omitempty"`
	InputTemplate string            `json:"inputTemplate,omitempty"`
	// Group is the message group for a FIFO queue.
	Group      string        `json:"group,omitempty"`
	Retries    int           `json:"retries"`
	MaxAge     time.Duration `json:"maxAge"`
	DeadLetter Destination   `json:"deadLetter,omitzero"`
}

// Archive keeps a bus's events for replay. A Retention of 0 keeps them for ever (EB-11).
type Archive struct {
	Resource
	Bus       string        `json:"bus"`
	Pattern   string        `json:"pattern,omitempty"`
	Retention time.Duration `json:"retention,omitempty"`
}

// Alarm is a CloudWatch alarm on one metric.
type Alarm struct {
	Resource
	Namespace string `json:"namespace"`
	Metric    string `json:"metric"`
	// Dimensions hold physical names, as CloudWatch has them.
	Dimensions        map[string]string `json:"dimensions,omitempty"`
	Statistic         string            `json:"statistic"`
	Period            time.Duration     `json:"period"`
	EvaluationPeriods int               `json:"evaluationPeriods"`
	DatapointsToAlarm int               `json:"datapointsToAlarm,omitempty"`
	Comparison        string            `json:"comparison"`
	Threshold         float64           `json:"threshold"`
	TreatMissingData  string            `json:"treatMissingData,omitempty"`
	// Unsupported says why the alarm cannot be evaluated, such as metric math.
	Unsupported string `json:"unsupported,omitempty"`
}
