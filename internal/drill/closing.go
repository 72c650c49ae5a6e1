package drill

import (
	"context"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/aftermath/aftermath/internal/draw"
	"github.com/aftermath/aftermath/internal/drill/incident"
	"github.com/aftermath/aftermath/ledger"
	"github.com/aftermath/aftermath/stack"
)

// closer decides when the incident is over.
type closer struct {
	// waitingFor says what keeps the incident open.
	waitingFor []string
	// judged is the state that was last reconciled, and objections what was wrong with it.
	judged     *steadyState
	objections []string
	// balancedAt is when the stability window began, if one is under way.
	balancedAt *time.Duration
	// hurried is set when the last reconciliation may be given up.
	hurried bool
}

// steadyState is all that must stay the same during the stability window.
type steadyState struct {
	lines       []ledger.Line
	invocations int
	rows        [][]json.RawMessage
}

func (g *Game) state() *steadyState {
	s := &steadyState{lines: g.ledgerLines, invocations: g.invocations}
	for _, t := range g.stack.Tables {
		s.rows = append(s.rows, g.run.Rows(t.ID))
	}
	return s
}

// hasMoved is true until the stack has been reconciled as it now is.
func (g *Game) hasMoved() bool { return !reflect.DeepEqual(g.state(), g.judged) }

// tryToClose follows a reading. It reconciles only a stack that is at rest, and only when that has changed.
func (g *Game) tryToClose(ctx context.Context) (err error) {
	if g.waitingFor, err = g.unrest(ctx); err != nil {
		return err
	}
	moved := len(g.waitingFor) > 0
	if !moved {
		if moved = g.hasMoved(); moved {
			if err := g.reconcile(ctx); err != nil {
				return err
			}
		}
		g.waitingFor = g.objections
	}
	if moved && g.balancedAt != nil {
		g.balancedAt = nil
		g.log(incident.TimelineEntry{Kind: incident.Closing, Text: "the ledger moved, and the stability window was given up"})
	}

	switch c, now := g.drill.Close, g.elapsed(); {
	case g.balancedAt != nil && now-*g.balancedAt >= c.StableFor:
		g.end(ctx, incident.Closed, "the ledger stayed as it was for "+span(c.StableFor))
	case g.balancedAt != nil:
	case len(g.waitingFor) == 0 && now < c.By+tick:
		g.balancedAt = &now
		g.log(incident.TimelineEntry{Kind: incident.Closing, Text: "the ledger balanced, and a stability window of " + span(c.StableFor) + " began"})
	case now >= c.By:
		g.end(ctx, incident.Overdue, "the incident was not closed by "+span(c.By))
	}
	return nil
}

// unrest lists what plainly keeps the incident open.
func (g *Game) unrest(ctx context.Context) (reasons []string, err error) {
	add := func(when bool, reason string) {
		if when {
			reasons = append(reasons, reason)
		}
	}
	add(len(g.arrivals) > 0, "traffic is still arriving")
	add(len(g.injections) > 0 || g.run.AwaitsResend(), "a fault is still to come")
	add(g.nextStep() != never, "a step is still to come")
	add(g.latest.Backlog > 0, draw.Count(g.latest.Backlog, "message")+" pending")
	add(g.latest.Stranded > g.drill.Close.Quarantined, draw.Count(g.latest.Stranded, "well-formed item")+" in quarantine")
	off, err := g.notServing(ctx)
	return append(reasons, off...), err
}

// notServing lists what would hurt the next item, though the ledger may balance.
func (g *Game) notServing(ctx context.Context) (reasons []string, err error) {
	for _, f := range g.run.InForce() {
		if len(f.Items) == 0 && f.Limit == 0 {
			reasons = append(reasons, "a fault is still in force: "+describe(f))
		}
	}
	for _, f := range g.stack.Functions {
		if isZero(g.run.Reserved(f.ID)) && !isZero(f.ReservedConcurrency) {
			reasons = append(reasons, f.ID+" is still at zero concurrency")
		}
	}
	if !g.rewired {
		return reasons, nil
	}
	for _, source := range polled(g.stack) {
		now, err := g.mappings(ctx, source)
		if err != nil {
			return nil, err
		}
		if !slices.ContainsFunc(now, func(m mapping) bool { return !strings.HasPrefix(m.State, "Disabl") }) {
			reasons = append(reasons, "the mapping of "+source+" is still disabled")
		}
	}
	for _, r := range g.stack.Rules {
		enabled, err := g.ruleEnabled(ctx, r)
		if err != nil {
			return nil, err
		}
		if !r.Disabled && !enabled {
			reasons = append(reasons, "the rule "+r.ID+" is still disabled")
		}
	}
	return reasons, nil
}

func isZero(reserved *int) bool { return reserved != nil && *reserved == 0 }

// reconcile judges a stack at rest, and brings the running ledger into line with the result.
func (g *Game) reconcile(ctx context.Context) error {
	if err := g.run.Checkpoint(ctx); err != nil {
		return err
	}
	result, err := g.run.Judge(ctx)
	if err != nil {
		return err
	}
	result = g.asPlayed(result)
	g.correct(g.run.Journal(), g.ledgerLines, result.Ledger.Items)
	if err := g.look(ctx); err != nil {
		return err
	}
	g.judged, g.objections = g.state(), g.objectionsTo(result)
	return nil
}

