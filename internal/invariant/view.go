package invariant

import (
	"encoding/json"
	"sync"

	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"

	"github.com/aftermath/aftermath/internal/plain"
	"github.com/aftermath/aftermath/ledger"
)

const tablePrefix = "tables."

// view is the end of a run in CEL's values. A list is made when a rule first asks for it.
type view struct {
	variables map[string]any
	// origins holds the *Row, the *Write or the work id behind each element of the lists.
	origins map[ref.Val]any
}

func newView(end *End) *view {
	v := &view{variables: map[string]any{}, origins: map[ref.Val]any{}}
	tables := map[string]func() ref.Val{}
	for id, rows := range end.Tables {
		tables[id] = v.list(func(add func(origin, value any)) {
			for _, row := range rows {
				add(row, plain.DecodeObject(row.JSON))
			}
		})
		v.variables[tablePrefix+id] = tables[id]
	}
	v.variables["tables"] = func() ref.Val {
		all := map[ref.Val]ref.Val{}
		for id, rows := range tables {
			all[types.String(id)] = rows()
		}
		return types.NewRefValMap(types.DefaultTypeAdapter, all)
	}
	v.variables["writes"] = v.list(func(add func(origin, value any)) {
		for _, w := range end.Writes {
			add(w, plain.Object{
				"operation": w.Operation, "resource": w.Resource, "body": plain.Value(w.Body),
				"request": plain.DecodeObject([]byte(w.entry.Content)),
			})
		}
	})
	v.variables["items"] = v.list(func(add func(origin, value any)) {
		fates := map[string]ledger.Fate{}
		for _, line := range end.Result.Ledger.Items {
			fates[line.ID] = line.Fate
		}
		for _, item := range end.Journal.Items {
			// A malformed body is no business operation, and has none of the fields that a rule would read.
			if !item.Malformed {
				add(item.ID, plain.Object{
					"id": item.ID, "fate": string(fates[item.ID]), "group": item.Group, "step": item.Step, "body": plain.Value([]byte(item.Body)),
				})
			}
		}
	})
	return v
}

func (v *view) list(fill func(add func(origin, value any))) func() ref.Val {
	return sync.OnceValue(func() ref.Val {
		var elements []ref.Val
		fill(func(origin, value any) {
			element := valueOf(value)
			elements, v.origins[element] = append(elements, element), origin
		})
		return types.NewRefValList(types.DefaultTypeAdapter, elements)
	})
}

// blame adds to a breach what an element stands for, if it is one of the view's own.
func (v *view) blame(b *Breach, element ref.Val) {
	if element.Type() != types.MapType {
		return
	}
	switch origin := v.origins[element].(type) {
	case *Row:
		b.Rows = append(b.Rows, origin)
	case *Write:
		b.Writes = append(b.Writes, origin)
	case string:
		b.Items = append(b.Items, origin)
	}
}

func valueOf(decoded any) ref.Val {
	switch d := decoded.(type) {
	case json.Number:
		return numberOf(d)
	case plain.Object:
		fields := make(map[ref.Val]ref.Val, len(d))
		for name, value := range d {
			fields[types.String(name)] = valueOf(value)
		}
		return types.NewRefValMap(types.DefaultTypeAdapter, fields)
	case []any:
		elements := make([]ref.Val, len(d))
		for i, value := range d {
			elements[i] = valueOf(value)
		}
		return types.NewRefValList(types.DefaultTypeAdapter, elements)
	}
	return types.DefaultTypeAdapter.NativeToValue(decoded)
}
