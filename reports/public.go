package reports

import (
	"encoding/json"
	"reflect"

	"github.com/aftermath/aftermath/internal/redact"
	"github.com/aftermath/aftermath/stack"
)

// public returns a concluded copy of the report, with its secrets hidden and no journals.
func (r *Report) public() *Report {
	p := *r
	p.Journals, p.Subject = nil, nil
	return p.publicWithJournals()
}

func (r *Report) publicWithJournals() *Report {
	// These are of our own making, and are of no use unless they stay as they are.
	done := map[string]string{}
	for _, f := range r.Findings {
		done[f.ID], done[f.Cause], done[f.Repro] = f.ID, f.Cause, f.Repro
	}
	p := rewritten(*r, remembering(redact.With(r.Secrets), done))
	p.Secrets = nil
	if app := p.Subject; app != nil {
		// Reconciliation needs none of these, and they are where secrets are kept.
		app.Stubs, app.Objects = nil, nil
		for i := range app.Stack.Functions {
			app.Stack.Functions[i].Env, app.Stack.Functions[i].Code = nil, stack.Code{}
		}
	}
	p.Conclude()
	// Whoever made the report may know of a failure that is not in it.
	p.Verdict = p.Verdict.Worse(r.Verdict)
	return &p
}

// remembering spares the work on the many texts that a journal repeats.
func remembering(rewrite func(string) string, done map[string]string) func(string) string {
	return func(text string) string {
		result, ok := done[text]
		if !ok {
			result = rewrite(text)
			done[text] = result
		}
		return result
	}
}

// rewritten returns a deep copy of a value in which every string has been through rewrite. Strings
// of named types, such as verdicts, are our own words and stay.
func rewritten[T any](value T, rewrite func(string) string) T {
	rewriteInPlace(reflect.ValueOf(&value).Elem(), rewrite)
	return value
}

func rewriteInPlace(v reflect.Value, rewrite func(string) string) {
	copyOf := func(original reflect.Value) reflect.Value {
		clone := reflect.New(original.Type()).Elem()
		clone.Set(original)
		rewriteInPlace(clone, rewrite)
		return clone
	}
	switch kind := v.Kind(); {
	case v.Type() == reflect.TypeFor[string]():
		v.SetString(rewrite(v.String()))
	case v.Type() == reflect.TypeFor[json.RawMessage]():
		v.SetBytes(rewriteJSON(v.Bytes(), rewrite))
	case kind == reflect.Pointer && !v.IsNil():
		v.Set(copyOf(v.Elem()).Addr())
	case kind == reflect.Slice:
		// This also turns nil into an empty list, which JSON writes as [].
		v.Set(reflect.AppendSlice(reflect.MakeSlice(v.Type(), 0, v.Len()), v))
		for i := range v.Len() {
			rewriteInPlace(v.Index(i), rewrite)
		}
	case kind == reflect.Map && !v.IsNil():
		clone := reflect.MakeMapWithSize(v.Type(), v.Len())
		for key, value := range v.Seq2() {
			clone.SetMapIndex(copyOf(key), copyOf(value))
		}
		v.Set(clone)
	case kind == reflect.Struct:
		for i := range v.NumField() {
			if field := v.Field(i); field.CanSet() {
				rewriteInPlace(field, rewrite)
			}
		}
	}
}

// rewriteJSON gives the text as a JSON string if a secret was cut out of a number or a bracket.
func rewriteJSON(document []byte, rewrite func(string) string) []byte {
	if len(document) == 0 {
		return nil
	}
	text := rewrite(string(document))
	if json.Valid([]byte(text)) {
		return []byte(text)
	}
	quoted, _ := json.Marshal(text)
	return quoted
}
