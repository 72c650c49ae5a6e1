package noise

import (
	"encoding/json"
	"math"
	"math/big"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/aftermath/aftermath/internal/names"
	"github.com/aftermath/aftermath/internal/reconcile/document"
	"github.com/aftermath/aftermath/stack"
)

const (
	// mark takes the place of noise. It is for people: code learns from Mask whether there was any.
	mark = "<noise>"
	// Members holds, in a masked object, the members whose names are noise.
	Members = "$noisy"
	// wide is the width from which noise is a time or an id, rather than a count, a duration or a shard.
	wide = 8
)

// surroundings are the signs and the word on each side of a stretch of text.
type surroundings struct{ before, after string }

// hole is a stretch of a value that moves from run to run. A text that fits no hole stays as it is, so a mistake
// here shows as a difference, and hides none.
type hole struct {
	surroundings
	isNumber              bool
	shortest, longest     int
	longestWord           int
	hasLetters, hasDigits bool
	signs                 string
}

// admit widens the hole to take a text that was seen in it.
func (h *hole) admit(text string) {
	width := h.width(text)
	if h.longest == 0 || width < h.shortest {
		h.shortest = width
	}
	h.longest = max(h.longest, width)
	for word := range strings.FieldsSeq(text) {
		h.longestWord = max(h.longestWord, len(word))
	}
	for _, r := range text {
		switch {
		case unicode.IsLetter(r):
			h.hasLetters = true
		case unicode.IsDigit(r):
			h.hasDigits = true
		case !strings.ContainsRune(h.signs, r):
			h.signs += string(r)
		}
	}
}

func (h *hole) width(text string) int {
	if h.isNumber {
		text, _, _ = strings.Cut(text, ".")
	}
	return len(text)
}

// fits is false for a 0, or a word such as UNKNOWN, where clean runs always have a time or an id.
func (h *hole) fits(text string) bool {
	// Random text may hold these by chance, though none of the few that were seen did.
	const randomSigns = "-_+/=."
	width := h.width(text)
	switch {
	case h.isNumber:
		return h.shortest < wide || width >= h.shortest-1
	case h.shortest >= wide && (width < h.shortest/2 || width < h.shortest && !hasDigit(text)):
		return false
	}
	// In a file of numbers, a padded total may stand between two others just as the date does.
	for word := range strings.FieldsSeq(text) {
		if strings.HasPrefix(word, "00") && len(word) > h.longestWord {
			return false
		}
	}
	return !strings.ContainsFunc(text, func(r rune) bool {
		if unicode.IsLetter(r) {
			return !h.hasLetters && h.shortest >= wide
		}
		return !unicode.IsDigit(r) && !strings.ContainsRune(h.signs+randomSigns, r)
	})
}

// Masker hides noise. It never hides a work id, an amount or an incremented number.
type Masker struct {
	*model
	items   []stack.Item
	names   *names.Index
	amounts map[string]bool
}

// New returns a masker that knows no noise yet.
func New(items []stack.Item) Masker {
	n := &model{holes: map[document.Path][]*hole{}, steady: map[document.Leaf]bool{}, counters: map[document.Path]bool{}}
	return Masker{model: n}.For(items)
}

// For returns a masker of the same noise for other items.
func (m Masker) For(items []stack.Item) Masker {
	m.items, m.names, m.amounts = items, &names.Index{}, map[string]bool{}
	for _, item := range items {
		m.names.AddItem(item.ID)
		if amount := document.Parse(item.Amount); amount != nil {
			m.amounts[document.ScalarText(amount)] = true
		}
	}
	return m
}

// Names finds the items' work ids.
func (m Masker) Names() *names.Index { return m.names }

// IsAmount is true for the amount of any of the items.
func (m Masker) IsAmount(text string) bool { return m.amounts[text] }

// Hiding hears of each stretch of noise that is masked.
type Hiding func(at document.Path, hidden string)

// Mask changes the document in place, and returns it. Hide may be nil.
func (m Masker) Mask(at document.Path, v any, hide Hiding) any {
	switch v := v.(type) {
	case nil:
		return nil
	case map[string]any:
		return m.maskObject(at, v, hide)
	case []any:
		for i, element := range v {
			v[i] = m.Mask(at.Child(document.AnyIndex), element, hide)
		}
		return v
	}
	holes := m.holes[at]
	if len(holes) > 0 && m.steady[document.Leaf{At: at, Text: document.ScalarText(v)}] {
		// One of a few words that are drawn at random may have stayed by chance.
		holes = slices.DeleteFunc(slices.Clone(holes), func(h *hole) bool { return h.hasDigits })
	}
	if len(holes) == 0 {
		return v
	}
	text := document.ScalarText(v)
	tokens := []string{text}
	_, isNumber := v.(json.Number)
	if isNumber && m.counters[at] {
		return v
	} else if !isNumber {
		tokens = m.tokens(text)
	}
	var masked strings.Builder
	found := false
	for i := 0; i < len(tokens); {
		end := i
		for _, h := range holes {
			if h.isNumber == isNumber {
				end = max(end, m.endOf(h, tokens, i))
			}
		}
		if end == i {
			masked.WriteString(tokens[i])
			i++
			continue
		}
		if hide != nil {
			hide(at, strings.Join(tokens[i:end], ""))
		}
		masked.WriteString(mark)
		i, found = end, true
	}
	if !found {
		return v
	}
	return masked.String()
}

