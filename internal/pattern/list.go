package pattern

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/netip"
	"slices"
)

// A test is given a scalar of the event: a string, number, boolean or null.
type test func(value any) bool

// A list holds the alternatives for one field.
type list struct {
	tests []test
	// orAbsent is set by {"exists": false}.
	orAbsent bool
}

func (l list) matches(values []any) bool {
	absent := true
	for _, value := range values {
		// Only leaves exist (EB-21).
		if _, ok := value.(map[string]any); ok {
			continue
		}
		if anyOf(l.tests, value) {
			return true
		}
		absent = false
	}
	return absent && l.orAbsent
}

func anyOf(tests []test, value any) bool {
	return slices.ContainsFunc(tests, func(t test) bool { return t(value) })
}

func compileList(entries []any) (list, error) {
	var l list
	if len(entries) == 0 {
		return l, errors.New("empty arrays are not allowed")
	}
	for _, entry := range entries {
		switch entry := entry.(type) {
		case []any:
			return l, errors.New("an array cannot hold an array")
		case map[string]any:
			name, operand, err := soleMember(entry)
			if err != nil {
				return l, err
			}
			if name == "exists" && operand == false {
				l.orAbsent = true
				continue
			}
			t, err := compileOperator(name, operand)
			if err != nil {
				return l, fmt.Errorf("%q: %w", name, err)
			}
			l.tests = append(l.tests, t)
		default:
			l.tests = append(l.tests, equals(entry))
		}
	}
	return l, nil
}

func soleMember(object map[string]any) (name string, value any, err error) {
	if len(object) != 1 {
		return "", nil, errors.New("a match expression must have exactly one key")
	}
	for k, v := range object {
		name, value = k, v
	}
	return name, value, nil
}

func compileOperator(name string, operand any) (test, error) {
	switch name {
	case "exists":
		if operand != true {
			return nil, errors.New("must be true or false")
		}
		return func(any) bool { return true }, nil
	case "prefix", "suffix":
		if object, ok := operand.(map[string]any); ok && len(object) == 1 {
			return compileText(name, object[ignoreCase], true)
		}
		return compileText(name, operand, false)
	case ignoreCase, "wildcard":
		return compileText(name, operand, false)
	case "anything-but":
		excluded, err := compileExclusions(operand)
		return func(value any) bool { return !anyOf(excluded, value) }, err
	case "numeric":
		return compileNumeric(operand)
	case "cidr":
		return compileCIDR(operand)
	}
	return nil, errors.New("unrecognised match type")
}

// equals compares numbers by value, so that 300 matches 300.0 (EB-21).
func equals(want any) test {
	if wanted, ok := number(want); ok {
		return func(value any) bool {
			got, ok := number(value)
			return ok && got == wanted
		}
	}
	return func(value any) bool { return value == want }
}

// number gives a double, which is the precision that EventBridge compares with.
func number(value any) (float64, bool) {
	text, ok := value.(json.Number)
	if !ok {
		return 0, false
	}
	f, err := text.Float64()
	return f, err == nil
}

func compileExclusions(operand any) ([]test, error) {
	compile := func(value any) (test, error) {
		switch value.(type) {
		case string, json.Number:
			return equals(value), nil
		}
		return nil, errors.New("takes only strings and numbers")
	}
	if object, ok := operand.(map[string]any); ok {
		name, inner, err := soleMember(object)
		if err != nil {
			return nil, err
		}
		operand = inner
		compile = func(value any) (test, error) {
			if value == "" && (name == "prefix" || name == "suffix") {
				return nil, fmt.Errorf("an empty %s is not allowed", name)
			}
			return compileText(name, value, false)
		}
	}
	values, ok := operand.([]any)
	if !ok {
		values = []any{operand}
	}
	if len(values) == 0 {
		return nil, errors.New("empty arrays are not allowed")
	}
	var tests []test
	for _, value := range values {
		t, err := compile(value)
		if err != nil {
			return nil, err
		}
		tests = append(tests, t)
	}
	return tests, nil
}

var comparisons = map[string]func(value, bound float64) bool{
	"=":  func(v, b float64) bool { return v == b },
	"<":  func(v, b float64) bool { return v < b },
	"<=": func(v, b float64) bool { return v <= b },
	">":  func(v, b float64) bool { return v > b },
	">=": func(v, b float64) bool { return v >= b },
}

func compileNumeric(operand any) (test, error) {
	terms, _ := operand.([]any)
	if len(terms) != 2 && len(terms) != 4 {
		return nil, errors.New(`must be a comparison such as [">", 0] or a range such as [">", 0, "<=", 5]`)
	}
	var signs []string
	var bounds []float64
	for term := range slices.Chunk(terms, 2) {
		sign, _ := term[0].(string)
		bound, ok := number(term[1])
		if comparisons[sign] == nil || !ok {
			return nil, fmt.Errorf("%v is not one of =, <, <=, > and >= followed by a number", term)
		}
		signs, bounds = append(signs, sign), append(bounds, bound)
	}
	if len(signs) == 2 && (signs[0][0] != '>' || signs[1][0] != '<' || bounds[0] >= bounds[1]) {
		return nil, errors.New("a range is a lower bound and then a greater upper bound")
	}
	return func(value any) bool {
		got, ok := number(value)
		for i, sign := range signs {
			ok = ok && comparisons[sign](got, bounds[i])
		}
		return ok
	}, nil
}

func compileCIDR(operand any) (test, error) {
	text, _ := operand.(string)
	block, err := netip.ParsePrefix(text)
	if err != nil {
		return nil, errors.New("must be a block of addresses such as 10.0.0.0/24")
	}
	return onText(func(value string) bool {
		address, err := netip.ParseAddr(value)
		return err == nil && block.Contains(address)
	}), nil
}
