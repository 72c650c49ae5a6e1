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

// parsedRow is one of the config's rows. Runs share it, so it is never changed.
type parsedRow struct {
	table  string
	key    stack.Key
	fields plain.Object
}

func parseRows(app stack.App) (rows []parsedRow) {
	for _, id := range slices.Sorted(maps.Keys(app.Rows)) {
		var key stack.Key
		if table := app.Stack.Table(id); table != nil {
			key = table.Key
		}
		for _, text := range app.Rows[id] {
			rows = append(rows, parsedRow{id, key, plain.DecodeObject(text)}) // The store says what is wrong with a row.
		}
	}
	return rows
}

func (r parsedRow) keyText() string {
	return fmt.Sprint(r.fields[r.key.Partition.Name], " ", r.fields[r.key.Sort.Name])
}

func (s *Seeder) rows(from []parsedRow, change func(stack.Key, any) any) []Row {
	var rows []Row
	for _, r := range from {
		row, _ := change(r.key, r.fields).(plain.Object)
		if s.claim(plain.Encode([]any{r.table, row[r.key.Partition.Name], row[r.key.Sort.Name]})) {
			rows = append(rows, Row{r.table, plain.Marshal(row)})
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
