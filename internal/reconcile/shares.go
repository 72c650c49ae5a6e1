package reconcile

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"unicode"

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
}

// share is a write, less the lines of all items but one.
type share struct {
	item string
	// fields go into lists too, and into texts of several words. The lines that name no item are numbered apart.
	fields document.Fields
	// lines counts the item's own lines in each list.
	lines map[document.Path]int
}

// ownLine, with a number, stands in a path for a line that names the item.
const ownLine = "own#"

func isInOwnLine(at document.Path) bool {
	return slices.ContainsFunc(at.Names(), func(name string) bool { return strings.HasPrefix(name, ownLine) })
}

// sharesOf divides a write among its items, in one pass.
func (m *Model) sharesOf(whole *fact) (all []*share) {
	byItem := map[string]*share{}
	for _, id := range whole.last().Items {
		byItem[id] = &share{item: id, fields: document.Fields{}, lines: map[document.Path]int{}}
		all = append(all, byItem[id])
	}
	fields := whole.fields()
	if l := m.layoutOf(whole.kind); l != nil {
		for at := range l.joined {
			fields.AsLines(at)
		}
	}
	m.deal(byItem, "", fields.Document())
	return all
}

// deal gives a value to the shares. A line that names some items goes only to those.
func (m *Model) deal(shares map[string]*share, at document.Path, v any) {
	dealIfNamed := func(text string, line any) bool {
		named := m.names.In(text)
		for _, id := range named {
			if s := shares[id]; s != nil {
				s.lines[at]++
				m.deal(map[string]*share{id: s}, at.Child(fmt.Sprint(ownLine, s.lines[at])), line)
			}
		}
		return named != nil
	}
	if text, isText := v.(string); isText {
		v = wordsOf(text)
	}
	switch v := v.(type) {
	case map[string]any:
		for _, name := range sortedKeys(v) {
			if !dealIfNamed(name, v[name]) {
				m.deal(shares, at.Child(name), v[name])
			}
		}
	case []any:
		unnamed := 0
		for _, line := range v {
			if !dealIfNamed(document.Canonical(line), line) {
				unnamed++
				m.deal(shares, at.Child(strconv.Itoa(unnamed)), line)
			}
		}
	default:
		for _, s := range shares {
			s.fields[at] = v
		}
	}
}

// wordsOf reads a sentence or a line of CSV as a list. A word that is a number becomes one.
func wordsOf(text string) any {
	var words []any
	for word := range strings.FieldsFuncSeq(text, func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune(",;|", r) }) {
		if number, isNumber := document.Parse(word).(json.Number); isNumber {
			words = append(words, number)
		} else {
			words = append(words, word)
		}
	}
	if len(words) == 1 {
		return words[0]
	}
	return words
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
		all = append(all, portion{s, clean.mostLike(s)})
	}
	for _, p := range all {
		if p.clean == nil {
			return all, nil
		}
		for at, v := range p.clean.fields {
			if n, isNumber := document.Number(v); isNumber && !isInOwnLine(at) {
				n.Mul(n, big.NewRat(int64(p.copies()), 1))
				sums[at] = n.Add(n, cmp.Or(sums[at], new(big.Rat)))
			}
		}
	}
	return all, sums
}

// differing lists the clean share's fields that have another value here, but for the totals that are right.
// A count is no total: it may rightly take in records that have no line.
func (p portion) differing(sums map[document.Path]*big.Rat) []document.Path {
	return filter(sortedKeys(p.clean.fields), func(at document.Path) bool {
		wanted, found := p.clean.fields[at], p.fields[at]
		n, isNumber := document.Number(found)
		mayBeTotal := isNumber && !isInOwnLine(at) && wanted != json.Number("1")
		isTotal := mayBeTotal && (sums == nil || sums[at] != nil && sums[at].Cmp(n) == 0)
		return !document.Equal(wanted, found) && !isTotal
	})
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
		l := &layout{moves: map[document.Path]bool{}, joined: map[document.Path]bool{}}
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
				for _, p := range filter(all, func(p portion) bool { return p.clean != nil }) {
					for _, at := range p.differing(sums) {
						l.moves[at] = true
					}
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
// item's amount and group are still there: a batch that is paid to its first item's account has lost the others'.
func (m *Model) textOf(p portion, l *layout, sums map[document.Path]*big.Rat) string {
	fields := maps.Clone(p.clean.fields)
	for _, at := range p.differing(sums) {
		wanted := p.clean.fields[at]
		isOwn := m.holdsAmount(wanted) || slices.ContainsFunc(m.items, func(item stack.Item) bool { return item.Group == wanted })
		isElsewhere := slices.ContainsFunc(sortedKeys(p.fields), func(other document.Path) bool {
			isComparable := isInOwnLine(other) == isInOwnLine(at) || len(p.clean.lines) == 0
			return isComparable && document.Equal(p.fields[other], wanted)
		})
		if !l.moves[at] || isOwn && !isElsewhere {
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
