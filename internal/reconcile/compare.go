package reconcile

import (
	"cmp"
	"maps"
	"math/big"
	"slices"
	"strings"

	"github.com/aftermath/aftermath/ledger"
	"github.com/aftermath/aftermath/stack"
)

// mismatch is a fact that differs between a clean world and the one being judged. Either side may be nil.
type mismatch struct {
	want, got *fact
	// kinds say what it shows. A row can be both short in one field and over in another.
	kinds []ledger.Kind
	// shortfall is how far a sum fell short, when one did.
	shortfall *big.Rat
	// replacedOnly is set when all that is missing is the newest item's write to fields that each replaces.
	replacedOnly bool
	// copies counts an extra or missing fact in the clean world and in the other, in that order.
	copies [2]int
}

func (d mismatch) either() *fact { return cmp.Or(d.want, d.got) }

// comparison is the result of holding a world against one clean world.
type comparison struct {
	mismatches []mismatch
	// unjudged are the facts that only failure paths make.
	unjudged []*fact
}

func (r *Reference) compare(want, got *world) comparison {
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
	cleanFacts := want.split(got.merged)
	group(wanted, cleanFacts)
	group(found, got.split(got.merged))

	var c comparison
	for _, target := range targets {
		for _, d := range pairUp(wanted[target], found[target]) {
			if r.saysTheSame(d) {
				continue
			}
			r.classify(&d, wanted[target], cleanFacts)
			if d.want == nil || d.got == nil {
				d.copies = [2]int{countLike(wanted[target], d.either()), countLike(found[target], d.either())}
			}
			if d.either().last().Expect == stack.AtLeastOnce {
				d.kinds = slices.DeleteFunc(d.kinds, func(k ledger.Kind) bool { return k == ledger.KindDuplicate || k == ledger.KindRepeat })
				if len(d.kinds) == 0 {
					continue
				}
			}
			if len(d.kinds) == 0 {
				c.unjudged = append(c.unjudged, cmp.Or(d.got, d.want))
			} else {
				c.mismatches = append(c.mismatches, d)
			}
		}
	}
	return c
}

func countLike(facts []*fact, like *fact) (n int) {
	for _, one := range facts {
		if one.text == like.text {
			n++
		}
	}
	return n
}

// pairUp cancels equal facts, and pairs what is left where one is a changed form of the other.
func pairUp(want, got []*fact) []mismatch {
	if len(want) == 1 && len(got) == 1 {
		if want[0].text == got[0].text {
			return nil
		}
		return []mismatch{{want: want[0], got: got[0]}}
	}
	// Facts that look alike cancel within one item first, so that the right item is blamed.
	missing, extra := cancel(want, got, func(f *fact) string { return f.text + "\x00" + strings.Join(f.writes[0].Items, ",") })
	missing, extra = cancel(missing, extra, func(f *fact) string { return f.text })
	if len(missing)+len(extra) == 0 {
		return nil
	}

	cleanTexts := map[string]bool{}
	for _, one := range want {
		cleanTexts[one.text] = true
	}
	owner := func(f *fact) string { return strings.Join(f.writes[0].Items, ",") }
	changed := map[string][]*fact{}
	for _, one := range extra {
		if !cleanTexts[one.text] {
			changed[owner(one)] = append(changed[owner(one)], one)
		}
	}
	var all []mismatch
	paired := map[*fact]bool{}
	for _, one := range missing {
		d := mismatch{want: one}
		if candidates := changed[owner(one)]; len(candidates) > 0 {
			best := mostAlike(one.text, len(candidates), func(i int) leafSet { return leavesOf(parse(candidates[i].text)) })
			d.got, paired[candidates[best]] = candidates[best], true
			changed[owner(one)] = slices.Delete(candidates, best, best+1)
		}
		all = append(all, d)
	}
	for _, one := range extra {
		if !paired[one] {
			all = append(all, mismatch{got: one})
		}
	}
	return all
}

// differingFields lists the fields of one fact that the other lacks, or gives another value.
func differingFields(one, other *fact) []string {
	own, others := fields(parse(one.text)), fields(parse(other.text))
	return slices.DeleteFunc(sortedKeys(own), func(path string) bool { return canonical(own[path]) == canonical(others[path]) })
}

// saysTheSame is true for a message or call that differs from the clean one only in added fields, or
// in those that tell of other items. It is judged by count, and it was made.
func (r *Reference) saysTheSame(d mismatch) bool {
	if d.want == nil || d.got == nil || d.want.isRow() || d.want.summed != nil {
		return false
	}
	got := fields(parse(d.got.text))
	return !slices.ContainsFunc(differingFields(d.want, d.got), func(path string) bool {
		return got[path] == nil || !r.contextual[child(d.want.kind, path)]
	})
}

// saysSomethingElse is true when a message or call is not a changed form of the clean one, but of
// another sort, such as a notice of failure.
func saysSomethingElse(want, got *fact) bool {
	wanted, found := fields(parse(want.text)), fields(parse(got.text))
	return slices.ContainsFunc(differingFields(want, got), func(path string) bool { return found[path] == nil || isLabel(wanted[path]) })
}

