package reconcile

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/aftermath/aftermath/internal/reconcile/document"
	"github.com/aftermath/aftermath/ledger"
	"github.com/aftermath/aftermath/stack"
)

// One write may hold a whole batch, as a settlement file does. Which items come together means nothing, so such a
// write is judged by each item's share of it: the lines that name the item, and what stands around all the lines.

// layout is what clean runs teach about a kind of write that holds whole batches.
type layout struct {
	// moves holds the fields of a share that depend on the other items, as a line number or a count does.
	moves map[document.Path]bool
	// joined holds the texts that have a line for each item. With one item, such a text may have no line break.
	joined map[document.Path]bool
	// means holds the numbers that lie between the items' own, as an average does.
	means map[document.Path]bool
}

// share is a write, less the lines of all items but one.
type share struct {
	item string
	// fields go into lists too, and into texts of several words. The lines that name no item are numbered apart.
	fields document.Fields
	// lines counts the item's own lines in each list.
	lines map[document.Path]int
	// partners holds all the items that an own line names, for each field that stands directly in it.
	partners map[document.Path][]string
}

// ownLine, with a number, stands in a path for a line that names the item.
const ownLine = "own#"

func isInOwnLine(at document.Path) bool {
	return slices.ContainsFunc(at.Names(), func(name string) bool { return strings.HasPrefix(name, ownLine) })
}

// isGroup is true for a word or number that is an item's group, such as its account.
func (m *Model) isGroup(v any) bool {
	return slices.ContainsFunc(m.items, func(item stack.Item) bool { return item.Group == document.ScalarText(v) })
}

// showsAmount is true for an item's amount, however a file writes it.
func (m *Model) showsAmount(v any) bool {
	n, isFigure := document.Figure(v)
	return isFigure && m.holdsAmount(document.Decimal(n))
}

// headingOf is the words that stand around the item's lines, and its group.
func (m *Model) headingOf(s *share) string {
	words := maps.Clone(s.fields)
	maps.DeleteFunc(words, func(at document.Path, v any) bool {
		_, isNumber := document.Number(v)
		return (isNumber || m.showsAmount(v)) && !m.isGroup(v) || isInOwnLine(at)
	})
	return document.Canonical(words.Document())
}

// sharesOf divides a write among its items, in one pass.
func (m *Model) sharesOf(whole *fact) (all []*share) {
	byItem := map[string]*share{}
	for _, id := range whole.last().Items {
		byItem[id] = &share{item: id, fields: document.Fields{}, lines: map[document.Path]int{}, partners: map[document.Path][]string{}}
		all = append(all, byItem[id])
	}
	fields := whole.fields()
	if l := m.layoutOf(whole.kind); l != nil {
		for at := range l.joined {
			fields.AsLines(at)
		}
	}
	m.deal(byItem, nil, "", fields.Document())
	return all
}

// deal gives a value to the shares. A line that names some items goes only to those.
func (m *Model) deal(shares map[string]*share, partners []string, at document.Path, v any) {
	dealIfNamed := func(text string, line any) bool {
		named := m.names.In(text)
		for _, id := range named {
			if s := shares[id]; s != nil {
				s.lines[at]++
				m.deal(map[string]*share{id: s}, named, at.Child(fmt.Sprint(ownLine, s.lines[at])), line)
			}
		}
		return named != nil
	}
	if text, isText := v.(string); isText {
		v = document.Words(text)
	}
	switch v := v.(type) {
	case map[string]any:
		for _, name := range sortedKeys(v) {
			if !dealIfNamed(name, v[name]) {
				m.deal(shares, partners, at.Child(name), v[name])
			}
		}
	case []any:
		unnamed := 0
		for _, line := range v {
			if !dealIfNamed(document.Canonical(line), line) {
				unnamed++
				m.deal(shares, partners, at.Child(strconv.Itoa(unnamed)), line)
			}
		}
	default:
		for _, s := range shares {
			s.fields[at], s.partners[at] = v, partners
		}
	}
}

// cleanShares holds what each item leaves by itself, in the facts of one kind.
type cleanShares map[string][]*share

func (m *Model) cleanSharesIn(w *world, kind string) cleanShares {
	all := cleanShares{}
	for _, one := range w.ofKind(kind) {
		for _, s := range m.sharesOf(one) {
			all[s.item] = append(all[s.item], s)
		}
	}
	return all
}

// mostLike returns nil for an item that has no clean share.
func (all cleanShares) mostLike(s *share) *share {
	if all[s.item] == nil {
		return nil
	}
	return slices.MinFunc(all[s.item], func(a, b *share) int { return len(a.fields.Differing(s.fields)) - len(b.fields.Differing(s.fields)) })
}

