package ledger

import "encoding/json"

// Verdict is the answer for a run, a scenario or a whole gate.
type Verdict string

// The verdicts. Fail outranks Inconclusive, which outranks Pass. Skipped is for scenarios only.
const (
	Skipped      Verdict = "skipped"
	Pass         Verdict = "pass"
	Inconclusive Verdict = "inconclusive"
	Fail         Verdict = "fail"
)

var verdictRank = map[Verdict]int{Skipped: 1, Pass: 2, Inconclusive: 3, Fail: 4}

// Worse returns the verdict that outranks the other.
func (v Verdict) Worse(other Verdict) Verdict {
	if verdictRank[other] > verdictRank[v] {
		return other
	}
	return v
}

// Result is what reconciling one journal gives.
type Result struct {
	Ledger   Ledger    `json:"ledger"`
	Findings []Finding `json:"findings,omitempty"`
	// Doubts say why the run cannot be called a pass, though it may have no finding.
	Doubts []string `json:"doubts,omitempty"`
	// Questions are differences that only the app's owner can settle. They keep the run from passing too.
	Questions []Question `json:"questions,omitempty"`
	// Excused lists the rules that let a difference pass.
	Excused []Excuse `json:"excused,omitempty"`
	// Notes are things that were seen and not judged.
	Notes []string `json:"notes,omitempty"`
	// CompletionOrder lists the completed items by when their effects had all landed.
	CompletionOrder []string `json:"completionOrder,omitempty"`
}

// Verdict fails on an error finding, and is inconclusive on a doubt or a question.
func (r Result) Verdict() Verdict {
	for _, f := range r.Findings {
		if f.Severity == Error {
			return Fail
		}
	}
	if len(r.Doubts)+len(r.Questions) > 0 {
		return Inconclusive
	}
	return Pass
}

// Question is something that only the app's owner can tell.
type Question struct {
	Summary   string `json:"summary"`
	Function  string `json:"function,omitempty"`
	Operation string `json:"operation,omitempty"`
	Resource  string `json:"resource,omitempty"`
	Sites     []Site `json:"sites,omitempty"`
	// Suggestion is the config that answers it.
	Suggestion *Suggestion `json:"suggestion,omitempty"`
	// Repro is the token of a run that raises it.
	Repro string `json:"repro,omitempty"`
}

// Suggestion is a fragment of aftermath.yaml, and the case in which it is the right answer.
type Suggestion struct {
	Why    string          `json:"why"`
	Config json.RawMessage `json:"config"`
}

// Excuse says that a named rule let the differences in one effect pass.
type Excuse struct {
	Rule      string `json:"rule"`
	Function  string `json:"function"`
	Operation string `json:"operation"`
	Resource  string `json:"resource"`
	// Runs counts the runs in which it did.
	Runs int `json:"runs"`
}

// Fate is what became of an item.
type Fate string

// The fates of an item.
const (
	Completed   Fate = "completed"
	Quarantined Fate = "quarantined"
	Pending     Fate = "pending"
	Filtered    Fate = "filtered"
	Lost        Fate = "lost"
)

// Ledger accounts for every item: Expected is the sum of the five fates.
type Ledger struct {
	Expected    int `json:"expected"`
	Completed   int `json:"completed"`
	Quarantined int `json:"quarantined"`
	Pending     int `json:"pending"`
	Filtered    int `json:"filtered"`
	Lost        int `json:"lost"`
	// Repeated counts the items that were delivered to one consumer more than once.
	Repeated int `json:"repeated"`
	// Amounts is nil when the items have none.
	Amounts *Amounts `json:"amounts,omitempty"`
	Items   []Line   `json:"items,omitempty"`
}

// Amounts are exact decimal sums of the items' amounts.
type Amounts struct {
	Expected    string `json:"expected"`
	Completed   string `json:"completed"`
	Quarantined string `json:"quarantined"`
	Pending     string `json:"pending"`
	Filtered    string `json:"filtered"`
	Lost        string `json:"lost"`
	Repeated    string `json:"repeated"`
}

