package drill

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/aftermath/aftermath/stack"
)

// The actions that change how the stack takes work.

const (
	// mostReserved leaves 100 of an account's 1,000 unreserved (CONC-1).
	mostReserved = 900
	mostReceives = 1000
	mostPollers  = 1000
	largestBatch = 10_000
)

func (a *setConcurrency) String() string {
	return fmt.Sprintf("set the reserved concurrency of %s to %d", a.Function, a.Reserved)
}

func (a *setConcurrency) check(p keyPath, app stack.App) error {
	return cmp.Or(p.at("function").function(app.Stack, a.Function), p.between("reserved", a.Reserved, 0, mostReserved))
}

func (a *setConcurrency) plan(p *planner) { p.reserve(a.Function, &a.Reserved) }

func (a *setConcurrency) do(ctx context.Context, g *Game) error {
	return g.run.SetConcurrency(ctx, a.Function, &a.Reserved)
}

func (a restoreConcurrency) String() string { return "restore the concurrency of " + string(a) }

func (a restoreConcurrency) check(p keyPath, app stack.App) error {
	return p.function(app.Stack, string(a))
}

func (a restoreConcurrency) plan(p *planner) {
	p.reserve(string(a), p.stack.Function(string(a)).ReservedConcurrency)
}

func (a restoreConcurrency) do(ctx context.Context, g *Game) error {
	return g.run.SetConcurrency(ctx, string(a), g.stack.Function(string(a)).ReservedConcurrency)
}

func (a *updateMapping) String() string {
	var changes []string
	if a.Enabled != nil {
		changes = append(changes, map[bool]string{true: "enabled", false: "disabled"}[*a.Enabled])
	}
	if a.MaxConcurrency != nil && *a.MaxConcurrency == 0 {
		changes = append(changes, "no maximum concurrency")
	} else if a.MaxConcurrency != nil {
		changes = append(changes, fmt.Sprint("maximum concurrency ", *a.MaxConcurrency))
	}
	if a.BatchSize != nil {
		changes = append(changes, fmt.Sprint("batch size ", *a.BatchSize))
	}
	return "update the mapping of " + cmp.Or(a.Stream, a.Queue) + ": " + strings.Join(append(changes, a.streamChanges()...), ", ")
}

func (a *updateMapping) check(p keyPath, app stack.App) error {
	switch {
	case a.Stream != "":
		return a.checkStream(p, app.Stack)
	case a.forStream():
		return p.errorf("maxRetries, maxRecordAge, bisect and onFailure need stream")
	case a.Queue == "":
		return p.errorf("updateMapping needs queue or stream")
	}
	if err := p.at("queue").queue(app.Stack, a.Queue); err != nil {
		return err
	}
	switch {
	case !slices.ContainsFunc(app.Stack.Mappings, func(m stack.Mapping) bool { return m.Queue == a.Queue }):
		return p.at("queue").errorf("no mapping reads %s", a.Queue)
	case a.Enabled == nil && a.MaxConcurrency == nil && a.BatchSize == nil:
		return p.errorf("updateMapping needs enabled, maxConcurrency or batchSize")
	case a.MaxConcurrency != nil && *a.MaxConcurrency != 0 && p.between("maxConcurrency", *a.MaxConcurrency, 2, mostPollers) != nil:
		return p.at("maxConcurrency").errorf("maxConcurrency must be between 2 and %d, or 0 for no cap", mostPollers)
	case a.BatchSize != nil:
		return p.between("batchSize", *a.BatchSize, 1, largestBatch)
	}
	return nil
}

func (a *updateMapping) plan(p *planner) {
	if a.Stream != "" {
		a.planStream(p)
		return
	}
	switch {
	case a.Enabled != nil && !*a.Enabled:
		p.say("Messages wait in %s and use up no receives, until its retention of %s deletes them (ESM-29).", a.Queue, span(p.stack.Queue(a.Queue).Retention))
		p.strand(mappingOff+a.Queue, "updateMapping with enabled: true")
	case a.Enabled != nil:
		p.say("The backlog in %s is delivered.", a.Queue)
		p.collect(mappingOff + a.Queue)
	}
	if a.MaxConcurrency != nil && *a.MaxConcurrency > 0 {
		p.say("At most %d batches run at once. The rest waits in %s and uses up no receives.", *a.MaxConcurrency, a.Queue)
	} else if a.MaxConcurrency != nil {
		p.say("Lambda scales up with the backlog in %s, whatever the dependencies can take.", a.Queue)
	}
	if a.BatchSize != nil {
		p.say("Work lands where it did, in batches of at most %d.", *a.BatchSize)
	}
}

func (a *updateMapping) do(ctx context.Context, g *Game) error {
	input := object{}
	if a.Enabled != nil {
		input["Enabled"] = *a.Enabled
	}
	if a.BatchSize != nil {
		input["BatchSize"] = *a.BatchSize
	}
	if a.MaxConcurrency != nil {
		input["ScalingConfig"] = object{}
		if *a.MaxConcurrency > 0 {
			input["ScalingConfig"] = object{"MaximumConcurrency": *a.MaxConcurrency}
		}
	}
	a.addStreamSettings(input, g.stack)
	g.rewired = true
	mappings, err := g.mappings(ctx, cmp.Or(a.Stream, a.Queue))
	for _, m := range mappings {
		err = cmp.Or(err, g.lambda(ctx, http.MethodPut, mappingsPath+m.UUID, input, nil))
	}
	return err
}

func (a *setDeadLetter) String() string {
	return fmt.Sprintf("make %s the dead-letter queue of %s, after %d receives", a.To, a.Queue, a.MaxReceiveCount)
}

func (a *setDeadLetter) check(p keyPath, app stack.App) error {
	s := app.Stack
	err := cmp.Or(p.at("queue").queue(s, a.Queue), p.at("to").queue(s, a.To), p.between("maxReceiveCount", a.MaxReceiveCount, 1, mostReceives))
	if err == nil && (a.To == a.Queue || s.Queue(a.To).FIFO != s.Queue(a.Queue).FIFO) {
		return p.at("to").errorf("a dead-letter queue must be another queue of the same type, standard or FIFO")
	}
	return err
}

func (a *setDeadLetter) plan(p *planner) {
	q := p.stack.Queue(a.Queue)
	q.DeadLetter, q.MaxReceiveCount = a.To, a.MaxReceiveCount
	p.queueFailure(q, "A message that fails")
}

func (a *setDeadLetter) do(ctx context.Context, g *Game) error {
	policy, _ := json.Marshal(object{"deadLetterTargetArn": g.stack.Queue(a.To).ARN(), "maxReceiveCount": a.MaxReceiveCount})
	return g.sqs(ctx, "SetQueueAttributes", object{"QueueUrl": g.stack.Queue(a.Queue).URL(), "Attributes": object{"RedrivePolicy": string(policy)}})
}

func (a purge) String() string { return "purge " + string(a) }

func (a purge) check(p keyPath, app stack.App) error { return p.queue(app.Stack, string(a)) }

func (a purge) plan(p *planner) { p.lose("Every message in " + string(a) + " is deleted") }

func (a purge) do(ctx context.Context, g *Game) error {
	return g.sqs(ctx, "PurgeQueue", object{"QueueUrl": g.stack.Queue(string(a)).URL()})
}

func (a note) String() string { return string(a) }

func (note) check(keyPath, stack.App) error { return nil }

func (note) plan(*planner) {}

func (note) do(context.Context, *Game) error { return nil }
