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

// execute has clean runs made before the run starts or after it ends, since they would wait for its processes.
func (st *stage) execute(s schedule) *trial {
	t := &trial{schedule: s}
	if _, t.err = st.subject.Reference(appendNew(nil, slices.Concat(st.waves(s.Items)...)...)); t.err != nil {
		return t
	}
	run, err := st.subject.Start(st.ctx, s.Settings)
	if err != nil {
		t.err = err
		return t
	}
	worst, err := st.settle(run, s)
	journal := run.Journal()
	if t.err = errors.Join(err, run.Close(), st.ctx.Err()); t.err != nil {
		return t
	}
	if t.Result, t.err = st.subject.Judge(journal, st.Invariants...); t.err != nil {
		return t
	}
	t.journal, t.sites, t.turns = journal, run.Sites(), run.Turns()
	if t.Verdict() == ledger.Pass {
		t.Doubts = unfinished(t.Ledger)
	}
	t.Ledger = reconcile.AsOf(t.Ledger, worst.held, worst.parked)
	return t
}

// backlog is the work that is still in the stack, and the items that handlers have parked.
type backlog struct {
	held   ledger.Inventory
	parked []reconcile.Parking
}

// settle lets the faults do their worst, and returns what they left. It then heals and redrives.
func (st *stage) settle(run *engine.Run, s schedule) (worst backlog, err error) {
	if err := st.afflict(run, s); err != nil {
		return worst, err
	}
	inventories := run.Journal().Inventories
	worst.held = inventories[len(inventories)-1]
	worst.parked, err = run.Parked()
	if err == nil && len(worst.held.Copies)+len(worst.parked) > 0 {
		err = st.recover(run)
	}
	return worst, err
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
