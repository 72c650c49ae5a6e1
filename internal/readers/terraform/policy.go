package terraform

import (
	"maps"
	"strings"

	"github.com/zclconf/go-cty/cty"
)

// policyDocument does what the provider does for aws_iam_policy_document.
func (i *instance) policyDocument() cty.Value {
	d := policyDraft{instance: i, marks: cty.ValueMarks{}}
	d.mergeDocuments("source_json")
	d.mergeDocuments("source_policy_documents")
	blocks, marks := i.blocks("statement")
	maps.Copy(d.marks, marks)
	for _, b := range blocks {
		d.merge(d.statement(b))
	}
	d.mergeDocuments("override_policy_documents")
	d.mergeDocuments("override_json")
	if err := failureIn(d.marks); err != nil {
		return failed(err)
	}
	document := cty.ObjectVal(map[string]cty.Value{"Version": cty.StringVal("2012-10-17"), "Statement": cty.TupleVal(d.statements)})
	return i.scope.callWith(i.at, "jsonencode", document).WithMarks(d.marks)
}

type policyDraft struct {
	*instance
	statements []cty.Value
	marks      cty.ValueMarks
}

func (d *policyDraft) plain(v cty.Value) cty.Value {
	v, marks := d.scope.settle(d.at, v)
	maps.Copy(d.marks, marks)
	return v
}

// listed reads a value or a list of them.
func (d *policyDraft) listed(v cty.Value) []cty.Value {
	if v = d.plain(v); isSequence(v) {
		return v.AsValueSlice()
	}
	if v.IsNull() || isFailed(v) {
		return nil
	}
	return []cty.Value{v}
}

// merge adds a statement, in place of an earlier one with the same Sid.
func (d *policyDraft) merge(statement cty.Value) {
	sid := func(statement cty.Value) string {
		text, _ := textOf(object{value: statement, scope: d.scope}.get("Sid"))
		return text
	}
	for n, earlier := range d.statements {
		if !d.scope.step(d.at, 1) || sid(statement) == "" {
			break
		}
		if sid(earlier) == sid(statement) {
			d.statements[n] = statement
			return
		}
	}
	d.statements = append(d.statements, statement)
}

func (d *policyDraft) mergeDocuments(attribute string) {
	for _, text := range d.listed(d.get(attribute)) {
		if text.IsNull() || text.RawEquals(cty.StringVal("")) {
			continue
		}
		document := d.scope.callWith(d.placeOf(attribute), "jsondecode", text)
		if !isMapping(document) {
			d.marks[partial] = struct{}{}
			continue
		}
		for _, statement := range d.listed(object{value: document, scope: d.scope}.get("Statement")) {
			if isMapping(statement) {
				d.merge(statement)
			}
		}
	}
}

func (d *policyDraft) statement(b object) cty.Value {
	fields := map[string]cty.Value{"Effect": cty.StringVal("Allow")}
	for key, word := range map[string]string{"Sid": "sid", "Effect": "effect"} {
		if v := d.plain(b.get(word)); !v.IsNull() {
			fields[key] = v
		}
	}
	for _, word := range []string{"actions", "not_actions", "resources", "not_resources"} {
		v := b.get(word)
		if strings.HasSuffix(word, "actions") && has(d.scope.weigh(b.at, v), madeUp) {
			d.marks[partial] = struct{}{}
		}
		if items := d.listed(v); len(items) > 0 {
			fields[camel(strings.TrimSuffix(word, "s"))] = cty.TupleVal(items)
		}
	}
	for _, word := range []string{"principals", "not_principals"} {
		if byType := d.group(d.nested(b, word), "type", "identifiers"); len(byType) > 0 {
			fields[camel(strings.TrimSuffix(word, "s"))] = cty.ObjectVal(byType)
		}
	}
	byTest, conditions := map[string][]object{}, map[string]cty.Value{}
	for _, condition := range d.nested(b, "condition") {
		test, _ := textOf(d.plain(condition.get("test")))
		byTest[test] = append(byTest[test], condition)
		conditions[test] = cty.ObjectVal(d.group(byTest[test], "variable", "values"))
	}
	if len(conditions) > 0 {
		fields["Condition"] = cty.ObjectVal(conditions)
	}
	return cty.ObjectVal(fields)
}

func (d *policyDraft) nested(b object, name string) []object {
	blocks, marks := b.blocks(name)
	maps.Copy(d.marks, marks)
	return blocks
}

// group collects the values of blocks by their keys.
func (d *policyDraft) group(blocks []object, key, values string) map[string]cty.Value {
	lists, grouped := map[string][]cty.Value{}, map[string]cty.Value{}
	for _, b := range blocks {
		name, _ := textOf(d.plain(b.get(key)))
		lists[name] = append(lists[name], d.listed(b.get(values))...)
		grouped[name] = cty.TupleVal(lists[name])
	}
	return grouped
}
