package reconcile

import (
	"slices"
	"strings"

	"github.com/aftermath/aftermath/internal/reconcile/document"
	"github.com/aftermath/aftermath/ledger"
)

// Masking must keep identity. A reference that a handler draws at random is noise, but where it is both stored
// and sent, the two must be the same one.

// link says that a random value at a path of one kind of fact is in another kind too.
type link struct {
	from string
	at   document.Path
	to   string
}

// leastLinked is the width below which a random value could be in another text by chance.
const leastLinked = 6

func (f *fact) raw() (root document.Path, text string) {
	if f.isRow() {
		return valueRoot(f.resource()), f.after()
	}
	return contentRoot(f.resource()), f.last().Content
}

// drawn returns the noise in a fact that is wide enough to be an id.
func (m *Model) drawn(f *fact) map[document.Path][]string {
	all := map[document.Path][]string{}
	root, text := f.raw()
	m.Mask(root, document.Parse(text), func(at document.Path, hidden string) {
		if len(hidden) >= leastLinked {
			all[at] = append(all[at], hidden)
		}
	})
	return all
}

func (f *fact) holds(value string) bool {
	_, text := f.raw()
	return strings.Contains(text, value) || strings.Contains(f.last().Key, value)
}

// learnLinks leaves out times, which a retry rightly reads anew, and the ids that Lambda gave, which only trace.
func (m *Model) learnLinks() error {
	j := m.first
	facts := filter(m.project(j).facts, func(one *fact) bool { return m.isEffect(one.last()) })
	values := map[link]string{}
	var candidates []link
	for _, from := range facts {
		drawn := m.drawn(from)
		for _, at := range sortedKeys(drawn) {
			value := drawn[at][0]
			for _, to := range facts {
				if l := (link{from.kind, at, to.kind}); to.kind != from.kind && to.holds(value) && !isGivenID(j, value) {
					candidates, values[l] = appendNew(candidates, l), value
				}
			}
		}
	}
	if candidates == nil || isSkewed(j) {
		return nil
	}
	reseeded, err := m.clean.ifPossible(byEntity(m.items)[0], Reseeded)
	if reseeded == nil {
		return err
	}
	again := m.project(reseeded).facts
	m.links = filter(candidates, func(l link) bool {
		return slices.ContainsFunc(again, func(f *fact) bool {
			other := m.drawn(f)[l.at]
			return f.kind == l.from && other != nil && isRedrawn(values[l], other[0])
		})
	})
	return nil
}

func isGivenID(j *ledger.Journal, value string) bool {
	return slices.ContainsFunc(j.Invocations, func(inv ledger.Invocation) bool {
		return strings.Contains(value, inv.RequestID) && inv.RequestID != "" ||
			slices.ContainsFunc(inv.Attempts, func(a ledger.Attempt) bool { return strings.Contains(value, a.MessageID) })
	})
}

// isRedrawn is false for two times that differ only in their last digits, as those of concurrent calls may.
func isRedrawn(a, b string) bool {
	differing := 0
	for i := range min(len(a), len(b)) {
		if a[i] != b[i] {
			differing++
		}
	}
	return 3*differing > len(a)
}
