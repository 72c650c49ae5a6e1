// Package incident holds the report of a drill, and writes it as JSON, HTML, Markdown and text.
package incident

import (
	"time"

	"github.com/aftermath/aftermath/ledger"
)

// Schema is the version of incident.json. It grows when a field goes or changes its meaning.
const Schema = 1

// Report is what a drill showed. Its times are simulated seconds from Start.
type Report struct {
	Schema     int    `json:"schema"`
	Name       string `json:"name"`
	Summary    string `json:"summary,omitempty"`
	Hypothesis string `json:"hypothesis"`
	Backend    string `json:"backend"`
	Seed       int64  `json:"seed"`
	Live       bool   `json:"live"`

	// Verdict, Ending and Rollback are empty until the drill is over.
	Verdict  ledger.Verdict `json:"verdict"`
	Ending   Ending         `json:"ending"`
	Rollback Rollback       `json:"rollback"`
	// Reasons say why the verdict is not a pass.
	Reasons []string `json:"reasons,omitempty"`
	// WaitingFor says what keeps the incident open, while the drill goes on.
	WaitingFor []string `json:"-"`

	Start       time.Time `json:"start"`
	Seconds     float64   `json:"seconds"`
	WallSeconds float64   `json:"wallSeconds"`
	Invocations int       `json:"invocations"`
	// BeganSeconds is when the incident began. DetectSeconds and RecoverSeconds count from then.
	// Each is nil when that never happened.
	BeganSeconds   *float64 `json:"beganSeconds"`
	DetectSeconds  *float64 `json:"detectSeconds"`
	RecoverSeconds *float64 `json:"recoverSeconds"`

	Ledger ledger.Ledger `json:"ledger"`
	// Reconciled is false for a running ledger, which takes an acknowledgement for a completion.
	Reconciled bool `json:"reconciled"`
	// Open are the items that are lost, pending, or well-formed and in quarantine. Malformed are the
	// malformed ones that are not open.
	Open            []ledger.Line     `json:"open,omitempty"`
	Malformed       []ledger.Line     `json:"malformed,omitempty"`
	Findings        []Finding         `json:"findings,omitempty"`
	CaptureFailures []CaptureFailure  `json:"captureFailures,omitempty"`
	Timeline        []TimelineEntry   `json:"timeline"`
	People          []Person          `json:"people,omitempty"`
	Alarms          []AlarmState      `json:"alarms,omitempty"`
	Faults          []ledger.FaultUse `json:"faults,omitempty"`
	Readings        []Reading         `json:"samples"`
	// Latest is the state of the stack now, which may be newer than the last reading.
	Latest Reading  `json:"-"`
	Notes  []string `json:"notes,omitempty"`
	// Secrets are values that must appear in nothing that is written.
	Secrets []string `json:"-"`
}

// Ending is how a drill came to its end.
type Ending string

// The endings.
const (
	// Closed means that the ledger balanced, and stayed so. A missed target can still fail the drill.
	Closed      Ending = "closed"
	Overdue     Ending = "overdue"
	Stopped     Ending = "stopped"
	Interrupted Ending = "interrupted"
	Broken      Ending = "error"
)

// Rollback says whether the stack was left without faults.
type Rollback string

// The results of a rollback.
const (
	RolledBack     Rollback = "done"
	RollbackFailed Rollback = "failed"
)

// TimelineEntry is one line of the timeline.
type TimelineEntry struct {
	Seconds float64 `json:"seconds"`
	Kind    Kind    `json:"kind"`
	Who     string  `json:"who,omitempty"`
	Text    string  `json:"text"`
	// Count is how many times it was done in a row.
	Count int `json:"count"`
	// Refused is the error that an action got.
	Refused string `json:"refused,omitempty"`
}

// Kind is the kind of an Entry.
type Kind string

// The kinds of entry.
const (
	Fault       Kind = "fault"
	Alarm       Kind = "alarm"
	Action      Kind = "action"
	Observation Kind = "seen"
	Closing     Kind = "closing"
)

// Person counts what one player, or the runbook, did.
type Person struct {
	Name    string `json:"name"`
	Actions int    `json:"actions"`
	Reads   int    `json:"reads"`
}

// Reading is the state of the stack at one moment. Sent and Invocations count from the reading before.
type Reading struct {
	Seconds     float64 `json:"seconds"`
	Sent        int     `json:"sent"`
	Invocations int     `json:"invocations"`
	// Backlog and DeadLetters count messages. Stranded counts the well-formed items in quarantine.
	Backlog           int     `json:"backlog"`
	BacklogAgeSeconds float64 `json:"backlogAgeSeconds"`
	DeadLetters       int     `json:"deadLetters"`
	Stranded          int     `json:"stranded"`
	Lost              int     `json:"lost"`
}

// Finding is one of reconciliation's.
type Finding struct {
	Kind ledger.Kind `json:"kind"`
	// Blocks is set when the finding alone keeps the incident open.
	Blocks   bool     `json:"blocks"`
	Function string   `json:"function,omitempty"`
	Items    []string `json:"items"`
	Summary  string   `json:"summary"`
	Fix      string   `json:"fix"`
}

// CaptureFailure is a DLQ or destination refusing a function's failed events, for one cause.
type CaptureFailure struct {
	Function     string   `json:"function"`
	Destination  string   `json:"destination"`
	Cause        string   `json:"cause"`
	FirstSeconds float64  `json:"firstSeconds"`
	LastSeconds  float64  `json:"lastSeconds"`
	Items        []string `json:"items"`
}

// AlarmState is an alarm of the template.
type AlarmState struct {
	// Alarm is its logical id, and Name what CloudWatch calls it.
	Alarm  string `json:"alarm"`
	Name   string `json:"name,omitempty"`
	Metric string `json:"metric"`
	// State is empty when Unknown says why the alarm cannot be evaluated.
	State        string   `json:"state,omitempty"`
	Unknown      string   `json:"unknown,omitempty"`
	FiredSeconds *float64 `json:"firedSeconds"`
}
