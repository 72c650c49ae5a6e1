package drill

import (
	"context"
	"fmt"
	"math/big"
	"slices"
	"strings"

	"github.com/aftermath/aftermath/internal/draw"
	"github.com/aftermath/aftermath/internal/plain"
	"github.com/aftermath/aftermath/ledger"
	"github.com/aftermath/aftermath/stack"
)

// The judge blames a handler or AWS, since in a gate nobody else acts. In a drill people do, and the incident report
// must not put their doing down to the app.

// meddling is what people did to items, by work id.
type meddling struct {
	// deleted words how each item's last copy went: "oncall purged Payments".
	deleted map[string]string
	altered map[string]alteration
}

// alteration is an item that someone sent again with another amount.
type alteration struct{ who, amount, original string }

// Deleting runs a call that may delete messages, and remembers whose last copy it took. The verb is as in "purged".
func (g *Game) Deleting(ctx context.Context, who, verb string, call func()) {
	before, err := g.run.Look(ctx)
	call()
	after, errAfter := g.run.Look(ctx)
	if err != nil || errAfter != nil {
		return // The next reading meets the same error, and ends the game.
	}
	held := map[string]bool{}
	for _, seen := range after {
		for _, item := range seen.Items {
			held[item] = true
		}
	}
	for _, seen := range before {
		for _, item := range seen.Items {
			if !held[item] {
				g.deleted[item] = who + " " + verb + " " + seen.Place
			}
		}
	}
}

// noticeAlteration looks in a body that a player sent for a known item with another amount.
func (g *Game) noticeAlteration(who string, body any) {
	items := g.run.Journal().Items
	for _, w := range g.drill.app.Samples() {
		id, amount := fmt.Sprint(plain.At(body, w.ID)), plain.At(body, w.Amount)
		i := slices.IndexFunc(items, func(item stack.Item) bool { return item.ID == id && item.To == w.To })
		if i >= 0 && amount != nil && !sameAmount(fmt.Sprint(amount), items[i].Amount) {
			g.altered[id] = alteration{who, fmt.Sprint(amount), items[i].Amount}
		}
	}
}

func sameAmount(a, b string) bool {
	x, xIsNumber := new(big.Rat).SetString(a)
	y, yIsNumber := new(big.Rat).SetString(b)
	return a == b || xIsNumber && yIsNumber && x.Cmp(y) == 0
}

// retell gives each finding the cause that the game saw, where that is not the one that the judge assumes.
func (g *Game) retell(findings []ledger.Finding) (told []ledger.Finding) {
	add := func(f ledger.Finding) {
		i := slices.IndexFunc(told, func(known ledger.Finding) bool { return known.Kind == f.Kind && known.Summary == f.Summary })
		if i < 0 {
			f.Items = slices.Clone(f.Items)
			told = append(told, f)
			return
		}
		for _, item := range f.Items {
			if !slices.Contains(told[i].Items, item) {
				told[i].Items = append(told[i].Items, item)
			}
		}
	}
	for _, f := range findings {
		if wrong, ok := g.asWrongAmounts(f); ok {
			add(wrong)
			continue
		}
		f = g.asEdited(f)
		if len(f.Items) == 0 {
			add(f)
		}
		for _, item := range f.Items {
			add(g.asHappenedTo(item, f))
		}
	}
	return told
}

// asHappenedTo narrows a finding to one item.
func (g *Game) asHappenedTo(item string, f ledger.Finding) ledger.Finding {
	f.Items = []string{item}
	turnedAway := g.of(item).capturedUntried()
	switch {
	case f.Kind == ledger.KindLost && g.deleted[item] != "":
		f.Summary = g.deleted[item] + ", and no other copy survives"
		f.Fix = "Move work to a dead-letter queue, or send it again, before deleting it."
	case f.Kind == ledger.KindCollateral && turnedAway != nil:
		f.Summary = fmt.Sprintf("healthy work went to %s without ever being tried (%s)", turnedAway.Resource, turnedAway.Detail)
		f.Fix = "A function that is switched off turns work away. To make work wait, keep it in a queue and disable the mapping."
	}
	return f
}

// asEdited retells a finding whose rows were all changed by hand.
func (g *Game) asEdited(f ledger.Finding) ledger.Finding {
	untouched := func(d ledger.Difference) bool { return g.lastEdit(d) == nil }
	if len(f.Differences) == 0 || slices.ContainsFunc(f.Differences, untouched) {
		return f
	}
	last := g.lastEdit(f.Differences[0])
	if f.Kind == ledger.KindDuplicate {
		// The judge lists every item that wrote the row, and none of them is to blame.
		f.Kind, f.Items = ledger.KindDiverged, nil
	}
	f.Summary = fmt.Sprintf("%s changed %s %s by hand, and it is not as it would be without the incident", last.Who, last.Resource, last.Key)
	f.Fix = "Make the row what the clean run leaves."
	return f
}

func (g *Game) lastEdit(row ledger.Difference) *ledger.Edit {
	for _, edit := range slices.Backward(g.run.Journal().Edits) {
		if edit.Resource == row.Resource && edit.Key == row.Key {
			return &edit
		}
	}
	return nil
}

// alteredIn lists the altered items that were written to the rows which differ. The judge cannot tell them from the
// rows' other writers.
func (g *Game) alteredIn(differences []ledger.Difference) (items []string) {
	for _, call := range g.run.Journal().Calls {
		for _, e := range call.Entries {
			differs := func(d ledger.Difference) bool { return d.Resource == e.Resource && d.Key == e.Key }
			for _, item := range e.Items {
				if _, altered := g.altered[item]; altered && e.Outcome == ledger.Landed && slices.ContainsFunc(differences, differs) {
					items = append(items, item)
				}
			}
		}
	}
	slices.Sort(items)
	return slices.Compact(items)
}

// asWrongAmounts retells a wrong value that altered items went into.
func (g *Game) asWrongAmounts(f ledger.Finding) (ledger.Finding, bool) {
	absent := func(d ledger.Difference) bool { return d.Clean == "" || d.Faulty == "" }
	aboutValues := f.Kind == ledger.KindDuplicate || f.Kind == ledger.KindDiverged || f.Kind == ledger.KindLost
	if !aboutValues || len(f.Differences) == 0 || slices.ContainsFunc(f.Differences, absent) {
		return f, false
	}
	f.Items = g.alteredIn(f.Differences)
	var people, examples []string
	for _, item := range f.Items {
		a := g.altered[item]
		if !slices.Contains(people, a.who) {
			people = append(people, a.who)
		}
		examples = append(examples, fmt.Sprintf("%s with %s for %s", item, a.amount, a.original))
	}
	f.Kind = ledger.KindDiverged
	f.Summary = fmt.Sprintf("%s sent work again with another amount (%s), and %s is wrong",
		strings.Join(people, " and "), draw.Clip(strings.Join(examples, ", "), 200), f.Resource)
	f.Fix = "Send an item again exactly as it was. Now that it is recorded, correct its rows by hand."
	return f, len(f.Items) > 0
}
