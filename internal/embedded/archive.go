package embedded

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/aftermath/aftermath/internal/backend"
	"github.com/aftermath/aftermath/internal/plain"
	"github.com/aftermath/aftermath/ledger"
	"github.com/aftermath/aftermath/stack"
)

const (
	archiveLag       = 10 * time.Minute // EB-12
	maxActiveReplays = 10               // EB-13
	// replayStep is our choice for how long a replay takes to start, and over each minute of events.
	replayStep = time.Second
)

// The states of a replay (EB-15) and of a move task (SQS-27).
const (
	stateStarting   = "STARTING"
	stateRunning    = "RUNNING"
	stateCompleted  = "COMPLETED"
	stateCancelling = "CANCELLING"
	stateCancelled  = "CANCELLED"
	stateFailed     = "FAILED"
)

type archive struct {
	stack.Archive
	bus         *bus
	pattern     optionalPattern
	description string
	created     time.Time
	events      []archivedEvent
}

type archivedEvent struct {
	busEvent
	lineage
	keptAt time.Time
	size   int
}

func (b *bus) addArchive(spec stack.Archive) (*archive, error) {
	spec.Resource = named(spec.Resource)
	a := &archive{Archive: spec, bus: b, created: b.d.now}
	if err := a.pattern.set(spec.Pattern); err != nil {
		return nil, err
	}
	a.attach()
	return a, nil
}

// attach starts the archive, and gives its bus the rule that AWS manages for it.
func (a *archive) attach() {
	b, name := a.bus, "Events-Archive-"+a.Name
	r := b.newRule(stack.Resource{ID: name, Name: name})
	r.archive = a
	r.targets = []*ruleTarget{{
		Target: stack.Target{ID: name, Retries: stack.DefaultTargetRetries, MaxAge: stack.DefaultTargetMaxAge},
		to:     route{arn: "arn:aws:events:" + stack.Region + ":::"},
	}}
	b.d.archives, b.rules = append(b.d.archives, a), append(b.rules, r)
}

func (a *archive) keep(e busEvent, p parcel) {
	d := a.bus.d
	a.events = append(a.events, archivedEvent{e, p.lineage, d.now, len(p.body)})
	d.report(ledger.Event{Kind: ledger.Archived, Resource: a.ID, Rule: "EB-11"}, p.describe())
}

// available returns the events that have arrived (EB-12) and have not expired (EB-11).
func (a *archive) available() []archivedEvent {
	d := a.bus.d
	return slices.DeleteFunc(slices.Clone(a.events), func(e archivedEvent) bool {
		age := d.now.Sub(e.keptAt)
		return a.Retention > 0 && age >= a.Retention || age < archiveLag && d.reads(archiveLags)
	})
}

type replay struct {
	name, description string
	archive           *archive
	from, to          time.Time
	ruleARNs          []string
	reverse           bool

	state                        string
	started, ended, lastReplayed time.Time
	left                         []archivedEvent
}

func (d *deployment) Replay(_ context.Context, request backend.Replay) error {
	d.enter()
	a := first(d.archives, func(a *archive) bool { return a.ID == request.Archive })
	if a == nil {
		return fmt.Errorf("the stack has no archive %q", request.Archive)
	}
	r := &replay{name: request.Name, archive: a, from: request.From, to: request.To, reverse: request.Reverse}
	if r.name == "" {
		r.name = fmt.Sprintf("replay-%d", len(d.replays)+1)
	}
	for _, id := range request.Rules {
		found := first(a.bus.rules, func(r *rule) bool { return r.id == id })
		if found == nil {
			return fmt.Errorf("bus %s has no rule %q", a.bus.id, id)
		}
		r.ruleARNs = append(r.ruleARNs, found.arn)
	}
	return d.startReplay(r)
}

// first returns nil when nothing matches.
func first[T any](all []*T, matches func(*T) bool) *T {
	if i := slices.IndexFunc(all, matches); i >= 0 {
		return all[i]
	}
	return nil
}

func (r *replay) active() bool { return r.state == stateStarting || r.state == stateRunning }

// startReplay follows EB-13.
func (d *deployment) startReplay(r *replay) error {
	if !r.to.IsZero() && !r.from.Before(r.to) {
		return validation("Parameter EventEndTime is not valid. Reason: EventStartTime must be before EventEndTime.")
	}
	active := 0
	for _, other := range d.replays {
		if other.name == r.name {
			return alreadyExists("Replay", r.name)
		}
		if other.active() {
			active++
		}
	}
	if active >= maxActiveReplays {
		return errLimitExceeded
	}
	r.state, r.started = stateStarting, d.now
	r.left = slices.DeleteFunc(r.archive.available(), func(e archivedEvent) bool { // EB-16
		return e.at.Before(r.from) || !r.to.IsZero() && !e.at.Before(r.to)
	})
	slices.SortStableFunc(r.left, func(a, b archivedEvent) int { return a.at.Compare(b.at) })
	if r.reverse {
		slices.Reverse(r.left)
	}
	d.replays = append(d.replays, r)
	d.after(replayStep, r.step)
	return nil
}

// step replays one minute of events (EB-16).
func (r *replay) step() {
	b, d := r.archive.bus, r.archive.bus.d
	switch {
	case r.state == stateCancelling:
		r.state = stateCancelled
	case d.byARN[b.arn] != b:
		r.state = stateFailed
	case r.state == stateRunning && len(r.left) == 0:
		r.state = stateCompleted
	default:
		r.state = stateRunning
		r.replayMinute()
		d.after(replayStep, r.step)
		return
	}
	r.ended, r.left = d.now, nil
}

func (r *replay) replayMinute() {
	if len(r.left) == 0 {
		return
	}
	b, d := r.archive.bus, r.archive.bus.d
	minute := r.left[0].at.Truncate(time.Minute)
	for len(r.left) > 0 && r.left[0].at.Truncate(time.Minute).Equal(minute) {
		e := r.left[0]
		r.left, r.lastReplayed = r.left[1:], minute
		e.ReplayName = r.name // EB-18
		if d.reads(replayChangesID) {
			e.ID = d.newID()
		}
		d.report(ledger.Event{Kind: ledger.Replayed, Resource: r.archive.ID, Detail: r.name, Rule: "EB-18"},
			backend.Message{ID: e.ID, Origin: e.origin, Body: plain.Encode(e.busEvent)})
		b.put(e.busEvent, e.lineage, r.ruleARNs)
	}
}