// Line is one item in the ledger.
type Line struct {
	ID       string `json:"id"`
	Fate     Fate   `json:"fate"`
	Amount   string `json:"amount,omitempty"`
	Attempts int    `json:"attempts"`
	Repeated bool   `json:"repeated,omitempty"`
	// Place is where a quarantined or pending item lies.
	Place string `json:"place,omitempty"`
}

// Kind names the guarantee that a finding shows broken.
type Kind string

// The kinds of finding.
const (
	KindLost       Kind = "lost"
	KindDuplicate  Kind = "duplicate"
	KindRepeat     Kind = "repeat"
	KindOrder      Kind = "order"
	KindDiverged   Kind = "diverged"
	KindRetrySet   Kind = "retry-set"
	KindCollateral Kind = "collateral"
	KindSnowball   Kind = "snowball"
	KindCapture    Kind = "capture"
	KindConfig     Kind = "config"
	KindInvariant  Kind = "invariant"
)

// Severity says whether a finding fails the gate.
type Severity string

// The severities.
const (
	Error   Severity = "error"
	Warning Severity = "warning"
)

// Finding is a broken guarantee.
type Finding struct {
	// ID is stable across runs and seeds: see Identify.
	ID       string   `json:"id"`
	Kind     Kind     `json:"kind"`
	Severity Severity `json:"severity"`
	// Rule is the lint rule of a config finding, or the unspecified AWS rule that another rests on.
	Rule     string   `json:"rule"`
	Function string   `json:"function"`
	Scenario string   `json:"scenario"`
	Items    []string `json:"items"`
	Summary  string   `json:"summary"`
	Fix      string   `json:"fix"`
	// Repro is the token for `aftermath repro`.
	Repro string `json:"repro"`

	// Operation and Resource name the effect that differs, or the resource that a lint rule is about.
	Operation string `json:"operation,omitempty"`
	Resource  string `json:"resource,omitempty"`
	File      string `json:"file,omitempty"`
	Line      int    `json:"line,omitempty"`
	// Sites are those of the call that matters, and FaultSites those of the call that a fault hit.
	Sites      []Site `json:"sites,omitempty"`
	FaultSites []Site `json:"faultSites,omitempty"`
	// Suggestion is the config that says "intended", where intent decides.
	Suggestion *Suggestion `json:"suggestion,omitempty"`
	// Faults describe the smallest schedule that shows it.
	Faults []string `json:"faults,omitempty"`
	// Rarity ranks that schedule: 0 needs no fault, and a higher one is less ordinary.
	Rarity int `json:"rarity"`
	// Work names the entry of the config's work on which it was seen.
	Work string `json:"work,omitempty"`
	// Follows is the id of the finding that this one is only a consequence of.
	Follows string `json:"follows,omitempty"`
	// Cause is shared by the findings that one fix removes, which reports tell as one story.
	Cause       string       `json:"cause,omitempty"`
	Story       []Beat       `json:"story,omitempty"`
	Differences []Difference `json:"differences,omitempty"`
	// Flaky is set when the same schedule did not show it again.
	Flaky bool `json:"flaky,omitempty"`
}

// Beat is one line in the story of a finding.
type Beat struct {
	// Seconds is simulated time since the start of the run.
	Seconds float64 `json:"seconds"`
	Item    string  `json:"item,omitempty"`
	Text    string  `json:"text"`
	// Fault marks a beat that the harness caused.
	Fault bool `json:"fault,omitempty"`
	// Culprit marks a call that the finding points at.
	Culprit bool `json:"culprit,omitempty"`
	// Logs are the handler's own lines, on the beat that ends an invocation.
	Logs []string `json:"logs,omitempty"`
}

// Difference is an effect after a clean run beside the same effect after the faulty one.
// A side is empty when the effect is absent there.
type Difference struct {
	// Operation is missing in older reports, where one finding could cover several effects.
	Operation string `json:"operation,omitempty"`
	Resource  string `json:"resource"`
	Key       string `json:"key,omitempty"`
	Clean     string `json:"clean"`
	Faulty    string `json:"faulty"`
}
