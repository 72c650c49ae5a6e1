package invariant

import (
	"encoding/json"
	"math/big"
	"reflect"
	"strconv"

	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"
	"cel.dev/cel-go/interpreter"
)

// maxExponent is well beyond DynamoDB's numbers, and keeps 1e999999999 in a body from being written out.
const maxExponent = 1000

// decimal stands in for CEL's double, with which 0.1 + 0.2 is not 0.3.
type decimal struct{ *big.Rat }

// exactOf is nil for a number that is too large to hold.
func exactOf(n json.Number) *big.Rat {
	if rough, _, err := big.ParseFloat(string(n), 10, 53, big.ToZero); err != nil || abs(rough.MantExp(nil)) > 4*maxExponent {
		return nil
	}
	exact, _ := new(big.Rat).SetString(string(n))
	return exact
}

func abs(n int) int { return max(n, -n) }

// numberOf gives an int for a whole number that fits one.
func numberOf(n json.Number) ref.Val {
	switch exact := exactOf(n); {
	case exact == nil:
		return types.NewErr("the number %.20s is too large", n)
	case exact.IsInt() && exact.Num().IsInt64():
		return types.Int(exact.Num().Int64())
	default:
		return decimal{exact}
	}
}

// asDecimal reads a double, such as the literal 0.1, as the shortest decimal that gives it.
func asDecimal(v ref.Val) (decimal, bool) {
	var exact *big.Rat
	switch v := v.(type) {
	case decimal:
		return v, true
	case types.Int:
		exact = big.NewRat(int64(v), 1)
	case types.Double:
		exact, _ = new(big.Rat).SetString(strconv.FormatFloat(float64(v), 'g', -1, 64))
	}
	return decimal{exact}, exact != nil
}

func (d decimal) String() string {
	digits, exact := d.FloatPrec()
	if !exact {
		digits = 38
	}
	return d.FloatString(digits)
}

func (d decimal) Type() ref.Type { return types.DoubleType }

func (d decimal) Value() any { return d.Rat }

func (d decimal) ConvertToNative(to reflect.Type) (any, error) {
	nearest, _ := d.Float64()
	return types.Double(nearest).ConvertToNative(to)
}

func (d decimal) ConvertToType(to ref.Type) ref.Val {
	switch to {
	case types.DoubleType:
		return d
	case types.StringType:
		return types.String(d.String())
	case types.IntType:
		if whole := new(big.Int).Quo(d.Num(), d.Denom()); whole.IsInt64() {
			return types.Int(whole.Int64())
		}
	case types.TypeType:
		return types.DoubleType
	}
	return types.NewErr("%s cannot be a %s", d, to.TypeName())
}

func (d decimal) Equal(other ref.Val) ref.Val { return types.Bool(d.Compare(other) == types.IntZero) }

func (d decimal) Compare(other ref.Val) ref.Val {
	if o, ok := asDecimal(other); ok {
		return types.Int(d.Cmp(o.Rat))
	}
	return types.NoSuchOverloadErr()
}

func (d decimal) Negate() ref.Val { return decimal{new(big.Rat).Neg(d.Rat)} }

func (d decimal) Add(other ref.Val) ref.Val { return d.apply((*big.Rat).Add, other) }

func (d decimal) Subtract(other ref.Val) ref.Val { return d.apply((*big.Rat).Sub, other) }

func (d decimal) Multiply(other ref.Val) ref.Val { return d.apply((*big.Rat).Mul, other) }

func (d decimal) Divide(other ref.Val) ref.Val {
	if o, ok := asDecimal(other); ok && o.Sign() == 0 {
		return types.NewErr("division by zero")
	}
	return d.apply((*big.Rat).Quo, other)
}

func (d decimal) apply(operation func(z, x, y *big.Rat) *big.Rat, other ref.Val) ref.Val {
	if o, ok := asDecimal(other); ok {
		return decimal{operation(new(big.Rat), d.Rat, o.Rat)}
	}
	return types.NoSuchOverloadErr()
}

// promote makes a number on the left a decimal unless both are ints, since CEL asks the left side to do the work.
func promote(left, right ref.Val) ref.Val {
	if left.Type() == types.DoubleType || right.Type() == types.DoubleType {
		if d, ok := asDecimal(left); ok {
			return d
		}
	}
	return left
}

// by makes an operator of one of CEL's traits.
func by[T any](method func(T, ref.Val) ref.Val) func(left, right ref.Val) ref.Val {
	return func(left, right ref.Val) ref.Val {
		if able, ok := promote(left, right).(T); ok {
			return method(able, right)
		}
		return types.NoSuchOverloadErr()
	}
}

func comparison(holds func(types.Int) bool) func(left, right ref.Val) ref.Val {
	return by(func(left traits.Comparer, right ref.Val) ref.Val {
		order := left.Compare(right)
		if sign, ok := order.(types.Int); ok {
			return types.Bool(holds(sign))
		}
		return order
	})
}

func equal(left, right ref.Val) bool { return types.Equal(promote(left, right), right) == types.True }

var add = by(traits.Adder.Add)

var exactOperators = map[string]func(left, right ref.Val) ref.Val{
	operators.Add:           add,
	operators.Subtract:      by(traits.Subtractor.Subtract),
	operators.Multiply:      by(traits.Multiplier.Multiply),
	operators.Divide:        by(traits.Divider.Divide),
	operators.Less:          comparison(func(sign types.Int) bool { return sign < 0 }),
	operators.LessEquals:    comparison(func(sign types.Int) bool { return sign <= 0 }),
	operators.Greater:       comparison(func(sign types.Int) bool { return sign > 0 }),
	operators.GreaterEquals: comparison(func(sign types.Int) bool { return sign >= 0 }),
	operators.Equals:        func(left, right ref.Val) ref.Val { return types.Bool(equal(left, right)) },
	operators.NotEquals:     func(left, right ref.Val) ref.Val { return types.Bool(!equal(left, right)) },
}

// exactly replaces CEL's operators with ones that take ints and decimals together, and never round.
func exactly(node interpreter.InterpretableV2) (interpreter.InterpretableV2, error) {
	call, isCall := node.(interpreter.InterpretableCall)
	if !isCall || exactOperators[call.Function()] == nil {
		return node, nil
	}
	operator := exactOperators[call.Function()]
	return interpreter.NewCall(call.ID(), call.Function(), call.OverloadID(), call.Args(),
		func(args ...ref.Val) ref.Val { return operator(args[0], args[1]) }), nil
}

func sum(list ref.Val) ref.Val {
	var total ref.Val = types.IntZero
	for each := list.(traits.Lister).Iterator(); each.HasNext() == types.True && !types.IsError(total); {
		total = add(total, each.Next())
	}
	return total
}
