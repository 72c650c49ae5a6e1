package drill

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/aftermath/aftermath/internal/draw"
	"github.com/aftermath/aftermath/internal/drill/incident"
	"github.com/aftermath/aftermath/internal/signals"
	"github.com/aftermath/aftermath/ledger"
	"github.com/aftermath/aftermath/stack"
)

// tick is how often a game takes a reading, and checks its alarms, its limits and its ledger.
const tick = time.Minute

// watcher is what a game knows of its run.
type watcher struct {
	tally
	// latest and ledgerLines are as of the last look.
	latest      incident.Reading
	ledgerLines []ledger.Line
	readings    []incident.Reading
	// counted counts the items and invocations that the readings cover.
	counted struct{ items, invocations int }
	// patience is how long work may be pending in a healthy stack.
	patience time.Duration

	// alarms are those that can be evaluated, and metrics those that they read, of the first metricsRead.
	alarms      []stack.Alarm
	metrics     []ledger.Metric
	metricsRead int
	states      map[string]signals.Transition
	fired       []signals.Transition
}

func newWatcher(s stack.Stack, partialMetrics bool) watcher {
	w := watcher{patience: tick, states: map[string]signals.Transition{}}
	for _, m := range s.Mappings {
		w.patience = max(w.patience, tick+m.Window+s.Queue(m.Queue).Delay)
	}
	for _, m := range s.StreamMappings {
		w.patience = max(w.patience, tick+m.Window)
	}
	for _, a := range s.Alarms {
		if signals.Unknowable(s, a, partialMetrics) == "" {
			w.alarms = append(w.alarms, a)
		}
	}
	return w
}

// look brings the running ledger up to date.
func (g *Game) look(ctx context.Context) error {
	seen, err := g.run.Look(ctx)
	if err != nil {
		return err
	}
	j := g.run.Journal()
	g.read(j)
	g.ledgerLines = g.lines(j, seen)
	s := incident.Reading{
		Seconds:     g.elapsed().Seconds(),
		Sent:        len(j.Items) - g.counted.items,
		Invocations: len(j.Invocations) - g.counted.invocations,
	}
	for _, held := range seen {
		if held.Quarantined {
			s.DeadLetters++
		} else {
			s.Backlog++
			s.BacklogAgeSeconds = max(s.BacklogAgeSeconds, g.run.Now().Sub(held.Since).Truncate(time.Second).Seconds())
		}
	}
	for i, line := range g.ledgerLines {
		if line.Fate == ledger.Lost {
			s.Lost++
		} else if line.Fate == ledger.Quarantined && !j.Items[i].Malformed {
			s.Stranded++
		}
	}
	g.latest = s
	return nil
}

func (g *Game) takeReading(ctx context.Context) error {
	if err := g.look(ctx); err != nil {
		return err
	}
	var before incident.Reading
	if len(g.readings) > 0 {
		before = g.readings[len(g.readings)-1]
	}
	if before.DeadLetters == 0 && g.latest.DeadLetters > 0 {
		g.log(incident.TimelineEntry{Kind: incident.Observation, Text: "dead letters began to gather"})
	}
	if before.Lost == 0 && g.latest.Lost > 0 {
		g.log(incident.TimelineEntry{Kind: incident.Observation, Text: "work went missing, with no copy in any queue"})
	}
	g.readings = append(g.readings, g.latest)
	g.counted.items += g.latest.Sent
	g.counted.invocations += g.latest.Invocations
	g.evaluateAlarms()
	return nil
}

func (g *Game) evaluateAlarms() {
	all := g.run.Journal().Metrics
	for _, m := range all[g.metricsRead:] {
		// The successes behind an error rate are read from Invocations.
		reads := func(a stack.Alarm) bool { return a.Metric == m.Name || a.Metric == "Errors" && m.Name == "Invocations" }
		if slices.ContainsFunc(g.alarms, reads) {
			g.metrics = append(g.metrics, m)
		}
	}
	g.metricsRead = len(all)

	watched := g.stack
	watched.Alarms = g.alarms
	for _, change := range signals.Alarms(watched, &ledger.Journal{Start: g.start, Metrics: g.metrics}, g.run.Now()) {
		before := g.states[change.Alarm]
		if !change.At.After(before.At) || change.State == before.State {
			continue
		}
		g.states[change.Alarm] = change
		name := g.alarmName(change.Alarm)
		if change.State == signals.Alarm {
			g.fired = append(g.fired, change)
			g.logAt(change.At, incident.TimelineEntry{Kind: incident.Alarm, Text: name + " fired"})
		} else if before.State == signals.Alarm {
			g.logAt(change.At, incident.TimelineEntry{Kind: incident.Observation, Text: name + " cleared"})
		}
	}
}

// alarmName returns the name that CloudWatch shows for a logical id.
func (g *Game) alarmName(id string) string {
	return g.alarms[slices.IndexFunc(g.alarms, func(a stack.Alarm) bool { return a.ID == id })].Name
}

// firedAt returns when an alarm first fired.
func (g *Game) firedAt(alarm string) (time.Duration, bool) {
	i := slices.IndexFunc(g.fired, func(t signals.Transition) bool { return t.Alarm == alarm })
	if i < 0 {
		return 0, false
	}
	return g.fired[i].At.Sub(g.start), true
}

// breach returns the stop condition that the last reading meets, or "".
func (g *Game) breach() string {
	stop := g.drill.StopWhen
	if age := seconds(g.latest.BacklogAgeSeconds); stop.BacklogAge > 0 && age > stop.BacklogAge {
		return fmt.Sprintf("pending work is %s old, over the limit of %s", span(age), span(stop.BacklogAge))
	}
	if stop.DeadLetters != nil && g.latest.DeadLetters > *stop.DeadLetters {
		return fmt.Sprintf("%s, over the limit of %d", draw.Count(g.latest.DeadLetters, "dead letter"), *stop.DeadLetters)
	}
	for _, resource := range slices.Sorted(maps.Keys(stop.Pressure)) {
		if calls := g.run.CallsTo(resource, g.run.Now().Add(-time.Minute)); calls > stop.Pressure[resource] {
			return fmt.Sprintf("%s got %d calls in a minute, over the limit of %d", resource, calls, stop.Pressure[resource])
		}
	}
	for _, alarm := range stop.Alarms {
		if _, fired := g.firedAt(alarm); fired {
			return alarm + " fired"
		}
	}
	return ""
}

// detected returns how long after the incident began an alarm first fired.
func (g *Game) detected() (time.Duration, bool) {
	for _, t := range g.fired {
		if at := t.At.Sub(g.start); g.began != nil && at >= *g.began {
			return at - *g.began, true
		}
	}
	return 0, false
}

// recovered returns how long after the incident began the readings became healthy for good.
func (g *Game) recovered() time.Duration {
	if g.began == nil {
		return 0
	}
	end := g.latest
	for _, s := range slices.Backward(g.readings) {
		// What closing has accepted, in quarantine or otherwise, is no longer trouble.
		if s.Lost > end.Lost || s.Stranded > end.Stranded || seconds(s.BacklogAgeSeconds) > g.patience {
			return max(0, seconds(s.Seconds).Truncate(tick)+tick-*g.began)
		}
	}
	return 0
}

func seconds(n float64) time.Duration { return time.Duration(n * float64(time.Second)) }
