package reconcile

import (
	"slices"

	"github.com/aftermath/aftermath/ledger"
)

// onlyOnFailure is true for an extra fact that is not another copy of a clean one, such as an error log.
func (r *Reference) onlyOnFailure(extra *fact, sameTarget, clean []*fact) bool {
	if slices.ContainsFunc(sameTarget, func(one *fact) bool { return one.text == extra.text }) {
		return false
	}
	if extra.isRow() {
		if len(sameTarget) > 0 || r.made[extra.kind] {
			return (r.hasNewAttribute(extra) || r.hasNewLabel(extra)) && !r.repeatsContent(extra, clean)
		}
		return !r.repeatsContent(extra, clean)
	}
	if len(sameTarget) == 0 {
		return !r.made[extra.kind]
	}
	best := mostAlike(extra.text, len(sameTarget), func(i int) leafSet { return leavesOf(parse(sameTarget[i].text)) })
	return r.tellsOfFailure(extra, sameTarget[best])
}

// tellsOfFailure tells a notice of failure from a second charge, where both go to one endpoint.
func (r *Reference) tellsOfFailure(extra, clean *fact) bool {
	got, want := fields(parse(extra.text)), fields(parse(clean.text))
	lacks, adds := len(missingFrom(got, want)) > 0, len(missingFrom(want, got)) > 0
	var changed, newText, reworded, holdsAmount bool
	for path, v := range got {
		text, isText := v.(string)
		differs := canonical(v) != canonical(want[path])
		changed = changed || differs
		newText = newText || differs && isText
		reworded = reworded || isText && want[path] != nil && r.generalise(text) != r.generalise(scalarText(want[path]))
		holdsAmount = holdsAmount || r.amounts[scalarText(v)]
	}
	switch w := extra.last(); {
	case w.again && extra.class == ledger.Action:
		// A retry may renumber a reference, and add or drop an option. It keeps its words.
		return reworded || lacks && adds
	case lacks:
		return changed || !holdsAmount
	default:
		return w.afterFault && newText
	}
}

func (r *Reference) hasNewAttribute(row *fact) bool {
	stored, _ := parse(row.text).(map[string]any)
	return slices.ContainsFunc(sortedKeys(stored), func(name string) bool {
		return !r.attributes[child(valuePath(row.resource()), name)]
	})
}

// hasNewLabel is true for a row that says FAILED or SKIPPED where clean ones say something else. One
// that holds an amount may be a second entry in a ledger, unless a call has just failed.
func (r *Reference) hasNewLabel(row *fact) bool {
	relabelled, holdsAmount := false, false
	eachLeaf(parse(row.text), valuePath(row.resource()), func(path string, leaf any) {
		known := r.labels[path]
		relabelled = relabelled || known != nil && isLabel(leaf) && !known[scalarText(leaf)]
		holdsAmount = holdsAmount || r.amounts[scalarText(leaf)]
	})
	return relabelled && (!holdsAmount || row.last().afterFault)
}

// repeatsContent is true when a row holds, under another key, all that a clean row says about its item.
func (r *Reference) repeatsContent(row *fact, clean []*fact) bool {
	got, key := fields(parse(row.text)), fields(parse(row.key))
	return slices.ContainsFunc(clean, func(one *fact) bool {
		if !one.isRow() || one.resource() != row.resource() {
			return false
		}
		specific := false
		for path, v := range fields(parse(one.text)) {
			if _, inKey := key[path]; inKey {
				continue
			}
			if canonical(v) != canonical(got[path]) {
				return false
			}
			specific = specific || r.amounts[scalarText(v)] || len(r.names.In(canonical(v))) > 0
		}
		return specific || one.target == row.target
	})
}
