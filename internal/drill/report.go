package drill

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/aftermath/aftermath/internal/drill/incident"
	"github.com/aftermath/aftermath/internal/signals"
	"github.com/aftermath/aftermath/ledger"
)

// foldWithin is how soon after the first a repeat must come to be told with it.
const foldWithin = 5 * time.Minute

// chronicle is what happened, and who did it.
type chronicle struct {
	timeline []incident.TimelineEntry
	reads    map[string]int
}

// log enters something in the timeline, and an action in the journal too. It returns the entry's index.
func (g *Game) log(e incident.TimelineEntry) int { return g.logAt(g.run.Now(), e) }

func (g *Game) logAt(at time.Time, e incident.TimelineEntry) int {
	if e.Kind == incident.Action {
		g.run.Note(e.Who + ": " + e.Text)
	}
	e.Seconds, e.Count = at.Sub(g.start).Seconds(), 1
	g.timeline = append(g.timeline, e)
	return len(g.timeline) - 1
}

// folded tells once what one person did several times with nothing else in between.
func folded(timeline []incident.TimelineEntry) (entries []incident.TimelineEntry) {
	bySeconds := func(a, b incident.TimelineEntry) int { return cmp.Compare(a.Seconds, b.Seconds) }
	for _, e := range slices.SortedStableFunc(slices.Values(timeline), bySeconds) {
		if n := len(entries); n > 0 && repeats(e, entries[n-1]) {
			entries[n-1].Count++
		} else {
			entries = append(entries, e)
		}
	}
	return entries
}

func repeats(e, first incident.TimelineEntry) bool {
	alike := e.Who == first.Who && e.Kind == first.Kind && e.Text == first.Text && e.Refused == first.Refused
	return alike && e.Who != "" && seconds(e.Seconds-first.Seconds) < foldWithin
}

// Report returns the final report or, until the game is over, one of the last reading.
func (g *Game) Report() *incident.Report {
	if g.Over() {
		return g.final
	}
	return g.report(nil)
}

// report uses the running ledger when there is no result.
func (g *Game) report(result *ledger.Result) *incident.Report {
	d, j := g.drill, g.run.Journal()
	r := &incident.Report{
		Schema: incident.Schema, Name: d.Name, Summary: d.Summary, Hypothesis: d.Hypothesis,
		Backend: g.engine.BackendName(), Seed: d.Seed, Live: g.options.Live,
		Start: g.start, Seconds: g.elapsed().Seconds(), WallSeconds: time.Since(g.opened).Seconds(), Invocations: len(j.Invocations),
		Timeline: folded(g.timeline), People: g.people(), Readings: g.readings, Latest: g.latest, WaitingFor: g.waitingFor,
		Secrets: d.secrets, Faults: j.Faults, CaptureFailures: g.captureFailures(j), Alarms: g.alarmStates(j.PartialMetrics),
	}
	for i := range r.Faults {
		r.Faults[i].Description = describe(g.injected[min(i, len(g.injected)-1)])
	}
	if g.balancedAt != nil {
		r.WaitingFor = []string{"the stability window ends at " + span(*g.balancedAt+d.Close.StableFor)}
	}
	if g.began != nil {
		r.BeganSeconds = new(g.began.Seconds())
	}
	if took, ok := g.detected(); ok {
		r.DetectSeconds = new(took.Seconds())
	}
	// The host's caveats about a prebuilt handler do not hold for the built-in ones, which read no clock.
	if !strings.HasPrefix(d.App, builtinPrefix) {
		r.Notes = slices.Concat(g.subject.Notes(), d.app.Assumptions, d.app.Edges)
	}
	if result == nil {
		r.Ledger = total(g.ledgerLines)
	} else {
		r.Ledger, r.Reconciled, r.Notes = result.Ledger, true, append(r.Notes, result.Notes...)
		for _, f := range result.Findings {
			r.Findings = append(r.Findings, incident.Finding{
				Kind: f.Kind, Blocks: d.Close.blocks(f), Function: f.Function, Items: f.Items, Summary: f.Summary, Fix: f.Fix,
			})
		}
	}
	for i, line := range r.Ledger.Items {
		if item := j.Items[i]; isOpen(line, item) && !g.discarded(line, item) {
			r.Open = append(r.Open, line)
		} else if item.Malformed {
			r.Malformed = append(r.Malformed, line)
		}
	}
	return r
}

func (g *Game) people() (people []incident.Person) {
	named := func(name string) *incident.Person {
		i := slices.IndexFunc(people, func(p incident.Person) bool { return p.Name == name })
		if i < 0 {
			i, people = len(people), append(people, incident.Person{Name: name})
		}
		return &people[i]
	}
	for _, e := range g.timeline {
		if e.Who != "" && e.Kind != incident.Observation {
			named(e.Who).Actions++
		}
	}
	for name, n := range g.reads {
		named(name).Reads = n
	}
	slices.SortFunc(people, func(a, b incident.Person) int { return strings.Compare(a.Name, b.Name) })
	return people
}

func (g *Game) captureFailures(j *ledger.Journal) (all []incident.CaptureFailure) {
	for _, e := range j.Events {
		if e.Kind != ledger.CaptureFailed {
			continue
		}
		at := e.At.Sub(g.start).Seconds()
		i := slices.IndexFunc(all, func(f incident.CaptureFailure) bool {
			return f.Function == e.Function && f.Destination == e.Resource && f.Cause == e.Detail
		})
		if i < 0 {
			i = len(all)
			all = append(all, incident.CaptureFailure{Function: e.Function, Destination: e.Resource, Cause: e.Detail, FirstSeconds: at})
		}
		all[i].LastSeconds, all[i].Items = at, append(all[i].Items, e.Items...)
	}
	return all
}

func (g *Game) alarmStates(partialMetrics bool) (all []incident.AlarmState) {
	for _, a := range g.stack.Alarms {
		state := incident.AlarmState{Alarm: a.ID, Name: a.Name, Metric: a.Metric, Unknown: signals.Unknowable(g.stack, a, partialMetrics)}
		if state.Unknown == "" {
			state.State = cmp.Or(g.states[a.ID].State, signals.InsufficientData)
		}
		if at, fired := g.firedAt(a.ID); fired {
			state.FiredSeconds = new(at.Seconds())
		}
		all = append(all, state)
	}
	return all
}
