package drill

import "time"

// Version is the format of drill files that this release reads.
const Version = 1

// file is a drill file. The published JSON Schema is generated from these structs and their tags.
type file struct {
	Version     int           `json:"version" jsonschema:"The format of this file: 1."`
	Name        string        `json:"name,omitempty" jsonschema:"By default, the file's name."`
	Summary     string        `json:"summary,omitempty" jsonschema:"The incident, in one line."`
	Hypothesis  string        `json:"hypothesis" jsonschema:"What the team believes will happen."`
	App         string        `json:"app,omitempty" jsonschema:"The folder of aftermath.yaml, relative to this file, or builtin:NAME. By default, this file's folder."`
	Seed        int64         `json:"seed,omitempty" jsonschema:"Decides message ids and the simulator's choices. By default, 0."`
	Parallel    int           `json:"parallel,omitempty" jsonschema:"How many handler processes may run at once. By default, 20."`
	Traffic     []traffic     `json:"traffic" jsonschema:"The work that arrives. Entries may overlap."`
	Faults      []fault       `json:"faults,omitempty" jsonschema:"What goes wrong, and when."`
	Containment []runbookStep `json:"containment,omitempty" jsonschema:"Steps that limit the damage, in order."`
	Recovery    []runbookStep `json:"recovery,omitempty" jsonschema:"Steps that bring the work back, in order, after those of containment."`
	StopWhen    limits        `json:"stopWhen,omitzero" jsonschema:"Limits that stop the drill, roll back its faults and fail it."`
	Close       criteria      `json:"close,omitzero" jsonschema:"What must hold for the incident to be over."`
}

type traffic struct {
	At             time.Duration `json:"at,omitempty" jsonschema:"When it starts. By default, 0s."`
	For            time.Duration `json:"for,omitempty" jsonschema:"How long it lasts, with perMinute."`
	PerMinute      float64       `json:"perMinute,omitempty" jsonschema:"Items a minute, evenly spaced."`
	Burst          int           `json:"burst,omitempty" jsonschema:"So many items at once, in place of for and perMinute."`
	To             string        `json:"to,omitempty" jsonschema:"The to of an entry under work in aftermath.yaml. By default, the first."`
	MalformedEvery int           `json:"malformedEvery,omitempty" jsonschema:"Every nth item has a body that no handler could act on."`
}

type fault struct {
	At        time.Duration `json:"at,omitempty" jsonschema:"When it starts. By default, 0s."`
	Kind      faultKind     `json:"kind"`
	For       time.Duration `json:"for,omitempty" jsonschema:"How long it lasts. By default, until an endFaults step."`
	Times     int           `json:"times,omitempty" jsonschema:"How often it may fire. By default, without limit."`
	Function  string        `json:"function,omitempty" jsonschema:"Only in this function."`
	Resource  string        `json:"resource,omitempty" jsonschema:"Only on calls to this logical id or URL. * matches any text."`
	Operation string        `json:"operation,omitempty" jsonschema:"Only on calls with this IAM action or HTTP method. * matches any text."`
	Next      int           `json:"next,omitempty" jsonschema:"Only on the next n well-formed items that are sent."`
	Every     int           `json:"every,omitempty" jsonschema:"Only on every nth well-formed item that is sent while it lasts."`
	Delay     time.Duration `json:"delay,omitempty" jsonschema:"For slow and capacity, how long a call takes. For duplicate-delivery and resend, how late the copy comes."`
	Calls     int           `json:"calls,omitempty" jsonschema:"For capacity, how many calls the resource serves at once."`
}

type faultKind string

