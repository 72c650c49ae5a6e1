package reconcile

import (
	"maps"
	"slices"
)

// separator joins texts into one map key.
const separator = "\x00"

// missingFrom lists the keys that only the second map has.
func missingFrom[K ~string, V any](object, of map[K]V) []K {
	return slices.DeleteFunc(sortedKeys(of), func(k K) bool { _, ok := object[k]; return ok })
}

func sortedKeys[K ~string, V any](m map[K]V) []K { return slices.Sorted(maps.Keys(m)) }

func filter[T any](all []T, keep func(T) bool) []T {
	var kept []T
	for _, one := range all {
		if keep(one) {
			kept = append(kept, one)
		}
	}
	return kept
}

func appendNew[T comparable](all []T, one T) []T {
	if slices.Contains(all, one) {
		return all
	}
	return append(all, one)
}

func setOf(all []string) map[string]bool {
	set := make(map[string]bool, len(all))
	for _, one := range all {
		set[one] = true
	}
	return set
}
