package dynamo

import (
	"cmp"

	"github.com/aftermath/aftermath/internal/dynamo/attr"
	"github.com/aftermath/aftermath/internal/dynamo/expr"
	"github.com/aftermath/aftermath/ledger"
)

type writeKind int

const (
	put writeKind = iota
	update
	remove
	conditionCheck
)

// write is a conditional change to one row, alone or in a batch or transaction.
type write struct {
	rowRef
	kind      writeKind
	in        *input
	key       attr.Item
	condition *expr.Condition
	update    *expr.Update
	// entry is an index into the request's entries.
	entry int
	// before and after are set by prepare.
	before, after attr.Item
}

func (r *Request) addWrite(kind writeKind, in *input) (*write, error) {
	class := ledger.State
	if kind == conditionCheck {
		class = ledger.Read
	}
	entry, t, tableErr := r.addEntry(class, in)
	w := &write{kind: kind, in: in, key: in.Key, entry: len(r.entries) - 1}
	placeholders := in.placeholders()
	if kind == update {
		w.update = placeholders.Update(in.UpdateExpression)
		entry.Increments = w.update.Increments()
	}
	w.condition = placeholders.Condition(in.ConditionExpression)
	onFailure := oneOf("returnValuesOnConditionCheckFailure", in.ReturnValuesOnConditionCheckFailure, "ALL_OLD", "NONE")
	err := cmp.Or(onFailure, placeholders.Err(), tableErr)
	if err != nil {
		return nil, err
	}
	if kind == put {
		w.key, err = t.primary.key(in.Item), t.checkItem(in.Item)
	} else {
		err = t.primary.checkKey(in.Key)
	}
	for _, part := range t.primary.parts {
		if err == nil && w.update.Changes(part.Name) {
			err = invalidParameter("Cannot update attribute %s. This attribute is part of the key", part.Name)
		}
	}
	w.rowRef = rowRef{t, t.primary.position(w.key)}
	return w, err
}

// prepare works out what the row will become, and changes nothing.
func (w *write) prepare() error {
	w.before = w.table.get(w.at)
	if !w.condition.Holds(w.before) {
		// DDB-2
		f := &failure{code: conditionFailed, message: "The conditional request failed", outcome: ledger.Declined}
		if w.in.ReturnValuesOnConditionCheckFailure == "ALL_OLD" {
			f.item = w.before
		}
		return f
	}
	switch w.kind {
	case put:
		w.after = w.in.Item // DDB-1
	case conditionCheck:
		w.after = w.before
	case update:
		item := w.before
		if item == nil {
			item = w.key
		}
		var err error
		if w.after, err = w.update.Apply(item); err != nil {
			return err
		}
		if w.before == nil && w.update.OnlyRemoves() {
			w.after = nil // Such an update does not create the row.
			return nil
		}
		return w.table.checkItem(w.after)
	}
	return nil
}

func (r *Request) commit(w *write, m *meter) {
	m.write(w)
	if w.kind != conditionCheck {
		r.entries[w.entry].MessageID = r.store.write(w.table, w.at, w.after, false)
		r.entries[w.entry].Before, r.entries[w.entry].After = plainText(w.before), plainText(w.after)
	}
}

func (w *write) returnValues() attr.Item {
	switch w.in.ReturnValues {
	case "ALL_OLD":
		return w.before
	case "ALL_NEW":
		return w.after
	case "UPDATED_OLD":
		return w.update.Targets(w.before)
	case "UPDATED_NEW":
		return w.update.Targets(w.after)
	}
	return nil
}

func (r *Request) parseWrite(kind writeKind) error {
	var in input
	if err := decode(r.body, &in); err != nil {
		return err
	}
	w, err := r.addWrite(kind, &in)
	returnable := []string{"NONE", "ALL_OLD"}
	if kind == update {
		returnable = append(returnable, "ALL_NEW", "UPDATED_OLD", "UPDATED_NEW")
	}
	r.mayConflict = true
	r.run = func(options Options) (object, error) {
		if options.Conflict {
			return nil, errConflict
		}
		if err := w.prepare(); err != nil {
			return nil, err
		}
		m := meter{reporting: in.reporting}
		r.commit(w, &m)
		response := object{}
		if attributes := w.returnValues(); attributes != nil {
			response["Attributes"] = attributes
		}
		return m.reportOne(response), nil
	}
	return cmp.Or(oneOf("returnValues", in.ReturnValues, returnable...), in.check(), err)
}