type runbookStep struct {
	At      *time.Duration `json:"at,omitempty" jsonschema:"When it is taken, from the start of the drill."`
	OnAlarm string         `json:"onAlarm,omitempty" jsonschema:"Wait until this alarm has fired."`
	After   time.Duration  `json:"after,omitempty" jsonschema:"Wait this long after the alarm, or else after the step before."`
	By      string         `json:"by,omitempty" jsonschema:"Who takes it. By default, the runbook."`

	SetConcurrency     *setConcurrency    `json:"setConcurrency,omitempty" jsonschema:"Set a function's reserved concurrency."`
	RestoreConcurrency restoreConcurrency `json:"restoreConcurrency,omitempty" jsonschema:"Give this function the reserved concurrency of the template."`
	UpdateMapping      *updateMapping     `json:"updateMapping,omitempty" jsonschema:"Change the mappings that read a queue or a stream."`
	SetDeadLetter      *setDeadLetter     `json:"setDeadLetter,omitempty" jsonschema:"Give a queue a redrive policy."`
	Purge              purge              `json:"purge,omitempty" jsonschema:"Delete every message in this queue."`
	EndFaults          endFaults          `json:"endFaults,omitempty" jsonschema:"End every fault that has begun, as a fix would."`
	MoveTask           moveTask           `json:"moveTask,omitempty" jsonschema:"Start SQS's move task on this dead-letter queue."`
	Redrive            redrive            `json:"redrive,omitempty" jsonschema:"Hand the well-formed work in these places back to the consumer that failed it."`
	Replay             *replay            `json:"replay,omitempty" jsonschema:"Replay an archive."`
	Note               note               `json:"note,omitempty" jsonschema:"Only add this line to the timeline."`
}

type (
	restoreConcurrency string
	purge              string
	endFaults          bool
	moveTask           string
	redrive            []string
	note               string
)

type setConcurrency struct {
	Function string `json:"function"`
	Reserved int    `json:"reserved"`
}

type updateMapping struct {
	Queue          string `json:"queue,omitempty"`
	Stream         string `json:"stream,omitempty" jsonschema:"In place of queue: a Kinesis stream, or a table with a stream."`
	Enabled        *bool  `json:"enabled,omitempty"`
	MaxConcurrency *int   `json:"maxConcurrency,omitempty" jsonschema:"From 2 to 1000, or 0 for no cap."`
	BatchSize      *int   `json:"batchSize,omitempty"`

	MaxRetries   *int          `json:"maxRetries,omitempty" jsonschema:"For a stream: how often a failing batch is retried."`
	MaxRecordAge time.Duration `json:"maxRecordAge,omitempty" jsonschema:"For a stream: older records are discarded."`
	Bisect       *bool         `json:"bisect,omitempty" jsonschema:"For a stream: cut a failing batch in two."`
	OnFailure    string        `json:"onFailure,omitempty" jsonschema:"For a stream: the queue, topic or bucket that is told of discarded records."`
}

type setDeadLetter struct {
	Queue           string `json:"queue"`
	To              string `json:"to" jsonschema:"The dead-letter queue."`
	MaxReceiveCount int    `json:"maxReceiveCount"`
}

type replay struct {
	Archive string        `json:"archive"`
	From    time.Duration `json:"from,omitempty" jsonschema:"The start of the window, from the start of the drill. By default, 0s."`
	To      time.Duration `json:"to,omitempty" jsonschema:"The end of the window. By default, the time of the step."`
	Rules   []string      `json:"rules,omitempty" jsonschema:"The rules that get the events. By default, every rule on the bus."`
}

type limits struct {
	BacklogAge  time.Duration  `json:"backlogAge,omitempty" jsonschema:"Stop when pending work is older than this."`
	DeadLetters *int           `json:"deadLetters,omitempty" jsonschema:"Stop when dead-letter queues and failure destinations hold more messages than this."`
	Pressure    map[string]int `json:"pressure,omitempty" jsonschema:"Stop when a logical id or URL gets more calls in a minute than this."`
	Alarms      []string       `json:"alarms,omitempty" jsonschema:"Stop when one of these alarms fires."`
}

type criteria struct {
	By               time.Duration `json:"by,omitempty" jsonschema:"When the ledger must balance, from the start of the drill. By default, an hour after the script ends."`
	StableFor        time.Duration `json:"stableFor,omitempty" jsonschema:"How long it must then stay as it is. By default, 15m."`
	Quarantined      int           `json:"quarantined,omitempty" jsonschema:"How many well-formed items may stay in quarantine. By default, none."`
	Repeated         *int          `json:"repeated,omitempty" jsonschema:"How many items may have been delivered more than once. By default, any."`
	RepeatedMessages bool          `json:"repeatedMessages,omitempty" jsonschema:"Allow a message or e-mail to have left the stack twice."`
	DetectWithin     time.Duration `json:"detectWithin,omitempty" jsonschema:"An alarm must fire this soon after the incident begins."`
	RecoverWithin    time.Duration `json:"recoverWithin,omitempty" jsonschema:"The work must have recovered this soon after the incident begins."`
}
