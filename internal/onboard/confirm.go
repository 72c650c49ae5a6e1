package onboard

import (
	"context"
	"slices"

	"github.com/aftermath/aftermath/internal/config"
	"github.com/aftermath/aftermath/internal/gate"
	"github.com/aftermath/aftermath/ledger"
	"github.com/aftermath/aftermath/reports"
)

// confirm has the gate make the clean runs of a plan's last entry, and follows its suggestions. The obstacle says
// why they still give no verdict, in the gate's own words. Without one, ready are the functions that the verdict would be about.
func (a *app) confirm(ctx context.Context, t trial) (p plan, ready []string, obstacle string) {
	p = t.plan
	const rounds = 4
	for range rounds {
		a.progress("clean runs of " + p.last().to)
		report, err := a.runClean(ctx, p.only(p.last()))
		if err != nil {
			return p, nil, err.Error()
		}
		ready = slices.DeleteFunc(slices.Clone(t.invoked), func(function string) bool {
			return slices.Contains(report.Scope.Untested, reports.Untested{Function: function, Reason: gate.ChangesNothing})
		})
		clean := report.Scenarios[slices.IndexFunc(report.Scenarios, func(s reports.Scenario) bool { return s.Name == "clean" })]
		if obstacle = ""; clean.Verdict == ledger.Pass {
			break
		} else if clean.Verdict != ledger.Fail {
			obstacle = clean.Reason
			for _, q := range report.Questions {
				obstacle += "\n" + q.Summary
			}
		}
		next, changed := p.following(report)
		if e := p.last(); !changed && obstacle != "" && e.paths.Amount+e.paths.Version != "" {
			// Items differ in these, and the handler may check them against other fields.
			e.paths.Amount, e.paths.Version = "", ""
			next, changed = p.withLast(e), true
		}
		if _, err := config.Parse(a.dir, []byte(a.write(next, nil))); !changed || err != nil {
			break
		}
		p = next
	}
	return p, ready, obstacle
}

func (a *app) runClean(ctx context.Context, p plan) (*reports.Report, error) {
	loaded, err := config.Parse(a.dir, []byte(a.write(p, nil)))
	if err != nil {
		return nil, err
	}
	return gate.Run(ctx, a.engine, loaded, gate.Options{Scenarios: []string{"clean"}})
}

// following applies the suggestions that give facts about the sample. One that says what is intended, such as an
// effect that may repeat, is for the app's owner alone.
func (p plan) following(report *reports.Report) (_ plan, changed bool) {
	var suggestions []*ledger.Suggestion
	for _, f := range report.Findings {
		suggestions = append(suggestions, f.Suggestion)
	}
	for _, q := range report.Questions {
		suggestions = append(suggestions, q.Suggestion)
	}
	e := p.last()
	for _, s := range suggestions {
		if s == nil {
			continue
		}
		for _, path := range parse(string(s.Config)).Get("work", "0", "unique").Elements() {
			if !slices.Contains(e.paths.Unique, path.Text) {
				e.paths.Unique, changed = extended(e.paths.Unique, path.Text), true
			}
		}
	}
	return p.withLast(e), changed
}