// endOf returns where a hole that starts at a token ends, or that token if it does not start there. Of several
// ends, the one that gives the usual width wins.
func (m Masker) endOf(h *hole, tokens []string, from int) int {
	if m.neighbour(tokens, from-1, -1, len(h.before)) != h.before {
		return from
	}
	best, bestGap, text := from, 0, ""
	for to := from + 1; to <= len(tokens) && m.names.Of(tokens[to-1]) == nil; to++ {
		if text += tokens[to-1]; h.width(text) > 2*h.longest+wide {
			break
		}
		gap := max(h.shortest-len(text), len(text)-h.longest, 0)
		if m.neighbour(tokens, to, 1, len(h.after)) == h.after && h.fits(text) && (best == from || gap <= bestGap) {
			best, bestGap = to, gap
		}
	}
	return best
}

func (m Masker) surroundings(tokens []string, s span) surroundings {
	return surroundings{m.neighbour(tokens, s.from-1, -1, math.MaxInt), m.neighbour(tokens, s.to, 1, math.MaxInt)}
}

// neighbour reads the signs up to the next word, and that word. One that may differ from item to item reads as 0.
// It stops once it has read more than the limit, since binary data can be nothing but signs.
func (m Masker) neighbour(tokens []string, from, step, limit int) string {
	var signs strings.Builder
	for i := from; 0 <= i && i < len(tokens) && signs.Len() <= limit; i += step {
		switch token := tokens[i]; {
		case hasDigit(token) || m.names.Of(token) != nil:
			return signs.String() + "0"
		case isWord(token):
			return signs.String() + token
		default:
			signs.WriteString(token)
		}
	}
	return signs.String()
}

// tokens splits a text into work ids, words and single signs.
func (m Masker) tokens(text string) []string {
	var tokens []string
	split := func(text string) {
		for text != "" {
			end := strings.IndexFunc(text, func(r rune) bool { return !isWordRune(r) })
			if end < 0 {
				end = len(text)
			} else if end == 0 {
				_, end = utf8.DecodeRuneInString(text)
			} else if strings.Trim(text[end:], "=") == "" {
				end = len(text) // Base64's padding comes and goes with the length of what it encodes.
			}
			tokens, text = append(tokens, text[:end]), text[end:]
		}
	}
	from := 0
	m.names.Scan(text, func(start, end int, _ []string) {
		split(text[from:start])
		tokens, from = append(tokens, text[start:end]), end
	})
	split(text[from:])
	return tokens
}

func isWordRune(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }

func isWord(token string) bool { return strings.ContainsFunc(token, isWordRune) }

func (m Masker) maskObject(at document.Path, object map[string]any, hide Hiding) any {
	alike := map[string][]any{}
	for name, member := range object {
		if masked := m.Mask(at.Child(memberNames), name, hide).(string); masked != name {
			alike[masked] = append(alike[masked], m.Mask(at.Child(Members), member, hide))
			delete(object, name)
		} else {
			object[name] = m.Mask(at.Child(name), member, hide)
		}
	}
	if len(alike) > 0 {
		renamed := map[string]any{}
		for name, members := range alike {
			renamed[name] = together(members)
		}
		object[Members] = renamed
	}
	if members, ok := object[document.SetMembers].([]any); ok {
		sortDocuments(members)
	}
	return object
}

// together stands for members whose names differ only in noise. Amounts are added up, as those of a counter for each day.
func together(members []any) any {
	sum := new(big.Rat)
	for _, member := range members {
		n, isNumber := document.Number(member)
		if !isNumber || n.Sign() == 0 {
			sortDocuments(members)
			return members
		}
		sum.Add(sum, n)
	}
	return json.Number(document.Decimal(sum))
}

func sortDocuments(all []any) {
	type keyed struct {
		text  string
		value any
	}
	sorted := make([]keyed, len(all))
	for i, v := range all {
		sorted[i] = keyed{document.Canonical(v), v}
	}
	slices.SortFunc(sorted, func(a, b keyed) int { return strings.Compare(a.text, b.text) })
	for i, k := range sorted {
		all[i] = k.value
	}
}
