package drill

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/aftermath/aftermath/internal/backend"
	"github.com/aftermath/aftermath/internal/draw"
	"github.com/aftermath/aftermath/internal/drill/incident"
	"github.com/aftermath/aftermath/stack"
)

// The actions that end a fault or bring work back.

func (endFaults) String() string { return "end the faults" }

func (endFaults) check(keyPath, stack.App) error { return nil }

func (endFaults) plan(p *planner) {
	p.say("Work that is still being retried goes through. Work that has landed elsewhere stays there.")
	p.collect(faultsOn)
	p.faultsEnd = min(p.faultsEnd, p.now)
	p.denials = slices.DeleteFunc(p.denials, func(f injection) bool { return f.at <= p.now })
}

func (endFaults) do(ctx context.Context, g *Game) error {
	g.expiries = nil
	return g.run.EndFaults(ctx)
}

func (a moveTask) String() string { return "start a move task on " + string(a) }

func (a moveTask) check(p keyPath, app stack.App) error { return p.queue(app.Stack, string(a)) }

func (a moveTask) plan(p *planner) {
	var sources []string
	for _, q := range p.stack.Queues {
		if q.DeadLetter == string(a) {
			sources = append(sources, q.ID)
		}
	}
	if len(sources) == 0 {
		p.say("SQS refuses this: a move task drains only another queue's DLQ (SQS-24). Use redrive.")
		return
	}
	p.say("Every message in %s, malformed ones too, returns to %s under a new message id (SQS-25).", string(a), strings.Join(sources, " or "))
	p.bringBack(heldIn + string(a))
}

func (a moveTask) do(ctx context.Context, g *Game) error {
	return g.sqs(ctx, "StartMessageMoveTask", object{"SourceArn": g.stack.Queue(string(a)).ARN()})
}

func (a redrive) String() string { return "redrive " + strings.Join(a, ", ") }

func (a redrive) check(p keyPath, app stack.App) error {
	for _, id := range a {
		if err := p.oneOf("resource", id, resources(app.Stack)); err != nil {
			return err
		}
	}
	return nil
}

func (a redrive) plan(p *planner) {
	p.say("Well-formed work in %s returns to the consumer that failed it. Malformed work stays.", strings.Join(a, " and "))
	for _, id := range a {
		p.bringBack(heldIn + id)
	}
}

func (a redrive) do(ctx context.Context, g *Game) error {
	if err := g.run.Checkpoint(ctx); err != nil {
		return err
	}
	moved, err := g.run.Redrive(ctx, a...)
	if err == nil {
		g.log(incident.TimelineEntry{Kind: incident.Observation, Text: "the redrive handed back " + draw.Count(moved, "message")})
	}
	return err
}

func (a *replay) String() string {
	text := "replay " + a.Archive + " from " + span(a.From)
	if a.To > 0 {
		text += " until " + span(a.To)
	}
	return text + " to " + cmp.Or(strings.Join(a.Rules, ", "), "every rule")
}

func (a *replay) rulesOnBus(s stack.Stack) []stack.Rule {
	return slices.DeleteFunc(slices.Clone(s.Rules), func(r stack.Rule) bool { return r.Bus != s.Archive(a.Archive).Bus })
}

func (a *replay) check(p keyPath, app stack.App) error {
	unknown := p.at("archive").oneOf("archive", a.Archive, ids(app.Stack.Archives))
	if err := cmp.Or(unknown, p.moment("from", a.From), p.period("to", a.To)); err != nil {
		return err
	}
	if a.To > 0 && a.To <= a.From {
		return p.at("to").errorf("to must come after from (EB-13)")
	}
	for i, id := range a.Rules {
		if err := p.entry("rules", i).oneOf("rule on the archive's bus called", id, ids(a.rulesOnBus(app.Stack))); err != nil {
			return err
		}
	}
	return nil
}

func (a *replay) plan(p *planner) {
	var targets []string
	for _, r := range a.rulesOnBus(p.stack) {
		if !r.Disabled && (len(a.Rules) == 0 || slices.Contains(a.Rules, r.ID)) {
			for _, t := range r.Targets {
				targets = append(targets, t.To+" (by "+r.ID+")")
			}
		}
	}
	p.say("The window's matching events go again to %s, in no order, even those already handled (EB-14, EB-17).", cmp.Or(strings.Join(targets, " and "), "no target"))
	p.say("COMPLETED says nothing of the consumers (EB-15), and the last 10 minutes may not be in the archive yet (EB-12).")
	p.bringBack(lostWork)
}

func (a *replay) do(ctx context.Context, g *Game) error {
	from, to := g.start.Add(a.From), g.start.Add(cmp.Or(a.To, g.elapsed()))
	if !from.Before(to) {
		return refusal("the window has not begun (EB-13)")
	}
	g.replays++
	return g.run.Replay(ctx, backend.Replay{Name: fmt.Sprint("drill-", g.replays), Archive: a.Archive, From: from, To: to, Rules: a.Rules})
}
