package stack

import (
	"encoding/json"
	"time"
)

// DefaultRetryHorizon is how late a duplicate, resend or redrive may come, unless an App says otherwise.
const DefaultRetryHorizon = 15 * time.Minute

// App is a stack with all that is needed to run and judge it: a template and its aftermath.yaml.
type App struct {
	// Name labels the app in reports.
	Name string `json:"name"`
	// Dir is the folder at which the paths of sites start. When empty, it is the working directory.
	Dir   string `json:"-"`
	Stack Stack  `json:"stack"`
	Work  []Work `json:"work"`
	// Rows are present before every run, as plain JSON objects, by the logical id of their table.
	Rows map[string][]json.RawMessage `json:"rows,omitempty"`
	// Objects are in their buckets before every run.
	Objects []Object `json:"objects,omitempty"`
	// Totals must grow by the amounts of the completed items.
	Totals []Total `json:"totals,omitempty"`
	// Invariants must hold at the end of every run.
	Invariants []Invariant `json:"invariants,omitempty"`
	// Quarantine names the resources where the handler itself parks items.
	Quarantine []string `json:"quarantine,omitempty"`
	// RetryHorizon is 0 for DefaultRetryHorizon.
	RetryHorizon time.Duration `json:"retryHorizon,omitempty"`
	Stubs        []Stub        `json:"stubs,omitempty"`
	Effects      []EffectRule  `json:"effects,omitempty"`
	Services     []Service     `json:"services,omitempty"`
	Accept       []Acceptance  `json:"accept,omitempty"`
	// Servers stand in for hosts. The option Serve adds one.
	Servers []Server `json:"-"`
	// IgnoredFields may differ from a clean run's, while the rest of their write is judged.
	IgnoredFields []IgnoredField `json:"ignoredFields,omitempty"`
	// Assumptions lists the values that were invented for parameters, imports and dynamic references.
	Assumptions []string `json:"assumptions,omitempty"`
	// Edges lists the places where work goes on and the verdict does not follow, such as a state machine.
	Edges []string `json:"edges,omitempty"`
	// OtherConsumers are the template's consumers that the work cannot reach, and that Stack so leaves out.
	OtherConsumers []string `json:"otherConsumers,omitempty"`
	// Secrets are values that no report may show, such as those of NoEcho parameters.
	Secrets []string `json:"-"`
}

// Work says where items enter a stack and what they look like. Paths are dotted; a number indexes a list.
type Work struct {
	// To is a queue, topic, bus or Kinesis stream, a table with a stream, a bucket with a notification,
	// or a function to invoke asynchronously.
	To string `json:"to"`
	// Key is the sample's key in a bucket. An item's key has its own id and group in place of the sample's.
	Key string `json:"key,omitempty"`
	// Sample is a JSON object. For a bus it holds source, detail-type and detail. For a table it is a row.
	Sample  json.RawMessage `json:"sample"`
	ID      string          `json:"id,omitempty"`
	Group   string          `json:"group,omitempty"`
	Version string          `json:"version,omitempty"`
	Amount  string          `json:"amount,omitempty"`
	// Unique holds the paths of more fields that differ from item to item, or among steps from entity to entity.
	Unique []string `json:"unique,omitempty"`
	// Attributes are string message attributes, for a queue or topic.
	Attributes map[string]string `json:"attributes,omitempty"`
	// Steps make the work a workflow: one entity's events, in the order in which they happen. Each has its
	// own To and Sample, and takes from the workflow any other setting that it leaves out. Group names
	// the entity. A step whose events have no id of their own leaves ID out.
	Steps []Work `json:"steps,omitempty"`
}

// Item is one business operation.
type Item struct {
	// ID is the work id. It survives retries, redrive and replay.
	ID string `json:"id"`
	// To is where the item is sent. When empty, it is the To of the app's first Work.
	To string `json:"to,omitempty"`
	// Sample says which of the Work entries with that To the item belongs to, from 0. For a step,
	// it says which of the workflows.
	Sample int `json:"sample,omitempty"`
	// Step is the item's place in its workflow, from 1, and 0 for other work. Group is then its entity.
	Step int `json:"step,omitempty"`
	// Body is the message. When empty, it is the sample with this item's id, group, version and amount.
	Body  string `json:"body,omitempty"`
	Group string `json:"group,omitempty"`
	// Version and Amount are text, so that decimals stay exact.
	Version string `json:"version,omitempty"`
	Amount  string `json:"amount,omitempty"`
	// Malformed marks a body that no handler could act on.
	Malformed bool `json:"malformed,omitempty"`
}

// Object is an S3 object.
type Object struct {
	// Bucket is a logical id, or the name of a bucket outside the stack.
	Bucket string `json:"bucket"`
	Key    string `json:"key"`
	Body   []byte `json:"body,omitempty"`
}

// Total is a numeric attribute, summed over a table's rows.
type Total struct {
	Table     string `json:"table"`
	Attribute string `json:"attribute"`
}

// Invariant is a business rule.
type Invariant struct {
	Name string `json:"name"`
	// Holds is a CEL expression over tables, writes and items.
	Holds string `json:"holds"`
	// File and Line say where it is written, if in a file.
	File string `json:"file,omitempty"`
	Line int    `json:"line,omitempty"`
}

// Stub is a canned answer to a handler's call.
type Stub struct {
	// Match is "METHOD URL", or an IAM action and optionally a resource. * matches any text.
	Match string `json:"match"`
	// When is an event pattern that the request's JSON or form body must fit.
	When json.RawMessage `json:"when,omitempty"`
	// After is a write, in the form of Match, that the call's item must have made.
	After   string            `json:"after,omitempty"`
	Status  int               `json:"status,omitempty"`
	Headers map[string]string `json:"headers,omitempty"`
	// Body is JSON. A JSON string is sent as its text.
	Body json.RawMessage `json:"body,omitempty"`
}

// EffectRule overrides how matching writes are judged. Match is as in Stub.
type EffectRule struct {
	Match  string      `json:"match"`
	Expect Expectation `json:"expect"`
}

// IgnoredField is a dotted path in the rows or calls of the writes that Match names by operation and resource.
type IgnoredField struct {
	Match string `json:"match"`
	Field string `json:"field"`
}

// Expectation is how often a write may land for one item.
type Expectation string

// The expectations of an EffectRule.
const (
	Once        Expectation = "once"
	AtLeastOnce Expectation = "at-least-once"
	Ignore      Expectation = "ignore"
)

// Acceptance lets a known finding pass the gate.
type Acceptance struct {
	ID     string `json:"id"`
	Reason string `json:"reason"`
	// Expires is the last day on which it holds. The zero value never expires.
	Expires time.Time `json:"expires,omitzero"`
}

// Horizon returns the retry horizon with its default filled in.
func (a App) Horizon() time.Duration {
	if a.RetryHorizon == 0 {
		return DefaultRetryHorizon
	}
	return a.RetryHorizon
}
