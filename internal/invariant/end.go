package invariant

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math/big"
	"slices"
	"strings"

	"github.com/aftermath/aftermath/internal/plain"
	"github.com/aftermath/aftermath/ledger"
	"github.com/aftermath/aftermath/stack"
)

// End is a run that has ended, as an invariant sees it.
type End struct {
	Journal *ledger.Journal
	// Result is the judge's, without any invariant.
	Result ledger.Result
	// Tables holds the rows by logical id, in key order. A row whose time to live has passed is still there.
	Tables map[string][]*Row
	Writes []*Write

	rows map[rowKey]*Row
}

// Row is a row's final value.
type Row struct {
	JSON json.RawMessage

	rowKey
	keyValues []any
	touches   []touch
}

type rowKey struct{ table, key string }

// Write is an accepted write that is not to a row.
type Write struct {
	Operation, Resource string
	// Body is a request's or a message's body, or else the input of an AWS call.
	Body  json.RawMessage
	Items []string

	touch
}

// touch is an entry that landed.
type touch struct {
	call  *ledger.Call
	entry *ledger.Entry
}

// NewEnd plays a journal's writes over the rows that were seeded, which are by table.
func NewEnd(s stack.Stack, seeds map[string][]json.RawMessage, j *ledger.Journal, result ledger.Result) *End {
	e := &End{Journal: j, Result: result, Tables: map[string][]*Row{}, Writes: WritesOf(j), rows: map[rowKey]*Row{}}
	for _, table := range s.Tables {
		for _, seed := range seeds[table.ID] {
			e.rowLike(table, seed).JSON = seed
		}
		for _, c := range changesTo(table.ID, j) {
			row := e.rowLike(table, []byte(cmp.Or(c.after, c.before)))
			row.JSON = []byte(c.after)
			if c.call != nil {
				row.touches = append(row.touches, c.touch)
			}
		}
		e.Tables[table.ID] = nil
	}
	for _, row := range e.rows {
		if len(row.JSON) > 0 {
			e.Tables[row.table] = append(e.Tables[row.table], row)
		}
	}
	for _, rows := range e.Tables {
		slices.SortFunc(rows, func(a, b *Row) int { return slices.CompareFunc(a.keyValues, b.keyValues, compareKeys) })
	}
	return e
}

// rowLike returns the row with the key of this one, which it makes if need be.
func (e *End) rowLike(table stack.Table, text []byte) *Row {
	fields, key := plain.DecodeObject(text), plain.Object{}
	var values []any
	for _, name := range []string{table.Key.Partition.Name, table.Key.Sort.Name} {
		if name == "" {
			continue
		}
		value := fields[name]
		if key[name] = value; isNumber(value) {
			// A seed may write 7.0 where the store has 7.
			value = exactOf(value.(json.Number))
			key[name] = json.Number(decimal{value.(*big.Rat)}.String())
		}
		values = append(values, value)
	}
	at := rowKey{table.ID, plain.Encode(key)}
	if e.rows[at] == nil {
		e.rows[at] = &Row{rowKey: at, keyValues: values}
	}
	return e.rows[at]
}

func isNumber(value any) bool {
	n, ok := value.(json.Number)
	return ok && exactOf(n) != nil
}

func compareKeys(a, b any) int {
	x, isNumber := a.(*big.Rat)
	if y, both := b.(*big.Rat); isNumber && both {
		return x.Cmp(y)
	}
	return strings.Compare(fmt.Sprint(a), fmt.Sprint(b))
}

type change struct {
	seq           int
	before, after string
	touch
}

// changesTo lists in order what was written to a table: by handlers, by hand in a game day, and by a producer as work.
func changesTo(table string, j *ledger.Journal) []change {
	var all []change
	for t := range landed(j) {
		if t.entry.Resource == table && isRow(t) && t.entry.Before+t.entry.After != "" {
			all = append(all, change{t.call.Seq, t.entry.Before, t.entry.After, t})
		}
	}
	for _, edit := range j.Edits {
		if edit.Resource == table && edit.Before+edit.After != "" {
			all = append(all, change{seq: edit.Seq, before: edit.Before, after: edit.After})
		}
	}
	bodies := map[string]string{}
	for _, item := range j.Items {
		if item.To == table {
			bodies[item.ID] = item.Body
		}
	}
	for _, e := range j.Events {
		if e.Kind == ledger.Sent && len(e.Items) == 1 && bodies[e.Items[0]] != "" {
			all = append(all, change{seq: e.Seq, after: bodies[e.Items[0]]})
		}
	}
	slices.SortStableFunc(all, func(a, b change) int { return a.seq - b.seq })
	return all
}

// WritesOf lists a journal's accepted writes that are not to rows, in order.
func WritesOf(j *ledger.Journal) []*Write {
	var all []*Write
	for t := range landed(j) {
		if t.entry.Class != ledger.Bookkeeping && !isRow(t) {
			all = append(all, &Write{t.call.Operation, t.entry.Resource, plain.Marshal(bodyOf(t)), t.entry.Items, t})
		}
	}
	return all
}

func bodyOf(t touch) any {
	content := plain.DecodeObject([]byte(t.entry.Content))
	body, has := content["body"]
	if _, isHTTP := content["url"]; !has && isHTTP {
		return plain.Object{}
	} else if !has {
		return content
	}
	if text, isText := body.(string); isText {
		if inner, isObject := plain.Value([]byte(text)).(plain.Object); isObject {
			return inner
		}
	}
	return body
}

func isRow(t touch) bool {
	return strings.HasPrefix(t.call.Operation, "dynamodb:") && t.entry.Key != ""
}

func landed(j *ledger.Journal) func(func(touch) bool) {
	return func(yield func(touch) bool) {
		for i := range j.Calls {
			call := &j.Calls[i]
			for k := range call.Entries {
				e := &call.Entries[k]
				writes := e.Class != ledger.Read && e.Class != ledger.Telemetry
				if writes && e.Outcome == ledger.Landed && !yield(touch{call, e}) {
					return
				}
			}
		}
	}
}
