package config

import (
	"cmp"
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"github.com/aftermath/aftermath/internal/yamlfile"
	"github.com/aftermath/aftermath/stack"
)

func (l *loader) readExternalTables() error {
	for _, id := range sortedKeys(l.file.ExternalTables) {
		declared, p := l.file.ExternalTables[id], keyPath{"externalTables", id}
		value, _ := l.template.ValueOf(id)
		name := cmp.Or(declared.Name, value[strings.LastIndex(value, "/")+1:], id)
		for _, other := range l.outline.Tables {
			if (other.ID == id || other.Name == name) && other.Key.Partition.Name != "" {
				return l.errorAt(p, "the table %s is already declared, with the name %s", other.ID, other.Name)
			}
		}
		table := stack.Table{Resource: stack.Resource{ID: id, Name: name, External: true}, TTLAttribute: declared.TTL}
		table.Position = stack.Position{File: l.root.File, Line: l.root.Get(p...).Line}
		var err error
		if table.Key, err = l.readKey(p.and("key"), declared.Key); err != nil {
			return err
		}
		for _, name := range sortedKeys(declared.Indexes) {
			index := stack.Index{Name: name, Global: !declared.Indexes[name].Local, Projection: "ALL", Include: declared.Indexes[name].Include}
			if index.Key, err = l.readKey(p.and("indexes", name, "key"), declared.Indexes[name].Key); err != nil {
				return err
			}
			if len(index.Include) > 0 {
				index.Projection = "INCLUDE"
			} else if index.Include != nil {
				index.Projection = "KEYS_ONLY"
			}
			table.Indexes = append(table.Indexes, index)
		}
		if !l.template.DefineTable(table) {
			l.external = append(l.external, table)
		}
		l.outline.Tables = append(l.template.Outline().Tables, l.external...)
	}
	return nil
}

func (l *loader) readKey(p keyPath, k key) (stack.Key, error) {
	var parts [2]stack.Attribute
	for i, written := range []string{k.Partition, k.Sort} {
		if i > 0 && written == "" {
			break
		}
		name, typ, _ := strings.Cut(written, ":")
		parts[i] = stack.Attribute{Name: name, Type: cmp.Or(strings.TrimSpace(typ), "S")}
		if name == "" || !slices.Contains([]string{"S", "N", "B"}, parts[i].Type) {
			return stack.Key{}, l.errorAt(p, "a key attribute is a name, and :N or :B after it unless it is a string; %q is not", written)
		}
	}
	return stack.Key{Partition: parts[0], Sort: parts[1]}, nil
}

func (l *loader) readRows() error {
	count := 0
	for _, id := range sortedKeys(l.file.Tables) {
		if err := l.checkID(keyPath{"tables", id}, id, "table", ids(l.app.Stack.Tables)); err != nil {
			return err
		}
		if count += len(l.file.Tables[id]); count > maxRows {
			return l.errorAt(keyPath{"tables", id}, "there are more than the limit of %d rows", maxRows)
		}
		type rowKey struct{ partition, sort string }
		table, lines := l.app.Stack.Table(id), map[rowKey]int{}
		for i, row := range l.file.Tables[id] {
			if !row.Is(yamlfile.Map) {
				return l.errorAt(keyPath{"tables", id, strconv.Itoa(i)}, "a row of %s must be a map, not %s", id, row.Describe())
			}
			data, err := rowJSON(*table, row)
			if err != nil {
				return err
			}
			key := rowKey{row.Get(table.Key.Partition.Name).Scalar(), row.Get(table.Key.Sort.Name).Scalar()}
			if line, seen := lines[key]; seen {
				return row.Errorf("this row of %s has the same key as the one on line %d", id, line)
			}
			lines[key] = row.Line
			if l.app.Rows == nil {
				l.app.Rows = map[string][]json.RawMessage{}
			}
			l.app.Rows[id] = append(l.app.Rows[id], data)
		}
	}
	return nil
}

// rowJSON checks a row's key. Key attributes take the types that the table gives them, quoted or not.
func rowJSON(table stack.Table, row *yamlfile.Node) (json.RawMessage, error) {
	types := map[string]string{}
	for _, index := range table.Indexes {
		types[index.Key.Partition.Name], types[index.Key.Sort.Name] = index.Key.Partition.Type, index.Key.Sort.Type
	}
	for _, part := range []stack.Attribute{table.Key.Partition, table.Key.Sort} {
		if types[part.Name] = part.Type; part.Name != "" && row.Get(part.Name) == nil {
			hint := ""
			if near := yamlfile.Nearest(part.Name, row.Keys()); near != "" {
				hint = "; it has " + strconv.Quote(near)
			}
			return nil, row.Errorf("this row lacks %q, which is in the key of %s%s", part.Name, table.ID, hint)
		}
	}
	typed := *row
	typed.Fields = slices.Clone(row.Fields)
	for i, f := range typed.Fields {
		value := *f.Value
		switch typ := types[f.Key]; {
		case typ == "":
		case typ == "N" && value.IsDecimal():
			value.Kind = yamlfile.Number
		case typ != "N" && value.Scalar() != "":
			value.Kind = yamlfile.String
		default:
			return nil, value.Errorf("%s is a key of %s, of type %s, and cannot be %s", f.Key, table.ID, typ, value.Describe())
		}
		typed.Fields[i].Value = &value
	}
	return typed.JSON()
}

func (l *loader) readTotals() error {
	for i, written := range l.file.Totals {
		p := at("totals", i)
		id, attribute, _ := strings.Cut(written, ".")
		for _, table := range l.app.Stack.Tables { // a Terraform address has dots of its own
			if rest, ok := strings.CutPrefix(written+".", table.ID+"."); ok {
				id, attribute = table.ID, strings.TrimSuffix(rest, ".")
			}
		}
		if attribute == "" {
			return l.errorAt(p, "a total is written Table.attribute, not %q", written)
		}
		if err := l.checkID(p, id, "table", ids(l.app.Stack.Tables)); err != nil {
			return err
		}
		if !slices.ContainsFunc(l.app.Samples(), func(w stack.Work) bool { return w.Amount != "" }) {
			return l.errorAt(p, "a total grows by the items' amounts, so the work needs an `amount`")
		}
		if key := l.app.Stack.Table(id).Key; attribute == key.Partition.Name || attribute == key.Sort.Name {
			return l.errorAt(p, "%s is in the key of %s, so it cannot grow", attribute, id)
		}
		// A handler may create the attribute, so only a near miss of a seeded one is refused.
		for _, row := range l.file.Tables[id] {
			value, near := row.Get(strings.Split(attribute, ".")...), yamlfile.Nearest(attribute, row.Keys())
			if value != nil && !value.Is(yamlfile.Number) {
				return value.Errorf("%s is a total, so it must be a number without quotes, not %s", written, value.Describe())
			}
			if value == nil && near != "" && yamlfile.Distance(attribute, near) <= 1 {
				return l.errorAt(p, "the rows of %s have no %q; did you mean %q?", id, attribute, near)
			}
		}
		l.app.Totals = append(l.app.Totals, stack.Total{Table: id, Attribute: attribute})
	}
	return nil
}
