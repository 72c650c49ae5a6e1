package reconcile

import (
	"fmt"
	"slices"

	"github.com/aftermath/aftermath/internal/reconcile/document"
	"github.com/aftermath/aftermath/ledger"
	"github.com/aftermath/aftermath/stack"
)

// checkVersions finds an older item's write that stands over a newer one's. A clean run in that order does the
// same, so no difference shows it.
func checkVersions(h *history, c *comparison) []breach {
	var all []breach
	add := func(how mechanism, row *fact, older, newer stack.Item, summary string) {
		d := &difference{shape: changed, want: c.inOrder.row(row.target), got: row}
		all = append(all, breach{
			kind: ledger.KindOrder, how: how, effect: row.last().effect(), items: []string{older.ID, newer.ID}, at: row.last(),
			summary: summary, evidence: []ledger.Difference{h.evidence(d)},
		})
	}
	if h.overwritesAnyField() {
		for _, row := range filter(c.got.facts, func(one *fact) bool { return one.isRow() && len(one.writes) > 1 && h.isEffect(one.last()) }) {
			setters := h.setters(row)
			for _, at := range sortedKeys(setters) {
				final := h.sent[setters[at][len(setters[at])-1]]
				if newer, found := h.newerThan(final, setters[at]); found && !h.ignoresField(row, at) {
					add(olderOverwrote, row, final, newer, fmt.Sprintf("version %s overwrote the newer version %s in %s %s (%s)",
						final.Version, newer.Version, row.resource(), row.key, at))
					break
				}
			}
		}
	}
	// Where the version is part of the key, an older item overwrites a newer one by deleting its row.
	for _, row := range rowsOf(h.all) {
		if w := row.last(); w.After == "" && len(w.Items) == 1 && mayBeEffect(w.Entry) {
			older := h.sent[w.Items[0]]
			if newer, found := h.newerThan(older, row.items()); found && c.inOrder.keeps(row.target) {
				add(olderDeleted, row, older, newer, fmt.Sprintf("version %s deleted the newer version %s from %s %s",
					older.Version, newer.Version, row.resource(), row.key))
			}
		}
	}
	return all
}

func (w *world) keeps(target string) bool {
	row := w.row(target)
	return row != nil && !row.isDeletion()
}

func (h *history) newerThan(item stack.Item, among []string) (stack.Item, bool) {
	for _, id := range among {
		if other := h.sent[id]; other.Group == item.Group && item.Version != "" && compareVersions(other.Version, item.Version) > 0 {
			return other, true
		}
	}
	return stack.Item{}, false
}

// setters gives, for each field that items overwrite, the items that changed it, in order.
func (h *history) setters(row *fact) map[document.Path][]string {
	setters := map[document.Path][]string{}
	previous := document.FieldsOf(h.value(row.resource(), row.before()))
	for _, w := range row.writes {
		current := h.fieldsAfter(w)
		for at, v := range current {
			if len(w.Items) > 0 && h.column(w.Resource, at).latest && !document.Equal(v, previous[at]) {
				setters[at] = append(setters[at], h.author(w, v))
			}
		}
		previous = current
	}
	return setters
}

// author returns the item whose value a write stored. That is the writer, unless the value is another
// item's id or version, as when a merged write keeps the newest.
func (h *history) author(w *write, value any) string {
	text := document.ScalarText(value)
	if named := h.names.In(text); len(named) == 1 {
		return named[0]
	}
	if i := slices.IndexFunc(w.Items, func(id string) bool { return h.sent[id].Version == text || h.sent[id].Amount == text }); i >= 0 {
		return w.Items[i]
	}
	return slices.MaxFunc(w.Items, func(a, b string) int { return compareVersions(h.sent[a].Version, h.sent[b].Version) })
}
