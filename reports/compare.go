package reports

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/aftermath/aftermath/ledger"
)

// Comparison is how a report differs from its baseline.
type Comparison struct {
	// Name is the baseline's file or git ref.
	Name string `json:"name,omitempty"`
	// Known are the ids of the findings that the baseline excuses.
	Known []string `json:"known,omitempty"`
	// New are the others. Their Text is set when the id is known but the finding has become worse.
	New []Remark `json:"new,omitempty"`
	// Fixed are the baseline's findings that are gone, and Unchecked those that this run could not
	// have shown.
	Fixed     []Absent `json:"fixed,omitempty"`
	Unchecked []Absent `json:"unchecked,omitempty"`
	// Regressions are the scenarios that no longer reach a verdict. They fail the gate.
	Regressions []Remark `json:"regressions,omitempty"`
	// Changes are differences in behaviour that break no guarantee.
	Changes []string `json:"changes,omitempty"`
}

// Remark is a sentence about the finding or the scenario that ID names.
type Remark struct {
	ID   string `json:"id"`
	Text string `json:"text,omitempty"`
}

// Absent is a finding of the baseline that a report does not have.
type Absent struct {
	ID       string `json:"id"`
	Scenario string `json:"scenario"`
	Summary  string `json:"summary"`
	// Function and Work say where it was found.
	Function string `json:"function,omitempty"`
	Work     string `json:"work,omitempty"`
}

// Compare records how the report differs from a baseline, and concludes it again. It then fails
// only on new findings, and on scenarios that no longer reach a verdict.
func (r *Report) Compare(baseline *Report) {
	r.Conclude()
	// A saved baseline has been redacted, so both sides must be.
	r.Baseline = r.public().changesSince(baseline.public())
	r.Conclude()
}

func (r *Report) changesSince(baseline *Report) *Comparison {
	c := &Comparison{}
	for _, f := range r.Findings {
		switch old := baseline.knows(f); {
		case old == nil:
			c.New = append(c.New, Remark{ID: f.ID})
		case isWarning(*old) && !isWarning(f):
			c.New = append(c.New, Remark{f.ID, "it was a warning in the baseline"})
		case f.Rarity < old.Rarity && isWarning(f) == isWarning(*old):
			c.New = append(c.New, Remark{f.ID, "it took a less ordinary fault to show it in the baseline"})
		default:
			c.Known = append(c.Known, f.ID)
		}
	}
	for _, old := range baseline.Findings {
		r.account(c, Absent{old.ID, old.Scenario, old.Summary, old.Function, old.Work})
	}
	if r.Backend != baseline.Backend {
		c.Changes = append(c.Changes, fmt.Sprintf("the baseline ran on the %s backend", baseline.Backend))
	}
	c.Changes = append(c.Changes, effectChanges(baseline.Effects, r.Effects)...)
	for _, old := range baseline.Scenarios {
		switch now := r.scenario(old.Name); {
		case !conclusive(old):
		case now == nil && r.Shard != "":
		case now == nil:
			c.Changes = append(c.Changes, old.Name+": ran in the baseline, and is not part of this run")
		case !conclusive(*now):
			c.Regressions = append(c.Regressions, Remark{old.Name, "ran in the baseline, and is now " + string(now.Verdict)})
		case r.Shard == baseline.Shard:
			c.Changes = append(c.Changes, scenarioChanges(old, *now)...)
		}
	}
	return c
}

func conclusive(s Scenario) bool { return s.Verdict == ledger.Pass || s.Verdict == ledger.Fail }

// knows returns the baseline's finding for the same effect, or nil.
func (r *Report) knows(f ledger.Finding) *ledger.Finding {
	if old := r.finding(f.ID); old != nil {
		return old
	}
	// An older release gave one finding for all that a run showed of one kind in one function. It knows the effects in
	// its differences, and what only follows from it, but none that its clean run did not have.
	if !slices.ContainsFunc(r.Effects, func(e Effect) bool {
		return e.Function == f.Function && e.Operation == f.Operation && e.Resource == f.Resource
	}) {
		return nil
	}
	for i, old := range r.Findings {
		covers := slices.ContainsFunc(old.Differences, func(d ledger.Difference) bool {
			sameRow := slices.ContainsFunc(f.Differences, func(now ledger.Difference) bool { return now.Key == d.Key })
			return d.Operation == "" && d.Resource == f.Resource && (d.Resource != old.Resource || sameRow)
		})
		if old.Work == "" && old.Kind == f.Kind && (covers && old.Function == f.Function || old.ID == f.Follows) {
			return &r.Findings[i]
		}
	}
	return nil
}

