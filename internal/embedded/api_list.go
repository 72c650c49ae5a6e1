package embedded

import (
	"slices"
	"strings"
)

// page returns, in the order of their keys, up to limit things that come after the token, and the token
// for the rest. A limit of 0 is none. Things for which show returns nil are left out.
func page[T any](all []T, key func(T) string, token string, limit int, show func(T) any) (shown []any, next string) {
	shown = []any{}
	var last string
	for _, x := range slices.SortedFunc(slices.Values(all), func(a, b T) int { return strings.Compare(key(a), key(b)) }) {
		switch v := show(x); {
		case v == nil || key(x) <= token:
		case limit > 0 && len(shown) == limit:
			return shown, last
		default:
			shown, last = append(shown, v), key(x)
		}
	}
	return shown, ""
}

// when returns nil unless the condition holds.
func when(condition bool, v any) any {
	if condition {
		return v
	}
	return nil
}

func nameOf[P receiver](p P) string { return p.base().name }

func without[T comparable](all []T, x T) []T {
	return slices.DeleteFunc(all, func(other T) bool { return other == x })
}
