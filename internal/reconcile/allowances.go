package reconcile

import (
	"slices"

	"github.com/aftermath/aftermath/ledger"
)

// The excuses that take more clean runs to apply.

// excuseUnfinished excuses what unfinished items explain. Any part of such an item may have landed, but only
// once, and a row that it shares must be right for those that did write it.
func (h *history) excuseUnfinished(c *comparison, settled, partial []string) error {
	unfinished, replaced := setOf(partial), map[string]bool{}
	for _, d := range unexcused(c.differences) {
		wanted, made := d.want.writesByItem(), d.got.writesByItem()
		var wrote []string
		var absent, halfway, shared bool
		for _, id := range sortedKeys(wanted) {
			switch {
			case !unfinished[id]:
				shared = true
			case made[id] == 0:
				absent = true
			default:
				wrote, halfway = append(wrote, id), halfway || made[id] < wanted[id]
			}
		}
		switch target := d.either().target; {
		case len(wrote) == 0 && !absent, shared && !absent && !halfway:
		case shared && !halfway:
			// The row is held against a clean run without the items that never got to it.
			if d.excuse = unfinishedItem; replaced[target] {
				continue
			}
			replaced[target] = true
			closer, err := h.bestOrder(h.inReferenceOrder(append(wrote, settled...)), c.got)
			if err != nil {
				return err
			}
			c.differences = append(c.differences, filter(closer.differences, func(d *difference) bool { return d.either().target == target })...)
		case d.kind == ledger.KindDuplicate || d.kind == ledger.KindLost && !shared && h.allGone(sortedKeys(wanted)):
		default:
			d.excuse = unfinishedItem
		}
	}
	return nil
}

// allGone is true for well-formed items of which no copy is left, so that what they lack will stay lacking.
func (h *history) allGone(ids []string) bool {
	return !slices.ContainsFunc(ids, func(id string) bool { return h.trails[id].Malformed || h.isHeld(h.trails[id]) })
}

// control makes a clean run in the variant, and returns how it differs from the plain one. Those differences come
// from the variant alone. It reports too whether the handler works at all there.
func (h *history) control(v Variant) (differences []*difference, works bool, err error) {
	j, err := h.clean(h.items, v)
	if err != nil {
		return nil, false, err
	}
	return unexcused(h.compare(h.project(h.together), h.project(j))), h.failureIn(j) == "", nil
}

// excuseReordering excuses a field, such as a checksum, that other bytes for the same JSON change with no fault at all.
// One that holds a value of the body is no digest: the handler has taken another field for it.
func (h *history) excuseReordering(c *comparison) error {
	suspects := filter(unexcused(c.differences), func(d *difference) bool {
		return d.shape == changed && !slices.ContainsFunc(d.got.items(), func(id string) bool { return isInBody(h.sent[id], d.wanted) })
	})
	if !h.journal.ReorderedKeys || suspects == nil {
		return nil
	}
	moved, _, err := h.control(Reordered)
	for _, d := range suspects {
		if slices.ContainsFunc(moved, func(m *difference) bool { return m.shape == changed && m.got.kind == d.got.kind && m.field == d.field }) {
			d.excuse = reorderedKeys
		}
	}
	return err
}

// excuseHour is for a run around midnight. A handler that keeps office hours acts otherwise then than in the
// clean runs, and only what it does twice can be judged. It reports whether the handler is such a one.
func (h *history) excuseHour(c *comparison) (bool, error) {
	moved, works, err := h.control(Evening)
	if err != nil || moved == nil && works {
		return false, err
	}
	for _, d := range unexcused(c.differences) {
		if d.kind != ledger.KindDuplicate {
			d.excuse = otherHour
		}
	}
	return true, nil
}
