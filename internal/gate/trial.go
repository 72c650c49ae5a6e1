package gate

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/aftermath/aftermath/internal/backend"
	"github.com/aftermath/aftermath/internal/engine"
	"github.com/aftermath/aftermath/internal/reconcile"
	"github.com/aftermath/aftermath/ledger"
)

// archiveWait is how long AWS advises waiting for events to reach an archive.
const archiveWait = 10 * time.Minute

// trial is a schedule that has been run and judged.
type trial struct {
	schedule schedule
	ledger.Result
	journal *ledger.Journal
	sites   []engine.Site
	turns   []engine.Turn
	// err is why the run could not be finished.
	err error
}

// unsupported returns why the backend could not form the run, if that is what stopped it.
func (t *trial) unsupported() string {
	if gap, ok := errors.AsType[*backend.UnsupportedError](t.err); ok {
		return gap.Reason
	}
	return ""
}

func (t *trial) verdict() ledger.Verdict {
	switch {
	case t.unsupported() != "":
		return ledger.Skipped
	case t.err != nil:
		return ledger.Inconclusive
	}
	return t.Verdict()
}

// unfired describes the faults that never struck.
func (t *trial) unfired() []string {
	if t.err != nil {
		return nil
	}
	var all []string
	for _, use := range t.journal.Faults {
		if use.Fired == 0 {
			all = append(all, use.Description)
		}
	}
	if t.schedule.Replay != "" && !slices.ContainsFunc(t.journal.Events, func(e ledger.Event) bool { return e.Kind == ledger.Replayed }) {
		all = append(all, "the replay of "+t.schedule.Replay)
	}
	return all
}

func (t *trial) shows(f ledger.Finding) bool {
	return slices.ContainsFunc(t.Findings, func(own ledger.Finding) bool { return own.ID == f.ID && own.Severity == f.Severity })
}

// unsound is the trial of a target whose clean runs fail their own check.
func (t *target) unsound(s schedule) *trial {
	one := &trial{schedule: s, journal: t.reference.Journal()}
	one.Result, one.err = t.reference.Reconcile(one.journal)
	return one
}

// try runs a schedule. What shows only under the other reading of an unspecified rule may never
// happen on AWS, so it is a warning that names the rule.
func (st *stage) try(s schedule) *trial {
	t := st.execute(s)
	rules := s.Settings.Choices.Alternatives
	if len(rules) == 0 || t.err != nil || len(t.Findings)+len(t.Doubts)+len(t.Questions) == 0 {
		return t
	}
	s.Settings.Choices.Alternatives = nil
	usual := st.execute(s)
	if usual.verdict() != ledger.Pass {
		return usual
	}
	t.Doubts, t.Questions = nil, nil
	for i, f := range t.Findings {
		if !usual.shows(f) {
			t.Findings[i] = restingOn(f, rules)
		}
	}
	return t
}

func restingOn(f ledger.Finding, rules []string) ledger.Finding {
	f.Severity, f.Rule = ledger.Warning, strings.Join(rules, ", ")
	f.Summary += fmt.Sprintf(". This rests on one reading of %s, which AWS leaves unspecified", f.Rule)
	return f.Identify()
}

func (st *stage) execute(s schedule) *trial {
	t := &trial{schedule: s}
	run, err := st.subject.Start(st.ctx, s.Settings)
	if err == nil {
		err = errors.Join(st.settle(run, t), run.Close())
	}
	t.err = err
	return t
}

// settle lets the faults do their worst and notes the ledger. It then heals, redrives and judges the end.
func (st *stage) settle(run *engine.Run, t *trial) error {
	if err := st.afflict(run, t.schedule); err != nil {
		return err
	}
	inventories := run.Journal().Inventories
	worst := inventories[len(inventories)-1]
	parked, err := run.Parked()
	if err == nil && len(worst.Copies)+len(parked) > 0 {
		err = st.recover(run)
	}
	if err != nil {
		return err
	}
	if t.Result, err = run.Judge(st.ctx, st.Invariants...); err != nil {
		return err
	}
	t.journal, t.sites, t.turns = run.Journal(), run.Sites(), run.Turns()
	if t.Verdict() == ledger.Pass {
		t.Doubts = unfinished(t.Ledger)
	}
	t.Ledger = reconcile.AsOf(t.Ledger, worst, parked)
	return nil
}

func (st *stage) afflict(run *engine.Run, s schedule) error {
	if err := run.Inject(st.ctx, s.Faults...); err != nil {
		return err
	}
	if err := st.send(run, s); err != nil {
		return err
	}
	if err := run.Drain(st.ctx); err != nil || s.Replay == "" {
		return err
	}
	if err := run.Advance(st.ctx, min(archiveWait, st.subject.App().Horizon()*2/3)); err != nil {
		return err
	}
	if err := run.Replay(st.ctx, backend.Replay{Archive: s.Replay, Reverse: s.ReplayBackwards}); err != nil {
		return err
	}
	return run.Drain(st.ctx)
}

func (st *stage) send(run *engine.Run, s schedule) error {
	for i, wave := range st.waves(s.Items) {
		if i > 0 {
			if err := run.RunUntil(st.ctx, run.Now().Add(st.flow.pause)); err != nil {
				return err
			}
		}
		if len(wave) == 0 {
			continue
		}
		if err := run.Send(st.ctx, wave...); err != nil {
			return err
		}
	}
	return nil
}

// recover drains before the redrive too, so that work which was only waiting goes first, as it would.
func (st *stage) recover(run *engine.Run) error {
	if err := run.Heal(st.ctx); err != nil {
		return err
	}
	if err := run.Drain(st.ctx); err != nil {
		return err
	}
	if moved, err := run.Redrive(st.ctx); err != nil || moved == 0 {
		return err
	}
	return run.Drain(st.ctx)
}

// unfinished keeps work that never reached an end from passing.
func unfinished(final ledger.Ledger) []string {
	for _, line := range final.Items {
		if line.Fate == ledger.Pending {
			return []string{fmt.Sprintf("%s still waits in %s after healing, and nothing will deliver it", line.ID, line.Place)}
		}
	}
	return nil
}
