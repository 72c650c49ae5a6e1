package template

import (
	"cmp"
	"slices"
	"strings"
)

// Values holds what the user gave for the names that a stack leaves open, and what was invented for the rest.
type Values struct {
	// given holds the user's values; asked, the names that were looked up.
	given map[string]string
	asked map[string]bool
	// invented maps each made-up value to the name that it stands for.
	invented map[string]string
	// hidden are the secrets, and decisive the assumptions that a condition read.
	hidden   []string
	decisive trace
}

// NewValues takes the config's parameters.
func NewValues(given map[string]string) *Values {
	return &Values{given: given, asked: map[string]bool{}, invented: map[string]string{}}
}

// Given returns the user's value for a name, and notes that the name may be given one.
func (v *Values) Given(name string) (value string, ok bool) {
	v.asked[name] = true
	value, ok = v.given[name]
	return value, ok
}

// Environment returns the user's values as a process's variables.
func (v *Values) Environment() []string {
	var env []string
	for name, value := range v.given {
		env = append(env, name+"="+value)
	}
	return env
}

// Invent makes up a value that is shaped after its name.
func (v *Values) Invent(name string) (string, error) {
	value := plausible(name)
	if v.invented[value] == "" && len(v.invented) >= maxInvented {
		return value, errTooManyInvented
	}
	v.invented[value] = cmp.Or(v.invented[value], name)
	return value, nil
}

// Decided notes the assumptions that a condition read. They hold for any work, since they say what is deployed.
func (v *Values) Decided(assumptions ...string) { v.decisive.assume(assumptions...) }

// inventedIn returns the names of the invented values that text was built from.
func (v *Values) inventedIn(text string) (names []string) {
	for value, name := range v.invented {
		if strings.Contains(text, value) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// holdsInvented reports whether text was built from an invented value.
func (v *Values) holdsInvented(text string) bool {
	for value := range v.invented {
		if strings.Contains(text, value) {
			return true
		}
	}
	return false
}
