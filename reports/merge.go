package reports

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/aftermath/aftermath/ledger"
)

// Merge joins the reports of shards, or of a suite's parallel processes, into one concluded report.
// Of the findings with one id it keeps an error over a warning, and then the most ordinary. It is
// inconclusive when a shard is missing. The parts are left as they are.
func Merge(parts ...*Report) (*Report, error) {
	if len(parts) == 0 {
		return nil, errors.New("there are no reports to merge")
	}
	doubts, err := checkShards(parts)
	if err != nil {
		return nil, err
	}
	m := &Report{App: parts[0].App, Seed: parts[0].Seed, Doubts: doubts, Journals: map[string]*ledger.Journal{}}
	for _, p := range parts {
		// A process that was given no specs knows no backend.
		if m.Backend = cmp.Or(m.Backend, p.Backend); p.Backend != "" && p.Backend != m.Backend {
			return nil, fmt.Errorf("cannot merge reports from the %s and %s backends", m.Backend, p.Backend)
		}
		m.App, m.Dir = cmp.Or(m.App, p.App), cmp.Or(m.Dir, p.Dir)
		m.RepositoryDir = cmp.Or(m.RepositoryDir, p.RepositoryDir)
		m.Strict = m.Strict || p.Strict
		m.Stats.add(p.Stats)
		m.Effects = union(m.Effects, p.Effects)
		m.Limits = union(m.Limits, p.Limits)
		m.Notes = union(m.Notes, p.Notes)
		m.Doubts = union(m.Doubts, p.Doubts)
		m.Secrets = union(m.Secrets, p.Secrets)
		m.Acceptances = union(m.Acceptances, p.Acceptances)
		m.Subject = cmp.Or(m.Subject, p.Subject)
		for name, j := range p.Journals {
			m.Journals[name] = cmp.Or(m.Journals[name], j)
		}
		m.mergeFindings(p)
		m.mergeScenarios(p)
		m.mergeCoverage(p)
		m.mergeQuestions(p)
		m.mergeScope(p.Scope)
		m.mergeLines(p)
		m.mergeExcerpts(p)
	}
	if len(doubts) > 0 {
		m.mergeScope(&Scope{Omitted: []string{"Some shards were not merged."}})
	}
	m.mergeComparisons(parts)
	m.Conclude()
	return m, nil
}

// checkShards refuses shards of different searches, and returns a doubt if some are missing.
func checkShards(parts []*Report) ([]string, error) {
	if !slices.ContainsFunc(parts, func(p *Report) bool { return p.Shard != "" }) {
		return nil, nil
	}
	seen := map[int]bool{}
	total := 0
	for _, p := range parts {
		var index, of int
		_, err := fmt.Sscanf(p.Shard, "%d/%d", &index, &of)
		total = cmp.Or(total, of)
		switch {
		case p.Shard == "":
			return nil, errors.New("cannot merge shards with the report of a whole run")
		case err != nil || index < 1 || index > of:
			return nil, fmt.Errorf("the shard %q is not I/N with I from 1 to N", p.Shard)
		case of != total:
			return nil, fmt.Errorf("shards %s and %s split the search in different ways", parts[0].Shard, p.Shard)
		case p.Seed != parts[0].Seed:
			return nil, fmt.Errorf("shards %s and %s have the seeds %d and %d; give them all the same --seed",
				parts[0].Shard, p.Shard, parts[0].Seed, p.Seed)
		case p.App != parts[0].App:
			return nil, fmt.Errorf("shards %s and %s are of different apps, %q and %q", parts[0].Shard, p.Shard, parts[0].App, p.App)
		case !slices.EqualFunc(p.Scenarios, parts[0].Scenarios, func(a, b Scenario) bool { return a.Name == b.Name }):
			return nil, fmt.Errorf("shards %s and %s ran different scenarios; give them all the same --scenario", parts[0].Shard, p.Shard)
		case seen[index]:
			return nil, fmt.Errorf("shard %s was given twice", p.Shard)
		}
		seen[index] = true
	}
	if len(seen) == total {
		return nil, nil
	}
	var missing []string
	for index := 1; index <= total && len(missing) < maxNamed; index++ {
		if !seen[index] {
			missing = append(missing, strconv.Itoa(index))
		}
	}
	return []string{fmt.Sprintf("only %d of %d shards were merged; missing: %s", len(seen), total, strings.Join(missing, ", "))}, nil
}

