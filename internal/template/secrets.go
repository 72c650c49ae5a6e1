package template

import "slices"

// Hide marks a value as a secret, whatever its name.
func (v *Values) Hide(value string) {
	if !slices.Contains(v.hidden, value) {
		v.hidden = append(v.hidden, value)
	}
}

// Secrets returns the values that no report may show: those of NoEcho parameters, and those that a reader hid.
func (t *Template) Secrets() []string {
	t.within(&trace{}, func() {
		for _, s := range t.scopes {
			for name, declared := range s.parameters {
				if noEcho, _ := declared.Get("NoEcho").Bool(); !noEcho {
					continue
				}
				for _, value := range scalars(s.parameter(declared, name)) {
					if t.invented[value] == "" {
						t.Hide(value)
					}
				}
			}
		}
	})
	return slices.Sorted(slices.Values(t.hidden))
}