// account calls a finding of the baseline fixed only if its scenario ran in full, on its function and its work, and did not show it.
func (r *Report) account(c *Comparison, old Absent) {
	s := r.scenario(old.Scenario)
	ran := s != nil && conclusive(*s) && (s.Verdict == ledger.Pass || s.Reason == "")
	switch {
	case r.finding(old.ID) != nil:
	case ran && s.Name == lintScenario && (len(r.Scenarios) == 1 || r.reaches(old)),
		ran && r.Shard == "" && len(r.Doubts) == 0 && s.covers(old):
		c.Fixed = append(c.Fixed, old)
	default:
		c.Unchecked = append(c.Unchecked, old)
	}
}

// covers is true of a suite's spec, which has one app and no list.
func (s *Scenario) covers(f Absent) bool {
	return s.Name != lintScenario && len(s.Tested) == 0 || slices.ContainsFunc(s.Tested, func(t Tested) bool {
		return (f.Function == "" || t.Function == f.Function) && (f.Work == "" || t.Work == f.Work)
	})
}

// reaches is true when work got to a lint finding's function. A gate lints only the part of the template that it does get to.
func (r *Report) reaches(f Absent) bool {
	return slices.ContainsFunc(r.Scenarios, func(s Scenario) bool { return s.Verdict != ledger.Skipped && s.covers(f) })
}

func (r *Report) regression(s Scenario) string {
	// A shard skips a scenario of which no share falls to it. Merging settles whether all did.
	if r.Baseline == nil || r.Shard != "" && s.Verdict == ledger.Skipped {
		return ""
	}
	remark, _ := findRemark(r.Baseline.Regressions, s.Name)
	return remark.Text
}

func findRemark(all []Remark, id string) (Remark, bool) {
	if i := slices.IndexFunc(all, func(m Remark) bool { return m.ID == id }); i >= 0 {
		return all[i], true
	}
	return Remark{}, false
}

func effectChanges(before, after []Effect) []string {
	index := func(effects []Effect) map[string]Effect {
		byName := map[string]Effect{}
		for _, e := range effects {
			byName[e.Function+": "+e.Operation+" "+e.Resource] = e
		}
		return byName
	}
	old, now := index(before), index(after)
	var changes []string
	for _, name := range slices.Sorted(maps.Keys(now)) {
		was, known := old[name]
		if !known {
			changes = append(changes, name+" is a new effect")
			continue
		}
		if was.Count != now[name].Count {
			changes = append(changes, fmt.Sprintf("%s went from %d to %d for each item", name, was.Count, now[name].Count))
		}
		if was.Judged != now[name].Judged {
			changes = append(changes, fmt.Sprintf("%s was judged %q and is now judged %q", name, was.Judged, now[name].Judged))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(old)) {
		if _, kept := now[name]; !kept {
			changes = append(changes, name+" no longer happens")
		}
	}
	return changes
}

func scenarioChanges(old, now Scenario) []string {
	var changes []string
	if was, is := retrySets(old), retrySets(now); was != is {
		changes = append(changes, fmt.Sprintf("%s: retry sets went from %s to %s", now.Name, was, is))
	}
	if old.Invocations != now.Invocations {
		change := fmt.Sprintf("%s: invocations went from %d to %d", now.Name, old.Invocations, now.Invocations)
		if old.Runs != now.Runs {
			change += fmt.Sprintf(", and runs from %d to %d", old.Runs, now.Runs)
		}
		changes = append(changes, change)
	}
	return changes
}

func retrySets(s Scenario) string {
	if len(s.RetrySets) == 0 {
		return "none"
	}
	var sets []string
	for _, set := range s.RetrySets {
		sets = append(sets, "{"+strings.Join(slices.Sorted(slices.Values(set)), ", ")+"}")
	}
	return strings.Join(sets, " ")
}
