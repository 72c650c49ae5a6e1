package reconcile

import (
	"fmt"
	"slices"
	"strings"

	"github.com/aftermath/aftermath/ledger"
)

// cleanCheck tests one assumption that every comparison rests on, in the run of the studied items.
type cleanCheck func(*history) ([]breach, error)

// cleanChecks are in stages. The first with a finding ends them, since the later ones would only echo it.
var cleanChecks = [][]cleanCheck{
	{checkLateWrites},
	{checkTimeKeys, checkSentTwice, checkCarriedOver},
	{checkSkippedEffects, checkSharedTokens, checkDeclinedSteps},
	{checkCleanTotals},
}

func (r *Reference) checkCleanRuns() (ledger.Result, error) {
	var result ledger.Result
	if len(r.items) == 0 {
		return result, nil
	}
	for _, j := range r.cleanRuns() {
		if doubt := r.failureIn(j); doubt != "" {
			h := r.historyOf(j)
			if result.Findings, _ = h.report(checkOwnTrigger(h)); result.Findings != nil {
				return result, nil
			}
			return ledger.Result{Doubts: []string{doubt}}, nil
		}
	}
	h := r.historyOf(r.together)
	for _, stage := range cleanChecks {
		var breaches []breach
		for _, check := range stage {
			found, err := check(h)
			if err != nil {
				return result, err
			}
			breaches = append(breaches, found...)
		}
		if result.Findings, _ = h.report(breaches); result.Findings != nil {
			break
		}
	}
	if doubt := r.doubtEffects(); doubt != "" && result.Findings == nil {
		result.Doubts = []string{doubt}
	}
	questions := checkAddresses(h)
	if result.Findings == nil {
		keyed, err := checkEqualAmounts(h)
		if err != nil {
			return result, err
		}
		questions = slices.Concat(questions, checkSharedGuards(h), keyed)
	}
	_, result.Questions = h.report(questions)
	result.Notes = r.cleanNotes()
	return result, nil
}

// cleanRuns lists each item's own run, and then the run of all.
func (r *Reference) cleanRuns() (runs []*ledger.Journal) {
	for _, item := range r.items {
		runs = append(runs, r.alone[item.ID])
	}
	return append(runs, r.whole)
}

// judged returns the facts of a journal that are effects.
func (m *Model) judged(j *ledger.Journal) []*fact {
	return filter(m.project(j).facts, func(one *fact) bool {
		return m.isEffect(one.last()) && !slices.Contains(m.app.Quarantine, one.resource())
	})
}

func (r *Reference) doubtEffects() string {
	// A workflow may end by deleting all that it made.
	if j := r.alone[r.items[0].ID]; r.judged(r.together) == nil && r.judged(j) == nil {
		if len(j.Invocations) == 0 {
			return fmt.Sprintf("work sent to %s reaches no function: check `to`, and that the `sample` matches the rules and filters", r.items[0].To)
		}
		last := len(j.Invocations) - 1
		return "the clean run has no effect to judge: the handler changes nothing that the tap sees." +
			r.hints(j, last) + quoteLogs(j.Invocations[last])
	}
	differences := unexcused(r.compare(r.project(r.together), r.project(r.twin)))
	if differences == nil {
		return ""
	}
	d := r.evidence(differences[0])
	return fmt.Sprintf("the handler does not repeat itself: two clean runs leave %s %s different, even with noise masked (%s). "+
		"If it decides by chance, turn that off under `functions.NAME.env`. If that write does not matter, give it `expect: ignore` under `effects`",
		d.Resource, d.Key, contrastOf(d.Clean, d.Faulty))
}

func (r *Reference) cleanNotes() []string {
	var notes []string
	for e := range entries(r.together) {
		if e.call.Canned && e.Class != ledger.Telemetry {
			notes = appendNew(notes, madeUpAnswer(e))
		}
	}
	notes = append(notes, r.idleConsumers(r.together)...)
	if r.items[0].Version != "" && len(r.items) > 1 && !r.overwritesAnyField() {
		notes = append(notes, "No row that a group shares holds the version, work id or amount, "+
			"so an older version overwriting a newer one would not show.")
	}
	if isSkewed(r.together) {
		notes = append(notes, skewNote)
	}
	return notes
}

// idleConsumers names the functions that got the work and changed nothing. Beside one that did,
// they would seem to have passed.
func (m *Model) idleConsumers(j *ledger.Journal) []string {
	busy := m.Changers(j)
	var notes []string
	for i, inv := range j.Invocations {
		if !busy[inv.Function] {
			busy[inv.Function] = true
			hints := strings.ReplaceAll(m.hints(j, i), "\n", " ")
			notes = append(notes, inv.Function+" changes nothing in the clean run, so none of its effects is judged."+hints)
		}
	}
	return notes
}
