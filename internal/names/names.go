// Package names finds work ids in text.
package names

import (
	"encoding/json"
	"net/url"
	"slices"
	"strings"
)

// distinctiveLength is the length from which a name counts even when it is glued to other letters.
// A shorter one, such as "A", must stand alone.
const distinctiveLength = 6

// Index finds work ids, and other names that stand for items, in text. Its cost does not grow with
// the number of names. The zero value is empty and ready.
type Index struct {
	items   map[string][]string
	lengths []int // longest first
	starts  [256]bool
}

// AddItem makes an item findable by its work id, also as JSON and URLs escape it.
func (n *Index) AddItem(id string) {
	quoted, _ := json.Marshal(id)
	items := []string{id}
	for _, form := range []string{id, string(quoted[1 : len(quoted)-1]), url.QueryEscape(id), url.PathEscape(id)} {
		n.Add(form, items)
	}
}

// Add makes a name stand for items.
func (n *Index) Add(name string, items []string) {
	if name == "" {
		return
	}
	if n.items == nil {
		n.items = map[string][]string{}
	}
	n.items[name] = items
	n.starts[name[0]] = true
	if !slices.Contains(n.lengths, len(name)) {
		n.lengths = append(n.lengths, len(name))
		slices.SortFunc(n.lengths, func(a, b int) int { return b - a })
	}
}

// Of returns the items that exactly this name stands for.
func (n *Index) Of(name string) []string { return n.items[name] }

// In returns the items that the text names, each once, in order of appearance.
func (n *Index) In(text string) []string {
	var found []string
	var seen map[string]bool
	n.Scan(text, func(_, _ int, items []string) {
		if found == nil {
			found = slices.Clip(items)
			return
		}
		if seen == nil {
			seen = map[string]bool{}
			for _, id := range found {
				seen[id] = true
			}
		}
		for _, id := range items {
			if !seen[id] {
				seen[id] = true
				found = append(found, id)
			}
		}
	})
	return found
}

// Scan visits each name in the text, in order.
func (n *Index) Scan(text string, visit func(start, end int, items []string)) {
	for i := 0; i < len(text); i++ {
		if !n.starts[text[i]] {
			continue
		}
		for _, length := range n.lengths {
			end := i + length
			if end > len(text) || !standsAlone(text, i, end) {
				continue
			}
			if items, ok := n.items[text[i:end]]; ok {
				visit(i, end, items)
				i = end - 1
				break
			}
		}
	}
}

func standsAlone(text string, start, end int) bool {
	joins := isAlphanumeric
	if end-start >= distinctiveLength {
		joins = isDigit
	}
	before := start > 0 && joins(text[start-1]) && joins(text[start]) && !endsInEscape(text[:start])
	after := end < len(text) && joins(text[end]) && joins(text[end-1])
	return !before && !after
}

// endsInEscape is true after a line break or tab as JSON writes it, whose letter belongs to no word.
func endsInEscape(text string) bool {
	return strings.HasSuffix(text, `\n`) || strings.HasSuffix(text, `\r`) || strings.HasSuffix(text, `\t`)
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

func isAlphanumeric(c byte) bool { return isDigit(c) || 'a' <= c|0x20 && c|0x20 <= 'z' }