func cancel(want, got []*fact, identity func(*fact) string) (missing, extra []*fact) {
	without := func(facts, others []*fact) (left []*fact) {
		counts := make(map[string]int, len(others))
		for _, one := range others {
			counts[identity(one)]++
		}
		for _, one := range facts {
			id := identity(one)
			if counts[id]--; counts[id] < 0 {
				left = append(left, one)
			}
		}
		return left
	}
	return without(want, got), without(got, want)
}

// classify leaves kinds empty when the difference is only a failure path's own business.
func (r *Reference) classify(d *mismatch, sameTarget, clean []*fact) {
	switch {
	case d.got == nil:
		d.kinds = []ledger.Kind{ledger.KindLost}
	case d.want != nil && r.tallies[d.want.kind] != nil:
		classifySum(d)
	case d.got.isRow() && (d.want != nil || d.got.before() != ""):
		r.classifyRow(d)
	case d.want != nil && saysSomethingElse(d.want, d.got):
		d.kinds = []ledger.Kind{ledger.KindLost}
	case d.want != nil:
		d.kinds = []ledger.Kind{ledger.KindDiverged}
	case r.onlyOnFailure(d.got, sameTarget, clean):
	case d.got.class == ledger.Message:
		d.kinds = []ledger.Kind{ledger.KindRepeat}
	default:
		d.kinds = []ledger.Kind{ledger.KindDuplicate}
	}
}

// classifyRow reads each differing field of a row.
func (r *Reference) classifyRow(d *mismatch) {
	resource := d.got.resource()
	seed := fields(r.value(resource, d.got.before()))
	want, got := seed, fields(parse(d.got.text))
	if d.want != nil {
		want = fields(parse(d.want.text))
	}
	wanted, made := d.want.writesByItem(), d.got.writesByItem()
	fewerWrites := slices.ContainsFunc(sortedKeys(wanted), func(id string) bool { return made[id] < wanted[id] })
	// Where each item replaces the last, one that was superseded rightly writes nothing.
	newestFewer := d.want != nil && slices.ContainsFunc(d.want.last().Items, func(id string) bool { return made[id] < wanted[id] })
	d.replacedOnly = newestFewer

	for _, path := range append(sortedKeys(want), missingFrom(want, got)...) {
		if canonical(want[path]) == canonical(got[path]) {
			continue
		}
		attribute, _, _ := strings.Cut(path, ".")
		// An attribute that only failure paths fill, such as lastError, is their own business.
		failurePath := got[path] != nil && r.app.Stack.Table(resource) != nil && !r.changed[r.attributeKind(resource, attribute)]
		if failurePath || strings.HasSuffix(path, ".replay-name") {
			continue
		}
		kind, shortfall := r.classifyField(child(valuePath(resource), path), seed[path], want[path], got[path], maps.Equal(wanted, made))
		replaced := r.latest[child(valuePath(resource), path)]
		if kind == ledger.KindDiverged && (fewerWrites && !replaced || newestFewer) {
			kind = ledger.KindLost
		}
		d.replacedOnly = d.replacedOnly && replaced
		if !slices.Contains(d.kinds, kind) {
			d.kinds = append(d.kinds, kind)
		}
		if shortfall != nil && (d.shortfall == nil || shortfall.Cmp(d.shortfall) > 0) {
			d.shortfall = shortfall
		}
	}
}

// classifyField takes sameWrites to say that each item wrote the row as often as in the clean run.
func (r *Reference) classifyField(path string, seed, want, got any, sameWrites bool) (ledger.Kind, *big.Rat) {
	if r.latest[path] {
		return ledger.KindDiverged, nil
	}
	wantList, isWantList := want.([]any)
	gotList, isGotList := got.([]any)
	if isWantList || isGotList {
		seedList, _ := seed.([]any)
		beyond := cmp.Compare(len(gotList), len(wantList))
		if len(wantList) < len(seedList) {
			beyond = -beyond
		}
		return byDirection(beyond), nil
	}
	if got == nil {
		return ledger.KindLost, nil
	}
	start, okStart := number(seed)
	wanted, okWanted := number(want)
	found, okFound := number(got)
	if !okStart || !okWanted || !okFound {
		return ledger.KindDiverged, nil
	}
	// A number that the clean run leaves where it was has no direction.
	step, moved := wanted.Sub(wanted, start), found.Sub(found, start)
	if step.Sign() == 0 {
		if r.noise.counters[path] || r.sums[path] {
			return ledger.KindDuplicate, nil
		}
		return ledger.KindDiverged, nil
	}
	ratio := new(big.Rat).Quo(moved, step)
	if !r.noise.counters[path] && !r.sums[path] && (sameWrites || !ratio.IsInt()) {
		return ledger.KindDiverged, nil
	}
	kind := byDirection(ratio.Cmp(big.NewRat(1, 1)))
	if kind == ledger.KindLost {
		return kind, step.Abs(step.Sub(step, moved))
	}
	return kind, nil
}

func byDirection(beyond int) ledger.Kind {
	return [...]ledger.Kind{ledger.KindLost, ledger.KindDiverged, ledger.KindDuplicate}[beyond+1]
}
