package onboard

import (
	"path"
	"slices"
	"strings"

	"github.com/aftermath/aftermath/internal/readers"
	"github.com/aftermath/aftermath/stack"
)

// outsideTable is a table that the template uses and does not define.
type outsideTable struct {
	// id is its key under externalTables, and name what the handler calls it, unless id tells that.
	id, name string
	stack.Table
	why string
}

// siblings returns the project's other templates that can be read.
func (a *app) siblings() []string {
	return slices.DeleteFunc(readers.Search(a.dir), func(name string) bool {
		return name == a.templateName || a.template(name).err != nil
	})
}

// importedTables finds the tables behind the template's imports and parameter paths among what its siblings export.
func (a *app) importedTables() (tables []outsideTable) {
	open := slices.DeleteFunc(a.Names(), func(name string) bool {
		_, invented := a.ValueOf(name)
		return !invented
	})
	if len(open) == 0 {
		return nil
	}
	for _, sibling := range a.ranked(a.siblings()) {
		t := a.template(sibling)
		exports, all := t.Exports(), t.Outline().Tables
		open = slices.DeleteFunc(open, func(name string) bool {
			value := exported(exports, name)
			i := slices.IndexFunc(all, func(table stack.Table) bool { return value == table.Name || value == table.ARN() })
			if i < 0 || all[i].External || a.hasTable(name) {
				return false
			}
			// A table is often imported twice, by its name and by its ARN.
			if !slices.ContainsFunc(tables, func(other outsideTable) bool { return a.tableNameOf(other.id) == a.tableNameOf(name) }) {
				tables = append(tables, outsideTable{id: name, Table: all[i], why: "The table " + all[i].ID + " of " + sibling + ", which exports it."})
			}
			return true
		})
	}
	return tables
}

// tableNameOf returns the name in an open value, which may be an ARN.
func (a *app) tableNameOf(open string) string {
	value, _ := a.ValueOf(open)
	return path.Base(value)
}

// exported looks an import up. An export that starts with its stack's name, which only a deployment knows, goes by the rest.
func exported(exports map[string]string, name string) string {
	if value, ok := exports[name]; ok {
		return value
	}
	var found []string
	for export, value := range exports {
		if rest, ok := strings.CutPrefix(export, "app"); ok && len(rest) > 1 && strings.HasSuffix(name, rest) {
			found = append(found, value)
		}
	}
	if len(found) != 1 {
		return ""
	}
	return found[0]
}

// hasTable reports whether the table that an open value names is known already.
func (a *app) hasTable(open string) bool {
	value, _ := a.ValueOf(open)
	return slices.ContainsFunc(a.stack.Tables, func(t stack.Table) bool { return t.ID == open || t.Name == value || t.ARN() == value })
}

// tableLike returns the sibling's table that a handler likeliest means by a name, given the attributes of its request.
func (a *app) tableLike(name string, attributes []string) (outsideTable, bool) {
	var fitting []outsideTable
	for _, sibling := range a.ranked(a.siblings()) {
		for _, t := range a.template(sibling).Outline().Tables {
			hasKey := slices.Contains(attributes, t.Key.Partition.Name)
			isRepeat := slices.ContainsFunc(fitting, func(other outsideTable) bool { return other.ID == t.ID && other.Key == t.Key })
			if !t.External && !isRepeat && (t.Name == name || hasKey && shared(stems(name), stems(t.ID, t.Name)) > 0) {
				fitting = append(fitting, outsideTable{name, name, t, "Taken to be the table " + t.ID + " of " + sibling + ", by its name and key."})
			}
		}
	}
	return best(fitting, func(t outsideTable) int {
		if t.Name == name {
			return 100
		}
		return shared(stems(name), stems(t.ID, t.Name))
	})
}

func (t outsideTable) settings() *node {
	key := func(k stack.Key) *node {
		attribute := func(a stack.Attribute) *node {
			if a.Name == "" || a.Type == "S" {
				return optional(a.Name)
			}
			return text(a.Name + ":" + a.Type)
		}
		return object("partition", attribute(k.Partition), "sort", attribute(k.Sort))
	}
	settings := object("name", optional(t.name), "key", key(t.Key), "ttl", optional(t.TTLAttribute))
	for _, index := range t.Indexes {
		entry := object("key", key(index.Key))
		if !index.Global {
			entry = with(entry, []string{"local"}, boolean(true))
		}
		if index.Projection != "ALL" {
			entry = with(entry, []string{"include"}, texts(index.Include))
		}
		settings = with(settings, []string{"indexes", index.Name}, entry)
	}
	return settings
}

func texts(all []string) *node {
	n := list()
	for _, s := range all {
		n.Items = append(n.Items, text(s))
	}
	return n
}