// asPlayed adds to a result what people did. A malformed message that someone deleted is lost, though it has no
// effect whose absence reconciliation could notice.
func (g *Game) asPlayed(result ledger.Result) ledger.Result {
	j := g.run.Journal()
	g.read(j)
	lines, told := slices.Clone(result.Ledger.Items), g.retell(result.Findings)
	lostBefore, lost := lostIn(result.Findings), lostIn(told)
	for i, line := range lines {
		retold := lostBefore[line.ID] && !lost[line.ID]
		switch {
		case j.Items[i].Malformed && line.Fate == ledger.Completed && g.of(line.ID).fate() == ledger.Lost:
			lines[i].Fate = ledger.Lost
		case line.Fate == ledger.Lost && retold && g.of(line.ID).fate() == ledger.Completed:
			// It was booked with too small an amount, which has a finding of its own.
			lines[i].Fate = ledger.Completed
		}
	}
	result.Ledger, result.Findings = total(lines), told
	return result
}

func lostIn(findings []ledger.Finding) map[string]bool {
	lost := map[string]bool{}
	for _, f := range findings {
		for _, item := range f.Items {
			lost[item] = lost[item] || f.Kind == ledger.KindLost || f.Kind == ledger.KindCapture
		}
	}
	return lost
}

// blocks is false for a finding that tells how work was treated on the way, and not how it ended.
func (c criteria) blocks(f ledger.Finding) bool {
	switch f.Kind {
	case ledger.KindCollateral, ledger.KindRetrySet:
		return false
	case ledger.KindRepeat:
		return !c.RepeatedMessages
	}
	return f.Severity == ledger.Error
}

// objectionsTo holds a reconciled ledger against the closing criteria.
func (g *Game) objectionsTo(result ledger.Result) []string {
	return slices.Concat(g.damageIn(result), g.unfinishedIn(result))
}

// damageIn lists what has gone wrong for good, and would not come right by waiting.
func (g *Game) damageIn(result ledger.Result) (reasons []string) {
	c, lost := g.drill.Close, g.openLines(result.Ledger, ledger.Lost)
	if lost != nil {
		reasons = append(reasons, describeOpen(ledger.Lost, lost))
	}
	for _, f := range result.Findings {
		told := (f.Kind == ledger.KindLost || f.Kind == ledger.KindCapture) && lost != nil
		if c.blocks(f) && !told && f.Kind != ledger.KindSnowball {
			reasons = append(reasons, describeFinding(f))
		}
	}
	if repeated := result.Ledger.Repeated; c.Repeated != nil && repeated > *c.Repeated {
		reasons = append(reasons, fmt.Sprintf("%s delivered more than once, over the limit of %d", draw.Count(repeated, "item"), *c.Repeated))
	}
	return reasons
}

// unfinishedIn lists the work that a recovery could still bring in.
func (g *Game) unfinishedIn(result ledger.Result) (reasons []string) {
	// A run that could not be judged calls all its items pending. That is a doubt, not a failure.
	unjudged := result.Verdict() == ledger.Inconclusive && g.latest.Backlog == 0
	if pending := g.openLines(result.Ledger, ledger.Pending); pending != nil && !unjudged {
		reasons = append(reasons, describeOpen(ledger.Pending, pending))
	}
	if quarantined := g.openLines(result.Ledger, ledger.Quarantined); len(quarantined) > g.drill.Close.Quarantined {
		reasons = append(reasons, describeOpen(ledger.Quarantined, quarantined))
	}
	for _, f := range result.Findings {
		if f.Kind == ledger.KindSnowball {
			reasons = append(reasons, describeFinding(f))
		}
	}
	return reasons
}

func (g *Game) openLines(l ledger.Ledger, fate ledger.Fate) (lines []ledger.Line) {
	items := g.run.Journal().Items
	for i, line := range l.Items {
		if line.Fate == fate && isOpen(line, items[i]) && !g.discarded(line, items[i]) {
			lines = append(lines, line)
		}
	}
	return lines
}

func describeFinding(f ledger.Finding) string {
	if len(f.Items) == 0 {
		return fmt.Sprintf("%s: %s", f.Kind, f.Summary)
	}
	return fmt.Sprintf("%s, in %s: %s", f.Kind, draw.Count(len(f.Items), "item"), f.Summary)
}

// isOpen is false for a malformed item in quarantine, which is where it belongs.
func isOpen(line ledger.Line, item stack.Item) bool {
	return line.Fate == ledger.Lost || line.Fate == ledger.Pending || line.Fate == ledger.Quarantined && !item.Malformed
}

// discarded is true for a malformed item that the handler itself chose to drop.
func (g *Game) discarded(line ledger.Line, item stack.Item) bool {
	return item.Malformed && line.Fate == ledger.Lost && g.of(item.ID).fate() == ledger.Completed
}

func describeOpen(fate ledger.Fate, lines []ledger.Line) string {
	text := draw.Count(len(lines), "item")
	if amounts := total(lines).Amounts; amounts != nil {
		text += " worth " + amounts.Expected
	}
	text += " " + string(fate)
	var places []string
	for _, line := range lines {
		if line.Place != "" && !slices.Contains(places, line.Place) {
			places = append(places, line.Place)
		}
	}
	if places != nil {
		text += " in " + strings.Join(places, " and ")
	}
	return text
}
