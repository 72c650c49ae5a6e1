// Package reports writes the result of a gate or a suite for terminals, CI systems and browsers.
// It reads results and nothing else.
package reports

import (
	"github.com/aftermath/aftermath/ledger"
	"github.com/aftermath/aftermath/stack"
)

// Schema is the version of report.json that this release writes.
const Schema = 1

// Report is the content of report.json.
type Report struct {
	Schema    int              `json:"schema"`
	Verdict   ledger.Verdict   `json:"verdict"`
	App       string           `json:"app,omitempty"`
	Backend   string           `json:"backend"`
	Seed      int64            `json:"seed"`
	Stats     Stats            `json:"stats"`
	Findings  []ledger.Finding `json:"findings"`
	Scenarios []Scenario       `json:"scenarios"`
	// Questions keep the report from passing until the config answers them.
	Questions []ledger.Question `json:"questions,omitempty"`
	// Excused lists each rule that let a difference pass.
	Excused []ledger.Excuse `json:"excused,omitempty"`
	// Scope is nil in the report of a suite, and of lint alone.
	Scope *Scope `json:"scope,omitempty"`
	// Excerpts quote the sites of the findings and questions.
	Excerpts []Excerpt `json:"excerpts,omitempty"`
	// Lines is set by `--cover`.
	Lines []FileLines `json:"lines,omitempty"`
	// RepositoryDir is the app's folder within its git repository, if it is in one.
	RepositoryDir string `json:"repositoryDir,omitempty"`
	// Dir is the app's folder as the command was given it, which a repro command needs too.
	Dir string `json:"dir,omitempty"`
	// Strict is set when warnings fail the gate.
	Strict bool `json:"strict,omitempty"`
	// Shard is "I/N" when the report covers one part of a search.
	Shard string `json:"shard,omitempty"`
	// Effects lists the writes of the clean run and how each was judged.
	Effects []Effect `json:"effects,omitempty"`
	// Coverage says which calls were faulted in which ways.
	Coverage []Coverage `json:"coverage,omitempty"`
	// Limits say what the verdict does not cover.
	Limits []string `json:"limits,omitempty"`
	// Notes are assumptions, and things that were seen and not judged.
	Notes []string `json:"notes,omitempty"`
	// Doubts belong to no one scenario. Any of them keeps the report from passing.
	Doubts []string `json:"doubts,omitempty"`
	// Acceptances are set by Accept, and Baseline by Compare.
	Acceptances []Acceptance `json:"acceptances,omitempty"`
	Baseline    *Comparison  `json:"baseline,omitempty"`

	// Secrets are values that must appear in nothing that is written.
	Secrets []string `json:"-"`
	// Journals are the runs worth drawing: by Finding.Cause, and by Scenario.Name for the run whose
	// ledger a scenario shows. One under any other name is kept and not drawn. They are saved beside
	// the report, not in it.
	Journals map[string]*ledger.Journal `json:"-"`
	// Subject is the app that was run. It is saved with the journals, so that they can be reconciled
	// again, but without its stubs and its functions' code and environment.
	Subject *stack.App `json:"-"`
}

// Stats is what a gate cost.
type Stats struct {
	Runs             int     `json:"runs"`
	Invocations      int     `json:"invocations"`
	SimulatedSeconds float64 `json:"simulatedSeconds"`
	WallSeconds      float64 `json:"wallSeconds"`
	HandlerSeconds   float64 `json:"handlerSeconds"`
}

// Scenario is the result of one named scenario, or of one spec in a suite.
type Scenario struct {
	Name    string         `json:"name"`
	Verdict ledger.Verdict `json:"verdict"`
	// Reason says why it was skipped or inconclusive. A failed scenario keeps any doubts here too.
	Reason string `json:"reason"`
	// Ledger is that of its worst run, or of its first when all agree.
	Ledger *ledger.Ledger `json:"ledger,omitempty"`
	// Work says whose items the ledger counts, where the app has several kinds of work.
	Work string `json:"work,omitempty"`
	// Findings are the ids of all that it showed, whichever scenario they are told under.
	Findings    []string `json:"findings,omitempty"`
	Runs        int      `json:"runs,omitempty"`
	Invocations int      `json:"invocations,omitempty"`
	// Tested lists the functions that it ran, with each entry of the work.
	Tested []Tested `json:"tested,omitempty"`
	// RetrySets are the items that each failed batch of its first run returned.
	RetrySets [][]string `json:"retrySets,omitempty"`
}

// Tested is a function that got the work that a Finding.Work names.
type Tested struct {
	Function string `json:"function"`
	Work     string `json:"work"`
}

// Effect is one kind of write in the clean run.
type Effect struct {
	Function  string `json:"function"`
	Operation string `json:"operation"`
	Resource  string `json:"resource"`
	// Judged says how, in a few words: "by final value", "ignored".
	Judged string `json:"judged"`
	// Count is how many landed for one item.
	Count int `json:"count"`
}

// Coverage is one call that a handler makes, with the faults that were tried on it.
type Coverage struct {
	Function   string `json:"function"`
	Operation  string `json:"operation"`
	Resource   string `json:"resource"`
	Occurrence int    `json:"occurrence"`
	// Recovery marks a call that is made only after a fault.
	Recovery bool `json:"recovery,omitempty"`
	// Faults gives a verdict for each fault that applies, by its name. Skipped means not reached.
	Faults map[string]ledger.Verdict `json:"faults"`
}