func (s *Stats) add(other Stats) {
	s.Runs += other.Runs
	s.Invocations += other.Invocations
	s.SimulatedSeconds += other.SimulatedSeconds
	s.HandlerSeconds += other.HandlerSeconds
	// The parts ran side by side.
	s.WallSeconds = max(s.WallSeconds, other.WallSeconds)
}

func (r *Report) mergeFindings(p *Report) {
	for _, f := range p.Findings {
		switch kept := r.finding(f.ID); {
		case kept == nil:
			r.Findings = append(r.Findings, f)
		case byGravity(f, *kept) < 0:
			*kept = f
		default:
			continue
		}
		if j := p.Journals[f.Cause]; j != nil {
			r.Journals[f.Cause] = j
		}
	}
}

func (r *Report) mergeScenarios(p *Report) {
	for _, s := range p.Scenarios {
		// The finding that is kept may be told under another scenario.
		s.Findings = slices.Clone(s.Findings)
		for _, f := range p.shownBy(s) {
			s.Findings = union(s.Findings, []string{f.ID})
		}
		kept := r.scenario(s.Name)
		if kept == nil {
			r.Scenarios = append(r.Scenarios, Scenario{Name: s.Name})
			kept = &r.Scenarios[len(r.Scenarios)-1]
		}
		merged, other := *kept, s
		if kept.Verdict == "" || kept.Verdict.Worse(s.Verdict) != kept.Verdict {
			merged, other = s, *kept
			if j := p.Journals[s.Name]; j != nil {
				r.Journals[s.Name] = j
			}
		}
		// Why one part skipped a scenario is no doubt about the part that ran it.
		if other.Verdict != ledger.Skipped && !strings.Contains(merged.Reason, other.Reason) {
			merged.Reason = join("; ", merged.Reason, other.Reason)
		}
		merged.Findings = union(kept.Findings, s.Findings)
		merged.Tested = union(kept.Tested, s.Tested)
		merged.Runs += other.Runs
		merged.Invocations += other.Invocations
		*kept = merged
	}
}

func (r *Report) mergeCoverage(p *Report) {
	for _, c := range p.Coverage {
		i := slices.IndexFunc(r.Coverage, func(k Coverage) bool {
			return k.Function == c.Function && k.Operation == c.Operation && k.Resource == c.Resource &&
				k.Occurrence == c.Occurrence && k.Recovery == c.Recovery
		})
		if i < 0 {
			c.Faults = maps.Collect(maps.All(c.Faults))
			r.Coverage = append(r.Coverage, c)
			continue
		}
		for fault, verdict := range c.Faults {
			r.Coverage[i].Faults[fault] = r.Coverage[i].Faults[fault].Worse(verdict)
		}
	}
}

// mergeComparisons keeps a finding known only if it is known to every part that has it.
func (r *Report) mergeComparisons(parts []*Report) {
	if !slices.ContainsFunc(parts, func(p *Report) bool { return p.Baseline != nil }) {
		return
	}
	c := &Comparison{}
	var absent []Absent
	for _, p := range parts {
		own := cmp.Or(p.Baseline, &Comparison{})
		for _, f := range p.Findings {
			if _, listed := findRemark(c.New, f.ID); !listed && !slices.Contains(own.Known, f.ID) {
				remark, _ := findRemark(own.New, f.ID)
				c.New = append(c.New, Remark{f.ID, remark.Text})
			}
		}
		c.Name = cmp.Or(c.Name, own.Name)
		absent = union(absent, slices.Concat(own.Fixed, own.Unchecked))
		c.Regressions = union(c.Regressions, own.Regressions)
		c.Changes = union(c.Changes, own.Changes)
	}
	for _, f := range r.Findings {
		if _, isNew := findRemark(c.New, f.ID); !isNew {
			c.Known = append(c.Known, f.ID)
		}
	}
	for _, old := range absent {
		r.account(c, old)
	}
	// A scenario that one part skipped has not regressed if another took it to a verdict.
	c.Regressions = slices.DeleteFunc(c.Regressions, func(m Remark) bool {
		s := r.scenario(m.ID)
		return s == nil || s.Verdict == ledger.Pass || s.Verdict == ledger.Fail && s.Reason == ""
	})
	r.Baseline = c
}

// union appends the elements that all lacks.
func union[T comparable](all, more []T) []T {
	for _, element := range more {
		if !slices.Contains(all, element) {
			all = append(all, element)
		}
	}
	return all
}
