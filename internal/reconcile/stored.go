package reconcile

import (
	"math/big"
	"regexp"
	"strings"
)

// What clean runs teach about the values that rows hold.

func (f *Footprints) learnAttributes(root string, stored map[string]any) {
	for name := range stored {
		f.attributes[child(root, name)] = true
	}
	eachLeaf(stored, root, func(path string, leaf any) {
		if isLabel(leaf) {
			if f.labels[path] == nil {
				f.labels[path] = map[string]bool{}
			}
			f.labels[path][scalarText(leaf)] = true
		}
	})
}

func (f *Footprints) learnChanges(w write, masked map[string]any) {
	before, _ := parse(w.Before).(map[string]any)
	after, _ := parse(w.After).(map[string]any)
	for name, v := range after {
		if v != nil && v != "" && canonical(v) != canonical(before[name]) {
			f.changed[f.attributeKind(w.Resource, name)] = true
		}
	}
	if masked[noisyKeys] != nil {
		f.changed[f.attributeKind(w.Resource, noisyKeys)] = true
	}
}

// attributeKind is the same for attributes whose names differ only in a work id or a number.
func (m masker) attributeKind(resource, name string) string {
	return child(valuePath(resource), digits.ReplaceAllString(m.withoutIDs(name), "0"))
}

var digits = regexp.MustCompile(`\d+`)

// isLabel is true for a word that the code chose, rather than an id, an amount or a time.
func isLabel(leaf any) bool {
	text, isText := leaf.(string)
	return isText && !hasDigit(text) && !strings.Contains(text, noiseMark)
}

// learnSharedRows sees how items combine in a row that several write: by adding, or by replacing.
func (f *Footprints) learnSharedRows() {
	own := map[string]map[string]map[string]any{}
	for id, j := range f.alone {
		own[id] = map[string]map[string]any{}
		for _, row := range f.rows(j) {
			own[id][row.target] = fields(f.value(row.resource(), row.after()))
		}
	}
	for _, row := range f.rows(f.together) {
		writers := row.items()
		if len(writers) < 2 {
			continue
		}
		seed := fields(f.value(row.resource(), row.before()))
		for path, final := range fields(f.value(row.resource(), row.after())) {
			var separately []any
			for _, id := range writers {
				separately = append(separately, own[id][row.target][path])
			}
			full := child(valuePath(row.resource()), path)
			switch last := canonical(separately[len(separately)-1]); {
			case last == canonical(final) && last != canonical(separately[0]):
				f.latest[full] = true
			case addUp(seed[path], separately, final):
				f.sums[full] = true
			}
		}
	}
}

// addUp is true when final has moved from seed by the sum of the separate moves.
func addUp(seed any, separately []any, final any) bool {
	start, okStart := number(seed)
	end, okEnd := number(final)
	if !okStart || !okEnd || start.Cmp(end) == 0 {
		return false
	}
	sum := new(big.Rat).Set(start)
	for _, v := range separately {
		n, ok := number(v)
		if !ok {
			return false
		}
		sum.Add(sum, n.Sub(n, start))
	}
	return sum.Cmp(end) == 0
}
