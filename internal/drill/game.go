package drill

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/aftermath/aftermath/faults"
	"github.com/aftermath/aftermath/internal/backend"
	"github.com/aftermath/aftermath/internal/drill/incident"
	"github.com/aftermath/aftermath/internal/engine"
	"github.com/aftermath/aftermath/internal/redact"
	"github.com/aftermath/aftermath/internal/signals"
	"github.com/aftermath/aftermath/stack"
)

// never is later than any moment of a drill.
const never = time.Duration(1 << 62)

// Options say how a drill is played.
type Options struct {
	// Live leaves the containment and recovery steps to people.
	Live bool
	// Start is the simulated time at which the drill begins. One before the engine's day is ignored.
	Start time.Time
}

// Game is a drill that is being played. One goroutine at a time uses it. Its methods return no
// error of the run's: that ends the game, and is in its report.
type Game struct {
	drill   *Drill
	options Options
	stack   stack.Stack
	engine  *engine.Engine
	subject *engine.Subject
	run     *engine.Run
	start   time.Time
	opened  time.Time // on the machine's clock

	// What the script has yet to do.
	arrivals             []arrival
	injections, expiries []injection
	steps                []runbookStep
	lastStep, nextTick   time.Duration

	// began is when the first fault was injected or malformed item sent.
	began    *time.Duration
	injected []faults.Fault
	replays  int
	// rewired is set once a mapping or a rule may have been changed.
	rewired bool

	watcher
	chronicle
	closer
	meddling
	// taken holds the indexes of the runbook's steps that the facilitator has taken.
	taken []int
	// refusals fail the drill.
	refusals []string
	final    *incident.Report
}

// Run plays a drill unattended. When ctx ends it rolls back, and reports on what it has seen.
func Run(ctx context.Context, e *engine.Engine, d *Drill) (*incident.Report, error) {
	g, err := Start(ctx, e, d, Options{})
	if err != nil {
		return nil, err
	}
	defer g.Close()
	for !g.Over() {
		g.Advance(ctx, g.Now().Add(time.Hour))
	}
	return g.Report(), nil
}

// Start deploys the drill's stack, once it has seen that the app works without faults.
func Start(ctx context.Context, e *engine.Engine, d *Drill, o Options) (*Game, error) {
	g := &Game{
		drill: d, options: o, stack: d.app.Stack, engine: e, subject: e.Subject(d.app), opened: time.Now(),
		arrivals: d.arrivals, injections: d.injections, nextTick: tick,
		watcher:  newWatcher(d.app.Stack, e.Lacks(backend.Metrics) != ""),
		meddling: meddling{deleted: map[string]string{}, altered: map[string]alteration{}},
	}
	if !o.Live {
		g.steps = d.steps
	}
	if reason := g.unplayable(); reason != "" {
		return nil, &backend.UnsupportedError{Reason: fmt.Sprintf("%s cannot be played on %s: %s", d.Name, e.BackendName(), reason)}
	}
	if err := g.checkApp(); err != nil {
		// It may quote a handler's output.
		return nil, errors.New(redact.Text(err.Error(), d.secrets...))
	}
	var err error
	if g.run, err = g.subject.Start(ctx, engine.Settings{Seed: d.Seed, Parallel: d.Parallel}); err != nil {
		return nil, err
	}
	// Starting on a whole minute puts each reading where an alarm's period ends.
	g.start = slices.MaxFunc([]time.Time{g.run.Now(), o.Start.UTC()}, time.Time.Compare).Truncate(tick).Add(tick)
	if err := g.run.RunUntil(context.WithoutCancel(ctx), g.start); err != nil {
		return nil, errors.Join(err, g.Close())
	}
	return g, nil
}

// needs gives what an action asks of the backend, by the action's key.
var needs = map[string]backend.Capability{
	"replay": backend.ArchiveReplay, "moveTask": backend.MoveTask, "updateMapping": backend.Management, "setDeadLetter": backend.Management,
}

// lacks says why the backend cannot take a step.
func (g *Game) lacks(s runbookStep) string {
	if key, _ := s.action(); needs[key] != "" {
		return g.engine.Lacks(needs[key])
	}
	return ""
}

func (g *Game) unplayable() string {
	alarms := slices.Clone(g.drill.StopWhen.Alarms)
	for _, s := range g.steps {
		if reason := g.lacks(s); reason != "" {
			return reason
		}
		alarms = append(alarms, s.OnAlarm)
	}
	for _, a := range g.stack.Alarms {
		partialMetrics := g.engine.Lacks(backend.Metrics) != ""
		if reason := signals.Unknowable(g.stack, a, partialMetrics); reason != "" && slices.Contains(alarms, a.ID) {
			return "it waits for " + a.ID + ", and " + reason
		}
	}
	return ""
}

// checkApp also builds the handlers, so that a live game does not stall for that.
func (g *Game) checkApp() error {
	const enough = 2
	var items []stack.Item
	for _, a := range g.arrivals {
		if !a.item.Malformed && len(items) < enough {
			items = append(items, a.item)
		}
	}
	reference, err := g.subject.Reference(items)
	if err != nil {
		return err
	}
	check := reference.Check()
	if reference.Sound() {
		return nil
	}
	reasons := check.Doubts
	for _, f := range check.Findings {
		reasons = append(reasons, f.Summary)
	}
	return fmt.Errorf("the app does not pass even without faults, so no drill can be judged; `aftermath run` says more: %s", reasons[0])
}

