package attr

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"slices"
)

const invalidParameter = "One or more parameter values were invalid: "

func refuse(reason string) Value { return Value{Type: malformed, Text: reason} }

// UnmarshalJSON reads the tagged form of the wire protocol. It leaves bad values to Validate.
func (it *Item) UnmarshalJSON(data []byte) error {
	var fields map[string]any
	if err := json.Unmarshal(data, &fields); err != nil || fields == nil {
		return err
	}
	*it = convertFields(fields, fromWire)
	return nil
}

// UnmarshalJSON reads one value as Item.UnmarshalJSON does.
func (v *Value) UnmarshalJSON(data []byte) error {
	var decoded any
	err := json.Unmarshal(data, &decoded)
	*v = fromWire(decoded)
	return err
}

// MarshalJSON writes the tagged form of the wire protocol.
func (it Item) MarshalJSON() ([]byte, error) { return json.Marshal(convertFields(it, Value.wire)) }

func fromWire(decoded any) Value {
	tags, _ := decoded.(map[string]any)
	var v Value
	for tag, content := range tags {
		if content == nil || !slices.Contains(Types, Type(tag)) {
			continue
		}
		if v.Type != Missing {
			return refuse("Supplied AttributeValue has more than one datatypes set, must contain exactly one of the supported datatypes")
		}
		v = fromContent(Type(tag), content)
	}
	if v.Type == Missing {
		return refuse("Supplied AttributeValue is empty, must contain exactly one of the supported datatypes")
	}
	return v
}

func fromContent(t Type, content any) Value {
	switch c := content.(type) {
	case string:
		switch t {
		case String:
			return Value{Type: String, Text: c}
		case Number:
			return NewNumber(c)
		case Binary:
			raw, err := base64.StdEncoding.DecodeString(c)
			if err != nil {
				return refuse("A binary value is not base64: " + err.Error())
			}
			return Value{Type: Binary, Text: string(raw)}
		}
	case bool:
		switch {
		case t == Bool:
			return Value{Type: Bool, Bool: c}
		case t == Null && c:
			return Value{Type: Null}
		case t == Null:
			return refuse(invalidParameter + "Null attribute value types must have the value of true")
		}
	case map[string]any:
		if t == Map {
			return Item(convertFields(c, fromWire)).Value()
		}
	case []any:
		if t == List {
			return Value{Type: List, Elements: convertElements(c, fromWire)}
		}
		if t.IsSet() {
			return newSet(convertElements(c, func(member any) Value { return fromContent(t[:1], member) }))
		}
	}
	return refuse(fmt.Sprintf("A value of type %s holds the wrong kind of JSON", t))
}

func newSet(members []Value) Value {
	if len(members) == 0 {
		return refuse(invalidParameter + "A set may not be empty")
	}
	for _, member := range members {
		if member.Type == malformed {
			return member
		}
		if !member.Type.IsOrdered() || member.Type != members[0].Type {
			return refuse(invalidParameter + "A set holds only strings, only numbers or only binary values")
		}
	}
	slices.SortFunc(members, Compare)
	if len(slices.CompactFunc(members, Equal)) < len(members) {
		return refuse(invalidParameter + "Input collection contains duplicates")
	}
	return Value{Type: members[0].Type + "S", Elements: members}
}

func (v Value) wire() any { return map[Type]any{v.Type: v.content()} }

func (v Value) content() any {
	switch v.Type {
	case Binary:
		return []byte(v.Text)
	case Bool:
		return v.Bool
	case Null:
		return true
	case List:
		return convertElements(v.Elements, Value.wire)
	case Map:
		return convertFields(v.Fields, Value.wire)
	case StringSet, NumberSet, BinarySet:
		return convertElements(v.Elements, Value.content)
	}
	return v.Text
}

func convertElements[A, B any](elements []A, convert func(A) B) []B {
	converted := make([]B, len(elements))
	for i, element := range elements {
		converted[i] = convert(element)
	}
	return converted
}

func convertFields[A, B any](fields map[string]A, convert func(A) B) map[string]B {
	converted := make(map[string]B, len(fields))
	for name, field := range fields {
		converted[name] = convert(field)
	}
	return converted
}
