package invariant

import (
	"fmt"
	"maps"
	"slices"

	"github.com/aftermath/aftermath/ledger"
)

// A finding stays readable however many rows break its rule.
const (
	maxEvidence = 5
	maxItems    = 12
)

func (r Rule) finding(b *Breach, end, clean *End, holdsClean bool) ledger.Finding {
	b.Rows, b.Writes = b.Rows[:min(len(b.Rows), maxEvidence)], b.Writes[:min(len(b.Writes), maxEvidence)]
	// The name alone makes the id, so that it stays the same whichever function or row breaks the rule.
	f := ledger.Finding{
		Kind: ledger.KindInvariant, Severity: ledger.Error, Resource: r.Name, File: r.Site.File, Line: r.Site.Line,
		Summary: fmt.Sprintf("The invariant %q is broken: %s", r.Name, b.Detail),
		Fix: "It holds when every item comes once and in order, with no fault. Make the write that breaks it conditional on the state " +
			"that it relies on, and fail the item while that state is missing, so that it comes again.",
	}
	if !holdsClean {
		f.Summary = fmt.Sprintf("The invariant %q is broken even in a clean run, with no fault: %s", r.Name, b.Detail)
		f.Fix = "Either the handler or the invariant is wrong for these samples. Check the invariant's fields against the rows, " +
			"and that the config seeds what it expects."
	}
	if r.InGo {
		f.Fix += " The rule is in Go, which the command cannot run: to play this again, give Search the option Reproducing(token)."
	}
	f.Items = b.cast(end)
	if len(f.Items) > 0 {
		f.Story = end.Journal.Story(f.Items...)
	}
	f.Differences = b.differences(end, clean, f.Items)
	var last *ledger.Call
	for _, touch := range b.touches() {
		if last == nil || touch.call.Seq > last.Seq {
			last = touch.call
		}
	}
	if last != nil {
		f.Sites = last.Sites
	}
	return f.Identify()
}

// touches are the calls behind the rows and writes that break the rule.
func (b *Breach) touches() []touch {
	var all []touch
	for _, row := range b.Rows {
		all = append(all, row.touches...)
	}
	for _, w := range b.Writes {
		all = append(all, w.touch)
	}
	return all
}

// cast lists the items whose story explains the breach: those behind it, else those that a fault hit, else
// all. The other steps of their entities come with them.
func (b *Breach) cast(end *End) []string {
	chosen := map[string]bool{}
	choose := func(ids []string) {
		for _, id := range ids {
			chosen[id] = true
		}
	}
	choose(b.Items)
	for _, touch := range b.touches() {
		choose(touch.entry.Items)
	}
	if len(chosen) == 0 {
		for _, e := range end.Journal.Events {
			if e.Kind == ledger.Hit {
				choose(e.Items)
			}
		}
	}
	entities := map[string]bool{}
	for _, item := range end.Journal.Items {
		if item.Step > 0 && chosen[item.ID] {
			entities[item.Group] = true
		}
	}
	var ids []string
	for _, item := range end.Journal.Items {
		if len(ids) < maxItems && (len(chosen) == 0 || chosen[item.ID] || item.Step > 0 && entities[item.Group]) {
			ids = append(ids, item.ID)
		}
	}
	return ids
}

// differences shows what breaks the rule, and then the other rows of those items that are not as in the clean run.
func (b *Breach) differences(end, clean *End, items []string) []ledger.Difference {
	var all []ledger.Difference
	add := func(d ledger.Difference) {
		if len(all) < maxEvidence && !slices.Contains(all, d) {
			all = append(all, d)
		}
	}
	compare := func(row *Row) ledger.Difference {
		return ledger.Difference{Resource: row.table, Key: row.key, Clean: clean.rowText(row), Faulty: end.rowText(row)}
	}
	for _, row := range b.Rows {
		add(compare(row))
	}
	for _, w := range b.Writes {
		add(ledger.Difference{Resource: w.Operation + " " + w.Resource, Clean: clean.timesMade(w), Faulty: end.timesMade(w)})
	}
	tables := b.Tables
	if tables == nil {
		tables = slices.Sorted(maps.Keys(end.Tables))
	}
	ofItems := func(t touch) bool {
		return slices.ContainsFunc(t.entry.Items, func(id string) bool { return slices.Contains(items, id) })
	}
	for _, table := range tables {
		for _, row := range slices.Concat(end.Tables[table], clean.Tables[table]) {
			if d := compare(row); d.Clean != d.Faulty && slices.ContainsFunc(row.touches, ofItems) {
				add(d)
			}
		}
	}
	return all
}

// rowText is the row with the same key, or "" when there is none.
func (e *End) rowText(like *Row) string {
	if row := e.rows[like.rowKey]; row != nil {
		return string(row.JSON)
	}
	return ""
}

// timesMade shows a write with the number of those like it, or "" when there is none.
func (e *End) timesMade(like *Write) string {
	n := 0
	for _, w := range e.Writes {
		if w.Operation == like.Operation && w.Resource == like.Resource && w.entry.Content == like.entry.Content {
			n++
		}
	}
	switch n {
	case 0:
		return ""
	case 1:
		return string(like.Body)
	}
	return fmt.Sprintf("%d × %s", n, like.Body)
}
