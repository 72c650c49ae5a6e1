package attr

import (
	"cmp"
	"strings"

	"github.com/cockroachdb/apd/v3"
)

const (
	maxDigits   = 38
	minExponent = -130
	maxExponent = 125
	// maxNumberLength is far above any number in range, and bounds the cost of reading one.
	maxNumberLength = 1024

	tooPrecise = "Attempting to store more than 38 significant digits in a Number"
)

// NewNumber reads a decimal. Item.Validate reports one that is not a number or is out of range.
func NewNumber(text string) Value {
	if len(text) > maxNumberLength {
		return refuse(tooPrecise)
	}
	d, _, err := apd.NewFromString(text)
	if err != nil || d.Form != apd.Finite {
		return refuse("The parameter cannot be converted to a numeric value: " + text)
	}
	return normalise(d)
}

func normalise(d *apd.Decimal) Value {
	if d.IsZero() {
		return Value{Type: Number, Text: "0"}
	}
	d.Reduce(d)
	switch magnitude := int64(d.Exponent) + d.NumDigits() - 1; {
	case magnitude > maxExponent:
		return refuse("Number overflow. Attempting to store a number with magnitude larger than supported range")
	case magnitude < minExponent:
		return refuse("Number underflow. Attempting to store a number with magnitude smaller than supported range")
	case d.NumDigits() > maxDigits:
		return refuse(tooPrecise)
	}
	return Value{Type: Number, Text: d.Text('f')}
}

// Add returns the exact sum of two numbers. DynamoDB never rounds: Item.Validate reports a sum that
// does not fit.
func Add(a, b Value) Value { return calculate(apd.BaseContext.Add, a, b) }

// Subtract is Add with b negated.
func Subtract(a, b Value) Value { return calculate(apd.BaseContext.Sub, a, b) }

func calculate(operation func(result, x, y *apd.Decimal) (apd.Condition, error), a, b Value) Value {
	var operands [2]apd.Decimal
	for i, v := range []Value{a, b} {
		if _, _, err := operands[i].SetString(v.Text); err != nil {
			return refuse(err.Error())
		}
	}
	var result apd.Decimal
	if _, err := operation(&result, &operands[0], &operands[1]); err != nil {
		return refuse(err.Error())
	}
	return normalise(&result)
}

// compareNumbers works on the normal form, so that walking an index parses nothing.
func compareNumbers(a, b string) int {
	switch negativeA, negativeB := a[0] == '-', b[0] == '-'; {
	case negativeA && negativeB:
		a, b = b[1:], a[1:]
	case negativeA:
		return -1
	case negativeB:
		return 1
	}
	wholeA, _, _ := strings.Cut(a, ".")
	wholeB, _, _ := strings.Cut(b, ".")
	return cmp.Or(cmp.Compare(len(wholeA), len(wholeB)), strings.Compare(a, b))
}

func significantDigits(number string) int {
	digits := strings.Trim(number, "-0.")
	return len(digits) - strings.Count(digits, ".")
}
