package work

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/aftermath/aftermath/internal/plain"
	"github.com/aftermath/aftermath/stack"
)

// Row is a seed row, as plain JSON, with the logical id of its table.
type Row struct {
	Table string
	JSON  []byte
}

func (s *Seeder) rows(change func(stack.Key, any) any) []Row {
	var rows []Row
	for _, id := range slices.Sorted(maps.Keys(s.app.Rows)) {
		var key stack.Key
		if table := s.app.Stack.Table(id); table != nil {
			key = table.Key
		}
		for _, text := range s.app.Rows[id] {
			original := plain.Value(text) // The store says what is wrong with a row.
			row, _ := change(key, original).(map[string]any)
			identity := plain.Encode([]any{id, row[key.Partition.Name], row[key.Sort.Name]})
			if !s.given[identity] {
				s.given[identity] = true
				rows = append(rows, Row{id, plain.Marshal(row)})
			}
		}
	}
	return rows
}

// copyRow follows the copy's names. A row of its own follows its amount too, since a handler may check
// that the two agree.
func (c changes) copyRow(key stack.Key, row any) any {
	ownRow := false
	copied := rewrite(row, "", func(path string, leaf any) any {
		if _, isBool := leaf.(bool); leaf == nil || isBool {
			return leaf
		}
		text, own := c.follow(fmt.Sprint(leaf), func(s swap) bool {
			return path == key.Partition.Name || path == key.Sort.Name || strings.HasSuffix("."+s.path, "."+path)
		})
		ownRow = ownRow || own
		return sameType(leaf, text)
	})
	if !ownRow {
		return copied
	}
	return rewrite(copied, "", func(_ string, leaf any) any {
		for _, amount := range c.amounts {
			if amount.applies() && leaf == json.Number(amount.from) {
				return sameType(leaf, amount.to)
			}
		}
		return leaf
	})
}
