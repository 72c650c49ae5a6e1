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

// Seeder gives the rows that a run's items need, each once.
type Seeder struct {
	app     stack.App
	samples map[source]*sample
	// given holds the table and key of each row so far.
	given map[string]bool
}

type source struct {
	to     string
	sample int
}

// NewSeeder returns a seeder, and the rows that are present before every run.
func NewSeeder(app stack.App) (*Seeder, []Row) {
	s := &Seeder{app: app, samples: map[source]*sample{}, given: map[string]bool{}}
	return s, s.rows(func(_ stack.Key, row any) any { return row })
}

// For copies, for a new item, each seed row that holds the sample's id or group.
func (s *Seeder) For(item stack.Item) []Row {
	if len(s.app.Rows) == 0 || item.Malformed {
		return nil
	}
	at := source{item.To, item.Sample}
	from, known := s.samples[at]
	if !known {
		w, _ := entryOf(s.app, item)
		from, _ = newSample(w) // Without a sample there is nothing to copy.
		s.samples[at] = from
	}
	if from == nil {
		return nil
	}
	return s.rows(func(key stack.Key, row any) any { return from.copyRow(key, row, item) })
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

// copyRow follows the item's id and group. A row of the item's own follows its amount too, since a
// handler may check that the two agree.
func (s *sample) copyRow(key stack.Key, row any, item stack.Item) any {
	ownRow := false
	copied := rewrite(row, "", func(path string, leaf any) any {
		if _, isBool := leaf.(bool); leaf == nil || isBool {
			return leaf
		}
		original := fmt.Sprint(leaf)
		follow := func(text, samplePath, old, replacement string) string {
			named := path == key.Partition.Name || path == key.Sort.Name || strings.HasSuffix("."+samplePath, "."+path)
			if replacement == "" || !named && !isDistinctive(old) {
				return text
			}
			return replaceWord(text, old, replacement)
		}
		text := follow(original, s.ID, s.id, item.ID)
		if text != original {
			ownRow = true
		} else {
			text = follow(text, s.Group, s.group, item.Group)
		}
		return sameType(leaf, text)
	})
	if !ownRow || s.amount == "" || item.Amount == "" {
		return copied
	}
	return rewrite(copied, "", func(_ string, leaf any) any {
		if leaf == json.Number(s.amount) {
			return sameType(leaf, item.Amount)
		}
		return leaf
	})
}
