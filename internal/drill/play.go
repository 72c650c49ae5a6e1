package drill

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/aftermath/aftermath/internal/backend"
	"github.com/aftermath/aftermath/internal/drill/incident"
	"github.com/aftermath/aftermath/internal/engine"
	"github.com/aftermath/aftermath/internal/yamlfile"
	"github.com/aftermath/aftermath/stack"
)

// What people do to a live game.

const facilitator = "the facilitator"

// Move is a call that a player made to an AWS API.
type Move struct {
	Who string
	// Operation is the API's name, and Text the call in the CLI's words.
	Operation, Text string
	// Read is set when it repairs and contains nothing. A read with a Text is worth a line in the timeline.
	Read bool
	// Sent holds the decoded bodies of the messages or events that it sent.
	Sent []any
	// Refused is the error that it got.
	Refused string
}

// Run returns the game's run, for players to call.
func (g *Game) Run() *engine.Run { return g.run }

// Engine returns the engine that the game runs on.
func (g *Game) Engine() *engine.Engine { return g.engine }

// Stack returns the stack as its template has it.
func (g *Game) Stack() stack.Stack { return g.stack }

// Saw enters a player's move in the journal.
func (g *Game) Saw(m Move) {
	if m.Read {
		if g.reads == nil {
			g.reads = map[string]int{}
		}
		g.reads[m.Who]++
		if m.Text != "" {
			g.log(incident.TimelineEntry{Kind: incident.Observation, Who: m.Who, Text: m.Text, Refused: m.Refused})
		}
		return
	}
	g.log(incident.TimelineEntry{Kind: incident.Action, Who: m.Who, Text: m.Text, Refused: m.Refused})
	if m.Refused != "" {
		return
	}
	g.rewired = g.rewired || strings.HasSuffix(m.Operation, "EventSourceMapping") || strings.HasSuffix(m.Operation, "Rule")
	for _, body := range m.Sent {
		g.noticeAlteration(m.Who, body)
	}
}

// Refresh brings the running ledger, and what the incident waits for, up to date between readings.
func (g *Game) Refresh(ctx context.Context) {
	if g.Over() {
		return
	}
	err := g.look(ctx)
	if err == nil {
		g.waitingFor, err = g.unrest(ctx)
	}
	switch {
	case err != nil:
		g.abortOn(ctx, err)
	case len(g.waitingFor) > 0:
	case g.hasMoved():
		g.waitingFor = []string{"the ledger will be reconciled at the next full minute"}
	default:
		g.waitingFor = g.objections
	}
}

// Inject starts a fault now. Its settings are those of an entry under faults, without at.
func (g *Game) Inject(ctx context.Context, settings map[string]string) error {
	text, _ := json.Marshal(settings)
	root, err := yamlfile.Parse("fault.json", text)
	if err != nil {
		return err
	}
	var f fault
	if err := root.Decode(&f); err != nil {
		return withoutPosition(err)
	}
	if _, timed := settings["at"]; timed {
		return errors.New("a fault that is injected by hand starts now, and takes no at")
	}
	f.At = g.elapsed()
	aimed, err := g.drill.aim(keyPath{root: root}, f, g.arrivals)
	if err != nil {
		return withoutPosition(err)
	}
	return g.survive(ctx, g.inject(ctx, facilitator, aimed))
}

func withoutPosition(err error) error {
	if bad, ok := errors.AsType[*yamlfile.Error](err); ok {
		return errors.New(bad.Msg)
	}
	return err
}

// EndFaults ends every fault that has begun, as a fix would.
func (g *Game) EndFaults(ctx context.Context) error {
	return g.survive(ctx, g.take(ctx, facilitator, runbookStep{EndFaults: true}))
}

// Runbook words the file's containment and recovery steps.
func (g *Game) Runbook() []string {
	lines := make([]string, len(g.drill.steps))
	for i, s := range g.drill.steps {
		_, a := s.action()
		lines[i] = fmt.Sprintf("[%s] %s", s.when(), a)
	}
	return lines
}

// Taken lists the indexes of the runbook's steps that have been taken.
func (g *Game) Taken() []int { return slices.Clone(g.taken) }

// TakeStep takes the step at that index of the runbook now.
func (g *Game) TakeStep(ctx context.Context, index int) error {
	if index < 0 || index >= len(g.drill.steps) {
		return fmt.Errorf("the runbook has no step %d", index+1)
	}
	err := g.survive(ctx, g.take(ctx, facilitator, g.drill.steps[index]))
	if err == nil {
		g.taken = append(g.taken, index)
	}
	return err
}

// survive ends the game on an error, unless that only turned a request down.
func (g *Game) survive(ctx context.Context, err error) error {
	if _, unsupported := errors.AsType[*backend.UnsupportedError](err); !unsupported && !isRefusal(err) {
		g.abortOn(ctx, err)
	}
	return err
}