// portion is a share of a run's write, beside the item's clean one.
type portion struct {
	*share
	clean *share
	// subtotals holds each number of the clean shares that have the same heading, or stand in the same line, added up.
	subtotals map[document.Path]*big.Rat
}

// copies is how many times over the write holds the item's lines. One line too many counts as a copy.
func (p portion) copies() int {
	most := 1
	for at, n := range p.clean.lines {
		most = max(most, (p.lines[at]+n-1)/n)
	}
	return most
}

// portions divides a write among its items. sums holds each number of their clean shares, added up. It is nil
// when some item has no clean share.
func (m *Model) portions(whole *fact, clean cleanShares) (all []portion, sums map[document.Path]*big.Rat) {
	sums = map[document.Path]*big.Rat{}
	for _, s := range m.sharesOf(whole) {
		all = append(all, portion{share: s, clean: clean.mostLike(s)})
	}
	byItem := map[string]portion{}
	sections := map[string]map[document.Path]*big.Rat{}
	for i := range all {
		p := &all[i]
		if p.clean == nil {
			return all, nil
		}
		heading := m.headingOf(p.clean)
		if sections[heading] == nil {
			sections[heading] = map[document.Path]*big.Rat{}
		}
		p.subtotals, byItem[p.item] = sections[heading], *p
		for at, v := range p.clean.fields {
			if n, isNumber := document.Figure(v); isNumber && !isInOwnLine(at) {
				n.Mul(n, big.NewRat(int64(p.copies()), 1))
				p.subtotals[at] = new(big.Rat).Add(n, cmp.Or(p.subtotals[at], new(big.Rat)))
				sums[at] = n.Add(n, cmp.Or(sums[at], new(big.Rat)))
			}
		}
	}
	for i := range all {
		p := &all[i]
		p.subtotals = maps.Clone(p.subtotals)
		for at, partners := range p.partners {
			if _, isNumber := document.Figure(p.fields[at]); isNumber && len(partners) > 1 {
				p.subtotals[at] = sumOver(partners, byItem, at)
			}
		}
	}
	return all, sums
}

// sumOver is nil when one of the items has no number there.
func sumOver(items []string, portions map[string]portion, at document.Path) *big.Rat {
	sum := new(big.Rat)
	for _, id := range items {
		p, isHeld := portions[id]
		if !isHeld {
			return nil
		}
		n, isNumber := document.Figure(p.clean.fields[at])
		if !isNumber {
			return nil
		}
		sum.Add(sum, n.Mul(n, big.NewRat(int64(p.copies()), 1)))
	}
	return sum
}

// differing lists the clean share's fields that have another value here, but for the totals that are right.
// A count is no total: it may rightly take in records that have no line.
func (p portion) differing(sums map[document.Path]*big.Rat) []document.Path {
	return filter(sortedKeys(p.clean.fields), func(at document.Path) bool {
		wanted, found := p.clean.fields[at], p.fields[at]
		_, isNumber := document.Figure(found)
		own, hasOwn := document.Figure(wanted)
		isCount := hasOwn && document.Decimal(own) == "1"
		mayBeTotal := isNumber && !isInOwnLine(at) && !isCount
		isTotal := mayBeTotal && (sums == nil || isSum(found, sums[at]))
		return !document.Equal(wanted, found) && !isTotal
	})
}

// isSum allows for the error of adding in floats, which is far below a cent.
func isSum(v any, sum *big.Rat) bool {
	n, isNumber := document.Figure(v)
	if !isNumber || sum == nil {
		return false
	}
	gap := n.Sub(n, sum)
	return gap.Abs(gap).Cmp(big.NewRat(1, 1e6)) < 0
}

// isRoundedSum is true for a figure such as a tax, which is rounded once for the batch. It may be off by half a unit
// of its last digit for each item, but never by as much as half of an item's part.
func isRoundedSum(v, own any, sum *big.Rat) bool {
	n, isNumber := document.Figure(v)
	part, hasPart := document.Figure(own)
	if !isNumber || !hasPart || sum == nil || part.Sign() == 0 {
		return false
	}
	places := 0
	for _, text := range []string{document.Decimal(n), document.Decimal(sum)} {
		_, fraction, _ := strings.Cut(text, ".")
		places = max(places, len(fraction))
	}
	found, _ := n.Float64()
	total, _ := sum.Float64()
	each, _ := part.Float64()
	gap, items := math.Abs(found-total), math.Abs(total/each)
	return gap <= (items+1)/2*math.Pow10(-places) && gap < math.Abs(each)/2
}

