package reconcile

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"
)

const (
	noiseMark = "<noise"
	// noisyKeys stands, in a path and in a masked object, for the members whose names are noise.
	noisyKeys = "$noisy"
)

// noise knows which leaves differ between clean runs that differ only in date and ids. A path
// starts with the resource.
type noise struct {
	// prefixes holds, for each noisy path, what its values start with. In a table that mixes kinds
	// of row, that keeps "LEVEL" apart from "EVENT#<time>".
	prefixes map[string][]string
	// words records whether a value without digits was only ever seen to stay the same.
	words map[string]bool
	// steadyKeys holds, for each object whose member names are noisy, the names that are not.
	steadyKeys map[string]map[string]bool
	// counters are incremented numbers, which are never masked.
	counters map[string]bool
	// columns holds how many a noisy text has, as a line of CSV does. Those that are steady are not masked.
	columns map[string]int
	// steadyNumbers holds the numbers that were seen to stay the same at each path.
	steadyNumbers map[string][]string
	// shortest holds the least width of each path's noisy values.
	shortest map[string]int
	// figures holds what is known of the numbers inside noisy texts, by path and caption.
	figures map[string]map[string]*figure
}

func newNoise() *noise {
	return &noise{
		prefixes: map[string][]string{}, words: map[string]bool{},
		steadyKeys: map[string]map[string]bool{}, counters: map[string]bool{}, columns: map[string]int{},
		steadyNumbers: map[string][]string{}, figures: map[string]map[string]*figure{}, shortest: map[string]int{},
	}
}

// learn compares the same document from two runs. Only a difference that admit accepts is noise.
func (n *noise) learn(path string, a, b any, names *Names, admit func(a, b string) bool) {
	objectA, isObjectA := a.(map[string]any)
	objectB, isObjectB := b.(map[string]any)
	listA, isListA := a.([]any)
	listB, isListB := b.([]any)
	switch {
	case isObjectA && isObjectB:
		onlyA, onlyB := missingFrom(objectB, objectA), missingFrom(objectA, objectB)
		renamed := len(onlyA) > 0 && len(onlyA) == len(onlyB) && admit(onlyA[0], onlyB[0])
		if renamed && n.steadyKeys[path] == nil {
			n.steadyKeys[path] = map[string]bool{}
		}
		for k, member := range objectA {
			if other, shared := objectB[k]; shared {
				n.learn(child(path, k), member, other, names, admit)
				// A run at the same time does not show that a name is steady, unless it renamed others.
				if steady := n.steadyKeys[path]; steady != nil && (renamed || admit(k, k)) {
					steady[k] = true
				}
			}
		}
		for i := 0; renamed && i < len(onlyA); i++ {
			n.learn(child(path, noisyKeys), objectA[onlyA[i]], objectB[onlyB[i]], names, admit)
		}
	case isListA && isListB:
		for i := 0; len(listA) == len(listB) && i < len(listA); i++ {
			n.learn(child(path, anyIndex), listA[i], listB[i], names, admit)
		}
	case !isObjectA && !isObjectB && !isListA && !isListB:
		n.learnLeaf(path, scalarText(a), scalarText(b), names, admit)
	}
}

func missingFrom(object, of map[string]any) []string {
	return slices.DeleteFunc(sortedKeys(of), func(k string) bool { _, ok := object[k]; return ok })
}

func (n *noise) learnLeaf(path, a, b string, names *Names, admit func(a, b string) bool) {
	if a == b {
		if _, seen := n.words[path+"="+a]; !seen && !hasDigit(a) {
			n.words[path+"="+a] = true
		}
		if _, isNumber := number(json.Number(a)); isNumber && !slices.Contains(n.steadyNumbers[path], a) {
			n.steadyNumbers[path] = append(n.steadyNumbers[path], a)
		}
		return
	}
	if x, y := splitColumns(a), splitColumns(b); len(x) > 1 && len(x) == len(y) {
		n.columns[path] = len(x)
		for i := range x {
			n.learnLeaf(child(path, strconv.Itoa(i)), x[i], y[i], names, admit)
		}
	}
	if !admit(a, b) {
		return
	}
	n.learnFigures(path, a, b)
	shorter := min(width(a), width(b))
	if known, seen := n.shortest[path]; !seen || shorter < known {
		n.shortest[path] = shorter
	}
	n.words[path+"="+a], n.words[path+"="+b] = false, false
	if prefix := steadyPrefix(a, b, names); !slices.Contains(n.prefixes[path], prefix) {
		n.prefixes[path] = append(n.prefixes[path], prefix)
	}
}

