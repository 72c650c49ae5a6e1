package dynamo

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/aftermath/aftermath/internal/dynamo/attr"
)

// legacy holds the parameters that came before expressions. They are rewritten as expressions.
type legacy struct {
	AttributesToGet     []string
	AttributeUpdates    map[string]legacyUpdate
	Expected            map[string]legacyTest
	KeyConditions       map[string]legacyTest
	QueryFilter         map[string]legacyTest
	ScanFilter          map[string]legacyTest
	ConditionalOperator string
}

type legacyUpdate struct {
	Action string
	Value  *attr.Value
}

type legacyTest struct {
	ComparisonOperator string
	AttributeValueList []attr.Value
	Value              *attr.Value
	Exists             *bool
}

// legacyOperators are formats that take the attribute and then the values. IN takes any number.
var legacyOperators = map[string]string{
	"EQ": "%s = %s", "NE": "%s <> %s", "LT": "%s < %s", "LE": "%s <= %s", "GT": "%s > %s", "GE": "%s >= %s",
	"NULL": "attribute_not_exists(%s)", "NOT_NULL": "attribute_exists(%s)",
	"CONTAINS": "contains(%s, %s)", "NOT_CONTAINS": "attribute_exists(%s) AND NOT contains(%[1]s, %s)",
	"BEGINS_WITH": "begins_with(%s, %s)", "BETWEEN": "%s BETWEEN %s AND %s", "IN": "%s IN (%s)",
}

// translation adds placeholders to an input as its legacy parameters become expressions.
type translation struct {
	*input
	err error
}

func (in *input) translateLegacy() error {
	old := in.legacy
	usesExpressions := in.ConditionExpression != nil || in.UpdateExpression != nil || in.ProjectionExpression != nil ||
		in.FilterExpression != nil || in.KeyConditionExpression != nil
	usesLegacy := len(old.AttributesToGet)+len(old.AttributeUpdates)+len(old.Expected)+len(old.QueryFilter)+len(old.ScanFilter) > 0
	// KeyConditions alone may go with a filter or projection expression.
	if usesLegacy && usesExpressions || len(old.KeyConditions) > 0 && in.KeyConditionExpression != nil {
		return invalid("Can not use both expression and non-expression parameters in the same request")
	}
	t := translation{input: in, err: oneOf("conditionalOperator", old.ConditionalOperator, "AND", "OR")}
	joiner := " AND "
	if old.ConditionalOperator == "OR" {
		joiner = " OR "
	}
	t.tests(&in.ConditionExpression, old.Expected, joiner)
	t.tests(&in.FilterExpression, old.QueryFilter, joiner)
	t.tests(&in.FilterExpression, old.ScanFilter, joiner)
	t.tests(&in.KeyConditionExpression, old.KeyConditions, " AND ")
	t.updates(old.AttributeUpdates)
	var names []string
	for _, name := range old.AttributesToGet {
		names = append(names, t.name(name))
	}
	setJoined(&in.ProjectionExpression, names, ", ")
	in.legacy = legacy{}
	return t.err
}

func setJoined(expression **string, parts []string, joiner string) {
	if parts != nil {
		*expression = new(strings.Join(parts, joiner))
	}
}

func (t *translation) name(name string) string {
	if t.ExpressionAttributeNames == nil {
		t.ExpressionAttributeNames = map[string]string{}
	}
	placeholder := fmt.Sprintf("#_%d", len(t.ExpressionAttributeNames))
	t.ExpressionAttributeNames[placeholder] = name
	return placeholder
}

func (t *translation) value(v attr.Value) string {
	if t.ExpressionAttributeValues == nil {
		t.ExpressionAttributeValues = attr.Item{}
	}
	placeholder := fmt.Sprintf(":_%d", len(t.ExpressionAttributeValues))
	t.ExpressionAttributeValues[placeholder] = v
	return placeholder
}

func (t *translation) tests(expression **string, tests map[string]legacyTest, joiner string) {
	var parts []string
	for _, name := range slices.Sorted(maps.Keys(tests)) {
		parts = append(parts, t.test(name, tests[name]))
	}
	setJoined(expression, parts, joiner)
}

func (t *translation) test(name string, test legacyTest) string {
	operator, values := test.ComparisonOperator, test.AttributeValueList
	if test.Value != nil {
		values = append(values, *test.Value)
	}
	switch {
	case operator != "" && test.Exists != nil:
		t.err = invalidParameter("Exists and ComparisonOperator cannot be used together for Attribute: %s", name)
	case operator == "" && test.Exists != nil && !*test.Exists:
		operator = "NULL"
	case operator == "" && test.Value != nil:
		operator = "EQ"
	}
	args := []any{t.name(name)}
	var list []string
	for _, v := range values {
		list = append(list, t.value(v))
		args = append(args, list[len(list)-1])
	}
	if operator == "IN" && list != nil {
		args = []any{args[0], strings.Join(list, ", ")}
	}
	format := legacyOperators[operator]
	if strings.Count(format, "%s") != len(args) {
		t.err = invalidParameter("Invalid number of argument(s) for the ComparisonOperator %q on Attribute: %s", operator, name)
		return ""
	}
	return fmt.Sprintf(format, args...)
}

func (t *translation) updates(updates map[string]legacyUpdate) {
	actions := map[string][]string{}
	add := func(verb, action string) { actions[verb] = append(actions[verb], action) }
	for _, name := range slices.Sorted(maps.Keys(updates)) {
		switch u, target := updates[name], t.name(name); {
		case u.Action == "DELETE" && u.Value == nil:
			add("REMOVE", target)
		case u.Value == nil:
			t.err = invalidParameter("Only DELETE action is allowed when no attribute value is specified")
		case u.Action == "ADD" && u.Value.Type == attr.List:
			empty := t.value(attr.Value{Type: attr.List})
			add("SET", fmt.Sprintf("%s = list_append(if_not_exists(%[1]s, %s), %s)", target, empty, t.value(*u.Value)))
		case u.Action == "ADD" || u.Action == "DELETE":
			add(u.Action, target+" "+t.value(*u.Value))
		case u.Action == "PUT" || u.Action == "":
			add("SET", target+" = "+t.value(*u.Value))
		default:
			t.err = oneOf("attributeUpdates.action", u.Action, "ADD", "PUT", "DELETE")
		}
	}
	var clauses []string
	for _, verb := range slices.Sorted(maps.Keys(actions)) {
		clauses = append(clauses, verb+" "+strings.Join(actions[verb], ", "))
	}
	setJoined(&t.UpdateExpression, clauses, " ")
}
