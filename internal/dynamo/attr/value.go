// Package attr holds DynamoDB's attribute values: their order, size, arithmetic and JSON forms.
// Values are never changed in place, so rows can share them.
package attr

import (
	"errors"
	"maps"
	"slices"
	"strings"
)

// Type is DynamoDB's tag for a type.
type Type string

// The types of value.
const (
	// Missing is the type of the zero Value, which stands for an absent attribute.
	Missing   Type = ""
	String    Type = "S"
	Number    Type = "N"
	Binary    Type = "B"
	Bool      Type = "BOOL"
	Null      Type = "NULL"
	List      Type = "L"
	Map       Type = "M"
	StringSet Type = "SS"
	NumberSet Type = "NS"
	BinarySet Type = "BS"

	// malformed keeps the place of a value that DynamoDB would refuse, with the reason in Text, so
	// that the rest of a bad request can still be recorded.
	malformed Type = "malformed"
)

// Types lists every type that a stored value can have.
var Types = []Type{String, Number, Binary, Bool, Null, List, Map, StringSet, NumberSet, BinarySet}

// IsSet reports whether t is one of the three set types.
func (t Type) IsSet() bool { return t == StringSet || t == NumberSet || t == BinarySet }

// IsOrdered reports whether values of the type have an order, and so can be keys.
func (t Type) IsOrdered() bool { return t == String || t == Number || t == Binary }

// Value is one attribute value.
type Value struct {
	Type Type
	// Text is a string, raw bytes, or a number in its one normal form.
	Text string
	Bool bool
	// Elements are those of a list, or of a set in ascending order.
	Elements []Value
	Fields   Item
}

// Item is a row, a key or the content of a map. A nil Item is a row that does not exist.
type Item map[string]Value

// Value returns the item as a map value.
func (it Item) Value() Value { return Value{Type: Map, Fields: it} }

// Equal reports whether two values have the same type and content.
func Equal(a, b Value) bool {
	return a.Type == b.Type && a.Text == b.Text && a.Bool == b.Bool &&
		slices.EqualFunc(a.Elements, b.Elements, Equal) && maps.EqualFunc(a.Fields, b.Fields, Equal)
}

// Compare orders two values of one ordered type.
func Compare(a, b Value) int { return a.Type.Compare(a.Text, b.Text) }

// Compare orders the Texts of two values of the type. The empty text comes first.
func (t Type) Compare(a, b string) int {
	if t == Number && a != "" && b != "" {
		return compareNumbers(a, b)
	}
	return strings.Compare(a, b)
}

// Union returns the members of either set.
func Union(a, b Value) Value {
	members := slices.Concat(a.Elements, b.Elements)
	slices.SortFunc(members, Compare)
	return Value{Type: b.Type, Elements: slices.CompactFunc(members, Equal)}
}

// Without returns the members of a that b lacks. There are no empty sets, so it may be Missing.
func Without(a, b Value) Value {
	members := slices.DeleteFunc(slices.Clone(a.Elements), func(member Value) bool {
		_, found := slices.BinarySearchFunc(b.Elements, member, Compare)
		return found
	})
	if len(members) == 0 {
		return Value{}
	}
	return Value{Type: a.Type, Elements: members}
}

// Size is the number of bytes that the item counts for against DynamoDB's limits.
func (it Item) Size() int {
	size := 0
	for name, v := range it {
		size += len(name) + v.Size()
	}
	return size
}

// Size is the number of bytes that the value counts for, without its name.
func (v Value) Size() int {
	const containerOverhead = 3
	size := 0
	for _, element := range v.Elements {
		size += element.Size()
	}
	switch v.Type {
	case Number:
		return (significantDigits(v.Text)+1)/2 + 1
	case Bool, Null:
		return 1
	case List:
		return containerOverhead + len(v.Elements) + size
	case Map:
		return containerOverhead + len(v.Fields) + v.Fields.Size()
	}
	return size + len(v.Text)
}

const maxDepth = 32

// Validate returns DynamoDB's reason for refusing the item's values, if it has one.
func (it Item) Validate() error {
	if reason := it.Value().flaw(0); reason != "" {
		return errors.New(reason)
	}
	return nil
}

// flaw returns the greatest of the reasons, so that map order does not choose among several.
func (v Value) flaw(depth int) string {
	if v.Type == malformed {
		return v.Text
	}
	if depth > maxDepth {
		return "Nesting Levels have exceeded supported limits"
	}
	reason := ""
	for name, field := range v.Fields {
		if name == "" {
			reason = max(reason, invalidParameter+"Empty attribute name")
		}
		reason = max(reason, field.flaw(depth+1))
	}
	if v.Type == List {
		for _, element := range v.Elements {
			reason = max(reason, element.flaw(depth+1))
		}
	}
	return reason
}
