package drill

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"time"

	"github.com/aftermath/aftermath/internal/drill/incident"
	"github.com/aftermath/aftermath/ledger"
)

// hurry is how long an interrupted game waits for reconciliation, before it reports its running ledger.
const hurry = 10 * time.Second

// Interrupt is Stop for a process that is about to exit, and cannot wait long for the judge.
func (g *Game) Interrupt(ctx context.Context, why string) {
	g.hurried = true
	g.Stop(ctx, why)
}

// Stop ends the game and rolls its faults back. It cannot pass, and fails only for damage that is already done.
func (g *Game) Stop(ctx context.Context, why string) {
	if !g.Over() {
		g.end(ctx, incident.Interrupted, why)
	}
}

func (g *Game) abortOn(ctx context.Context, err error) {
	if err != nil && !g.Over() {
		g.end(ctx, incident.Broken, err.Error())
	}
}

// end is the one way out of a game, so that every ending rolls back and reports.
func (g *Game) end(ctx context.Context, ending incident.Ending, why string) {
	var result *ledger.Result
	var unjudged error
	if ending == incident.Broken {
		_ = g.look(ctx) // A broken run may not answer, and then the last reading stands.
	} else {
		unjudged = errors.Join(g.run.Checkpoint(ctx), g.look(ctx))
	}
	var failures []string
	if ending == incident.Overdue {
		off, err := g.notServing(ctx)
		failures, unjudged = off, errors.Join(unjudged, err)
	}
	g.log(incident.TimelineEntry{Kind: incident.Closing, Text: why})
	rollback := g.rollBack(ctx)
	if ending != incident.Broken && unjudged == nil {
		result, unjudged = g.judge()
	}

	r := g.report(result)
	r.Ending, r.Rollback = ending, incident.RolledBack
	var doubts []string
	if unjudged != nil {
		doubts = append(doubts, "the ledger could not be reconciled: "+unjudged.Error())
	}
	switch lost := g.openLines(r.Ledger, ledger.Lost); {
	case result == nil && lost != nil:
		doubts = append(doubts, "by the running ledger, "+describeOpen(ledger.Lost, lost))
	case result == nil:
	case ending == incident.Interrupted:
		// Work that is only unfinished might yet have been recovered.
		failures, doubts = g.damageIn(*result), g.unfinishedIn(*result)
	default:
		failures, doubts = append(g.objectionsTo(*result), failures...), doubtsOf(*result)
	}
	switch ending {
	case incident.Closed:
		failed, doubted := g.review(r)
		failures, doubts = append(failures, failed...), append(doubts, doubted...)
	case incident.Overdue:
		failures = append(failures, g.untaken()...)
	}
	failures = append(failures, g.refusals...)
	if rollback != nil {
		r.Rollback, failures = incident.RollbackFailed, append(failures, "the rollback failed: "+rollback.Error())
	}

	switch {
	case len(failures) > 0 || ending == incident.Overdue || ending == incident.Stopped:
		r.Verdict = ledger.Fail
	case len(doubts) > 0 || ending != incident.Closed:
		r.Verdict = ledger.Inconclusive
	default:
		r.Verdict = ledger.Pass
	}
	r.Reasons, r.WaitingFor = append(failures, doubts...), nil
	if ending != incident.Closed {
		r.Reasons = slices.Insert(r.Reasons, 0, why)
	}
	g.final = r
}

// doubtsOf lists what keeps a result from a pass, short of a finding.
func doubtsOf(result ledger.Result) []string {
	doubts := slices.Clone(result.Doubts)
	for _, q := range result.Questions {
		doubts = append(doubts, q.Summary)
	}
	return doubts
}

// rollBack ends the faults and restores reserved concurrency, and then asks the backend whether it did.
func (g *Game) rollBack(ctx context.Context) error {
	var changed []int
	for i, f := range g.stack.Functions {
		if !reflect.DeepEqual(g.run.Reserved(f.ID), f.ReservedConcurrency) {
			changed = append(changed, i)
		}
	}
	needed := len(changed)+len(g.run.InForce()) > 0
	err := g.run.Heal(ctx)
	for _, i := range changed {
		if err != nil {
			break
		}
		f := g.stack.Functions[i]
		var reserved *int
		if reserved, err = g.reservation(ctx, f); err == nil && !reflect.DeepEqual(reserved, f.ReservedConcurrency) {
			err = fmt.Errorf("%s does not have the reserved concurrency of the template", f.ID)
		}
	}
	if err != nil {
		g.log(incident.TimelineEntry{Kind: incident.Closing, Text: "the rollback failed", Refused: err.Error()})
	} else if needed {
		g.log(incident.TimelineEntry{Kind: incident.Closing, Text: "the faults and reserved concurrency were rolled back"})
	}
	return err
}

func (g *Game) judge() (*ledger.Result, error) {
	journal := g.run.Journal()
	if len(journal.Items) == 0 {
		return nil, nil
	}
	var result ledger.Result
	done := make(chan error, 1)
	go func() {
		var err error
		result, err = g.subject.Judge(journal)
		done <- err
	}()
	var late <-chan time.Time
	if g.hurried {
		late = time.After(hurry)
	}
	select {
	case err := <-done:
		if err != nil {
			return nil, err
		}
		return new(g.asPlayed(result)), nil
	case <-late:
		return nil, fmt.Errorf("it took more than %s", hurry)
	}
}

// review holds a closed incident against the drill's targets, and asks whether the drill tested anything.
func (g *Game) review(r *incident.Report) (failures, doubts []string) {
	c, recovered := g.drill.Close, g.recovered()
	if g.began != nil {
		r.RecoverSeconds = new(recovered.Seconds())
	}
	if c.RecoverWithin > 0 && recovered > c.RecoverWithin {
		failures = append(failures, fmt.Sprintf("recovery took %s, over the target of %s", span(recovered), span(c.RecoverWithin)))
	}
	switch took, detected := g.detected(); {
	case c.DetectWithin == 0 || detected && took <= c.DetectWithin:
	case len(g.alarms) < len(g.stack.Alarms):
		doubts = append(doubts, "no alarm is known to have fired within "+span(c.DetectWithin)+", but some could not be evaluated")
	case detected:
		failures = append(failures, fmt.Sprintf("the first alarm took %s, over the target of %s", span(took), span(c.DetectWithin)))
	default:
		failures = append(failures, "no alarm fired, and the target was "+span(c.DetectWithin))
	}
	for _, use := range r.Faults {
		if use.Fired == 0 {
			doubts = append(doubts, "a fault never fired: "+use.Description)
		}
	}
	doubts = append(doubts, g.subject.Doubts()...)
	for resource := range g.drill.StopWhen.Pressure {
		if g.run.CallsTo(resource, time.Time{}) == 0 {
			doubts = append(doubts, "no handler called "+resource+", so its limit on pressure watched nothing")
		}
	}
	slices.Sort(doubts)
	return failures, append(doubts, g.untaken()...)
}

func (g *Game) untaken() []string {
	if len(g.steps) == 0 {
		return nil
	}
	_, a := g.steps[0].action()
	reason := fmt.Sprintf("the steps from \"%s\" on were never taken", a)
	if g.nextStep() == never {
		reason += ", as " + g.steps[0].OnAlarm + " never fired"
	}
	return []string{reason}
}