// Close removes the game's stack.
func (g *Game) Close() error { return g.run.Close() }

// Now returns the simulated time.
func (g *Game) Now() time.Time { return g.run.Now() }

// Over reports whether the game has ended, in any way.
func (g *Game) Over() bool { return g.final != nil }

func (g *Game) elapsed() time.Duration { return g.run.Now().Sub(g.start) }

// Advance plays until a simulated time, or the end of the game. The end of ctx interrupts the game.
func (g *Game) Advance(ctx context.Context, until time.Time) {
	// The run is never cancelled in mid-step, since it could not then be rolled back.
	steady := context.WithoutCancel(ctx)
	for !g.Over() {
		if ctx.Err() != nil {
			g.Interrupt(steady, "the drill was interrupted")
			return
		}
		next := g.start.Add(g.nextMoment())
		if next.After(until) {
			g.abortOn(steady, g.run.RunUntil(steady, until))
			return
		}
		g.abortOn(steady, g.playMoment(steady, next))
	}
}

func (g *Game) nextMoment() time.Duration {
	next := min(g.nextTick, g.nextStep())
	if len(g.arrivals) > 0 {
		next = min(next, g.arrivals[0].at)
	}
	for _, list := range [][]injection{g.injections, g.expiries} {
		if len(list) > 0 {
			next = min(next, list[0].at)
		}
	}
	return next
}

func (g *Game) nextStep() time.Duration {
	if len(g.steps) == 0 {
		return never
	}
	s, from := g.steps[0], g.lastStep
	if s.At != nil {
		return max(from, *s.At)
	}
	if s.OnAlarm == "" {
		return from + s.After
	}
	if fired, ok := g.firedAt(s.OnAlarm); ok {
		return max(from, fired+s.After)
	}
	return never
}

// playMoment does all that the script has for an instant. The reading is of the minute that ends there.
func (g *Game) playMoment(ctx context.Context, at time.Time) error {
	if err := g.run.RunUntil(ctx, at); err != nil {
		return err
	}
	now := g.elapsed()
	if g.nextTick <= now {
		g.nextTick = now.Truncate(tick) + tick
		if err := g.watch(ctx); err != nil || g.Over() {
			return err
		}
	}
	for ; len(g.expiries) > 0 && g.expiries[0].at <= now; g.expiries = g.expiries[1:] {
		g.expiries[0].Period = 0
		g.log(incident.TimelineEntry{Kind: incident.Observation, Text: "the fault ended: " + describe(g.expiries[0].Fault)})
	}
	for ; len(g.injections) > 0 && g.injections[0].at <= now; g.injections = g.injections[1:] {
		if err := g.inject(ctx, "", g.injections[0].Fault); err != nil {
			return err
		}
	}
	for g.nextStep() <= now {
		s := g.steps[0]
		g.steps, g.lastStep = g.steps[1:], now
		if err := g.take(ctx, s.who(), s); isRefusal(err) {
			_, a := s.action()
			g.refusals = append(g.refusals, fmt.Sprintf("AWS would refuse the step \"%s\": %v", a, err))
		} else if err != nil {
			return err
		}
	}
	return g.send(ctx, now)
}

func (g *Game) watch(ctx context.Context) error {
	if err := g.takeReading(ctx); err != nil {
		return err
	}
	if breach := g.breach(); breach != "" {
		g.end(ctx, incident.Stopped, "a stop condition was met: "+breach)
		return nil
	}
	return g.tryToClose(ctx)
}

func (g *Game) send(ctx context.Context, now time.Duration) error {
	var items []stack.Item
	for ; len(g.arrivals) > 0 && g.arrivals[0].at <= now; g.arrivals = g.arrivals[1:] {
		item := g.arrivals[0].item
		if item.Malformed && g.began == nil {
			g.began = &now
			g.log(incident.TimelineEntry{Kind: incident.Fault, Text: "the first malformed item was sent: " + item.ID})
		}
		items = append(items, item)
	}
	if items == nil {
		return nil
	}
	return g.run.Send(ctx, items...)
}

func (g *Game) inject(ctx context.Context, who string, f faults.Fault) error {
	if err := g.run.Inject(ctx, f); err != nil {
		return err
	}
	now := g.elapsed()
	if g.began == nil {
		g.began = &now
	}
	if f.Period > 0 {
		g.expiries = append(g.expiries, injection{now + f.Period, f})
		slices.SortStableFunc(g.expiries, func(a, b injection) int { return cmp.Compare(a.at, b.at) })
	}
	g.injected = append(g.injected, f)
	g.log(incident.TimelineEntry{Kind: incident.Fault, Who: who, Text: describe(f)})
	return nil
}

func (g *Game) take(ctx context.Context, who string, s runbookStep) error {
	if reason := g.lacks(s); reason != "" {
		return &backend.UnsupportedError{Reason: reason}
	}
	_, a := s.action()
	kind := incident.Action
	if s.Note != "" {
		kind = incident.Observation
	}
	entry := g.log(incident.TimelineEntry{Kind: kind, Who: who, Text: a.String()})
	var err error
	if s.Purge != "" {
		g.Deleting(ctx, who, "purged", func() { err = a.do(ctx, g) })
	} else {
		err = a.do(ctx, g)
	}
	if err != nil {
		g.timeline[entry].Refused = err.Error()
	}
	return err
}

func isRefusal(err error) bool {
	_, refused := errors.AsType[refusal](err)
	return refused
}