// idWidth is that of a Unix time, the shortest of the usual times and ids.
const idWidth = 10

// width leaves out a number's fraction. It is 0 for a word, which is no time or id.
func width(text string) int {
	if _, isNumber := number(json.Number(text)); isNumber {
		text, _, _ = strings.Cut(text, ".")
	}
	if !hasDigit(text) {
		return 0
	}
	return len(text)
}

// isPlaceholder is true for 0, or a word such as UNKNOWN, where clean runs always have a time or an id.
func (n *noise) isPlaceholder(path, text string) bool {
	return n.shortest[path] >= idWidth && len(text) < n.shortest[path] && (text == "0" || !hasDigit(text))
}

func splitColumns(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return strings.ContainsRune(",;|\t", r) })
}

// steadyPrefix is the whole words that both texts start with, up to any digit or work id.
func steadyPrefix(a, b string, names *Names) string {
	limit := min(len(a), len(b))
	names.scan(a, func(start, _ int, _ []string) { limit = min(limit, start) })
	end := 0
	for i := 0; i < limit && a[i] == b[i] && !isDigit(a[i]); i++ {
		if !isAlphanumeric(a[i]) && i > 0 {
			end = i + 1
		}
	}
	return a[:end]
}

// masker hides noise. It keeps the work ids inside a noisy text, and any amount.
type masker struct {
	noise   *noise
	names   *Names
	amounts map[string]bool
}

// mask changes the document in place, and returns it.
func (m masker) mask(path string, v any) any {
	switch v := v.(type) {
	case nil:
		return nil
	case map[string]any:
		return m.maskObject(path, v)
	case []any:
		for i, element := range v {
			v[i] = m.mask(child(path, anyIndex), element)
		}
		return v
	}
	prefixes := m.noise.prefixes[path]
	if len(prefixes) == 0 {
		return v
	}
	text := scalarText(v)
	_, isNumber := v.(json.Number)
	if m.noise.words[path+"="+text] || m.noise.isPlaceholder(path, text) || isNumber && (m.noise.counters[path] || m.isAmount(path, text)) {
		return v
	}
	longest := -1
	for _, prefix := range prefixes {
		if strings.HasPrefix(text, prefix) {
			longest = max(longest, len(prefix))
		}
	}
	switch {
	case longest < 0:
		return v
	case isNumber:
		return noiseMark + ">"
	}
	if columns := splitColumns(text); len(columns) > 1 && len(columns) == m.noise.columns[path] {
		for i, column := range columns {
			columns[i] = scalarText(m.mask(child(path, strconv.Itoa(i)), column))
		}
		return strings.Join(columns, ",")
	}
	return text[:longest] + m.maskText(text[longest:]) + m.noise.steadyFigures(path, text)
}

// isAmount is false for a receive count or a minute that equals an amount by chance. A place that
// holds amounts is steady, and differs from item to item.
func (m masker) isAmount(path, text string) bool {
	return m.amounts[text] && len(m.noise.steadyNumbers[path]) > 1
}

func (m masker) maskText(text string) string {
	masked := noiseMark
	m.names.scan(text, func(start, end int, _ []string) {
		// A short id can turn up in random text by chance, but hardly between these delimiters.
		if end-start >= 3 || delimited(text, start, end) {
			masked += " " + text[start:end]
		}
	})
	return masked + ">"
}

func delimited(text string, start, end int) bool {
	const delimiters = " #:|,"
	return (start == 0 || strings.IndexByte(delimiters, text[start-1]) >= 0) &&
		(end == len(text) || strings.IndexByte(delimiters, text[end]) >= 0)
}

func (m masker) maskObject(path string, object map[string]any) any {
	steady := m.noise.steadyKeys[path]
	var renamed []any
	for k, member := range object {
		if steady != nil && !steady[k] {
			renamed = append(renamed, []any{m.maskText(k), m.mask(child(path, noisyKeys), member)})
			delete(object, k)
			continue
		}
		object[k] = m.mask(child(path, k), member)
	}
	if renamed != nil {
		object[noisyKeys] = renamed
	}
	for _, unordered := range []string{setMembers, noisyKeys} {
		if members, ok := object[unordered].([]any); ok {
			sortDocuments(members)
		}
	}
	return object
}

func sortDocuments(all []any) {
	type keyed struct {
		text  string
		value any
	}
	sorted := make([]keyed, len(all))
	for i, v := range all {
		sorted[i] = keyed{canonical(v), v}
	}
	slices.SortFunc(sorted, func(a, b keyed) int { return strings.Compare(a.text, b.text) })
	for i, k := range sorted {
		all[i] = k.value
	}
}