// learnLayouts sees which fields of a share change with no fault: in a full batch, or with no item before it.
func (m *Model) learnLayouts(batched *ledger.Journal) {
	inBatch := m.project(batched)
	if len(inBatch.merged) == 0 {
		return
	}
	singly, others := m.project(m.together), []*world{inBatch}
	for _, j := range m.alone {
		others = append(others, m.project(j))
	}
	rewritten := func(one *fact) bool { return len(one.writes) > 1 }
	for kind := range inBatch.merged {
		// A row that several writes build up holds more than the items of its last.
		if m.rules[kind] == nil || slices.ContainsFunc(singly.ofKind(kind), rewritten) {
			continue
		}
		l := &layout{moves: map[document.Path]bool{}, joined: map[document.Path]bool{}, means: map[document.Path]bool{}}
		for _, one := range inBatch.ofKind(kind) {
			for _, at := range one.fields().Multiline() {
				l.joined[at] = true
			}
		}
		m.rules[kind].layout = l
		clean := m.cleanSharesIn(singly, kind)
		for _, other := range others {
			for _, one := range other.ofKind(kind) {
				all, sums := m.portions(one, clean)
				l.learn(filter(all, func(p portion) bool { return p.clean != nil }), sums)
			}
		}
	}
}

func (l *layout) learn(all []portion, sums map[document.Path]*big.Rat) {
	var own []document.Fields
	for _, p := range all {
		own = append(own, p.clean.fields)
	}
	for _, p := range all {
		for _, at := range p.differing(sums) {
			if l.moves[at] = true; isInOwnLine(at) {
				continue
			}
			l.means[at] = l.means[at] || isMean(p.fields[at], at, own, false)
			// Lines that fill up a block are all alike, and a larger batch leaves out more of them.
			for other, v := range p.clean.fields {
				if p.fields[at] == nil && !isInOwnLine(other) && document.Equal(v, p.clean.fields[at]) {
					l.moves[other] = true
				}
			}
		}
	}
}

// layoutOf is nil when a write of that kind can be judged only by which items it holds.
func (m *Model) layoutOf(kind string) *layout {
	if r := m.rules[kind]; r != nil {
		return r.layout
	}
	return nil
}

// movesInBatch is true for a field that has another value in a clean batch too. Only its owner can say if it may.
func (m *Model) movesInBatch(d *difference) bool {
	l := m.layoutOf(d.got.kind)
	return l != nil && d.got.isShare && l.moves[d.field]
}

// textOf is the clean share, with what is wrong in this one. A field that moves may have any value, as long as the
// item's group and its amount, or its section's subtotal, are still there: a batch that is paid to its first item's
// account has lost the others'.
func (m *Model) textOf(p portion, l *layout, sums map[document.Path]*big.Rat) string {
	fields := maps.Clone(p.clean.fields)
	for _, at := range p.differing(sums) {
		wanted := p.clean.fields[at]
		if !m.showsAmount(wanted) && isRoundedSum(p.fields[at], wanted, sums[at]) {
			continue
		}
		isOwn := m.showsAmount(wanted) || m.isGroup(wanted)
		isElsewhere := slices.ContainsFunc(sortedKeys(p.fields), func(other document.Path) bool {
			isComparable := isInOwnLine(other) == isInOwnLine(at) || len(p.clean.lines) == 0
			return isComparable && (document.Equal(p.fields[other], wanted) || isSum(p.fields[other], p.subtotals[at]))
		})
		if !l.moves[at] || isOwn && !isElsewhere && !l.means[at] {
			fields[at] = p.fields[at]
		}
	}
	return document.Canonical(fields.Document())
}

// split returns a world's facts, with each of a merged kind replaced by one for each item that it holds.
func (m *Model) split(w, want *world, merged map[string]bool) []*fact {
	if len(merged) == 0 {
		return w.facts
	}
	facts := filter(w.facts, func(one *fact) bool { return !merged[one.kind] })
	for _, kind := range sortedKeys(merged) {
		l, clean := m.layoutOf(kind), cleanShares{}
		if l != nil {
			clean = m.cleanSharesIn(want, kind)
		}
		for _, whole := range w.ofKind(kind) {
			all, sums := m.portions(whole, clean)
			for _, p := range all {
				text, copies := document.Canonical(map[string]any{"holds": p.item}), 1
				if p.clean != nil {
					text, copies = m.textOf(p, l, sums), p.copies()
				}
				for range copies {
					facts = append(facts, whole.partFor(p.item, text))
				}
			}
		}
	}
	return facts
}

func (f *fact) partFor(item, text string) *fact {
	w, own := *f.last(), *f.last().Entry
	own.Items, own.Before, w.Entry = []string{item}, "", &own
	part := &fact{class: f.class, identity: f.identity, text: text, writes: []*write{&w}, isShare: true}
	part.target = "shares " + f.kind + " " + item
	return part
}
