package reconcile

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/aftermath/aftermath/internal/reconcile/document"
	"github.com/aftermath/aftermath/ledger"
)

// shape says how a difference came about.
type shape int

const (
	// missing: only the clean world has the fact.
	missing shape = iota
	// extra: only the other world has it.
	extra
	// changed: one field of it has another value.
	changed
)

// difference is one way in which a run's world differs from a clean one.
type difference struct {
	shape
	// want is the fact in the clean world, and got the one in the run's. A row that a world did not touch has none there.
	want, got *fact
	// siblings are the clean world's facts with the same target.
	siblings []*fact
	// field is what changed, from seed before the run to wanted in the clean world and to found in the other.
	field               document.Path
	seed, wanted, found any
	// copies count the facts just like a missing or extra one, in each world.
	cleanCopies, copies int

	ruling
}

func (d *difference) either() *fact { return cmp.Or(d.want, d.got) }

func (d *difference) effect() effect { return d.either().last().effect() }

// diff lists every way in which two worlds differ. It has no opinion on any.
func (m *Model) diff(want, got *world) []*difference {
	wanted, found := map[string][]*fact{}, map[string][]*fact{}
	var targets []string
	group := func(into map[string][]*fact, facts []*fact) {
		for _, one := range facts {
			if wanted[one.target] == nil && found[one.target] == nil {
				targets = append(targets, one.target)
			}
			into[one.target] = append(into[one.target], one)
		}
	}
	group(wanted, m.split(want, want, got.merged))
	group(found, m.split(got, want, got.merged))

	var all []*difference
	for _, target := range targets {
		pairs := pairUp(wanted[target], found[target])
		if pairs == nil {
			continue
		}
		cleanCopies, copies := countTexts(wanted[target]), countTexts(found[target])
		for _, d := range pairs {
			d.siblings, d.cleanCopies, d.copies = wanted[target], cleanCopies[d.either().text], copies[d.either().text]
			all = append(all, m.byField(d)...)
		}
	}
	return all
}

func countTexts(facts []*fact) map[string]int {
	counts := make(map[string]int, len(facts))
	for _, one := range facts {
		counts[one.text]++
	}
	return counts
}

// byField gives a difference for each field of a fact that is in both worlds, as a seed row is.
func (m *Model) byField(pair difference) []*difference {
	switch {
	case pair.got == nil, pair.want != nil && pair.want.isDeletion():
		pair.shape = missing
		return []*difference{&pair}
	case pair.want == nil && (!pair.got.isRow() || pair.got.before() == "" || pair.got.isDeletion()):
		pair.shape = extra
		return []*difference{&pair}
	}
	var seed document.Fields
	if pair.got.isRow() {
		seed = document.FieldsOf(m.value(pair.got.resource(), pair.got.before()))
	}
	wanted, found := seed, pair.got.fields()
	if pair.want != nil {
		wanted = pair.want.fields()
	}
	var all []*difference
	for _, at := range wanted.Differing(found) {
		d := pair
		d.shape, d.field, d.seed, d.wanted, d.found = changed, at, seed[at], wanted[at], found[at]
		all = append(all, &d)
	}
	return all
}

func (f *fact) owner() string { return strings.Join(f.writes[0].Items, separator) }

// pairUp cancels equal facts, and pairs what is left where one is a changed form of the other.
func pairUp(want, got []*fact) []difference {
	if len(want) == 1 && len(got) == 1 {
		if want[0].text == got[0].text {
			return nil
		}
		return []difference{{want: want[0], got: got[0]}}
	}
	// Facts that look alike cancel within one item first, so that the right item is blamed.
	lacking, surplus := cancel(want, got, func(f *fact) string { return f.text + separator + f.owner() })
	lacking, surplus = cancel(lacking, surplus, func(f *fact) string { return f.text })
	if len(lacking)+len(surplus) == 0 {
		return nil
	}

	cleanTexts, novel := countTexts(want), map[string][]*fact{}
	for _, one := range surplus {
		if cleanTexts[one.text] == 0 {
			novel[one.owner()] = append(novel[one.owner()], one)
		}
	}
	var all []difference
	paired := map[*fact]bool{}
	for _, one := range lacking {
		d := difference{want: one}
		if candidates := filter(novel[one.owner()], func(f *fact) bool { return !paired[f] }); candidates != nil {
			d.got = candidates[document.MostAlike(one.text, candidates, (*fact).leaves)]
			paired[d.got] = true
		}
		all = append(all, d)
	}
	for _, one := range surplus {
		if !paired[one] {
			all = append(all, difference{got: one})
		}
	}
	return all
}

func cancel(want, got []*fact, identify func(*fact) string) (lacking, surplus []*fact) {
	without := func(facts, others []*fact) []*fact {
		counts := make(map[string]int, len(others))
		for _, one := range others {
			counts[identify(one)]++
		}
		return filter(facts, func(one *fact) bool {
			id := identify(one)
			counts[id]--
			return counts[id] < 0
		})
	}
	return without(want, got), without(got, want)
}

// evidence shows both sides to people. A row that one world did not touch is as it was before the run.
func (m *Model) evidence(d *difference) ledger.Difference {
	one := d.either()
	side := func(f *fact) string {
		if f != nil {
			return f.text
		} else if one.isRow() {
			return document.Canonical(m.value(one.resource(), one.before()))
		}
		return ""
	}
	shown := ledger.Difference{Operation: d.effect().operation, Resource: one.resource(), Key: one.key, Clean: side(d.want), Faulty: side(d.got)}
	switch {
	case d.shape != changed && d.cleanCopies > 0 && d.copies > 0:
		shown.Clean, shown.Faulty = fmt.Sprintf("%d × %s", d.cleanCopies, one.text), fmt.Sprintf("%d × %s", d.copies, one.text)
	case d.got == nil && one.text == deleted:
		shown.Clean, shown.Faulty = "", "still there"
	}
	return shown
}
